//! One side of a comparison: a run or an export, counted by case and condition.

use indexmap::IndexSet;
use itertools::Itertools;
use store::{Row, Run, Store};

use crate::error::Error;
use crate::summary::{Figures, Summary, Tally};

/// One side of a comparison, read and counted.
#[derive(Debug)]
pub struct Side {
    pub(super) name: String,
    pub(super) summary: Summary,
    unreadable_records: u64,
    /// Whether the user chose one condition.
    pub(super) is_narrowed: bool,
    pub(super) conditions: Vec<String>,
    pub(super) figures: Figures,
    pub(super) cases: IndexSet<String>,
    /// For each case, one for each condition.
    counts: Vec<CaseCounts>,
}

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct CaseCounts {
    pub passed: u32,
    pub first_passed: u32,
    pub judged: u32,
    pub expectation: u32,
}

impl Side {
    /// Reads `RUN` or `RUN:CONDITION`. It never opens a file.
    pub fn stored(store: &Store, name: &str) -> Result<Self, Error> {
        let (run, condition) = name
            .split_once(':')
            .map_or((name, None), |(run, condition)| (run, Some(condition)));
        let run = store.find(run)?;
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
        let known = summary
            .conditions
            .iter()
            .map(|figures| figures.condition.as_str());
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
        // The summary has each condition's figures; only several together must be counted.
        let own = summary
            .conditions
            .iter()
            .find(|figures| conditions == [figures.condition.as_str()])
            .cloned();
        let mut tally = Tally::default();
        let mut cases = IndexSet::with_capacity(store.case_count(run)? as usize);
        let mut counts = Vec::new();
        for row in store.rows(run) {
            let Row { place, outcome, .. } = row?;
            let Ok(condition) = conditions.binary_search(&place.condition) else {
                continue;
            };
            if own.is_none() {
                tally.add(place.position, &outcome);
            }
            let (case, _) = cases.insert_full(outcome.case_id.clone());
            counts.resize(cases.len() * conditions.len(), CaseCounts::default());
            let counted = &mut counts[case * conditions.len() + condition];
            counted.passed += u32::from(outcome.passed_under_this_guard());
            counted.first_passed += u32::from(outcome.passed_first());
            counted.judged += u32::from(outcome.is_judged());
            counted.expectation = outcome.expectation;
        }
        Ok(Self {
            name: condition.map_or_else(
                || name.to_owned(),
                |condition| format!("{name}:{condition}"),
            ),
            figures: own.unwrap_or_else(|| tally.finish(conditions.join(" + "))),
            summary,
            unreadable_records: run.plan.unreadable_records,
            is_narrowed: condition.is_some(),
            conditions,
            cases,
            counts,
        })
    }

    /// Why its run is not whole, if it is not.
    pub fn incompleteness(&self) -> Option<String> {
        let Summary {
            missing,
            execution_errors,
            ..
        } = self.summary;
        if !self.summary.is_partial() && self.unreadable_records == 0 {
            return None;
        }
        let lacks = [
            (missing, "missing result"),
            (execution_errors, "execution error"),
            (self.unreadable_records, "unreadable record"),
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

    /// By the positions of a case and a condition.
    pub(super) fn counts(&self, case: usize, condition: usize) -> CaseCounts {
        self.counts[case * self.conditions.len() + condition]
    }
}
