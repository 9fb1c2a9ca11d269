//! What a run is: everything but its cases and its results.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use evaluators::Minimum;
use guard_core::{ENGINE_REVISION, Guard, GuardId, SavedGuard};
use json::{Invalid, Node, Value};
use serde::{Deserialize, Serialize};

use crate::error::Error;

/// Where a run's replies came from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum RunKind {
    /// A suite was sent to a model.
    Run,
    /// They were logged elsewhere.
    Import,
    /// They are another run's, judged again.
    Revalidation,
    /// They passed through `serve --record`.
    Traffic,
}

/// One way of asking: a model, a prompt and their settings.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PlannedCondition {
    /// Its name in the suite.
    pub name: String,
    /// As a suite writes them, with its defaults and the flags applied, and prompt files read in. Only a resume reads them
    /// all, so an option from a newer version stops nothing else.
    pub options: Value,
    /// What a replay file's name is relative to, and where an `exec:` agent runs.
    pub folder: PathBuf,
}

impl PlannedCondition {
    /// The name of the one condition of a suite that names none.
    pub const DEFAULT_NAME: &str = "default";

    /// The model's name.
    pub fn model(&self) -> &str {
        self.options
            .node()
            .get("model")
            .and_then(Node::as_str)
            .unwrap_or_default()
    }
}

/// What a run sets out to do.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Plan {
    /// Where its replies come from.
    pub kind: RunKind,
    /// The name of the suite's file, or of the imported one.
    pub suite: String,
    /// That file's full path, which tells one suite from another of the same name.
    pub origin: PathBuf,
    /// For a revalidation, the run that it judges again.
    pub parent: Option<String>,
    /// The guard, whole.
    pub guard: Option<Value>,
    /// Its name, version and fingerprint.
    pub guard_id: Option<Arc<GuardId>>,
    /// Empty if the replies did not come from a suite.
    pub conditions: Vec<PlannedCondition>,
    /// How many cases the suite has.
    pub cases: u64,
    /// How many rounds.
    pub repeat: u32,
    /// What each condition must reach, after repair.
    pub min_pass_rate: f64,
    /// What some fields must reach too.
    #[serde(default, skip_serializing_if = "super::is_default")]
    pub minimums: Vec<Minimum>,
    /// How many execution errors still leave the run complete.
    pub max_errors: u64,
    /// What a reader of its figures should know.
    pub notes: Vec<String>,
    /// The same, about its guard. These do not pass to a revalidation.
    #[serde(default, skip_serializing_if = "super::is_default")]
    pub guard_notes: Vec<String>,
    /// A guard that judged its replies elsewhere, and that it does not hold.
    #[serde(default, skip_serializing_if = "super::is_default")]
    pub absent_guard: Option<String>,
    /// The cases' keys that nothing reads.
    #[serde(default, skip_serializing_if = "super::is_default")]
    pub unread_keys: BTreeSet<String>,
    /// Whether its replies are those of a run that was not complete.
    #[serde(default, skip_serializing_if = "super::is_default")]
    pub from_incomplete_run: bool,
    /// How many records of the imported file could not be read.
    #[serde(default, skip_serializing_if = "super::is_default")]
    pub unreadable_records: u64,
    /// The guard's checks that had selected nothing in any reply when work on the run last ended.
    #[serde(default, skip_serializing_if = "super::is_default")]
    pub idle_checks: Vec<String>,
    /// The files that were read to make it, while a [`ReadLog`](json::files::ReadLog) was kept.
    #[serde(
        default,
        skip_serializing_if = "super::is_default",
        serialize_with = "as_text"
    )]
    pub files_read: BTreeSet<PathBuf>,
    /// The version of replyguard that made it.
    pub program_version: String,
    /// The revisions of the engine that judged it.
    pub engines: BTreeSet<u32>,
    /// The features without which it would be misread. This version writes none, and so knows none.
    #[serde(default, skip_serializing_if = "super::is_default")]
    pub(crate) needs: Vec<String>,
}

/// A name that is not UTF-8 must not keep a run from being stored.
fn as_text<S: serde::Serializer>(
    files: &BTreeSet<PathBuf>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(files.iter().map(|file| file.to_string_lossy()))
}

impl Plan {
    /// The plan of a run that has no cases and no conditions yet.
    pub fn new(kind: RunKind, origin: impl Into<PathBuf>, guard: &Guard) -> Result<Self, Error> {
        let origin = origin.into();
        let mut plan = Self {
            kind,
            suite: origin
                .file_name()
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned(),
            origin: origin
                .canonicalize()
                .unwrap_or(origin)
                .to_string_lossy()
                .into_owned()
                .into(),
            parent: None,
            guard: None,
            guard_id: None,
            conditions: Vec::new(),
            cases: 0,
            repeat: 1,
            min_pass_rate: 0.0,
            minimums: Vec::new(),
            max_errors: 0,
            notes: Vec::new(),
            guard_notes: Vec::new(),
            absent_guard: None,
            unread_keys: BTreeSet::new(),
            from_incomplete_run: false,
            unreadable_records: 0,
            idle_checks: Vec::new(),
            files_read: BTreeSet::new(),
            program_version: String::new(),
            engines: BTreeSet::new(),
            needs: Vec::new(),
        };
        plan.judge_by(guard)?;
        Ok(plan)
    }

    /// Has its replies judged by this guard, and by this version.
    pub fn judge_by(&mut self, guard: &Guard) -> Result<(), Error> {
        self.guard = None;
        self.guard_id = None;
        if !guard.is_none() {
            self.guard = Some(SavedGuard::of(guard).map_err(Error::Guard)?.definition);
            self.guard_id = Some(Arc::new(guard.id().clone()));
        }
        self.absent_guard = None;
        self.guard_notes.clear();
        self.idle_checks.clear();
        self.program_version = env!("CARGO_PKG_VERSION").to_owned();
        self.engines = BTreeSet::from([ENGINE_REVISION]);
        Ok(())
    }

    /// Builds the stored guard. It needs no file. One that would judge differently from the live one is refused.
    pub fn load_guard(&self) -> Result<Guard, Error> {
        if let Some(guard) = &self.absent_guard {
            let cause = format!(
                "its replies were judged by {guard}, which the imported file does not hold; give it with --guard or --schema"
            );
            return Err(Error::Guard(Invalid::new(cause)));
        }
        let Some(definition) = self.guard.clone() else {
            return Ok(Guard::none());
        };
        let fingerprint = self.guard_id.as_ref().map(|id| id.fingerprint.clone());
        SavedGuard {
            definition,
            fingerprint,
            known_documents: None,
        }
        .restore()
        .map_err(Error::Guard)
    }

    /// How many results a run of a suite has when it is complete.
    pub fn planned_results(&self) -> u64 {
        self.cases
            .saturating_mul(self.conditions.len() as u64)
            .saturating_mul(self.repeat.into())
    }

    /// Where a condition stands in the suite's order.
    pub fn rank(&self, condition: &str) -> usize {
        self.conditions
            .iter()
            .position(|known| known.name == condition)
            .unwrap_or(usize::MAX)
    }
}
