//! Starting, finding and ending runs.

use guard_core::GuardId;
use rusqlite::{OptionalExtension, params};

use super::{RunLock, Stored, Writer};
use crate::{Error, Plan, Run, Store};

/// How the note on a changed guard with an unchanged version starts.
pub(crate) const VERSION_CLASH: &str = "The guard has changed but kept its version";

const SELECT_RUNS: &str = "SELECT row, id, created, (SELECT json FROM plans WHERE run = runs.row ORDER BY row DESC) FROM runs";

impl Store {
    /// Adds a run, and in the same commit whatever `fill` writes. The run is locked before anyone can see it.
    pub(crate) fn create_run(
        &mut self,
        mut plan: Plan,
        fill: impl FnOnce(&mut Writer<'_>, &Run) -> Stored<()>,
    ) -> Result<(Run, RunLock), Error> {
        plan.notes.extend(
            plan.guard_id
                .as_ref()
                .map(|guard| self.version_clash(guard))
                .transpose()?
                .flatten(),
        );
        plan.files_read.extend(json::files::ReadLog::files());
        let id = format!("{:010x}", fastrand::u64(..1 << 40));
        let lock = self.lock(&id)?;
        let created = jiff::Timestamp::now()
            .strftime("%Y-%m-%dT%H:%M:%SZ")
            .to_string();
        let run = self.write(|writer| {
            writer.connection.execute(
                "INSERT INTO runs (id, created) VALUES (?, ?)",
                params![id, created],
            )?;
            let run = Run {
                row: writer.connection.last_insert_rowid(),
                id,
                created,
                plan,
            };
            if let Some(GuardId {
                name,
                version,
                fingerprint,
                ..
            }) = &run.plan.guard_id
            {
                writer.connection.execute(
                    "INSERT OR IGNORE INTO guards VALUES (?, ?, ?, ?)",
                    params![name, version, fingerprint, run.row],
                )?;
            }
            writer.plan(&run)?;
            fill(writer, &run)?;
            Ok(run)
        })?;
        Ok((run, lock))
    }

    /// What to tell the user if the store knows this guard's name and version under another fingerprint.
    pub fn version_clash(&self, guard: &GuardId) -> Result<Option<String>, Error> {
        let query = "SELECT fingerprint, runs.id FROM guards JOIN runs ON runs.row = first_run
                     WHERE name = ?1 AND version = ?2 AND fingerprint != ?3 AND name != 'schema' ORDER BY first_run";
        let found = self.with(|connection| {
            let parameters = params![guard.name, guard.version, guard.fingerprint];
            Ok(connection
                .query_row(query, parameters, |row| <(String, String)>::try_from(row))
                .optional()?)
        })?;
        Ok(found.map(|(other, run)| {
            format!(
                "{VERSION_CLASH}: {guard} has the fingerprint {} here and {other} in run {run}. \
                 Raise its version. Figures from the two are kept apart.",
                guard.fingerprint
            )
        }))
    }

    fn select_runs(
        &self,
        clause: &str,
        parameters: impl rusqlite::Params,
    ) -> Result<Vec<Run>, Error> {
        self.with(|connection| {
            let mut statement = connection.prepare(&format!("{SELECT_RUNS} {clause}"))?;
            let read = |row: &rusqlite::Row<'_>| -> Stored<Run> {
                Ok(Run {
                    row: row.get(0)?,
                    id: row.get(1)?,
                    created: row.get(2)?,
                    plan: serde_json::from_str(&row.get::<_, String>(3)?)?,
                })
            };
            statement.query_and_then(parameters, read)?.collect()
        })
    }

    /// Every run, newest first.
    pub fn runs(&self) -> Result<Vec<Run>, Error> {
        self.select_runs("ORDER BY row DESC", [])
    }

    /// The run with this id or unique prefix of one, or `latest`.
    pub fn find(&self, name: &str) -> Result<Run, Error> {
        let mut found = match name {
            "latest" => self.select_runs("ORDER BY row DESC LIMIT 1", [])?,
            _ => self.select_runs(
                "WHERE substr(id, 1, length(?1)) = lower(?1) AND ?1 != ''",
                [name],
            )?,
        };
        let store = self.path.display();
        match found.len() {
            1 => Ok(found.remove(0)),
            0 if name == "latest" => Err(Error::NotFound(format!(
                "the store {store} has no runs yet; make one with `replyguard run SUITE`"
            ))),
            0 => Err(Error::NotFound(format!(
                "the store {store} has no run '{name}'; `replyguard list` shows its runs"
            ))),
            _ => Err(Error::Usage(format!(
                "'{name}' starts several runs: {}",
                words::listed(found.iter().map(|run| &run.id))
            ))),
        }
    }

    /// How many result rows a run has. It changes whenever anything about its results does.
    pub fn revision(&self, run: &Run) -> Result<u64, Error> {
        self.with(|connection| {
            Ok(connection.query_row(
                "SELECT count(*) FROM results WHERE run = ?",
                [run.row],
                |row| row.get(0),
            )?)
        })
    }

    /// The revision at which work on the run last ended, and its tallies then.
    pub(crate) fn ending(&self, run: &Run) -> Result<Option<(u64, String)>, Error> {
        let query = "SELECT results, tallies FROM endings WHERE run = ? ORDER BY row DESC";
        self.with(|connection| {
            Ok(connection
                .query_row(query, [run.row], |row| row.try_into())
                .optional()?)
        })
    }

    pub(crate) fn add_ending(
        &mut self,
        run: &Run,
        revision: u64,
        tallies: &str,
    ) -> Result<(), Error> {
        let insert = "INSERT INTO endings (run, results, tallies) VALUES (?, ?, ?)";
        self.write(|writer| {
            Ok(writer
                .connection
                .execute(insert, params![run.row, revision, tallies])
                .map(drop)?)
        })
    }
}
