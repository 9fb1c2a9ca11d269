//! `regex`.

use std::sync::Arc;

use itertools::Itertools;
use json::{Invalid, Within};
use regex::Regex;
use words::clip;

use super::expectation::{Expectation, Extract};
use crate::check::{Evaluator, Submission};
use crate::grade::{Evaluation, Mark};
use crate::searching::{pattern, searched};

#[derive(Debug)]
pub(super) struct Pattern {
    /// One of them must match.
    patterns: Vec<Arc<Regex>>,
    extract: Extract,
}

pub(super) fn compile(expectation: Expectation<'_>) -> Result<Pattern, Invalid> {
    let sources = expectation.sought(expectation.expected.node())?;
    let patterns = sources
        .iter()
        .map(|source| pattern(source))
        .try_collect()
        .within("expected")?;
    Ok(Pattern {
        patterns,
        extract: expectation.extract,
    })
}

impl Evaluator for Pattern {
    fn evaluate(&self, submission: &Submission<'_>) -> Evaluation {
        let answer = match self.extract.answer_in(submission.text()) {
            Ok(answer) => answer,
            Err(reason) => return Mark::Wrong(reason).into(),
        };
        if self
            .patterns
            .iter()
            .any(|pattern| pattern.is_match(&searched(&answer, pattern.as_str())))
        {
            return Mark::Right.into();
        }
        let wanted = self
            .patterns
            .iter()
            .map(|pattern| clip(pattern.as_str()))
            .join(" or ");
        Mark::Wrong(format!("Expected the reply to match {wanted}")).into()
    }
}
