//! The three chat APIs: how a request is written and an answer is read.
//!
//! Every field of an answer is optional here, since compatible servers leave out or retype many of them.

mod anthropic;
mod failure;
mod gemini;
mod openai;

use indexmap::IndexMap;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::dialect::Ordered;
use crate::{ApiSchema, CallError, ErrorKind, Message, Reply, Request, Response, Role, Settings};
pub(crate) use failure::from_response as failure;

/// A chat API.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Api {
    /// OpenAI's chat completions, and the servers that copy it.
    OpenAi,
    /// Gemini's `generateContent`.
    Gemini,
    /// Anthropic's messages.
    Anthropic,
}

/// What is fixed about an API.
pub(crate) struct Facts {
    pub default_base: &'static str,
    pub base_variable: &'static str,
    /// The first that is set wins.
    pub key_variables: &'static [&'static str],
    /// The key's header, and what stands before the key in it.
    pub key_header: (&'static str, &'static str),
    /// Its id in the price table.
    pub price_id: &'static str,
}

impl Api {
    pub(crate) fn facts(self) -> Facts {
        match self {
            Self::OpenAi => openai::FACTS,
            Self::Gemini => gemini::FACTS,
            Self::Anthropic => anthropic::FACTS,
        }
    }

    /// Whether this variable holds the key of one of the other APIs.
    pub(crate) fn is_foreign_key(self, variable: &str) -> bool {
        let all = [Self::OpenAi, Self::Gemini, Self::Anthropic];
        all.into_iter()
            .any(|api| api != self && api.facts().key_variables.contains(&variable))
    }

    pub(crate) fn body(
        self,
        model: &str,
        host: &str,
        settings: &Settings,
        request: &Request<'_>,
    ) -> serde_json::Result<Vec<u8>> {
        let body = match self {
            Self::OpenAi => openai::body(model, host, settings, request),
            Self::Gemini => gemini::body(settings, request),
            Self::Anthropic => anthropic::body(model, settings, request),
        }?;
        let Some(extra) = &settings.extra_body else {
            return Ok(body);
        };
        let mut merged: Ordered = serde_json::from_slice(&body)?;
        merged.merge(serde_json::from_str(extra)?);
        serde_json::to_vec(&merged)
    }

    /// A field of `extra_body` that holds messages, asks for more than one reply, or changes one that we write.
    pub(crate) fn replaced_field(
        self,
        model: &str,
        host: &str,
        settings: &Settings,
        uses_schema_mode: bool,
    ) -> Option<String> {
        const MESSAGE_FIELDS: [&str; 7] = [
            "messages",
            "contents",
            "system",
            "systemInstruction",
            "system_instruction",
            "instructions",
            "prompt",
        ];
        let extra: Ordered = serde_json::from_str(settings.extra_body.as_deref()?).ok()?;
        if let Some(field) = MESSAGE_FIELDS
            .into_iter()
            .find(|field| extra.get(field).is_some())
        {
            return Some(field.to_owned());
        }
        let schema = ApiSchema {
            schema: RawValue::from_string("true".to_owned()).ok()?,
            strict: true,
        };
        let request = Request {
            schema: uses_schema_mode.then_some(&schema),
            ..Request::new(&[])
        };
        let own = self
            .body(
                model,
                host,
                &Settings {
                    extra_body: None,
                    ..settings.clone()
                },
                &request,
            )
            .ok()?;
        let Ok(Ordered::Object(mut own)) = serde_json::from_slice(&own) else {
            return None;
        };
        // Anthropic's default is ours, and not a setting of the user's.
        if settings.max_tokens.is_none() {
            own.shift_remove("max_tokens");
        }
        own.insert("n".to_owned(), Ordered::scalar(1));
        Ordered::Object(own)
            .first_changed_by(&extra)
            .map(|steps| steps.join("."))
    }

    /// Reads an answer. An error inside an HTTP 200 is an error too.
    pub fn read(self, response: &Response) -> Result<Reply, CallError> {
        Ok(self.read_choices(response)?.swap_remove(0))
    }

    /// Reads every choice of an answer; there is at least one. The first carries the usage of all.
    pub fn read_choices(self, response: &Response) -> Result<Vec<Reply>, CallError> {
        if !(200..300).contains(&response.status) {
            return Err(failure(response));
        }
        let read = |body: &str| match self {
            Self::OpenAi => openai::read(body),
            Self::Gemini => gemini::read(body).map(Vec::from_iter),
            Self::Anthropic => anthropic::read(body).map(Vec::from_iter),
        };
        match read(&response.body).or_else(|_| read(&spell_out_lone_surrogates(&response.body))) {
            Ok(choices) if !choices.is_empty() => Ok(choices),
            Err(error) if !response.body.contains("\"error\"") => Err(CallError::new(
                ErrorKind::BadResponse,
                format!(
                    "the answer is not in the API's form ({error}): {}",
                    response.body
                ),
            )),
            _ => Err(failure(response)),
        }
    }
}

/// Turns each `\ud83d` in JSON text that is half a surrogate pair into those six characters as text.
///
/// No Rust string can hold the half itself. This way a reply that has one is still stored, and is judged as invalid.
pub fn spell_out_lone_surrogates(json: &str) -> String {
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let (mut spelled, mut rest) = (String::with_capacity(json.len()), json);
    while let Some(backslash) = rest.find('\\') {
        let escape = &rest[backslash..];
        let (is_lone, length) = match (unit(escape), escape.get(6..).and_then(unit)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => (false, 12),
            (Some(0xD800..=0xDFFF), _) => (true, 6),
            _ => (false, escape.ceil_char_boundary(2)),
        };
        spelled.extend([
            &rest[..backslash],
            if is_lone { "\\" } else { "" },
            &escape[..length],
        ]);
        rest = &escape[length..];
    }
    spelled + rest
}

/// A request's body, with its fields in order. A field that is `None` is left out.
#[derive(Default, Serialize)]
struct Body<'a>(IndexMap<&'a str, Box<RawValue>>);

impl<'a> Body<'a> {
    fn with(mut self, name: &'a str, value: impl Serialize) -> serde_json::Result<Self> {
        let value = serde_json::value::to_raw_value(&value)?;
        if value.get() != "null" {
            self.0.insert(name, value);
        }
        Ok(self)
    }

    fn unless_empty(self) -> Option<Self> {
        Some(self).filter(|body| !body.0.is_empty())
    }
}

/// The system text apart from the turns, for the APIs that want it so. They refuse an empty turn, which a blocked
/// reply can be.
fn split_system(messages: &[Message]) -> (Option<String>, impl Iterator<Item = (Role, &str)>) {
    let system = messages
        .iter()
        .filter(|message| message.role == Role::System)
        .map(|message| message.content.as_str());
    let turns = messages
        .iter()
        .filter(|message| message.role != Role::System);
    (
        joined(system, "\n\n"),
        turns.map(|turn| {
            (
                turn.role,
                if turn.content.trim().is_empty() {
                    "(empty)"
                } else {
                    &turn.content
                },
            )
        }),
    )
}

fn joined<'a>(parts: impl Iterator<Item = &'a str>, separator: &str) -> Option<String> {
    Some(parts.collect::<Vec<_>>().join(separator)).filter(|text| !text.is_empty())
}

/// Reads `null` as the type's default.
fn or_default<'de, D: serde::Deserializer<'de>, T: Deserialize<'de> + Default>(
    deserializer: D,
) -> Result<T, D::Error> {
    Ok(Option::deserialize(deserializer)?.unwrap_or_default())
}

/// Reads a value of the wrong form as `None`. Odd token counts must not cost a reply that is paid for.
fn or_none<'de, D: serde::Deserializer<'de>, T: DeserializeOwned>(
    deserializer: D,
) -> Result<Option<T>, D::Error> {
    Ok(T::deserialize(serde_json::Value::deserialize(deserializer)?).ok())
}
