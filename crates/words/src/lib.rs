//! Small helpers for messages that stay short and point to the likely slip.

mod amount;
mod numerals;
mod scripts;

use std::borrow::Cow;

use itertools::Itertools;

pub use amount::read_amount;
pub use numerals::{cuts_number, starts_amount};
pub use scripts::is_unspaced;

const CLIP_CHARACTERS: usize = 80;
const LISTED_NAMES: usize = 12;
/// A search for the nearest name stops here, so that a huge object does not make each message slow.
const SEARCHED_NAMES: usize = 100;

/// The text, cut to a length that fits in a message.
pub fn clip(text: &str) -> Cow<'_, str> {
    clip_to(text, CLIP_CHARACTERS)
}

/// The text, cut to so many characters.
pub fn clip_to(text: &str, characters: usize) -> Cow<'_, str> {
    text.char_indices()
        .nth(characters)
        .map_or(text.into(), |(end, _)| format!("{}…", &text[..end]).into())
}

/// The text in Unicode's composed form (NFC), in which canonically equivalent spellings are equal.
pub fn composed(text: &str) -> Cow<'_, str> {
    if text.is_ascii() {
        text.into()
    } else {
        icu_normalizer::ComposingNormalizerBorrowed::new_nfc().normalize(text)
    }
}

/// The text with its full-width and half-width forms and its ligatures spelt the usual way. NFKC would do that, but
/// would also turn `10²` into `102`.
pub fn usual_width(text: &str) -> Cow<'_, str> {
    let is_variant = |character| matches!(character, '\u{ff00}'..='\u{ffef}' | 'ﬀ'..='ﬆ');
    if text.is_ascii() || !text.contains(is_variant) {
        return composed(text);
    }
    let compatibility = icu_normalizer::ComposingNormalizerBorrowed::new_nfkc();
    let mut usual = String::new();
    for character in text.chars() {
        if is_variant(character) {
            usual.extend(compatibility.normalize_iter([character].into_iter()));
        } else {
            usual.push(character);
        }
    }
    composed(&usual).into_owned().into()
}

/// A name without its letter case and its separators.
fn fold(name: &str) -> String {
    let mut folded = clip(name).to_lowercase();
    folded.retain(|character| !matches!(character, '_' | '-' | ' '));
    folded
}

/// [`nearest`], where the name is then refused, so that a likeness is not enough.
pub fn slip_for<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let meant = nearest(name, known)?;
    let allowed = match meant.len() {
        0..=3 => 0,
        4..=9 => 1,
        _ => 2,
    };
    (strsim::osa_distance(&fold(name), &fold(meant)) <= allowed).then_some(meant)
}

/// The known name that `name` is most likely a slip for.
pub fn nearest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let folded = fold(name);
    let length = folded.chars().count();
    let allowed = (length / 3).min(3);
    let close = |candidate: &'a str| {
        let other = (candidate.len().abs_diff(name.len()) <= 9).then(|| fold(candidate))?;
        let may_be_close = other.chars().count().abs_diff(length) <= allowed;
        may_be_close
            .then(|| (strsim::osa_distance(&folded, &other), candidate))
            .filter(|(distance, _)| *distance <= allowed)
    };
    known
        .into_iter()
        .take(SEARCHED_NAMES)
        .filter_map(close)
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, name)| name)
}

/// `'a', 'b', 'c'`, with `and 5 more` if there are many.
pub fn listed<T: AsRef<str>>(names: impl IntoIterator<Item = T>) -> String {
    let mut names = names.into_iter();
    let shown = names
        .by_ref()
        .take(LISTED_NAMES)
        .map(|name| format!("'{}'", clip(name.as_ref())))
        .join(", ");
    let more = match names.size_hint() {
        (least, Some(most)) if least == most => most,
        _ => names.count(),
    };
    if more > 0 {
        format!("{shown} and {more} more")
    } else {
        shown
    }
}

/// `unknown key 'x'; did you mean 'y'?`, or else the names that are known.
pub fn unknown<'a>(
    what: &str,
    name: &str,
    known: impl IntoIterator<Item = &'a str> + Clone,
) -> String {
    match (nearest(name, known.clone()), listed(known)) {
        (Some(meant), _) => format!("unknown {what} '{}'; did you mean '{meant}'?", clip(name)),
        (None, all) if all.is_empty() => format!("unknown {what} '{}'", clip(name)),
        (None, all) => format!("unknown {what} '{}'; expected one of {all}", clip(name)),
    }
}

/// `1 case`, `2 cases`, `2 replies`.
pub fn count(number: impl TryInto<u64>, noun: &str) -> String {
    match (
        number.try_into().unwrap_or(u64::MAX),
        noun.strip_suffix('y')
            .filter(|stem| !stem.ends_with(['a', 'e'])),
    ) {
        (1, _) => format!("1 {noun}"),
        (number, Some(stem)) => format!("{number} {stem}ies"),
        (number, None) => format!("{number} {noun}s"),
    }
}

/// The line and the column, both from 1, of a byte offset. Columns count characters.
pub fn line_and_column(text: &str, offset: usize) -> (usize, usize) {
    let before = &text[..text.floor_char_boundary(offset)];
    let line_start = before.rfind('\n').map_or(0, |newline| newline + 1);
    (
        memchr::memchr_iter(b'\n', before.as_bytes()).count() + 1,
        before[line_start..].chars().count() + 1,
    )
}
