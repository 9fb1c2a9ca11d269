//! Fits a JSON Schema to what an API's schema mode accepts.
//!
//! A rewrite may let the model write more than the original allows, since the reply is judged by the original anyway.
//! It must never push the model toward something that the original refuses, or make it invent a field. Where an API's
//! rules would do that, the schema is not rewritten.

mod keywords;
mod ordered;
mod rewrite;

use json::Value;

pub(crate) use keywords::Dialect;

pub(crate) use ordered::Ordered;

/// A schema as one model is sent it.
#[derive(Debug)]
#[non_exhaustive]
pub struct AdaptedSchema {
    /// What is sent, if the API can take anything.
    pub sent: Option<Value>,
    /// What had to be dropped or changed.
    pub notes: Vec<String>,
    /// For OpenAI: whether it meets the rules of strict mode.
    pub(crate) strict: bool,
}

impl AdaptedSchema {
    pub(crate) fn unchanged(schema: &Value) -> Self {
        Self {
            sent: Some(schema.clone()),
            notes: Vec::new(),
            strict: false,
        }
    }

    pub(crate) fn new(dialect: Dialect, original: &Value) -> Self {
        let rewritten = serde_json::from_str(original.node().source())
            .map_err(|error| error.to_string())
            .and_then(|schema| rewrite::for_dialect(dialect, schema));
        match rewritten {
            Ok((schema, notes)) => Self {
                sent: Value::of(&schema).ok(),
                notes,
                strict: true,
            },
            Err(reason) if dialect == Dialect::OpenAi => Self {
                notes: vec![format!(
                    "sent unchanged with strict: false, which OpenAI does not promise to follow, because {reason}"
                )],
                ..Self::unchanged(original)
            },
            Err(reason) => Self {
                sent: None,
                notes: vec![format!(
                    "not sent, so only the prompt describes the reply, because {reason}"
                )],
                strict: false,
            },
        }
    }
}
