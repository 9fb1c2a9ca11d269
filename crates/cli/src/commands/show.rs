//! `list` and `show`.

use anyhow::Result;
use itertools::Itertools;
use reports::summary::{Summary, summarise};
use reports::{CaseResult, RepairDiff, repair_diffs};
use serde::Serialize;
use store::Store;

use crate::args::Common;
use crate::screen::{BAD, Screen};
use crate::{Exit, report};

pub(super) fn list(common: &Common, screen: &mut Screen) -> Result<Exit> {
    let store = Store::read_only(&common.store)?;
    let (runs, unreadable) = summarise(&store, store.runs()?)?;
    for error in &unreadable {
        Screen::tell(BAD, "left out", &error.to_string());
    }
    let summaries: Vec<_> = runs.into_iter().map(|(_, summary)| summary).collect();
    if common.json {
        screen.json(&summaries)?;
    } else if !summaries.is_empty() || unreadable.is_empty() {
        report::runs(screen, &summaries)?;
    }
    Ok(Exit::Passed)
}

#[derive(Serialize)]
struct Shown<'a> {
    #[serde(flatten)]
    result: CaseResult<'a>,
    repair_diffs: &'a [RepairDiff],
}

pub(super) fn show(
    run: &str,
    case: Option<&str>,
    common: &Common,
    screen: &mut Screen,
) -> Result<Exit> {
    let store = Store::read_only(&common.store)?;
    let (run, condition) = store.find_with_condition(run)?;
    let Some(case) = case else {
        let summary = Summary::of(&store, &run)?;
        let figures = condition.map(|name| summary.condition(name)).transpose()?;
        match (figures, common.json) {
            (Some(figures), true) => screen.json(figures)?,
            (Some(figures), false) => report::condition(screen, figures)?,
            (None, true) => screen.json(&summary)?,
            (None, false) => report::summary(screen, &store, &run, &summary)?,
        }
        return Ok(Exit::Passed);
    };
    if let Some(name) = condition {
        Summary::of(&store, &run)?.condition(name)?;
    }
    let position = store.position_of(&run, case)?;
    let rows = store
        .rows_in(&run, position..position + 1)
        .filter_ok(|row| condition.is_none_or(|name| name == row.place.condition));
    let records = rows
        .map(|row| store.record(&run, row?))
        .collect::<Result<Vec<_>, _>>()?;
    let diffs = records
        .iter()
        .map(|record| repair_diffs(&store, &run, record))
        .collect::<Result<Vec<_>, _>>()?;
    if common.json {
        screen.json(
            &records
                .iter()
                .zip(&diffs)
                .map(|(record, diffs)| Shown {
                    result: CaseResult::of(record),
                    repair_diffs: diffs,
                })
                .collect::<Vec<_>>(),
        )?;
    } else {
        report::case(screen, case, &records, &diffs)?;
    }
    Ok(Exit::Passed)
}
