//! The few facts about a result that figures and lists are made of. They are stored beside it, so that a summary of a
//! million results reads no reply.

use std::fmt;

use evaluators::{Difference, FieldOptions, Grade, Mark};
use guard_core::{FailureType, Layer, LayerStatus, Violation};
use itertools::Itertools;
use json::Map;
use runner::{Attempt, Due, History, Judgement, Purpose, Step};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::case::CaseData;
use super::check::{CheckOutcome, ClassOutcome, FieldOutcome};
use super::spend::Spend;

/// How many distinct fields of one reply are counted.
const COUNTED_FIELDS: usize = 50;

/// How far a result has come.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    /// No call is due.
    #[default]
    Done,
    /// The first call failed.
    NoReply,
    /// The reply is blocked, and the repair call failed.
    RepairFailed,
    /// The reply is blocked, and the run stopped before the repair.
    RepairDue,
    /// The run stopped before a tool's result, a step after it, or a check.
    StepDue,
    /// A check could not be made.
    CheckBroke,
}

impl State {
    /// How far a history has come.
    pub fn of(history: &History) -> Self {
        match history.next() {
            Due::Done if history.with_broken_check().is_some() => Self::CheckBroke,
            Due::Done => Self::Done,
            Due::Call(Purpose::First) => Self::NoReply,
            Due::Call(Purpose::RepairOf(_)) if history.error().is_some() => Self::RepairFailed,
            Due::Call(Purpose::RepairOf(_)) => Self::RepairDue,
            Due::Call(Purpose::AfterToolsOf(_)) | Due::Tool { .. } | Due::Check { .. } => {
                Self::StepDue
            }
        }
    }
}

/// Some of a guard's layers.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct LayerSet(u8);

impl LayerSet {
    /// These numbers are on disk.
    fn bit(layer: Layer) -> u8 {
        match layer {
            Layer::Parse => 1,
            Layer::Schema => 2,
            Layer::Evidence => 4,
            Layer::Rules => 8,
            Layer::Claims => 16,
        }
    }

    /// Whether it has this layer.
    pub fn contains(self, layer: Layer) -> bool {
        self.0 & Self::bit(layer) != 0
    }

    /// The layers of both.
    #[must_use]
    pub fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub(crate) fn is_empty(self) -> bool {
        self.0 == 0
    }
}

/// Why a reply did not pass.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    /// Its broad kind.
    pub failure_type: FailureType,
    /// Its first message.
    pub failure_reason: String,
    /// The layer that blocked it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub layer: Option<Layer>,
    /// The first violation's code.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub code: Option<String>,
}

impl Failure {
    /// Why a step has not passed. `None` if it has.
    pub fn of(step: &Step) -> Option<Self> {
        let (failure_type, failure_reason) = step.failure()?;
        let blocked = step.blocked();
        Some(Self {
            failure_type,
            failure_reason,
            layer: blocked.and_then(|verdict| verdict.layer),
            code: blocked
                .and_then(|verdict| verdict.violations.first())
                .map(|first| first.code.clone()),
        })
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.code {
            Some(code) => write!(out, "{} [{code}]", self.failure_reason),
            None => out.write_str(&self.failure_reason),
        }
    }
}

/// An attempt whose verdict a revalidation changed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    /// The attempt's number: 0 for the first reply.
    pub attempt: u32,
    /// Why it failed before; `None` if it passed.
    pub before: Option<Failure>,
    /// Why it fails now; `None` if it passes.
    pub after: Option<Failure>,
}

/// A result in brief.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Outcome {
    /// The case's id.
    pub case_id: String,
    /// The case's label.
    #[serde(skip_serializing_if = "super::is_default")]
    pub task_type: Option<String>,
    /// The case's tags.
    #[serde(skip_serializing_if = "super::is_default")]
    pub tags: Vec<String>,
    /// How far it has come.
    #[serde(skip_serializing_if = "super::is_default")]
    pub state: State,
    /// Why the first reply did not pass.
    #[serde(skip_serializing_if = "super::is_default")]
    pub first_failure: Option<Failure>,
    /// Why the reply that stands does not pass.
    #[serde(skip_serializing_if = "super::is_default")]
    pub failure: Option<Failure>,
    /// The fields at fault in the first reply.
    #[serde(skip_serializing_if = "super::is_default")]
    pub faulty_fields: Vec<String>,
    /// If the first reply is a wrong answer, what is wrong with it, in words that hold no value: `$.date differs`.
    #[serde(skip_serializing_if = "super::is_default")]
    pub wrongs: Vec<String>,
    /// From 0 to 1, if the case has an expected answer.
    #[serde(skip_serializing_if = "super::is_default")]
    pub score: Option<f64>,
    /// How the reply that stands did in each field.
    #[serde(skip_serializing_if = "super::is_default")]
    pub graded_fields: Map<FieldOutcome>,
    /// Its labels, in the fields that are read as classes.
    #[serde(skip_serializing_if = "super::is_default")]
    pub classes: Vec<ClassOutcome>,
    /// Whether that reply was blocked or refused, so that the three above are those of no answer at all.
    #[serde(skip_serializing_if = "super::is_default")]
    pub unanswered: bool,
    /// For a near miss, the entries of `fields` under which it passes.
    #[serde(skip_serializing_if = "super::is_default")]
    pub forgiven_by: Map<FieldOptions>,
    /// Its other checks, by id.
    #[serde(skip_serializing_if = "super::is_default")]
    pub checks: Map<CheckOutcome>,
    /// The codes of the warnings on the reply that stands.
    #[serde(skip_serializing_if = "super::is_default")]
    pub warnings: Vec<String>,
    /// The layers that ran on any of its replies.
    pub layers: LayerSet,
    /// Whether nothing judged the reply: no guard, no schema and no expected answer. It has neither passed nor failed.
    /// The store sets this, since it takes the run to know that there was no guard.
    #[serde(skip)]
    pub unchecked: bool,
    /// Whether the reply that stands is a repair that another guard asked for.
    #[serde(skip_serializing_if = "super::is_default")]
    pub inherited: bool,
    /// Whether the provider cut the reply that stands at the token limit.
    #[serde(skip_serializing_if = "super::is_default")]
    pub cut: bool,
    /// Whether a repair was due but not tried.
    #[serde(skip_serializing_if = "super::is_default")]
    pub repair_not_tried: bool,
    /// Repairs of a reply that passes this run's guard.
    #[serde(skip_serializing_if = "super::is_default")]
    pub needless_repairs: u64,
    /// Those of them whose own reply does not.
    #[serde(skip_serializing_if = "super::is_default")]
    pub harmful_repairs: u64,
    /// What the first calls took.
    pub first_calls: Spend,
    /// What the repairs took.
    #[serde(skip_serializing_if = "super::is_default")]
    pub repair_calls: Spend,
    /// The latency of each call that was answered.
    #[serde(skip_serializing_if = "super::is_default")]
    pub latencies_ms: Vec<u64>,
    /// A hash of the expected answer, its grading and the checks, to tell when two runs differ in them.
    #[serde(skip_serializing_if = "super::is_default")]
    pub expectation: u32,
    /// In a revalidation, the verdicts that changed.
    #[serde(skip_serializing_if = "super::is_default")]
    pub changes: Vec<Change>,
}

impl Outcome {
    /// The brief of a history.
    pub fn of(case: &CaseData, history: &History) -> Self {
        let answer = history.answer();
        let is_reply = |step: &&Step| !matches!(step.judgement, Judgement::CallsTools(_));
        let first = history.answered().find(is_reply).or(answer);
        let failure = |step: Option<&Step>| match step.or(history.steps.last()) {
            Some(step) => Failure::of(step),
            None => Failure::of(&Step::new(Attempt::default(), Judgement::CallFailed)),
        };
        let mut outcome = Self {
            case_id: case.id.clone(),
            task_type: case.task_type.clone(),
            tags: case.tags.clone(),
            state: State::of(history),
            wrongs: first.map(wrongs).unwrap_or_default(),
            first_failure: failure(first),
            failure: failure(answer),
            faulty_fields: first.map(faulty_fields).unwrap_or_default(),
            repair_not_tried: history.repair_not_tried,
            expectation: expectation(case),
            ..Self::default()
        };
        if let Some(answer) = answer {
            let warnings = answer
                .verdict()
                .into_iter()
                .flat_map(|verdict| &verdict.warnings);
            outcome.warnings = warnings
                .map(|warning| &warning.code)
                .unique()
                .cloned()
                .collect();
            outcome.add_checks(case, answer);
            outcome.inherited = history
                .mended_by(answer)
                .is_some_and(|before| is_inherited(before, answer));
            outcome.cut = answer.attempt.is_cut();
        }
        for step in &history.steps {
            outcome.add_call(&step.attempt);
            for (layer, status) in step
                .verdict()
                .into_iter()
                .flat_map(|verdict| verdict.layers.iter())
            {
                if status != LayerStatus::NotRun {
                    outcome.layers.0 |= LayerSet::bit(layer);
                }
            }
            if history.mended_by(step).is_some_and(Step::is_usable) {
                outcome.needless_repairs += 1;
                outcome.harmful_repairs += u64::from(!step.is_usable());
            }
        }
        outcome
    }

    fn add_checks(&mut self, case: &CaseData, answer: &Step) {
        if let Some(grade) = answer.grade() {
            self.add_grade(grade);
            if answer
                .other_checks()
                .all(|check| check.grade().is_some() && check.failure_reason().is_none())
            {
                self.forgiven_by = grade.forgiven_by.clone();
            }
        } else if !answer.is_usable()
            && let Ok(Some(check)) = case.expected_check()
        {
            self.unanswered = true;
            self.add_grade(&check.unanswered());
        }
        self.checks = answer
            .other_checks()
            .map(|check| (check.id.to_string(), CheckOutcome::of(check)))
            .collect();
    }

    fn add_grade(&mut self, grade: &Grade) {
        self.score = grade.score;
        self.graded_fields = FieldOutcome::all_of(grade);
        self.classes = grade.classes.iter().cloned().map(Into::into).collect();
    }

    fn add_call(&mut self, attempt: &Attempt) {
        let spend = match attempt.purpose {
            Purpose::RepairOf(_) => &mut self.repair_calls,
            _ => &mut self.first_calls,
        };
        *spend = *spend + Spend::of(attempt);
        // A cache hit with no time is one whose call's time was not kept.
        let is_timed = !(attempt.cached && attempt.latency_ms == Some(0));
        if attempt.error.is_none() && is_timed {
            self.latencies_ms.extend(attempt.latency_ms);
        }
    }

    /// Why it fails, or else why its first reply did.
    pub fn reason(&self) -> Option<&Failure> {
        self.failure.as_ref().or(self.first_failure.as_ref())
    }

    /// What its first reply is counted under, if that failed.
    pub fn first_reasons(&self) -> &[String] {
        match &self.first_failure {
            Some(failure) if self.wrongs.is_empty() => {
                std::slice::from_ref(&failure.failure_reason)
            }
            _ => &self.wrongs,
        }
    }

    /// Whether it is a wrong answer that differs only in form.
    pub fn is_near_miss(&self) -> bool {
        !self.forgiven_by.is_empty()
    }

    /// Whether the case got a reply at all.
    pub fn has_reply(&self) -> bool {
        self.state != State::NoReply
    }

    /// Whether a reply came and was judged. Pass rates leave out the other results.
    pub fn is_judged(&self) -> bool {
        let is_undecided = self
            .failure
            .as_ref()
            .is_some_and(|failure| failure.failure_type == FailureType::ExecutionError);
        self.has_reply() && !is_undecided && !self.unchecked
    }

    /// Whether the reply that stands passes.
    pub fn passed(&self) -> bool {
        self.state == State::Done && self.failure.is_none() && !self.unchecked
    }

    /// Whether the first reply passed.
    pub fn passed_first(&self) -> bool {
        self.first_failure.is_none() && !self.unchecked
    }

    /// Whether it passes without the help of a repair that another guard asked for.
    pub fn passed_under_this_guard(&self) -> bool {
        self.passed() && !self.inherited
    }
}

/// The order of the expected answer's keys does not count.
fn expectation(case: &CaseData) -> u32 {
    if case.expected.is_none() && case.checks.is_empty() {
        return 0;
    }
    let mut hash = Sha256::new();
    if let Some(expected) = &case.expected {
        let grading = case
            .grading
            .as_deref()
            .cloned()
            .unwrap_or_default()
            .with_method(case.grading_method());
        hash.update(
            serde_json::to_vec(&(serde_json::Value::from(expected.node()), grading))
                .unwrap_or_default(),
        );
    }
    if !case.checks.is_empty() {
        hash.update(serde_json::to_vec(&case.checks).unwrap_or_default());
    }
    let hash = hash.finalize();
    u32::from_le_bytes([hash[0], hash[1], hash[2], hash[3]])
}

fn wrongs(step: &Step) -> Vec<String> {
    let mut wrongs = Vec::new();
    if let Some(grade) = step.grade().filter(|grade| grade.mark != Mark::Right) {
        wrongs.extend(
            grade
                .differences
                .iter()
                .map(Difference::field_and_kind)
                .unique()
                .take(COUNTED_FIELDS),
        );
        if wrongs.is_empty() {
            wrongs.push("the answer differs".to_owned());
        }
    }
    for check in step
        .other_checks()
        .filter(|check| check.failure_reason().is_some())
    {
        wrongs.push(format!("the check '{}' fails", check.id));
    }
    wrongs
}

/// The fields that a step's violations or differences are about, with list positions folded.
fn faulty_fields(step: &Step) -> Vec<String> {
    let violations = step
        .blocked()
        .into_iter()
        .flat_map(|verdict| &verdict.violations);
    let violated = violations
        .filter(|found| found.layer != Layer::Parse)
        .map(Violation::location);
    let differing = step
        .grade()
        .into_iter()
        .flat_map(|grade| &grade.differences)
        .map(Difference::location);
    violated
        .chain(differing)
        .map(|place| place.folded())
        .unique()
        .take(COUNTED_FIELDS)
        .collect()
}

/// Whether a guard other than the one that now judges `before` asked for this repair.
fn is_inherited(before: &Step, repair: &Step) -> bool {
    let now = before
        .blocked()
        .or(before.verdict())
        .map(|verdict| &verdict.guard.fingerprint);
    repair
        .attempt
        .triggered_by
        .as_ref()
        .map(|guard| &guard.fingerprint)
        != now
}
