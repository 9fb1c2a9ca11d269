//! Builds a tree from RFC 8259 text. jiter reads the tokens; this adds the checks that it leaves out.

use jiter::{Jiter, JiterError, JiterErrorType, JsonErrorType, Peek};
use words::clip;

use crate::limits;
use crate::node::Node;
use crate::tree::{Extent, Kind, SMALL_OBJECT, Tree, TreeSlot};

/// Why a text is not one JSON value, and where.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{cause}")]
pub struct SyntaxError {
    /// What is wrong.
    pub cause: SyntaxCause,
    /// The byte at which it went wrong.
    pub offset: usize,
}

/// The ways in which a text fails to be JSON. No message holds a position, so that they can be counted.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "each message says it")]
#[non_exhaustive]
pub enum SyntaxCause {
    #[error("Expecting value")]
    ExpectingValue,
    #[error("Expecting ':' after a key")]
    ExpectingColon,
    #[error("Expecting ',' or a closing bracket")]
    ExpectingComma,
    #[error("Expecting a key in double quotes")]
    ExpectingKey,
    #[error("Trailing comma")]
    TrailingComma,
    #[error("Invalid escape in a string")]
    InvalidEscape,
    #[error("Half a surrogate pair in a string")]
    LoneSurrogate,
    #[error("Control character in a string")]
    ControlCharacter,
    #[error("Invalid number")]
    InvalidNumber,
    #[error("Number out of range")]
    NumberOutOfRange,
    #[error("NaN and Infinity are not JSON")]
    NotFinite,
    #[error("Extra data after the value")]
    ExtraData,
    #[error("Text ends before the value is complete")]
    Truncated,
    #[error("Duplicate key '{}'", clip(.0))]
    DuplicateKey(String),
    #[error("Nested deeper than {} levels", limits::DEPTH)]
    TooDeep,
    #[error("Longer than {} MiB", .0 >> 20)]
    TooLong(usize),
}

/// How far ahead a backslash is looked at, to tell whether the next string holds it.
const NEAR_BYTES: usize = 128;

/// Boxed, so that the results on the hot path stay small.
type Parsed<T> = Result<T, Box<SyntaxError>>;

#[cold]
fn fail(cause: SyntaxCause, offset: usize) -> Box<SyntaxError> {
    Box::new(SyntaxError { cause, offset })
}

impl From<JiterError> for Box<SyntaxError> {
    #[cold]
    fn from(error: JiterError) -> Self {
        use JsonErrorType::*;
        let JiterErrorType::JsonError(kind) = error.error_type else {
            return fail(SyntaxCause::ExpectingValue, error.index);
        };
        let cause = match kind {
            EofWhileParsingList
            | EofWhileParsingObject
            | EofWhileParsingString
            | EofWhileParsingValue => SyntaxCause::Truncated,
            ExpectedColon => SyntaxCause::ExpectingColon,
            ExpectedListCommaOrEnd | ExpectedObjectCommaOrEnd => SyntaxCause::ExpectingComma,
            KeyMustBeAString => SyntaxCause::ExpectingKey,
            TrailingComma => SyntaxCause::TrailingComma,
            InvalidEscape => SyntaxCause::InvalidEscape,
            InvalidUnicodeCodePoint
            | LoneLeadingSurrogateInHexEscape
            | UnexpectedEndOfHexEscape => SyntaxCause::LoneSurrogate,
            ControlCharacterWhileParsingString => SyntaxCause::ControlCharacter,
            InvalidNumber => SyntaxCause::InvalidNumber,
            NumberOutOfRange => SyntaxCause::NumberOutOfRange,
            TrailingCharacters => SyntaxCause::ExtraData,
            _ => SyntaxCause::ExpectingValue,
        };
        fail(cause, error.index)
    }
}

pub(crate) fn parse(source: &str, max_depth: usize) -> Result<Tree, SyntaxError> {
    if source.len() > limits::FILE_BYTES {
        return Err(SyntaxError {
            cause: SyntaxCause::TooLong(limits::FILE_BYTES),
            offset: 0,
        });
    }
    let next_backslash = backslash_from(source, 0);
    let room_for_decoded = if next_backslash < source.len() {
        source.len()
    } else {
        0
    };
    let mut text = String::with_capacity(source.len() + room_for_decoded);
    text.push_str(source);
    let likely_slots = (source.len() / 24).min(1 << 16) + 2;
    let mut builder = Builder {
        source,
        tokens: Jiter::new(source.as_bytes()),
        tree: Tree {
            text,
            slots: Vec::with_capacity(likely_slots),
            by_key: Vec::new(),
        },
        open: Vec::with_capacity(likely_slots.min(32)),
        next_backslash,
        decoder: Vec::new(),
    };
    match builder.root(max_depth) {
        Ok(()) => Ok(builder.tree),
        Err(error) => Err(SyntaxError {
            offset: source.floor_char_boundary(error.offset),
            ..*error
        }),
    }
}

fn backslash_from(source: &str, start: usize) -> usize {
    memchr::memchr(b'\\', &source.as_bytes()[start..]).map_or(usize::MAX, |found| start + found)
}

struct Builder<'s> {
    source: &'s str,
    tokens: Jiter<'s>,
    tree: Tree,
    /// The finished children of the containers that are still open.
    open: Vec<TreeSlot>,
    /// A string that ends before this offset needs no decoding.
    next_backslash: usize,
    decoder: Vec<u8>,
}

impl Builder<'_> {
    fn root(&mut self, max_depth: usize) -> Parsed<()> {
        let first = self.tokens.peek()?;
        self.value(first, Extent::default(), max_depth)?;
        self.tokens.finish()?;
        self.tree.slots.append(&mut self.open);
        Ok(())
    }

    #[inline(always)]
    fn value(&mut self, first: Peek, key: Extent, depth_left: usize) -> Parsed<()> {
        let offset = self.tokens.current_index();
        let (kind, content) = match first {
            Peek::String => (Kind::String, self.string(offset)?),
            Peek::Object | Peek::Array if depth_left == 0 => {
                return Err(fail(SyntaxCause::TooDeep, offset));
            }
            Peek::Object => (Kind::Object, self.object(depth_left - 1)?),
            Peek::Array => (Kind::Array, self.array(depth_left - 1)?),
            _ => (
                self.literal(first, offset)?,
                Extent::new(offset, self.tokens.current_index() - offset),
            ),
        };
        self.open.push(TreeSlot {
            key,
            content,
            offset: offset as u32,
            kind,
        });
        Ok(())
    }

    fn literal(&mut self, first: Peek, offset: usize) -> Parsed<Kind> {
        let read = match first {
            Peek::Null => self.tokens.known_null().map(|()| Kind::Null),
            Peek::True | Peek::False => self.tokens.known_bool(first).map(|_| Kind::Bool),
            _ => self.tokens.known_number_bytes(first).map(|_| Kind::Number),
        };
        let kind = read.map_err(|error| self.literal_error(error.into(), offset))?;
        let written = &self.source[offset..self.tokens.current_index()];
        let has_exponent = kind == Kind::Number && written.bytes().any(|byte| byte | 0x20 == b'e');
        if has_exponent && written.parse::<f64>().is_ok_and(f64::is_infinite) {
            return Err(fail(SyntaxCause::NumberOutOfRange, offset));
        }
        Ok(kind)
    }

    #[cold]
    fn literal_error(&self, error: Box<SyntaxError>, offset: usize) -> Box<SyntaxError> {
        let rest = self.source[offset..].trim_start_matches('-');
        match error.cause {
            _ if rest.starts_with("NaN") || rest.starts_with("Infinity") => {
                fail(SyntaxCause::NotFinite, offset)
            }
            SyntaxCause::Truncated => error,
            cause => fail(cause, offset),
        }
    }

    #[inline(always)]
    fn string(&mut self, offset: usize) -> Parsed<Extent> {
        let is_near = self.next_backslash.wrapping_sub(offset + 1) < NEAR_BYTES;
        if is_near
            && memchr::memchr(
                b'"',
                &self.source.as_bytes()[offset + 1..self.next_backslash],
            )
            .is_none()
        {
            return self.escaped_string(offset);
        }
        let len = self.tokens.known_bytes()?.len();
        self.decoded(Extent::new(offset + 1, len))
    }

    /// A string that is known to have escapes is read once, not measured first. A logged reply is such a string.
    #[inline(never)]
    fn escaped_string(&mut self, offset: usize) -> Parsed<Extent> {
        let start = self.tree.text.len();
        match self.tokens.known_str() {
            Ok(decoded) => self.tree.text.push_str(decoded),
            // Measuring comes first for any other string, so its error is the one to report.
            Err(error) => {
                let measured = Jiter::new(&self.source.as_bytes()[offset..])
                    .known_bytes()
                    .err();
                return Err(measured
                    .map_or(error, |first| JiterError {
                        index: offset + first.index,
                        ..first
                    })
                    .into());
            }
        }
        self.next_backslash = backslash_from(self.source, self.tokens.current_index());
        Ok(Extent::new(start, self.tree.text.len() - start))
    }

    #[inline(always)]
    fn decoded(&mut self, raw: Extent) -> Parsed<Extent> {
        if raw.range().end <= self.next_backslash {
            Ok(raw)
        } else {
            self.decode(raw)
        }
    }

    #[inline(never)]
    fn decode(&mut self, raw: Extent) -> Parsed<Extent> {
        let open_quote = raw.range().start - 1;
        let end = raw.range().end + 1;
        let mut string = Jiter::with_tape(
            &self.source.as_bytes()[open_quote..],
            std::mem::take(&mut self.decoder),
        );
        let start = self.tree.text.len();
        let decoded = string.known_str().map_err(|error| JiterError {
            index: open_quote + error.index,
            ..error
        })?;
        self.tree.text.push_str(decoded);
        self.decoder = string.into_tape();
        self.next_backslash = backslash_from(self.source, end);
        Ok(Extent::new(start, self.tree.text.len() - start))
    }

    fn array(&mut self, depth_left: usize) -> Parsed<Extent> {
        let base = self.open.len();
        let mut next = self.tokens.known_array()?;
        while let Some(first) = next {
            self.value(first, Extent::default(), depth_left)?;
            next = self.tokens.array_step()?;
        }
        Ok(self.close(base))
    }

    fn object(&mut self, depth_left: usize) -> Parsed<Extent> {
        let base = self.open.len();
        let origin = self.source.as_ptr().addr();
        let in_source = |key: &[u8]| Extent::new(key.as_ptr().addr() - origin, key.len());
        let mut next = self.tokens.next_object_bytes()?.map(in_source);
        // One bit for each key, by its length and last byte. Keys are compared only if two bits meet.
        let mut seen = 0u64;
        let mut collided = false;
        while let Some(raw_key) = next {
            let key = self.decoded(raw_key)?;
            let last = self.tree.bytes(key).last().copied().unwrap_or(0);
            let bit = 1 << ((key.len * 5 + u32::from(last)) % 64);
            collided |= seen & bit != 0;
            seen |= bit;
            let first = self.tokens.peek()?;
            self.value(first, key, depth_left)?;
            next = self.tokens.next_key_bytes()?.map(in_source);
        }
        let members = self.close(base);
        if collided || members.len as usize > SMALL_OBJECT {
            self.refuse_duplicates(members)?;
        }
        Ok(members)
    }

    #[inline]
    fn close(&mut self, base: usize) -> Extent {
        let children = Extent::new(self.tree.slots.len(), self.open.len() - base);
        self.tree.slots.extend_from_slice(&self.open[base..]);
        self.open.truncate(base);
        children
    }

    /// Also fills `by_key` for a large object, since sorting its keys is how duplicates are found.
    fn refuse_duplicates(&mut self, members: Extent) -> Parsed<()> {
        let Tree {
            text,
            slots,
            by_key,
        } = &mut self.tree;
        let key = |index: usize| &text.as_bytes()[slots[index].key.range()];
        let range = members.range();
        let repeated = if range.len() <= SMALL_OBJECT {
            range
                .clone()
                .find(|&later| (range.start..later).any(|earlier| key(earlier) == key(later)))
        } else {
            by_key.resize(range.start, 0);
            by_key.extend(members.start..members.start + members.len);
            let sorted = &mut by_key[range];
            sorted.sort_by_key(|&index| key(index as usize));
            let twins = sorted
                .windows(2)
                .filter(|pair| key(pair[0] as usize) == key(pair[1] as usize));
            twins.map(|pair| pair[1] as usize).min()
        };
        let Some(node) = repeated.map(|index| Node::at(&self.tree, index)) else {
            return Ok(());
        };
        Err(fail(
            SyntaxCause::DuplicateKey(node.key().to_owned()),
            node.key_offset(),
        ))
    }
}
