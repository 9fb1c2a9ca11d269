//! Requests and answers of the three APIs. The bodies were written for these tests.

use std::time::Duration;

use providers::{
    Api, Environment, ErrorKind, Finish, Message, Model, Price, Request, Response, Settings, Usage,
};
use serde_json::value::RawValue;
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

fn answer(status: u16, body: Value) -> Response {
    Response {
        status,
        headers: Default::default(),
        body: body.to_string(),
    }
}

#[test]
fn a_request_holds_only_what_is_set() {
    let messages = [
        Message::system("S"),
        Message::user("U"),
        Message::assistant(""),
        Message::user("again"),
    ];
    let schema = RawValue::from_string(
        r#"{"type":"object","properties":{"z":{"type":"string"},"a":{"type":"number"}},"required":["z","a"]}"#
            .to_owned(),
    )
    .unwrap();
    let mut bodies = String::new();
    for name in ["openai:m", "gemini:m", "anthropic:m", "exec:agent"] {
        let extra_body =
            Some(r#"{"generationConfig": {"topK": 1}}"#.to_owned()).filter(|_| name == "gemini:m");
        let (bare, full) = (
            model(name, Settings::default()),
            model(
                name,
                Settings {
                    temperature: Some(0.0),
                    max_tokens: Some(9),
                    seed: Some(1),
                    extra_body,
                    ..Settings::default()
                },
            ),
        );
        let sent = full.adapt_schema(&schema).0;
        for body in [
            bare.body(&Request::new(&messages[1..2])),
            full.body(&Request {
                schema: sent.as_ref(),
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
fn a_rewrite_never_demands_what_the_original_refuses() {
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
            let (sent, notes) = model(name, Settings::default())
                .adapt_schema(&RawValue::from_string(schema.to_owned()).unwrap());
            report += &format!(
                "  {name} {}\n",
                sent.map_or_else(
                    || "nothing".to_owned(),
                    |sent| if sent.schema.get() == schema {
                        "unchanged".to_owned()
                    } else {
                        sent.schema.to_string()
                    }
                )
            );
            notes
                .iter()
                .for_each(|note| report += &format!("    {note}\n"));
        }
    }
    insta::assert_snapshot!(report);
}

#[test]
fn reasoning_is_kept_apart_from_the_answer() {
    let answers = [
        (
            Api::OpenAi,
            json!({"choices": [{"message": {"content": "A", "reasoning_content": "R"}, "finish_reason": ""}]}),
        ),
        (
            Api::Gemini,
            json!({"candidates": [{"content": {"parts": [{"text": "R", "thought": true}, {"text": "A"}]}, "finishReason": "STOP"}]}),
        ),
        (
            Api::Anthropic,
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
            Api::OpenAi,
            json!({"choices": [{"message": {"content": null, "refusal": "No."}, "finish_reason": "stop"}]}),
        ),
        (
            Api::OpenAi,
            json!({"choices": [{"message": {"content": null}, "finish_reason": "content_filter"}]}),
        ),
        (
            Api::Gemini,
            json!({"promptFeedback": {"blockReason": "OTHER"}}),
        ),
        (
            Api::Gemini,
            json!({"candidates": [{"finishReason": "RECITATION"}]}),
        ),
        (
            Api::Anthropic,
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
            Api::OpenAi,
            200,
            json!({"error": {"code": 429, "message": "m"}}),
            ErrorKind::RateLimit,
        ),
        (
            Api::OpenAi,
            200,
            json!({"choices": [{"message": {"content": "{"}, "finish_reason": "error", "error": {"code": 502, "message": "m"}}]}),
            ErrorKind::Server,
        ),
        (
            Api::OpenAi,
            200,
            json!({"choices": []}),
            ErrorKind::BadResponse,
        ),
        (Api::OpenAi, 200, json!("<html>"), ErrorKind::BadResponse),
        (
            Api::OpenAi,
            429,
            json!({"error": {"code": "insufficient_quota", "message": "m"}}),
            ErrorKind::Quota,
        ),
        (
            Api::OpenAi,
            401,
            json!({"error": {"message": "m"}}),
            ErrorKind::Auth,
        ),
        (
            Api::Gemini,
            200,
            json!({"usageMetadata": {}}),
            ErrorKind::BadResponse,
        ),
        (
            Api::Gemini,
            200,
            json!({"candidates": [{"finishReason": "MALFORMED_RESPONSE"}]}),
            ErrorKind::BadResponse,
        ),
        (Api::Gemini, 429, per_day, ErrorKind::Quota),
        (
            Api::Anthropic,
            200,
            json!({"type": "error", "error": {"type": "overloaded_error", "message": "m"}}),
            ErrorKind::RateLimit,
        ),
        (
            Api::Anthropic,
            429,
            json!({"error": {"message": "m", "details": {"error_code": "enforced_spend_limit_reached"}}}),
            ErrorKind::Quota,
        ),
        (
            Api::Anthropic,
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
    let wait = |header: Option<(&'static str, String)>, body| {
        let headers = header
            .into_iter()
            .map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()))
            .collect();
        Api::OpenAi
            .read(&Response {
                headers,
                ..answer(429, body)
            })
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
        Api::OpenAi
            .read(&Response {
                body,
                ..answer(200, json!(0))
            })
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
    for api in [Api::OpenAi, Api::Gemini] {
        assert_eq!(
            api.read(&answer(200, body.clone())).unwrap_err().kind,
            ErrorKind::BadResponse
        );
    }
    let silent = Response {
        body: String::new(),
        ..answer(400, Value::Null)
    };
    assert_eq!(
        Api::OpenAi.read(&silent).unwrap_err().to_string(),
        "HTTP 400: the answer gives no reason"
    );
}

fn adapted(name: &str, schema: Value) -> Option<providers::ApiSchema> {
    model(name, Settings::default())
        .adapt_schema(&serde_json::value::to_raw_value(&schema).unwrap())
        .0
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
        )
        .unwrap();
        assert_eq!(sent.strict, strict, "{key}");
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
        assert_eq!(adapted("gemini:m", schema).is_some(), is_sent, "{keyword}");
    }
}
