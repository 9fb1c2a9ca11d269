//! Finds text in results.

use json::Invalid;
use regex::bytes::{Regex, RegexBuilder};
use runner::Purpose;

use super::Store;
use crate::blobs::Blobs;
use crate::error::{Error, Stored};
use crate::format::StoredAttempt;
use crate::record::{Row, Run};
use crate::rows::{json_column, read_one};

/// A text to look for, in any letter case.
#[derive(Debug)]
pub struct Search {
    pattern: Regex,
    /// Whether JSON writes it as it is, so that it can be looked for in the stored form, which spares parsing that.
    is_plain: bool,
}

impl Search {
    /// Fails if the text is far too long.
    pub fn new(text: &str) -> Result<Self, Invalid> {
        Ok(Self {
            pattern: RegexBuilder::new(&regex::escape(text))
                .case_insensitive(true)
                .build()
                .map_err(Invalid::new)?,
            is_plain: !text.contains(|character: char| {
                matches!(character, '"' | '\\') || character.is_control()
            }),
        })
    }

    fn is_in(&self, text: &str) -> bool {
        self.pattern.is_match(text.as_bytes())
    }

    fn is_in_attempt(&self, stored: &[u8], blobs: &Blobs<'_>) -> Stored<bool> {
        // A message in parts may have its text in a blob.
        if self.is_plain
            && !self.pattern.is_match(stored)
            && memchr::memmem::find(stored, b"\"parts\":").is_none()
        {
            return Ok(false);
        }
        let attempt =
            serde_json::from_slice::<StoredAttempt>(stored)?.load(Purpose::First, blobs)?;
        let mut said = attempt
            .reply
            .as_deref()
            .into_iter()
            .chain(attempt.error.as_deref());
        Ok(said.any(|text| self.is_in(text))
            || attempt
                .messages
                .iter()
                .any(|message| self.is_in(&message.text())))
    }
}

impl Store {
    /// Whether a result's id, its reason, or a prompt, a reply or an error of it holds the text.
    pub fn holds(&self, run: &Run, result: &Row, search: &Search) -> Result<bool, Error> {
        let reason = result
            .outcome
            .reason()
            .map_or("", |failure| &failure.failure_reason);
        if search.is_in(&result.outcome.case_id) || search.is_in(reason) {
            return Ok(true);
        }
        self.read(run, |connection, blobs| {
            let query = "SELECT attempts FROM results WHERE row = ?";
            let attempts: Vec<i64> =
                read_one(connection, "a result", query, [result.row], |row| {
                    json_column(row, 0)
                })?;
            for attempt in attempts {
                let is_found = |row: &rusqlite::Row<'_>| {
                    search.is_in_attempt(
                        row.get_ref(0)?.as_bytes().map_err(rusqlite::Error::from)?,
                        blobs,
                    )
                };
                if read_one(
                    connection,
                    "an attempt",
                    "SELECT json FROM attempts WHERE row = ?",
                    [attempt],
                    is_found,
                )? {
                    return Ok(true);
                }
            }
            Ok(false)
        })
    }
}
