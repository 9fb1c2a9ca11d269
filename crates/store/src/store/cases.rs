//! A run's cases.

use std::sync::Arc;

use guard_core::Document;
use itertools::Itertools;
use rusqlite::{OptionalExtension, params};

use super::{Store, paged};
use crate::blobs::{BlobId, Blobs};
use crate::error::{Error, Stored};
use crate::format::CaseData;
use crate::record::{Place, Run};
use crate::rows::{CaseRow, json_column, read_one};

/// How many cases are read at once.
const CASES_A_PAGE: u32 = 64;

/// A case, with where it stands in its run.
#[derive(Debug, Clone)]
pub struct StoredCase {
    /// From 0.
    pub position: u64,
    variant: u32,
    /// The case.
    pub case: Arc<CaseData>,
}

impl Store {
    /// How many cases a run has.
    pub fn case_count(&self, run: &Run) -> Result<u64, Error> {
        let query = "SELECT coalesce(max(position) + 1, 0) FROM cases WHERE run = ?";
        self.with(|connection| Ok(connection.query_row(query, [run.row], |row| row.get(0))?))
    }

    /// Each case of a run, in order. A logged id comes once for each time that it was logged.
    pub fn cases<'s>(&'s self, run: &'s Run) -> impl Iterator<Item = Result<StoredCase, Error>> {
        let mut next = (0, 0);
        paged(move || {
            self.read(run, |connection, blobs| {
                let mut select = connection.prepare_cached(
                    "SELECT documents, json, position, variant FROM cases
                        WHERE run = ? AND (position, variant) >= (?, ?) ORDER BY position, variant LIMIT ?",
                )?;
                let mut rows = select.query(params![run.row, next.0, next.1, CASES_A_PAGE])?;
                let mut page = Vec::new();
                while let Some(row) = rows.next()? {
                    let stored = StoredCase { case: case_in(row, blobs)?, position: row.get(2)?, variant: row.get(3)? };
                    next = (stored.position, stored.variant + 1);
                    page.push(stored);
                }
                Ok(page)
            })
        })
    }

    /// Puts these in the place of the run's cases that stand where they do.
    pub fn replace_cases(&mut self, run: &Run, cases: &[StoredCase]) -> Result<(), Error> {
        self.write(|connection| {
            for StoredCase {
                position,
                variant,
                case,
            } in cases
            {
                CaseRow::new(case)?.write(connection, run.row, *position, *variant)?;
            }
            Ok(())
        })
    }

    /// The position of the case with this id.
    pub fn position_of(&self, run: &Run, case_id: &str) -> Result<u64, Error> {
        let found = self.with(|connection| {
            let query = "SELECT position FROM cases WHERE run = ? AND id = ?";
            Ok(connection
                .query_row(query, params![run.row, case_id], |row| row.get(0))
                .optional()?)
        })?;
        if let Some(position) = found {
            return Ok(position);
        }
        let some: Vec<String> = self.with(|connection| {
            let mut select = connection.prepare(
                "SELECT id FROM cases WHERE run = ? AND variant = 0 ORDER BY position LIMIT ?",
            )?;
            Ok(select
                .query_map(params![run.row, CASES_A_PAGE], |row| row.get(0))?
                .try_collect()?)
        })?;
        let ids = some.iter().map(String::as_str);
        let cases = self.case_count(run)?;
        let unknown =
            if cases <= CASES_A_PAGE.into() || words::nearest(case_id, ids.clone()).is_some() {
                words::unknown("case", case_id, ids)
            } else {
                format!(
                    "none of its {cases} cases has the id '{}'",
                    words::clip(case_id)
                )
            };
        Err(Error::NotFound(format!("run {}: {unknown}", run.id)))
    }

    /// The document with this [hash](Document::hash).
    pub fn document(&self, hash: [u8; 32]) -> Result<Document, Error> {
        self.with(|connection| {
            Blobs {
                connection,
                cache: &self.blobs,
            }
            .document(BlobId(hash))
        })
    }
}

pub(super) fn case_at(run: &Run, place: &Place, blobs: &Blobs<'_>) -> Stored<Arc<CaseData>> {
    let query = "SELECT documents, json FROM cases WHERE run = ? AND position = ? AND variant = ?";
    read_one(
        blobs.connection,
        "a case",
        query,
        params![run.row, place.position, place.variant],
        |row| case_in(row, blobs),
    )
}

/// From a row that starts with `documents` and `json`.
fn case_in(row: &rusqlite::Row<'_>, blobs: &Blobs<'_>) -> Stored<Arc<CaseData>> {
    let mut case: CaseData = json_column(row, 1)?;
    if let Some(documents) = row.get::<_, Option<String>>(0)? {
        case.documents = blobs.documents(&documents)?;
    }
    Ok(Arc::new(case))
}
