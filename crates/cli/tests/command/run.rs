//! `run`: the repair loop, results, and choosing what runs.

use serde_json::json;

use crate::mock::{Answer, Mock, echo};
use crate::{Sandbox, column};

#[test]
fn each_way_a_case_can_end_is_locked() {
    let sandbox = Sandbox::new();
    let replies = [
        json!({"case_id": "first", "reply": r#"{"answer": 15}"#}),
        json!({"case_id": "repaired", "reply": r#"{"answer": "15"}"#}),
        json!({"case_id": "repaired", "attempt": 1, "reply": r#"{"answer": 15}"#}),
        json!({"case_id": "still_blocked", "reply": "15"}),
        json!({"case_id": "still_blocked", "attempt": 1, "reply": "{}"}),
        json!({"case_id": "wrong", "reply": r#"{"answer": 16}"#}),
        json!({"case_id": "no_repair_line", "reply": null}),
        json!({"case_id": "repair_fails", "reply": "{"}),
        json!({"case_id": "repair_fails", "attempt": 1, "error": "boom"}),
        json!({"case_id": "cut", "reply": "{", "finish_reason": "length"}),
        json!({"case_id": "refused", "reply": "", "refusal": "I will not."}),
        json!({"case_id": "failed", "error": "boom"}),
    ];
    let mut ids: Vec<_> = replies.iter().map(|line| line["case_id"].clone()).collect();
    ids.dedup();
    let case = |id| json!({"id": id, "input": "10 + 5", "expected": {"answer": 15}, "output_schema": {"type": "object", "required": {"answer": "number"}}});
    sandbox
        .write_lines("cases.jsonl", ids.into_iter().map(case))
        .write_lines("replies.jsonl", replies);
    let summary = sandbox
        .run("run cases.jsonl --model replay:replies.jsonl")
        .exits(3)
        .out;
    let results = sandbox.results("latest");
    let keys = "status passed failure_type failure_reason guardrail_passed retry_count actual initial_actual initial_failure_type error note";
    let describe = |result: &serde_json::Value| {
        format!(
            "{}\n  {}\n",
            result["case_id"],
            keys.split(' ')
                .map(|key| format!("{key}={}", result[key]))
                .collect::<Vec<_>>()
                .join(" ")
        )
    };
    let id = results[0]["trace_session_id"]
        .as_str()
        .unwrap()
        .split('-')
        .next()
        .unwrap();
    insta::assert_snapshot!(format!(
        "{}\n{}",
        summary.replace(id, "RUN"),
        results.iter().map(describe).collect::<String>()
    ));

    let schema = guard_core::Guard::from_schema_file(
        crate::workspace().join("fixtures/schemas/result.schema.json"),
    )
    .unwrap();
    assert!(results.iter().all(|result| {
        schema
            .check(&*result.to_string(), &Default::default())
            .unwrap()
            .passed
    }));
    sandbox
        .run("export latest --format replay -o again.jsonl")
        .exits(0);
    sandbox
        .run("run cases.jsonl --model replay:again.jsonl")
        .exits(3);
    assert_eq!(
        sandbox
            .results("latest")
            .iter()
            .map(describe)
            .collect::<Vec<_>>(),
        results.iter().map(describe).collect::<Vec<_>>()
    );
}

#[test]
fn a_repair_is_the_first_request_the_blocked_reply_and_the_violations() {
    let sandbox = Sandbox::new();
    let mock = Mock::start(|seen| {
        Answer::reply(&format!(
            "try {} {{{{ expected }}}}",
            seen.body["messages"][2]["content"].to_string().len()
        ))
    });
    sandbox.write("suite.yaml", format!("model: openai:m\nbase_url: {}\nsystem: Be brief.\nrepairs: 2\ncases: [{{id: a, input: '{{{{ expected }}}}', expected: [4711]}}]", mock.url));
    sandbox.run("run suite.yaml").exits(1);
    let seen = mock.seen();
    let result = &sandbox.results("latest")[0];
    assert_eq!(
        column(seen[2].body["messages"].as_array().unwrap(), "/role"),
        json!(["system", "user", "assistant", "user"])
    );
    assert_eq!(seen[2].body["messages"][1]["content"], "{{ expected }}");
    assert_eq!(
        seen[2].body["messages"][2]["content"],
        result["attempts"][1]["reply"]
    );
    assert!(
        seen.len() == 3
            && seen
                .iter()
                .all(|request| !request.body.to_string().contains("4711"))
    );
    assert_eq!(
        (
            &result["guardrail_passed"],
            &result["failure_type"],
            &result["retry_count"]
        ),
        (&json!(true), &json!("format_error"), &json!(2))
    );
}

#[test]
fn conditions_share_a_prompt_and_flags_override_them_all() {
    let sandbox = Sandbox::new();
    let mock = Mock::start(echo);
    sandbox.echo_suite(
        &mock,
        3,
        "repeat: 2\nconditions: {plain: {repairs: 3}, native: {api_schema: true}}",
    );
    let done = sandbox.run("run suite.yaml --repairs 0 --json").exits(0);
    assert!(
        done.err.contains("added additionalProperties: false"),
        "{}",
        done.err
    );
    assert_eq!(
        column(
            done.json()["conditions"].as_array().unwrap(),
            "/after_repair/passed"
        ),
        json!([4, 4])
    );
    let results = sandbox.results("latest");
    let with_schema = mock
        .seen()
        .into_iter()
        .filter(|seen| seen.body.get("response_format").is_some())
        .collect::<Vec<_>>();
    assert_eq!((mock.seen().len(), with_schema.len()), (12, 6));
    assert_eq!(
        column(&results[..4], "/condition"),
        json!(["plain", "plain", "native", "native"])
    );
    assert_eq!(
        results[2]["attempts"][0]["api_schema"],
        with_schema[0].body["response_format"]["json_schema"]["schema"]
    );
}

#[test]
fn a_dry_run_calls_and_stores_nothing() {
    let sandbox = Sandbox::new();
    let mock = Mock::start(echo);
    let requests = sandbox
        .echo_suite(&mock, 2, "")
        .run("run suite.yaml --dry-run --json")
        .exits(0)
        .json();
    assert_eq!(
        requests[1]["body"],
        json!({"model": "mock", "messages": [{"role": "user", "content": "1"}]})
    );
    assert!(mock.seen().is_empty() && !sandbox.path(".replyguard").exists());
}

#[test]
fn flags_choose_the_cases() {
    let sandbox = Sandbox::new();
    let mock = Mock::start(echo);
    sandbox
        .echo_suite(&mock, 15, "")
        .run("run suite.yaml")
        .exits(0);
    let ids = |flags: &str| {
        sandbox.run(&format!("run suite.yaml {flags}"));
        column(&sandbox.results("latest"), "/case_id")
    };
    assert_eq!(ids("--failed-in latest"), json!(["3", "13"]));
    assert_eq!(
        ids("--case 1? --case 4 --limit 3"),
        json!(["4", "10", "11"])
    );
    for wrong in [
        "--case x*",
        "--condition other",
        "--failed-in latest",
        "-o results.pdf",
    ] {
        sandbox.run(&format!("run suite.yaml {wrong}")).exits(2);
    }
}

#[test]
fn the_cache_is_off_by_default_and_keeps_rounds_apart() {
    let sandbox = Sandbox::new();
    let mock = Mock::start(echo);
    sandbox.echo_suite(&mock, 3, "price: {input: 1, output: 2}");
    let spend = |flags: &str| {
        sandbox
            .run(&format!("run suite.yaml --json{flags}"))
            .exits(0)
            .json()["conditions"][0]["spend"]
            .clone()
    };
    assert_eq!(
        (&spend("")["calls"], &spend("")["calls"]),
        (&json!(4), &json!(4))
    );
    assert_eq!(
        spend(" --cache"),
        json!({"calls": 0, "cache_hits": 4, "input_tokens": 0, "output_tokens": 0})
    );
    assert_eq!(sandbox.results("latest")[0]["attempts"][0]["cached"], true);
    assert_eq!(spend(" --cache --repeat 2")["calls"], 4);
    assert_eq!(spend(" --cache --temperature 1")["calls"], 4);
    assert_eq!(mock.seen().len(), 16);
}

#[test]
fn the_shipped_files_fit_their_generated_schemas() {
    let fits = |format: &str, file: &str| {
        let guard = guard_core::Guard::from_schema_file(
            crate::workspace().join(format!("fixtures/schemas/{format}.schema.json")),
        )
        .unwrap();
        let text = json::files::read_document(&crate::workspace().join(file))
            .unwrap()
            .to_string();
        assert_eq!(
            guard
                .check(&*text, &Default::default())
                .unwrap()
                .failure_reason,
            None,
            "{file}"
        );
    };
    for file in [
        "cases/quickstart.yaml",
        "cases/insights.yaml",
        "cases/invoices/suite.yaml",
    ]
    .iter()
    {
        fits("suite", file);
    }
    for file in [
        "cases/invoices/guard.yaml",
        "crates/guard-core/guards/insight-2.yaml",
    ]
    .iter()
    {
        fits("guard", file);
    }
    for week in ["summary", "context", "supplement"] {
        let read = |folder| {
            std::fs::read(crate::workspace().join(format!("{folder}/{week}.json"))).unwrap()
        };
        assert_eq!(
            read("cases/weeks"),
            read("crates/guard-core/guards/examples"),
            "the built-in guards' examples must be the shipped weeks"
        );
    }
}
