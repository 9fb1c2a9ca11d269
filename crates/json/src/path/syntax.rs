//! Reads the part of JSONPath that we walk ourselves. Whatever it does not take, the library accepts or refuses.

use crate::location::{Location, PathStep, bare_name};
use crate::value::Value;

/// RFC 9535 keeps indexes within what a float holds exactly.
const LONGEST_INDEX_DIGITS: usize = 15;

#[derive(Debug, Clone)]
pub(super) struct Segment {
    /// Whether it applies at every depth, as after `..`.
    pub descend: bool,
    pub selectors: Vec<Selector>,
}

/// What one step of a path takes.
#[derive(Debug, Clone)]
pub enum Selector {
    /// A member, by its key.
    Name(String),
    /// An item. A negative index counts from the end.
    Index(i64),
    /// Every child.
    Wildcard,
}

pub(super) enum Single<'p> {
    Name(&'p str),
    Index(i64),
}

#[inline]
fn index(text: &str) -> Option<(i64, &str)> {
    let (sign, unsigned) = text
        .strip_prefix('-')
        .map_or((1, text), |unsigned| (-1, unsigned));
    let (digits, rest) = unsigned.split_at(unsigned.bytes().take_while(u8::is_ascii_digit).count());
    let padded = digits.starts_with('0') && (digits.len() > 1 || sign < 0);
    let value = || {
        digits
            .bytes()
            .fold(0, |value, digit| value * 10 + i64::from(digit - b'0'))
    };
    (!padded && (1..=LONGEST_INDEX_DIGITS).contains(&digits.len())).then(|| (sign * value(), rest))
}

/// `.name` or `[index]`, with no allocation.
#[inline]
pub(super) fn single(text: &str) -> Option<(Single<'_>, &str)> {
    if let Some(after_dot) = text.strip_prefix('.') {
        return bare_name(after_dot).map(|(name, rest)| (Single::Name(name), rest));
    }
    let (index, rest) = index(text.strip_prefix('[')?)?;
    Some((Single::Index(index), rest.strip_prefix(']')?))
}

/// A name in single or double quotes. Its escapes are JSON's, but for the quote.
fn quoted_name(text: &str) -> Option<(String, &str)> {
    let quote = text
        .chars()
        .next()
        .filter(|quote| matches!(quote, '\'' | '"'))?;
    let mut characters = text[1..].chars();
    let mut json = String::from('"');
    loop {
        match characters.next()? {
            character if character == quote => break,
            '"' => json.push_str("\\\""),
            '\\' => match characters.next()? {
                '\'' if quote == '\'' => json.push('\''),
                '"' if quote == '\'' => return None,
                escaped => json.extend(['\\', escaped]),
            },
            character => json.push(character),
        }
    }
    let name = if json.contains(|character| character == '\\' || character < ' ') {
        Value::parse(&(json + "\""))
            .ok()?
            .node()
            .as_str()?
            .to_owned()
    } else {
        json.split_off(1)
    };
    Some((name, characters.as_str()))
}

fn bracketed(text: &str) -> Option<(Vec<Selector>, &str)> {
    let mut rest = text.strip_prefix('[')?;
    let mut selectors = Vec::new();
    loop {
        let start = rest.trim_start_matches(' ');
        let (selector, after) = start
            .strip_prefix('*')
            .map(|after| (Selector::Wildcard, after))
            .or_else(|| index(start).map(|(index, after)| (Selector::Index(index), after)))
            .or_else(|| quoted_name(start).map(|(name, after)| (Selector::Name(name), after)))?;
        selectors.push(selector);
        let after = after.trim_start_matches(' ');
        match after.strip_prefix(']') {
            Some(end) => return Some((selectors, end)),
            None => rest = after.strip_prefix(',')?,
        }
    }
}

fn segment(text: &str) -> Option<(Segment, &str)> {
    let descend = text.starts_with("..");
    let (selectors, rest) = match text.strip_prefix("..").or_else(|| text.strip_prefix('.')) {
        None => bracketed(text)?,
        Some(after) if descend && after.starts_with('[') => bracketed(after)?,
        Some(after) if after.starts_with('*') => (vec![Selector::Wildcard], &after[1..]),
        Some(after) => {
            bare_name(after).map(|(name, rest)| (vec![Selector::Name(name.to_owned())], rest))?
        }
    };
    Some((Segment { descend, selectors }, rest))
}

/// The leading segments that we can walk, and the text after them.
pub(super) fn segments(mut text: &str) -> (Vec<Segment>, &str) {
    let mut found = Vec::new();
    while let Some((segment, rest)) = segment(text) {
        found.push(segment);
        text = rest;
    }
    (found, text)
}

/// The valid spelling of a path that was written loosely: `$.ship-to`, `metrics.0.name`, `/metrics/0`.
pub(super) fn respell(text: &str) -> Option<String> {
    let text = text.trim();
    if text.contains(['?', '(', '@']) || text.matches('[').count() != text.matches(']').count() {
        return None;
    }
    let separators: &[char] = if text.starts_with('/') {
        &['/']
    } else {
        &['.', '[', ']']
    };
    let mut path = Location::default().to_string();
    for part in text
        .trim_start_matches('$')
        .split(separators)
        .filter(|part| !part.is_empty())
    {
        path += &match (part, part.parse::<i64>()) {
            ("*", _) => "[*]".to_owned(),
            (_, Ok(index)) => format!("[{index}]"),
            _ if part.contains([':', ',']) && text.contains('[') => return None,
            _ => PathStep::from(part.trim_matches(['\'', '"'])).to_string(),
        };
    }
    (path != "$").then_some(path)
}
