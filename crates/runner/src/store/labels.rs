//! Reviewers' labels. They hang on attempts, so every run that refers to an attempt has its labels.

use rusqlite::params;

use super::Stored;
use crate::review::Label;
use crate::{Error, Step, Store};

impl Store {
    /// The labels that stand on an attempt: each reviewer's newest for each sentence and rubric.
    pub fn labels(&self, step: &Step) -> Result<Vec<Label>, Error> {
        Ok(Label::newest(self.all_labels(step)?))
    }

    /// Every label that an attempt was given, newest first.
    pub(crate) fn all_labels(&self, step: &Step) -> Result<Vec<Label>, Error> {
        self.with(|connection| {
            let mut statement = connection
                .prepare_cached("SELECT json FROM labels WHERE attempt = ? ORDER BY row DESC")?;
            let read = |row: &rusqlite::Row<'_>| -> Stored<Label> {
                Ok(serde_json::from_str(&row.get::<_, String>(0)?)?)
            };
            statement.query_and_then([step.row], read)?.collect()
        })
    }

    /// Each label with its attempt's row, in one commit.
    pub(crate) fn add_labels(&mut self, labels: &[(i64, Label)]) -> Result<(), Error> {
        self.write(|writer| {
            let mut statement = writer
                .connection
                .prepare_cached("INSERT INTO labels (attempt, json) VALUES (?, ?)")?;
            labels.iter().try_for_each(|(attempt, label)| {
                Ok(statement
                    .execute(params![attempt, serde_json::to_string(label)?])
                    .map(drop)?)
            })
        })
    }
}
