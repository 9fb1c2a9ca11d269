//! Numbers, compared in decimal and with all their digits.

use std::borrow::Cow;

use bigdecimal::BigDecimal;
use json::{Invalid, Value};

use crate::options::{DecimalMark, Tolerance};

/// Arithmetic on a number with an absurd exponent would write out every digit.
const MOST_DIGITS: usize = 5000;

fn decimal(json: &str) -> Option<BigDecimal> {
    if json.len() > MOST_DIGITS {
        return None;
    }
    let number: BigDecimal = json.parse().ok()?;
    (number.fractional_digit_count().unsigned_abs() < MOST_DIGITS as u64).then_some(number)
}

/// The one spelling of a JSON number's value.
pub(super) fn canonical(json: &str) -> Cow<'_, str> {
    if json.contains(['e', 'E']) {
        return match decimal(json) {
            Some(number) => number.normalized().to_plain_string().into(),
            None => json.into(),
        };
    }
    let mut shortest = json;
    if json.contains('.') {
        shortest = json.trim_end_matches('0').trim_end_matches('.');
    }
    if shortest == "-0" {
        "0".into()
    } else {
        shortest.into()
    }
}

pub(super) fn of_json(text: &str) -> Option<String> {
    let value = Value::parse(text).ok()?;
    Some(canonical(value.node().as_number()?.as_str()).into_owned())
}

/// A percentage keeps its sign, so that it equals only another.
pub(super) fn of_text(text: &str, mark: DecimalMark) -> Option<String> {
    let mark = match mark {
        DecimalMark::Point => '.',
        DecimalMark::Comma => ',',
    };
    let text = text.trim();
    let text = text.strip_suffix(['.', '。']).unwrap_or(text);
    let (amount, percent) = match text.strip_suffix(['%', '％']) {
        Some(amount) => (amount, "%"),
        None => (text, ""),
    };
    Some(canonical(&words::read_amount(amount, mark)?).into_owned() + percent)
}

pub(super) fn nearest_float(canonical: &str) -> f64 {
    canonical.trim_end_matches('%').parse().unwrap_or(f64::NAN)
}

/// A tolerance above zero.
#[derive(Debug, Clone)]
pub(crate) struct Margin {
    exact: BigDecimal,
    float: f64,
    /// Whether it is a share of the expected number.
    is_relative: bool,
}

impl Margin {
    pub(crate) fn of(tolerance: &Tolerance) -> Result<Option<Self>, Invalid> {
        let (share_or_size, is_relative) = match tolerance {
            Tolerance::Absolute(size) => (format!("{size:e}"), false),
            Tolerance::Percent(text) => match text.trim().strip_suffix('%') {
                Some(percent) => (format!("{}e-2", percent.trim()), true),
                None => (String::new(), true),
            },
        };
        match (decimal(&share_or_size), share_or_size.parse::<f64>()) {
            (Some(exact), Ok(float)) if float >= 0.0 => Ok((float > 0.0).then_some(Self {
                exact,
                float,
                is_relative,
            })),
            _ => Err(Invalid::at(
                "tolerance",
                "must be 0 or more: a number, or a percentage such as 1%",
            )),
        }
    }

    /// False only if floats show beyond their rounding that the numbers are too far apart.
    #[inline]
    pub(super) fn may_hold(&self, expected: f64, given: f64) -> bool {
        let allowed = if self.is_relative {
            self.float * expected.abs()
        } else {
            self.float
        };
        let rounding = 1e-12 * (expected.abs() + given.abs() + allowed);
        let is_too_far = (expected - given).abs() > allowed + rounding;
        !is_too_far
    }

    pub(super) fn holds(&self, expected: &str, given: &str) -> bool {
        if expected.ends_with('%') != given.ends_with('%') {
            return false;
        }
        let [Some(expected), Some(given)] =
            [expected, given].map(|text| decimal(text.trim_end_matches('%')))
        else {
            return false;
        };
        let distance = (given - &expected).abs();
        if self.is_relative {
            distance <= &self.exact * expected.abs()
        } else {
            distance <= self.exact
        }
    }
}

/// `0.01`, or `1%`.
impl std::fmt::Display for Margin {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.is_relative {
            write!(
                out,
                "{}%",
                (&self.exact * BigDecimal::from(100))
                    .normalized()
                    .to_plain_string()
            )
        } else {
            out.write_str(&self.exact.to_plain_string())
        }
    }
}
