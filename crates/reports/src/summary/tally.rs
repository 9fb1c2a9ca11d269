//! Counts a run's results in one pass and in flat memory.

use std::collections::{BTreeMap, HashMap};

use evaluators::Minimum;
use guard_core::{FailureType, Layer};
use indexmap::IndexMap;

use json::Map;
use store::{LayerSet, Outcome, Row, Run, Spend, State, Store};
use strum::IntoEnumIterator;

use super::counter::{Counter, REPORTED_NAMES, bounded_entry};
use super::figures::{Figures, Latency, PassRate, Share, Unlisted};
use super::grades::GradeTally;
use crate::error::Error;
use crate::stats::Rate;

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
        .map(|(condition, tally)| tally.finish(condition, &run.plan.minimums))
        .collect())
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
    tags: Vec<String>,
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
    grades: GradeTally,
    tags: IndexMap<String, Rate>,
    /// Over the cases: those that were judged, that pass every time, and that pass at least once.
    cases: u64,
    always_passed: u64,
    ever_passed: u64,
    has_repeats: bool,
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
                tags: outcome.tags.clone(),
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
        self.grades.add(outcome);
        if outcome.is_judged() {
            self.add_reply(outcome);
        }
    }

    fn add_reply(&mut self, outcome: &Outcome) {
        self.open.after_repair.judged += 1;
        self.open.after_repair.passed += u64::from(outcome.passed_under_this_guard());
        self.open.first_passed += u64::from(outcome.passed_first());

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
            for reason in outcome.first_reasons() {
                self.reasons.add(reason);
            }
        }
        for field in outcome.faulty_fields.iter() {
            self.fields.add(field);
        }
        for code in outcome.warnings.iter() {
            self.warnings.add(code);
        }
    }

    fn close_case(&mut self) {
        let OpenCase {
            id,
            task_type,
            tags,
            first_passed,
            after_repair: share,
            ..
        } = std::mem::take(&mut self.open);
        self.first_reply.add_case(first_passed, share.judged);
        self.after_repair.add_case(share.passed, share.judged);
        if let Some(rate) = task_type.and_then(|name| bounded_entry(&mut self.task_types, &name)) {
            rate.add_case(share.passed, share.judged);
        }
        for tag in &tags {
            if let Some(rate) = bounded_entry(&mut self.tags, tag) {
                rate.add_case(share.passed, share.judged);
            }
        }
        self.cases += u64::from(share.judged > 0);
        self.always_passed += u64::from(share.passed > 0 && share.passed == share.judged);
        self.ever_passed += u64::from(share.passed > 0);
        self.has_repeats |= share.judged > 1;
        if (1..share.judged).contains(&share.passed) {
            self.unsteady_count += 1;
            if self.unsteady_cases.len() < REPORTED_NAMES {
                self.unsteady_cases.insert(id, share);
            }
        }
    }

    pub(crate) fn finish(mut self, condition: String, minimums: &[Minimum]) -> Figures {
        self.close_case();
        for layer in Layer::iter().filter(|layer| self.layers_run.contains(*layer)) {
            self.stopped_by_layer.entry(layer).or_default();
        }
        let (grades, unlisted_fields) = self.grades.finish(minimums);
        let unlisted = Unlisted {
            codes: self.codes.unlisted(),
            reasons: self.reasons.unlisted(),
            fields: self.fields.unlisted(),
            warnings: self.warnings.unlisted(),
            field_accuracy: unlisted_fields,
            tags: self.tags.len().saturating_sub(REPORTED_NAMES),
            task_types: self.task_types.len().saturating_sub(REPORTED_NAMES),
        };
        let of_cases = |passed| {
            self.has_repeats.then_some(Share {
                passed,
                judged: self.cases,
            })
        };
        let in_state = |state| self.states.get(&state).copied().unwrap_or(0);
        let spend = self.first_spend + self.repair_spend;
        Figures {
            condition,
            model: None,
            results: self.results,
            no_reply: in_state(State::NoReply),
            unchecked: self.unchecked,
            check_errors: in_state(State::CheckBroke),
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
            grades,
            tags: slices(self.tags),
            task_types: slices(self.task_types),
            pass_every_time: of_cases(self.always_passed),
            pass_at_least_once: of_cases(self.ever_passed),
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

fn slices(rates: IndexMap<String, Rate>) -> Map<PassRate> {
    rates
        .into_iter()
        .take(REPORTED_NAMES)
        .map(|(name, rate)| (name, PassRate::of(rate)))
        .collect()
}
