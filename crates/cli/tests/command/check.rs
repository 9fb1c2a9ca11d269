//! `check`.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::json;

use crate::{Sandbox, column};

const SCHEMA: &str = r#"{"type": "object", "required": {"answer": "number"}}"#;

#[test]
fn the_exit_status_tells_passed_from_blocked_from_bad_input() {
    let sandbox = Sandbox::new();
    sandbox
        .write("s.json", SCHEMA)
        .write("good", r#"{"answer": 1.50}"#)
        .write("bad", "{}")
        .write("list.json", r#"{"type": "array", "required": {}}"#);
    assert!(
        sandbox
            .run("check good --schema s.json --json")
            .exits(0)
            .out
            .contains(r#""answer": 1.50"#)
    );
    assert_eq!(
        sandbox
            .run("check bad --schema s.json --json")
            .exits(1)
            .json()["failure_reason"],
        "Missing required key: answer"
    );
    assert_eq!(
        sandbox.run("check good --schema list.json").exits(2).err,
        "error: list.json:1:1: Only object schema is supported\n"
    );
    assert!(
        sandbox
            .run("check good --guard insight")
            .exits(2)
            .err
            .contains("--doc NAME=FILE")
    );
}

#[test]
fn a_report_is_short_and_holds_no_escape_sequence() {
    let sandbox = Sandbox::new();
    let reply: serde_json::Map<_, _> = (0..5000)
        .map(|number| (format!("\u{1b}[2J\u{9b}{number}"), json!("\u{1b}]0;x\u{7}")))
        .collect();
    sandbox
        .write("s.json", r#"{"additionalProperties": {"const": 1}}"#)
        .write("reply", json!(reply).to_string())
        .write("raw", "\u{1b}[31m{");
    for file in ["reply", "raw"] {
        let report = sandbox
            .run(&format!("check {file} --schema s.json"))
            .exits(1)
            .out;
        assert!(
            report.len() < 8000 && !report.contains(['\u{1b}', '\u{9b}', '\u{7}']),
            "{report}"
        );
    }
}

#[test]
fn a_line_that_cannot_be_judged_does_not_stop_the_rest() {
    let sandbox = Sandbox::new();
    let lines = [
        r#"{"id": 12345678901234567890123, "reply": "{\"answer\": 1}"}"#,
        "",
        "{oops",
        r#"{"id": "own", "reply": "[]", "schema": {"type": "array"}}"#,
        r#"{"id": "file", "reply": "[]", "schema": {"$ref": "s.json"}}"#,
        r#"{"id": "none", "reply": null}"#,
        r#"{"id": "half", "reply": "\"\ud83d\""}"#,
        r#"{"id": "other key", "text": "{}"}"#,
    ];
    sandbox
        .write("s.json", SCHEMA)
        .write("log", format!("\u{feff}{}", lines.join("\r\n")));
    let done = sandbox.run("check --lines log --schema s.json").exits(2);
    assert!(
        done.out
            .starts_with(r#"{"id":12345678901234567890123,"passed":true"#)
            && !done.out.contains("parsed_output")
    );
    assert_eq!(
        column(&done.lines(), "/passed"),
        json!([true, null, false, null, false, false, null])
    );
    assert_eq!(
        column(&done.lines(), "/line"),
        json!([null, 3, null, 5, null, null, 8])
    );
    assert!(
        done.err.starts_with("error: log:3: not valid JSON"),
        "{}",
        done.err
    );
}

#[test]
fn verdicts_keep_the_order_of_many_lines() {
    let sandbox = Sandbox::new();
    let line = |id: usize| json!({"n": id, "out": {"text": json!({"answer": if id.is_multiple_of(7) { json!("x".repeat(id % 999)) } else { json!(id) }}).to_string()}});
    sandbox
        .write("s.json", SCHEMA)
        .write_lines("log", (0..20_000).map(line));
    let verdicts = sandbox
        .run("check --lines log --schema s.json --map id=n --map reply=$.out.text")
        .exits(1)
        .lines();
    assert!(
        verdicts.len() == 20_000
            && verdicts
                .iter()
                .enumerate()
                .all(|(id, verdict)| verdict["id"] == id && verdict["passed"] == (id % 7 != 0))
    );
}

#[test]
fn a_pipe_is_answered_line_by_line() {
    let sandbox = Sandbox::new();
    let mut child = sandbox
        .write("s.json", SCHEMA)
        .command("check --lines --schema s.json")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut input = child.stdin.take().unwrap();
    let mut verdicts = BufReader::new(child.stdout.take().unwrap()).lines();
    for id in 0..3 {
        writeln!(input, r#"{{"id": {id}, "reply": "{{}}"}}"#).unwrap();
        assert!(
            verdicts
                .next()
                .unwrap()
                .unwrap()
                .starts_with(&format!(r#"{{"id":{id},"passed":false"#))
        );
    }
    drop(input);
    assert_eq!(child.wait().unwrap().code(), Some(1));
}

#[test]
fn a_failed_call_or_a_missing_key_is_not_a_bad_reply() {
    let sandbox = Sandbox::new();
    let lines = [
        json!({"reply": "", "error": "HTTP 503"}),
        json!({"text": "{}", "tool_calls": []}),
        json!({"reply": "", "error": 0}),
    ];
    let done = sandbox
        .write("s.json", SCHEMA)
        .write_lines("log", lines)
        .run("check --lines log --schema s.json");
    assert_eq!(column(&done.exits(2).lines(), "/line"), json!([1, 2, null]));
}

#[test]
fn a_mapped_path_may_start_with_a_dot_or_a_bracket() {
    let sandbox = Sandbox::new();
    let line = json!({"text": r#"{"answer": 1}"#, "prompt": {"text": "?"}});
    sandbox.write("s.json", SCHEMA).write_lines("log", [line]);
    for path in [".text", "['text']"] {
        sandbox
            .run(&format!(
                "check --lines log --schema s.json --map reply={path}"
            ))
            .exits(0);
    }
}
