//! CSV that a spreadsheet opens right: Chinese is readable, and no cell becomes a formula.

use std::borrow::Cow;
use std::io::{self, Write};

use json::Value;

use crate::{CaseResult, Error, Run, Store};

/// Excel holds 32,767 UTF-16 units in a cell, and pushes the rest into the next row.
const CELL_UNITS: usize = 32_000;
const FORMULA_STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

/// Excel reads UTF-8 only behind a byte order mark.
pub(crate) fn sheet_writer(out: &mut dyn Write) -> io::Result<csv::Writer<&mut dyn Write>> {
    out.write_all("\u{feff}".as_bytes())?;
    Ok(csv::WriterBuilder::new()
        .terminator(csv::Terminator::CRLF)
        .quote_style(csv::QuoteStyle::NonNumeric)
        .from_writer(out))
}

fn needs_escape(text: &str) -> bool {
    text.starts_with(['\t', '\r', '\n'])
        || text
            .trim_start_matches('\'')
            .trim_start()
            .starts_with(FORMULA_STARTS)
}

/// A text as a cell: with an apostrophe before what would be a formula, and cut where a cell ends.
pub(crate) fn text_cell(text: &str) -> Cow<'_, str> {
    let mut units = 0;
    let too_long = |character: char| {
        units += character.len_utf16();
        units > CELL_UNITS
    };
    let cell: Cow<'_, str> = match (text.len() > CELL_UNITS)
        .then(|| text.find(too_long))
        .flatten()
    {
        Some(end) => format!("{}… [cut; the json export has it whole]", &text[..end]).into(),
        None => text.into(),
    };
    if needs_escape(text) {
        format!("'{cell}").into()
    } else {
        cell
    }
}

/// Undoes the apostrophe of [`text_cell`], which a spreadsheet may or may not have kept.
pub(crate) fn unescape_cell(cell: &str) -> &str {
    cell.strip_prefix('\'')
        .filter(|text| needs_escape(text))
        .unwrap_or(cell)
}

type Column = (
    &'static str,
    fn(&CaseResult<'_>, crate::Spend) -> Option<String>,
);

fn plain(value: Option<&Value>) -> Option<String> {
    value.map(|value| value.node().to_plain().into_owned())
}

fn text(value: Option<impl ToString>) -> Option<String> {
    value.map(|value| value.to_string())
}

const COLUMNS: [Column; 25] = [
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
];

pub(super) fn write(store: &Store, run: &Run, out: &mut dyn Write) -> Result<(), Error> {
    let mut sheet = sheet_writer(out)?;
    sheet.write_record(COLUMNS.map(|(heading, _)| heading))?;
    store.each_record(run, |record| {
        let (result, spend) = (
            CaseResult::without_attempts(record),
            record.outcome.first_calls + record.outcome.repair_calls,
        );
        Ok(sheet
            .write_record(COLUMNS.map(|(_, cell)| {
                text_cell(&cell(&result, spend).unwrap_or_default()).into_owned()
            }))?)
    })?;
    Ok(sheet.flush()?)
}
