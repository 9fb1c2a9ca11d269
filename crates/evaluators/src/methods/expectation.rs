//! What a method is compiled from.

use std::borrow::Cow;

use guard_core::{after_reasoning, names_reasoning_tag};
use json::{Invalid, Node, Value};
use words::composed;

/// A case's expected answer, with its grading options.
pub(crate) struct Expectation<'a> {
    /// The method's name, for messages.
    pub method: &'static str,
    pub expected: &'a Value,
    pub ignore: &'a [String],
    pub missing_is_null: bool,
    pub tolerance: f64,
}

impl Expectation<'_> {
    /// The error for an answer that the method cannot use.
    pub(super) fn needs(&self, need: &str) -> Invalid {
        Invalid::at(
            "expected",
            format!(
                "'{}' needs {need}, but found '{}'",
                self.method,
                self.expected.node().preview()
            ),
        )
    }

    /// A text to look for. An empty one occurs in every reply, so the case could never fail.
    pub(super) fn sought(&self, node: Node<'_>) -> Result<String, Invalid> {
        match node.as_text() {
            Some(text) if !text.is_empty() && !node.is_null() => Ok(composed(text).into_owned()),
            _ => Err(self.needs("text that is not empty")),
        }
    }
}

/// The part of a reply to search. What a model weighed while it reasoned is not its answer, unless the case asks about
/// the reasoning block itself.
pub(super) fn searched<'r>(reply: &'r str, sought: &str) -> Cow<'r, str> {
    composed(if names_reasoning_tag(sought) {
        reply
    } else {
        after_reasoning(reply)
    })
}
