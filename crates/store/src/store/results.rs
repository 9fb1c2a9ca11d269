//! A run's results, read a few at a time, so that memory stays flat however they are spread over the cases.

use std::collections::HashMap;
use std::ops::Range;

use itertools::Itertools;
use runner::{Attempt, Purpose};
use rusqlite::{Connection, params};

use super::cases::case_at;
use super::{Store, paged};
use crate::blobs::Blobs;
use crate::error::{Error, Stored};
use crate::format::{Outcome, StoredHistory};
use crate::record::{AttemptKey, Place, Record, Row, Run};
use crate::rows::{json_column, read_attempt, read_one};

/// How many results are read in brief at once.
const ROWS_A_PAGE: usize = 512;

/// The results of a run from a place on, in the order of the index. A place may have several, of which the last stands.
const SELECT_ROWS: &str = "SELECT position, condition, repeat, variant, outcome, row FROM results
    WHERE run = ? AND (position, condition, repeat) >= (?, ?, ?) AND position < ?
    ORDER BY position, condition, repeat, row";

impl Store {
    /// Each result of a run in brief: case by case, in the suite's order of conditions, and round by round.
    pub fn rows<'s>(&'s self, run: &'s Run) -> impl Iterator<Item = Result<Row, Error>> {
        self.rows_in(run, 0..i64::MAX as u64)
    }

    /// [`Store::rows`], for the cases at these positions.
    pub fn rows_in<'s>(
        &'s self,
        run: &'s Run,
        positions: Range<u64>,
    ) -> impl Iterator<Item = Result<Row, Error>> {
        let mut next = Some(Place::new(positions.start, String::new(), 0));
        paged(move || {
            let Some(start) = next.take() else {
                return Ok(Vec::new());
            };
            let mut page;
            (page, next) = self.read(run, |connection, _| {
                page_from(connection, run, &start, positions.end)
            })?;
            if run.plan.conditions.len() > 1 {
                page.sort_by_key(|row| (row.place.position, run.plan.rank(&row.place.condition)));
            }
            Ok(page)
        })
    }

    /// How many results the case at this position has.
    pub fn result_count_at(&self, run: &Run, position: u64) -> Result<usize, Error> {
        let query = "SELECT count(*) FROM (SELECT DISTINCT condition, repeat FROM results WHERE run = ? AND position = ?)";
        self.with(|connection| {
            Ok(connection.query_row(query, params![run.row, position], |row| row.get(0))?)
        })
    }

    /// Each result of a run, whole, in the order of [`Store::rows`].
    pub fn records<'s>(&'s self, run: &'s Run) -> impl Iterator<Item = Result<Record, Error>> {
        self.rows(run).map(|row| self.record(run, row?))
    }

    /// The whole of a result that was read in brief.
    pub fn record(
        &self,
        run: &Run,
        Row {
            place,
            outcome,
            row,
        }: Row,
    ) -> Result<Record, Error> {
        self.read(run, |connection, blobs| {
            let query = "SELECT attempts, steps FROM results WHERE row = ?";
            let (attempt_keys, history): (Vec<AttemptKey>, StoredHistory) =
                read_one(connection, "a result", query, [row], |row| {
                    Ok((json_column(row, 0)?, json_column(row, 1)?))
                })?;
            let attempts = attempt_keys
                .iter()
                .map(|key| read_attempt(connection, key.0))
                .collect::<Stored<_>>()?;
            let history = history.load(attempts, run.plan.guard_id.as_ref(), blobs)?;
            Ok(Record {
                case: case_at(run, &place, blobs)?,
                place,
                history,
                attempt_keys,
                outcome,
            })
        })
    }

    /// The result at a place.
    pub fn record_at(&self, run: &Run, place: &Place) -> Result<Record, Error> {
        let found = self.read(run, |connection, _| {
            let mut select = connection.prepare_cached(
                "SELECT position, condition, repeat, variant, outcome, row FROM results
                    WHERE run = ? AND position = ? AND condition = ? AND repeat = ? ORDER BY row DESC",
            )?;
            let mut rows = select.query(params![run.row, place.position, place.condition, place.repeat])?;
            rows.next()?.map(|row| brief(run, row)).transpose()
        })?;
        self.record(
            run,
            found.ok_or_else(|| Error::NotFound(format!("run {} has no such result", run.id)))?,
        )
    }

    /// The newest attempt that answered each request, by the request's hash.
    pub fn answered_requests(&self) -> Result<HashMap<[u8; 32], AttemptKey>, Error> {
        self.with(|connection| {
            let mut select =
                connection.prepare("SELECT hash, attempt FROM requests ORDER BY attempt")?;
            Ok(select
                .query_map([], |row| Ok((row.get(0)?, AttemptKey(row.get(1)?))))?
                .try_collect()?)
        })
    }

    /// An attempt alone, as a first one.
    pub fn attempt(&self, key: AttemptKey) -> Result<Attempt, Error> {
        self.with(|connection| {
            read_attempt(connection, key.0)?.load(
                Purpose::First,
                &Blobs {
                    connection,
                    cache: &self.blobs,
                },
            )
        })
    }
}

/// A page, and where the next starts. The results of a suite's case stay together, to be put in the suite's order.
fn page_from(
    connection: &Connection,
    run: &Run,
    start: &Place,
    end: u64,
) -> Stored<(Vec<Row>, Option<Place>)> {
    let keeps_cases_whole = run.plan.conditions.len() > 1;
    let mut select = connection.prepare_cached(SELECT_ROWS)?;
    let mut rows = select.query(params![
        run.row,
        start.position,
        start.condition,
        start.repeat,
        end
    ])?;
    let mut page: Vec<Row> = Vec::new();
    while let Some(row) = rows.next()? {
        let row = brief(run, row)?;
        let is_full = page.len() >= ROWS_A_PAGE;
        match page.last_mut() {
            Some(older) if older.place == row.place => *older = row,
            Some(last)
                if is_full && !(keeps_cases_whole && last.place.position == row.place.position) =>
            {
                return Ok((page, Some(row.place)));
            }
            _ => page.push(row),
        }
    }
    Ok((page, None))
}

fn brief(run: &Run, row: &rusqlite::Row<'_>) -> Stored<Row> {
    let place = Place {
        position: row.get(0)?,
        condition: row.get(1)?,
        repeat: row.get(2)?,
        variant: row.get(3)?,
    };
    let mut outcome: Outcome = json_column(row, 4)?;
    outcome.unchecked = run.plan.guard.is_none()
        && outcome.passed()
        && outcome.layers.is_empty()
        && outcome.expectation == 0;
    Ok(Row {
        place,
        outcome,
        row: row.get(5)?,
    })
}
