//! `json`: one object with the summary, the guard, and `results`.

use std::io::Write;

use json::Value;
use serde::Serialize;

use store::{Run, Store};

use crate::error::Error;
use crate::result::{CaseResult, WrittenDocuments};
use crate::streamed::ListWriter;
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
    let mut list = ListWriter::start(&head, "results", out)?;
    for record in store.records(run) {
        list.push(&CaseResult::after(&record?, &mut written))?;
    }
    list.finish()
}
