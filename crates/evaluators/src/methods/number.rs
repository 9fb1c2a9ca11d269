//! `number`.

use bigdecimal::BigDecimal;
use json::{Invalid, Value};
use words::clip;

use super::expectation::Expectation;
use crate::check::{Evaluator, Submission};
use crate::grade::{Evaluation, Mark};

/// Subtracting a number with an absurd exponent would write out every digit.
const MOST_DECIMALS: u64 = 5000;

#[derive(Debug)]
pub(super) struct NearNumber {
    expected: BigDecimal,
    tolerance: BigDecimal,
}

pub(super) fn compile(expectation: &Expectation<'_>) -> Result<NearNumber, Invalid> {
    let expected = expectation
        .expected
        .node()
        .as_text()
        .and_then(decimal)
        .ok_or_else(|| expectation.needs("a number"))?;
    match decimal(&format!("{:e}", expectation.tolerance)) {
        Some(tolerance) if tolerance >= 0 => Ok(NearNumber {
            expected,
            tolerance,
        }),
        _ => Err(Invalid::at("tolerance", "must be 0 or more").within("grading")),
    }
}

impl Evaluator for NearNumber {
    fn evaluate(&self, submission: &Submission<'_>) -> Evaluation {
        let Self {
            expected,
            tolerance,
        } = self;
        let reply = submission.text();
        let actual = decimal(
            submission
                .value
                .map_or(reply, |value| value.node().source()),
        );
        if actual.is_some_and(|actual| (actual - expected).abs() <= *tolerance) {
            return Mark::Right.into();
        }
        let margin = if *tolerance == 0 {
            String::new()
        } else {
            format!(" ± {}", tolerance.to_plain_string())
        };
        Mark::Wrong(format!(
            "Expected the number {expected}{margin}, but got '{}'",
            clip(reply)
        ))
        .into()
    }
}

/// A JSON number, exactly.
fn decimal(text: &str) -> Option<BigDecimal> {
    let number: BigDecimal = Value::parse(text)
        .ok()?
        .node()
        .as_number()?
        .as_str()
        .parse()
        .ok()?;
    (number.fractional_digit_count().unsigned_abs() < MOST_DECIMALS).then_some(number)
}
