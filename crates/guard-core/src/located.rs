//! Finds the bytes of a reply that a violation or a label is about.

use std::ops::Range;

use json::{Location, Value};

use crate::fault::Violation;
use crate::wrapper::unwrapped;

/// The codes of a key that should not be there. Its mark covers the key too.
const UNEXPECTED_KEY_CODES: [&str; 2] = ["additionalProperties", "unevaluatedProperties"];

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
            UNEXPECTED_KEY_CODES.contains(&violation.code.as_str()),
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
