//! `list` and `show`.

use anyhow::Result;
use runner::revalidate::repair_diffs;
use runner::summary::Summary;
use runner::{CaseResult, RepairDiff, Store};
use serde::Serialize;

use crate::args::Common;
use crate::screen::Screen;
use crate::{Exit, report};

pub(super) fn list(common: &Common, screen: &mut Screen) -> Result<Exit> {
    let store = Store::read_only(&common.store)?;
    let summaries = store
        .runs()?
        .iter()
        .map(|run| Summary::of(&store, run))
        .collect::<Result<Vec<_>, _>>()?;
    if common.json {
        screen.json(&summaries)
    } else {
        report::runs(screen, &summaries)
    }?;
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
    let run = store.find(run)?;
    let Some(case) = case else {
        let summary = Summary::of(&store, &run)?;
        if common.json {
            screen.json(&summary)?
        } else {
            report::summary(screen, &store, &run, &summary)?
        }
        return Ok(Exit::Passed);
    };
    let records = store.records_of(&run, case)?;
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
