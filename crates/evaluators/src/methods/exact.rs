//! `exact`.

use json::Invalid;
use words::{clip, composed};

use super::expectation::Expectation;
use crate::check::{Evaluator, Submission};
use crate::grade::{Evaluation, Mark};

#[derive(Debug)]
pub(super) struct Exact(String);

pub(super) fn compile(expectation: &Expectation<'_>) -> Result<Exact, Invalid> {
    let text = expectation
        .expected
        .node()
        .as_text()
        .ok_or_else(|| expectation.needs("text"))?;
    Ok(Exact(composed(text).into_owned()))
}

impl Evaluator for Exact {
    fn evaluate(&self, submission: &Submission<'_>) -> Evaluation {
        let Self(expected) = self;
        let reply = submission.text();
        if composed(reply) == **expected {
            return Mark::Right.into();
        }
        let mut reason = format!("Expected '{}', but got '{}'", clip(expected), clip(reply));
        if reply.trim() == expected.trim() {
            reason += " (they differ only in white space)";
        }
        Mark::Wrong(reason).into()
    }
}
