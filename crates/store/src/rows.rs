//! Single rows, as several parts of the store read and write them.

use rusqlite::{Connection, params};
use serde::de::DeserializeOwned;

use crate::blobs::NewBlobs;
use crate::error::{StoreFault, Stored};
use crate::format::{CaseData, StoredAttempt};

/// A column that holds JSON.
pub(crate) fn json_column<T: DeserializeOwned>(
    row: &rusqlite::Row<'_>,
    column: usize,
) -> Stored<T> {
    Ok(serde_json::from_slice(
        row.get_ref(column)?
            .as_bytes()
            .map_err(rusqlite::Error::from)?,
    )?)
}

/// Reads the row that another refers to. `what` names it, should it be missing.
pub(crate) fn read_one<T>(
    connection: &Connection,
    what: &'static str,
    query: &str,
    parameters: impl rusqlite::Params,
    read: impl FnMut(&rusqlite::Row<'_>) -> Stored<T>,
) -> Stored<T> {
    let mut select = connection.prepare_cached(query)?;
    select
        .query_and_then(parameters, read)?
        .next()
        .ok_or(StoreFault::Missing(what))?
}

pub(crate) fn read_attempt(connection: &Connection, row: i64) -> Stored<StoredAttempt> {
    read_one(
        connection,
        "an attempt",
        "SELECT json FROM attempts WHERE row = ?",
        [row],
        |row| json_column(row, 0),
    )
}

/// Returns the new row.
pub(crate) fn insert_row(
    connection: &Connection,
    statement: &str,
    parameters: impl rusqlite::Params,
) -> Stored<i64> {
    connection.prepare_cached(statement)?.execute(parameters)?;
    Ok(connection.last_insert_rowid())
}

/// A case, ready to be written.
#[derive(Debug)]
pub(crate) struct CaseRow {
    pub id: String,
    json: String,
    documents: Option<String>,
    blobs: NewBlobs,
}

impl CaseRow {
    pub(crate) fn new(case: &CaseData) -> serde_json::Result<Self> {
        let mut blobs = NewBlobs::default();
        Ok(Self {
            id: case.id.clone(),
            json: serde_json::to_string(case)?,
            documents: blobs.add_documents(&case.documents)?,
            blobs,
        })
    }

    pub(crate) fn write(
        &self,
        connection: &Connection,
        run: i64,
        position: u64,
        variant: u32,
    ) -> Stored<()> {
        self.blobs.write(connection)?;
        let insert = "INSERT OR REPLACE INTO cases (run, position, variant, id, documents, json) VALUES (?, ?, ?, ?, ?, ?)";
        insert_row(
            connection,
            insert,
            params![run, position, variant, self.id, self.documents, self.json],
        )?;
        Ok(())
    }
}
