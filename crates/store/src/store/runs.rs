//! Starting, finding and ending runs.

use guard_core::GuardId;
use json::files::ReadLog;
use rusqlite::{Connection, OptionalExtension, params};

use super::Store;
use crate::error::{Error, StoreFault, Stored};
use crate::format::{CaseData, Plan};
use crate::lock::{self, RunLock};
use crate::record::Run;
use crate::rows::{CaseRow, insert_row};

const SELECT_RUNS: &str = "SELECT row, id, created, (SELECT plan FROM plans WHERE run = runs.row ORDER BY row DESC) FROM runs";

/// A run's id, with the run or with why it cannot be read.
type FoundRun = (String, Result<Run, Error>);

impl Store {
    /// Reads `RUN` or `RUN:CONDITION`. Whether the run has that condition is not asked.
    pub fn find_with_condition<'n>(&self, name: &'n str) -> Result<(Run, Option<&'n str>), Error> {
        match name.split_once(':') {
            Some((run, condition)) => Ok((self.find(run)?, Some(condition))),
            None => Ok((self.find(name)?, None)),
        }
    }
    /// Adds a run with these cases. It is locked before anyone can see it.
    pub fn create_run(&mut self, plan: Plan, cases: &[CaseData]) -> Result<(Run, RunLock), Error> {
        self.add_run(plan, |connection, run| {
            for (position, case) in (0..).zip(cases) {
                CaseRow::new(case)?.write(connection, run.row, position, 0)?;
            }
            Ok(())
        })
    }

    /// [`Store::create_run`] with the cases of another run.
    pub fn create_run_from(&mut self, plan: Plan, old: &Run) -> Result<(Run, RunLock), Error> {
        self.add_run(plan, |connection, run| {
            let copy = "INSERT INTO cases SELECT ?, position, variant, id, documents, json, user FROM cases WHERE run = ?";
            connection.execute(copy, [run.row, old.row])?;
            Ok(())
        })
    }

    fn add_run(
        &mut self,
        mut plan: Plan,
        add_cases: impl FnOnce(&Connection, &Run) -> Stored<()>,
    ) -> Result<(Run, RunLock), Error> {
        if let Some(guard) = &plan.guard_id {
            plan.guard_notes.extend(self.version_clash(guard)?);
        }
        plan.files_read.extend(ReadLog::files());
        let id = format!("{:010x}", fastrand::u64(..1 << 40));
        let lock = self.lock(&id)?;
        let created = jiff::Timestamp::now()
            .strftime("%Y-%m-%dT%H:%M:%SZ")
            .to_string();
        let run = self.write(|connection| {
            let row = insert_row(
                connection,
                "INSERT INTO runs (id, created) VALUES (?, ?)",
                params![id, created],
            )?;
            let run = Run {
                row,
                id,
                created,
                plan,
            };
            if let Some(guard) = &run.plan.guard_id {
                let values = params![guard.name, guard.version, guard.fingerprint, row];
                insert_row(
                    connection,
                    "INSERT OR IGNORE INTO guards VALUES (?, ?, ?, ?)",
                    values,
                )?;
            }
            write_plan(connection, &run)?;
            add_cases(connection, &run)?;
            Ok(run)
        })?;
        Ok((run, lock))
    }

    /// Stores a run's plan as it is now. Its guard must be the same, since verdicts leave that one out.
    pub fn update_plan(&mut self, run: &Run) -> Result<(), Error> {
        self.write(|connection| write_plan(connection, run))
    }

    /// Takes the right to add to a run.
    pub fn lock(&self, run_id: &str) -> Result<RunLock, Error> {
        lock::take(&self.path, run_id)
    }

    /// Whether a process is working on the run now.
    pub fn is_active(&self, run: &Run) -> bool {
        lock::is_held(&self.path, &run.id)
    }

    /// What to tell the user if the store knows this guard's name and version under another fingerprint.
    fn version_clash(&self, guard: &GuardId) -> Result<Option<String>, Error> {
        if !guard.is_named() {
            return Ok(None);
        }
        let query = "SELECT fingerprint, runs.id FROM guards JOIN runs ON runs.row = first_run
            WHERE guards.name = ? AND version = ? AND fingerprint != ? ORDER BY first_run";
        let parameters = params![guard.name, guard.version, guard.fingerprint];
        let found = self.with(|connection| {
            Ok(connection
                .query_row(query, parameters, |row| <(String, String)>::try_from(row))
                .optional()?)
        })?;
        Ok(found.map(|(other, run)| {
            format!(
                "The guard has changed but kept its version: {guard} has the fingerprint {} here and {other} in run {run}. \
                 Raise its version. Figures from the two are kept apart.",
                guard.fingerprint
            )
        }))
    }

    fn select_runs(
        &self,
        clause: &str,
        parameters: impl rusqlite::Params,
    ) -> Result<Vec<FoundRun>, Error> {
        self.with(|connection| {
            let mut select = connection.prepare(&format!("{SELECT_RUNS} {clause}"))?;
            let mut runs = Vec::new();
            for found in select.query_map(parameters, |row| {
                <(i64, String, String, Option<String>)>::try_from(row)
            })? {
                let (row, id, created, plan) = found?;
                let run = match read_plan(plan.as_deref()) {
                    Ok(plan) => Ok(Run {
                        row,
                        id: id.clone(),
                        created,
                        plan,
                    }),
                    Err(fault) => Err(fault.in_run(&self.path, &id)),
                };
                runs.push((id, run));
            }
            Ok(runs)
        })
    }

    /// Every run, newest first. One that cannot be read is an error in its place, and hides no other.
    pub fn runs(&self) -> Result<Vec<Result<Run, Error>>, Error> {
        Ok(self
            .select_runs("ORDER BY row DESC", [])?
            .into_iter()
            .map(|(_, run)| run)
            .collect())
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
            1 => found.remove(0).1,
            0 if name == "latest" => Err(Error::NotFound(format!(
                "the store {store} has no runs yet; make one with `replyguard run SUITE`"
            ))),
            0 => Err(Error::NotFound(format!(
                "the store {store} has no run '{name}'; `replyguard list` shows its runs"
            ))),
            _ => Err(Error::Ambiguous {
                prefix: name.to_owned(),
                ids: found.into_iter().map(|(id, _)| id).collect(),
            }),
        }
    }

    /// How many result rows a run has. It changes whenever anything about its results does.
    pub fn revision(&self, run: &Run) -> Result<u64, Error> {
        let query = "SELECT count(*) FROM results WHERE run = ?";
        self.with(|connection| Ok(connection.query_row(query, [run.row], |row| row.get(0))?))
    }

    /// The revision at which work on the run last ended, and its tallies then.
    pub fn ending(&self, run: &Run) -> Result<Option<(u64, String)>, Error> {
        let query = "SELECT results, tallies FROM endings WHERE run = ? ORDER BY row DESC";
        self.with(|connection| {
            Ok(connection
                .query_row(query, [run.row], |row| row.try_into())
                .optional()?)
        })
    }

    /// Notes that work on a run has ended. The tallies only save counting again, and may have any form.
    pub fn add_ending(&mut self, run: &Run, tallies: &str) -> Result<(), Error> {
        let values = params![run.row, self.revision(run)?, tallies];
        self.write(|connection| {
            insert_row(
                connection,
                "INSERT INTO endings (run, results, tallies) VALUES (?, ?, ?)",
                values,
            )
        })?;
        Ok(())
    }
}

fn write_plan(connection: &Connection, run: &Run) -> Stored<()> {
    insert_row(
        connection,
        "INSERT INTO plans (run, plan) VALUES (?, ?)",
        params![run.row, serde_json::to_string(&run.plan)?],
    )?;
    Ok(())
}

fn read_plan(json: Option<&str>) -> Stored<Plan> {
    let plan: Plan = serde_json::from_str(json.ok_or(StoreFault::Missing("its plan"))?)?;
    if !plan.needs.is_empty() {
        return Err(StoreFault::NeedsFeatures(plan.needs));
    }
    Ok(plan)
}
