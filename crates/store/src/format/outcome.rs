//! The few facts about a result that figures and lists are made of. They are stored beside it, so that a summary of a
//! million results reads no reply.

use std::fmt;

use evaluators::Difference;
use guard_core::{FailureType, Layer, LayerStatus, Violation};
use itertools::Itertools;
use json::Map;
use runner::{Attempt, Due, History, Judgement, Purpose, Step};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::case::CaseData;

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
}

impl State {
    /// How far a history has come.
    pub fn of(history: &History) -> Self {
        match history.next() {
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

/// What some calls took.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Spend {
    /// Calls that were made, failed ones included.
    pub calls: u64,
    /// Replies that came from the store. They are not calls, and cost nothing.
    #[serde(skip_serializing_if = "super::is_default")]
    pub cache_hits: u64,
    /// Tries that were sent again.
    #[serde(skip_serializing_if = "super::is_default")]
    pub transport_retries: u64,
    /// Input tokens.
    pub input_tokens: u64,
    /// Output tokens.
    pub output_tokens: u64,
    /// Replies whose tokens are not known.
    #[serde(skip_serializing_if = "super::is_default")]
    pub uncounted: u64,
    /// Replies whose cost is not known.
    #[serde(skip_serializing_if = "super::is_default")]
    pub unpriced: u64,
    /// US dollars for the others.
    #[serde(skip_serializing_if = "super::is_default")]
    pub known_cost: f64,
}

impl Spend {
    fn of(attempt: &Attempt) -> Self {
        if attempt.cached {
            return Self {
                cache_hits: 1,
                ..Self::default()
            };
        }
        let usage = attempt.usage.unwrap_or_default();
        let answered = attempt.error.is_none();
        Self {
            calls: 1,
            cache_hits: 0,
            transport_retries: attempt.transport_retries.len() as u64,
            input_tokens: usage.input_tokens,
            output_tokens: usage.output_tokens,
            uncounted: u64::from(answered && attempt.usage.is_none()),
            unpriced: u64::from(answered && attempt.cost.is_none()),
            known_cost: attempt.cost.unwrap_or(0.0),
        }
    }

    /// US dollars, unless the price of any reply is unknown.
    pub fn cost(&self) -> Option<f64> {
        (self.unpriced == 0).then_some(self.known_cost)
    }

    /// All tokens, unless none of the replies was counted.
    pub fn tokens(&self) -> Option<u64> {
        let tokens = self.input_tokens.saturating_add(self.output_tokens);
        (tokens > 0 || self.uncounted == 0).then_some(tokens)
    }
}

impl std::ops::Add for Spend {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            calls: self.calls + other.calls,
            cache_hits: self.cache_hits + other.cache_hits,
            transport_retries: self.transport_retries + other.transport_retries,
            input_tokens: self.input_tokens.saturating_add(other.input_tokens),
            output_tokens: self.output_tokens.saturating_add(other.output_tokens),
            uncounted: self.uncounted + other.uncounted,
            unpriced: self.unpriced + other.unpriced,
            known_cost: self.known_cost + other.known_cost,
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
    /// For each expected field, whether the reply that stands has it right.
    #[serde(skip_serializing_if = "super::is_default")]
    pub graded_fields: Map<bool>,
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
    /// A hash of the expected answer and its grading, to tell when two runs differ in them.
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
            state: State::of(history),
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
            outcome.graded_fields = answer
                .grade()
                .map(|grade| grade.fields.clone())
                .unwrap_or_default();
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

    /// Whether the case got a reply at all.
    pub fn has_reply(&self) -> bool {
        self.state != State::NoReply
    }

    /// Whether a reply came and was judged. Pass rates leave out the other results.
    pub fn is_judged(&self) -> bool {
        self.has_reply() && !self.unchecked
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
    let Some(expected) = &case.expected else {
        return 0;
    };
    let grading = evaluators::Grading {
        method: case.grading_method(),
        ..case.grading.as_deref().cloned().unwrap_or_default()
    };
    let hash = Sha256::digest(
        serde_json::to_vec(&(serde_json::Value::from(expected.node()), grading))
            .unwrap_or_default(),
    );
    u32::from_le_bytes([hash[0], hash[1], hash[2], hash[3]])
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
