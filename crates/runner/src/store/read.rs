//! Reading cases and results, a few at a time, so that memory stays flat.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use itertools::Itertools;
use rusqlite::{Connection, OptionalExtension, params};
use serde::de::DeserializeOwned;

use super::{Fault, Stored, StoredHistory};
use crate::case::Inputs;
use crate::{Attempt, Case, Error, History, Outcome, Place, Record, Row, Run, Step, Store};

/// How many cases are read at once.
const PAGE: u64 = 64;
const KEPT_DOCUMENTS: usize = 256;

#[derive(Debug, Default)]
pub(super) struct DocumentCache(RefCell<HashMap<[u8; 32], Arc<Inputs>>>);

#[derive(Debug)]
pub(crate) struct StoredCase {
    pub position: u64,
    pub variant: u32,
    pub case: Arc<Case>,
}

/// Some cases, and their results in the suite's order.
#[derive(Debug)]
pub(crate) struct CaseGroup {
    pub cases: Vec<StoredCase>,
    pub records: Vec<Record>,
}

fn json<T: DeserializeOwned>(row: &rusqlite::Row<'_>, column: usize) -> Stored<T> {
    Ok(serde_json::from_slice(
        row.get_ref(column)?
            .as_bytes()
            .map_err(rusqlite::Error::from)?,
    )?)
}

/// The first six columns of `results` as they are selected below.
fn brief(run: &Run, row: &rusqlite::Row<'_>) -> Stored<Row> {
    let place = Place {
        position: row.get(0)?,
        condition: row.get(1)?,
        repeat: row.get(2)?,
        variant: row.get(3)?,
    };
    let mut outcome: Outcome = json(row, 4)?;
    outcome.unchecked = run.plan.guard.is_none()
        && outcome.passed()
        && outcome.layers == 0
        && outcome.expectation == 0;
    Ok(Row {
        place,
        outcome,
        row: row.get(5)?,
    })
}

/// Keeps the last of each run of items for one place, which is the newest.
fn newest<T>(
    items: impl Iterator<Item = Stored<T>>,
    place: fn(&T) -> &Place,
) -> impl Iterator<Item = Stored<T>> {
    let mut items = items.peekable();
    std::iter::from_fn(move || {
        let mut kept = items.next()?;
        while let Some(newer) = items.next_if(
            |next| matches!((&kept, next), (Ok(one), Ok(other)) if place(one) == place(other)),
        ) {
            kept = newer;
        }
        Some(kept)
    })
}

impl Store {
    /// Visits each result of a run in brief, case by case.
    pub fn scan(&self, run: &Run, mut visit: impl FnMut(Row)) -> Result<(), Error> {
        self.scan_until(run, |row| {
            visit(row);
            Ok(false)
        })
    }

    /// [`Store::scan`], until `is_done` says so.
    pub fn scan_until(
        &self,
        run: &Run,
        is_done: impl FnMut(Row) -> Result<bool, Error>,
    ) -> Result<(), Error> {
        self.scan_cases(run, 0..i64::MAX as u64, is_done)
    }

    /// [`Store::scan_until`], over the cases at these positions.
    pub(crate) fn scan_cases(
        &self,
        run: &Run,
        positions: Range<u64>,
        mut is_done: impl FnMut(Row) -> Result<bool, Error>,
    ) -> Result<(), Error> {
        self.with(|connection| {
            let query = "SELECT position, condition, repeat, variant, outcome, row FROM results
                         WHERE run = ? AND position >= ? AND position < ? ORDER BY position, condition, repeat, row";
            let mut statement = connection.prepare(query)?;
            let rows = newest(
                statement.query_and_then(params![run.row, positions.start, positions.end], |row| brief(run, row))?,
                |row| &row.place,
            );
            rows.process_results(|rows| rows.map(&mut is_done).find(|done| !matches!(done, Ok(false))))
        })?
        .transpose()
        .map(drop)
    }

    /// Whether a prompt, a reply or an error of a result holds a match.
    pub(crate) fn texts_match(
        &self,
        result: &Row,
        needle: &regex::bytes::Regex,
    ) -> Result<bool, Error> {
        use serde::de::IgnoredAny;
        // Text that JSON does not escape can be looked for in the stored form first, which spares parsing it.
        let is_plain = !needle
            .as_str()
            .contains(|character: char| character == '"' || character.is_control())
            && !needle.as_str().contains("\\\\");
        let matches = |row: &rusqlite::Row<'_>| -> Stored<bool> {
            let stored = row.get_ref(0)?.as_bytes().map_err(rusqlite::Error::from)?;
            if is_plain && !needle.is_match(stored) {
                return Ok(false);
            }
            let Attempt {
                reply,
                error,
                messages,
                ..
            } = serde_json::from_slice(stored)?;
            Ok(reply
                .into_iter()
                .chain(error)
                .chain(
                    messages
                        .into_iter()
                        .map(|message| message.text().into_owned()),
                )
                .any(|text| needle.is_match(text.as_bytes())))
        };
        self.with(|connection| {
            let history: StoredHistory<IgnoredAny, IgnoredAny> = one(
                connection,
                "SELECT history FROM results WHERE row = ?",
                result.row,
                |row| json(row, 0),
            )?;
            let found = history.steps.iter().map(|(row, ..)| {
                one(
                    connection,
                    "SELECT json FROM attempts WHERE row = ?",
                    *row,
                    matches,
                )
            });
            found.process_results(|mut found| found.contains(&true))
        })
    }

    /// Visits each result of a run, whole, in the suite's order.
    pub fn each_record(
        &self,
        run: &Run,
        mut visit: impl FnMut(&Record) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.snapshot(|| {
            pages(self.case_count(run)?).try_for_each(|positions| {
                self.group(run, positions)?
                    .records
                    .iter()
                    .try_for_each(&mut visit)
            })
        })
    }

    /// [`Store::each_record`], until `is_done` says so.
    pub(crate) fn records_until(
        &self,
        run: &Run,
        mut is_done: impl FnMut(&Record) -> bool,
    ) -> Result<(), Error> {
        // A result at a time, since one id of a log may have any number of results.
        for positions in pages(self.case_count(run)?) {
            let mut places = Vec::new();
            self.scan_cases(run, positions, |row| {
                places.push(row.place);
                Ok(false)
            })?;
            for place in &places {
                if is_done(&self.record(run, place)?) {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    /// Visits each case of a run.
    pub(crate) fn each_case(
        &self,
        run: &Run,
        mut visit: impl FnMut(&Arc<Case>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.snapshot(|| {
            pages(self.case_count(run)?).try_for_each(|positions| {
                self.with(|_| self.cases(run, &positions))?
                    .iter()
                    .try_for_each(|stored| visit(&stored.case))
            })
        })
    }

    /// The results of the case with this id.
    pub fn records_of(&self, run: &Run, case_id: &str) -> Result<Vec<Record>, Error> {
        let query = "SELECT position FROM cases WHERE run = ? AND id = ?";
        match self.with(|connection| {
            Ok(connection
                .query_row(query, params![run.row, case_id], |row| row.get::<_, u64>(0))
                .optional()?)
        })? {
            Some(position) => self.records_at(run, position),
            None => {
                let some = self.group(run, 0..PAGE)?.cases;
                let ids = some.iter().map(|stored| stored.case.id.as_str());
                let cases = self.case_count(run)?;
                let unknown = if cases <= PAGE || words::nearest(case_id, ids.clone()).is_some() {
                    words::unknown("case", case_id, ids)
                } else {
                    format!(
                        "none of its {cases} cases has the id '{}'",
                        words::clip(case_id)
                    )
                };
                Err(Error::NotFound(format!("run {}: {unknown}", run.id)))
            }
        }
    }

    /// The results of the case at this position.
    pub fn records_at(&self, run: &Run, position: u64) -> Result<Vec<Record>, Error> {
        Ok(self
            .group(run, position..position.saturating_add(1))?
            .records)
    }

    /// The results of the case at this position in brief, at most `limit` of them.
    pub fn rows_at(&self, run: &Run, position: u64, limit: usize) -> Result<Vec<Row>, Error> {
        self.with(|connection| {
            let query = "SELECT position, condition, repeat, variant, outcome, row FROM results
                         WHERE run = ? AND position = ? ORDER BY condition, repeat, row";
            let mut statement = connection.prepare_cached(query)?;
            let mut rows: Vec<_> = newest(
                statement.query_and_then(params![run.row, position], |row| brief(run, row))?,
                |row| &row.place,
            )
            .take(limit)
            .try_collect()?;
            rows.sort_by_key(|row| run.plan.rank(&row.place.condition));
            Ok(rows)
        })
    }

    /// How many results the case at this position has.
    pub fn result_count_at(&self, run: &Run, position: u64) -> Result<usize, Error> {
        let query = "SELECT count(*) FROM (SELECT DISTINCT condition, repeat FROM results WHERE run = ? AND position = ?)";
        self.with(|connection| {
            Ok(connection.query_row(query, params![run.row, position], |row| row.get(0))?)
        })
    }

    /// One result.
    pub fn record(&self, run: &Run, place: &Place) -> Result<Record, Error> {
        let found = self.with(|connection| {
            let mut results = connection.prepare_cached(
                "SELECT position, condition, repeat, variant, outcome, row, history FROM results
                 WHERE run = ? AND position = ? AND condition = ? AND repeat = ? ORDER BY row DESC",
            )?;
            let mut cases = connection.prepare_cached(
                "SELECT position, variant, documents, json FROM cases WHERE run = ? AND position = ? AND variant = ?",
            )?;
            let read = |row: &rusqlite::Row<'_>| -> Stored<Record> {
                let Row { place, outcome, .. } = brief(run, row)?;
                let case =
                    cases.query_row(params![run.row, place.position, place.variant], |row| Ok(self.case(row)))??.case;
                Ok(Record { place, case, history: whole_history(connection, json(row, 6)?)?, outcome })
            };
            results
                .query_and_then(params![run.row, place.position, place.condition, place.repeat], read)?
                .next()
                .transpose()
        })?;
        found.ok_or_else(|| Error::NotFound(format!("run {} has no such result", run.id)))
    }

    /// How many cases a run has.
    pub fn case_count(&self, run: &Run) -> Result<u64, Error> {
        let query = "SELECT coalesce(max(position) + 1, 0) FROM cases WHERE run = ?";
        self.with(|connection| Ok(connection.query_row(query, [run.row], |row| row.get(0))?))
    }

    /// All of a run, page by page. It takes the store along, so that another thread can do the reading.
    pub(crate) fn into_groups(
        self,
        run: Run,
    ) -> Result<impl Iterator<Item = Result<CaseGroup, Error>> + Send, Error> {
        Ok(pages(self.case_count(&run)?).map(move |positions| self.group(&run, positions)))
    }

    fn group(&self, run: &Run, positions: Range<u64>) -> Result<CaseGroup, Error> {
        self.snapshot(|| {
            self.with(|connection| {
                let bounds = params![run.row, positions.start, positions.end];
                let cases = self.cases(run, &positions)?;
                let mut results = connection.prepare_cached(
                    "SELECT position, condition, repeat, variant, outcome, row, history FROM results
                     WHERE run = ? AND position >= ? AND position < ? ORDER BY position, condition, repeat, row",
                )?;
                let results = results.query_and_then(bounds, |row| Ok((brief(run, row)?, json(row, 6)?)))?;
                let record = |(Row { place, outcome, .. }, history)| {
                    let found = cases.binary_search_by_key(&(place.position, place.variant), |stored| {
                        (stored.position, stored.variant)
                    });
                    let case = found.map_err(|_| Fault::Other(format!("the case '{}' is missing", outcome.case_id)))?;
                    Ok(Record {
                        place,
                        case: Arc::clone(&cases[case].case),
                        history: whole_history(connection, history)?,
                        outcome,
                    })
                };
                let mut records: Vec<_> =
                    newest(results, |(row, _)| &row.place).map(|result| record(result?)).collect::<Stored<_>>()?;
                records.sort_by_key(|record| (record.place.position, run.plan.rank(&record.place.condition)));
                Ok(CaseGroup { cases, records })
            })
        })
    }

    fn cases(&self, run: &Run, positions: &Range<u64>) -> Stored<Vec<StoredCase>> {
        let query = "SELECT position, variant, documents, json FROM cases
                     WHERE run = ? AND position >= ? AND position < ? ORDER BY position, variant";
        let bounds = params![run.row, positions.start, positions.end];
        self.connection
            .prepare_cached(query)?
            .query_and_then(bounds, |row| self.case(row))?
            .collect()
    }

    fn case(&self, row: &rusqlite::Row<'_>) -> Stored<StoredCase> {
        let inputs = row
            .get::<_, Option<[u8; 32]>>(2)?
            .map(|hash| self.inputs(&self.connection, hash))
            .transpose()?;
        Ok(StoredCase {
            position: row.get(0)?,
            variant: row.get(1)?,
            case: Arc::new(Case {
                inputs,
                ..json(row, 3)?
            }),
        })
    }

    fn inputs(&self, connection: &Connection, hash: [u8; 32]) -> Stored<Arc<Inputs>> {
        let mut kept = self.documents.0.borrow_mut();
        if !kept.contains_key(&hash) {
            if kept.len() >= KEPT_DOCUMENTS {
                kept.clear();
            }
            let text: String = connection
                .prepare_cached("SELECT json FROM documents WHERE hash = ?")?
                .query_row([hash], |row| row.get(0))?;
            kept.insert(
                hash,
                Arc::new(Inputs {
                    hash,
                    documents: serde_json::from_str(&text)?,
                }),
            );
        }
        Ok(Arc::clone(&kept[&hash]))
    }

    /// The newest attempt that answered each request.
    pub(crate) fn answered_requests(&self) -> Result<HashMap<[u8; 32], i64>, Error> {
        self.with(|connection| {
            Ok(connection
                .prepare("SELECT hash, attempt FROM requests ORDER BY attempt")?
                .query_map([], |row| row.try_into())?
                .try_collect()?)
        })
    }

    pub(crate) fn attempt(&self, row: i64) -> Result<Attempt, Error> {
        self.with(|connection| attempt(connection, row))
    }
}

fn pages(cases: u64) -> impl Iterator<Item = Range<u64>> {
    (0..cases)
        .step_by(PAGE as usize)
        .map(|start| start..start + PAGE)
}

/// Reads the row that another refers to.
fn one<T>(
    connection: &Connection,
    query: &str,
    row: i64,
    read: impl FnMut(&rusqlite::Row<'_>) -> Stored<T>,
) -> Stored<T> {
    let mut statement = connection.prepare_cached(query)?;
    statement
        .query_and_then([row], read)?
        .next()
        .ok_or_else(|| Fault::Other("it is damaged: a record is missing".to_owned()))?
}

fn attempt(connection: &Connection, row: i64) -> Stored<Attempt> {
    one(
        connection,
        "SELECT json FROM attempts WHERE row = ?",
        row,
        |row| json(row, 0),
    )
}

fn whole_history(
    connection: &Connection,
    stored: StoredHistory<guard_core::GuardrailResult, evaluators::Grade>,
) -> Stored<History> {
    let step = |(row, verdict, grade)| {
        Ok(Step {
            attempt: attempt(connection, row)?,
            verdict,
            grade,
            row: Some(row),
        })
    };
    let steps = stored.steps.into_iter().map(step).collect::<Stored<_>>()?;
    Ok(History {
        steps,
        repairs_allowed: stored.repairs_allowed,
        repair_not_tried: stored.repair_not_tried,
    })
}
