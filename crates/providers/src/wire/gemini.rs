//! Gemini's `generateContent`.

use chat::{Message, Part, Role, ToolCall};
use json::ObjectBuilder;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::api::{Api, Target, never_empty, split_system};
use super::lenient::{joined, or_default, or_none};
use crate::call::{Finish, Reply, Request, Usage};
use crate::dialect::Dialect;
use crate::environment::Environment;
use crate::error::ConfigError;
use crate::http::Endpoint;

pub(crate) static API: Api = Api {
    scheme: "gemini",
    default_base: "https://generativelanguage.googleapis.com",
    base_variable: "GOOGLE_GEMINI_BASE_URL",
    key_variables: &["GOOGLE_API_KEY", "GEMINI_API_KEY"],
    key_header: ("x-goog-api-key", ""),
    price_id: "google",
    dialect: Dialect::Gemini,
    endpoint,
    write_body,
    read_body,
};

fn endpoint(base: &str, model: &str, environment: &Environment) -> Result<Endpoint, ConfigError> {
    let version = environment
        .get("GOOGLE_GENAI_API_VERSION")
        .unwrap_or_else(|| "v1beta".to_owned());
    let model = model.trim_start_matches("models/");
    Endpoint::new(base, &format!("{version}/models/{model}:generateContent"))
}

fn write_body(target: &Target<'_>, request: &Request<'_>) -> ObjectBuilder {
    let settings = target.settings;
    let (system, turns) = split_system(request.messages);
    let instruction = system
        .map(|text| ObjectBuilder::new().with("parts", [ObjectBuilder::new().with("text", text)]));
    let schema = request.schema.and_then(|schema| schema.sent.as_ref());
    let generation = ObjectBuilder::new()
        .with_some("temperature", settings.temperature)
        .with_some("seed", settings.seed)
        .with_some("maxOutputTokens", settings.max_tokens)
        .with_some("responseMimeType", schema.map(|_| "application/json"))
        .with_some("responseJsonSchema", schema);
    ObjectBuilder::new()
        .with_some("systemInstruction", instruction)
        .with(
            "contents",
            turns.into_iter().map(write_turn).collect::<Vec<_>>(),
        )
        .with_some(
            "generationConfig",
            (!generation.is_empty()).then_some(generation),
        )
}

fn write_turn(turn: &Message) -> ObjectBuilder {
    ObjectBuilder::new()
        .with(
            "parts",
            turn.parts.iter().map(write_part).collect::<Vec<_>>(),
        )
        .with(
            "role",
            if turn.role == Role::Assistant {
                "model"
            } else {
                "user"
            },
        )
}

fn write_part(part: &Part) -> ObjectBuilder {
    let object = ObjectBuilder::new;
    match part {
        Part::Text(text) => object().with("text", never_empty(text)),
        Part::Attachment(file) => object().with(
            "inlineData",
            object()
                .with("mimeType", &file.media_type)
                .with("data", file.base64()),
        ),
        Part::ToolCall(call) => object().with(
            "functionCall",
            object()
                .with_some("id", call.id.as_ref())
                .with("name", &call.name)
                .with_json("args", call.arguments_json()),
        ),
        Part::ToolResult(result) => object().with(
            "functionResponse",
            object()
                .with_some("id", result.call_id.as_ref())
                .with("name", &result.name)
                .with("response", object().with("output", &result.text)),
        ),
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Generation<'a> {
    #[serde(borrow, default, deserialize_with = "or_default")]
    candidates: Vec<Candidate<'a>>,
    #[serde(default)]
    prompt_feedback: serde_json::Value,
    #[serde(default, deserialize_with = "or_none")]
    usage_metadata: Option<UsageMetadata>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Candidate<'a> {
    #[serde(borrow, default, deserialize_with = "or_default")]
    content: CandidateContent<'a>,
    finish_reason: Option<String>,
}

#[derive(Deserialize, Default)]
struct CandidateContent<'a> {
    #[serde(borrow, default, deserialize_with = "or_default")]
    parts: Vec<AnswerPart<'a>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct AnswerPart<'a> {
    text: Option<String>,
    #[serde(default, deserialize_with = "or_default")]
    thought: bool,
    #[serde(borrow)]
    function_call: Option<Function<'a>>,
}

#[derive(Deserialize)]
struct Function<'a> {
    id: Option<String>,
    name: String,
    #[serde(borrow)]
    args: Option<&'a RawValue>,
}

/// A count of zero is left out.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct UsageMetadata {
    prompt_token_count: Option<u64>,
    tool_use_prompt_token_count: Option<u64>,
    candidates_token_count: Option<u64>,
    thoughts_token_count: Option<u64>,
    cached_content_token_count: Option<u64>,
}

fn read_body(body: &str) -> serde_json::Result<Vec<Reply>> {
    read(body).map(Vec::from_iter)
}

fn read(body: &str) -> serde_json::Result<Option<Reply>> {
    let answer: Generation<'_> = serde_json::from_str(body)?;
    let usage = answer.usage_metadata.and_then(usage);
    let Some(Candidate {
        content: CandidateContent { parts },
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
        .map(|call| ToolCall {
            id: call.id.clone(),
            ..ToolCall::new(&call.name, call.args.map_or("{}", RawValue::get))
        })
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

fn usage(counts: UsageMetadata) -> Option<Usage> {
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
