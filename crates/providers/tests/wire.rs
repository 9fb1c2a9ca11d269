//! Requests and answers of the three APIs. The bodies were written for these tests.

use std::sync::Arc;
use std::time::Duration;

use chat::{Attachment, Part, Role, ToolCall, ToolResult};
use providers::{
    AdaptedSchema, Api, Environment, ErrorKind, Finish, Message, Model, Price, Request, Response,
    Settings, Usage, api_named,
};
use serde_json::{Value, json};

fn model(name: &str, settings: Settings) -> Model {
    Model::new(
        name,
        Settings {
            base_url: Some("http://127.0.0.1:9".to_owned()),
            ..settings
        },
        &Environment::default(),
    )
    .unwrap()
}

fn named(scheme: &str) -> &'static Api {
    api_named(scheme).unwrap()
}

fn answer(status: u16, body: Value) -> Response {
    Response::new(status, &[], body.to_string())
}

#[test]
fn a_request_holds_only_what_is_set() {
    let messages = [
        Message::system("S"),
        Message::user("U"),
        Message::assistant(""),
        Message::user("again"),
    ];
    let schema = json::Value::parse(r#"{"type":"object","properties":{"z":{"type":"string"},"a":{"type":"number"}},"required":["z","a"]}"#)
    .unwrap();
    let mut bodies = String::new();
    for name in ["openai:m", "gemini:m", "anthropic:m", "exec:agent"] {
        let extra_body =
            Some(r#"{"generationConfig": {"topK": 1}}"#.to_owned()).filter(|_| name == "gemini:m");
        let bare = model(name, Settings::default());
        let full = model(
            name,
            Settings {
                temperature: Some(0.0),
                max_tokens: Some(9),
                seed: Some(1),
                extra_body,
                ..Settings::default()
            },
        );
        let sent = full.adapt_schema(&schema);
        for body in [
            bare.body(&Request::new(&messages[1..2])),
            full.body(&Request {
                schema: Some(&sent),
                ..Request::new(&messages)
            }),
        ] {
            bodies += &format!(
                "{}\n  {}\n",
                bare.address(),
                String::from_utf8(body.unwrap()).unwrap()
            );
        }
    }
    insta::assert_snapshot!(bodies);
}

#[test]
fn each_api_gets_the_schema_in_its_own_dialect() {
    let schemas = [
        r#"{"type":"object","properties":{"n":{"type":"integer","minimum":1},"k":{"const":"x"},"t":{"type":"array","items":{"type":"string"},"uniqueItems":true}},"required":["n","k","t"]}"#,
        r#"{"type":"object","properties":{"note":{"type":"string"}}}"#,
        r#"{"type":"object","properties":{"note":{"type":["string","null"],"default":null}},"additionalProperties":false}"#,
        r#"{"type":"object","properties":{"data":{"type":"object"}},"required":["data"]}"#,
        r##"{"type":"object","properties":{"pattern":{"oneOf":[{"$ref":"#/definitions/A","description":"d"},{"type":"null"}]}},"required":["pattern"],"definitions":{"A":{"type":"string"}}}"##,
        r##"{"type":"object","properties":{"kids":{"type":"array","items":{"$ref":"#"}}},"required":["kids"],"additionalProperties":false}"##,
        r#"{"type":"object","patternProperties":{"^x":{"type":"string"}},"additionalProperties":false}"#,
    ];
    let mut report = String::new();
    for schema in schemas {
        report += &format!("{schema}\n");
        for name in ["openai:m", "gemini:m", "anthropic:m"] {
            let adapted =
                model(name, Settings::default()).adapt_schema(&json::Value::parse(schema).unwrap());
            report += &format!(
                "  {name} {}\n",
                adapted.sent.as_ref().map_or_else(
                    || "nothing".to_owned(),
                    |sent| if sent.to_string() == schema {
                        "unchanged".to_owned()
                    } else {
                        sent.to_string()
                    }
                )
            );
            for note in adapted.notes.iter() {
                report += &format!("    {note}\n");
            }
        }
    }
    insta::assert_snapshot!(report);
}

#[test]
fn reasoning_is_kept_apart_from_the_answer() {
    let answers = [
        (
            named("openai"),
            json!({"choices": [{"message": {"content": "A", "reasoning_content": "R"}, "finish_reason": ""}]}),
        ),
        (
            named("gemini"),
            json!({"candidates": [{"content": {"parts": [{"text": "R", "thought": true}, {"text": "A"}]}, "finishReason": "STOP"}]}),
        ),
        (
            named("anthropic"),
            json!({"content": [{"type": "thinking", "thinking": "R"}, {"type": "text", "text": "A"}], "stop_reason": "end_turn"}),
        ),
    ];
    for (api, body) in answers {
        let reply = api.read(&answer(200, body)).unwrap();
        assert_eq!(
            (
                reply.text.as_deref(),
                reply.reasoning.as_deref(),
                reply.finish,
                reply.usage
            ),
            (Some("A"), Some("R"), Finish::Stop, None)
        );
    }
}

#[test]
fn refusals_and_blocks_are_told_from_replies() {
    for (api, body) in [
        (
            named("openai"),
            json!({"choices": [{"message": {"content": null, "refusal": "No."}, "finish_reason": "stop"}]}),
        ),
        (
            named("openai"),
            json!({"choices": [{"message": {"content": null}, "finish_reason": "content_filter"}]}),
        ),
        (
            named("gemini"),
            json!({"promptFeedback": {"blockReason": "OTHER"}}),
        ),
        (
            named("gemini"),
            json!({"candidates": [{"finishReason": "RECITATION"}]}),
        ),
        (
            named("anthropic"),
            json!({"content": [], "stop_reason": "refusal"}),
        ),
    ] {
        assert!(
            api.read(&answer(200, body.clone()))
                .unwrap()
                .finish
                .is_refusal(),
            "{body}"
        );
    }
}

#[test]
fn each_failure_gets_its_kind() {
    let per_day = json!({"error": {"message": "m", "details": [{"violations": [{"quotaId": "RequestsPerDayPerModel"}]}, {"retryDelay": "7s"}]}});
    for (api, status, body, kind) in [
        (
            named("openai"),
            200,
            json!({"error": {"code": 429, "message": "m"}}),
            ErrorKind::RateLimit,
        ),
        (
            named("openai"),
            200,
            json!({"choices": [{"message": {"content": "{"}, "finish_reason": "error", "error": {"code": 502, "message": "m"}}]}),
            ErrorKind::Server,
        ),
        (
            named("openai"),
            200,
            json!({"choices": []}),
            ErrorKind::BadResponse,
        ),
        (
            named("openai"),
            200,
            json!("<html>"),
            ErrorKind::BadResponse,
        ),
        (
            named("openai"),
            429,
            json!({"error": {"code": "insufficient_quota", "message": "m"}}),
            ErrorKind::Quota,
        ),
        (
            named("openai"),
            401,
            json!({"error": {"message": "m"}}),
            ErrorKind::Auth,
        ),
        (
            named("gemini"),
            200,
            json!({"usageMetadata": {}}),
            ErrorKind::BadResponse,
        ),
        (
            named("gemini"),
            200,
            json!({"candidates": [{"finishReason": "MALFORMED_RESPONSE"}]}),
            ErrorKind::BadResponse,
        ),
        (named("gemini"), 429, per_day, ErrorKind::Quota),
        (
            named("anthropic"),
            200,
            json!({"type": "error", "error": {"type": "overloaded_error", "message": "m"}}),
            ErrorKind::RateLimit,
        ),
        (
            named("anthropic"),
            429,
            json!({"error": {"message": "m", "details": {"error_code": "enforced_spend_limit_reached"}}}),
            ErrorKind::Quota,
        ),
        (
            named("anthropic"),
            200,
            json!({"content": [{"type": "text", "text": "{"}], "stop_reason": "schema_enforcement_failed"}),
            ErrorKind::BadResponse,
        ),
    ] {
        assert_eq!(
            api.read(&answer(status, body.clone())).unwrap_err().kind,
            kind,
            "{body}"
        );
    }
}

#[test]
fn the_providers_wait_is_read_in_each_form() {
    let wait = |header: Option<(&'static str, String)>, body: Value| {
        let header = header.as_ref().map(|(name, value)| (*name, value.as_str()));
        named("openai")
            .read(&Response::new(429, header.as_slice(), body.to_string()))
            .unwrap_err()
            .retry_after
    };
    assert_eq!(
        wait(Some(("retry-after", "1.5".into())), json!({})),
        Some(Duration::from_millis(1500))
    );
    assert_eq!(
        wait(Some(("retry-after-ms", "20".into())), json!({})),
        Some(Duration::from_millis(20))
    );
    assert_eq!(wait(Some(("retry-after", "-1".into())), json!({})), None);
    assert_eq!(
        wait(
            None,
            json!({"error": {"details": [{"retryDelay": "2.5s"}]}})
        ),
        Some(Duration::from_millis(3500))
    );
    let date = httpdate::fmt_http_date(std::time::SystemTime::now() + Duration::from_secs(100));
    assert!(wait(Some(("retry-after", date)), json!({})).is_some_and(|wait| wait.as_secs() > 50));
}

#[test]
fn half_a_surrogate_pair_stays_in_the_reply_as_its_escape() {
    let body =
        r#"{"choices": [{"message": {"content": "\"\ud83d\ude00 \\ud83d \ud83d\""}}]}"#.to_owned();
    assert_eq!(
        named("openai")
            .read(&Response::new(200, &[], body))
            .unwrap()
            .text
            .unwrap(),
        r#""😀 \ud83d \ud83d""#
    );
}

#[test]
fn a_price_comes_from_the_table_or_the_user_or_is_unknown() {
    let usage = Usage {
        input_tokens: 2_000_000,
        output_tokens: 1_000_000,
        ..Usage::default()
    };
    let cost = |name, price| {
        model(
            name,
            Settings {
                price,
                ..Settings::default()
            },
        )
        .cost(&usage)
    };
    assert!(cost("openai:gpt-4o-mini", None).is_some_and(|dollars| (dollars - 0.9).abs() < 1e-9));
    assert!(
        cost("gemini:gemini-2.5-flash", None).is_some()
            && cost("anthropic:claude-haiku-4-5", None).is_some()
    );
    assert_eq!(cost("openai:my-own-model", None), None);
    assert_eq!(
        cost(
            "openai:my-own-model",
            Some(Price {
                input: 1.0,
                output: 5.0,
                cached_input: None
            })
        ),
        Some(7.0)
    );
}

#[test]
fn an_answer_with_no_content_and_no_finish_reason_is_a_failed_call() {
    let body = json!({"candidates": [{}], "choices": [{"message": {"role": "assistant"}}]});
    for api in [named("openai"), named("gemini")] {
        assert_eq!(
            api.read(&answer(200, body.clone())).unwrap_err().kind,
            ErrorKind::BadResponse
        );
    }
    let silent = Response::new(400, &[], String::new());
    assert_eq!(
        named("openai").read(&silent).unwrap_err().to_string(),
        "HTTP 400: the answer gives no reason"
    );
}

fn adapted(name: &str, schema: Value) -> Arc<AdaptedSchema> {
    model(name, Settings::default()).adapt_schema(&json::Value::of(&schema).unwrap())
}

#[test]
fn strict_mode_requires_an_optional_key_only_if_every_keyword_allows_null() {
    let either = json!([{"type": "string"}, {"type": "null"}]);
    for (key, strict) in [
        (json!({"oneOf": either}), true),
        (json!({"enum": ["x", null]}), true),
        (json!({"type": "string", "anyOf": either}), false),
        (json!({"type": ["string", "null"], "const": "x"}), false),
    ] {
        let sent = adapted(
            "openai:m",
            json!({"type": "object", "properties": {"a": key}}),
        );
        let request = Request {
            schema: Some(&sent),
            ..Request::new(&[])
        };
        let body: Value = serde_json::from_slice(
            &model("openai:m", Settings::default())
                .body(&request)
                .unwrap(),
        )
        .unwrap();
        assert_eq!(
            body["response_format"]["json_schema"]["strict"], strict,
            "{key}"
        );
    }
}

#[test]
fn gemini_is_not_sent_a_schema_that_has_lost_keys() {
    let more = json!({"properties": {"b": {"type": "string"}}, "required": ["b"]});
    for (keyword, value, is_sent) in [
        ("allOf", json!([more, {"required": ["a"]}]), false),
        ("then", more.clone(), false),
        ("$ref", json!("#/$defs/more"), false),
        ("then", json!({"required": ["a"]}), true),
    ] {
        let schema = json!({"type": "object", "properties": {"a": {"type": "string"}}, "$defs": {"more": more}, keyword: value});
        assert_eq!(
            adapted("gemini:m", schema).sent.is_some(),
            is_sent,
            "{keyword}"
        );
    }
}

/// A random schema, and a value that fits it and has only the keys that it lists.
fn schema_with_value(random: &mut fastrand::Rng, depth: u32) -> (Value, Value) {
    match random.u8(..if depth == 0 { 8 } else { 10 }) {
        0 => (
            json!({"type": "integer", "minimum": 3, "multipleOf": 3}),
            json!(6),
        ),
        1 => (
            json!({"type": ["string", "null"], "minLength": 1}),
            json!("x"),
        ),
        2 => (
            json!({"type": ["string", "null"], "const": "x"}),
            json!("x"),
        ),
        3 => (json!({"enum": ["x", null]}), json!("x")),
        4 => (
            json!({"type": ["string", "null"], "enum": ["x"]}),
            json!("x"),
        ),
        5 => (
            json!({"oneOf": [{"type": "string"}, {"type": "null"}]}),
            json!("x"),
        ),
        6 => (
            json!({"oneOf": [{"type": ["integer", "null"]}, {"type": ["string", "null"]}]}),
            json!(1),
        ),
        7 => (
            json!({"type": "string", "anyOf": [{"type": "string"}, {"type": "null"}]}),
            json!("x"),
        ),
        8 => {
            let (items, item) = schema_with_value(random, depth - 1);
            (
                json!({"type": "array", "items": items, "uniqueItems": true}),
                json!([item]),
            )
        }
        _ => object_with_value(random, depth - 1),
    }
}

fn object_with_value(random: &mut fastrand::Rng, depth: u32) -> (Value, Value) {
    let mut schema = json!({"type": "object", "properties": {}});
    let mut value = json!({});
    let mut required = Vec::new();
    for key in ["a", "b", "c"].into_iter().take(random.usize(1..=3)) {
        let (property, member) = schema_with_value(random, depth);
        schema["properties"][key] = property;
        if random.bool() {
            required.push(key);
            value[key] = member;
        }
    }
    schema["required"] = json!(required);
    (schema, value)
}

/// What a model has to add to be within `sent`: `null` for each key that it has nothing to say under.
fn add_demanded_keys(sent: &Value, value: &mut Value) {
    for key in sent["required"].as_array().into_iter().flatten() {
        let key = key.as_str().unwrap();
        add_demanded_keys(&sent["properties"][key], &mut value[key]);
    }
    for item in value.as_array_mut().into_iter().flatten() {
        add_demanded_keys(&sent["items"], item);
    }
}

#[test]
fn a_rewrite_never_demands_what_the_original_refuses() {
    let mut random = fastrand::Rng::with_seed(3);
    let models =
        ["openai:m", "gemini:m", "anthropic:m"].map(|name| model(name, Settings::default()));
    let mut completed = 0;
    for _ in 0..300 {
        let (original, honest) = object_with_value(&mut random, 2);
        for model in &models {
            let Some(sent) = &model
                .adapt_schema(&json::Value::of(&original).unwrap())
                .sent
            else {
                continue;
            };
            let sent = Value::from(sent.node());
            let mut written = honest.clone();
            add_demanded_keys(&sent, &mut written);
            completed += usize::from(written != honest);
            assert!(
                jsonschema::is_valid(&sent, &written),
                "{sent} refuses {written}"
            );
            assert!(
                jsonschema::is_valid(&original, &written),
                "{sent} demands {written}"
            );
        }
    }
    assert!(completed >= 20, "only {completed} rewrites demanded a key");
}

#[test]
fn files_tool_calls_and_results_go_in_each_apis_form() {
    let file = |name: &str, media_type: &str| {
        Part::Attachment(Attachment {
            name: name.into(),
            media_type: media_type.into(),
            bytes: b"abc".as_slice().into(),
        })
    };
    let call = ToolCall {
        id: Some("c1".into()),
        ..ToolCall::new("look_up", r#"{"order": 7}"#)
    };
    let result = ToolResult {
        call_id: call.id.clone(),
        name: call.name.clone(),
        text: "shipped".into(),
    };
    let messages = [
        (
            Role::User,
            vec![
                Part::Text("Where is it?".into()),
                file("a.png", "image/png"),
                file("b.pdf", "application/pdf"),
            ],
        ),
        (Role::Assistant, vec![Part::ToolCall(call)]),
        (Role::Tool, vec![Part::ToolResult(result)]),
    ]
    .map(|(role, parts)| Message { role, parts });
    let bodies = ["openai:m", "gemini:m", "anthropic:m", "exec:agent"].map(|name| {
        String::from_utf8(
            model(name, Settings::default())
                .body(&Request::new(&messages))
                .unwrap(),
        )
        .unwrap()
    });
    insta::assert_snapshot!(bodies.join("\n"));
    let task: Value = serde_json::from_str(&bodies[3]).unwrap();
    assert_eq!(
        serde_json::from_value::<Vec<Message>>(task["messages"].clone()).unwrap(),
        messages
    );
}
