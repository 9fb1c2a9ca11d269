//! What a check looks at: the whole reply, or each place that its `at` selects.

use std::borrow::Cow;

use json::{Invalid, JsonPath, Node, Value};

use crate::check::Submission;
use crate::grade::{Evaluation, Mark};
use crate::searching::searched;

#[derive(Debug)]
pub(super) struct Scope(Option<JsonPath>);

pub(super) struct CheckedPlace<'a> {
    /// The reply's value and this place in it, if the reply was parsed.
    pub parsed: Option<(&'a Value, Node<'a>)>,
    /// The reply's text, if this is all of it.
    pub whole: Option<&'a str>,
}

impl Scope {
    pub(super) fn of(at: Option<&str>) -> Result<Self, Invalid> {
        Ok(Self(at.map(JsonPath::parse).transpose()?))
    }

    pub(super) fn reads_json(&self) -> bool {
        self.0.is_some()
    }

    pub(super) fn is_one_place(&self) -> bool {
        self.0
            .as_ref()
            .is_none_or(|path| JsonPath::location(path.as_str()).is_some())
    }

    /// The places to check. With none the reply is wrong, and the error says so.
    pub(super) fn places<'a>(
        &self,
        submission: &Submission<'a>,
    ) -> Result<Vec<CheckedPlace<'a>>, Mark> {
        let Some(path) = &self.0 else {
            let parsed = submission.value.map(|value| (value, value.node()));
            return Ok(vec![CheckedPlace {
                parsed,
                whole: Some(submission.text()),
            }]);
        };
        let mut places = Vec::new();
        if let Some(value) = submission.value {
            path.for_each(value.node(), |node| {
                places.push(CheckedPlace {
                    parsed: Some((value, node)),
                    whole: None,
                })
            });
        }
        if places.is_empty() {
            return Err(Mark::Wrong(format!(
                "Expected the reply to have something at {}",
                words::clip(path.as_str())
            )));
        }
        Ok(places)
    }

    /// Right if `fault` finds nothing wrong at any place.
    pub(super) fn evaluate(
        &self,
        submission: &Submission<'_>,
        fault: impl Fn(&CheckedPlace<'_>) -> Option<String>,
    ) -> Evaluation {
        match self.places(submission) {
            Ok(places) => places
                .iter()
                .find_map(fault)
                .map_or(Mark::Right, Mark::Wrong)
                .into(),
            Err(wrong) => wrong.into(),
        }
    }
}

impl<'a> CheckedPlace<'a> {
    /// `the reply`, or `key 'answer'`.
    pub(super) fn name(&self) -> String {
        match self.parsed {
            Some((root, node)) if node.id() != root.node().id() => {
                format!("key '{}'", root.node().locate(node).as_key())
            }
            _ => "the reply".to_owned(),
        }
    }

    /// The reply as it was written, or this place's value: a string without its quotes.
    pub(super) fn text(&self) -> Cow<'a, str> {
        match (self.whole, self.parsed) {
            (Some(text), _) => text.into(),
            (None, parsed) => parsed.map(|(_, node)| node.to_plain()).unwrap_or_default(),
        }
    }

    /// Whether `at` has selected a `null`, whose four letters are no text to search.
    pub(super) fn is_null(&self) -> bool {
        self.whole.is_none() && self.parsed.is_some_and(|(_, node)| node.is_null())
    }

    /// Whether its text has nothing in it to search for `sought`.
    pub(super) fn is_blank(&self, sought: &str) -> bool {
        match self.whole {
            Some(text) => searched(text, sought).trim().is_empty(),
            None => self.text().trim().is_empty(),
        }
    }

    /// Why a place with no text fails.
    pub(super) fn no_answer(&self) -> String {
        format!("Expected an answer, but {} has none", self.name())
    }

    /// Whether `is_in` holds for its text, or for a string inside it, which JSON may have spelt with escapes.
    pub(super) fn has(&self, sought: &str, is_in: impl Fn(&str) -> bool) -> bool {
        if self
            .whole
            .is_some_and(|text| is_in(&searched(text, sought)))
        {
            return true;
        }
        let unparsed = self
            .whole
            .filter(|text| self.parsed.is_none() && text.contains('\\'));
        let late = unparsed.and_then(|text| {
            // The JSON may stand in a fence.
            let answer = searched(text, sought);
            let inside = answer
                .find(['{', '[', '"'])
                .zip(answer.rfind(['}', ']', '"']));
            Value::parse(inside.and_then(|(start, end)| answer.get(start..=end))?).ok()
        });
        let Some(root) = self
            .parsed
            .map(|(_, node)| node)
            .or(late.as_ref().map(Value::node))
        else {
            return false;
        };
        let mut found = false;
        root.walk(&mut |node| {
            // In the whole reply, what is not a string was searched as it stands.
            let text = if self.whole.is_some() {
                node.as_str()
            } else {
                node.as_text()
            };
            found = found || text.is_some_and(|text| is_in(&words::composed(text)));
        });
        found
    }
}
