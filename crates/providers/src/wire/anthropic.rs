//! Anthropic's messages.

use chat::{Message, Part, Role, ToolCall};
use json::ObjectBuilder;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::api::{Api, Target, never_empty, split_system};
use super::lenient::joined;
use crate::call::{Finish, Reply, Request, Usage};
use crate::dialect::Dialect;
use crate::environment::Environment;
use crate::error::ConfigError;
use crate::http::Endpoint;

pub(crate) static API: Api = Api {
    scheme: "anthropic",
    default_base: "https://api.anthropic.com",
    base_variable: "ANTHROPIC_BASE_URL",
    key_variables: &["ANTHROPIC_API_KEY"],
    key_header: ("x-api-key", ""),
    price_id: "anthropic",
    dialect: Dialect::Anthropic,
    endpoint,
    write_body,
    read_body,
};

/// The later version refuses every sampling setting.
const VERSION: &str = "2023-06-01";

fn endpoint(base: &str, _: &str, environment: &Environment) -> Result<Endpoint, ConfigError> {
    let version = environment
        .get("ANTHROPIC_VERSION")
        .unwrap_or_else(|| VERSION.to_owned());
    Endpoint::new(base, "v1/messages")?.with_header("anthropic-version", &version)
}

fn write_body(target: &Target<'_>, request: &Request<'_>) -> ObjectBuilder {
    let settings = target.settings;
    let (system, turns) = split_system(request.messages);
    let output = request
        .schema
        .and_then(|schema| schema.sent.as_ref())
        .map(|schema| {
            ObjectBuilder::new().with("format", typed("json_schema").with("schema", schema))
        });
    ObjectBuilder::new()
        .with("model", target.model)
        .with(
            "max_tokens",
            settings.max_tokens.unwrap_or(DEFAULT_MAX_TOKENS),
        )
        .with_some("system", system)
        .with(
            "messages",
            turns.into_iter().map(write_turn).collect::<Vec<_>>(),
        )
        .with_some("temperature", settings.temperature)
        .with_some("output_config", output)
}

fn typed(kind: &str) -> ObjectBuilder {
    ObjectBuilder::new().with("type", kind)
}

fn write_turn(turn: &Message) -> ObjectBuilder {
    let written = match turn.as_plain_text() {
        Some(text) => ObjectBuilder::new().with("content", never_empty(text)),
        None => ObjectBuilder::new().with(
            "content",
            turn.parts.iter().map(write_part).collect::<Vec<_>>(),
        ),
    };
    written.with(
        "role",
        if turn.role == Role::Assistant {
            "assistant"
        } else {
            "user"
        },
    )
}

fn write_part(part: &Part) -> ObjectBuilder {
    match part {
        Part::Text(text) => typed("text").with("text", never_empty(text)),
        Part::Attachment(file) => {
            let source = typed("base64")
                .with("media_type", &file.media_type)
                .with("data", file.base64());
            typed(if file.is_image() { "image" } else { "document" }).with("source", source)
        }
        Part::ToolCall(call) => typed("tool_use")
            .with_some("id", call.id.as_ref())
            .with("name", &call.name)
            .with_json("input", call.arguments_json()),
        Part::ToolResult(result) => typed("tool_result")
            .with_some("tool_use_id", result.call_id.as_ref())
            .with("content", &result.text),
    }
}

/// The API requires a cap. Thinking spends it too, so it is generous.
const DEFAULT_MAX_TOKENS: u32 = 8192;

#[derive(Deserialize)]
struct AnswerBlocks<'a> {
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
    id: Option<String>,
    name: Option<String>,
    #[serde(borrow)]
    input: Option<&'a RawValue>,
}

fn read_body(body: &str) -> serde_json::Result<Vec<Reply>> {
    read(body).map(Vec::from_iter)
}

fn read(body: &str) -> serde_json::Result<Option<Reply>> {
    let answer: AnswerBlocks<'_> = serde_json::from_str(body)?;
    let reason = answer.stop_reason.as_deref().unwrap_or_default();
    // The API says to discard the output after `schema_enforcement_failed`.
    let Some(blocks) = answer
        .content
        .filter(|_| reason != "schema_enforcement_failed")
    else {
        return Ok(None);
    };
    let of_kind = |kind| blocks.iter().filter(move |block| block.kind == kind);
    let call = |block: &Block<'_>| ToolCall {
        id: block.id.clone(),
        ..ToolCall::new(
            block.name.as_deref().unwrap_or_default(),
            block.input.map_or("{}", RawValue::get),
        )
    };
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
    let read = counts["cache_read_input_tokens"].as_u64();
    let written = counts["cache_creation_input_tokens"].as_u64();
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
