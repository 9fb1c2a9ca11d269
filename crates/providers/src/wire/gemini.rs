//! Gemini's `generateContent`.

use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;

use super::{Body, Facts, joined, or_default, or_none, split_system};
use crate::{Finish, Reply, Request, Role, Settings, ToolCall, Usage};

pub(super) const FACTS: Facts = Facts {
    default_base: "https://generativelanguage.googleapis.com",
    base_variable: "GOOGLE_GEMINI_BASE_URL",
    key_variables: &["GOOGLE_API_KEY", "GEMINI_API_KEY"],
    key_header: ("x-goog-api-key", ""),
    price_id: "google",
};

pub(super) fn body(settings: &Settings, request: &Request<'_>) -> serde_json::Result<Vec<u8>> {
    let (system, turns) = split_system(request.messages);
    let turn = |(role, text)| json!({"role": if role == Role::Assistant { "model" } else { "user" }, "parts": [{"text": text}]});
    let generation = Body::default()
        .with("temperature", settings.temperature)?
        .with("seed", settings.seed)?
        .with("maxOutputTokens", settings.max_tokens)?
        .with(
            "responseMimeType",
            request.schema.map(|_| "application/json"),
        )?
        .with(
            "responseJsonSchema",
            request.schema.map(|schema| &schema.schema),
        )?;
    let body = Body::default()
        .with(
            "systemInstruction",
            system.map(|text| json!({"parts": [{"text": text}]})),
        )?
        .with("contents", turns.map(turn).collect::<Vec<_>>())?
        .with("generationConfig", generation.unless_empty())?;
    serde_json::to_vec(&body)
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Answer<'a> {
    #[serde(borrow, default, deserialize_with = "or_default")]
    candidates: Vec<Candidate<'a>>,
    #[serde(default)]
    prompt_feedback: serde_json::Value,
    #[serde(default, deserialize_with = "or_none")]
    usage_metadata: Option<Counts>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Candidate<'a> {
    #[serde(borrow, default, deserialize_with = "or_default")]
    content: Content<'a>,
    finish_reason: Option<String>,
}

#[derive(Deserialize, Default)]
struct Content<'a> {
    #[serde(borrow, default, deserialize_with = "or_default")]
    parts: Vec<Part<'a>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Part<'a> {
    text: Option<String>,
    #[serde(default, deserialize_with = "or_default")]
    thought: bool,
    #[serde(borrow)]
    function_call: Option<Function<'a>>,
}

#[derive(Deserialize)]
struct Function<'a> {
    name: String,
    #[serde(borrow)]
    args: Option<&'a RawValue>,
}

/// A count of zero is left out.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Counts {
    prompt_token_count: Option<u64>,
    tool_use_prompt_token_count: Option<u64>,
    candidates_token_count: Option<u64>,
    thoughts_token_count: Option<u64>,
    cached_content_token_count: Option<u64>,
}

pub(super) fn read(body: &str) -> serde_json::Result<Option<Reply>> {
    let answer: Answer<'_> = serde_json::from_str(body)?;
    let usage = answer.usage_metadata.and_then(usage);
    let Some(Candidate {
        content: Content { parts },
        finish_reason,
    }) = answer.candidates.into_iter().next()
    else {
        let blocked = |reason: &str| Reply {
            text: Some(String::new()),
            finish: Finish::Blocked,
            raw_finish: Some(reason.to_owned()),
            usage,
            ..Reply::default()
        };
        return Ok(answer.prompt_feedback["blockReason"].as_str().map(blocked));
    };
    let text_of = |thought| {
        joined(
            parts
                .iter()
                .filter(|part| part.thought == thought)
                .filter_map(|part| part.text.as_deref()),
            "",
        )
    };
    let functions = parts.iter().filter_map(|part| part.function_call.as_ref());
    let tool_calls: Vec<_> = functions
        .map(|call| ToolCall::new(Some(&call.name), call.args))
        .collect();
    let finish = match Finish::from_word(finish_reason.as_deref().unwrap_or_default()) {
        Finish::Stop if !tool_calls.is_empty() => Finish::ToolCalls,
        // `MALFORMED_RESPONSE` and its like, with nothing said: the call failed.
        Finish::Other if parts.is_empty() => return Ok(None),
        _ if parts.is_empty() && finish_reason.is_none() => return Ok(None),
        finish => finish,
    };
    let text = Some(text_of(false).unwrap_or_default());
    Ok(Some(Reply {
        text,
        reasoning: text_of(true),
        finish,
        raw_finish: finish_reason,
        tool_calls,
        usage,
        ..Reply::default()
    }))
}

fn usage(counts: Counts) -> Option<Usage> {
    Some(Usage {
        input_tokens: counts
            .prompt_token_count?
            .saturating_add(counts.tool_use_prompt_token_count.unwrap_or(0)),
        output_tokens: counts
            .candidates_token_count
            .unwrap_or(0)
            .saturating_add(counts.thoughts_token_count.unwrap_or(0)),
        reasoning_tokens: counts.thoughts_token_count,
        cache_read_tokens: counts.cached_content_token_count,
        cache_write_tokens: None,
    })
}
