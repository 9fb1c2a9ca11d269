//! `serve --upstream`: the guarded `/v1/chat/completions`, before a mock.

#![cfg(unix)]

use serde_json::{Value, json};

use crate::mock::{Answer, Mock, Seen};
use crate::served::{Response, Served, tool_call, with_guards};
use crate::{Done, Sandbox, column};

const CHAT: &str = "POST /v1/chat/completions";
const GOOD: &str = r#"{"answer": 15}"#;
const QUOTED: &str = r#"{"answer": "fifteen"}"#;

struct Proxy {
    served: Served,
    mock: Mock,
    sandbox: Sandbox,
}

/// A request with one user turn, and these fields.
fn chat(prompt: &str, mut fields: Value) -> String {
    let usual = [
        ("model", json!("mock")),
        ("messages", json!([{"role": "user", "content": prompt}])),
    ];
    for (key, value) in usual {
        _ = fields.as_object_mut().unwrap().entry(key).or_insert(value);
    }
    fields.to_string()
}

impl Proxy {
    fn start(arguments: &str, answer: impl Fn(&Seen) -> Answer + Send + Sync + 'static) -> Self {
        let sandbox = with_guards();
        let mock = Mock::start(answer);
        sandbox.write(
            "lenient.yaml",
            "{name: lenient, version: 1, unwrap: true, schema: {type: object}}",
        );
        let mut command = sandbox.serve_command(&format!("--upstream {}/v1 {arguments}", mock.url));
        let served = Served::start(
            command
                .env("OPENAI_API_KEY", "usual-secret")
                .env("OWN_KEY", "service-secret"),
        );
        Self {
            served,
            mock,
            sandbox,
        }
    }

    fn ask(&self, prompt: &str, fields: Value) -> Response {
        self.served.request(CHAT, &[], &chat(prompt, fields))
    }
}

fn parrot(seen: &Seen) -> Answer {
    Answer::reply(seen.prompt())
}

/// Says the prompt, and [`GOOD`] when it is repaired.
fn mends(seen: &Seen) -> Answer {
    Answer::reply(if seen.is_repair() {
        GOOD
    } else {
        seen.prompt()
    })
}

fn calling(calls: Value) -> Answer {
    Answer::message(
        json!({"role": "assistant", "content": null, "tool_calls": calls}),
        "tool_calls",
    )
}

fn wanting(schema: Value) -> Value {
    json!({"response_format": {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}}})
}

#[track_caller]
fn content(response: &Response) -> Value {
    response.json(200)["choices"][0]["message"]["content"].clone()
}

#[track_caller]
fn events(response: &Response) -> Vec<Value> {
    assert_eq!(
        response.header("content-type"),
        Some("text/event-stream"),
        "{response:?}"
    );
    let events = response
        .body
        .strip_suffix("data: [DONE]\n\n")
        .unwrap()
        .split_terminator("\n\n");
    events
        .map(|event| serde_json::from_str(event.strip_prefix("data: ").unwrap()).unwrap())
        .collect()
}

#[test]
fn unknown_fields_go_both_ways_and_ours_stays_behind() {
    let completion = || {
        let mut answer = Answer::reply(GOOD);
        answer.body["timings"] = json!({"ms": 3});
        answer
    };
    let proxy = Proxy::start("--guard sum.yaml", move |_| completion());
    let elsewhere = Mock::start(parrot);
    let fields = json!({"top_k": 3, "vendor": {"deep": [null]}, "base_url": elsewhere.url});
    let mut with_ours = fields.clone();
    with_ours["replyguard"] = json!({"guard": "sum", "documents": {"private": 1}});
    let response = proxy.served.request(
        CHAT,
        &["authorization: Bearer mine", "cookie: a=b"],
        &chat("Add", with_ours),
    );
    assert_eq!(
        (response.json(200), response.header("x-replyguard-repairs")),
        (completion().body, Some("0"))
    );

    let [seen] = proxy.mock.seen().try_into().unwrap();
    assert_eq!(
        (&*seen.path, seen.body.to_string()),
        ("/v1/chat/completions", chat("Add", fields))
    );
    assert_eq!(seen.headers["authorization"], "Bearer mine");
    assert!(!seen.headers.contains_key("cookie") && elsewhere.seen().is_empty());
}

#[test]
fn a_blocked_reply_is_repaired_and_usage_covers_both_calls() {
    let proxy = Proxy::start("--guard sum.yaml", mends);
    let response = proxy.ask(QUOTED, json!({"seed": 4}));
    assert_eq!(
        (content(&response), response.header("x-replyguard-repairs")),
        (json!(GOOD), Some("1"))
    );
    assert_eq!(
        response.json(200)["usage"],
        json!({"prompt_tokens": 20, "completion_tokens": 10, "total_tokens": 30})
    );

    let prompt = &proxy.served.check(&json!({"reply": QUOTED})).json(200)["repair_prompt"];
    let turns = json!([{"role": "user", "content": QUOTED}, {"role": "assistant", "content": QUOTED},
                       {"role": "user", "content": prompt}]);
    assert_eq!(
        proxy.mock.seen()[1].body,
        json!({"model": "mock", "seed": 4, "messages": turns})
    );
    assert!(
        proxy
            .served
            .get("/metrics")
            .body
            .contains("replyguard_repairs_total{guard=\"sum@1\"} 1\n")
    );
}

#[test]
fn a_reply_that_stays_blocked_is_a_422_in_openais_shape() {
    let proxy = Proxy::start("--guard sum.yaml --repairs 2", parrot);
    let message = "Key 'answer' must be number, but got str";
    let violations = &proxy.served.check(&json!({"reply": QUOTED})).json(200)["violations"];
    for stream in [false, true] {
        let response = proxy.ask(QUOTED, json!({"stream": stream}));
        assert_eq!(
            response.json(422),
            json!({"error": {"message": message, "type": "guardrail_error", "param": null, "code": "reply_blocked",
                             "violations": violations}})
        );
        assert!(!response.body.contains("fifteen"));
    }
    assert_eq!(proxy.mock.seen().len(), 6);
}

#[test]
fn a_cut_reply_a_refusal_and_a_final_rule_get_no_repair() {
    let proxy = Proxy::start("--guard sum.yaml", |seen| match seen.prompt() {
        "cut" => Answer::message(json!({"content": "{\"answer\": 1"}), "length"),
        "refuse" => Answer::message(json!({"content": null, "refusal": "No."}), "stop"),
        _ => Answer::reply(r#"{"answer": 5000}"#),
    });
    proxy
        .ask("cut", json!({}))
        .refuses(422, "cut at the token limit");
    assert_eq!(
        proxy.ask("refuse", json!({})).json(422)["error"]["code"],
        "refusal"
    );
    proxy.ask("huge", json!({})).refuses(422, "not_huge");
    assert_eq!(proxy.mock.seen().len(), 3);
}

#[test]
fn the_requested_schema_and_the_served_guard_must_both_pass() {
    let proxy = Proxy::start("--guard sum.yaml --repairs 0", parrot);
    let ask = |reply: &str| {
        proxy.ask(
            reply,
            wanting(json!({"type": "object", "required": ["unit"]})),
        )
    };
    ask(GOOD).refuses(422, "Missing required key: unit");
    ask(r#"{"unit": "m"}"#).refuses(422, "Missing required key: answer");
    ask(r#"{"unit": "m", "answer": -1}"#).refuses(422, "not_negative");
    assert_eq!(ask(r#"{"unit": "m", "answer": 1}"#).status, 200);
}

#[test]
fn with_no_served_guard_the_requested_schema_is_the_guard() {
    let proxy = Proxy::start("--repairs 0", |seen| match seen.prompt() {
        "call" => calling(json!([tool_call("refund", "{}")])),
        _ => parrot(seen),
    });
    let any_object = json!({"response_format": {"type": "json_object"}});
    assert_eq!(content(&proxy.ask(GOOD, any_object.clone())), GOOD);
    proxy
        .ask("[]", any_object.clone())
        .refuses(422, "must be an object");
    proxy
        .ask("call", any_object)
        .refuses(422, "may not be called");
    proxy
        .ask(GOOD, json!({}))
        .refuses(400, "nothing would guard this reply");
}

#[test]
fn a_request_in_doubt_never_reaches_the_upstream() {
    let proxy = Proxy::start("--guard sum.yaml insight@2", parrot);
    let format = |format: Value| json!({"replyguard": {"guard": "sum"}, "response_format": format});
    for (fields, words) in [
        (json!({}), "say which guard"),
        (json!({"replyguard": {"guard": "shop.yaml"}}), "shop.yaml"),
        (json!({"replyguard": {"guard": "insight"}}), "documents"),
        (
            json!({"replyguard": {"guard": "sum", "document": {}}}),
            "document",
        ),
        (
            json!({"replyguard": {"guard": "sum", "upstream": "other"}}),
            "upstream",
        ),
        (json!({"replyguard": "sum"}), "replyguard"),
        (
            json!({"replyguard": {"guard": "sum"}, "messages": "hello"}),
            "messages",
        ),
        (format(json!({"type": "grammar"})), "cannot be judged"),
        (format(json!({"type": "json_schema"})), "needs a 'schema'"),
        (
            format(json!({"type": "json_object", "schema": {"$ref": "refund.schema.json"}})),
            "refund.schema.json",
        ),
    ] {
        proxy.ask(GOOD, fields).refuses(400, words);
    }
    assert!(proxy.mock.seen().is_empty());

    let chosen = json!({"replyguard": {"guard": "insight", "documents": {"summary": {}}}});
    assert_eq!(proxy.ask(r#"{"insights": []}"#, chosen).status, 200);
}

#[test]
fn every_choice_is_judged_and_only_the_blocked_one_is_repaired() {
    let proxy = Proxy::start("--guard sum.yaml", |seen| {
        if seen.is_repair() {
            return Answer::reply(if seen.prompt() == "mend" {
                r#"{"answer": 2}"#
            } else {
                QUOTED
            });
        }
        let mut answer = Answer::reply(GOOD);
        let second = json!({"index": 1, "message": {"role": "assistant", "content": QUOTED}, "finish_reason": "stop"});
        answer.body["choices"].as_array_mut().unwrap().push(second);
        answer
    });
    let completion = proxy.ask("mend", json!({"n": 2})).json(200);
    let choices = completion["choices"].as_array().unwrap();
    assert_eq!(
        column(choices, "/message/content"),
        json!([GOOD, r#"{"answer": 2}"#])
    );
    assert_eq!(column(choices, "/index"), json!([0, 1]));
    assert_eq!(
        proxy
            .mock
            .seen()
            .iter()
            .map(|seen| seen.body["n"].as_u64())
            .collect::<Vec<_>>(),
        [Some(2), None]
    );
    proxy
        .ask("stubborn", json!({"n": 2}))
        .refuses(422, "must be number");
}

#[test]
fn a_stream_holds_only_the_reply_that_passed() {
    let proxy = Proxy::start("--guard sum.yaml", mends);
    let response = proxy.ask(
        QUOTED,
        json!({"stream": true, "stream_options": {"include_usage": true}}),
    );
    let chunks = events(&response);
    assert_eq!(
        column(&chunks, "/object"),
        json!(vec!["chat.completion.chunk"; 3])
    );
    assert_eq!(
        column(&chunks, "/choices/0/delta/content"),
        json!([GOOD, null, null])
    );
    assert_eq!(
        column(&chunks, "/choices/0/finish_reason"),
        json!([null, "stop", null])
    );
    assert_eq!(
        column(&chunks, "/usage/total_tokens"),
        json!([null, null, 30])
    );
    assert!(!response.body.contains("fifteen"));
    assert!(
        proxy
            .mock
            .seen()
            .iter()
            .all(|seen| !seen.body.to_string().contains("stream"))
    );
    assert_eq!(events(&proxy.ask(GOOD, json!({"stream": true}))).len(), 2);
}

#[test]
fn a_forgiven_wrapper_is_left_out_since_it_was_not_judged() {
    let proxy = Proxy::start("--guard lenient.yaml", parrot);
    let fenced = format!("```json\n{GOOD}\n```");
    assert_eq!(content(&proxy.ask(&fenced, json!({}))), GOOD);
    assert_eq!(
        content(&proxy.ask(&fenced, wanting(json!({"required": ["answer"]})))),
        GOOD
    );
    proxy
        .ask(&fenced, wanting(json!({"required": ["unit"]})))
        .refuses(422, "Missing required key: unit");
}

#[test]
fn upstream_errors_keep_their_status() {
    let proxy = Proxy::start("--guard sum.yaml", |seen| match seen.prompt() {
        "busy" => Answer::too_many(2000),
        "odd" => Answer::json(200, json!({"text": "unjudged words"})),
        QUOTED if !seen.is_repair() => parrot(seen),
        status => Answer::error(status.parse().unwrap_or(503), "no luck"),
    });
    for status in [400, 401, 500] {
        let response = proxy.ask(&status.to_string(), json!({"stream": true}));
        assert_eq!(
            response.json(status),
            json!({"error": {"message": "no luck"}})
        );
    }
    let busy = proxy.ask("busy", json!({}));
    assert_eq!((busy.status, busy.header("retry-after")), (429, Some("2")));
    let odd = proxy.ask("odd", json!({}));
    odd.refuses(502, "not a chat completion");
    assert!(!odd.body.contains("unjudged"));
    proxy.ask(QUOTED, json!({})).refuses(503, "no luck");
    assert_eq!(
        proxy.mock.seen().len(),
        7,
        "retrying is the client's business"
    );
}

#[test]
fn an_upstream_that_hangs_up_is_a_502() {
    let sandbox = with_guards();
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let served = sandbox.serve(&format!(
        "--guard sum.yaml --upstream http://{}",
        listener.local_addr().unwrap()
    ));
    let waiting = served.send(CHAT, &[], &chat("Add", json!({})));
    drop(listener.accept().unwrap());
    Response::read(waiting).refuses(502, "the upstream failed");
}

#[test]
fn a_key_is_lent_only_on_request_and_only_to_callers_with_the_token() {
    let open = Proxy::start("--guard sum.yaml", parrot);
    open.ask(GOOD, json!({})).json(200);
    assert!(!open.mock.seen()[0].headers.contains_key("authorization"));
    let mut tokenless = open.sandbox.serve_command(&format!(
        "--upstream {} --api-key-env OWN_KEY",
        open.mock.url
    ));
    assert!(
        Done::of(tokenless.env("OWN_KEY", "service-secret"))
            .exits(2)
            .err
            .contains("callers with a token")
    );

    let quote_key =
        |seen: &Seen| Answer::error(401, seen.headers["authorization"].to_str().unwrap());
    let closed = Proxy::start(
        "--guard sum.yaml --token open-sesame --api-key-env OWN_KEY --record",
        quote_key,
    );
    closed.ask(GOOD, json!({})).refuses(401, "token");
    let ask = |headers| closed.served.request(CHAT, headers, &chat(GOOD, json!({})));
    ask(&["authorization: Bearer open-sesame"]).refuses(401, "Bearer [key hidden]");
    ask(&[
        "x-replyguard-token: open-sesame",
        "authorization: Bearer caller-secret",
    ])
    .refuses(401, "Bearer [key hidden]");
    let [lent, own] = closed.mock.seen().try_into().unwrap();
    assert_eq!(lent.headers["authorization"], "Bearer service-secret");
    assert_eq!(own.headers["authorization"], "Bearer caller-secret");
    assert!(!own.headers.contains_key("x-replyguard-token"));
    let stored = closed.sandbox.results("latest");
    assert!(
        stored.len() == 2 && !json!(stored).to_string().contains("secret"),
        "{stored:?}"
    );
}

#[test]
fn tool_calls_are_guarded_repaired_and_streamed() {
    let refund = |amount: u32| tool_call("refund", &json!({"amount": amount}).to_string());
    let proxy = Proxy::start("--guard shop.yaml", move |seen| match seen.prompt() {
        "talk" => Answer::reply("Happy to help."),
        "unlisted" => calling(json!([tool_call("delete_account", "{}")])),
        _ => calling(json!([refund(if seen.is_repair() { 50 } else { 500 })])),
    });
    assert_eq!(content(&proxy.ask("talk", json!({}))), "Happy to help.");
    proxy
        .ask("unlisted", json!({}))
        .refuses(422, "Tool 'delete_account' may not be called");
    assert_eq!(
        proxy.ask("refund", json!({})).json(200)["choices"][0]["message"]["tool_calls"],
        json!([refund(50)])
    );
    let chunks = events(&proxy.ask("refund", json!({"stream": true})));
    let call = &chunks[0]["choices"][0]["delta"]["tool_calls"][0];
    assert_eq!(
        (&call["index"], &call["function"]),
        (&json!(0), &refund(50)["function"])
    );
    assert_eq!(chunks[1]["choices"][0]["finish_reason"], "tool_calls");
}

#[test]
fn earlier_calls_of_the_task_count_and_their_results_are_checked() {
    let call = || json!([tool_call("refund", r#"{"amount": 5}"#)]);
    let proxy = Proxy::start("--guard shop.yaml --repairs 0", move |_| calling(call()));
    let after = |result: &str, more: &[Value]| {
        let mut messages = vec![
            json!({"role": "user", "content": "Refund me"}),
            json!({"role": "assistant", "tool_calls": call()}),
            json!({"role": "tool", "tool_call_id": "call_1", "content": result}),
        ];
        messages.extend_from_slice(more);
        proxy.ask("", json!({"messages": messages}))
    };
    assert_eq!(
        after("oops", &[]).json(422)["error"]["code"],
        "tool_result_blocked"
    );
    assert!(proxy.mock.seen().is_empty());
    after("{}", &[]).refuses(422, "at most 1 time");
    assert_eq!(
        after("{}", &[json!({"role": "user", "content": "And the lamp"})]).status,
        200
    );
}

#[test]
fn time_and_concurrent_work_are_limited() {
    let proxy = Proxy::start("--guard sum.yaml --timeout 2 --max-requests 1", |seen| {
        parrot(seen).after(60_000)
    });
    let waiting = proxy.served.send(CHAT, &[], &chat(GOOD, json!({})));
    proxy.mock.wait_for(1);
    proxy
        .served
        .request("POST /v1/check", &[], "")
        .refuses(503, "limit of requests");
    assert_eq!(
        ["/healthz", "/metrics"].map(|path| proxy.served.get(path).status),
        [200; 2]
    );
    Response::read(waiting).refuses(504, "time limit");
    assert_eq!(proxy.served.check(&json!({"reply": GOOD})).status, 200);
}

#[test]
fn sigterm_lets_a_request_finish_its_repair_and_records_it() {
    let Proxy {
        served,
        mock,
        sandbox,
    } = Proxy::start("--guard sum.yaml --record", |seen| mends(seen).after(400));
    let waiting = served.send(
        CHAT,
        &[],
        &chat(QUOTED, json!({"replyguard": {"id": "order-1"}})),
    );
    mock.wait_for(1);
    served.stop().exits(0);
    assert_eq!(content(&Response::read(waiting)), GOOD);

    let [result] = sandbox.results("latest").try_into().unwrap();
    assert_eq!(
        ["case_id", "initial_actual", "actual", "retry_count"].map(|key| result[key].clone()),
        [json!("order-1"), json!(QUOTED), json!(GOOD), json!(1)]
    );
    assert_eq!(
        result["attempts"][0]["messages"],
        json!([{"role": "user", "content": QUOTED}])
    );
    assert_eq!(
        sandbox
            .run("revalidate latest --guard lenient.yaml --json")
            .json()["needless_repairs"],
        1
    );
}

#[test]
fn a_reply_is_recorded_even_if_its_repair_passes_the_time_limit() {
    let stalls = |seen: &Seen| mends(seen).after(if seen.is_repair() { 30_000 } else { 0 });
    let Proxy {
        served,
        sandbox,
        mock: _mock,
    } = Proxy::start("--guard sum.yaml --record --timeout 1", stalls);
    served
        .request(CHAT, &[], &chat(QUOTED, json!({})))
        .refuses(504, "time limit");
    served.stop().exits(0);
    let [result] = sandbox.results("latest").try_into().unwrap();
    assert_eq!(
        (&result["actual"], &result["passed"]),
        (&json!(QUOTED), &json!(false))
    );
}

#[test]
fn text_beside_a_tool_call_is_sent_on_without_the_part_that_was_not_judged() {
    let sandbox = with_guards();
    sandbox.write(
        "both.yaml",
        "name: both\nversion: 1\nunwrap: true\nschema: {type: object}\ntools: {look: {arguments: {}}}",
    );
    let message = json!({"role": "assistant", "content": "<think>hm</think>{}", "tool_calls": [tool_call("look", "{}")]});
    let mock = Mock::start(move |_| Answer::message(message.clone(), "tool_calls"));
    let served = sandbox.serve(&format!("--guard both.yaml --upstream {}", mock.url));
    assert_eq!(
        content(&served.request(CHAT, &[], &chat("q", json!({})))),
        "{}"
    );
}

/// An upstream that answers with the message that the request holds under `say`, and its key for `@KEY`.
fn says(seen: &Seen) -> Answer {
    let key = seen
        .headers
        .get("authorization")
        .map_or("", |key| key.to_str().unwrap());
    Answer::message(
        serde_json::from_str(&seen.body["say"].to_string().replace("@KEY", key)).unwrap(),
        "stop",
    )
}

#[test]
fn content_that_cannot_be_judged_reaches_no_client() {
    let proxy = Proxy::start("--guard sum.yaml --repairs 0", says);
    let good = json!({"type": "text", "text": GOOD});
    for (content, status) in [
        (
            json!([good, {"type": "output_text", "text": "UNJUDGED"}]),
            422,
        ),
        (
            json!([good, {"type": "tool_use", "name": "UNJUDGED", "input": {}}]),
            502,
        ),
        (json!([good, {"type": "thinking", "text": "UNJUDGED"}]), 502),
        (json!([good, "UNJUDGED"]), 502),
        (json!({"text": "UNJUDGED"}), 502),
        (
            json!([{"type": "thinking", "thinking": [{"type": "text", "text": "Ten and five."}]}, good]),
            200,
        ),
    ] {
        let answer = proxy.ask("", json!({"say": {"content": content}}));
        assert!(
            answer.status == status && !answer.body.contains("UNJUDGED"),
            "{content}: {answer:?}"
        );
    }
}

#[test]
fn earlier_calls_count_in_every_form_and_each_result_meets_its_own_tool() {
    let proxy = Proxy::start("--guard shop.yaml --repairs 0", says);
    let ask = |earlier: &[Value], say: Value| {
        let messages = [&[json!({"role": "user", "content": "x"})], earlier].concat();
        proxy.ask("", json!({"messages": messages, "say": say}))
    };
    let refund = json!({"name": "refund", "arguments": r#"{"amount": 1}"#});
    let forms = [
        json!({"role": "assistant", "tool_calls": [{"id": "1", "function": refund}]}),
        json!({"role": "assistant", "tool_calls": [{"id": "1", "custom": {"name": "refund", "input": r#"{"amount": 1}"#}}]}),
        json!({"role": "assistant", "function_call": refund}),
    ];
    for form in &forms {
        ask(&[], form.clone()).json(200);
        ask(std::slice::from_ref(form), forms[0].clone()).refuses(422, "at most 1 time");
    }

    let call = |name: &str| json!({"role": "assistant", "tool_calls": [tool_call(name, "{}")]});
    let result = |text: &str| json!({"role": "tool", "tool_call_id": "call_1", "content": text});
    let done = || json!({"content": "done"});
    ask(
        &[call("refund"), result("prose"), call("other"), result("{}")],
        done(),
    )
    .refuses(422, "refund.result");
    ask(
        &[call("other"), result("prose"), call("refund"), result("{}")],
        done(),
    )
    .json(200);
    ask(
        &[
            forms[2].clone(),
            json!({"role": "function", "name": "refund", "content": "prose"}),
        ],
        done(),
    )
    .refuses(422, "refund.result");
    ask(&[result("prose")], done()).refuses(400, "answers no earlier tool call");
}

#[test]
fn a_key_that_the_upstream_repeats_reaches_neither_the_caller_nor_the_store() {
    let proxy = Proxy::start(
        "--guard shop.yaml --token open-sesame --record --repairs 0",
        says,
    );
    let headers = [
        "x-replyguard-token: open-sesame",
        "authorization: Bearer made-up-key-1234",
    ];
    for say in [
        json!({"content": "@KEY", "reasoning_content": "@KEY", "other": "@KEY"}),
        json!({"refusal": "No: @KEY"}),
        json!({"tool_calls": [tool_call("@KEY", "{}")]}),
    ] {
        for stream in [false, true] {
            let answer = proxy.served.request(
                CHAT,
                &headers,
                &chat("", json!({"say": say, "stream": stream})),
            );
            assert!(
                answer.body.contains("[key hidden]") && !answer.body.contains("made-up"),
                "{answer:?}"
            );
        }
    }
    let stored = proxy.sandbox.results("latest");
    assert!(
        stored.len() == 6 && !json!(stored).to_string().contains("made-up"),
        "{stored:?}"
    );
}

#[test]
fn recorded_traffic_is_judged_again_by_all_that_it_was_judged_by() {
    let proxy = Proxy::start("--guard shop.yaml --repairs 0 --record", says);
    let refund =
        json!({"role": "assistant", "tool_calls": [tool_call("refund", r#"{"amount": 1}"#)]});
    proxy
        .ask(
            "",
            json!({"messages": [{"role": "user", "content": "x"}, refund], "say": refund}),
        )
        .json(422);
    proxy
        .ask(
            "",
            json!({"response_format": {"type": "json_object"}, "say": {"content": "[]"}}),
        )
        .json(422);
    proxy
        .sandbox
        .run("revalidate latest -o traffic.json")
        .exits(0);
    proxy.sandbox.run("import traffic.json").exits(0);
    assert!(
        proxy
            .sandbox
            .run("revalidate latest")
            .exits(0)
            .out
            .contains("No verdict changed.")
    );
    assert_eq!(
        crate::column(&proxy.sandbox.results("latest"), "/passed"),
        json!([false, false])
    );
}
