//! Sends a finished completion as the events that a streaming client expects.

use axum::http::header;
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use super::Refusal;

pub(super) fn stream(completion: &str, with_usage: bool) -> Result<Response, Refusal> {
    let mut head: Value = serde_json::from_str(&json::spell_out_lone_surrogates(completion))
        .map_err(Refusal::internal)?;
    let mut choices = head["choices"].take();
    let usage = head["usage"].take();
    head["object"] = "chat.completion.chunk".into();
    let mut events = String::new();
    let mut send = |choices: Value, usage: Value| {
        (head["choices"], head["usage"]) = (choices, usage);
        events += &format!("data: {head}\n\n");
    };
    for (index, choice) in choices.as_array_mut().into_iter().flatten().enumerate() {
        let mut delta = choice["message"].take();
        let calls = delta
            .get_mut("tool_calls")
            .and_then(Value::as_array_mut)
            .into_iter()
            .flatten();
        for (position, call) in calls.filter_map(Value::as_object_mut).enumerate() {
            _ = call.insert("index".to_owned(), position.into());
        }
        send(
            json!([{"index": index, "delta": delta, "logprobs": choice["logprobs"], "finish_reason": null}]),
            Value::Null,
        );
        send(
            json!([{"index": index, "delta": {}, "finish_reason": choice["finish_reason"]}]),
            Value::Null,
        );
    }
    if with_usage {
        send(json!([]), usage);
    }
    Ok((
        [
            (header::CONTENT_TYPE, "text/event-stream"),
            (header::CACHE_CONTROL, "no-cache"),
        ],
        events + "data: [DONE]\n\n",
    )
        .into_response())
}
