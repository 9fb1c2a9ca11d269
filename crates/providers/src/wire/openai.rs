//! OpenAI's chat completions, as OpenAI, llama.cpp, vLLM, Ollama and OpenRouter speak it.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::{Body, Facts, joined, or_default, or_none};
use crate::calls::{self, WrittenCall};
use crate::{ApiSchema, Finish, Reply, Request, Settings, Usage};

pub(super) const FACTS: Facts = Facts {
    default_base: "https://api.openai.com/v1",
    base_variable: "OPENAI_BASE_URL",
    key_variables: &["OPENAI_API_KEY"],
    key_header: ("authorization", "Bearer "),
    price_id: "openai",
};

pub(super) fn body(
    model: &str,
    host: &str,
    settings: &Settings,
    request: &Request<'_>,
) -> serde_json::Result<Vec<u8>> {
    // OpenAI's reasoning models refuse `max_tokens`, and Ollama silently ignores the newer name.
    let is_openai = host.ends_with("api.openai.com") || host.ends_with(".azure.com");
    let cap = settings
        .max_tokens_field
        .as_deref()
        .unwrap_or(if is_openai {
            "max_completion_tokens"
        } else {
            "max_tokens"
        });
    let format = |schema: &ApiSchema| {
        let named = Body::default()
            .with("name", "reply")?
            .with("strict", schema.strict)?
            .with("schema", &schema.schema)?;
        Body::default()
            .with("type", "json_schema")?
            .with("json_schema", named)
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
struct Answer {
    #[serde(default, deserialize_with = "or_default")]
    choices: Vec<Choice>,
    #[serde(default, deserialize_with = "or_none")]
    usage: Option<Counts>,
    error: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Choice {
    message: Option<Said>,
    finish_reason: Option<String>,
    error: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Said {
    #[serde(default, deserialize_with = "content")]
    content: Option<Content>,
    refusal: Option<String>,
    #[serde(default)]
    reasoning: Value,
    reasoning_content: Option<String>,
    tool_calls: Option<Vec<WrittenCall>>,
    function_call: Option<WrittenCall>,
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
    let answer: Answer = serde_json::from_str(body)?;
    let choices = answer
        .choices
        .into_iter()
        .map(reply)
        .collect::<Option<Vec<_>>>();
    let mut choices = choices
        .filter(|_| answer.error.is_none())
        .unwrap_or_default();
    if let Some(first) = choices.first_mut() {
        first.usage = answer.usage.and_then(usage);
    }
    Ok(choices)
}

fn reply(choice: Choice) -> Option<Reply> {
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
    let tool_calls = calls::of_message(said.tool_calls, said.function_call);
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

fn usage(counts: Counts) -> Option<Usage> {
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
