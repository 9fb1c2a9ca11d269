//! One side of a comparison: a run or an export, counted by case and condition.

use guard_core::GuardId;
use indexmap::IndexSet;
use itertools::Itertools;
use json::Map;
use serde::{Deserialize, Serialize};
use store::{Outcome, Run, Store};

use super::observations::Observations;
use crate::error::Error;
use crate::summary::{Figures, NeededOrders, OrderVotes, PassRate, Status, Summary, Tally};

/// What a comparison needs to know of a run, beside its results.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct RunFacts {
    pub guard: Option<GuardId>,
    pub engines: Vec<u32>,
    /// Whether it lacks results that belong to it.
    pub is_partial: bool,
    pub is_running: bool,
    pub results: u64,
    missing: u64,
    execution_errors: u64,
    unreadable_records: u64,
    /// Each condition's pass rate after repair.
    pub conditions: Map<PassRate>,
}

impl RunFacts {
    pub(super) fn of(run: &Run, summary: &Summary) -> Self {
        Self {
            guard: summary.guard.clone(),
            engines: summary.engines.clone(),
            is_partial: summary.is_partial(),
            is_running: summary.status == Status::Running,
            results: summary.total(|figures| figures.results),
            missing: summary.missing,
            execution_errors: summary.execution_errors,
            unreadable_records: run.plan.unreadable_records,
            conditions: summary
                .conditions
                .iter()
                .map(|figures| (figures.condition.clone(), figures.after_repair))
                .collect(),
        }
    }
}

/// One side of a comparison, read and counted.
#[derive(Debug)]
pub struct Side {
    pub(super) name: String,
    pub(super) run: RunFacts,
    /// Whether the user chose one condition.
    pub(super) is_narrowed: bool,
    pub(super) conditions: Vec<String>,
    pub(super) figures: Figures,
    pub(super) cases: IndexSet<String>,
    /// For each case, one for each condition.
    counts: Vec<CaseCounts>,
    pub(super) observations: Observations,
}

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct CaseCounts {
    pub passed: u32,
    pub first_passed: u32,
    pub near_misses: u32,
    pub judged: u32,
    pub expectation: u32,
}

pub(super) struct SideReader {
    name: String,
    run: RunFacts,
    is_narrowed: bool,
    conditions: Vec<String>,
    /// If they are known, they need not be counted.
    figures: Option<Figures>,
    tally: Tally,
    cases: IndexSet<String>,
    counts: Vec<CaseCounts>,
    observations: Observations,
    /// Each with its cell. They are counted at the end, when the order of dates is settled.
    near_misses: Vec<(usize, NeededOrders)>,
    /// For each condition.
    order_votes: Vec<OrderVotes>,
}

impl SideReader {
    pub(super) fn new(
        run: RunFacts,
        condition: Option<&str>,
        name: &str,
        summary: Option<&Summary>,
    ) -> Result<Self, Error> {
        let known = run.conditions.keys().map(String::as_str);
        if let Some(unknown) = condition.filter(|wanted| !known.clone().contains(wanted)) {
            return Err(Error::NotFound(format!(
                "{name}: {}",
                words::unknown("condition", unknown, known)
            )));
        }
        let conditions = known
            .filter(|name| condition.is_none_or(|wanted| wanted == *name))
            .map(str::to_owned)
            .sorted()
            .collect_vec();
        let mut of_conditions = summary.into_iter().flat_map(|summary| &summary.conditions);
        Ok(Self {
            name: condition.map_or_else(
                || name.to_owned(),
                |condition| format!("{name}:{condition}"),
            ),
            run,
            is_narrowed: condition.is_some(),
            figures: of_conditions
                .find(|figures| conditions == [figures.condition.as_str()])
                .cloned(),
            near_misses: Vec::new(),
            order_votes: conditions.iter().map(|_| OrderVotes::default()).collect(),
            conditions,
            tally: Tally::default(),
            cases: IndexSet::new(),
            counts: Vec::new(),
            observations: Observations::default(),
        })
    }

    /// Results must come case by case.
    pub(super) fn add(&mut self, condition: &String, outcome: &Outcome) {
        let Ok(condition) = self.conditions.binary_search(condition) else {
            return;
        };
        let (case, _) = self.cases.insert_full(outcome.case_id.clone());
        if self.figures.is_none() {
            self.tally.add(case as u64, outcome);
        }
        self.counts.resize(
            self.cases.len() * self.conditions.len(),
            CaseCounts::default(),
        );
        let cell = case * self.conditions.len() + condition;
        let counted = &mut self.counts[cell];
        counted.expectation = outcome.expectation;
        if outcome.is_judged() {
            counted.judged += 1;
            counted.passed += u32::from(outcome.passed_under_this_guard());
            counted.first_passed += u32::from(outcome.passed_first());
            if outcome.is_near_miss() && !outcome.inherited {
                let needed = NeededOrders::of(&outcome.forgiven_by);
                self.order_votes[condition].add(&needed, 1);
                self.near_misses.push((cell, needed));
            }
            self.observations.add(cell, outcome);
        }
    }

    pub(super) fn finish(mut self) -> Side {
        for (cell, needed) in &self.near_misses {
            if self.order_votes[cell % self.conditions.len()].admit(needed) {
                self.counts[*cell].near_misses += 1;
            }
        }
        self.observations.sort();
        Side {
            name: self.name,
            run: self.run,
            is_narrowed: self.is_narrowed,
            figures: self
                .figures
                .unwrap_or_else(|| self.tally.finish(self.conditions.join(" + "), &[])),
            conditions: self.conditions,
            cases: self.cases,
            counts: self.counts,
            observations: self.observations,
        }
    }
}

impl Side {
    /// Reads `RUN` or `RUN:CONDITION`. It never opens a file.
    pub fn stored(store: &Store, name: &str) -> Result<Self, Error> {
        let (run, condition) = store.find_with_condition(name)?;
        Self::of(store, &run, condition, &run.id)
    }

    /// A run under all its conditions or under one. `name` is what the comparison calls it.
    pub fn of(
        store: &Store,
        run: &Run,
        condition: Option<&str>,
        name: &str,
    ) -> Result<Self, Error> {
        let summary = Summary::of(store, run)?;
        let mut reader =
            SideReader::new(RunFacts::of(run, &summary), condition, name, Some(&summary))?;
        reader.cases.reserve(store.case_count(run)? as usize);
        for row in store.rows(run) {
            let row = row?;
            reader.add(&row.place.condition, &row.outcome);
        }
        Ok(reader.finish())
    }

    /// Why its run is not whole, if it is not.
    pub fn incompleteness(&self) -> Option<String> {
        let RunFacts {
            is_partial,
            missing,
            execution_errors,
            unreadable_records,
            ..
        } = self.run;
        if !is_partial && unreadable_records == 0 {
            return None;
        }
        let lacks = [
            (missing, "missing result"),
            (execution_errors, "execution error"),
            (unreadable_records, "unreadable record"),
        ];
        let lacks = lacks
            .into_iter()
            .filter(|(number, _)| *number > 0)
            .map(|(number, what)| words::count(number, what))
            .join(" and ");
        Some(if lacks.is_empty() {
            format!("{} is incomplete", self.name)
        } else {
            format!("{} is incomplete, with {lacks}", self.name)
        })
    }

    /// Where a case under a condition stands among all of them, by the positions of both.
    pub(super) fn cell(&self, case: usize, condition: usize) -> usize {
        case * self.conditions.len() + condition
    }

    pub(super) fn counts(&self, case: usize, condition: usize) -> CaseCounts {
        self.counts[self.cell(case, condition)]
    }
}
