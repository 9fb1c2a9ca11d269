//! Stores what was read. The run is made with its first record, so that a file with none leaves nothing behind.

use std::collections::VecDeque;
use std::path::Path;
use std::sync::PoisonError;

use guard_core::Guard;
use json::{Invalid, LoadError};
use reports::summary::Summary;
use store::{Entry, Run, RunLock, Store};
use words::count;

use super::json_file::LineAndColumn;
use super::reader::{LogReader, Logged};
use super::repairs::OpenResult;
use crate::error::Error;

/// A commit takes so many results, or those of so many bytes of the file.
const COMMIT_RESULTS: usize = 1500;
const COMMIT_BYTES: u64 = 8 << 20;
/// How many results of a replay file wait for a repair that may follow.
const OPEN_RESULTS: usize = 5000;
/// How many faulty records are described.
const DESCRIBED_FAULTS: usize = 5;

/// What an import made.
#[derive(Debug)]
#[non_exhaustive]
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

pub(super) struct Sink<'a> {
    store: &'a mut Store,
    path: &'a Path,
    reader: &'a LogReader,
    run: Option<(Run, RunLock)>,
    /// The newest results of a replay file, oldest first.
    open: VecDeque<OpenResult>,
    pending: Vec<Entry>,
    pending_bytes: u64,
    skipped: u64,
    faults: Vec<LoadError>,
}

impl<'a> Sink<'a> {
    pub(super) fn new(store: &'a mut Store, path: &'a Path, reader: &'a LogReader) -> Self {
        Self {
            store,
            path,
            reader,
            run: None,
            open: VecDeque::new(),
            pending: Vec::new(),
            pending_bytes: 0,
            skipped: 0,
            faults: Vec::new(),
        }
    }

    pub(super) fn add(
        &mut self,
        bytes: u64,
        records: Vec<(LineAndColumn, Result<Logged, Invalid>)>,
    ) -> Result<(), Error> {
        for (place, logged) in records {
            match logged
                .map_err(Error::Invalid)
                .and_then(|logged| self.take(logged))
            {
                Err(Error::Invalid(cause)) => self.skip(place, cause),
                other => other?,
            }
        }
        self.pending_bytes += bytes;
        if self.pending.len() >= COMMIT_RESULTS || self.pending_bytes >= COMMIT_BYTES {
            self.commit()?;
        }
        Ok(())
    }

    fn skip(&mut self, place: LineAndColumn, cause: Invalid) {
        self.skipped += 1;
        if self.faults.len() < DESCRIBED_FAULTS {
            self.faults
                .push(LoadError::at(self.path.display(), place, cause));
        }
    }

    fn take(&mut self, logged: Logged) -> Result<(), Error> {
        match logged {
            Logged::Call(call) if call.step.attempt.number > 0 => {
                let cause = "no earlier line has the reply that this one repairs. If the file is not a replay file, pass \
                             --map reply=reply";
                let open = self.open.iter_mut().rfind(|open| open.goes_on_with(&call));
                open.ok_or_else(|| Invalid::at("attempt", cause))?
                    .add(*call);
            }
            Logged::Call(call) => {
                self.close_all_but(OPEN_RESULTS)?;
                self.open.push_back(OpenResult::start(*call));
            }
            Logged::Whole(entry) => {
                self.close_all_but(0)?;
                self.pending.push(*entry);
            }
            Logged::Waiting(number, record) => {
                let reader = self.reader;
                let mut store_failure = None;
                let mut stored = |hash| {
                    let committed = self.commit().and_then(|()| Ok(self.store.document(hash)?));
                    committed.map_err(|error| Invalid::new(store_failure.insert(error)))
                };
                let logged = reader.result(&record, number, Some(&mut stored));
                match store_failure {
                    Some(error) => return Err(error),
                    None => self.take(logged?)?,
                }
            }
        }
        Ok(())
    }

    fn close_all_but(&mut self, newest: usize) -> Result<(), Error> {
        for open in self.open.drain(..self.open.len().saturating_sub(newest)) {
            self.pending.push(open.close(&self.reader.plan)?);
        }
        Ok(())
    }

    fn commit(&mut self) -> Result<(), Error> {
        self.pending_bytes = 0;
        if self.pending.is_empty() {
            return Ok(());
        }
        let (run, _) = match &mut self.run {
            Some(open) => open,
            None => self
                .run
                .insert(self.store.create_run(self.reader.plan.clone(), &[])?),
        };
        // Before the results, so that an import which is cut short has this too.
        if run.plan.absent_guard.as_ref() != self.reader.absent_guard.get() {
            run.plan.absent_guard = self.reader.absent_guard.get().cloned();
            self.store.update_plan(run)?;
        }
        self.store.add(run, &std::mem::take(&mut self.pending))?;
        Ok(())
    }

    pub(super) fn finish(mut self) -> Result<Imported, Error> {
        self.close_all_but(0)?;
        self.commit()?;
        let Some((mut run, _lock)) = self.run else {
            let no_records = LoadError::new(self.path.display(), "the file has no records");
            return Err(self.faults.into_iter().next().unwrap_or(no_records).into());
        };
        let LogReader {
            doubts,
            map,
            engines,
            guard,
            ..
        } = self.reader;
        let mut notes = doubts.notes(map);
        if self.skipped > 0 {
            notes.push(format!(
                "{} of the file could not be read, and the figures leave that out.",
                count(self.skipped, "record")
            ));
        }
        if !notes.is_empty() {
            run.plan.notes.push(notes.join(" "));
        }
        run.plan.from_incomplete_run |= doubts.is_of_incomplete_run();
        run.plan.unreadable_records = self.skipped;
        let engines = engines
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .clone();
        if !engines.is_empty() {
            run.plan.engines = engines;
        }
        self.store.update_plan(&run)?;
        let summary = Summary::at_end(self.store, &run, guard.as_ref().unwrap_or(&Guard::none()))?;
        Ok(Imported {
            run,
            summary,
            skipped: self.skipped,
            faults: self.faults,
        })
    }
}
