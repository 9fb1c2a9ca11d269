//! A run's figures, for each condition.

mod classes;
mod counter;
mod date_orders;
mod failed;
mod figures;
mod grades;
mod lines;
mod near_misses;
mod ranking;
mod retrieval;
mod tally;

use std::io;

use guard_core::{Coverage, FailureType, Guard, GuardId, Layer};
use runner::Step;
use serde::{Deserialize, Serialize};
use store::{Plan, Run, RunKind, Store};
use words::count;

use crate::error::Error;
use crate::wording::{self, percent};

pub use classes::{Classification, ConfusionCell, LabelFigures};
pub(crate) use date_orders::{NeededOrders, OrderVotes};
pub use failed::failed_cases;
pub use figures::{Figures, Latency, PassRate, Share, Unlisted};
pub use grades::{CheckFigures, FieldFigures, GradeFigures, Standing};
pub use lines::{confusion_matrix, labelled_lines};
pub use near_misses::NearMisses;
pub use ranking::ranking;
pub use retrieval::Retrieval;
pub(crate) use tally::Tally;

/// Where a run stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Status {
    /// Every condition reached `min_pass_rate`, and each field its own minimum.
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
#[non_exhaustive]
pub struct Summary {
    /// The run's id.
    pub run_id: String,
    /// When it began.
    pub created: String,
    /// Where its replies came from.
    pub kind: RunKind,
    /// The name of its suite or imported file.
    pub suite: String,
    /// For a revalidation, the run that it judged again.
    pub parent: Option<String>,
    /// Its guard.
    pub guard: Option<GuardId>,
    /// The version of replyguard that made it.
    pub program_version: String,
    /// The revisions of the engine that judged it. There are several only if it was resumed after an upgrade.
    pub engines: Vec<u32>,
    /// Where it stands.
    pub status: Status,
    /// What each condition must reach.
    pub min_pass_rate: f64,
    /// Results that still lack a call: never begun, or stopped before a repair.
    pub missing: u64,
    /// Results whose first call, repair call or check failed.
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

impl Status {
    /// Whether a run of this kind lacks results that belong to it.
    pub fn is_partial(self, kind: RunKind) -> bool {
        self == Self::Incomplete || (self == Self::Running && kind != RunKind::Traffic)
    }
}

impl Summary {
    /// A stored run's summary.
    pub fn of(store: &Store, run: &Run) -> Result<Self, Error> {
        store.snapshot(|| {
            let ending = store.ending(run)?;
            let revision = store.revision(run)?;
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
    pub fn at_end(store: &mut Store, run: &Run, guard: &Guard) -> Result<Self, Error> {
        let figures = store.snapshot(|| tally::count(store, run))?;
        let mut run = run.clone();
        let idle_checks = store.snapshot(|| idle_checks(store, &run, guard))?;
        let tallies = serde_json::to_string(&figures).map_err(io::Error::from)?;
        let keep = || {
            if idle_checks != run.plan.idle_checks {
                run.plan.idle_checks = idle_checks;
                store.update_plan(&run)?;
            }
            store.add_ending(&run, &tallies)
        };
        // A run of a suite knows from its plan whether it is complete, so it loses nothing if a full disk refuses this.
        if let Err(error) = keep()
            && run.plan.kind != RunKind::Run
        {
            return Err(error.into());
        }
        Ok(Self::new(&run, figures, true, false))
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
        let execution_errors = sum(Figures::execution_errors);
        let lacks_calls = missing > 0
            || execution_errors > plan.max_errors
            || conditions
                .iter()
                .any(|figures| figures.after_repair.judged == 0);
        let is_of_a_suite = !plan.conditions.is_empty();
        let reaches_minimum = |figures: &Figures| {
            figures.after_repair.rate >= Some(plan.min_pass_rate)
                && figures
                    .grades
                    .minimums
                    .iter()
                    .all(|standing| standing.reached)
        };
        let status = if is_active {
            Status::Running
        } else if plan.from_incomplete_run || (is_of_a_suite && lacks_calls) {
            Status::Incomplete
        } else if !is_of_a_suite {
            if has_ended || plan.kind == RunKind::Traffic {
                Status::Complete
            } else {
                Status::Incomplete
            }
        } else if conditions.iter().all(reaches_minimum) {
            Status::Passed
        } else {
            Status::Failed
        };
        let was_cut_short = plan.kind == RunKind::Revalidation && !has_ended;
        Self {
            run_id: run.id.clone(),
            created: run.created.clone(),
            kind: plan.kind,
            suite: plan.suite.clone(),
            parent: plan.parent.clone(),
            guard: plan.guard_id.as_deref().cloned(),
            engines: plan.engines.iter().copied().collect(),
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

    /// The figures of the condition with this name.
    pub fn condition(&self, name: &str) -> Result<&Figures, Error> {
        let known = self
            .conditions
            .iter()
            .map(|figures| figures.condition.as_str());
        let found = self
            .conditions
            .iter()
            .find(|figures| figures.condition == name);
        found.ok_or_else(|| {
            Error::NotFound(format!(
                "{}: {}",
                self.run_id,
                words::unknown("condition", name, known)
            ))
        })
    }

    /// Whether results are missing that belong to it. Live traffic lacks none: it is all that there has been so far.
    pub fn is_partial(&self) -> bool {
        self.status.is_partial(self.kind)
    }

    /// Whether a resume would have any call to make.
    pub fn lacks_calls(&self) -> bool {
        self.missing + self.execution_errors > 0
    }

    /// Whether a report gives each condition a block of its own. With more than two, their ranking stands alone.
    pub fn details_each_condition(&self) -> bool {
        self.conditions.len() <= 2
    }

    /// How many wrong answers differ only in form, in a sentence; and the lines of YAML that forgive them.
    pub fn near_miss_advice(&self) -> Option<(String, Vec<String>)> {
        let near_misses = self.total(|figures| figures.grades.near_misses.count);
        if near_misses == 0 {
            return None;
        }
        let wrong = self.total(|figures| {
            figures
                .failure_types
                .get(&FailureType::ValueError)
                .copied()
                .unwrap_or(0)
        });
        let them = match self.total(|figures| figures.grades.near_misses.forgiven) {
            1 if near_misses == 1 => "it".to_owned(),
            forgiven if forgiven < near_misses => format!("{forgiven} of them"),
            _ => "them".to_owned(),
        };
        let verb = if near_misses == 1 {
            "differs"
        } else {
            "differ"
        };
        let sentence = format!(
            "{near_misses} of {} {verb} only in form. To forgive {them}, put this under `grading`, and regrade with \
             `replyguard revalidate {} --suite SUITE`:",
            count(wrong, "wrong answer"),
            self.run_id
        );
        let needs = self.conditions.iter().map(|figures| {
            (
                &figures.grades.near_misses.fields,
                figures.grades.near_misses.count,
            )
        });
        Some((
            sentence,
            near_misses::fields_to_paste(&near_misses::commonest(needs)),
        ))
    }

    /// Where it stands, in a sentence.
    pub fn conclusion(&self) -> String {
        let minimum = percent(self.min_pass_rate);
        let id = &self.run_id;
        match self.status {
            Status::Passed => format!("Passed: min_pass_rate is {minimum}."),
            Status::Failed => format!("Failed: {}.", self.shortfalls().join("; ")),
            Status::Complete => format!("See a case with: replyguard show {id} CASE"),
            Status::Running => "Still running.".to_owned(),
            Status::Incomplete if !self.can_resume => {
                "Incomplete: it was cut short. Make it again.".to_owned()
            }
            Status::Incomplete => format!(
                "Incomplete: {} and {}. Go on with: replyguard run --resume {id}",
                count(self.missing, "missing result"),
                count(self.execution_errors, "execution error")
            ),
        }
    }

    fn shortfalls(&self) -> Vec<String> {
        let mut shortfalls = Vec::new();
        if self
            .conditions
            .iter()
            .any(|figures| figures.after_repair.rate < Some(self.min_pass_rate))
        {
            shortfalls.push(format!(
                "under min_pass_rate, which is {}",
                percent(self.min_pass_rate)
            ));
        }
        for figures in &self.conditions {
            let under = if self.conditions.len() > 1 {
                format!(" ({})", figures.condition)
            } else {
                String::new()
            };
            for standing in figures
                .grades
                .minimums
                .iter()
                .filter(|standing| !standing.reached)
            {
                shortfalls.push(format!("{standing}{under}"));
            }
        }
        lines::first_few(shortfalls.into_iter(), lines::LISTED_NAMES, 0)
    }

    /// A count added up over the conditions.
    pub fn total(&self, part: impl Fn(&Figures) -> u64) -> u64 {
        self.conditions.iter().map(part).sum()
    }
}

fn notes(plan: &Plan, conditions: &[Figures]) -> Vec<String> {
    let mut notes = [plan.notes.as_slice(), &plan.guard_notes].concat();
    notes.extend(wording::unread_keys(plan));
    if plan.engines.len() > 1 {
        notes.push("Several revisions of the engine judged these replies. To have one judge them all: `replyguard revalidate RUN`.".to_owned());
    }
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
fn idle_checks(store: &Store, run: &Run, guard: &Guard) -> Result<Vec<String>, Error> {
    let mut coverage = Coverage::of(guard);
    let mut records = store.records(run);
    while !coverage.is_complete()
        && let Some(record) = records.next()
    {
        let record = record?;
        for Step { attempt, .. } in record.history.answered() {
            coverage.see(
                attempt.reply.as_deref(),
                &attempt.tool_calls,
                &record.case.documents,
            );
        }
    }
    Ok(coverage.idle_checks())
}

/// Runs with their summaries, and why each of the others cannot be read.
pub type Summaries = (Vec<(Run, Summary)>, Vec<store::Error>);

/// Summarises some of [`Store::runs`]. One that cannot be read hides no other.
pub fn summarise(
    store: &Store,
    runs: impl IntoIterator<Item = Result<Run, store::Error>>,
) -> Result<Summaries, Error> {
    let mut summaries = Vec::new();
    let mut unreadable = Vec::new();
    for run in runs {
        match run
            .map_err(Error::from)
            .and_then(|run| Ok((Summary::of(store, &run)?, run)))
        {
            Ok((summary, run)) => summaries.push((run, summary)),
            Err(Error::Store(error @ store::Error::UnreadableRun { .. })) => unreadable.push(error),
            Err(error) => return Err(error),
        }
    }
    Ok((summaries, unreadable))
}
