//! Several checks on a case, and a check that breaks.

#![cfg(unix)]

use serde_json::json;

use crate::{Sandbox, column};

/// The command breaks on the case `b` until the file `mended` exists. It and the agent note each call.
fn with_suite() -> Sandbox {
    let sandbox = Sandbox::new();
    let check = r#"task=$(cat); echo "$task" >> checked
case "$task" in *'"case_id":"b"'*) [ -f mended ] || { echo "no database" >&2; exit 7; };; esac
echo '{"passed": true, "score": 0.5, "reason": "fine"}'"#;
    let suite = r#"
model: 'exec:echo x >> asked; echo {\"reply\": \"In 30 days.\"}'
checks: [{contains: 30 days}, {id: mine, exec: sh check.sh}, {id: short, require: text | length < 5, on_fail: warn}]
cases:
  - {id: a, input: q, texts: {policy: Thirty days.}}
  - {id: b, input: q}
  - {id: c, input: q, checks: [{contains: refund}]}
"#;
    sandbox.write("check.sh", check).write("s.yaml", suite);
    sandbox
}

#[test]
fn a_check_that_breaks_is_no_pass_and_no_fault_and_only_it_is_made_again() {
    let sandbox = with_suite();
    let summary = sandbox.run("run s.yaml -j 1 --json").exits(3).json();
    let figures = &summary["conditions"][0];
    assert_eq!(
        json!([
            figures["after_repair"]["passed"],
            figures["after_repair"]["judged"],
            figures["check_errors"]
        ]),
        json!([1, 2, 1])
    );
    assert_eq!(
        figures["checks"]["mine"],
        json!({"passed": 2, "judged": 2, "errors": 1, "score": 0.5, "only_warns": false})
    );
    let results = sandbox.results("latest");
    assert_eq!(
        column(&results, "/failure_type"),
        json!([null, "execution_error", "value_error"])
    );
    insta::assert_snapshot!(format!(
        "{}\n{}\n{}",
        results[1]["failure_reason"], results[1]["checks"], results[2]["checks"]
    ));
    assert_eq!(
        sandbox.read("checked").lines().next(),
        Some(
            r#"{"case_id":"a","input":"q","reply":"In 30 days.","expected":null,"documents":{"policy":"Thirty days."}}"#
        )
    );
    let sheet = sandbox.run("export latest --format csv").out;
    assert!(
        sheet.contains(r#""check:contains","check:mine","check:short","check:contains_2""#),
        "{sheet}"
    );
    assert!(sheet.contains(r#""true","error","false","""#), "{sheet}");
    assert!(
        sandbox
            .run("export latest --format junit")
            .out
            .contains(r#"tests="3" failures="1" errors="1""#)
    );

    sandbox.run("run --resume latest").exits(3);
    sandbox
        .write("mended", "")
        .run("run --resume latest")
        .exits(1);
    assert_eq!(
        column(&sandbox.results("latest"), "/passed"),
        json!([true, true, false])
    );
    assert_eq!(
        [
            sandbox.read("asked").lines().count(),
            sandbox.read("checked").lines().count()
        ],
        [3, 5]
    );
}

#[test]
fn a_revalidation_runs_a_suites_commands_and_never_those_of_an_imported_file() {
    let sandbox = with_suite();
    let runs = || sandbox.read("checked").lines().count();
    sandbox.run("run s.yaml -o first.json").exits(3);
    sandbox
        .write("mended", "")
        .run("revalidate latest")
        .exits(1);
    assert_eq!(runs(), 4);
    sandbox
        .run("revalidate latest --suite s.yaml -o all.json")
        .exits(1);
    assert_eq!(runs(), 7);
    let results = sandbox.results("latest");
    sandbox
        .run("export latest --format jsonl -o check.sh")
        .exits(2);

    sandbox.run("import all.json").exits(0);
    assert_eq!(sandbox.results("latest"), results);
    sandbox.run("revalidate latest").exits(0);
    assert_eq!(
        column(&sandbox.results("latest"), "/checks"),
        column(&results, "/checks")
    );
    sandbox.run("import first.json").exits(3);
    sandbox.run("revalidate latest").exits(3);
    assert!(
        sandbox.results("latest")[1]["failure_reason"]
            .to_string()
            .contains("is never run")
    );
    assert_eq!(runs(), 7);
}

#[test]
fn a_wrong_reply_stays_in_the_rates_though_it_breaks_a_check() {
    let sandbox = Sandbox::new();
    let suite = "model: replay:r.jsonl\nmax_errors: 1\nchecks: [{require: reply.a > 0}]\ncases: [{id: a, input: q, expected: {a: 1}}, {id: b, input: q, expected: {a: 1}}]";
    sandbox.write_lines(
        "r.jsonl",
        [
            json!({"case_id": "a", "reply": r#"{"a": 1}"#}),
            json!({"case_id": "b", "reply": "{}"}),
        ],
    );
    assert!(
        sandbox
            .write("s.yaml", suite)
            .run("run s.yaml")
            .exits(1)
            .out
            .contains("1/2 = 50%")
    );
    sandbox
        .write("s.yaml", format!("{suite}\nmin_pass_rate: 0.5"))
        .run("revalidate latest --suite s.yaml")
        .exits(0);
}
