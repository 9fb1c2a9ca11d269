//! How a case is to be graded, as a suite says it.

use json::{Invalid, Value};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::check::Check;
use crate::methods::{Expectation, Method};

/// A grading method with its options.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Grading {
    /// The default is `json_exact` if `expected` is an object, a list or `null`, and otherwise `exact`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub method: Option<Method>,
    /// For the JSON methods: JSONPaths to places that are not compared.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ignore: Option<Vec<String>>,
    /// For the JSON methods: a key that is absent equals one that is `null`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub missing_is_null: Option<bool>,
    /// For `number`: the largest difference that passes. The default is 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tolerance: Option<f64>,
}

impl Grading {
    /// This grading, with `defaults` wherever it says nothing.
    #[must_use]
    pub fn or(self, defaults: &Self) -> Self {
        Self {
            method: self.method.or(defaults.method),
            ignore: self.ignore.or_else(|| defaults.ignore.clone()),
            missing_is_null: self.missing_is_null.or(defaults.missing_is_null),
            tolerance: self.tolerance.or(defaults.tolerance),
        }
    }

    /// The check of a reply against this answer. One that the method cannot use is refused, at `expected` or in `grading`.
    pub fn check(&self, expected: &Value) -> Result<Check, Invalid> {
        let method = self.method_for(expected);
        method.check(&Expectation {
            method: method.into(),
            expected,
            ignore: self.ignore.as_deref().unwrap_or_default(),
            missing_is_null: self.missing_is_null == Some(true),
            tolerance: self.tolerance.unwrap_or(0.0),
        })
    }

    /// The method that applies to this expected answer.
    pub fn method_for(&self, expected: &Value) -> Method {
        let is_json = expected.node().is_container() || expected.node().is_null();
        self.method.unwrap_or(if is_json {
            Method::JsonExact
        } else {
            Method::Exact
        })
    }
}
