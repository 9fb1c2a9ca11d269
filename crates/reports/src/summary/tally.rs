//! Counts a run's results in one pass and in flat memory.

use std::collections::{BTreeMap, HashMap};

use guard_core::{FailureType, Layer};
use indexmap::IndexMap;
use itertools::Itertools;
use json::Map;
use store::{LayerSet, Outcome, Row, Run, Spend, State, Store};
use strum::IntoEnumIterator;

use super::figures::{Figures, Latency, PassRate, Share, Unlisted};
use crate::error::Error;
use crate::stats::Rate;

/// How many distinct names are counted. Reasons that quote values can all differ.
const COUNTED_NAMES: usize = 20_000;
/// How many are reported.
const REPORTED_NAMES: usize = 50;

pub(super) fn count(store: &Store, run: &Run) -> Result<Vec<Figures>, Error> {
    let mut tallies: IndexMap<_, _> = run
        .plan
        .conditions
        .iter()
        .map(|condition| (condition.name.clone(), Tally::default()))
        .collect();
    for row in store.rows(run) {
        let Row { place, outcome, .. } = row?;
        tallies
            .entry(place.condition)
            .or_default()
            .add(place.position, &outcome);
    }
    Ok(tallies
        .into_iter()
        .map(|(condition, tally)| tally.finish(condition))
        .collect())
}

#[derive(Default)]
struct Counter {
    counts: HashMap<String, u64>,
    /// How many names have had to make room.
    forgotten: usize,
}

impl Counter {
    fn add(&mut self, name: &str) {
        if let Some(count) = self.counts.get_mut(name) {
            *count += 1;
            return;
        }
        if self.counts.len() >= COUNTED_NAMES {
            // The rarest make room, so that a reason that turns common late is still found.
            let rarest = self.counts.values().copied().min();
            self.counts.retain(|_, count| Some(*count) != rarest);
            self.forgotten += COUNTED_NAMES - self.counts.len();
        }
        self.counts.insert(name.to_owned(), 1);
    }

    fn unlisted(&self) -> usize {
        self.forgotten + self.counts.len().saturating_sub(REPORTED_NAMES)
    }

    fn commonest(self) -> Map<u64> {
        self.counts
            .into_iter()
            .sorted_by(|one, other| other.1.cmp(&one.1).then_with(|| one.0.cmp(&other.0)))
            .take(REPORTED_NAMES)
            .collect()
    }
}

#[derive(Default)]
struct Latencies(BTreeMap<u64, u64>);

impl Latencies {
    fn add(&mut self, milliseconds: &[u64]) {
        for each in milliseconds.iter() {
            *self.0.entry(*each).or_default() += 1;
        }
    }

    /// By nearest rank.
    fn finish(&self) -> Option<Latency> {
        let percentile = |percent: u64| {
            let rank = (self.0.values().sum::<u64>() * percent).div_ceil(100);
            let mut seen = 0;
            for (milliseconds, count) in &self.0 {
                seen += count;
                if seen >= rank {
                    return Some(*milliseconds);
                }
            }
            None
        };
        Some(Latency {
            median: percentile(50)?,
            p95: percentile(95)?,
        })
    }
}

/// The repeats of the case that is being read.
#[derive(Default)]
struct OpenCase {
    position: u64,
    id: String,
    task_type: Option<String>,
    first_passed: u64,
    after_repair: Share,
}

/// One condition's counts. Its results must come case by case.
#[derive(Default)]
pub(crate) struct Tally {
    open: OpenCase,
    results: u64,
    states: HashMap<State, u64>,
    unchecked: u64,
    not_in_field_accuracy: u64,
    repair_not_tried: u64,
    cut: u64,
    first_reply: Rate,
    after_repair: Rate,
    inherited: u64,
    layers_run: LayerSet,
    stopped_by_layer: BTreeMap<Layer, u64>,
    first_failure_types: BTreeMap<FailureType, u64>,
    failure_types: BTreeMap<FailureType, u64>,
    codes: Counter,
    reasons: Counter,
    fields: Counter,
    warnings: Counter,
    field_accuracy: IndexMap<String, Share>,
    task_types: IndexMap<String, Rate>,
    unsteady_count: u64,
    unsteady_cases: Map<Share>,
    needless_repairs: u64,
    harmful_repairs: u64,
    changed: u64,
    first_spend: Spend,
    repair_spend: Spend,
    latencies: Latencies,
    repair_latencies: Latencies,
}

impl Tally {
    pub(crate) fn add(&mut self, position: u64, outcome: &Outcome) {
        if self.results == 0 || position != self.open.position {
            self.close_case();
            self.open = OpenCase {
                position,
                id: outcome.case_id.clone(),
                task_type: outcome.task_type.clone(),
                ..OpenCase::default()
            };
        }
        self.results += 1;
        *self.states.entry(outcome.state).or_default() += 1;
        self.first_spend = self.first_spend + outcome.first_calls;
        self.repair_spend = self.repair_spend + outcome.repair_calls;
        self.latencies.add(&outcome.latencies_ms);
        // The first latency is the first reply's, unless that is a cache hit whose call's time was not kept.
        let repairs = outcome.repair_calls.calls + outcome.repair_calls.cache_hits;
        let lists_first =
            outcome.first_calls.cache_hits == 0 || outcome.latencies_ms.len() as u64 > repairs;
        self.repair_latencies.add(
            outcome
                .latencies_ms
                .get(usize::from(lists_first)..)
                .unwrap_or_default(),
        );
        self.unchecked += u64::from(outcome.unchecked);
        if let Some(failure) = &outcome.failure {
            *self.failure_types.entry(failure.failure_type).or_default() += 1;
        }
        if outcome.is_judged() {
            self.add_reply(outcome);
        }
    }

    fn add_reply(&mut self, outcome: &Outcome) {
        self.open.after_repair.judged += 1;
        self.open.after_repair.passed += u64::from(outcome.passed_under_this_guard());
        self.open.first_passed += u64::from(outcome.passed_first());
        self.not_in_field_accuracy += u64::from(outcome.graded_fields.is_empty());
        self.inherited += u64::from(outcome.passed() && outcome.inherited);
        self.repair_not_tried += u64::from(outcome.repair_not_tried);
        self.cut += u64::from(outcome.cut);
        self.needless_repairs += outcome.needless_repairs;
        self.harmful_repairs += outcome.harmful_repairs;
        self.changed += u64::from(!outcome.changes.is_empty());
        self.layers_run = self.layers_run.union(outcome.layers);
        if let Some(failure) = &outcome.first_failure {
            *self
                .first_failure_types
                .entry(failure.failure_type)
                .or_default() += 1;
            if let Some(layer) = failure.layer {
                *self.stopped_by_layer.entry(layer).or_default() += 1;
            }
            for code in failure.code.iter() {
                self.codes.add(code);
            }
            self.reasons.add(&failure.failure_reason);
        }
        for field in outcome.faulty_fields.iter() {
            self.fields.add(field);
        }
        for code in outcome.warnings.iter() {
            self.warnings.add(code);
        }
        for (field, right) in outcome.graded_fields.iter() {
            if let Some(share) = bounded_entry(&mut self.field_accuracy, field) {
                *share = Share {
                    passed: share.passed + u64::from(*right),
                    judged: share.judged + 1,
                };
            }
        }
    }

    fn close_case(&mut self) {
        let OpenCase {
            id,
            task_type,
            first_passed,
            after_repair: share,
            ..
        } = std::mem::take(&mut self.open);
        self.first_reply.add_case(first_passed, share.judged);
        self.after_repair.add_case(share.passed, share.judged);
        if let Some(rate) = task_type.and_then(|name| bounded_entry(&mut self.task_types, &name)) {
            rate.add_case(share.passed, share.judged);
        }
        if (1..share.judged).contains(&share.passed) {
            self.unsteady_count += 1;
            if self.unsteady_cases.len() < REPORTED_NAMES {
                self.unsteady_cases.insert(id, share);
            }
        }
    }

    pub(crate) fn finish(mut self, condition: String) -> Figures {
        self.close_case();
        for layer in Layer::iter().filter(|layer| self.layers_run.contains(*layer)) {
            self.stopped_by_layer.entry(layer).or_default();
        }
        self.field_accuracy.sort_by(|_, one, _, other| {
            (one.passed * other.judged).cmp(&(other.passed * one.judged))
        });
        let unlisted = Unlisted {
            codes: self.codes.unlisted(),
            reasons: self.reasons.unlisted(),
            fields: self.fields.unlisted(),
            warnings: self.warnings.unlisted(),
            field_accuracy: self.field_accuracy.len().saturating_sub(4 * REPORTED_NAMES),
            task_types: self.task_types.len().saturating_sub(REPORTED_NAMES),
        };
        self.field_accuracy.truncate(4 * REPORTED_NAMES);
        let in_state = |state| self.states.get(&state).copied().unwrap_or(0);
        let spend = self.first_spend + self.repair_spend;
        Figures {
            condition,
            model: None,
            results: self.results,
            no_reply: in_state(State::NoReply),
            unchecked: self.unchecked,
            not_in_field_accuracy: self.not_in_field_accuracy,
            unlisted,
            repair_failed: in_state(State::RepairFailed),
            repair_due: in_state(State::RepairDue) + in_state(State::StepDue),
            repair_not_tried: self.repair_not_tried,
            cut: self.cut,
            first_reply: PassRate::of(self.first_reply),
            after_repair: PassRate::of(self.after_repair),
            passed_by_inherited_repair: self.inherited,
            stopped_by_layer: self.stopped_by_layer,
            first_failure_types: self.first_failure_types,
            failure_types: self.failure_types,
            codes: self.codes.commonest(),
            reasons: self.reasons.commonest(),
            fields: self.fields.commonest(),
            warnings: self.warnings.commonest(),
            field_accuracy: self.field_accuracy.into_iter().collect(),
            task_types: self
                .task_types
                .into_iter()
                .take(REPORTED_NAMES)
                .map(|(name, rate)| (name, PassRate::of(rate)))
                .collect(),
            unsteady_count: self.unsteady_count,
            unsteady_cases: self.unsteady_cases,
            needless_repairs: self.needless_repairs,
            harmful_repairs: self.harmful_repairs,
            changed: self.changed,
            spend,
            repair_spend: self.repair_spend,
            cost: spend.cost(),
            latency_ms: self.latencies.finish(),
            repair_latency_ms: self.repair_latencies.finish(),
        }
    }
}

fn bounded_entry<'m, T: Default>(
    map: &'m mut IndexMap<String, T>,
    name: &str,
) -> Option<&'m mut T> {
    if !map.contains_key(name) && map.len() < COUNTED_NAMES {
        map.insert(name.to_owned(), T::default());
    }
    map.get_mut(name)
}
