//! The cases of a run that are worth running again.

use std::collections::{HashMap, HashSet};

use store::{Run, Store};

use crate::error::Error;

/// The ids of the cases that did not pass in some round of a run, or that it never came to. Only these conditions count, or
/// all if none is given.
pub fn failed_cases(
    store: &Store,
    run: &Run,
    conditions: &[&str],
) -> Result<HashSet<String>, Error> {
    let mut failed = HashSet::new();
    let mut passes = HashMap::<String, u64>::new();
    let counts = |condition: &str| conditions.is_empty() || conditions.contains(&condition);
    for row in store.rows(run) {
        let row = row?;
        if !counts(&row.place.condition) {
            continue;
        }
        if row.outcome.passed_under_this_guard() {
            *passes.entry(row.outcome.case_id).or_default() += 1;
        } else {
            failed.insert(row.outcome.case_id);
        }
    }
    let planned = run
        .plan
        .conditions
        .iter()
        .filter(|condition| counts(&condition.name))
        .count() as u64
        * u64::from(run.plan.repeat);
    for stored in store.cases(run) {
        let id = &stored?.case.id;
        if passes.get(id).copied().unwrap_or(0) < planned {
            failed.insert(id.clone());
        }
    }
    Ok(failed)
}
