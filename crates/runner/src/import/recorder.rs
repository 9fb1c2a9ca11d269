//! Adds replies that already exist to a run: those of a log, or of live traffic.

use crate::plan::DEFAULT_CONDITION;
use crate::store::{Entry, RunLock};
use crate::summary::Summary;
use crate::{Case, Error, History, Outcome, Plan, Run, Store};

/// A judged result, ready to be stored.
#[derive(Debug)]
pub struct Logged {
    case: Case,
    condition: String,
    repeat: Option<u32>,
    entry: Entry,
}

impl Logged {
    /// No repair is due for it afterwards, since there is no model to call.
    pub fn new(
        case: Case,
        condition: Option<String>,
        repeat: Option<u32>,
        mut history: History,
    ) -> Result<Self, Error> {
        history.repair_not_tried |= history.state() == crate::State::RepairDue;
        let entry = Entry::new(&history, &Outcome::of(&case, &history))?;
        Ok(Self {
            case,
            condition: condition.unwrap_or_else(|| DEFAULT_CONDITION.to_owned()),
            repeat,
            entry,
        })
    }
}

/// An open run that takes [`Logged`] results.
#[derive(Debug)]
pub struct Recorder {
    run: Run,
    _lock: RunLock,
}

impl Recorder {
    /// Adds the run to the store.
    pub fn start(store: &mut Store, plan: Plan) -> Result<Self, Error> {
        let (run, lock) = store.create_run(plan, |_, _| Ok(()))?;
        Ok(Self { run, _lock: lock })
    }

    /// The run.
    pub fn run(&self) -> &Run {
        &self.run
    }

    /// Stores results in one commit.
    pub fn record(&self, store: &mut Store, results: Vec<Logged>) -> Result<(), Error> {
        store.write(|writer| {
            results.into_iter().try_for_each(
                |Logged {
                     case,
                     condition,
                     repeat,
                     entry,
                 }| {
                    writer
                        .result(
                            &self.run,
                            &writer.logged_case(&self.run, &case, condition, repeat)?,
                            &entry,
                        )
                        .map(drop)
                },
            )
        })
    }

    /// Notes whether the replies are those of a run that was not complete, and how many records could not be read.
    pub(super) fn note_gaps(
        &mut self,
        store: &mut Store,
        is_partial: bool,
        unreadable: u64,
    ) -> Result<(), Error> {
        self.run.plan.from_incomplete_run = is_partial;
        self.run.plan.unreadable_records = unreadable;
        store.write(|writer| writer.plan(&self.run))
    }

    /// Ends the run, with one more note for its readers.
    pub fn finish(
        mut self,
        store: &mut Store,
        note: Option<String>,
    ) -> Result<(Run, Summary), Error> {
        if let Some(note) = note {
            self.run.plan.notes.push(note);
            store.write(|writer| writer.plan(&self.run))?;
        }
        let summary = Summary::at_end(store, &self.run)?;
        Ok((self.run, summary))
    }
}
