//! The few facts about a result that figures and lists are made of. They are stored beside it, so that a summary of a
//! million results reads no reply.

use guard_core::{FailureType, Layer};
use indexmap::IndexMap;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::{Attempt, Case, History, Step};

/// How many distinct fields of one reply are counted.
const COUNTED_FIELDS: usize = 50;

pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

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

impl Step {
    /// Why this attempt did not pass, if it did not.
    pub fn failure(&self) -> Option<Failure> {
        let plain = |failure_type, reason: &str| Failure {
            failure_type,
            failure_reason: reason.to_owned(),
            layer: None,
            code: None,
        };
        if self.attempt.error.is_some() {
            return Some(plain(FailureType::ExecutionError, "Agent execution error"));
        }
        if let Some(reason) = self.attempt.refusal_reason() {
            return Some(plain(FailureType::Refusal, &reason));
        }
        if let Some(verdict) = self.blocked() {
            let reason = verdict
                .failure_reason
                .as_deref()
                .unwrap_or("The guard blocked the reply");
            return Some(Failure {
                layer: verdict.layer,
                code: verdict.violations.first().map(|first| first.code.clone()),
                ..plain(
                    verdict.failure_type.unwrap_or(FailureType::FormatError),
                    reason,
                )
            });
        }
        if self.verdict.is_none() {
            return Some(plain(
                FailureType::FormatError,
                "The reply could not be judged",
            ));
        }
        let wrong = self.grade.as_ref()?.failure_reason.as_ref()?;
        Some(plain(FailureType::ValueError, wrong))
    }

    /// The fields that its violations or differences are about, with list positions folded.
    fn faulty_fields(&self) -> Vec<String> {
        let violated = self
            .blocked()
            .into_iter()
            .flat_map(|verdict| &verdict.violations)
            .filter(|found| found.layer != Layer::Parse);
        let differing = self
            .grade
            .iter()
            .flat_map(|grade| &grade.differences)
            .map(|difference| difference.location());
        violated
            .map(|found| found.location())
            .chain(differing)
            .map(|place| place.folded())
            .unique()
            .take(COUNTED_FIELDS)
            .collect()
    }
}

/// What some calls took.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Spend {
    /// Calls that were made, failed ones included.
    pub calls: u64,
    /// Replies that came from the store. They are not calls, and cost nothing.
    #[serde(skip_serializing_if = "is_default")]
    pub cache_hits: u64,
    /// Tries that were sent again.
    #[serde(skip_serializing_if = "is_default")]
    pub transport_retries: u64,
    /// Input tokens.
    pub input_tokens: u64,
    /// Output tokens.
    pub output_tokens: u64,
    /// Replies whose tokens are not known.
    #[serde(skip_serializing_if = "is_default")]
    pub uncounted: u64,
    /// Replies whose cost is not known.
    #[serde(skip_serializing_if = "is_default")]
    pub unpriced: u64,
    /// US dollars for the others.
    #[serde(skip_serializing_if = "is_default")]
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
        let (usage, answered) = (attempt.usage.unwrap_or_default(), attempt.error.is_none());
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
        Some(self.input_tokens.saturating_add(self.output_tokens))
            .filter(|tokens| *tokens > 0 || self.uncounted == 0)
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
pub struct Outcome {
    /// The case's id.
    pub case_id: String,
    /// The case's label.
    #[serde(skip_serializing_if = "is_default")]
    pub task_type: Option<String>,
    /// How far it has come.
    #[serde(skip_serializing_if = "is_default")]
    pub state: State,
    /// Why the first reply did not pass.
    #[serde(skip_serializing_if = "is_default")]
    pub first_failure: Option<Failure>,
    /// Why the reply that stands does not pass.
    #[serde(skip_serializing_if = "is_default")]
    pub failure: Option<Failure>,
    /// The fields at fault in the first reply.
    #[serde(skip_serializing_if = "is_default")]
    pub faulty_fields: Vec<String>,
    /// For each expected field, whether the reply that stands has it right.
    #[serde(skip_serializing_if = "is_default")]
    pub graded_fields: IndexMap<String, bool>,
    /// The codes of the warnings on the reply that stands.
    #[serde(skip_serializing_if = "is_default")]
    pub warnings: Vec<String>,
    /// The layers that ran on any of its replies, one bit each, `parse` lowest.
    pub layers: u8,
    /// Whether nothing judged the reply: no guard, no schema and no expected answer. It has neither passed nor failed.
    /// The store sets this, since it takes the run to know that there was no guard.
    #[serde(skip)]
    pub unchecked: bool,
    /// Whether the reply that stands is a repair that another guard asked for.
    #[serde(skip_serializing_if = "is_default")]
    pub inherited: bool,
    /// Whether the provider cut the reply that stands at the token limit.
    #[serde(skip_serializing_if = "is_default")]
    pub cut: bool,
    /// Whether a repair was due but not tried.
    #[serde(skip_serializing_if = "is_default")]
    pub repair_not_tried: bool,
    /// Repairs of a reply that passes this run's guard.
    #[serde(skip_serializing_if = "is_default")]
    pub needless_repairs: u64,
    /// Those of them whose own reply does not.
    #[serde(skip_serializing_if = "is_default")]
    pub harmful_repairs: u64,
    /// What the first calls took.
    pub first_calls: Spend,
    /// What the repairs took.
    #[serde(skip_serializing_if = "is_default")]
    pub repair_calls: Spend,
    /// The latency of each call that was answered.
    #[serde(skip_serializing_if = "is_default")]
    pub latencies_ms: Vec<u64>,
    /// A hash of the expected answer and its grading, to tell when two runs differ in them.
    #[serde(skip_serializing_if = "is_default")]
    pub expectation: u32,
    /// In a revalidation, the verdicts that changed.
    #[serde(skip_serializing_if = "is_default")]
    pub changes: Vec<Change>,
}

impl Outcome {
    /// The brief of a history that has at least one step.
    pub fn of(case: &Case, history: &History) -> Self {
        let (first, answer) = (history.answered().next(), history.answer());
        let failure = |step: Option<&Step>| step.or(history.steps.last())?.failure();
        let attempts = || history.steps.iter().map(|step| &step.attempt);
        let spend = |repairs: bool| {
            attempts()
                .filter(|attempt| (attempt.number > 0) == repairs)
                .map(Spend::of)
                .fold(Spend::default(), |all, one| all + one)
        };
        let needless = || history.repairs().filter(|(before, _)| before.is_usable());
        let layers = history
            .steps
            .iter()
            .flat_map(|step| &step.verdict)
            .flat_map(|verdict| verdict.layers.iter());
        let warnings = answer
            .and_then(|step| step.verdict.as_ref())
            .into_iter()
            .flat_map(|verdict| &verdict.warnings);
        Self {
            case_id: case.id.clone(),
            task_type: case.task_type.clone(),
            state: history.state(),
            first_failure: failure(first),
            failure: failure(answer),
            faulty_fields: first.map(Step::faulty_fields).unwrap_or_default(),
            graded_fields: answer
                .and_then(|step| Some(step.grade.as_ref()?.fields.clone()))
                .unwrap_or_default(),
            warnings: warnings
                .map(|warning| &warning.code)
                .unique()
                .cloned()
                .collect(),
            layers: layers
                .filter(|(_, status)| *status != guard_core::LayerStatus::NotRun)
                .fold(0, |bits, (layer, _)| bits | 1 << layer as u8),
            unchecked: false,
            inherited: answer.is_some_and(|answer| {
                history.repairs().any(|(before, after)| {
                    std::ptr::eq(after, answer) && is_inherited(before, after)
                })
            }),
            cut: answer.is_some_and(|step| step.attempt.is_cut()),
            repair_not_tried: history.repair_not_tried,
            needless_repairs: needless().count() as u64,
            harmful_repairs: needless().filter(|(_, after)| !after.is_usable()).count() as u64,
            first_calls: spend(false),
            repair_calls: spend(true),
            latencies_ms: attempts()
                // A cache hit with no time is one whose call's time was not kept.
                .filter(|attempt| {
                    attempt.error.is_none() && !(attempt.cached && attempt.latency_ms == Some(0))
                })
                .filter_map(|attempt| attempt.latency_ms)
                .collect(),
            expectation: expectation(case),
            changes: Vec::new(),
        }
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
        self.failure.is_none() && !self.unchecked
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

/// Whether a guard other than the one that now judges `before` asked for this repair.
fn is_inherited(before: &Step, repair: &Step) -> bool {
    let now = before
        .blocked()
        .or(before.verdict.as_ref())
        .map(|verdict| &verdict.guard.fingerprint);
    repair
        .attempt
        .triggered_by
        .as_ref()
        .map(|guard| &guard.fingerprint)
        != now
}

/// The order of the expected answer's keys does not count.
fn expectation(case: &Case) -> u32 {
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
