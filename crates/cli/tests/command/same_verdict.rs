//! A stored guard judges as the live one did, by whichever way a reply comes to it.

#![cfg(unix)]

use std::collections::BTreeSet;

use fastrand::Rng;
use guard_core::{Documents, Guard, SavedGuard};
use itertools::Itertools;
use serde_json::{Value, json};

use crate::mock::{Answer, Mock};
use crate::{Sandbox, column};

const GUARDS: u64 = 6;
const REPLIES: usize = 40;
const ORDER: &str = r#"{"total": 12.5, "note": "Paid by card"}"#;

/// Writes `guard.json`, with whatever makes a guard hard to keep: files of other drafts, shorthand, and named schemas.
fn write_guard(sandbox: &Sandbox, random: &mut Rng) {
    let pay = json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema", "unevaluatedProperties": false,
        "properties": {"card": {"type": "string"}, "day": {"format": "date"}}, "dependentRequired": {"card": ["day"]},
    });
    let root = json!({"$schema": "http://json-schema.org/draft-07/schema#", "type": "object", "properties": {"pay": {"$ref": "pay.json"}}});
    sandbox
        .write("pay.json", pay.to_string())
        .write("root.json", root.to_string());
    let schemas = [
        json!("root.json"),
        json!({"type": "object", "required": {"total": "number", "pay": "object"}}),
        json!({"properties": {"pay": {"$ref": "https://example.com/pay"}}}),
    ];
    let mut guard = json!({
        "name": "order", "version": 1, "unwrap": random.bool(), "formats": random.bool(),
        "schema": random.choice(schemas), "schemas": {"https://example.com/pay": "pay.json"},
        "tools": {"pay": {"arguments": "root.json", "max_calls": 1}},
        "rules": [{"id": "total", "require": "this.total == documents.order.total", "on_fail": random.choice(["block", "warn"])}],
    });
    if guard["formats"] == false {
        sandbox.write(
            "pay.json",
            pay.to_string().replace(r#""format":"date""#, ""),
        );
    }
    if random.bool() {
        guard["evidence"] = json!({"each": "$.cites[*]", "in": "order", "quote": "quote"});
    }
    if random.bool() {
        guard["claims"] = json!({"text": ["$.text"], "on_fail": "block"});
    }
    sandbox.write("guard.json", guard.to_string());
}

/// A model's message, which is right but for a few faults.
fn message(random: &mut Rng) -> Value {
    let mut reply = json!({"total": 12.5, "pay": {"card": "1", "day": "2026-01-31"}, "text": "It was 12.5.", "cites": [{"path": "$.note", "quote": "by card"}]});
    let faults = [
        ("/total", json!(13)),
        ("/total", json!("12.5")),
        ("/pay", json!({"card": "1"})),
        ("/pay", json!({"evil": 1})),
        ("/pay/day", json!("soon")),
        ("/text", json!("It was 977.")),
        ("/cites/0/quote", json!("in cash")),
        ("/cites/0/path", json!("$.nowhere")),
    ];
    if let Some((place, fault)) = faults.get(random.usize(..12)) {
        *reply.pointer_mut(place).unwrap() = fault.clone();
    }
    let call = json!({"id": "c", "type": "function", "function": {"name": "pay", "arguments": reply.to_string()}});
    match random.u8(..8) {
        0 => json!({"reply": format!("```json\n{reply}\n```")}),
        1 => json!({"reply": "", "tool_calls": [call]}),
        2 => json!({"reply": "", "tool_calls": vec![call; random.usize(1..3)]}),
        _ => json!({"reply": reply.to_string()}),
    }
}

fn by_library(guard: &Guard, messages: &[Value]) -> Value {
    let documents = Documents::from_iter([("order", json::Value::parse(ORDER).unwrap())]);
    let judge = |message: &Value| {
        let calls =
            chat::ToolCall::of_message(Some(&message["tool_calls"].to_string()), None).unwrap();
        json!(
            guard
                .check_message(message["reply"].as_str(), &calls, &[], &documents)
                .unwrap()
                .brief()
        )
    };
    messages.iter().map(judge).collect()
}

/// Verdicts less the keys that only some ways give.
fn comparable(mut verdicts: Value) -> Value {
    for verdict in verdicts.as_array_mut().unwrap() {
        verdict
            .as_object_mut()
            .unwrap()
            .retain(|key, _| !matches!(key.as_str(), "id" | "parsed_output" | "repair_prompt"));
    }
    verdicts
}

#[test]
fn every_way_to_a_guard_gives_the_same_verdict() {
    let mut codes = BTreeSet::new();
    for seed in 0..GUARDS {
        let mut random = Rng::with_seed(seed);
        let sandbox = Sandbox::new();
        write_guard(&sandbox, &mut random);
        let messages = (0..REPLIES).map(|_| message(&mut random)).collect_vec();
        let live = Guard::load(sandbox.path("guard.json")).unwrap();
        let expected = by_library(&live, &messages);
        codes.extend(
            expected
                .as_array()
                .unwrap()
                .iter()
                .map(|verdict| verdict["violations"][0]["code"].to_string()),
        );
        let agrees = |way: &str, verdicts: Value| {
            assert_eq!(comparable(verdicts), expected, "{way}, seed {seed}")
        };
        let stored = |run: &str| column(&sandbox.results(run), "/attempts/0/verdict");
        let saved = SavedGuard::of(&live).unwrap().restore().unwrap();
        agrees(
            "a saved guard",
            by_library(
                &SavedGuard::of(&saved).unwrap().restore().unwrap(),
                &messages,
            ),
        );

        let mut lines = messages.clone();
        for (id, line) in lines.iter_mut().enumerate() {
            line["case_id"] = id.to_string().into();
        }
        sandbox
            .write("order.json", ORDER)
            .write_lines("replies.jsonl", lines.clone());
        let with_guard = "--guard guard.json --doc order=order.json";
        agrees(
            "check",
            sandbox
                .run(&format!("check --lines replies.jsonl {with_guard}"))
                .lines()
                .into(),
        );

        let upstream = Mock::start(move |seen| {
            let message = &messages[seen.prompt().parse::<usize>().unwrap()];
            Answer::message(
                json!({"content": message["reply"], "tool_calls": message["tool_calls"]}),
                "stop",
            )
        });
        let mut traffic = Vec::new();
        let served = sandbox.serve(&format!("{with_guard} --record"));
        agrees("the service", served.check(&json!(lines)).json(200));
        traffic.push(served.recorded_runs[0].clone());
        served.stop().exits(0);
        let proxy = sandbox.serve(&format!(
            "{with_guard} --record --repairs 0 --upstream {}",
            upstream.url
        ));
        for number in 0..REPLIES {
            let chat = json!({"model": "m", "messages": [{"role": "user", "content": number.to_string()}]});
            let status = proxy
                .request("POST /v1/chat/completions", &[], &chat.to_string())
                .status;
            assert_eq!(
                json!(status == 200),
                expected[number]["passed"],
                "the proxy, seed {seed}"
            );
        }
        traffic.push(proxy.recorded_runs[0].clone());
        proxy.stop().exits(0);

        // The run gets half of its replies now, and the rest when the guard's files are gone.
        let cases = (0..REPLIES)
            .map(|id| json!({"id": id, "input": "?", "documents": {"order": "order.json"}}))
            .collect_vec();
        let suite = json!({"guard": "guard.json", "model": "replay:half.jsonl", "repairs": 0, "cases": cases});
        sandbox
            .write("suite.json", suite.to_string())
            .write_lines("half.jsonl", lines[..REPLIES / 2].to_vec());
        sandbox.run("run suite.json").exits(3);
        sandbox
            .shell("rm guard.json root.json pay.json order.json")
            .exits(0);
        sandbox
            .run("run --resume latest -m replay:replies.jsonl -o all.json")
            .exits(1);
        let last_verdicts = || {
            sandbox
                .results("latest")
                .iter()
                .map(|result| {
                    result["attempts"].as_array().unwrap().last().unwrap()["verdict"].clone()
                })
                .collect()
        };
        agrees("a run and its resume", last_verdicts());
        sandbox.run("revalidate latest").exits(1);
        agrees("a revalidation", last_verdicts());
        sandbox
            .shell("replyguard import all.json && replyguard revalidate latest")
            .exits(0);
        agrees("an export, judged again", last_verdicts());
        for run in traffic {
            agrees("recorded traffic", stored(&run));
            sandbox.run(&format!("revalidate {run}")).exits(0);
            agrees("recorded traffic, judged again", stored("latest"));
        }
    }
    // `null` is a pass. With fewer kinds of verdict, the agreement would say little.
    assert!(codes.len() >= 10 && codes.contains("null"), "{codes:?}");
}

#[test]
fn verdicts_that_came_without_their_guard_are_not_judged_again_by_none() {
    let sandbox = Sandbox::with_examples();
    sandbox
        .run("run cases/wrong-rule.yaml -o all.jsonl")
        .exits(0);
    sandbox.run("import all.jsonl").exits(0);
    let refusal = sandbox.run("revalidate latest").exits(2).err;
    assert!(
        refusal.contains("judged by insight@1") && refusal.contains("--guard"),
        "{refusal}"
    );
    sandbox.run("revalidate latest --guard insight@1").exits(0);
}
