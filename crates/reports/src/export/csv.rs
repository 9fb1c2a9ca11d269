//! `csv`: one result a row, for a spreadsheet.

use std::io::Write;

use itertools::Itertools;
use json::Value;
use store::{Run, Spend, Store};

use crate::error::Error;
use crate::result::CaseResult;
use crate::spreadsheet::SheetWriter;
use crate::summary::Summary;

type Column = (&'static str, fn(&CaseResult<'_>, Spend) -> Option<String>);

fn plain(value: Option<&Value>) -> Option<String> {
    value.map(|value| value.node().to_plain().into_owned())
}

fn text(value: Option<impl ToString>) -> Option<String> {
    value.map(|value| value.to_string())
}

const COLUMNS: [Column; 28] = [
    ("case_id", |result, _| text(Some(result.case_id))),
    ("condition", |result, _| text(Some(result.condition))),
    ("repeat", |result, _| text(Some(result.repeat))),
    ("model", |result, _| text(result.model)),
    ("task_type", |result, _| text(result.task_type)),
    ("status", |result, _| text(Some(result.status))),
    ("passed", |result, _| text(Some(result.passed))),
    ("failure_type", |result, _| text(result.failure_type)),
    ("failure_reason", |result, _| result.failure_reason.clone()),
    ("input", |result, _| plain(result.input)),
    ("expected", |result, _| plain(result.expected)),
    ("actual", |result, _| text(result.actual)),
    ("grading_method", |result, _| text(result.grading_method)),
    ("guardrail_passed", |result, _| {
        text(result.guardrail_passed)
    }),
    ("guardrail_reason", |result, _| {
        text(result.guardrail_reason)
    }),
    ("retry_count", |result, _| text(Some(result.retry_count))),
    ("initial_actual", |result, _| text(result.initial_actual)),
    ("initial_failure_type", |result, _| {
        text(result.initial_failure_type)
    }),
    ("initial_failure_reason", |result, _| {
        result.initial_failure_reason.clone()
    }),
    ("error", |result, _| text(result.error)),
    ("note", |result, _| text(result.note)),
    ("transport_retries", |_, spend| {
        text(Some(spend.transport_retries))
    }),
    ("input_tokens", |_, spend| {
        text(spend.tokens().map(|_| spend.input_tokens))
    }),
    ("output_tokens", |_, spend| {
        text(spend.tokens().map(|_| spend.output_tokens))
    }),
    ("cost", |_, spend| {
        spend.cost().map(|dollars| format!("{dollars:.8}"))
    }),
    ("score", |result, _| text(result.score)),
    ("near_miss", |result, _| text(Some(result.near_miss))),
    ("tags", |result, _| Some(result.tags.join(", "))),
];

pub(super) fn write(store: &Store, run: &Run, out: &mut dyn Write) -> Result<(), Error> {
    let summary = Summary::of(store, run)?;
    let checks = summary
        .conditions
        .iter()
        .flat_map(|figures| figures.grades.checks.keys())
        .unique()
        .collect_vec();
    let headings = COLUMNS.map(|(heading, _)| heading.to_owned());
    let mut sheet = SheetWriter::new(
        out,
        headings
            .into_iter()
            .chain(checks.iter().map(|id| format!("check:{id}"))),
    )?;
    for record in store.records(run) {
        let record = record?;
        let result = CaseResult::without_attempts(&record);
        let spend = record.outcome.first_calls + record.outcome.repair_calls;
        let of_check = |id: &&String| match record.outcome.checks.get(id) {
            Some(check) => text(check.passed).unwrap_or_else(|| "error".to_owned()),
            None => String::new(),
        };
        let cells = COLUMNS.map(|(_, cell)| cell(&result, spend).unwrap_or_default());
        sheet.row(cells.into_iter().chain(checks.iter().map(of_check)))?;
    }
    Ok(sheet.finish()?)
}
