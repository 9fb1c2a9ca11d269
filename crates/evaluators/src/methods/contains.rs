//! `contains`.

use json::{Invalid, Kind};
use words::{clip, cuts_number};

use super::expectation::{Expectation, searched};
use crate::check::{Evaluator, Submission};
use crate::grade::{Evaluation, Mark};

#[derive(Debug)]
pub(super) struct Contains(Vec<String>);

pub(super) fn compile(expectation: &Expectation<'_>) -> Result<Contains, Invalid> {
    let expected = expectation.expected.node();
    if expected.kind() == Kind::Array && expected.child_count() > 0 {
        let parts = expected.children().map(|part| expectation.sought(part));
        return parts.collect::<Result<_, _>>().map(Contains);
    }
    Ok(Contains(vec![expectation.sought(expected)?]))
}

impl Evaluator for Contains {
    fn evaluate(&self, submission: &Submission<'_>) -> Evaluation {
        for part in &self.0 {
            if !contains(&searched(submission.text(), part), part) {
                return Mark::Wrong(format!("Expected the reply to contain '{}'", clip(part)))
                    .into();
            }
        }
        Mark::Right.into()
    }
}

/// Whether `part` occurs, and not as a piece of another number: 15 is in neither 150 nor 15.5, but it is in 15.00.
fn contains(text: &str, part: &str) -> bool {
    let mut from = 0;
    while let Some(found) = text[from..].find(part) {
        let (before, rest) = text.split_at(from + found);
        let end = before.len() + part.len() + trailing_zeros(part, &rest[part.len()..]);
        if !cuts_number(before, rest) && !cuts_number(&text[..end], &text[end..]) {
            return true;
        }
        from = text.ceil_char_boundary(before.len() + 1);
    }
    false
}

/// How many bytes of `after` only add zeros to the decimals of the number that `part` ends in.
fn trailing_zeros(part: &str, after: &str) -> usize {
    let before_digits = part.trim_end_matches(|last: char| last.is_ascii_digit());
    if before_digits.len() == part.len() {
        return 0;
    }
    // The point of `No.5` is no decimal point.
    let has_decimals = before_digits
        .strip_suffix('.')
        .is_some_and(|whole| !whole.ends_with(char::is_alphabetic));
    let decimals = if has_decimals {
        Some(after)
    } else {
        after.strip_prefix('.')
    };
    match decimals {
        Some(decimals) if decimals.starts_with('0') => {
            after.len() - decimals.trim_start_matches('0').len()
        }
        _ => 0,
    }
}
