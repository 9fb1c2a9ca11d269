//! What makes up a chat API, and what is the same for all of them.

use chat::{Message, Role};
use itertools::Itertools;
use json::{ObjectBuilder, Value, spell_out_lone_surrogates};

use super::failure::from_response;
use crate::call::{Finish, Reply, Request};
use crate::dialect::{AdaptedSchema, Dialect, Ordered};
use crate::environment::Environment;
use crate::error::{CallError, ConfigError, ErrorKind};
use crate::http::{Endpoint, Response};
use crate::settings::Settings;

/// A chat API: its wire format, its schema dialect, and how to sign in.
#[derive(Debug)]
pub struct Api {
    /// What stands before the colon in a model's name.
    pub(crate) scheme: &'static str,
    pub(crate) default_base: &'static str,
    pub(crate) base_variable: &'static str,
    /// The first that is set wins.
    pub(crate) key_variables: &'static [&'static str],
    /// The key's header, and what stands before the key in it.
    pub(crate) key_header: (&'static str, &'static str),
    /// Its id in the price table.
    pub(crate) price_id: &'static str,
    pub(crate) dialect: Dialect,
    /// From a base address and a model.
    pub(crate) endpoint: fn(&str, &str, &Environment) -> Result<Endpoint, ConfigError>,
    pub(super) write_body: fn(&Target<'_>, &Request<'_>) -> ObjectBuilder,
    /// Gives no reply if the answer is an error.
    pub(super) read_body: fn(&str) -> serde_json::Result<Vec<Reply>>,
}

/// Where a request goes.
#[derive(Clone, Copy)]
pub(crate) struct Target<'a> {
    pub model: &'a str,
    pub host: &'a str,
    pub settings: &'a Settings,
}

impl Api {
    pub(crate) fn body(
        &self,
        target: &Target<'_>,
        request: &Request<'_>,
    ) -> serde_json::Result<Vec<u8>> {
        let body = serde_json::to_vec(&(self.write_body)(target, request))?;
        let Some(extra) = &target.settings.extra_body else {
            return Ok(body);
        };
        let mut merged: Ordered = serde_json::from_slice(&body)?;
        merged.merge(serde_json::from_str(extra)?);
        serde_json::to_vec(&merged)
    }

    /// A field of `extra_body` that holds messages, asks for more than one reply, or changes one that we write.
    pub(crate) fn replaced_field(
        &self,
        target: &Target<'_>,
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
        let extra: Ordered = serde_json::from_str(target.settings.extra_body.as_deref()?).ok()?;
        if let Some(field) = MESSAGE_FIELDS
            .into_iter()
            .find(|field| extra.get(field).is_some())
        {
            return Some(field.to_owned());
        }
        let schema = AdaptedSchema {
            strict: true,
            ..AdaptedSchema::unchanged(&Value::of(&true).ok()?)
        };
        let request = Request {
            schema: uses_schema_mode.then_some(&schema),
            ..Request::new(&[])
        };
        let own = serde_json::to_vec(&(self.write_body)(target, &request)).ok()?;
        let Ok(Ordered::Object(mut own)) = serde_json::from_slice(&own) else {
            return None;
        };
        // Anthropic's default is ours, and not a setting of the user's.
        if target.settings.max_tokens.is_none() {
            own.shift_remove("max_tokens");
        }
        own.insert("n".to_owned(), Ordered::scalar(1));
        Ordered::Object(own)
            .first_changed_by(&extra)
            .map(|steps| steps.join("."))
    }

    /// Reads an answer. An error inside an HTTP 200 is an error too.
    pub fn read(&self, response: &Response) -> Result<Reply, CallError> {
        Ok(self.read_choices(response)?.swap_remove(0))
    }

    /// Reads every choice of an answer; there is at least one. The first carries the usage of all.
    pub(crate) fn read_choices(&self, response: &Response) -> Result<Vec<Reply>, CallError> {
        if !(200..300).contains(&response.status) {
            return Err(from_response(response));
        }
        let read = self.read_body;
        let broke_off = |reply: &Reply| {
            reply
                .raw_finish
                .as_deref()
                .is_some_and(Finish::is_failure_word)
        };
        match read(&response.body).or_else(|_| read(&spell_out_lone_surrogates(&response.body))) {
            Ok(choices) if !choices.is_empty() && !choices.iter().any(broke_off) => Ok(choices),
            Err(error) if !response.body.contains("\"error\"") => Err(CallError::new(
                ErrorKind::BadResponse,
                format!(
                    "the answer is not in the API's form ({error}): {}",
                    response.body
                ),
            )),
            _ => Err(from_response(response)),
        }
    }
}

/// The system text apart from the turns, for the APIs that want it so.
pub(super) fn split_system(messages: &[Message]) -> (Option<String>, Vec<&Message>) {
    let (system, turns): (Vec<_>, Vec<_>) = messages
        .iter()
        .partition(|message| message.role == Role::System);
    let system = system.iter().map(|message| message.text()).join("\n\n");
    ((!system.is_empty()).then_some(system), turns)
}

/// Those APIs refuse an empty text, which a blocked reply can be.
pub(super) fn never_empty(text: &str) -> &str {
    if text.trim().is_empty() {
        "(empty)"
    } else {
        text
    }
}
