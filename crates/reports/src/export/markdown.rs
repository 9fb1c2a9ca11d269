//! `markdown`: a short report, for a pull request.

use std::io::Write;

use itertools::Itertools;
use store::{Run, Store};
use words::clip_to;

use crate::error::Error;
use crate::markdown::{escaped, write_list, write_table};
use crate::summary::{Status, Summary, confusion_matrix, labelled_lines, ranking};
use crate::wording::outcome_word;

const LISTED_FAILURES: usize = 10;

pub(super) fn write(store: &Store, run: &Run, out: &mut dyn Write) -> Result<(), Error> {
    let summary = Summary::of(store, run)?;
    writeln!(out, "### {}, run {}\n", escaped(&summary.suite), run.id)?;
    if summary.status != Status::Complete {
        writeln!(out, "**{}**\n", escaped(&summary.conclusion()))?;
    }
    write_table(ranking(&summary.conditions), out)?;
    if let Some((sentence, yaml)) = summary.near_miss_advice() {
        // An indented block cannot be closed from inside, as a fence could.
        writeln!(out, "{sentence}\n\n    {}\n", yaml.join("\n    "))?;
    }
    write_list(&summary.notes, out)?;

    writeln!(out, "<details><summary>Details</summary>\n")?;
    for figures in summary
        .conditions
        .iter()
        .filter(|_| summary.details_each_condition())
    {
        write_table(
            [[figures.condition.clone(), String::new()]]
                .into_iter()
                .chain(labelled_lines(figures)),
            out,
        )?;
        for matrix in figures
            .grades
            .classes
            .iter()
            .filter_map(|(_, classes)| confusion_matrix(classes))
        {
            write_table(matrix, out)?;
        }
    }
    let mut failures =
        vec![["First failures", "Condition", "Outcome", "Reason"].map(str::to_owned)];
    for row in store
        .rows(run)
        .filter_ok(|row| row.outcome.failure.is_some())
        .take(LISTED_FAILURES)
    {
        let row = row?;
        let reason = row
            .outcome
            .reason()
            .map(ToString::to_string)
            .unwrap_or_default();
        let cells = [
            &row.outcome.case_id,
            &row.place.condition,
            outcome_word(&row.outcome),
            &reason,
        ];
        failures.push(cells.map(|cell| clip_to(cell, 160).into_owned()));
    }
    if failures.len() > 1 {
        write_table(failures, out)?;
    }
    Ok(writeln!(out, "</details>")?)
}
