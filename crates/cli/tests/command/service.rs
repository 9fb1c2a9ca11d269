//! `serve` without an upstream: `/v1/check`, metrics, access, limits and recording.

#![cfg(unix)]

use std::collections::BTreeSet;

use guard_core::{Documents, Guard};
use serde_json::{Value, json};

use crate::mock::{Answer, Mock};
use crate::served::{Response, Served, tool_call, with_guards};
use crate::{Done, column};

const GOOD: &str = r#"{"answer": 15}"#;
const QUOTED: &str = r#"{"answer": "15"}"#;

fn without(mut value: Value, keys: &[&str]) -> Value {
    value
        .as_object_mut()
        .unwrap()
        .retain(|key, _| !keys.contains(&key.as_str()));
    value
}

#[test]
fn the_library_the_command_the_service_and_the_proxy_give_one_verdict() {
    let citing = |path: &str, kind: &str| {
        let evidence = json!([{"document": "summary", "path": path, "kind": kind}]);
        json!({"insights": [{"observation": "Low.", "evidence": evidence, "interpretation": "Calm.",
                             "uncertainty": "One week.", "next_step": null}]})
        .to_string()
    };
    let good = citing("$.metrics[0].daily", "observation");
    let replies = [
        (good.clone(), None),
        (format!("```json\n{good}\n```"), Some("parse")),
        (r#"{"insights": [{}]}"#.to_owned(), Some("schema")),
        (citing("$.metrics[9]", "observation"), Some("evidence")),
        (citing("$.metrics[0].daily", "data_note"), Some("rules")),
    ];
    let sandbox = with_guards();
    let mock = Mock::start(|seen| Answer::reply(seen.prompt()));
    let options = "--guard insight@2 --doc summary=cases/weeks/summary.json";
    let served = sandbox.serve(&format!("{options} --upstream {}", mock.url));
    let summary = json::Value::parse(&sandbox.read("cases/weeks/summary.json")).unwrap();
    let guard = Guard::load("insight@2").unwrap();
    let documents = Documents::from_iter([("summary", summary)]);
    for (reply, layer) in replies {
        let verdict = guard.check(&*reply, &documents).unwrap();
        let expected = serde_json::to_value(&verdict).unwrap();
        assert_eq!(expected["layer"], json!(layer));

        sandbox
            .write("reply.txt", &reply)
            .write_lines("replies.jsonl", [json!({"id": 1, "reply": reply})]);
        assert_eq!(
            sandbox
                .run(&format!("check reply.txt --json {options}"))
                .json(),
            expected
        );
        let line = sandbox
            .run(&format!("check --lines replies.jsonl {options}"))
            .json();
        assert_eq!(
            without(line, &["id"]),
            without(expected.clone(), &["parsed_output"])
        );

        let checked = served.check(&json!({"reply": reply})).json(200);
        assert_eq!(checked["repair_prompt"], json!(verdict.repair_prompt()));
        assert_eq!(without(checked, &["id", "repair_prompt"]), expected);

        let chat = json!({"messages": [{"role": "user", "content": reply}]}).to_string();
        let proxied = served.request("POST /v1/chat/completions", &[], &chat);
        match layer {
            None => assert_eq!(proxied.json(200)["choices"][0]["message"]["content"], reply),
            Some(_) => assert_eq!(
                proxied.json(422)["error"]["violations"],
                expected["violations"]
            ),
        }
    }
}

#[test]
fn the_repair_prompt_is_the_one_that_a_run_sends() {
    let sandbox = with_guards();
    let mock = Mock::start(|_| Answer::reply(QUOTED));
    let suite = format!(
        "model: openai:mock\nbase_url: {}\nguard: sum.yaml\ncases: [{{id: a, input: Add}}]",
        mock.url
    );
    sandbox
        .write("suite.yaml", suite)
        .run("run suite.yaml --repairs 1")
        .exits(1);
    let served = sandbox.serve("--guard sum.yaml");
    let prompt =
        |reply: &str| served.check(&json!({"reply": reply})).json(200)["repair_prompt"].clone();
    assert!(prompt(QUOTED).is_string());
    assert_eq!(
        mock.seen()[1].body["messages"][2]["content"],
        prompt(QUOTED)
    );
    assert_eq!(
        [prompt(GOOD), prompt(r#"{"answer": 5000}"#)],
        [Value::Null, Value::Null]
    );
}

#[test]
fn a_batch_keeps_its_order_and_goes_on_past_a_bad_record() {
    let sandbox = with_guards();
    let served = sandbox.serve("--guard sum.yaml");
    let batch = json!([{"id": "a", "reply": GOOD}, {"id": 2, "reply": null}, {"id": "c"}, 7,
                       {"id": "e", "reply": QUOTED}]);
    let verdicts = served.check(&batch).json(200);
    let verdicts = verdicts.as_array().unwrap();
    assert_eq!(column(verdicts, "/id"), json!(["a", 2, null, null, "e"]));
    assert_eq!(
        column(verdicts, "/passed"),
        json!([true, false, null, null, false])
    );
    assert_eq!(column(verdicts, "/index"), json!([null, null, 2, 3, null]));
    assert_eq!(
        verdicts[3]["error"],
        "a record must be an object, not a int"
    );
    assert_eq!(served.check(&json!([])).json(200), json!([]));

    let large: Value = (0..5000)
        .map(|id| json!({"id": id, "reply": GOOD}))
        .collect();
    assert_eq!(
        column(served.check(&large).json(200).as_array().unwrap(), "/id"),
        (0..5000).collect::<Value>()
    );
}

#[test]
fn a_request_that_cannot_be_judged_is_a_400_and_names_no_file() {
    let sandbox = with_guards();
    let served = sandbox.serve("--guard sum.yaml insight@1 insight@2");
    for (record, words) in [
        (json!({"reply": GOOD}), "say which guard"),
        (
            json!({"reply": GOOD, "guard": "insight"}),
            "say which guard",
        ),
        (json!({"reply": GOOD, "guard": "shop.yaml"}), "shop.yaml"),
        (json!({"reply": GOOD, "guard": "insight@2"}), "documents"),
        (json!({"guard": "sum"}), "'reply' is missing"),
        (
            json!({"reply": GOOD, "guard": "sum", "schema": "refund.schema.json"}),
            "schema",
        ),
        (
            json!({"reply": GOOD, "guard": "sum", "schema": {"$ref": "refund.schema.json"}}),
            "refund.schema.json",
        ),
        (
            json!({"guard": "sum", "tool_calls": [{}]}),
            "a tool call has the form",
        ),
    ] {
        served.check(&record).refuses(400, words);
    }
    served
        .request("POST /v1/check", &[], "{")
        .refuses(400, "not valid JSON");
    served
        .request("POST /v1/chat/completions", &[], "{}")
        .refuses(404, "--upstream");
    served.get("/v1/models").refuses(404, "no such endpoint");
    assert_eq!(
        served
            .check(&json!({"reply": GOOD, "guard": "sum@1"}))
            .json(200)["passed"],
        true
    );
}

#[test]
fn tool_calls_are_judged_alike_in_lines_and_requests() {
    let refund = |arguments: &str| tool_call("refund", arguments);
    let mut with_result = refund(r#"{"amount": 5}"#);
    with_result["result"] = "done".into();
    let records = [
        json!([refund(r#"{"amount": 5}"#)]),
        json!([tool_call("delete_account", "{}")]),
        json!([refund(r#"{"amount": "#)]),
        json!([refund(r#"{"amount": "5"}"#)]),
        json!([refund(r#"{"amount": 500}"#)]),
        json!([refund(r#"{"amount": 5}"#), refund(r#"{"amount": 6}"#)]),
        json!([with_result]),
    ]
    .map(|calls| json!({"id": 1, "tool_calls": calls}));
    let sandbox = with_guards();
    let lines = sandbox
        .write_lines("calls.jsonl", records.clone())
        .run("check --lines calls.jsonl --guard shop.yaml");
    let lines = lines.exits(1).lines();
    assert_eq!(
        column(&lines, "/violations/0/code"),
        json!([
            null,
            "unknown_tool",
            "truncated",
            "type",
            "small_refund",
            "too_many_calls",
            "type"
        ])
    );
    assert_eq!(column(&lines, "/guardrail_type"), json!(vec!["tool"; 7]));

    let served = sandbox.serve("--guard shop.yaml");
    let verdicts = served.check(&json!(records)).json(200);
    assert_eq!(
        verdicts[0]["parsed_output"],
        json!({"tool_calls": [{"name": "refund", "arguments": {"amount": 5}}]})
    );
    assert_eq!(verdicts[6]["repair_prompt"], Value::Null);
    for (position, line) in lines.into_iter().enumerate() {
        assert_eq!(
            without(
                verdicts[position].clone(),
                &["parsed_output", "repair_prompt"]
            ),
            line
        );
    }
}

#[test]
fn metrics_count_by_guard_layer_and_code() {
    let sandbox = with_guards();
    let served = sandbox.serve("--guard sum.yaml shop.yaml");
    let sums = [GOOD, QUOTED, QUOTED, r#"{"answer": -1}"#]
        .map(|reply| json!({"guard": "sum", "reply": reply}));
    served.check(&json!(sums)).json(200);
    served
        .check(&json!({"guard": "shop", "tool_calls": [tool_call("private_name", "{}")]}))
        .json(200);
    let page = served.get("/metrics").body;
    assert_eq!(
        page.lines()
            .filter(|line| !line.starts_with('#'))
            .collect::<BTreeSet<_>>(),
        BTreeSet::from([
            r#"replyguard_checks_total{guard="sum@1",result="passed"} 1"#,
            r#"replyguard_checks_total{guard="sum@1",result="blocked"} 3"#,
            r#"replyguard_checks_total{guard="shop@1",result="passed"} 0"#,
            r#"replyguard_checks_total{guard="shop@1",result="blocked"} 1"#,
            r#"replyguard_violations_total{guard="sum@1",layer="schema",code="type"} 2"#,
            r#"replyguard_violations_total{guard="sum@1",layer="rules",code="not_negative"} 1"#,
            r#"replyguard_violations_total{guard="shop@1",layer="schema",code="unknown_tool"} 1"#,
            r#"replyguard_repairs_total{guard="sum@1"} 0"#,
            r#"replyguard_repairs_total{guard="shop@1"} 0"#,
        ])
    );
}

#[test]
fn a_token_closes_everything_but_the_health_check() {
    let sandbox = with_guards();
    let served = Served::start(
        sandbox
            .serve_command("--guard sum.yaml")
            .env("REPLYGUARD_TOKEN", "open-sesame"),
    );
    let status = |header| {
        served
            .request(
                "POST /v1/check",
                &[header],
                &json!({"reply": GOOD}).to_string(),
            )
            .status
    };
    assert_eq!(
        [
            "x-other: 1",
            "authorization: Bearer open",
            "authorization: open-sesame"
        ]
        .map(status),
        [401; 3]
    );
    assert_eq!(
        [
            "authorization: Bearer open-sesame",
            "x-replyguard-token: open-sesame"
        ]
        .map(status),
        [200; 2]
    );
    assert_eq!(
        ["/metrics", "/healthz"].map(|path| served.get(path).status),
        [401, 200]
    );
}

#[test]
fn without_a_token_only_local_programs_are_served() {
    let sandbox = with_guards();
    let refused = Done::of(&mut sandbox.serve_command("--guard sum.yaml --host 0.0.0.0")).exits(2);
    assert!(refused.err.contains("needs a token"), "{}", refused.err);
    assert!(
        Done::of(&mut sandbox.serve_command("--host 0.0.0.0 --token="))
            .exits(2)
            .err
            .contains("empty")
    );

    let served = sandbox.serve("--guard sum.yaml");
    for header in ["host: page.example", "origin: http://page.example"] {
        served
            .request("GET /metrics", &[header], "")
            .refuses(403, "only programs on this machine");
    }
}

#[test]
fn a_body_that_is_too_large_or_too_slow_is_refused() {
    let sandbox = with_guards();
    let served = sandbox.serve("--guard sum.yaml --timeout 0.2");
    served
        .request("POST /v1/check", &["content-length: 33554433"], "")
        .refuses(413, "32 MiB");
    served
        .request("POST /v1/check", &["content-length: 100"], "{")
        .refuses(408, "did not arrive");

    // With no length announced, the limit is found while reading.
    let served = sandbox.serve("--guard sum.yaml");
    let head = "POST /v1/check HTTP/1.1\r\nhost: localhost\r\nconnection: close\r\ntransfer-encoding: chunked\r\n\r\n";
    Response::read(served.send_raw(&format!("{head}2000001\r\n{}", " ".repeat(0x200_0001))))
        .refuses(413, "32 MiB");
}

#[test]
fn a_client_that_stalls_cannot_keep_the_service_from_stopping() {
    let sandbox = with_guards();
    let served = sandbox.serve("--guard sum.yaml --timeout 0.2");
    let _stalled = served.send_raw("POST /v1/check HTTP/1.1\r\nhost: loc");
    assert_eq!(served.get("/healthz").body, "ok\n");
    served.stop().exits(0);
}

#[test]
fn recorded_traffic_can_be_listed_and_judged_again() {
    let sandbox = with_guards();
    let served = sandbox.serve("--guard sum.yaml shop.yaml --record");
    let [sums, calls] = served.recorded_runs.clone().try_into().unwrap();
    let batch = json!([{"guard": "sum", "id": "a", "reply": GOOD}, {"guard": "sum", "reply": QUOTED},
                       {"guard": "shop", "id": "c", "tool_calls": [tool_call("refund", r#"{"amount": 500}"#)]}]);
    served.check(&batch).json(200);
    assert_eq!(
        column(&sandbox.results(&sums), "/actual"),
        json!([GOOD, QUOTED]),
        "stored before it is answered"
    );
    served.stop().exits(0);

    let listed = sandbox.run("list").exits(0).out;
    assert!(
        listed.contains(&sums) && listed.contains(&calls),
        "{listed}"
    );
    assert_eq!(
        column(&sandbox.results(&sums), "/case_id"),
        json!(["a", "request-2"])
    );
    assert_eq!(
        column(&sandbox.results(&calls), "/guardrail_type"),
        json!(["tool"])
    );
    sandbox
        .write(
            "sum2.yaml",
            "{name: sum, version: 2, schema: {type: object}}",
        )
        .write(
            "shop2.yaml",
            "{name: shop, version: 2, tools: {refund: {}}}",
        );
    let changed = |arguments: String| {
        let report = sandbox
            .run(&format!("revalidate --json {arguments}"))
            .json();
        column(report["changed"].as_array().unwrap(), "/case_id")
    };
    assert_eq!(changed(sums.clone()), json!([]));
    assert_eq!(
        changed(format!("{sums} --guard sum2.yaml")),
        json!(["request-2"])
    );
    assert_eq!(changed(format!("{calls} --guard shop2.yaml")), json!(["c"]));
}

#[test]
fn without_record_nothing_is_kept_or_logged() {
    let sandbox = with_guards();
    let mock = Mock::start(|_| Answer::reply(QUOTED));
    let files = || sandbox.shell("find . | sort").out;
    let before = files();
    let served = sandbox.serve(&format!("--guard sum.yaml --upstream {}", mock.url));
    served
        .check(&json!([{"reply": GOOD}, {"reply": QUOTED}]))
        .json(200);
    served
        .request("POST /v1/chat/completions", &[], r#"{"messages": []}"#)
        .json(422);
    let done = served.stop().exits(0);
    assert_eq!((done.out + &done.err, files()), (String::new(), before));
}

#[test]
fn costly_requests_end_at_the_time_limit_and_hold_up_neither_health_nor_exit() {
    let sandbox = with_guards();
    sandbox.write(
        "words.yaml",
        r"{name: words, version: 1, schema: {pattern: '^(?!\s)(\w+\s?)*(?<!\s)$'}}",
    );
    let served = sandbox.serve("--guard words.yaml --timeout 0.5");
    // Judged whole, each of these would take minutes.
    let batch = json!(vec![
        json!({"reply": r#""the quick brown fox jumps over the lazy dog again.""#});
        900
    ])
    .to_string();
    let costly: Vec<_> = (0..8)
        .map(|_| served.send("POST /v1/check", &[], &batch))
        .collect();
    assert_eq!(served.get("/healthz").status, 200);
    assert_eq!(
        served.check(&json!({"reply": r#""two words""#})).json(200)["passed"],
        true
    );
    for connection in costly {
        crate::served::Response::read(connection).refuses(504, "time limit");
    }
    served.stop().exits(0);
}

#[test]
fn a_failure_of_the_service_is_logged_without_the_reply() {
    let sandbox = with_guards();
    let served = sandbox.serve("--guard sum.yaml --record --store s.db");
    let store = rusqlite::Connection::open(sandbox.path("s.db")).unwrap();
    store.execute_batch("DROP TABLE attempts").unwrap();
    served
        .check(&json!({"reply": r#"{"answer": 1, "note": "private words"}"#}))
        .refuses(500, "could not be recorded");
    let log = served.stop().err;
    assert!(
        log.contains("ERROR a request failed") && log.contains("could not be recorded"),
        "{log}"
    );
    assert!(!log.contains("private words"), "{log}");
}
