//! OpenAI's chat completions, as OpenAI, llama.cpp, vLLM, Ollama and OpenRouter speak it.

use chat::{Attachment, Message, Part, Role, ToolCall};
use json::{Invalid, ObjectBuilder};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use super::api::{Api, Target};
use super::lenient::{joined, or_default, or_none};
use crate::call::{Finish, Reply, Request, Usage};
use crate::dialect::{AdaptedSchema, Dialect};
use crate::environment::Environment;
use crate::error::ConfigError;
use crate::http::Endpoint;

pub(crate) static API: Api = Api {
    scheme: "openai",
    default_base: "https://api.openai.com/v1",
    base_variable: "OPENAI_BASE_URL",
    key_variables: &["OPENAI_API_KEY"],
    key_header: ("authorization", "Bearer "),
    price_id: "openai",
    dialect: Dialect::OpenAi,
    endpoint,
    write_body,
    read_body,
};

fn endpoint(base: &str, _: &str, _: &Environment) -> Result<Endpoint, ConfigError> {
    Endpoint::new(base, "chat/completions")
}

fn write_body(target: &Target<'_>, request: &Request<'_>) -> ObjectBuilder {
    let settings = target.settings;
    // OpenAI's reasoning models refuse `max_tokens`, and Ollama silently ignores the newer name.
    let is_openai = target.host.ends_with("api.openai.com") || target.host.ends_with(".azure.com");
    let usual_cap = if is_openai {
        "max_completion_tokens"
    } else {
        "max_tokens"
    };
    let messages: Vec<_> = request.messages.iter().flat_map(write_message).collect();
    ObjectBuilder::new()
        .with("model", target.model)
        .with("messages", messages)
        .with_some("temperature", settings.temperature)
        .with_some("seed", settings.seed)
        .with_some(
            settings.max_tokens_field.as_deref().unwrap_or(usual_cap),
            settings.max_tokens,
        )
        .with_some("response_format", request.schema.and_then(response_format))
}

fn response_format(schema: &AdaptedSchema) -> Option<ObjectBuilder> {
    let named = ObjectBuilder::new()
        .with("name", "reply")
        .with("strict", schema.strict)
        .with("schema", schema.sent.as_ref()?);
    Some(typed("json_schema", named))
}

/// `{"type": KIND, KIND: content}`.
fn typed(kind: &str, content: impl Serialize) -> ObjectBuilder {
    ObjectBuilder::new().with("type", kind).with(kind, content)
}

/// Each tool's result is a message of its own.
fn write_message(message: &Message) -> Vec<ObjectBuilder> {
    let turn = ObjectBuilder::new().with("role", message.role);
    if let Some(text) = message.as_plain_text() {
        return vec![turn.with("content", text)];
    }
    let mut written = Vec::new();
    let mut content = Vec::new();
    let mut calls = Vec::new();
    for part in &message.parts {
        match part {
            Part::Text(text) => content.push(typed("text", text)),
            Part::Attachment(file) => content.push(attachment(file)),
            Part::ToolCall(call) => {
                let function = ObjectBuilder::new()
                    .with("name", &call.name)
                    .with("arguments", &call.arguments);
                calls.push(typed("function", function).with_some("id", call.id.as_ref()));
            }
            Part::ToolResult(result) => written.push(
                ObjectBuilder::new()
                    .with("role", Role::Tool)
                    .with_some("tool_call_id", result.call_id.as_ref())
                    .with("content", &result.text),
            ),
        }
    }
    if !content.is_empty() || !calls.is_empty() {
        written.push(
            turn.with("content", (!content.is_empty()).then_some(content))
                .with_some("tool_calls", (!calls.is_empty()).then_some(calls)),
        );
    }
    written
}

fn attachment(file: &Attachment) -> ObjectBuilder {
    let url = format!("data:{};base64,{}", file.media_type, file.base64());
    if file.is_image() {
        typed("image_url", ObjectBuilder::new().with("url", url))
    } else {
        typed(
            "file",
            ObjectBuilder::new()
                .with("filename", &file.name)
                .with("file_data", url),
        )
    }
}

#[derive(Deserialize)]
struct Completion {
    #[serde(default, deserialize_with = "or_default")]
    choices: Vec<Choice>,
    #[serde(default, deserialize_with = "or_none")]
    usage: Option<TokenCounts>,
    error: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Choice {
    message: Option<AnswerMessage>,
    finish_reason: Option<String>,
    error: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct AnswerMessage {
    #[serde(default, deserialize_with = "content")]
    content: Option<Content>,
    refusal: Option<String>,
    #[serde(default)]
    reasoning: Value,
    reasoning_content: Option<String>,
    tool_calls: Option<Box<RawValue>>,
    function_call: Option<Box<RawValue>>,
}

impl AnswerMessage {
    fn calls(&self) -> Result<Vec<ToolCall>, Invalid> {
        ToolCall::of_message(
            self.tool_calls.as_deref().map(RawValue::get),
            self.function_call.as_deref().map(RawValue::get),
        )
    }
}

#[derive(Default)]
struct Content {
    text: String,
    thoughts: String,
    refusal: Option<String>,
}

/// Reads a string, or a list of parts. A part that we cannot judge is an error, since a client might act on it.
fn content<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Option<Content>, D::Error> {
    let unknown = || {
        serde::de::Error::custom("'content' holds something other than text, thinking or a refusal")
    };
    let parts = match Value::deserialize(deserializer)? {
        Value::Null => return Ok(None),
        Value::String(text) => {
            return Ok(Some(Content {
                text,
                ..Content::default()
            }));
        }
        Value::Array(parts) => parts,
        _ => return Err(unknown()),
    };
    let mut content = Content::default();
    for part in &parts {
        match (part["type"].as_str(), part["text"].as_str()) {
            (Some("text" | "output_text"), Some(text)) => content.text.push_str(text),
            (Some("thinking" | "redacted_thinking"), None) => {
                let pieces = part["thinking"]
                    .as_array()
                    .into_iter()
                    .flatten()
                    .filter_map(|piece| piece["text"].as_str());
                content
                    .thoughts
                    .extend(pieces.chain(part["thinking"].as_str()));
            }
            (Some("refusal"), _) => {
                content.refusal = Some(
                    part["refusal"]
                        .as_str()
                        .unwrap_or("no reason given")
                        .to_owned(),
                )
            }
            // Mistral's pointer to a source holds only numbers.
            (Some("reference"), None) => {}
            _ => return Err(unknown()),
        }
    }
    Ok(Some(content))
}

#[derive(Deserialize)]
struct TokenCounts {
    prompt_tokens: Option<u64>,
    completion_tokens: Option<u64>,
    total_tokens: Option<u64>,
    #[serde(default)]
    prompt_tokens_details: Value,
    #[serde(default)]
    completion_tokens_details: Value,
}

/// Gives no choice if the answer, or any choice of it, is an error.
fn read_body(body: &str) -> serde_json::Result<Vec<Reply>> {
    let answer: Completion = serde_json::from_str(body)?;
    let mut choices = Vec::new();
    for choice in answer.choices {
        let calls = choice
            .message
            .as_ref()
            .map(AnswerMessage::calls)
            .transpose();
        choices.push(reply(
            choice,
            calls.map_err(serde::de::Error::custom)?.unwrap_or_default(),
        ));
    }
    let choices = choices.into_iter().collect::<Option<Vec<_>>>();
    let mut choices = choices
        .filter(|_| answer.error.is_none())
        .unwrap_or_default();
    if let Some(first) = choices.first_mut() {
        first.usage = answer.usage.and_then(usage);
    }
    Ok(choices)
}

fn reply(choice: Choice, tool_calls: Vec<ToolCall>) -> Option<Reply> {
    let failed = choice.error.is_some()
        || choice
            .finish_reason
            .as_deref()
            .is_some_and(Finish::is_failure_word);
    let said = choice.message.filter(|_| !failed)?;
    let has_content = said.content.is_some();
    let content = said.content.unwrap_or_default();
    let beside_content = said
        .reasoning_content
        .as_deref()
        .or(said.reasoning.as_str());
    let reasoning = joined(
        std::iter::once(content.thoughts.as_str()).chain(beside_content),
        "",
    );
    let refusal = said
        .refusal
        .filter(|words| !words.is_empty())
        .or(content.refusal);
    // No content and no reason for that: the call failed.
    if !has_content && choice.finish_reason.is_none() && refusal.is_none() && tool_calls.is_empty()
    {
        return None;
    }
    Some(Reply {
        text: Some(content.text),
        reasoning,
        finish: if refusal.is_some() {
            Finish::Refusal
        } else {
            Finish::from_word(choice.finish_reason.as_deref().unwrap_or_default())
        },
        raw_finish: choice.finish_reason,
        refusal,
        tool_calls,
        ..Reply::default()
    })
}

fn usage(counts: TokenCounts) -> Option<Usage> {
    let input_tokens = counts.prompt_tokens?;
    // Gemini's compatible endpoint counts thinking only in the total.
    let beyond_input = counts
        .total_tokens
        .unwrap_or(0)
        .saturating_sub(input_tokens);
    Some(Usage {
        input_tokens,
        output_tokens: counts.completion_tokens.unwrap_or(0).max(beyond_input),
        reasoning_tokens: counts.completion_tokens_details["reasoning_tokens"].as_u64(),
        cache_read_tokens: counts.prompt_tokens_details["cached_tokens"].as_u64(),
        cache_write_tokens: counts.prompt_tokens_details["cache_write_tokens"].as_u64(),
    })
}
