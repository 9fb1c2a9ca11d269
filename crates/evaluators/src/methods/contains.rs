//! `contains`.

use json::{Invalid, Kind};
use words::{clip, listed};

use super::expectation::{Expectation, Extract};
use crate::check::{Evaluator, Submission};
use crate::grade::{Evaluation, Mark};
use crate::searching::{contains, searched};

#[derive(Debug)]
pub(super) struct Contains {
    /// Each part must be there, in one of its spellings.
    parts: Vec<Vec<String>>,
    extract: Extract,
}

pub(super) fn compile(expectation: Expectation<'_>) -> Result<Contains, Invalid> {
    let expected = expectation.expected.node();
    let parts = if expected.kind() == Kind::Array && expected.child_count() > 0 {
        expected
            .children()
            .map(|part| expectation.sought(part))
            .collect::<Result<_, _>>()?
    } else {
        vec![expectation.sought(expected)?]
    };
    Ok(Contains {
        parts,
        extract: expectation.extract,
    })
}

impl Evaluator for Contains {
    fn evaluate(&self, submission: &Submission<'_>) -> Evaluation {
        let answer = match self.extract.answer_in(submission.text()) {
            Ok(answer) => answer,
            Err(reason) => return Mark::Wrong(reason).into(),
        };
        for spellings in &self.parts {
            if spellings
                .iter()
                .any(|part| contains(&searched(&answer, part), part))
            {
                continue;
            }
            let wanted = match &spellings[..] {
                [only] => format!("'{}'", clip(only)),
                several => format!("one of {}", listed(several)),
            };
            return Mark::Wrong(format!("Expected the reply to contain {wanted}")).into();
        }
        Mark::Right.into()
    }
}
