//! A run's figures, for each condition.

mod tally;
pub mod wording;

use std::collections::{BTreeMap, HashSet};

use guard_core::{FailureType, GuardId, Layer};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::stats::Rate;
use crate::{Error, Kind, Run, Spend, Store};

pub(crate) use tally::Tally;

/// Where a run stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Status {
    /// Every condition reached `min_pass_rate`.
    Passed,
    /// One did not.
    Failed,
    /// Its replies were logged, so there is no rate to reach.
    Complete,
    /// Calls are missing, or too many failed.
    Incomplete,
    /// A process is working on it.
    Running,
}

/// A run with its figures.
#[derive(Debug, Clone, Serialize)]
pub struct Summary {
    /// The run's id.
    pub run_id: String,
    /// When it began.
    pub created: String,
    /// Where its replies came from.
    pub kind: Kind,
    /// The name of its suite or imported file.
    pub suite: String,
    /// For a revalidation, the run that it judged again.
    pub parent: Option<String>,
    /// Its guard.
    pub guard: Option<GuardId>,
    /// The version of replyguard that made it.
    pub program_version: String,
    /// Where it stands.
    pub status: Status,
    /// What each condition must reach.
    pub min_pass_rate: f64,
    /// Results that still lack a call: never begun, or stopped before a repair.
    pub missing: u64,
    /// Results whose first call or repair call failed.
    pub execution_errors: u64,
    /// What a reader of its figures should know.
    pub notes: Vec<String>,
    /// The figures. Conditions are never pooled.
    pub conditions: Vec<Figures>,
}

/// A pass rate with its 95% interval, clustered by case.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct PassRate {
    /// Results that passed.
    pub passed: u64,
    /// Results that got a reply.
    pub judged: u64,
    /// The one over the other.
    pub rate: Option<f64>,
    /// The interval's ends.
    pub interval: Option<[f64; 2]>,
}

impl From<Rate> for PassRate {
    fn from(rate: Rate) -> Self {
        Self { passed: rate.passed, judged: rate.judged, rate: rate.share(), interval: rate.interval() }
    }
}

/// So many of so many.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Share {
    /// Those that passed.
    pub passed: u64,
    /// All.
    pub judged: u64,
}

/// The figures of one condition.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Figures {
    /// The condition's name.
    pub condition: String,
    /// Its model.
    pub model: Option<String>,
    /// Its results so far.
    pub results: u64,
    /// Those that got no reply at all. The rates leave them out.
    pub no_reply: u64,
    /// Those whose repair call failed. They count as failed.
    pub repair_failed: u64,
    /// Those whose repair is still due.
    pub repair_due: u64,
    /// Those that are blocked, and whose repair was not tried.
    pub repair_not_tried: u64,
    /// Those whose reply the provider cut at the token limit. They are not repaired.
    pub cut: u64,
    /// Passed on the first reply.
    pub first_reply: PassRate,
    /// Passed on the first reply, or after a repair that this run's guard asked for.
    pub after_repair: PassRate,
    /// Passed only after a repair that another guard asked for. That is no experiment on this guard.
    pub passed_by_inherited_repair: u64,
    /// For each layer that ran, how many first replies it stopped.
    pub stopped_by_layer: BTreeMap<Layer, u64>,
    /// First replies that failed, by type.
    pub first_failure_types: BTreeMap<FailureType, u64>,
    /// Results that fail in the end, by type.
    pub failure_types: BTreeMap<FailureType, u64>,
    /// Blocked first replies by their first violation's code, commonest first.
    pub codes: IndexMap<String, u64>,
    /// Failed first replies by reason, commonest first.
    pub reasons: IndexMap<String, u64>,
    /// Failed first replies by the fields at fault, with list positions folded, commonest first.
    pub fields: IndexMap<String, u64>,
    /// Replies that stand with a warning, by its code.
    pub warnings: IndexMap<String, u64>,
    /// Over the replies that were graded as JSON: how often each expected field is right, worst first.
    pub field_accuracy: IndexMap<String, Share>,
    /// After repair, by the cases' label.
    pub task_types: IndexMap<String, PassRate>,
    /// How many cases pass only some of their repeats.
    pub unsteady_count: u64,
    /// The first of them.
    pub unsteady_cases: IndexMap<String, Share>,
    /// Repairs of a reply that passes this run's guard.
    pub needless_repairs: u64,
    /// Those of them whose own reply does not.
    pub harmful_repairs: u64,
    /// In a revalidation, the results in which a verdict changed.
    pub changed: u64,
    /// What all calls took, repairs included.
    pub spend: Spend,
    /// The repairs' share of that.
    pub repair_spend: Spend,
    /// All calls' cost in US dollars; `null` if it is unknown.
    pub cost: Option<f64>,
    /// The latency of the calls that were answered.
    pub latency_ms: Option<Latency>,
    /// That of the repairs alone.
    pub repair_latency_ms: Option<Latency>,
}

/// Latency in milliseconds.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Latency {
    /// The median.
    pub median: u64,
    /// The 95th percentile.
    pub p95: u64,
}

impl Summary {
    /// A stored run's summary.
    pub fn of(store: &Store, run: &Run) -> Result<Self, Error> {
        store.snapshot(|| {
            let (ending, revision) = (store.ending(run)?, store.revision(run)?);
            // The stored tallies only save time. If another version wrote them differently, they are counted again.
            let stored =
                ending.as_ref().filter(|(at, _)| *at == revision).and_then(|(_, json)| serde_json::from_str(json).ok());
            let figures = stored.map_or_else(|| tally::count(store, run), Ok)?;
            Ok(Self::new(run, figures, ending.is_some(), store.is_active(run)))
        })
    }

    /// Counts a run on which work has just ended, and stores the count.
    pub(crate) fn at_end(store: &mut Store, run: &Run) -> Result<Self, Error> {
        let figures = tally::count(store, run)?;
        let stored = store.add_ending(run, store.revision(run)?, &serde_json::to_string(&figures)?);
        // A run of a suite knows from its plan whether it is complete, so it loses nothing if a full disk refuses this.
        stored.or_else(|error| if run.plan.kind == Kind::Run { Ok(()) } else { Err(error) })?;
        Ok(Self::new(run, figures, true, false))
    }

    fn new(run: &Run, mut conditions: Vec<Figures>, has_ended: bool, is_active: bool) -> Self {
        let plan = &run.plan;
        for figures in &mut conditions {
            figures.model =
                plan.conditions.get(plan.rank(&figures.condition)).map(|condition| condition.model().to_owned());
        }
        let sum = |part: fn(&Figures) -> u64| conditions.iter().map(part).sum::<u64>();
        let missing =
            plan.planned_results().saturating_sub(sum(|figures| figures.results)) + sum(|figures| figures.repair_due);
        let execution_errors = sum(|figures| figures.no_reply + figures.repair_failed);
        let reaches_minimum = |figures: &Figures| {
            let PassRate { passed, judged, .. } = figures.after_repair;
            (passed + figures.passed_by_inherited_repair) as f64 / judged as f64 >= plan.min_pass_rate
        };
        let status = match () {
            () if is_active => Status::Running,
            () if plan.conditions.is_empty() => {
                if has_ended || plan.kind == Kind::Traffic {
                    Status::Complete
                } else {
                    Status::Incomplete
                }
            }
            () if missing > 0
                || execution_errors > plan.max_errors
                || conditions.iter().any(|figures| figures.after_repair.judged == 0) =>
            {
                Status::Incomplete
            }
            () if conditions.iter().all(reaches_minimum) => Status::Passed,
            () => Status::Failed,
        };
        let mut notes = plan.notes.clone();
        if conditions.iter().all(|figures| figures.stopped_by_layer.is_empty())
            && plan.conditions.is_empty()
            && !conditions.is_empty()
        {
            notes.push("No guard or schema was given, so no layer ran. Judge these replies with `replyguard revalidate RUN --guard G`.".to_owned());
        }
        if conditions.iter().any(|figures| figures.stopped_by_layer.contains_key(&Layer::Claims)) {
            notes.push(guard_core::claims::BLIND_SPOTS.to_owned());
        }
        Self {
            run_id: run.id.clone(),
            created: run.created.clone(),
            kind: plan.kind,
            suite: plan.suite.clone(),
            parent: plan.parent.clone(),
            guard: plan.guard_id.clone(),
            program_version: plan.program_version.clone(),
            status,
            min_pass_rate: plan.min_pass_rate,
            missing,
            execution_errors,
            notes,
            conditions,
        }
    }

    /// A count added up over the conditions.
    pub fn total(&self, part: impl Fn(&Figures) -> u64) -> u64 {
        self.conditions.iter().map(part).sum()
    }
}

/// The ids of the cases that did not pass in some condition or round of a run.
pub fn failed_cases(store: &Store, run: &Run) -> Result<HashSet<String>, Error> {
    let mut failed = HashSet::new();
    store.scan(run, |row| failed.extend((!row.outcome.passed()).then_some(row.outcome.case_id)))?;
    Ok(failed)
}
