//! The figures of one condition.

use std::collections::BTreeMap;

use guard_core::{FailureType, Layer};
use json::Map;
use serde::{Deserialize, Serialize};
use store::Spend;
use words::count;

use super::grades::GradeFigures;
use crate::stats::Rate;
use crate::wording::{grouped, percent};

/// A pass rate with its 95% interval, clustered by case.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[non_exhaustive]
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

impl PassRate {
    pub(crate) fn of(rate: Rate) -> Self {
        Self {
            passed: rate.passed,
            judged: rate.judged,
            rate: rate.share(),
            interval: rate.interval(),
        }
    }

    /// `3/4`.
    pub fn fraction(&self) -> String {
        format!("{}/{}", grouped(self.passed), grouped(self.judged))
    }

    /// `75%`.
    pub fn percent(&self) -> String {
        self.rate.map_or_else(|| "–".to_owned(), percent)
    }

    /// `30.1% to 95.4%`.
    pub fn range(&self) -> String {
        self.interval.map_or_else(
            || "unknown".to_owned(),
            |[low, high]| format!("{} to {}", percent(low), percent(high)),
        )
    }
}

/// So many of so many.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Share {
    /// Those that passed.
    pub passed: u64,
    /// All.
    pub judged: u64,
}

/// The figures of one condition.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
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
    /// Those on which a check could not be made. The rates leave them out, unless another check has failed them.
    pub check_errors: u64,
    /// Those whose repair, or a check, is still due.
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
    pub codes: Map<u64>,
    /// Failed first replies by reason, commonest first. A wrong answer counts under each field and kind of its faults.
    pub reasons: Map<u64>,
    /// Failed first replies by the fields at fault, with list positions folded, commonest first.
    pub fields: Map<u64>,
    /// Replies that stand with a warning, by its code.
    pub warnings: Map<u64>,
    /// What came of grading, and of the other checks.
    #[serde(flatten)]
    pub grades: GradeFigures,
    /// After repair, by the cases' tags.
    pub tags: Map<PassRate>,
    /// After repair, by the cases' label.
    pub task_types: Map<PassRate>,
    /// How many entries each of the lists above leaves out.
    pub unlisted: Unlisted,
    /// The cases that pass every time, if any was asked more than once.
    pub pass_every_time: Option<Share>,
    /// Those that pass at least once.
    pub pass_at_least_once: Option<Share>,
    /// How many cases pass only some of their repeats.
    pub unsteady_count: u64,
    /// The first of them.
    pub unsteady_cases: Map<Share>,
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

impl Figures {
    /// The results whose first call, repair call or check failed.
    pub fn execution_errors(&self) -> u64 {
        self.no_reply + self.repair_failed + self.check_errors
    }

    /// What `field_accuracy` leaves out, if anything.
    pub fn field_accuracy_remark(&self) -> Option<String> {
        let left_out = self.grades.not_in_field_accuracy;
        (left_out > 0 && !self.grades.field_accuracy.is_empty()).then(|| {
            format!(
                "leaves out {} with no graded fields",
                count(left_out, "reply")
            )
        })
    }
}

/// How many entries the lists of [`Figures`] leave out.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[allow(missing_docs, reason = "one field for each list")]
#[non_exhaustive]
pub struct Unlisted {
    pub codes: usize,
    pub reasons: usize,
    pub fields: usize,
    pub warnings: usize,
    pub field_accuracy: usize,
    pub task_types: usize,
    pub tags: usize,
}

/// Latency in milliseconds.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Latency {
    /// The median.
    pub median: u64,
    /// The 95th percentile.
    pub p95: u64,
}

impl std::fmt::Display for Latency {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            out,
            "median {} ms, p95 {} ms",
            grouped(self.median),
            grouped(self.p95)
        )
    }
}
