//! Cases in workbooks that LibreOffice saved.

use serde_json::{Value, json};

use crate::{Done, Sandbox, column};

const SHEET_KEYS: &str = "columns: {id: Invoice, input: Text, expected.date: Date, expected.total: Total, expected.paid: Paid}
guard: {name: g, version: 1, schema: {properties: {paid: {type: boolean}}}}";

fn run(sandbox: &Sandbox, cases: &str) -> Done {
    let suite = format!(
        "cases: '{cases}'\nmodel: replay:r.jsonl\n{SHEET_KEYS}\ngrading: {{fields: {{$.total: {{as: number}}}}}}"
    );
    sandbox.write_lines(
        "r.jsonl",
        ["007", "12", "A-3"].map(|id| json!({"case_id": id, "reply": "{}"})),
    );
    sandbox.write("s.yaml", suite).run("run s.yaml")
}

#[test]
fn a_sheet_is_read_with_its_dates_and_numbers_and_without_its_title_and_totals() {
    for extension in ["xlsx", "xls", "ods"] {
        let sandbox = Sandbox::with_examples();
        let printed = run(
            &sandbox,
            &format!("fixtures/workbooks/gold.{extension}#invoices"),
        )
        .exits(1)
        .out;
        assert!(printed.contains("Row 8 of gold."), "{printed}");
        let results = sandbox.results("latest");
        let wanted = r#"[{"date": "2018-05-10", "total": 0.3, "paid": true}, {"date": "2018-12-25T08:30:00", "total": -2164.7, "paid": false},
            {"date": null, "total": 1.234, "paid": true}]"#;
        assert_eq!(
            column(&results, "/expected"),
            serde_json::from_str::<Value>(wanted).unwrap(),
            "{extension}"
        );
        assert_eq!(
            column(&results, "/tags"),
            json!([["eu", "scan"], [], ["eu"]])
        );
    }
}

#[test]
fn a_workbook_that_may_be_misread_is_refused() {
    let sandbox = Sandbox::with_examples();
    let refusal = |name: &str| {
        run(&sandbox, &format!("fixtures/workbooks/{name}"))
            .exits(2)
            .err
    };
    insta::assert_snapshot!(
        [
            "gold.xlsx",
            "gold.xlsx#Invoice",
            "gold.xlsx#Notes",
            "gold.xlsx#Faulty",
            "unsaved.xlsx"
        ]
        .map(refusal)
        .concat()
    );
}

#[test]
fn a_case_that_only_looks_like_totals_is_kept() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "s.yaml",
        "cases: t.csv\nmodel: openai:m\nprompt: '{{ id }}'",
    );
    for (last, cases) in [
        ("Total,,3", 2),
        ("total,Add them.,3", 3),
        ("total,5,9", 3),
        ("c,,3", 3),
    ] {
        let done = sandbox
            .write("t.csv", format!("id,input,expected\na,q,1\nb,r,2\n{last}"))
            .run("run s.yaml --dry-run --json");
        assert_eq!(
            done.exits(0).json().as_array().unwrap().len(),
            cases,
            "{last}"
        );
    }
}
