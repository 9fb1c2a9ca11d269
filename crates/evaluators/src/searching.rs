//! Looking for a text or a pattern in a reply.

use std::borrow::Cow;
use std::sync::{Arc, LazyLock};

use guard_core::{after_reasoning, names_reasoning_tag};
use json::{Cache, Invalid};
use regex::Regex;
use words::{composed, cuts_number};

/// The part of a reply to search. What a model weighed while it reasoned is not its answer, unless the case asks about
/// the reasoning block itself.
pub(crate) fn searched<'r>(reply: &'r str, sought: &str) -> Cow<'r, str> {
    composed(if names_reasoning_tag(sought) {
        reply
    } else {
        after_reasoning(reply)
    })
}

/// A suite's pattern is compiled once, and not for each of its cases.
pub(crate) fn pattern(source: &str) -> Result<Arc<Regex>, Invalid> {
    static COMPILED: LazyLock<Cache<Arc<Regex>>> = LazyLock::new(Cache::default);
    COMPILED.get_or_make(source, || {
        Regex::new(&composed(source))
            .map(Arc::new)
            .map_err(Invalid::new)
    })
}

/// Whether `part` occurs, and not as a piece of another number: 15 is in neither 150 nor 15.5, but it is in 15.00.
pub(crate) fn contains(text: &str, part: &str) -> bool {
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
