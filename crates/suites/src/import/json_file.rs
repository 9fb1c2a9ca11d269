//! Reads a `.json` file of any size, one record at a time: a list, or an object with a list under `results`.

use std::cell::Cell;
use std::collections::HashSet;
use std::fmt;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};

use json::ObjectBuilder;
use json::limits::FILE_BYTES;
use serde::Deserializer;
use serde::de::{DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

const LIST_KEY: &str = "results";

/// Line and column, from 1.
pub(super) type LineAndColumn = (usize, usize);

/// Gives each record's text and its place to `visit`, until that returns `false`. If the file is an object, its other
/// members are returned, and whether it has the list.
pub(super) fn walk(
    file: File,
    visit: &mut dyn FnMut(Box<RawValue>, LineAndColumn) -> bool,
) -> Result<Walked, WalkError> {
    let position = Position::default();
    let decoded = encoding_rs_io::DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(file);
    let mut json = serde_json::Deserializer::from_reader(Tracked {
        input: BufReader::with_capacity(1 << 16, decoded),
        position: &position,
    });
    let walked = Records {
        visit,
        position: &position,
        is_root: true,
    }
    .deserialize(&mut json)
    .map_err(WalkError::NotJson)?;
    json.end().map_err(|_| WalkError::SeveralValues)?;
    Ok(walked)
}

#[derive(Default)]
pub(super) struct Walked {
    pub members: ObjectBuilder,
    pub has_list: bool,
}

pub(super) enum WalkError {
    NotJson(serde_json::Error),
    /// It may be JSON Lines under the wrong name.
    SeveralValues,
}

/// serde_json tells a place only with an error, so the bytes are followed as it takes them, which is one by one.
#[derive(Default)]
struct Position {
    /// The lines before the last byte, and the characters of its own line up to it.
    current: Cell<LineAndColumn>,
    /// Where the record starts that is being read. `None` until its first byte has come.
    record: Cell<Option<LineAndColumn>>,
    record_bytes: Cell<usize>,
}

struct Tracked<'p, R> {
    input: BufReader<R>,
    position: &'p Position,
}

impl<R: Read> Read for Tracked<'_, R> {
    #[inline]
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (Some(place), Some(&byte)) = (buffer.first_mut(), self.input.fill_buf()?.first())
        else {
            return Ok(0);
        };
        *place = byte;
        self.input.consume(1);

        let Position {
            current,
            record,
            record_bytes,
        } = self.position;
        let (line, column) = current.get();
        let starts_character = byte & 0xC0 != 0x80;
        current.set(if byte == b'\n' {
            (line + 1, 0)
        } else {
            (line, column + usize::from(starts_character))
        });
        if record.get().is_none() && !byte.is_ascii_whitespace() && byte != b',' {
            record.set(Some((line + 1, column + 1)));
        }
        record_bytes.set(record_bytes.get() + 1);
        if record_bytes.get() > FILE_BYTES {
            return Err(io::Error::other(format!(
                "a record is larger than the limit of {} MiB",
                FILE_BYTES >> 20
            )));
        }
        Ok(1)
    }
}

struct Records<'v> {
    visit: &'v mut dyn FnMut(Box<RawValue>, LineAndColumn) -> bool,
    position: &'v Position,
    is_root: bool,
}

impl<'de> DeserializeSeed<'de> for Records<'_> {
    type Value = Walked;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Walked, D::Error> {
        if self.is_root {
            deserializer.deserialize_any(self)
        } else {
            deserializer.deserialize_seq(self)
        }
    }
}

impl<'de> Visitor<'de> for Records<'_> {
    type Value = Walked;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a list of records")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Walked, A::Error> {
        loop {
            self.position.record.set(None);
            self.position.record_bytes.set(0);
            let Some(record) = list.next_element()? else {
                return Ok(Walked {
                    has_list: true,
                    ..Walked::default()
                });
            };
            if !(self.visit)(record, self.position.record.get().unwrap_or((1, 1))) {
                return Err(serde::de::Error::custom("reading was stopped"));
            }
        }
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<Walked, A::Error> {
        let mut walked = Walked::default();
        let mut keys = HashSet::new();
        while let Some(key) = object.next_key::<String>()? {
            if key == LIST_KEY {
                object.next_value_seed(Records {
                    visit: &mut *self.visit,
                    position: self.position,
                    is_root: false,
                })?;
                walked.has_list = true;
            } else {
                walked.members = walked
                    .members
                    .with(&key, object.next_value::<Box<RawValue>>()?);
            }
            if let Some(repeated) = keys.replace(key) {
                return Err(serde::de::Error::custom(format!(
                    "the key '{}' is repeated",
                    words::clip(&repeated)
                )));
            }
        }
        Ok(walked)
    }
}
