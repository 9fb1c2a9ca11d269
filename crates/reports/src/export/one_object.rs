//! `json`: one object with the summary, the guard, and `results`.

use std::io::{self, Write};

use json::Value;
use serde::Serialize;
use serde_json::value::to_raw_value;
use store::{Run, Store};

use crate::error::Error;
use crate::result::{CaseResult, WrittenDocuments};
use crate::streamed::write_with_list;
use crate::summary::Summary;

/// The version of the `json` export's layout.
pub const FORMAT_VERSION: u32 = 2;

#[derive(Serialize)]
struct ExportHead<'a> {
    #[serde(flatten)]
    summary: Summary,
    format_version: u32,
    guard_definition: Option<&'a Value>,
}

pub(super) fn write(store: &Store, run: &Run, out: &mut dyn Write) -> Result<(), Error> {
    let head = ExportHead {
        summary: Summary::of(store, run)?,
        format_version: FORMAT_VERSION,
        guard_definition: run.plan.guard.as_ref(),
    };
    let mut written = WrittenDocuments::default();
    let results = store.records(run).map(|record| {
        let record = record?;
        Ok(to_raw_value(&CaseResult::after(&record, &mut written)).map_err(io::Error::from)?)
    });
    write_with_list(&head, "results", results, out)
}
