//! Makes a run of replies that were logged elsewhere, or of an exported run.

mod logged;
mod recorder;
mod repairs;

use std::collections::VecDeque;
use std::path::Path;

use guard_core::{Documents, Guard, SavedGuard};
use json::{Invalid, Kind as JsonKind, LoadError, Node, SyntaxCause, Value, files, from_node};
use words::{count, line_and_column};

use crate::case::{Guards, Inputs};
use crate::parallel::map_in_order;
use crate::records::{Doubts, FieldMap, Line, batches};
use crate::summary::{Status, Summary};
use crate::{Error, Kind, Plan, Run, Store};
use logged::{Read, Reader};
use repairs::OpenResult;

pub use recorder::{Logged, Recorder};

/// How many results share a commit.
const COMMIT_RESULTS: usize = 1500;
/// How many results of a replay file wait for a repair that may follow.
const OPEN_RESULTS: usize = 5000;
/// How many faulty records are described.
const DESCRIBED_FAULTS: usize = 5;

/// How to read and judge a log.
#[derive(Debug, Default)]
pub struct ImportOptions {
    /// Where the fields are.
    pub map: FieldMap,
    /// What judges the replies. Without it, an export keeps its own verdicts.
    pub guard: Option<Guard>,
    /// For the records that bring none.
    pub documents: Documents,
}

/// What an import made.
#[derive(Debug)]
pub struct Imported {
    /// The new run.
    pub run: Run,
    /// Its figures.
    pub summary: Summary,
    /// How many records could not be read. They are not in the run.
    pub skipped: u64,
    /// The first of those, each with its place and cause.
    pub faults: Vec<LoadError>,
}

/// Reads JSON Lines as a stream, or a `.json` list or export whole. `progress` hears how many more bytes are done.
pub fn import(
    store: &mut Store,
    path: &Path,
    options: ImportOptions,
    mut progress: impl FnMut(u64),
) -> Result<Imported, Error> {
    let whole = (files::extension(path) == "json")
        .then(|| read_whole(path))
        .transpose()?
        .flatten();
    let exported = whole
        .as_ref()
        .and_then(|(_, root)| root.get("guard_definition"))
        .filter(|definition| !definition.node().is_null());
    let exported = exported
        .map(|definition| {
            SavedGuard {
                definition,
                fingerprint: None,
                known_documents: None,
            }
            .restore()
        })
        .transpose();
    let keep_verdicts = options.guard.is_none();
    let guard = options
        .guard
        .or(exported
            .map_err(|cause| LoadError::new(path.display(), cause.within("guard_definition")))?)
        .unwrap_or_else(Guard::none);
    let mut sink = Sink {
        store,
        path,
        plan: Some(Plan::for_replies(Kind::Import, path, &guard)),
        recorder: None,
        open: VecDeque::new(),
        pending: Vec::new(),
        skipped: 0,
        faults: Vec::new(),
    };
    let reader = Reader {
        guards: Guards::new(guard.for_varied_documents()),
        doubts: Doubts::new(&options.map),
        map: options.map,
        inputs: Inputs::new(options.documents),
        keep_verdicts,
        tag: fastrand::u64(..1 << 40),
    };
    if let Some((text, root)) = &whole {
        let list = root.node().get("results").unwrap_or(root.node());
        let records: Vec<_> = if list.kind() == JsonKind::Array {
            list.children().collect()
        } else {
            vec![list]
        };
        for (number, record) in (1..).zip(records) {
            sink.add(reader.read(&root.part(record), number), || {
                line_and_column(text, Node::offset(record))
            })?;
        }
    } else {
        let unreadable = |error| LoadError::new(path.display(), error);
        let read = |batch: crate::records::Batch| {
            let read_line = |Line { number, record }| {
                (
                    number,
                    record.and_then(|record| reader.read(&record, number)),
                )
            };
            (
                batch.len() as u64,
                batch.lines().map(read_line).collect::<Vec<_>>(),
            )
        };
        map_in_order(
            batches(files::open(path).map_err(unreadable)?),
            |batch| batch.map(read),
            |batch| {
                let (bytes, lines) = batch.map_err(unreadable)?;
                progress(bytes);
                lines
                    .into_iter()
                    .try_for_each(|(number, logged)| sink.add(logged, || (number as usize, 1)))
            },
        )?;
    }
    let is_partial = whole
        .as_ref()
        .is_some_and(|(_, root)| is_partial_export(root.node()));
    sink.finish(
        reader.doubts.notes(&reader.map),
        is_partial || reader.doubts.is_of_incomplete_run(),
    )
}

/// [`Summary::is_partial`], read from the head of an export.
fn is_partial_export(root: Node<'_>) -> bool {
    let status = root
        .get("status")
        .and_then(|status| from_node::<Status>(status).ok());
    let kind = root.get("kind").and_then(|kind| from_node(kind).ok());
    root.get("results").is_some()
        && status.is_some_and(|status| status.is_partial(kind.unwrap_or(Kind::Run)))
}

/// `None` if the file is JSON Lines under the wrong name.
fn read_whole(path: &Path) -> Result<Option<(String, Value)>, LoadError> {
    let text = json::spell_out_lone_surrogates(&files::read_text(path)?);
    match Value::parse_envelope(&text) {
        Ok(root) => Ok(Some((text, root))),
        Err(error) if error.cause == SyntaxCause::ExtraData => Ok(None),
        Err(error) => Err(files::not_json(path.display(), &text, &error)),
    }
}

/// Stores what was read. The run is made with its first record, so that a file with none leaves nothing behind.
struct Sink<'a> {
    store: &'a mut Store,
    path: &'a Path,
    plan: Option<Plan>,
    recorder: Option<Recorder>,
    /// The newest results of a replay file, oldest first.
    open: VecDeque<OpenResult>,
    pending: Vec<Logged>,
    skipped: u64,
    faults: Vec<LoadError>,
}

impl Sink<'_> {
    fn take(&mut self, read: Read) -> Result<(), Invalid> {
        match read {
            Read::Call(call) if call.step.attempt.number > 0 => {
                let cause = "no earlier line has the reply that this one repairs. If the file is not a replay file, pass --map reply=reply";
                let open = self.open.iter_mut().rfind(|open| open.goes_on_with(&call));
                open.ok_or_else(|| Invalid::at("attempt", cause))?
                    .add(*call);
            }
            Read::Call(call) => {
                self.close_all_but(OPEN_RESULTS)?;
                self.open.push_back(OpenResult::start(*call));
            }
            Read::Whole(logged) => {
                self.close_all_but(0)?;
                self.pending.push(*logged);
            }
        }
        Ok(())
    }

    fn close_all_but(&mut self, newest: usize) -> Result<(), Invalid> {
        for open in self.open.drain(..self.open.len().saturating_sub(newest)) {
            self.pending.push(open.close()?);
        }
        Ok(())
    }

    fn add(
        &mut self,
        read: Result<Read, Invalid>,
        place: impl FnOnce() -> (usize, usize),
    ) -> Result<(), Error> {
        match read.and_then(|read| self.take(read)) {
            Ok(()) => {}
            Err(cause) => {
                self.skipped += 1;
                self.faults.extend(
                    (self.faults.len() < DESCRIBED_FAULTS)
                        .then(|| LoadError::at(self.path.display(), place(), cause)),
                );
            }
        }
        if self.pending.len() >= COMMIT_RESULTS {
            self.commit()
        } else {
            Ok(())
        }
    }

    fn commit(&mut self) -> Result<(), Error> {
        if let Some(plan) = self.plan.take_if(|_| !self.pending.is_empty()) {
            self.recorder = Some(Recorder::start(self.store, plan)?);
        }
        self.recorder
            .iter()
            .try_for_each(|recorder| recorder.record(self.store, std::mem::take(&mut self.pending)))
    }

    fn finish(mut self, mut notes: Vec<String>, is_partial: bool) -> Result<Imported, Error> {
        self.close_all_but(0).map_err(Error::usage)?;
        self.commit()?;
        let Some(mut recorder) = self.recorder else {
            return Err(self
                .faults
                .into_iter()
                .next()
                .unwrap_or_else(|| LoadError::new(self.path.display(), "the file has no records"))
                .into());
        };
        notes.extend((self.skipped > 0).then(|| {
            format!(
                "{} of the file could not be read, and the figures leave that out.",
                count(self.skipped, "record")
            )
        }));
        if is_partial || self.skipped > 0 {
            recorder.note_gaps(self.store, is_partial, self.skipped)?;
        }
        let (run, summary) =
            recorder.finish(self.store, (!notes.is_empty()).then(|| notes.join(" ")))?;
        Ok(Imported {
            run,
            summary,
            skipped: self.skipped,
            faults: self.faults,
        })
    }
}
