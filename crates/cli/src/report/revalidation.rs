//! What a revalidation changed.

use anyhow::Result;
use reports::changes::Changed;
use reports::repair_diffs;
use reports::summary::Summary;
use store::{Failure, Run, Store};
use words::{clip_to, count};

use crate::screen::{BAD, FAINT, NOTE, PLAIN, STRONG, Screen, span};

/// How many changed results are listed. `--json` has them all.
const LISTED: u64 = 100;

pub(super) fn changes(
    screen: &mut Screen,
    store: &Store,
    run: &Run,
    summary: &Summary,
) -> Result<()> {
    let changed = summary.total(|figures| figures.changed);
    screen.styled(
        STRONG,
        if changed == 0 {
            "No verdict changed.".to_owned()
        } else {
            format!("Verdicts changed in {}:", count(changed, "result"))
        },
    )?;
    if changed > 0 {
        for change in reports::changes::changed(store, run).take(LISTED as usize) {
            one_change(screen, store, run, &change?)?;
        }
    }
    if changed > LISTED {
        screen.styled(
            FAINT,
            format!("  … and {} more; --json lists them all", changed - LISTED),
        )?;
    }
    Ok(screen.text("")?)
}

pub(super) fn repair_counts(screen: &mut Screen, summary: &Summary) -> Result<()> {
    let needless = summary.total(|figures| figures.needless_repairs);
    let harmful = summary.total(|figures| figures.harmful_repairs);
    screen.text(format!(
        "needless repairs: {needless} (the reply before the repair passes this guard)"
    ))?;
    screen.styled(
        if harmful > 0 { BAD } else { PLAIN },
        format!("harmful repairs: {harmful} (of those, the repair's reply does not)"),
    )?;
    Ok(screen.text("")?)
}

fn one_change(screen: &mut Screen, store: &Store, run: &Run, change: &Changed) -> Result<()> {
    let mark = match (change.harmful_repair, change.needless_repair) {
        (true, _) => span(BAD, "  harmful repair"),
        (_, true) => span(NOTE, "  needless repair"),
        _ => span(
            NOTE,
            if change.repair_not_tried {
                "  blocked, repair not tried"
            } else {
                ""
            },
        ),
    };
    screen.line(&[
        span(STRONG, format!("  {}", change.case_id)),
        span(FAINT, format!("  {} #{}", change.condition, change.repeat)),
        mark,
    ])?;
    let said = |failure: &Option<Failure>| {
        failure.as_ref().map_or_else(
            || "passed".to_owned(),
            |failure| clip_to(&failure.to_string(), 200).into_owned(),
        )
    };
    for attempt in &change.attempts {
        let rows = [
            vec![
                span(
                    PLAIN,
                    format!("{:11}", super::case::attempt_name(attempt.attempt)),
                ),
                span(FAINT, "was"),
                span(PLAIN, said(&attempt.before)),
            ],
            vec![
                span(PLAIN, ""),
                span(FAINT, "now"),
                span(PLAIN, said(&attempt.after)),
            ],
        ];
        screen.table("    ", &rows)?;
    }
    if change.harmful_repair {
        for diff in repair_diffs(store, run, &store.record_at(run, &change.place)?)?.iter() {
            super::case::repair_diff(screen, diff)?;
        }
    }
    Ok(())
}
