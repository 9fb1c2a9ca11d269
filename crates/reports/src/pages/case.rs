//! One result: the prompt, each attempt with its findings in place, and what each repair changed.

use evaluators::Difference;
use guard_core::{Citation, Guard, GuardrailResult, Located};
use json::{JsonPath, Value as Json};
use minijinja::{Value, context};
use runner::Step;
use store::{AttemptKey, Failure, Label, Place, Record, Row, Run, Store};
use words::clip_to;

use super::marks::{Mark, pieces};
use super::render::{Page, data, query, query_string, render};
use crate::error::Error;
use crate::repair_diff::{FieldChange, RepairDiff, repair_diffs};
use crate::result::guard_to_show;
use crate::wording;

/// How much of a text, and how many items of a list, a page shows. The `json` export has everything.
const SHOWN_BYTES: usize = 200_000;
const SHOWN_ITEMS: usize = 100;

#[derive(serde::Deserialize)]
struct Which {
    condition: Option<String>,
    repeat: Option<u32>,
}

/// One result of the case at this position.
pub fn page(store: &Store, id: &str, position: &str, parameters: &str) -> Page {
    let run = store.find(id)?;
    let which = query::<Which>(parameters)?;
    let missing = || Error::NotFound(format!("run {} has no result at '{position}'", run.id));
    let position = position.parse::<u32>().map_err(|_| missing())?.into();
    let rows_at = |position: u64| {
        store
            .rows_in(&run, position..position + 1)
            .take(SHOWN_ITEMS)
            .collect::<Result<Vec<_>, _>>()
    };
    let siblings = rows_at(position)?;
    let first = &siblings.first().ok_or_else(missing)?.place;
    let place = Place::new(
        position,
        which.condition.unwrap_or_else(|| first.condition.clone()),
        which.repeat.unwrap_or(first.repeat),
    );
    let record = store.record_at(&run, &place)?;
    let tab = |Row { place, outcome, .. }: &Row| {
        context! { link => place_query(place), condition => &place.condition, repeat => place.repeat, word => wording::outcome_word(outcome), is_current => *place == record.place }
    };
    // Stepping through the cases stays in this condition where the neighbour has it.
    let step_to = |position: u64| {
        let rows = rows_at(position).ok()?;
        let Row { place, .. } = rows
            .iter()
            .find(|row| row.place.condition == place.condition)
            .or(rows.first())?;
        Some(format!("{position}{}", place_query(place)))
    };
    render(
        "case.html",
        context! {
                    run_id => &run.id,
                    suite => &run.plan.suite,
                    tabs => Value::from_iter(siblings.iter().map(tab)),
        more_tabs => store.result_count_at(&run, position)?.saturating_sub(siblings.len()),
                    previous => position.checked_sub(1).and_then(step_to),
                    next => step_to(position + 1),
                    result => result(store, &run, &guard_to_show(&run), &record)?,
                },
    )
}

/// The query that picks one of a case's results.
pub(super) fn place_query(place: &Place) -> String {
    query_string([
        ("condition", place.condition.clone()),
        ("repeat", place.repeat.to_string()),
    ])
}

fn text(text: &str) -> String {
    clip_to(text, SHOWN_BYTES).into_owned()
}

fn shown(value: &Json) -> String {
    text(
        &value
            .node()
            .as_str()
            .map_or_else(|| format!("{value:#}"), str::to_owned),
    )
}

pub(crate) fn result(
    store: &Store,
    run: &Run,
    guard: &Guard,
    record: &Record,
) -> Result<Value, Error> {
    let Record {
        case,
        history,
        outcome,
        ..
    } = record;
    let diffs = repair_diffs(store, run, record)?;
    let attempt = |(step, key): (&Step, AttemptKey)| {
        let repair = history
            .repairs()
            .zip(&diffs)
            .find(|((_, after), _)| std::ptr::eq(*after, step));
        let harm = repair
            .filter(|((before, _), _)| before.is_usable())
            .map(|_| {
                if step.is_usable() {
                    "needless repair"
                } else {
                    "harmful repair"
                }
            });
        let was = outcome
            .changes
            .iter()
            .find(|change| change.attempt == step.attempt.number && step.attempt.error.is_none());
        let was = was.map(|change| {
            change
                .before
                .as_ref()
                .map_or_else(|| "passed".to_owned(), ToString::to_string)
        });
        Ok(
            context! { diff => repair.map(|(_, diff)| repair_diff(diff)), harm, was, ..attempt(guard, record, step, &Label::newest(store.labels(key)?)) },
        )
    };
    let differences = history
        .answer()
        .and_then(|step| step.grade())
        .map_or(&[][..], |grade| &grade.differences);
    let opening = history
        .steps
        .first()
        .into_iter()
        .flat_map(|step| &step.attempt.messages);
    Ok(context! {
        case_id => &case.id,
        task_type => case.task_type.as_deref(),
        word => wording::outcome_word(outcome),
        reason => outcome.failure.as_ref().map(|failure| &failure.failure_reason),
        note => history.note(),
        input => case.input.as_ref().map(shown),
        prompt => Value::from_iter(opening.map(|message| context! { role => data(message.role), content => text(&message.text()) })),
        method => case.grading_method().map(|method| method.to_string()),
        expected => case.expected.as_ref().map(shown),
        actual => history.answer().and_then(|step| step.attempt.reply.as_deref()).map(text),
        differences => Value::from_iter(differences.iter().take(SHOWN_ITEMS).map(difference)),
        more_differences => differences.len().saturating_sub(SHOWN_ITEMS),
        attempts => record.steps().map(attempt).collect::<Result<Value, Error>>()?,
    })
}

fn attempt(guard: &Guard, record: &Record, step: &Step, labels: &[Label]) -> Value {
    let attempt = &step.attempt;
    let verdict = step.blocked().or(step.verdict());
    let reply = attempt.reply.as_deref().unwrap_or_default();
    let mut marks = Vec::new();
    let mut findings = Vec::new();
    let mut add = |bytes, tone, finding: Value| {
        marks.push(Mark {
            bytes,
            tone,
            number: marks.len() + 1,
        });
        findings.push(context! { tone, ..finding });
    };
    let blocking = verdict.map_or(0, |verdict| verdict.violations.len());
    for (position, (found, bytes)) in verdict
        .into_iter()
        .flat_map(|verdict| verdict.marks(reply))
        .take(SHOWN_ITEMS)
        .enumerate()
    {
        let bytes = if attempt.tool_calls.is_empty() {
            bytes
        } else {
            0..0
        };
        add(
            bytes,
            if position < blocking { "bad" } else { "warn" },
            context! { code => &found.code, message => &found.message, hint => found.hint.as_deref() },
        );
    }
    let located = std::cell::LazyCell::new(|| Located::new(reply));
    for label in labels.iter().rev().take(SHOWN_ITEMS) {
        let bytes = located.bytes_of_span(
            &JsonPath::location(&label.path).unwrap_or_default(),
            label.span,
        );
        add(
            bytes,
            "label",
            context! { code => &label.label, message => label.reviewer(), hint => label.note.as_deref() },
        );
    }
    let cited = Guard::read_leniently(reply)
        .map(|value| guard.citations(&value, &record.case.documents))
        .unwrap_or_default();
    let citation = |cited: &Citation| context! { citation => &cited.citation, document => &cited.document, path => &cited.path, value => clip_to(&cited.value.to_string(), 300).into_owned() };
    let found = verdict.map_or(0, GuardrailResult::finding_count);
    let unlisted = found.saturating_sub(SHOWN_ITEMS) + labels.len().saturating_sub(SHOWN_ITEMS);
    let asides = [
        ("Reasoning", attempt.reasoning.clone()),
        ("Standard error", attempt.stderr.clone()),
        ("Trace", attempt.trace.as_ref().map(shown)),
        (
            "Schema that was sent",
            attempt.api_schema.as_ref().map(shown),
        ),
    ];
    context! { id => &attempt.id,
        number => attempt.number,
        asked => attempt.messages.last().filter(|_| attempt.number > 0).map(|message| text(&message.text())),
        triggered_by => attempt.triggered_by.as_ref().map(ToString::to_string),
        retries => data(&attempt.transport_retries),
        usage => data(attempt.usage),
        latency => attempt.latency_ms,
        cached => attempt.cached,
        is_cut => attempt.is_cut(),
        error => attempt.error.as_deref().or(attempt.refusal.as_deref()),
        failure_type => Failure::of(step).map(|failure| failure.failure_type.to_string()),
        layers => Value::from_iter(verdict.into_iter().flat_map(|verdict| verdict.layers.iter()).map(data)),
        pieces => data(pieces(reply, &marks, SHOWN_BYTES)),
        is_clipped => reply.len() > SHOWN_BYTES,
        tool_calls => data(&attempt.tool_calls),
        findings => Value::from_iter(findings),
        unlisted,
        citations => Value::from_iter(cited.iter().take(SHOWN_ITEMS).map(citation)),
        more_citations => cited.len().saturating_sub(SHOWN_ITEMS),
        asides => Value::from_iter(asides.into_iter().filter_map(|(title, content)| Some(context! { title, content => text(&content?) }))),
    }
}

fn difference(difference: &Difference) -> Value {
    let side = |value: &Option<Json>| {
        value
            .as_ref()
            .map(|value| clip_to(&value.to_string(), 2000).into_owned())
    };
    context! { path => &difference.path, before => side(&difference.before), after => side(&difference.after) }
}

fn repair_diff(diff: &RepairDiff) -> Value {
    match diff {
        RepairDiff::Fields(changes) => {
            let change = |change: &FieldChange| context! { is_unasked => !change.named_by_violation, ..difference(&change.difference) };
            context! { fields => Value::from_iter(changes.iter().take(SHOWN_ITEMS).map(change)), more => changes.len().saturating_sub(SHOWN_ITEMS) }
        }
        RepairDiff::Text(lines) => {
            context! { lines => data(&lines[..lines.len().min(SHOWN_ITEMS)]), more => lines.len().saturating_sub(SHOWN_ITEMS) }
        }
    }
}
