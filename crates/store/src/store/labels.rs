//! Reviewers' labels. They hang on attempts, so every run that refers to an attempt has its labels.

use rusqlite::params;

use super::Store;
use crate::error::Error;
use crate::format::Label;
use crate::record::AttemptKey;
use crate::rows::{insert_row, json_column};

impl Store {
    /// Every label that an attempt was given, newest first.
    pub fn labels(&self, AttemptKey(attempt): AttemptKey) -> Result<Vec<Label>, Error> {
        self.with(|connection| {
            let mut select = connection
                .prepare_cached("SELECT json FROM labels WHERE attempt = ? ORDER BY row DESC")?;
            select
                .query_and_then([attempt], |row| json_column(row, 0))?
                .collect()
        })
    }

    /// Stores labels in one commit.
    pub fn add_labels(&mut self, labels: &[(AttemptKey, Label)]) -> Result<(), Error> {
        self.write(|connection| {
            for (AttemptKey(attempt), label) in labels {
                insert_row(
                    connection,
                    "INSERT INTO labels (attempt, json) VALUES (?, ?)",
                    params![attempt, serde_json::to_string(label)?],
                )?;
            }
            Ok(())
        })
    }
}
