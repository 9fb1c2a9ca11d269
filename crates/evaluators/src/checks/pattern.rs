//! `regex`.

use std::sync::Arc;

use json::Invalid;
use regex::Regex;
use words::{clip, composed};

use super::CaseFacts;
use super::subject::Scope;
use crate::check::{Evaluator, Submission};
use crate::grade::Evaluation;
use crate::searching::{pattern, searched};

#[derive(Debug)]
pub(super) struct Matches {
    pattern: Arc<Regex>,
    scope: Scope,
}

pub(super) fn compile(source: &str, scope: Scope, _: CaseFacts<'_>) -> Result<Matches, Invalid> {
    if source.is_empty() {
        return Err(Invalid::new("an empty pattern matches every reply"));
    }
    Ok(Matches {
        pattern: pattern(source)?,
        scope,
    })
}

impl Evaluator for Matches {
    fn evaluate(&self, submission: &Submission<'_>) -> Evaluation {
        let source = self.pattern.as_str();
        self.scope.evaluate(submission, |place| {
            if place.is_null() {
                return Some(place.no_answer());
            }
            let is_match = match place.whole {
                Some(text) => self.pattern.is_match(&searched(text, source)),
                None => self.pattern.is_match(&composed(&place.text())),
            };
            (!is_match).then(|| format!("Expected {} to match {}", place.name(), clip(source)))
        })
    }

    fn reads_json(&self) -> bool {
        self.scope.reads_json()
    }
}
