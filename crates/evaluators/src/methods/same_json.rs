//! `json_exact` and `json_subset`.

use guard_core::Guard;
use json::{Invalid, JsonPath, Value, Within};

use super::expectation::Expectation;
use crate::check::{Evaluator, Submission};
use crate::diff::Differ;
use crate::fields;
use crate::grade::{Evaluation, Grade, Mark};

#[derive(Debug)]
pub(super) struct SameJson {
    expected: Value,
    ignore: Vec<JsonPath>,
    subset: bool,
    missing_is_null: bool,
}

pub(super) fn exact(expectation: &Expectation<'_>) -> Result<SameJson, Invalid> {
    let expected = match expectation.expected.node().as_str() {
        Some(spelled_out) if spelled_out.trim_start().starts_with(['{', '[']) => {
            Value::parse(spelled_out)
                .map_err(|error| Invalid::at("expected", format!("not valid JSON: {error}")))?
        }
        _ => expectation.expected.clone(),
    };
    let mut ignore = Vec::new();
    for (position, path) in expectation.ignore.iter().enumerate() {
        let path = JsonPath::parse(path).map_err(Invalid::from);
        ignore.push(path.within(position).within("ignore").within("grading")?);
    }
    Ok(SameJson {
        expected,
        ignore,
        subset: false,
        missing_is_null: expectation.missing_is_null,
    })
}

pub(super) fn subset(expectation: &Expectation<'_>) -> Result<SameJson, Invalid> {
    Ok(SameJson {
        subset: true,
        ..exact(expectation)?
    })
}

impl Evaluator for SameJson {
    fn evaluate(&self, submission: &Submission<'_>) -> Evaluation {
        let Some(actual) = submission.value else {
            let reason = Guard::parse_only(None).failure_reason;
            return Mark::Wrong(reason.unwrap_or_default()).into();
        };
        let mut comparison = Differ::new(
            &self.expected,
            actual,
            &self.ignore,
            self.subset,
            self.missing_is_null,
        );
        comparison.forced_keys = submission.forced_keys;
        let differences = comparison.differences();
        let mark = match differences.first() {
            Some(first) => Mark::Wrong(first.against_expected()),
            None => Mark::Right,
        };
        Evaluation::Graded(Grade {
            mark,
            fields: fields::accuracy(&comparison, &differences),
            differences,
        })
    }

    fn reads_json(&self) -> bool {
        true
    }
}
