//! Cuts a reply into pieces, so that its findings can be marked where they are.

use std::ops::Range;

use itertools::Itertools;
use serde::Serialize;

/// A finding's place in the reply.
pub(super) struct Mark {
    pub bytes: Range<usize>,
    /// `bad`, `warn` or `label`.
    pub tone: &'static str,
    /// Its number in the list under the reply.
    pub number: usize,
}

#[derive(Debug, Serialize)]
pub(super) struct Piece<'r> {
    text: &'r str,
    /// That of the innermost mark round it.
    tone: Option<&'static str>,
    /// The numbers of the marks that end with it.
    ends: Vec<usize>,
}

/// The pieces of a reply's first `shown` bytes.
pub(super) fn pieces<'r>(reply: &'r str, marks: &[Mark], shown: usize) -> Vec<Piece<'r>> {
    let end = reply.floor_char_boundary(shown);
    let cuts = marks
        .iter()
        .flat_map(|mark| [mark.bytes.start, mark.bytes.end])
        .filter(|cut| *cut < end && reply.is_char_boundary(*cut));
    let piece = |(from, to): (usize, usize)| Piece {
        text: &reply[from..to],
        tone: marks
            .iter()
            .filter(|mark| mark.bytes.contains(&from))
            .min_by_key(|mark| mark.bytes.len())
            .map(|mark| mark.tone),
        ends: marks
            .iter()
            .filter(|mark| mark.bytes.end == to)
            .map(|mark| mark.number)
            .collect(),
    };
    cuts.chain([0, end])
        .sorted()
        .dedup()
        .tuple_windows()
        .map(piece)
        .collect()
}
