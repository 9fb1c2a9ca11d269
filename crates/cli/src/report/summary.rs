//! A run's summary.

use anyhow::Result;
use itertools::Itertools;
use reports::summary::{Figures, Status, Summary, confusion_matrix, labelled_lines, ranking};
use reports::wording::grouped;
use store::{Row, Run, RunKind, Store};
use words::clip_to;

use super::{outcome_word, revalidation};
use crate::screen::{BAD, FAINT, GOOD, NOTE, PLAIN, STRONG, Screen, Span, span};

/// A run of up to this many results lists them all. A larger one lists this many of its failures.
const LISTED_RESULTS: usize = 16;

pub(crate) fn summary(
    screen: &mut Screen,
    store: &Store,
    run: &Run,
    summary: &Summary,
) -> Result<()> {
    report(
        screen,
        store,
        run,
        summary,
        summary.kind == RunKind::Revalidation,
    )
}

/// After calls were made, their results matter, and not what an earlier revalidation changed.
pub(crate) fn summary_of_calls(
    screen: &mut Screen,
    store: &Store,
    run: &Run,
    summary: &Summary,
) -> Result<()> {
    report(screen, store, run, summary, false)
}

fn report(
    screen: &mut Screen,
    store: &Store,
    run: &Run,
    summary: &Summary,
    lists_changes: bool,
) -> Result<()> {
    let guard = summary
        .guard
        .as_ref()
        .map(|guard| format!(", guard {guard} ({})", guard.fingerprint))
        .unwrap_or_default();
    let parent = summary
        .parent
        .as_ref()
        .map(|parent| format!(", revalidating {parent}"))
        .unwrap_or_default();
    screen.line(&[
        span(STRONG, format!("Run {}", run.id)),
        span(PLAIN, format!(": {}{guard}{parent}", summary.suite)),
    ])?;
    screen.text("")?;
    if lists_changes {
        revalidation::changes(screen, store, run, summary)?;
    } else {
        results(screen, store, run, summary)?;
    }
    if summary.kind == RunKind::Revalidation {
        revalidation::repair_counts(screen, summary)?;
    }
    if !summary.details_each_condition() {
        headed_table(screen, ranking(&summary.conditions))?;
        screen.styled(
            FAINT,
            format!(
                "  For one condition's figures: replyguard show {}:CONDITION",
                run.id
            ),
        )?;
        screen.text("")?;
    } else {
        for figures in &summary.conditions {
            condition(screen, figures)?;
        }
    }
    if let Some((sentence, yaml)) = summary.near_miss_advice() {
        screen.styled(NOTE, sentence)?;
        screen.block("  ", &yaml.join("\n"))?;
        screen.text("")?;
    }
    for note in summary.notes.iter() {
        screen.line(&[span(NOTE, "Note: "), span(PLAIN, note)])?;
    }
    Ok(screen.line(&[conclusion(summary)])?)
}

/// The figures of one condition.
pub(crate) fn condition(screen: &mut Screen, figures: &Figures) -> Result<()> {
    let model = figures
        .model
        .as_ref()
        .filter(|model| !figures.condition.ends_with(*model));
    screen.line(&[
        span(STRONG, &figures.condition),
        span(
            PLAIN,
            model.map(|model| format!(": {model}")).unwrap_or_default(),
        ),
    ])?;
    let line = |[label, text]: [String; 2]| vec![span(FAINT, label), span(PLAIN, text)];
    screen.table(
        "  ",
        &labelled_lines(figures).into_iter().map(line).collect_vec(),
    )?;
    screen.text("")?;
    for (field, classes) in figures.grades.classes.iter() {
        if let Some(matrix) = confusion_matrix(classes) {
            screen.styled(FAINT, format!("  confusion matrix of {field}"))?;
            headed_table(screen, matrix)?;
            screen.text("")?;
        }
    }
    Ok(())
}

fn headed_table(screen: &mut Screen, rows: Vec<Vec<String>>) -> Result<()> {
    let styles = [FAINT].into_iter().chain(std::iter::repeat(PLAIN));
    let styled = rows
        .into_iter()
        .zip(styles)
        .map(|(row, style)| row.into_iter().map(|cell| span(style, cell)).collect());
    Ok(screen.table("  ", &styled.collect_vec())?)
}

fn results(screen: &mut Screen, store: &Store, run: &Run, summary: &Summary) -> Result<()> {
    let lists_all = summary.total(|figures| figures.results) <= LISTED_RESULTS as u64;
    let rows = store
        .rows(run)
        .filter_ok(|row| lists_all || row.outcome.failure.is_some());
    let listed: Vec<_> = rows.take(LISTED_RESULTS).try_collect()?;
    let has_rounds = run.plan.repeat > 1 || listed.iter().any(|row| row.place.repeat > 1);
    let cells = |Row { place, outcome, .. }: &Row| -> Result<Vec<Span>> {
        let mut cells = vec![
            outcome_word(outcome),
            span(PLAIN, clip_to(&outcome.case_id, 40)),
        ];
        if summary.conditions.len() > 1 {
            cells.push(span(FAINT, &place.condition));
        }
        if has_rounds {
            cells.push(span(FAINT, format!("#{}", place.repeat)));
        }
        let error = if outcome.has_reply() {
            None
        } else {
            store
                .record_at(run, place)?
                .history
                .error()
                .map(str::to_owned)
        };
        let reason = error
            .or(outcome.reason().map(ToString::to_string))
            .unwrap_or_default();
        cells.push(span(
            if outcome.passed() { FAINT } else { PLAIN },
            clip_to(&reason, 160),
        ));
        Ok(cells)
    };
    screen.table("  ", &listed.iter().map(cells).collect::<Result<Vec<_>>>()?)?;
    let unlisted = summary
        .total(|figures| figures.failure_types.values().sum())
        .saturating_sub(listed.len() as u64);
    if !lists_all && unlisted > 0 {
        screen.styled(
            FAINT,
            format!("  … and {} more that failed", grouped(unlisted)),
        )?;
    }
    if !listed.is_empty() {
        screen.text("")?;
    }
    Ok(())
}

fn conclusion(summary: &Summary) -> Span {
    let style = match summary.status {
        Status::Passed => GOOD,
        Status::Failed | Status::Incomplete => BAD,
        Status::Complete => PLAIN,
        Status::Running => NOTE,
    };
    span(style, summary.conclusion())
}
