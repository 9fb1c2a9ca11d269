//! The `parse` layer: the reply is exactly one JSON value. When it is not, this names what the model did instead.
//!
//! Nothing is searched for or mended. Even `unwrap` only removes a wrapper round the whole reply.

use std::ops::Range;

use jiter::{Jiter, JiterResult, Peek};
use json::{Location, Step, SyntaxCause, SyntaxError, Value};

use crate::fault::Fault;
use crate::{GuardrailResult, Violation, limits};

const REASONING_TAGS: [(&str, &str); 3] = [
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("<reasoning>", "</reasoning>"),
];
/// JSON's own, which has no form feed.
const WHITE_SPACE: [char; 4] = [' ', '\t', '\n', '\r'];

#[inline]
pub(crate) fn check(
    reply: Option<&str>,
    unwrap: bool,
    verdict: &mut GuardrailResult,
) -> Option<Value> {
    let Some(reply) = reply else {
        verdict.violations.push(violation(Fault::NoReply, "", 0));
        return None;
    };
    if reply.len() > limits::REPLY_BYTES {
        verdict.violations.push(violation(
            Fault::OverLimit(SyntaxCause::TooLong(limits::REPLY_BYTES)),
            reply,
            0,
        ));
        return None;
    }
    let mut body = 0..reply.len();
    if unwrap {
        body = unwrapped(reply, |wrapper, offset| {
            verdict.warnings.push(violation(wrapper, reply, offset))
        });
    }
    let text = &reply[body.clone()];
    let failed = |error| {
        let (fault, offset) = diagnose(text, error);
        let is_repeated_key = matches!(fault, Fault::DuplicateKey(_));
        let mut found = violation(fault, reply, body.start + offset);
        if is_repeated_key {
            found.path = member_at(text, offset).to_string();
        }
        verdict.violations.push(found);
    };
    Value::parse(text).map_err(failed).ok()
}

#[cold]
fn violation(fault: Fault, reply: &str, offset: usize) -> Violation {
    let (line, column) = words::line_and_column(reply, offset);
    Violation {
        line: Some(line),
        column: Some(column),
        ..fault.at(&Location::default())
    }
}

/// The place of the first member whose value starts at or after `offset`. The text is sound JSON up to there.
#[cold]
fn member_at(text: &str, offset: usize) -> Location {
    fn search(
        tokens: &mut Jiter<'_>,
        first: Peek,
        offset: usize,
        steps: &mut Vec<Step>,
    ) -> JiterResult<bool> {
        if tokens.current_index() >= offset {
            return Ok(true);
        }
        match first {
            Peek::Object => {
                let mut next = tokens.known_object()?.map(Step::from);
                while let Some(key) = next {
                    steps.push(key);
                    let first = tokens.peek()?;
                    if search(tokens, first, offset, steps)? {
                        return Ok(true);
                    }
                    steps.pop();
                    next = tokens.next_key()?.map(Step::from);
                }
            }
            Peek::Array => {
                let mut next = tokens.known_array()?;
                for position in 0.. {
                    let Some(first) = next else { break };
                    steps.push(Step::Index(position));
                    if search(tokens, first, offset, steps)? {
                        return Ok(true);
                    }
                    steps.pop();
                    next = tokens.array_step()?;
                }
            }
            _ => tokens.known_skip(first)?,
        }
        Ok(false)
    }
    let mut tokens = Jiter::new(text.as_bytes());
    let mut steps = Vec::new();
    match tokens
        .peek()
        .and_then(|first| search(&mut tokens, first, offset, &mut steps))
    {
        Ok(true) => Location(steps),
        _ => Location::default(),
    }
}

fn first_visible(text: &str) -> usize {
    text.len() - text.trim_start_matches(WHITE_SPACE).len()
}

/// What is left of a reply without a leading reasoning block and a fence round all the rest.
fn unwrapped(reply: &str, mut removed: impl FnMut(Fault, usize)) -> Range<usize> {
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

#[cold]
fn diagnose(text: &str, SyntaxError { cause, offset }: SyntaxError) -> (Fault, usize) {
    let start = first_visible(text);
    let visible = &text[start..];
    let starts_value = match visible.as_bytes() {
        [b'{' | b'[' | b'"' | b'0'..=b'9', ..] | [b'-', b'0'..=b'9', ..] => true,
        // Prose can begin with a whole word such as `null`, or with its letters: `nullable`.
        _ => cause == SyntaxCause::ExtraData && !text[..offset].ends_with(char::is_alphabetic),
    };
    if !starts_value {
        return (what_came_instead(visible), start);
    }
    let fault = match cause {
        SyntaxCause::ExtraData => Fault::TextAfter,
        SyntaxCause::Truncated => Fault::Truncated,
        SyntaxCause::DuplicateKey(_) => Fault::DuplicateKey(cause),
        SyntaxCause::TooDeep | SyntaxCause::TooLong(_) => Fault::OverLimit(cause),
        _ => Fault::InvalidJson(cause),
    };
    (fault, offset)
}

fn what_came_instead(text: &str) -> Fault {
    if text.is_empty() {
        Fault::EmptyReply
    } else if text.starts_with("```") || text.starts_with("~~~") {
        Fault::CodeFence
    } else if REASONING_TAGS
        .iter()
        .any(|(open, close)| text.starts_with(open) || text.contains(close))
    {
        Fault::ReasoningPrefix
    } else if text.contains(['{', '[']) {
        Fault::TextBefore
    } else {
        Fault::InvalidJson(SyntaxCause::ExpectingValue)
    }
}

/// A reply made ready for finding the bytes that its violations are about.
pub struct Located<'r> {
    reply: &'r str,
    /// Where the JSON starts in the reply.
    start: usize,
    value: Option<Value>,
}

impl<'r> Located<'r> {
    /// A fence or a reasoning block round the JSON is looked through.
    pub fn new(reply: &'r str) -> Self {
        let body = unwrapped(reply, |_, _| ());
        Self {
            reply,
            start: body.start,
            value: Value::parse(&reply[body]).ok(),
        }
    }

    pub(crate) fn into_value(self) -> Option<Value> {
        self.value
    }

    pub(crate) fn bytes_of(&self, violation: &Violation) -> Range<usize> {
        if let (Some(line), Some(column)) = (violation.line, violation.column) {
            return self.word_at(line, column);
        }
        self.bytes(
            &violation.location(),
            violation.span,
            violation.code.ends_with("Properties"),
        )
    }

    /// The bytes of the reply that hold these code points of the string at `location`. In a reply that is not JSON,
    /// they count from its start.
    pub fn bytes_of_span(&self, location: &Location, span: [usize; 2]) -> Range<usize> {
        let byte = |position| {
            self.reply
                .char_indices()
                .nth(position)
                .map_or(self.reply.len(), |(byte, _)| byte)
        };
        if self.value.is_some() {
            self.bytes(location, Some(span), false)
        } else {
            byte(span[0])..byte(span[1])
        }
    }

    fn bytes(&self, location: &Location, span: Option<[usize; 2]>, with_key: bool) -> Range<usize> {
        let Some(value) = &self.value else {
            return 0..0;
        };
        let (node, arrived) = value.node().nearest(location);
        let span = match span {
            Some([from, to]) if arrived && node.as_str().is_some() => {
                node.offset() + byte_in_string(node.source(), from)
                    ..node.offset() + byte_in_string(node.source(), to)
            }
            // The key is missing, so the mark goes on the bracket that should hold it.
            _ if !arrived && node.is_container() => node.offset()..node.offset() + 1,
            _ if with_key => node.key_offset()..node.span().end,
            _ => node.span(),
        };
        self.start + span.start..self.start + span.end
    }

    fn word_at(&self, line: usize, column: usize) -> Range<usize> {
        let line_start: usize = self
            .reply
            .split_inclusive('\n')
            .take(line.saturating_sub(1))
            .map(str::len)
            .sum();
        let bytes = |text: &str, characters| {
            text.chars()
                .take(characters)
                .map(char::len_utf8)
                .sum::<usize>()
        };
        let start = line_start + bytes(&self.reply[line_start..], column.saturating_sub(1));
        let rest = &self.reply[start..];
        let word = rest
            .chars()
            .take(40)
            .take_while(|next| !next.is_whitespace() && !",:{}[]".contains(*next))
            .count();
        start..start + bytes(rest, word.max(1))
    }
}

/// The byte of a JSON string, quotes and escapes included, at which its code point number `position` starts.
fn byte_in_string(source: &str, position: usize) -> usize {
    let width = |rest: &str| match rest.as_bytes() {
        [
            b'\\',
            b'u',
            b'd' | b'D',
            b'8' | b'9' | b'a' | b'b' | b'A' | b'B',
            ..,
        ] => 12,
        [b'\\', b'u', ..] => 6,
        [b'\\', ..] => 2,
        _ => rest.chars().next().map_or(0, char::len_utf8),
    };
    (0..position.min(source.len())).fold(1, |at, _| at + width(&source[at..]))
}
