//! `contains` and `not_contains`.

use json::{Invalid, Kind, Value};
use words::{clip, composed};

use super::CaseFacts;
use super::subject::{CheckedPlace, Scope};
use crate::check::{Evaluator, Submission};
use crate::grade::Evaluation;
use crate::searching::contains;

#[derive(Debug)]
pub(super) struct Phrases {
    phrases: Vec<String>,
    are_wanted: bool,
    scope: Scope,
}

pub(super) fn wanted(given: &Value, scope: Scope, _: CaseFacts<'_>) -> Result<Phrases, Invalid> {
    let root = given.node();
    let is_list = root.kind() == Kind::Array && root.child_count() > 0;
    let mut phrases = Vec::new();
    for node in if is_list {
        root.children().collect()
    } else {
        vec![root]
    } {
        match node.as_text() {
            Some(text) if !text.is_empty() && !node.is_null() => {
                phrases.push(composed(text).into_owned())
            }
            _ => {
                return Err(Invalid::new(
                    "this needs a text that is not empty, or a list of them",
                ));
            }
        }
    }
    Ok(Phrases {
        phrases,
        are_wanted: true,
        scope,
    })
}

pub(super) fn forbidden(
    given: &Value,
    scope: Scope,
    case: CaseFacts<'_>,
) -> Result<Phrases, Invalid> {
    Ok(Phrases {
        are_wanted: false,
        ..wanted(given, scope, case)?
    })
}

impl Phrases {
    fn fault(&self, phrase: &str, place: &CheckedPlace<'_>) -> Option<String> {
        // Silence holds nothing that is forbidden, and is no answer either.
        if place.is_null() || (!self.are_wanted && place.is_blank(phrase)) {
            return Some(place.no_answer());
        }
        // A piece of a longer number is not what is wanted, but may well be what is forbidden.
        let is_in = |text: &str| {
            if self.are_wanted {
                contains(text, phrase)
            } else {
                text.contains(phrase)
            }
        };
        let verb = match (self.are_wanted, place.has(phrase, is_in)) {
            (true, false) => "to contain",
            (false, true) => "not to contain",
            _ => return None,
        };
        Some(format!(
            "Expected {} {verb} '{}'",
            place.name(),
            clip(phrase)
        ))
    }
}

impl Evaluator for Phrases {
    fn evaluate(&self, submission: &Submission<'_>) -> Evaluation {
        self.scope.evaluate(submission, |place| {
            self.phrases
                .iter()
                .find_map(|phrase| self.fault(phrase, place))
        })
    }

    fn reads_json(&self) -> bool {
        self.scope.reads_json()
    }
}
