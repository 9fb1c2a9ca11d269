//! The file that is imported, as records that all cores read.

use std::fs::File;
use std::path::Path;
use std::sync::mpsc;

use json::limits::FILE_BYTES;
use json::{Invalid, LoadError, Value, files};
use serde_json::value::RawValue;

use super::json_file::{LineAndColumn, WalkError, Walked, walk};
use crate::error::Error;
use crate::parallel::map_in_order;
use crate::records::{Batch, Line, batches, parse_bytes};

/// About how many bytes of a JSON list one core takes at a time.
const BATCH_BYTES: usize = 256 << 10;

/// One record, or why it cannot be parsed.
pub(super) struct SourceRecord {
    /// From 1. It stands in for a missing id.
    pub number: u64,
    pub value: Result<Value, Invalid>,
}

pub(super) struct LogFile<'p> {
    path: &'p Path,
    layout: Layout,
}

enum Layout {
    Lines,
    /// A list, with the members of the object that holds it.
    List(Value),
    OneRecord(Value),
}

impl<'p> LogFile<'p> {
    /// A `.json` file is read through once, so that one which is cut short is refused before anything is stored, and an
    /// export's guard is known wherever it stands.
    pub(super) fn open(path: &'p Path) -> Result<Self, LoadError> {
        if files::extension(path) != "json" {
            return Ok(Self {
                path,
                layout: Layout::Lines,
            });
        }
        let layout = match walk(open(path)?, &mut |_, _| true) {
            Err(WalkError::SeveralValues) => Layout::Lines,
            Err(WalkError::NotJson(error)) => return Err(not_json(path, &error)),
            Ok(Walked { members, has_list }) => {
                let members = members
                    .to_json()
                    .and_then(|json| parse_bytes(json.as_bytes()))
                    .map_err(|cause| LoadError::new(path.display(), cause))?;
                if has_list {
                    Layout::List(members)
                } else {
                    Layout::OneRecord(members)
                }
            }
        };
        Ok(Self { path, layout })
    }

    /// What stands beside the list of records.
    pub(super) fn head(&self) -> Option<&Value> {
        match &self.layout {
            Layout::List(head) => Some(head),
            _ => None,
        }
    }

    /// Has `read` take each record on some core. `take` gets the results in order, a batch at a time with its size.
    pub(super) fn read<R: Send>(
        self,
        read: impl Fn(SourceRecord) -> R + Sync,
        mut take: impl FnMut(u64, Vec<(LineAndColumn, R)>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let path = self.path;
        match self.layout {
            Layout::OneRecord(record) => take(
                0,
                vec![(
                    (1, 1),
                    read(SourceRecord {
                        number: 1,
                        value: Ok(record),
                    }),
                )],
            ),
            Layout::Lines => {
                let read_batch = |batch: Batch| {
                    let read_line = |Line { number, record }| {
                        (
                            (number as usize, 1),
                            read(SourceRecord {
                                number,
                                value: record,
                            }),
                        )
                    };
                    (batch.len() as u64, batch.lines().map(read_line).collect())
                };
                // A result holds its documents and every attempt, so it may be longer than a line of a log.
                map_in_order(
                    batches(open(path)?, FILE_BYTES),
                    |batch| batch.map(read_batch),
                    |batch| {
                        let (bytes, records) =
                            batch.map_err(|error| LoadError::new(path.display(), error))?;
                        take(bytes, records)
                    },
                )
            }
            Layout::List(_) => std::thread::scope(|scope| {
                let (sender, batches) = mpsc::sync_channel(1);
                let file = open(path)?;
                let walking = scope.spawn(move || send_batches(file, &sender));
                let read_batch = |batch: ListBatch| {
                    let read_item = |(number, place, json): (u64, _, Box<RawValue>)| {
                        (
                            place,
                            read(SourceRecord {
                                number,
                                value: parse_bytes(json.get().as_bytes()),
                            }),
                        )
                    };
                    (
                        batch.bytes as u64,
                        batch.records.into_iter().map(read_item).collect(),
                    )
                };
                map_in_order(batches.into_iter(), read_batch, |(bytes, records)| {
                    take(bytes, records)
                })?;
                match walking.join() {
                    Ok(Ok(())) => Ok(()),
                    _ => Err(
                        LoadError::new(path.display(), "the file changed while it was read").into(),
                    ),
                }
            }),
        }
    }
}

#[derive(Default)]
struct ListBatch {
    /// Each with its number and its place.
    records: Vec<(u64, LineAndColumn, Box<RawValue>)>,
    bytes: usize,
}

fn send_batches(file: File, batches: &mpsc::SyncSender<ListBatch>) -> Result<(), WalkError> {
    let mut batch = ListBatch::default();
    let mut number = 0;
    walk(file, &mut |json, place| {
        number += 1;
        batch.bytes += json.get().len();
        batch.records.push((number, place, json));
        batch.bytes < BATCH_BYTES || batches.send(std::mem::take(&mut batch)).is_ok()
    })?;
    // If nobody takes it, the import has failed for a reason of its own.
    let _ = batches.send(batch);
    Ok(())
}

fn open(path: &Path) -> Result<File, LoadError> {
    files::open(path).map_err(|error| LoadError::new(path.display(), error))
}

/// A file that a person may have typed gets the advice that any other JSON file of theirs would.
fn not_json(path: &Path, error: &serde_json::Error) -> LoadError {
    const TYPED_BYTES: u64 = 16 << 20;
    if path.metadata().is_ok_and(|file| file.len() <= TYPED_BYTES)
        && let Err(advice) = files::Source::read(path)
    {
        return advice;
    }
    LoadError::new(
        path.display(),
        format!("not a JSON list of records: {error}"),
    )
}
