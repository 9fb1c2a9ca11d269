//! Files that must not be replaced, and keys and data that must not get out.
#![cfg(unix)]

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::{Done, Sandbox};

#[test]
fn no_output_replaces_a_file_that_was_read_or_a_review_sheet() {
    let sandbox = Sandbox::new();
    let inputs = [
        ("part.json", r#"{"type": "object"}"#),
        ("schema.json", r#"{"$ref": "part.json"}"#),
        (
            "guard.json",
            r#"{"name": "g", "version": 1, "schema": "schema.json"}"#,
        ),
        ("doc.json", "{}"),
        ("prompt.html", "{{ input }}"),
        (
            "cases.jsonl",
            r#"{"id": "a", "input": "x", "documents": {"d": "doc.json"}}"#,
        ),
        (
            "r.jsonl",
            r#"{"case_id": "a", "reply": "{\"note\": \"It rained.\"}"}"#,
        ),
        (
            "s.json",
            r#"{"model": "replay:r.jsonl", "guard": "guard.json", "prompt_file": "prompt.html", "cases": "cases.jsonl"}"#,
        ),
    ];
    for (name, text) in inputs {
        sandbox.write(name, text);
    }
    sandbox.run("run s.json").exits(0);
    sandbox.run("review latest -o sheet.csv").exits(0);
    sandbox
        .shell("ln -s doc.json link.json && tr , ';' < sheet.csv > saved.csv")
        .exits(0);
    let names =
        inputs
            .map(|(name, _)| name)
            .into_iter()
            .chain(["link.json", "sheet.csv", "saved.csv"]);
    for name in names {
        let before = sandbox.read(name);
        for command in [
            "run s.json",
            "run --resume latest",
            "revalidate latest",
            "export latest",
        ] {
            assert!(
                sandbox
                    .run(&format!("{command} -o {name}"))
                    .exits(2)
                    .err
                    .contains("choose another file")
            );
        }
        assert_eq!(sandbox.read(name), before);
    }
    sandbox.write(
        "fixed.json",
        r#"[{"id": "a", "input": "x", "expected": {}}]"#,
    );
    sandbox
        .run("revalidate latest --suite fixed.json -o fixed.json")
        .exits(2);
    assert_eq!(
        sandbox.run("list --json").json().as_array().unwrap().len(),
        1,
        "a refusal comes before any work"
    );
    sandbox.run("export latest -o out.csv").exits(0);
    sandbox.run("export latest -o out.csv").exits(0);
    sandbox.run("run s.json --store other.db").exits(0);
    sandbox
        .run("export latest --format json -o other.db")
        .exits(2);
    sandbox
        .write("r2.jsonl", sandbox.read("r.jsonl"))
        .write("g2.yaml", "{name: g2, version: 1}");
    for named_by_the_suite in ["r.jsonl", "guard.json"] {
        sandbox
            .run(&format!(
                "run s.json -m replay:r2.jsonl --guard g2.yaml -o {named_by_the_suite}"
            ))
            .exits(2);
    }
}

#[test]
fn the_store_is_its_owners_alone_and_ignores_itself_in_git() {
    let sandbox = Sandbox::with_examples();
    let mode = |name: &str| sandbox.path(name).metadata().unwrap().permissions().mode() & 0o777;
    sandbox
        .shell(
            "umask 022; replyguard run cases/quickstart.yaml && replyguard run cases/quickstart.yaml --store new/s.db",
        )
        .exits(0);
    assert_eq!(
        [".replyguard", ".replyguard/runs.db", "new", "new/s.db"].map(mode),
        [0o700, 0o600, 0o700, 0o600]
    );
    assert_eq!(sandbox.read(".replyguard/.gitignore"), "*\n");
    assert!(!sandbox.path("new/.gitignore").exists());

    sandbox
        .shell(
            "rm .replyguard/.gitignore; chmod -R go+rX .replyguard; replyguard revalidate latest",
        )
        .exits(0);
    assert_eq!(
        [".replyguard", ".replyguard/runs.db"].map(mode),
        [0o700, 0o600]
    );
}

#[test]
fn an_agents_reply_loses_only_real_keys_and_its_standard_error_no_piece_of_one() {
    const KEY: &str = "made-up-1234567890abcdefghij";
    let sandbox = Sandbox::new();
    let run = |script: &str| {
        sandbox.write("agent.sh", script).write(
            "s.yaml",
            "{model: 'exec:sh agent.sh', cases: [{id: a, input: x, expected: created_at_2024_descending}]}",
        );
        let done = Done::of(sandbox.command("run s.yaml").envs([
            ("SORT_KEY", "created_at_2024_descending"),
            ("MY_API_KEY", KEY),
        ]));
        let result = sandbox.results("latest").remove(0);
        assert!(!(done.out + &done.err + &result.to_string()).contains(&KEY[18..]));
        result
    };
    assert_eq!(run(r#"echo "{\"reply\": \"$SORT_KEY\"}""#)["passed"], true);
    let echoed = run(r#"echo "{\"reply\": \"$MY_API_KEY\"}""#);
    assert_eq!(
        [&echoed["actual"], &echoed["attempts"][0]["key_hidden"]],
        [&json!("[key hidden]"), &json!(true)]
    );
    // The last 64 KiB start in the middle of the key.
    let cut =
        run(r#"printf '%s' "$MY_API_KEY" >&2; head -c 65520 /dev/zero | tr '\0' x >&2; exit 1"#);
    assert!(
        cut["attempts"][0]["stderr"]
            .as_str()
            .unwrap()
            .starts_with("[key hidden]xxx")
    );
}
