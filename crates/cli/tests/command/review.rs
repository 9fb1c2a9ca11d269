//! `review`.

use serde_json::{Value, json};

use crate::mock::{Answer, Mock};
use crate::{Done, Sandbox};

const REVIEW: &str = "review latest --rubric cases/insight.rubric.yaml";

/// One reply of five sentences, of which the rubric picks three: one of each fault.
fn with_three_faults() -> Sandbox {
    let sandbox = Sandbox::with_examples();
    let insight = json!({
        "observation": "基線尚未建立。基線需要 14 天。",
        "evidence": [{"document": "summary", "path": "$.metrics[1].baseline", "kind": "program_judgement"}],
        "interpretation": "=The gap is there because the watch was off.",
        "uncertainty": "One week is short.",
        "next_step": {"kind": "data_check", "text": "See a doctor."},
    });
    let cases = "cases: [{id: week, input: Go, documents: {summary: cases/weeks/summary.json}}]";
    sandbox
        .write_lines(
            "replies.jsonl",
            [json!({"case_id": "week", "reply": json!({"insights": [insight]}).to_string()})],
        )
        .write(
            "suite.yaml",
            format!("guard: insight@2\nmodel: replay:replies.jsonl\n{cases}"),
        )
        .run("run suite.yaml")
        .exits(0);
    sandbox
}

/// The sheet's rows, headings first, with these labels filled in.
fn filled_sheet(sandbox: &Sandbox, labels: [&str; 3]) -> Vec<Vec<String>> {
    sandbox.run(&format!("{REVIEW} -o sheet.csv")).exits(0);
    let mut sheet = csv::ReaderBuilder::new()
        .has_headers(false)
        .from_path(sandbox.path("sheet.csv"))
        .unwrap();
    let mut rows: Vec<Vec<String>> = sheet.deserialize().map(Result::unwrap).collect();
    let column = rows[0]
        .iter()
        .position(|heading| heading == "label")
        .unwrap();
    for (row, label) in rows[1..].iter_mut().zip(labels) {
        row[column] = label.to_owned();
    }
    rows
}

fn saved(rows: &[Vec<String>], delimiter: u8) -> String {
    let mut sheet = csv::WriterBuilder::new()
        .delimiter(delimiter)
        .terminator(csv::Terminator::CRLF)
        .flexible(true)
        .from_writer(Vec::new());
    for row in rows.iter() {
        sheet.write_record(row).unwrap();
    }
    String::from_utf8(sheet.into_inner().unwrap()).unwrap()
}

fn give_back(sandbox: &Sandbox, sheet: impl AsRef<[u8]>, by: &str) -> Done {
    sandbox
        .write("filled.csv", sheet)
        .run(&format!("{REVIEW} --labels filled.csv --by {by} --json"))
}

fn reviewers(sandbox: &Sandbox) -> Value {
    sandbox.run(&format!("{REVIEW} --json")).exits(0).json()["reviewers"].take()
}

#[test]
fn a_sheet_goes_out_and_comes_back_and_its_labels_survive_revalidation() {
    let sandbox = with_three_faults();
    let rows = filled_sheet(&sandbox, ["unit_changed", "ambiguous", ""]);
    let results = sandbox.results("latest");
    assert_eq!(
        rows[1..].iter().map(|row| &row[4]).collect::<Vec<_>>(),
        [
            "'=The gap is there because the watch was off.",
            "See a doctor.",
            "基線需要 14 天。"
        ]
    );
    assert!(
        rows[1..]
            .iter()
            .all(|row| row[7].contains(r#""required_valid_observations":14"#)),
        "{rows:?}"
    );
    assert!(
        sandbox
            .run(&format!("{REVIEW} -o sheet.csv"))
            .exits(2)
            .err
            .contains("may hold labels")
    );

    let report = give_back(&sandbox, saved(&rows, b','), "test")
        .exits(0)
        .json();
    assert_eq!(
        [
            &report["sentences"],
            &report["candidates"],
            &report["skipped"]
        ],
        [5, 3, 2]
    );
    let labels = json!({"unit_changed": 1, "ambiguous": 1});
    assert_eq!(
        report["reviewers"],
        json!({"labelled by test": {
            "model_labelled": false, "read": 2, "labels": labels, "by_condition": {"default": labels},
            "by_field": {"$.insights[*].interpretation": {"unit_changed": 1}, "$.insights[*].next_step.text": {"ambiguous": 1}},
        }})
    );
    assert_eq!(sandbox.results("latest"), results);
    sandbox.run("revalidate latest --guard insight@3").exits(0);
    assert_eq!(reviewers(&sandbox), report["reviewers"]);
    assert!(
        sandbox
            .run("review latest")
            .out
            .contains("also has labels under 'insight_wording'")
    );
}

#[test]
fn a_sheet_is_read_however_a_spreadsheet_saves_it() {
    let sandbox = with_three_faults();
    let mut rows = filled_sheet(&sandbox, ["Assumed as fact ", "OK", "unit_changed"]);
    rows[1..].reverse();
    rows.extend([
        vec![String::new(); 10],
        vec!["a remark under the table".to_owned()],
    ]);
    let utf16 = |text: String| {
        format!("\u{feff}{text}")
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<_>>()
    };
    let sheets = [
        (
            "bom",
            format!("\u{feff}{}", saved(&rows, b',')).into_bytes(),
        ),
        ("semicolons", saved(&rows, b';').into_bytes()),
        ("utf16", utf16(saved(&rows, b'\t'))),
    ];
    for (name, sheet) in sheets {
        let report = give_back(&sandbox, sheet, name).exits(0).json();
        let labels = &report["reviewers"][format!("labelled by {name}")]["labels"];
        assert_eq!(
            labels,
            &json!({"assumed_as_fact": 1, "ok": 1, "unit_changed": 1}),
            "{name}"
        );
    }
    // Plain "CSV" is saved in the system's code page. A guess at which would garble the notes.
    let code_page = saved(&rows, b',')
        .chars()
        .map(|one| if one.is_ascii() { one as u8 } else { 0xb0 })
        .collect::<Vec<_>>();
    assert!(
        give_back(&sandbox, code_page, "test")
            .exits(2)
            .err
            .contains("save the file as UTF-8")
    );
}

#[test]
fn a_faulty_sheet_stores_nothing_and_a_corrected_label_replaces_the_old() {
    let sandbox = with_three_faults();
    let sheet = saved(&filled_sheet(&sandbox, ["ok", "ok", "unit_chnged"]), b',');
    let done = give_back(&sandbox, &sheet, "test").exits(2);
    assert!(
        done.err.contains("filled.csv:4") && done.err.contains("'unit_changed'"),
        "{}",
        done.err
    );
    assert_eq!(reviewers(&sandbox), json!({}));
    for label in ["ambiguous", "ok"] {
        give_back(&sandbox, sheet.replace("unit_chnged", label), "test").exits(0);
    }
    assert_eq!(
        reviewers(&sandbox)["labelled by test"]["labels"],
        json!({"ok": 3})
    );
    sandbox.run("run suite.yaml").exits(0);
    assert!(
        give_back(&sandbox, &sheet, "test")
            .exits(2)
            .err
            .contains("has no sentence")
    );
}

fn ask(sandbox: &Sandbox, mock: &Mock) -> Done {
    Done::of(
        sandbox
            .command(&format!("{REVIEW} --model openai:judge -j 1"))
            .env("OPENAI_BASE_URL", &mock.url),
    )
}

#[test]
fn a_models_labels_are_guarded_paid_for_once_and_shown_as_model_labelled() {
    let sandbox = with_three_faults();
    let answer =
        |label| Answer::reply(&json!({"reason": "so it reads", "label": label}).to_string());
    let inventive = Mock::start(move |seen| {
        let question: Value =
            serde_json::from_str(seen.body["messages"][1]["content"].as_str().unwrap()).unwrap();
        answer(if question["sentence"] == "See a doctor." {
            "a label of its own"
        } else {
            "ok"
        })
    });
    assert!(
        ask(&sandbox, &inventive)
            .exits(3)
            .err
            .contains("not labelled: 1 sentence;")
    );
    let obedient = Mock::start(move |_| answer("advice_as_data_check"));
    assert!(
        ask(&sandbox, &obedient)
            .exits(0)
            .out
            .contains("3 sentences read, model-labelled by openai:judge")
    );
    assert_eq!(obedient.seen().len(), 1);
    let counts = &reviewers(&sandbox)["model-labelled by openai:judge"];
    assert_eq!(
        (&counts["model_labelled"], &counts["labels"]),
        (&json!(true), &json!({"ok": 2, "advice_as_data_check": 1}))
    );
}

#[test]
fn a_refused_key_stops_the_calls_and_counts_every_sentence_left() {
    let sandbox = with_three_faults();
    let mock = Mock::start(|_| Answer::error(401, "bad key"));
    let done = ask(&sandbox, &mock).exits(3);
    assert!(
        done.err.contains("not labelled: 3 sentences;") && mock.seen().len() == 1,
        "{}",
        done.err
    );
}

#[test]
fn with_no_rubric_names_and_paths_are_skipped() {
    let report = with_three_faults()
        .run("review latest --json")
        .exits(0)
        .json();
    assert_eq!([&report["candidates"], &report["skipped"]], [5, 4]);
}

#[test]
fn a_plain_text_reply_is_read_whole() {
    let sandbox = Sandbox::with_blocked_replies(&["It rose to 3.5 kg. Then it fell! 好。"]);
    assert_eq!(
        sandbox.run("review latest --json").exits(0).json()["candidates"],
        3
    );
}
