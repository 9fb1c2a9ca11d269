//! Fits a JSON Schema to what an API's schema mode accepts.
//!
//! A rewrite may let the model write more than the original allows, since the reply is judged by the original anyway.
//! It must never push the model toward something that the original refuses, or make it invent a field. Where an API's
//! rules would do that, the schema is not rewritten.

mod keywords;
mod ordered;
mod rewrite;

use serde_json::value::RawValue;

use crate::Api;
pub(crate) use ordered::Ordered;

/// A schema as it is sent.
#[derive(Debug, Clone)]
pub struct ApiSchema {
    /// The schema.
    pub schema: Box<RawValue>,
    /// For OpenAI: whether it meets the rules of strict mode.
    pub strict: bool,
}

/// The schema to send, if the API can take any, and what had to be dropped or changed.
pub(crate) fn adapt(api: Api, original: &RawValue) -> (Option<ApiSchema>, Vec<String>) {
    let rewritten = serde_json::from_str(original.get())
        .map_err(|error| error.to_string())
        .and_then(|schema| rewrite::for_api(api, schema));
    match rewritten {
        Ok((schema, notes)) => (
            serde_json::value::to_raw_value(&schema)
                .ok()
                .map(|schema| ApiSchema {
                    schema,
                    strict: true,
                }),
            notes,
        ),
        Err(reason) if api == Api::OpenAi => {
            let note = format!(
                "sent unchanged with strict: false, which OpenAI does not promise to follow, because {reason}"
            );
            (
                Some(ApiSchema {
                    schema: original.to_owned(),
                    strict: false,
                }),
                vec![note],
            )
        }
        Err(reason) => (
            None,
            vec![format!(
                "not sent, so only the prompt describes the reply, because {reason}"
            )],
        ),
    }
}
