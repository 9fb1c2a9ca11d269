//! `regex`.

use json::Invalid;
use words::clip;

use super::expectation::{Expectation, searched};
use crate::check::{Evaluator, Submission};
use crate::grade::{Evaluation, Mark};

#[derive(Debug)]
pub(super) struct Pattern(regex::Regex);

pub(super) fn compile(expectation: &Expectation<'_>) -> Result<Pattern, Invalid> {
    let pattern = expectation.sought(expectation.expected.node())?;
    regex::Regex::new(&pattern)
        .map(Pattern)
        .map_err(|error| Invalid::at("expected", error))
}

impl Evaluator for Pattern {
    fn evaluate(&self, submission: &Submission<'_>) -> Evaluation {
        let Self(pattern) = self;
        if pattern.is_match(&searched(submission.text(), pattern.as_str())) {
            return Mark::Right.into();
        }
        Mark::Wrong(format!(
            "Expected the reply to match {}",
            clip(pattern.as_str())
        ))
        .into()
    }
}
