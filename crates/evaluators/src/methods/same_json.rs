//! `json_exact` and `json_subset`.

use guard_core::Guard;
use json::{Invalid, Value};

use super::expectation::{Expectation, Extract};
use crate::answer::AnswerKey;
use crate::check::{Evaluator, Submission};
use crate::findings::FieldFindings;
use crate::grade::{Evaluation, Grade, Mark};
use crate::near_miss::forgiving_entries;

#[derive(Debug)]
pub(super) struct SameJson {
    pub key: AnswerKey,
    extract: Extract,
}

pub(super) fn exact(expectation: Expectation<'_>) -> Result<SameJson, Invalid> {
    let expected = match expectation.expected.node().as_str() {
        Some(spelled_out) if spelled_out.trim_start().starts_with(['{', '[']) => {
            Value::parse(spelled_out)
                .map_err(|error| Invalid::at("expected", format!("not valid JSON: {error}")))?
        }
        _ => expectation.expected.clone(),
    };
    Ok(SameJson {
        key: AnswerKey::compile(&expected, expectation.terms)?,
        extract: expectation.extract,
    })
}

pub(super) fn subset(mut expectation: Expectation<'_>) -> Result<SameJson, Invalid> {
    expectation.terms.subset = true;
    exact(expectation)
}

impl SameJson {
    /// The error is why the reply is wrong.
    fn value_of(&self, submission: &Submission<'_>) -> Result<Value, String> {
        if self.extract.takes_all() {
            let no_text = || Guard::parse_only(None).failure_reason.unwrap_or_default();
            return submission.value.cloned().ok_or_else(no_text);
        }
        let parsed = Guard::parse_only(Some(&self.extract.answer_in(submission.text())?));
        parsed
            .parsed_output
            .ok_or(parsed.failure_reason.unwrap_or_default())
    }
}

impl Evaluator for SameJson {
    fn evaluate(&self, submission: &Submission<'_>) -> Evaluation {
        let given = match self.value_of(submission) {
            Ok(given) => given,
            Err(reason) => {
                return Evaluation::Graded(Grade {
                    mark: Mark::Wrong(reason),
                    ..self.unanswered()
                });
            }
        };
        let findings = FieldFindings::of(&self.key, &given, submission.forced_keys);
        let Some(first) = findings.differences.first() else {
            return Evaluation::Graded(findings.into_grade(Mark::Right));
        };
        let mark = Mark::Wrong(first.against_expected());
        let forgiven_by = forgiving_entries(&self.key, &findings, &given, submission.forced_keys);
        Evaluation::Graded(Grade {
            forgiven_by,
            ..findings.into_grade(mark)
        })
    }

    fn reads_json(&self) -> bool {
        self.extract.takes_all()
    }

    fn unanswered(&self) -> Grade {
        FieldFindings::of_nothing(&self.key).into_grade(Mark::Wrong(String::new()))
    }
}
