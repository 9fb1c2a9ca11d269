//! OpenAI's chat completions, as OpenAI, llama.cpp, vLLM, Ollama and OpenRouter speak it.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use serde_json::value::RawValue;

use super::{Body, Facts, joined, or_default, or_none};
use crate::{ApiSchema, Finish, Reply, Request, Settings, ToolCall, Usage};

pub(super) const FACTS: Facts = Facts {
    default_base: "https://api.openai.com/v1",
    base_variable: "OPENAI_BASE_URL",
    key_variables: &["OPENAI_API_KEY"],
    key_header: ("authorization", "Bearer "),
    price_id: "openai",
};

pub(super) fn body(model: &str, host: &str, settings: &Settings, request: &Request<'_>) -> serde_json::Result<Vec<u8>> {
    // OpenAI's reasoning models refuse `max_tokens`, and Ollama silently ignores the newer name.
    let is_openai = host.ends_with("api.openai.com") || host.ends_with(".azure.com");
    let cap =
        settings.max_tokens_field.as_deref().unwrap_or(if is_openai { "max_completion_tokens" } else { "max_tokens" });
    let format = |schema: &ApiSchema| {
        let named =
            Body::default().with("name", "reply")?.with("strict", schema.strict)?.with("schema", &schema.schema)?;
        Body::default().with("type", "json_schema")?.with("json_schema", named)
    };
    let body = Body::default()
        .with("model", model)?
        .with("messages", request.messages)?
        .with("temperature", settings.temperature)?
        .with("seed", settings.seed)?
        .with(cap, settings.max_tokens)?
        .with("response_format", request.schema.map(format).transpose()?)?;
    serde_json::to_vec(&body)
}

#[derive(Deserialize)]
struct Answer<'a> {
    #[serde(borrow, default, deserialize_with = "or_default")]
    choices: Vec<Choice<'a>>,
    #[serde(default, deserialize_with = "or_none")]
    usage: Option<Counts>,
    error: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Choice<'a> {
    #[serde(borrow)]
    message: Option<Said<'a>>,
    finish_reason: Option<String>,
    error: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Said<'a> {
    /// A string, or a list of `text` and `thinking` blocks.
    #[serde(default)]
    content: Value,
    refusal: Option<String>,
    #[serde(default)]
    reasoning: Value,
    reasoning_content: Option<String>,
    #[serde(borrow, default, deserialize_with = "or_default")]
    tool_calls: Vec<Called<'a>>,
    #[serde(borrow)]
    function_call: Option<Function<'a>>,
}

#[derive(Deserialize)]
struct Called<'a> {
    #[serde(borrow, default, alias = "custom")]
    function: Function<'a>,
}

#[derive(Deserialize, Default)]
struct Function<'a> {
    name: Option<String>,
    #[serde(borrow, alias = "input")]
    arguments: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Counts {
    prompt_tokens: Option<u64>,
    completion_tokens: Option<u64>,
    total_tokens: Option<u64>,
    #[serde(default)]
    prompt_tokens_details: Value,
    #[serde(default)]
    completion_tokens_details: Value,
}

/// Gives no choice if the answer, or any choice of it, is an error.
pub(super) fn read(body: &str) -> serde_json::Result<Vec<Reply>> {
    let answer: Answer<'_> = serde_json::from_str(body)?;
    let choices = answer.choices.into_iter().map(reply).collect::<Option<Vec<_>>>();
    let mut choices = choices.filter(|_| answer.error.is_none()).unwrap_or_default();
    if let Some(first) = choices.first_mut() {
        first.usage = answer.usage.and_then(usage);
    }
    Ok(choices)
}

fn reply(choice: Choice<'_>) -> Option<Reply> {
    let failed = choice.error.is_some() || matches!(choice.finish_reason.as_deref(), Some("error" | "abort"));
    let said = choice.message.filter(|_| !failed)?;
    let blocks = || said.content.as_array().into_iter().flatten();
    let thoughts =
        blocks().filter_map(|block| block["thinking"].as_array()).flatten().filter_map(|part| part["text"].as_str());
    let reasoning = joined(thoughts.chain(said.reasoning_content.as_deref().or(said.reasoning.as_str())), "");
    let text = joined(blocks().filter(|block| block["type"] == "text").filter_map(|block| block["text"].as_str()), "");
    let refusal = said.refusal.filter(|words| !words.is_empty());
    let functions = said.tool_calls.into_iter().map(|call| call.function).chain(said.function_call);
    let tool_calls: Vec<_> = functions.map(|call| ToolCall::new(call.name.as_deref(), call.arguments)).collect();
    // No content and no reason for that: the call failed.
    if said.content.is_null() && choice.finish_reason.is_none() && refusal.is_none() && tool_calls.is_empty() {
        return None;
    }
    Some(Reply {
        text: Some(if let Value::String(text) = said.content { text } else { text.unwrap_or_default() }),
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

fn usage(counts: Counts) -> Option<Usage> {
    let input_tokens = counts.prompt_tokens?;
    // Gemini's compatible endpoint counts thinking only in the total.
    let beyond_input = counts.total_tokens.unwrap_or(0).saturating_sub(input_tokens);
    Some(Usage {
        input_tokens,
        output_tokens: counts.completion_tokens.unwrap_or(0).max(beyond_input),
        reasoning_tokens: counts.completion_tokens_details["reasoning_tokens"].as_u64(),
        cache_read_tokens: counts.prompt_tokens_details["cached_tokens"].as_u64(),
        cache_write_tokens: counts.prompt_tokens_details["cache_write_tokens"].as_u64(),
    })
}
