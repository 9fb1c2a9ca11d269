//! Adding cases, attempts and results.

use rusqlite::{Connection, OptionalExtension, TransactionBehavior, params};

use super::{Stored, StoredHistory, store_error};
use crate::{Case, Error, History, Outcome, Place, Run, Store};

/// A result, ready to be written. It is made on any thread, so that the one that writes does little else.
#[derive(Debug)]
pub(crate) struct Entry {
    outcome: String,
    repairs_allowed: u32,
    repair_not_tried: bool,
    steps: Vec<EntryStep>,
    /// The hash of the newest attempt's request, if its reply may serve `--cache`.
    pub request: Option<[u8; 32]>,
}

type Json = Box<serde_json::value::RawValue>;

#[derive(Debug)]
struct EntryStep {
    /// Its row, or its JSON if it has none yet.
    attempt: Result<i64, String>,
    verdict: Option<Json>,
    grade: Option<Json>,
}

impl Entry {
    pub(crate) fn new(history: &History, outcome: &Outcome) -> serde_json::Result<Self> {
        use serde_json::value::to_raw_value;
        let step = |step: &crate::Step| {
            Ok(EntryStep {
                attempt: step.row.map_or_else(
                    || serde_json::to_string(&step.attempt).map(Err),
                    |row| Ok(Ok(row)),
                )?,
                verdict: step
                    .verdict
                    .as_ref()
                    .map(|verdict| to_raw_value(&verdict.brief()))
                    .transpose()?,
                grade: step.grade.as_ref().map(to_raw_value).transpose()?,
            })
        };
        Ok(Self {
            outcome: serde_json::to_string(outcome)?,
            repairs_allowed: history.repairs_allowed,
            repair_not_tried: history.repair_not_tried,
            steps: history
                .steps
                .iter()
                .map(step)
                .collect::<serde_json::Result<_>>()?,
            request: None,
        })
    }
}

/// An open transaction.
pub(crate) struct Writer<'c> {
    pub connection: &'c Connection,
}

impl Store {
    /// Commits everything that `work` writes, or nothing.
    pub(crate) fn write<T>(
        &mut self,
        work: impl FnOnce(&mut Writer<'_>) -> Stored<T>,
    ) -> Result<T, Error> {
        let commit = || {
            let transaction = self
                .connection
                .transaction_with_behavior(TransactionBehavior::Immediate)?;
            let done = work(&mut Writer {
                connection: &transaction,
            })?;
            transaction.commit()?;
            Ok(done)
        };
        commit().map_err(|fault| store_error(&self.path, &fault))
    }
}

impl Writer<'_> {
    fn insert(&self, statement: &str, parameters: impl rusqlite::Params) -> Stored<i64> {
        self.connection
            .prepare_cached(statement)?
            .execute(parameters)?;
        Ok(self.connection.last_insert_rowid())
    }

    pub(crate) fn plan(&self, run: &Run) -> Stored<()> {
        self.insert(
            "INSERT INTO plans (run, json) VALUES (?, ?)",
            params![run.row, serde_json::to_string(&run.plan)?],
        )
        .map(drop)
    }

    pub(crate) fn case(&self, run: &Run, position: u64, variant: u32, case: &Case) -> Stored<()> {
        let hash = case.inputs.as_ref().map(|inputs| inputs.hash);
        if let Some(inputs) = &case.inputs
            && !self
                .connection
                .prepare_cached("SELECT 1 FROM documents WHERE hash = ?")?
                .exists([hash])?
        {
            self.insert(
                "INSERT INTO documents VALUES (?, ?)",
                params![hash, serde_json::to_string(&inputs.documents)?],
            )?;
        }
        let row = params![
            run.row,
            position,
            variant,
            case.id,
            hash,
            serde_json::to_string(case)?
        ];
        self.insert("INSERT INTO cases VALUES (?, ?, ?, ?, ?, ?)", row)
            .map(drop)
    }

    /// Adds a case from a log, and finds the place for its result. A repeated id is one more round of the same case.
    pub(crate) fn logged_case(
        &self,
        run: &Run,
        case: &Case,
        condition: String,
        repeat: Option<u32>,
    ) -> Stored<Place> {
        let mut earlier = self.connection.prepare_cached(
            "SELECT position, variant FROM cases WHERE run = ? AND id = ? ORDER BY variant DESC LIMIT 1",
        )?;
        let place = match earlier
            .query_row(params![run.row, case.id], |row| <(u64, u32)>::try_from(row))
            .optional()?
        {
            Some((position, variant)) => {
                let mut rounds = self.connection.prepare_cached(
                    "SELECT max(repeat) FROM results WHERE run = ? AND position = ? AND condition = ?",
                )?;
                let last: Option<u32> =
                    rounds.query_row(params![run.row, position, condition], |row| row.get(0))?;
                Place {
                    position,
                    condition,
                    repeat: repeat.unwrap_or(0).max(last.unwrap_or(0).saturating_add(1)),
                    variant: variant + 1,
                }
            }
            None => {
                let mut next = self.connection.prepare_cached(
                    "SELECT coalesce(max(position) + 1, 0) FROM cases WHERE run = ?",
                )?;
                Place {
                    position: next.query_row([run.row], |row| row.get(0))?,
                    condition,
                    repeat: repeat.unwrap_or(1).max(1),
                    variant: 0,
                }
            }
        };
        self.case(run, place.position, place.variant, case)?;
        Ok(place)
    }

    /// Adds a result with its new attempts. Returns the row of its last attempt.
    pub(crate) fn result(&self, run: &Run, place: &Place, entry: &Entry) -> Stored<Option<i64>> {
        let mut steps = Vec::with_capacity(entry.steps.len());
        for EntryStep {
            attempt,
            verdict,
            grade,
        } in &entry.steps
        {
            let row = attempt.as_ref().map_or_else(
                |json| self.insert("INSERT INTO attempts (json) VALUES (?)", [json]),
                |row| Ok(*row),
            )?;
            steps.push((row, verdict.as_ref(), grade.as_ref()));
        }
        let last = steps.last().map(|(row, ..)| *row);
        if let Some(hash) = entry.request {
            self.insert("INSERT INTO requests VALUES (?, ?)", params![last, hash])?;
        }
        let history = serde_json::to_string(&StoredHistory {
            repairs_allowed: entry.repairs_allowed,
            repair_not_tried: entry.repair_not_tried,
            steps,
        })?;
        self.insert(
            "INSERT INTO results (run, position, condition, repeat, variant, outcome, history) VALUES (?, ?, ?, ?, ?, ?, ?)",
            params![run.row, place.position, place.condition, place.repeat, place.variant, entry.outcome, history],
        )?;
        Ok(last)
    }
}
