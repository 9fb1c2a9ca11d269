//! Reads JSON Lines in batches. Only a line feed ends a line, so U+2028 does not.

use std::io::{self, Read};
use std::path::Path;

use json::{Invalid, LoadError, Value};

const BATCH_BYTES: usize = 256 << 10;

/// Whole lines, as they were read.
pub(crate) struct Batch {
    first_number: u64,
    bytes: Vec<u8>,
    /// Whether the first line was over the limit. Its start is dropped.
    starts_too_long: bool,
    line_limit: usize,
}

/// A line that is not blank.
pub(crate) struct Line {
    /// From 1.
    pub number: u64,
    pub record: Result<Value, Invalid>,
}

impl Batch {
    pub(crate) fn len(&self) -> usize {
        self.bytes.len()
    }

    pub(crate) fn lines(&self) -> impl Iterator<Item = Line> {
        let mut start = 0;
        let lines = memchr::memchr_iter(b'\n', &self.bytes)
            .map(move |end| &self.bytes[std::mem::replace(&mut start, end + 1)..end]);
        lines.zip(self.first_number..).filter_map(|(bytes, number)| {
            if (self.starts_too_long && number == self.first_number) || bytes.len() > self.line_limit {
                let cause = format!("the line is longer than the limit of {} MiB", self.line_limit >> 20);
                return Some(Line { number, record: Err(Invalid::new(cause)) });
            }
            let record = match bytes.trim_ascii() {
                b"" => return None,
                b"[" | b"{" => Err(Invalid::new(
                    "not valid JSON Lines, which has one whole record on each line; write it so, as `jq -c` does, or as one list in a .json file",
                )),
                _ => super::parse_bytes(bytes),
            };
            Some(Line { number, record })
        })
    }
}

/// Each batch holds what one read brought, so that a slow pipe is answered line by line.
pub(crate) fn batches(
    input: impl Read + Send,
    line_limit: usize,
) -> impl Iterator<Item = io::Result<Batch>> + Send {
    let mut input = encoding_rs_io::DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(input);
    let mut buffer = vec![0; BATCH_BYTES];
    let mut partial = Vec::new();
    let mut next_number = 1;
    let mut ended = false;
    std::iter::from_fn(move || {
        let mut starts_too_long = false;
        while !ended {
            let read = match input.read(&mut buffer) {
                // The last line need not end in a line feed.
                Ok(0) => {
                    ended = true;
                    b"\n"
                }
                Ok(length) => &buffer[..length],
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                Err(error) => {
                    ended = true;
                    return Some(Err(error));
                }
            };

            let Some(end) = memchr::memrchr(b'\n', read) else {
                starts_too_long |= partial.len() > line_limit;
                partial.extend_from_slice(if starts_too_long { &[] } else { read });
                continue;
            };
            let mut bytes = std::mem::replace(&mut partial, read[end + 1..].to_vec());
            bytes.extend_from_slice(&read[..=end]);
            let first_number = next_number;
            next_number += memchr::memchr_iter(b'\n', read).count() as u64;
            return Some(Ok(Batch {
                first_number,
                bytes,
                starts_too_long,
                line_limit,
            }));
        }
        None
    })
}

/// Visits each record of a JSON Lines file, and stops at the first that is faulty.
pub(crate) fn lines_of(
    path: &Path,
    mut visit: impl FnMut(&Value) -> Result<(), Invalid>,
) -> Result<(), LoadError> {
    let unreadable = |error| LoadError::new(path.display(), error);
    for batch in batches(
        json::files::open(path).map_err(unreadable)?,
        json::limits::LINE_BYTES,
    ) {
        for Line { number, record } in batch.map_err(unreadable)?.lines() {
            record
                .and_then(|record| visit(&record))
                .map_err(|cause| LoadError::at(path.display(), (number as usize, 1), cause))?;
        }
    }
    Ok(())
}
