//! `baseline`: only what `compare` needs of a run, to commit beside a suite. It has no prompt, document, reply or answer.

use std::io::Write;

use json::files::Source;
use json::{Invalid, Value};
use serde::{Deserialize, Serialize};
use store::{Outcome, Run, Store};

use super::side::{RunFacts, Side, SideReader};
use crate::error::Error;
use crate::streamed::ListWriter;
use crate::summary::Summary;

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct BaselineHead {
    baseline_version: u32,
    run: RunFacts,
}

#[derive(Serialize, Deserialize)]
struct BaselineRow {
    condition: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    unchecked: bool,
    outcome: Outcome,
}

#[derive(Deserialize)]
struct BaselineRows {
    results: Vec<BaselineRow>,
}

/// Whether these are the members of a baseline, beside its `results`.
pub fn is_baseline(head: &Value) -> bool {
    head.node().get("baseline_version").is_some()
}

pub(crate) fn write(store: &Store, run: &Run, out: &mut dyn Write) -> Result<(), Error> {
    let head = BaselineHead {
        baseline_version: VERSION,
        run: RunFacts::of(run, &Summary::of(store, run)?),
    };
    let mut list = ListWriter::start(&head, "results", out)?;
    for row in store.rows(run) {
        let row = row?;
        list.push(&BaselineRow {
            condition: row.place.condition,
            unchecked: row.outcome.unchecked,
            outcome: without_words(row.outcome),
        })?;
    }
    list.finish()
}

/// Reasons and labels quote the data.
fn without_words(mut outcome: Outcome) -> Outcome {
    for failure in [&mut outcome.first_failure, &mut outcome.failure]
        .into_iter()
        .flatten()
    {
        failure.failure_reason.clear();
    }
    outcome.task_type = None;
    outcome.tags.clear();
    outcome.wrongs.clear();
    outcome.faulty_fields.clear();
    outcome.classes.clear();
    outcome.changes.clear();
    outcome
}

impl Side {
    /// A baseline under all its conditions or under one. `name` is what the comparison calls it.
    pub fn of_baseline(file: &Source, condition: Option<&str>, name: &str) -> Result<Self, Error> {
        if file
            .value()
            .get("baseline_version")
            .and_then(|version| version.to().ok())
            != Some(VERSION)
        {
            return Err(file
                .explain(Invalid::at(
                    "baseline_version",
                    "this baseline is from a newer replyguard",
                ))
                .into());
        }
        let head: BaselineHead = file.to()?;
        let BaselineRows { results } = file.to()?;
        if results.len() as u64 != head.run.results {
            let cause = format!(
                "the run had {} results, and this has {}; export it again",
                head.run.results,
                results.len()
            );
            return Err(file.explain(Invalid::at("results", cause)).into());
        }
        let mut reader = SideReader::new(head.run, condition, name, None)?;
        for mut row in results {
            row.outcome.unchecked = row.unchecked;
            reader.add(&row.condition, &row.outcome);
        }
        Ok(reader.finish())
    }
}
