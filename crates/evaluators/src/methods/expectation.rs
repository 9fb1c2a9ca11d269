//! What a method is compiled from.

use std::borrow::Cow;
use std::sync::Arc;

use json::{Invalid, Node, Value, Within};
use regex::Regex;
use words::{clip, composed};

use crate::answer::GradingTerms;
use crate::one_of;
use crate::searching::{pattern, searched};

/// A case's expected answer, with its grading options.
pub(crate) struct Expectation<'a> {
    /// The method's name, for messages.
    method: &'static str,
    pub expected: &'a Value,
    pub terms: GradingTerms,
    pub extract: Extract,
}

impl<'a> Expectation<'a> {
    pub(crate) fn new(
        method: &'static str,
        expected: &'a Value,
        terms: GradingTerms,
        extract: Option<&str>,
    ) -> Result<Self, Invalid> {
        one_of::check(expected.node()).within("expected")?;
        let extract = extract
            .map(pattern)
            .transpose()
            .within("extract")
            .within("grading")?;
        Ok(Self {
            method,
            expected,
            terms,
            extract: Extract(extract),
        })
    }

    /// The error for an answer that the method cannot use.
    pub(super) fn needs(&self, need: &str) -> Invalid {
        let found = self.expected.node().preview();
        Invalid::at(
            "expected",
            format!("'{}' needs {need}, but found '{found}'", self.method),
        )
    }

    /// The texts of which one is to be found. An empty one occurs in every reply, so the case could never fail.
    pub(super) fn sought(&self, node: Node<'_>) -> Result<Vec<String>, Invalid> {
        one_of::check(node).within("expected")?;
        let mut texts = Vec::new();
        for choice in one_of::each(node) {
            match choice.as_text() {
                Some(text) if !text.is_empty() && !choice.is_null() => {
                    texts.push(composed(text).into_owned())
                }
                _ => return Err(self.needs("text that is not empty")),
            }
        }
        Ok(texts)
    }
}

/// Where the answer stands in a reply: in the last match of a pattern, or else in all of it.
#[derive(Debug, Clone)]
pub(crate) struct Extract(Option<Arc<Regex>>);

impl Extract {
    pub(super) fn takes_all(&self) -> bool {
        self.0.is_none()
    }

    /// The error is why the reply is wrong.
    pub(super) fn answer_in<'r>(&self, reply: &'r str) -> Result<Cow<'r, str>, String> {
        let Some(pattern) = &self.0 else {
            return Ok(reply.into());
        };
        let text = searched(reply, pattern.as_str());
        let Some(last) = pattern.captures_iter(&text).last() else {
            return Err(format!(
                "Expected an answer that matches {}, but found none",
                clip(pattern.as_str())
            ));
        };
        // Of several groups, as in `A: (.*)|Answer: (.*)`, the first that took part.
        let answer = if last.len() == 1 {
            last.get(0)
        } else {
            last.iter().skip(1).flatten().next()
        };
        Ok(answer
            .map_or("", |answer| answer.as_str().trim())
            .to_owned()
            .into())
    }
}
