//! What a template or an expression may read.

use json::Value;

use crate::objects::{self, NamedMap, NamedValues};

/// The value of one variable.
#[derive(Debug)]
pub struct Variable(minijinja::Value);

impl Variable {
    /// Jinja's `none`.
    pub fn none() -> Self {
        Self(().into())
    }

    /// A text.
    pub fn text(text: &str) -> Self {
        Self(text.into())
    }

    /// JSON, which is read in place.
    pub fn json(value: &Value) -> Self {
        Self(objects::value(value, value.node()))
    }

    /// A map of named values.
    pub fn map(values: impl NamedValues) -> Self {
        Self(minijinja::Value::from_object(NamedMap(values)))
    }
}

/// Variables by name.
#[derive(Debug)]
pub struct Variables(minijinja::Value);

impl Variables {
    pub(crate) fn context(&self) -> &minijinja::Value {
        &self.0
    }
}

impl<'n> FromIterator<(&'n str, Variable)> for Variables {
    fn from_iter<I: IntoIterator<Item = (&'n str, Variable)>>(variables: I) -> Self {
        let pairs = variables
            .into_iter()
            .map(|(name, Variable(value))| (name, value));
        Self(minijinja::Value::from_pairs(pairs))
    }
}
