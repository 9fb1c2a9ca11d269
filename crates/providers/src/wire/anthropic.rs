//! Anthropic's messages.

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::{Body, Facts, joined, split_system};
use crate::{ApiSchema, Finish, Reply, Request, Settings, ToolCall, Usage};

pub(super) const FACTS: Facts = Facts {
    default_base: "https://api.anthropic.com",
    base_variable: "ANTHROPIC_BASE_URL",
    key_variables: &["ANTHROPIC_API_KEY"],
    key_header: ("x-api-key", ""),
    price_id: "anthropic",
};

/// The API requires a cap. Thinking spends it too, so it is generous.
const DEFAULT_MAX_TOKENS: u32 = 8192;

pub(super) fn body(
    model: &str,
    settings: &Settings,
    request: &Request<'_>,
) -> serde_json::Result<Vec<u8>> {
    let (system, turns) = split_system(request.messages);
    let output = |schema: &ApiSchema| {
        Body::default().with(
            "format",
            Body::default()
                .with("type", "json_schema")?
                .with("schema", &schema.schema)?,
        )
    };
    let body = Body::default()
        .with("model", model)?
        .with(
            "max_tokens",
            settings.max_tokens.unwrap_or(DEFAULT_MAX_TOKENS),
        )?
        .with("system", system)?
        .with(
            "messages",
            turns
                .map(|(role, text)| json!({"role": role, "content": text}))
                .collect::<Vec<_>>(),
        )?
        .with("temperature", settings.temperature)?
        .with("output_config", request.schema.map(output).transpose()?)?;
    serde_json::to_vec(&body)
}

#[derive(Deserialize)]
struct Answer<'a> {
    #[serde(borrow)]
    content: Option<Vec<Block<'a>>>,
    stop_reason: Option<String>,
    #[serde(default)]
    stop_details: Value,
    #[serde(default)]
    usage: Value,
}

#[derive(Deserialize)]
struct Block<'a> {
    #[serde(default, rename = "type")]
    kind: String,
    text: Option<String>,
    thinking: Option<String>,
    name: Option<String>,
    #[serde(borrow)]
    input: Option<&'a RawValue>,
}

pub(super) fn read(body: &str) -> serde_json::Result<Option<Reply>> {
    let answer: Answer<'_> = serde_json::from_str(body)?;
    let reason = answer.stop_reason.as_deref().unwrap_or_default();
    // The API says to discard the output after `schema_enforcement_failed`.
    let Some(blocks) = answer
        .content
        .filter(|_| reason != "schema_enforcement_failed")
    else {
        return Ok(None);
    };
    let of_kind = |kind| blocks.iter().filter(move |block| block.kind == kind);
    let call = |block: &Block<'_>| ToolCall::new(block.name.as_deref(), block.input);
    Ok(Some(Reply {
        text: Some(
            of_kind("text")
                .filter_map(|block| block.text.as_deref())
                .collect(),
        ),
        reasoning: joined(
            of_kind("thinking").filter_map(|block| block.thinking.as_deref()),
            "\n",
        ),
        finish: Finish::from_word(reason),
        refusal: answer.stop_details["explanation"]
            .as_str()
            .filter(|_| reason == "refusal")
            .map(str::to_owned),
        raw_finish: answer.stop_reason,
        tool_calls: of_kind("tool_use").map(call).collect(),
        usage: usage(&answer.usage),
        ..Reply::default()
    }))
}

/// Unlike the other APIs, this one leaves cached tokens out of `input_tokens`.
fn usage(counts: &Value) -> Option<Usage> {
    let (read, written) = (
        counts["cache_read_input_tokens"].as_u64(),
        counts["cache_creation_input_tokens"].as_u64(),
    );
    Some(Usage {
        input_tokens: [read, written]
            .into_iter()
            .flatten()
            .fold(counts["input_tokens"].as_u64()?, u64::saturating_add),
        output_tokens: counts["output_tokens"].as_u64().unwrap_or(0),
        reasoning_tokens: counts["output_tokens_details"]["thinking_tokens"].as_u64(),
        cache_read_tokens: read,
        cache_write_tokens: written,
    })
}
