//! What a run is: everything but its cases and its results.

use std::collections::BTreeSet;
use std::path::PathBuf;

use guard_core::{Guard, GuardId, SavedGuard};
use json::Value;
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::outcome::is_default;
use crate::suite::Options;

/// The name of the one condition of a suite that names none.
pub(crate) const DEFAULT_CONDITION: &str = "default";

/// Where a run's replies came from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Kind {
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
pub struct Condition {
    /// Its name in the suite.
    pub name: String,
    /// With the suite's defaults and the flags applied, and prompt files read in.
    pub options: Options,
    /// What a replay file's name is relative to, and where an `exec:` agent runs.
    pub folder: PathBuf,
}

impl Condition {
    /// The model's name.
    pub fn model(&self) -> &str {
        self.options.model.as_deref().unwrap_or_default()
    }

    pub(crate) fn repairs(&self) -> u32 {
        self.options.repairs.unwrap_or(1)
    }
}

/// What a run sets out to do.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Plan {
    /// Where its replies come from.
    pub kind: Kind,
    /// The name of the suite's file, or of the imported one.
    pub suite: String,
    /// That file's full path, which tells one suite from another of the same name.
    pub origin: PathBuf,
    /// For a revalidation, the run that it judges again.
    pub parent: Option<String>,
    /// The guard, whole.
    pub guard: Option<Value>,
    /// Its name, version and fingerprint.
    pub guard_id: Option<GuardId>,
    /// Empty if the replies did not come from a suite.
    pub conditions: Vec<Condition>,
    /// How many cases the suite has.
    pub cases: u64,
    /// How many rounds.
    pub repeat: u32,
    /// What each condition must reach, after repair.
    pub min_pass_rate: f64,
    /// How many execution errors still leave the run complete.
    pub max_errors: u64,
    /// What a reader of its figures should know.
    pub notes: Vec<String>,
    /// The cases' keys that nothing reads.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unread_keys: BTreeSet<String>,
    /// Whether its replies are those of a run that was not complete.
    #[serde(default, skip_serializing_if = "is_default")]
    pub from_incomplete_run: bool,
    /// How many records of the imported file could not be read.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unreadable_records: u64,
    /// The guard's checks that had selected nothing in any reply when work on the run last ended.
    #[serde(default, skip_serializing_if = "is_default")]
    pub idle_checks: Vec<String>,
    /// The files that were read to make it, while a [`ReadLog`](json::files::ReadLog) was kept.
    #[serde(
        default,
        skip_serializing_if = "is_default",
        serialize_with = "as_text"
    )]
    pub files_read: BTreeSet<PathBuf>,
    /// The version of replyguard that made it.
    pub program_version: String,
}

/// A name that is not UTF-8 must not keep a run from being stored.
fn as_text<S: serde::Serializer>(
    files: &BTreeSet<PathBuf>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(files.iter().map(|file| file.to_string_lossy()))
}

impl Plan {
    /// The plan of a run whose replies are given.
    pub fn for_replies(kind: Kind, origin: impl Into<PathBuf>, guard: &Guard) -> Self {
        let origin = origin.into();
        let plan = Self {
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
            max_errors: 0,
            notes: Vec::new(),
            unread_keys: BTreeSet::new(),
            from_incomplete_run: false,
            unreadable_records: 0,
            idle_checks: Vec::new(),
            files_read: BTreeSet::new(),
            program_version: crate::VERSION.to_owned(),
        };
        plan.with_guard(guard)
    }

    pub(crate) fn with_guard(self, guard: &Guard) -> Self {
        let guard = Some(guard).filter(|guard| !guard.is_none());
        Self {
            guard: guard
                .and_then(|guard| SavedGuard::of(guard).ok())
                .map(|saved| saved.definition),
            guard_id: guard.map(|guard| guard.id().clone()),
            ..self
        }
    }

    /// Names the cases' keys that nothing reads, if there are any.
    pub fn unread_keys_note(&self) -> Option<String> {
        let keys = words::listed(&self.unread_keys);
        (!keys.is_empty())
            .then(|| format!("Nothing reads these keys of the cases, which are only kept: {keys}."))
    }

    /// Builds the stored guard. It needs no file.
    pub fn load_guard(&self) -> Result<Guard, Error> {
        let Some(definition) = self.guard.clone() else {
            return Ok(Guard::none());
        };
        SavedGuard {
            definition,
            fingerprint: self.guard_id.as_ref().map(|id| id.fingerprint.clone()),
            known_documents: None,
        }
        .restore()
        .map_err(|cause| Error::Usage(format!("the run's guard cannot be built: {cause}")))
    }

    /// How many results a run of a suite has when it is complete.
    pub fn planned_results(&self) -> u64 {
        self.cases
            .saturating_mul(self.conditions.len() as u64)
            .saturating_mul(self.repeat.into())
    }

    /// Where a condition stands in the suite's order.
    pub(crate) fn rank(&self, condition: &str) -> usize {
        self.conditions
            .iter()
            .position(|known| known.name == condition)
            .unwrap_or(usize::MAX)
    }
}

/// A run in the store.
#[derive(Debug, Clone)]
pub struct Run {
    /// What commands call it by.
    pub id: String,
    /// When it began, in RFC 3339.
    pub created: String,
    /// Its newest plan. Resuming with more rounds adds one.
    pub plan: Plan,
    pub(crate) row: i64,
}
