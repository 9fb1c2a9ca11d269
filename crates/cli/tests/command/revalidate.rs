//! `revalidate` and `import`. docs/changing-a-guard.md, which `docs.rs` runs, tells the main story.

use serde_json::json;

use crate::mock::{Mock, echo};
use crate::{Sandbox, column};

#[test]
fn the_old_run_stays_and_each_repair_names_the_guard_that_asked_for_it() {
    let sandbox = Sandbox::with_examples();
    let old = sandbox
        .run("run cases/wrong-rule.yaml --json")
        .exits(0)
        .json()["run_id"]
        .as_str()
        .unwrap()
        .to_owned();
    let before = sandbox.run("export latest").out;
    std::fs::remove_dir_all(sandbox.path("cases/weeks")).unwrap();
    let outcome = sandbox
        .run("revalidate latest --guard insight@2 --json")
        .exits(0)
        .json();
    assert_eq!(
        (
            &outcome["needless_repairs"],
            &outcome["harmful_repairs"],
            outcome["changed"].as_array().unwrap().len()
        ),
        (&json!(3), &json!(3), 3)
    );
    let resumed = sandbox.run("run --resume latest --repeat 3").exits(0).out;
    assert!(
        resumed.contains("#3") && resumed.contains("harmful repairs: 3"),
        "{resumed}"
    );
    assert!(
        !resumed.contains("Verdicts changed")
            && sandbox
                .run("show latest")
                .out
                .contains("Verdicts changed in 3")
    );
    let results = sandbox.results("latest");
    assert!(
        results.len() == 12
            && results
                .iter()
                .all(|result| result["passed"] == true && result["retry_count"] == 0)
    );
    let repair = &results[0]["attempts"][1];
    assert_eq!(
        (
            &repair["triggered_by"]["version"],
            &repair["verdict"]["guard"]["version"]
        ),
        (&json!(1), &json!(2))
    );
    assert_eq!(sandbox.run(&format!("export {}", &old[..7])).out, before);
}

#[test]
fn a_newly_blocked_reply_is_never_repaired_and_an_inherited_repair_is_counted_apart() {
    let sandbox = Sandbox::new();
    let mock = Mock::start(echo);
    sandbox
        .echo_suite(&mock, 3, "")
        .run("run suite.yaml")
        .exits(0);
    sandbox.write(
        "stricter.yaml",
        "{name: sum, version: 2, schema: {properties: {answer: {minimum: 1}}}}",
    );
    // One in three is under the minimum of a half, though two in three would not be.
    let figures = &sandbox
        .run("revalidate latest --guard stricter.yaml --json")
        .exits(1)
        .json()["conditions"][0];
    assert_eq!(
        sandbox
            .run("export latest --format junit")
            .out
            .matches("<failure")
            .count(),
        2
    );
    assert_eq!(
        [
            &figures["after_repair"]["passed"],
            &figures["passed_by_inherited_repair"],
            &figures["repair_not_tried"]
        ],
        [1, 1, 1]
    );
    sandbox.run("run --resume latest").exits(1);
    assert_eq!(
        (mock.seen().len(), &sandbox.results("latest")[0]["note"]),
        (4, &json!("blocked, repair not tried"))
    );
}

#[test]
fn a_suite_corrects_expected_values_and_keeps_this_guards_own_repairs() {
    let sandbox = Sandbox::new();
    let mock = Mock::start(echo);
    sandbox
        .echo_suite(&mock, 4, "")
        .run("run suite.yaml")
        .exits(0);
    sandbox.write(
        "cases.jsonl",
        sandbox
            .read("cases.jsonl")
            .replace(r#"{"answer":3}"#, r#"{"answer":4}"#),
    );
    let outcome = sandbox
        .run("revalidate latest --suite suite.yaml --json")
        .exits(0)
        .json();
    assert_eq!(
        (
            column(outcome["changed"].as_array().unwrap(), "/case_id"),
            &outcome["conditions"][0]["after_repair"]["passed"]
        ),
        (json!(["3"]), &json!(4))
    );
}

#[test]
fn a_changed_guard_with_an_unchanged_version_is_reported() {
    let sandbox = Sandbox::new();
    let mock = Mock::start(echo);
    sandbox.echo_suite(&mock, 1, "");
    assert!((0..2).all(|_| {
        !sandbox
            .run("run suite.yaml")
            .err
            .contains("Raise its version")
    }));
    sandbox.write(
        "suite.yaml",
        sandbox
            .read("suite.yaml")
            .replace("answer: number", "answer: integer"),
    );
    assert!(
        sandbox
            .run("run suite.yaml")
            .exits(0)
            .err
            .contains("Raise its version")
    );
}

#[test]
fn a_log_of_any_shape_is_imported_and_a_logged_error_is_no_bad_reply() {
    let sandbox = Sandbox::new();
    let line = |id, text: &str, finish| json!({"req": id, "out": [{"text": text, "why": finish}], "tag": "t", "failure": ""});
    let log = [
        line(1, "{}", "stop"),
        line(2, "{", "length"),
        json!({"req": 3, "failure": "timed out"}),
        line(1, "[]", "stop"),
        json!({"req": 5}),
    ];
    sandbox
        .write_lines("log.jsonl", log)
        .write("s.json", r#"{"type": "object"}"#);
    let maps = "--map id=req --map reply=$.out[0].text --map finish_reason=out[0].why --map error=failure --map task_type=tag";
    let done = sandbox
        .run(&format!("import log.jsonl --schema s.json {maps}"))
        .exits(2);
    assert!(
        done.err
            .starts_with("error: log.jsonl:5:1: there is no reply at $.out[0].text"),
        "{}",
        done.err
    );
    let results = sandbox.results("latest");
    assert_eq!(
        column(&results, "/failure_type"),
        json!([null, "format_error", "format_error", "execution_error"])
    );
    assert_eq!(
        (column(&results, "/case_id"), column(&results, "/repeat")),
        (json!(["1", "1", "2", "3"]), json!([1, 2, 1, 1]))
    );
    sandbox.run("run --resume latest").exits(2);
}

#[test]
fn a_list_of_results_and_our_own_exports_need_no_map() {
    let sandbox = Sandbox::with_examples();
    let schema = json!({"type": "object", "required": {"answer": "number"}});
    let result = json!({"case_id": "a", "expected": {"answer": 15}, "output_schema": schema, "actual": r#"{"answer": 15}"#, "initial_actual": "15"});
    sandbox
        .write(
            "old.json",
            json!([result, {"case_id": "b", "actual": null, "status": "error", "error": "429"}])
                .to_string(),
        )
        .run("import old.json")
        .exits(0);
    let results = sandbox.results("latest");
    assert_eq!(
        (
            column(&results, "/passed"),
            &results[0]["initial_failure_reason"]
        ),
        (
            json!([true, false]),
            &json!("JSON output must be an object")
        )
    );

    sandbox
        .run("run cases/wrong-rule.yaml -o a.json -o a.jsonl")
        .exits(0);
    let original = sandbox.results("latest");
    for file in ["a.json", "a.jsonl"] {
        sandbox.run(&format!("import {file}")).exits(0);
        let mut imported = sandbox.results("latest");
        for result in imported.iter_mut() {
            if let Some(options) = result["grading"].take().as_object() {
                assert!(options.is_empty());
            }
        }
        assert!(
            imported.len() == original.len()
                && imported.iter().all(|result| original.contains(result)),
            "{file}"
        );
        assert_eq!(
            sandbox
                .run("revalidate latest --guard insight@2 --json")
                .json()["harmful_repairs"],
            3
        );
    }
}

#[test]
fn an_empty_error_is_none_and_an_error_of_any_shape_is_one() {
    let sandbox = Sandbox::new();
    let errors = [json!(""), json!(0), json!(false), json!({"code": 429})];
    let result =
        |(id, error)| json!({"case_id": id, "actual": (id < 3).then_some("{}"), "error": error});
    sandbox
        .write_lines("old.jsonl", (0..).zip(errors).map(result))
        .run("import old.jsonl")
        .exits(0);
    let results = sandbox.results("latest");
    assert_eq!(
        column(&results, "/error"),
        json!([null, null, null, r#"{"code":429}"#])
    );
    assert_eq!(column(&results, "/retry_count"), json!([0, 0, 0, 0]));
}

#[test]
fn an_import_says_when_it_may_have_misread_the_log() {
    let sandbox = Sandbox::with_examples();
    let notes = |arguments: &str| {
        sandbox
            .run(&format!("import {arguments} --json"))
            .exits(0)
            .json()["notes"]
            .to_string()
    };
    let unmatched = notes(
        "cases/wrong-rule.replies.jsonl --map id=case_id --map task_type=tpye --map error=failure",
    );
    assert!(
        unmatched.contains("anything at $.tpye") && unmatched.matches("anything at").count() == 2,
        "{unmatched}"
    );
    let lines = sandbox.run("check --lines cases/wrong-rule.replies.jsonl --map refusal=refsal");
    assert!(lines.err.contains("anything at $.refsal"), "{}", lines.err);
    sandbox.write_lines("l.jsonl", [json!({"text": "a", "expected": "b"})]);
    assert!(notes("l.jsonl --map reply=text").contains("--map expected=expected"));
}

#[test]
fn the_repairs_in_a_replay_file_are_imported_as_repairs() {
    let sandbox = Sandbox::new();
    sandbox
        .write("s.json", r#"{"type": "number"}"#)
        .write_lines(
            "replay.jsonl",
            [
                json!({"case_id": "a", "reply": "one"}),
                json!({"case_id": "b", "reply": "2"}),
                json!({"case_id": "a", "attempt": 1, "reply": "1"}),
                json!({"case_id": "c", "attempt": 1, "reply": "3"}),
            ],
        );
    let done = sandbox
        .run("import replay.jsonl --schema s.json --json")
        .exits(2);
    assert!(
        done.err
            .contains("replay.jsonl:4:1: attempt: no earlier line"),
        "{}",
        done.err
    );
    let first_reply = &done.json()["conditions"][0]["first_reply"];
    assert_eq!([&first_reply["passed"], &first_reply["judged"]], [1, 2]);
    assert_eq!(
        column(&sandbox.results("latest"), "/initial_actual"),
        json!(["one", null])
    );
}

#[test]
fn a_diff_shows_a_change_at_the_end_of_a_long_text() {
    let sandbox = Sandbox::new();
    let long = "字 ".repeat(500);
    let result = |id, before: String, after: String| json!({"case_id": id, "initial_actual": before, "actual": after});
    let results = [
        result(
            "field",
            format!(r#"["{long}old"]"#),
            format!(r#"["{long}new"]"#),
        ),
        result("text", format!(r#"["{long}",]"#), format!(r#"["{long}"]"#)),
    ];
    sandbox
        .write_lines("old.jsonl", results)
        .run("import old.jsonl")
        .exits(0);
    let line = |case: &str, start: &str| {
        let shown = sandbox.run(&format!("show latest {case}")).exits(0).out;
        shown
            .lines()
            .find(|line| line.trim_start().starts_with(start))
            .unwrap()
            .replace(['字', ' '], "")
    };
    assert_eq!(
        line("field", "changed"),
        r#"changed$[0]:…old"→…new"(noviolationnamedthisfield)"#
    );
    assert_eq!(
        [line("text", "- "), line("text", "+ ")],
        [r#"-…",]"#, r#"+…"]"#]
    );
}

#[test]
fn a_replay_line_may_have_keys_of_its_own_but_no_slip() {
    let sandbox = Sandbox::new();
    sandbox.write_lines(
        "cases.jsonl",
        [json!({"id": "a", "input": "?", "expected": "x"})],
    );
    let run = |key: &str| {
        sandbox.write_lines("r.jsonl", [json!({"case_id": "a", "reply": "x", key: 1})]);
        sandbox.run("run cases.jsonl --model replay:r.jsonl")
    };
    run("remarks").exits(0);
    assert!(
        run("atempt")
            .exits(2)
            .err
            .contains("unknown key 'atempt'; did you mean 'attempt'?")
    );
}
