//! The ways to compare a reply with the expected answer. A new one is a file here, and a row in the table.

mod contains;
mod expectation;
mod one_value;
mod pattern;
mod same_json;

use json::Invalid;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::answer::AnswerKey;
use crate::check::Check;

pub(crate) use expectation::Expectation;

macro_rules! methods {
    ($($(#[$doc:meta])* $name:ident => $compile:path,)*) => {
        /// A way to compare a reply with the expected answer.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display, strum::IntoStaticStr)]
        #[serde(rename_all = "snake_case")]
        #[strum(serialize_all = "snake_case")]
        #[non_exhaustive]
        pub enum Method {
            $($(#[$doc])* $name,)*
        }

        impl Method {
            pub(crate) fn check(self, expectation: Expectation<'_>) -> Result<Check, Invalid> {
                Ok(match self {
                    $(Self::$name => Check::new(Check::EXPECTED, $compile(expectation)?),)*
                })
            }
        }
    };
}

methods! {
    /// The reply is the expected text, to the letter.
    Exact => one_value::exact,
    /// The reply holds the expected text, or each text of a list.
    Contains => contains::compile,
    /// The expected regular expression matches somewhere in the reply.
    Regex => pattern::compile,
    /// The reply is one number, within `tolerance` of the expected one.
    Number => one_value::number,
    /// The reply is JSON with the same keys and values.
    JsonExact => same_json::exact,
    /// As `json_exact`, but objects may have more keys.
    JsonSubset => same_json::subset,
}

impl Method {
    /// The answer as this method compares it field by field, if it does.
    pub(crate) fn answer_key(self, expectation: Expectation<'_>) -> Option<AnswerKey> {
        match self {
            Self::Exact => Some(one_value::exact(expectation).ok()?.key),
            Self::Number => Some(one_value::number(expectation).ok()?.key),
            Self::JsonExact | Self::JsonSubset => Some(same_json::exact(expectation).ok()?.key),
            _ => None,
        }
    }
}
