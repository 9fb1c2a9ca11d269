//! One place at which two values differ.

use json::{JsonPath, Location, Value};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::one_of;

/// One place at which two values differ. A side that lacks the place has no key for it, which is not `null`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Difference {
    /// The place, as JSONPath.
    pub path: String,
    /// What the first value has there.
    #[serde(
        default,
        deserialize_with = "json::present",
        skip_serializing_if = "Option::is_none"
    )]
    pub before: Option<Value>,
    /// What the second value has there.
    #[serde(
        default,
        deserialize_with = "json::present",
        skip_serializing_if = "Option::is_none"
    )]
    pub after: Option<Value>,
}

impl Difference {
    /// The path as steps.
    pub fn location(&self) -> Location {
        JsonPath::location(&self.path).unwrap_or_default()
    }

    /// The difference in words, where `before` was expected and `after` is the reply.
    pub fn against_expected(&self) -> String {
        let key = self.location().as_key();
        let (expected, actual) = match (&self.before, &self.after) {
            (Some(expected), Some(actual)) => (expected.node(), actual.node()),
            (Some(_), None) => return format!("Missing expected key: {key}"),
            (None, _) => return format!("Unexpected key: {key}"),
        };
        let subject = if key == "$" {
            "the reply".to_owned()
        } else {
            format!("key '{key}'")
        };
        let found = actual.preview();
        let mut sentence = format!(
            "Expected {subject} to be {}, but got '{found}'",
            one_of::in_words(expected)
        );
        if expected.preview() == found && expected.kind() != actual.kind() {
            sentence += &format!(" ({}, not {})", actual.type_name(), expected.type_name());
        }
        sentence
    }

    /// The same without its values and its list positions, for counting: `$.date differs`.
    pub fn field_and_kind(&self) -> String {
        let kind = match (&self.before, &self.after) {
            (Some(_), Some(_)) => "differs",
            (Some(_), None) => "is missing",
            (None, _) => "is unexpected",
        };
        format!("{} {kind}", self.location().folded())
    }
}
