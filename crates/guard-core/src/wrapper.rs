//! What models put round their JSON: a reasoning block before it, and a Markdown fence.

use std::ops::Range;

use json::{SyntaxCause, Value};

use crate::fault::Fault;

pub(crate) const REASONING_TAGS: [(&str, &str); 3] = [
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("<reasoning>", "</reasoning>"),
];

/// JSON's own, which has no form feed.
pub(crate) const WHITE_SPACE: [char; 4] = [' ', '\t', '\n', '\r'];

pub(crate) fn first_visible(text: &str) -> usize {
    text.len() - text.trim_start_matches(WHITE_SPACE).len()
}

/// What is left of a reply without a leading reasoning block and a fence round all the rest.
pub(crate) fn unwrapped(reply: &str, mut removed: impl FnMut(Fault, usize)) -> Range<usize> {
    let mut start = first_visible(reply);
    if let Some(end) = reasoning_end(reply) {
        removed(Fault::ReasoningRemoved, start);
        start = end + first_visible(&reply[end..]);
    }
    let Some(inside) = inside_fence(reply[start..].trim_end_matches(WHITE_SPACE)) else {
        return start..reply.len();
    };
    removed(Fault::FenceRemoved, start);
    start + inside.start..start + inside.end
}

pub(crate) fn without_wrapper(reply: &str) -> &str {
    reply[unwrapped(reply, |_, _| ())].trim_matches(WHITE_SPACE)
}

/// What follows the reasoning blocks that a reply starts with. One that is never closed leaves nothing.
pub fn after_reasoning(reply: &str) -> &str {
    let is_open = |text: &str| {
        REASONING_TAGS
            .iter()
            .any(|(open, _)| text.trim_start_matches(WHITE_SPACE).starts_with(open))
    };
    let mut rest = reply;
    loop {
        match reasoning_end(rest) {
            Some(end) => rest = rest[end..].trim_start_matches(WHITE_SPACE),
            None if is_open(rest) => return "",
            None => return rest,
        }
        if !is_open(rest) {
            return rest;
        }
    }
}

/// Where the reasoning block ends that the reply starts with.
fn reasoning_end(reply: &str) -> Option<usize> {
    let visible = reply.trim_matches(WHITE_SPACE);
    if let Some((_, close)) = REASONING_TAGS
        .iter()
        .find(|(open, _)| visible.starts_with(open))
    {
        return Some(reply.find(close)? + close.len());
    }
    // Some chat templates write the opening tag themselves, so that only the closing one is in the reply.
    let (at, open, close) = REASONING_TAGS
        .iter()
        .filter_map(|(open, close)| Some((reply.find(close)?, open, close)))
        .min()?;
    if reply[..at].contains(open) {
        return None;
    }
    // The tag is only text if it stands inside a string of JSON that the reply starts with.
    let before = reply[..at].trim_start_matches(WHITE_SPACE);
    let unfenced = before.trim_start_matches(['`', '~']);
    let json = if unfenced.len() < before.len() {
        &unfenced[language_end(unfenced)..]
    } else {
        before
    };
    let read = |text: &str| Value::parse(text).err().map(|error| error.cause);
    let is_cut = read(json) == Some(SyntaxCause::Truncated);
    let is_inside_string = is_cut && read(&format!("{json}<")) == Some(SyntaxCause::Truncated);
    if is_inside_string {
        None
    } else {
        Some(at + close.len())
    }
}

fn inside_fence(text: &str) -> Option<Range<usize>> {
    let mark = text
        .chars()
        .next()
        .filter(|mark| matches!(mark, '`' | '~'))?;
    let fence = &text[..text.len() - text.trim_start_matches(mark).len()];
    // As in Markdown, the closing fence may be the longer one.
    let inside = text[fence.len()..]
        .strip_suffix(fence)
        .filter(|_| fence.len() >= 3)?
        .trim_end_matches(mark);
    Some(fence.len() + language_end(inside)..fence.len() + inside.len())
}

/// Where the name of a fence's language ends. What could be a value, or the start of one, is never taken for a name.
fn language_end(inside: &str) -> usize {
    let named = inside.trim_start_matches([' ', '\t']);
    let rest = named.trim_start_matches(|next: char| {
        next.is_ascii_alphanumeric() || matches!(next, '-' | '+' | '_')
    });
    let name = &named[..named.len() - rest.len()];
    let is_language = name.starts_with(|first: char| first.is_ascii_alphabetic())
        && !matches!(name, "true" | "false" | "null")
        && !rest.trim_ascii().is_empty();
    if is_language {
        inside.len() - rest.len()
    } else {
        0
    }
}

/// Whether a text names the tag of a reasoning block.
pub fn names_reasoning_tag(text: &str) -> bool {
    REASONING_TAGS
        .iter()
        .any(|(open, _)| text.contains(&open[1..]))
}
