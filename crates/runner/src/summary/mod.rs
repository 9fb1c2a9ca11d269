//! A run's figures, for each condition.

mod tally;
pub mod wording;

use std::collections::{BTreeMap, HashMap, HashSet};

use guard_core::{Coverage, FailureType, GuardId, Layer};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use words::count;

use crate::stats::Rate;
use crate::{Error, Kind, Plan, Run, Spend, Store};

pub(crate) use tally::Tally;

/// Where a run stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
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
    /// Whether `run --resume` can make the calls that it lacks.
    pub can_resume: bool,
    /// The guard's checks whose path selected nothing in any reply.
    pub idle_checks: Vec<String>,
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
    /// Results that got a reply, and were judged.
    pub judged: u64,
    /// The one over the other.
    pub rate: Option<f64>,
    /// The interval's ends.
    pub interval: Option<[f64; 2]>,
}

impl From<Rate> for PassRate {
    fn from(rate: Rate) -> Self {
        Self {
            passed: rate.passed,
            judged: rate.judged,
            rate: rate.share(),
            interval: rate.interval(),
        }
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
    /// Those that nothing judged: no guard, no schema and no expected answer. The rates leave them out.
    pub unchecked: u64,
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
    /// The judged replies that `field_accuracy` leaves out: blocked, refused, or not graded as JSON.
    pub not_in_field_accuracy: u64,
    /// After repair, by the cases' label.
    pub task_types: IndexMap<String, PassRate>,
    /// How many entries each of the lists above leaves out.
    pub unlisted: Unlisted,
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

/// How many entries the lists of [`Figures`] leave out.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[allow(missing_docs, reason = "one field for each list")]
pub struct Unlisted {
    pub codes: usize,
    pub reasons: usize,
    pub fields: usize,
    pub warnings: usize,
    pub field_accuracy: usize,
    pub task_types: usize,
}

/// Latency in milliseconds.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Latency {
    /// The median.
    pub median: u64,
    /// The 95th percentile.
    pub p95: u64,
}

impl Status {
    pub(crate) fn is_partial(self, kind: Kind) -> bool {
        self == Self::Incomplete || (self == Self::Running && kind != Kind::Traffic)
    }
}

impl Summary {
    /// A stored run's summary.
    pub fn of(store: &Store, run: &Run) -> Result<Self, Error> {
        store.snapshot(|| {
            let (ending, revision) = (store.ending(run)?, store.revision(run)?);
            // The stored tallies only save time. If another version wrote them differently, they are counted again.
            let stored = ending
                .as_ref()
                .filter(|(at, _)| *at == revision)
                .and_then(|(_, json)| serde_json::from_str(json).ok());
            let figures = stored.map_or_else(|| tally::count(store, run), Ok)?;
            Ok(Self::new(
                run,
                figures,
                ending.is_some(),
                store.is_active(run),
            ))
        })
    }

    /// Counts a run on which work has just ended, and stores the count.
    pub(crate) fn at_end(store: &mut Store, run: &Run) -> Result<Self, Error> {
        let figures = tally::count(store, run)?;
        let idle_checks = idle_checks(store, run)?;
        let has_changed = idle_checks != run.plan.idle_checks;
        let run = &Run {
            plan: Plan {
                idle_checks,
                ..run.plan.clone()
            },
            ..run.clone()
        };
        let mut stored = if has_changed {
            store.write(|writer| writer.plan(run))
        } else {
            Ok(())
        };
        if stored.is_ok() {
            stored = store.add_ending(run, store.revision(run)?, &serde_json::to_string(&figures)?);
        }
        // A run of a suite knows from its plan whether it is complete, so it loses nothing if a full disk refuses this.
        stored.or_else(|error| {
            if run.plan.kind == Kind::Run {
                Ok(())
            } else {
                Err(error)
            }
        })?;
        Ok(Self::new(run, figures, true, false))
    }

    fn new(run: &Run, mut conditions: Vec<Figures>, has_ended: bool, is_active: bool) -> Self {
        let plan = &run.plan;
        for figures in &mut conditions {
            figures.model = plan
                .conditions
                .get(plan.rank(&figures.condition))
                .map(|condition| condition.model().to_owned());
        }
        let sum = |part: fn(&Figures) -> u64| conditions.iter().map(part).sum::<u64>();
        let missing = plan
            .planned_results()
            .saturating_sub(sum(|figures| figures.results))
            + sum(|figures| figures.repair_due);
        let execution_errors = sum(|figures| figures.no_reply + figures.repair_failed);
        let lacks_calls = missing > 0
            || execution_errors > plan.max_errors
            || conditions
                .iter()
                .any(|figures| figures.after_repair.judged == 0);
        let is_of_a_suite = !plan.conditions.is_empty();
        let reaches_minimum =
            |figures: &Figures| figures.after_repair.rate >= Some(plan.min_pass_rate);
        let status = if is_active {
            Status::Running
        } else if plan.from_incomplete_run || (is_of_a_suite && lacks_calls) {
            Status::Incomplete
        } else if !is_of_a_suite {
            if has_ended || plan.kind == Kind::Traffic {
                Status::Complete
            } else {
                Status::Incomplete
            }
        } else if conditions.iter().all(reaches_minimum) {
            Status::Passed
        } else {
            Status::Failed
        };
        let was_cut_short = plan.kind == Kind::Revalidation && !has_ended;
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
            can_resume: is_of_a_suite && !plan.from_incomplete_run && !was_cut_short,
            idle_checks: plan.idle_checks.clone(),
            notes: notes(plan, &conditions),
            conditions,
        }
    }

    /// Whether results are missing that belong to it. Live traffic lacks none: it is all that there has been so far.
    pub fn is_partial(&self) -> bool {
        self.status.is_partial(self.kind)
    }

    /// A count added up over the conditions.
    pub fn total(&self, part: impl Fn(&Figures) -> u64) -> u64 {
        self.conditions.iter().map(part).sum()
    }
}

fn notes(plan: &Plan, conditions: &[Figures]) -> Vec<String> {
    let mut notes = plan.notes.clone();
    notes.extend(plan.unread_keys_note());
    if plan.from_incomplete_run {
        notes
            .push("These replies are those of a run that was incomplete, so the figures cover only a part.".to_owned());
    }
    for check in &plan.idle_checks {
        notes.push(format!(
            "This path never selected anything, so it may be misspelt: {check}."
        ));
    }
    let unchecked: u64 = conditions.iter().map(|figures| figures.unchecked).sum();
    if unchecked > 0 {
        notes.push(format!(
            "No guard or schema was given for {}, so no layer ran. To judge them: `replyguard revalidate RUN --guard G`.",
            count(unchecked, "reply")
        ));
    }
    if conditions
        .iter()
        .any(|figures| figures.stopped_by_layer.contains_key(&Layer::Claims))
    {
        notes.push(claims::BLIND_SPOTS.to_owned());
    }
    notes
}

/// It reads replies only until each check has selected something, which most do in the first.
fn idle_checks(store: &Store, run: &Run) -> Result<Vec<String>, Error> {
    let Some(mut coverage) = run
        .plan
        .load_guard()
        .ok()
        .as_ref()
        .map(Coverage::of)
        .filter(|coverage| !coverage.is_complete())
    else {
        return Ok(Vec::new());
    };
    store.snapshot(|| {
        store.records_until(run, |record| {
            for step in record.history.answered() {
                coverage.see(
                    step.attempt.reply.as_deref(),
                    &step.attempt.tool_calls,
                    &record.case.documents(),
                );
            }
            coverage.is_complete()
        })
    })?;
    Ok(coverage.idle_checks())
}

/// The ids of the cases that did not pass in some condition or round of a run, or that it never came to.
pub fn failed_cases(store: &Store, run: &Run) -> Result<HashSet<String>, Error> {
    let mut failed = HashSet::new();
    let mut passes = HashMap::<String, u64>::new();
    store.scan(run, |row| {
        if row.outcome.passed_under_this_guard() {
            *passes.entry(row.outcome.case_id).or_default() += 1;
        } else {
            failed.insert(row.outcome.case_id);
        }
    })?;
    let planned = run.plan.conditions.len() as u64 * u64::from(run.plan.repeat);
    store.each_case(run, |case| {
        if passes.get(&case.id).copied().unwrap_or(0) < planned {
            failed.insert(case.id.clone());
        }
        Ok(())
    })?;
    Ok(failed)
}
