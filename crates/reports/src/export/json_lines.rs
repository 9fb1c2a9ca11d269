//! `jsonl`: one result a line.

use std::io::Write;

use store::{Run, Store};

use crate::error::Error;
use crate::result::{CaseResult, WrittenDocuments};
use crate::streamed::write_line;
use crate::summary::Summary;

pub(super) fn write(store: &Store, run: &Run, out: &mut dyn Write) -> Result<(), Error> {
    let is_partial = Summary::of(store, run)?.is_partial();
    let mut written = WrittenDocuments::default();
    for record in store.records(run) {
        write_line(&CaseResult::after(&record?, &mut written), is_partial, out)?;
    }
    Ok(())
}
