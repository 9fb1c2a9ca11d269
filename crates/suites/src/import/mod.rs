//! Makes a run of replies that were logged elsewhere, or of an exported run.

mod documents;
mod exported;
mod json_file;
mod reader;
mod repairs;
mod sink;
mod source;

use std::path::Path;

use guard_core::{Documents, Guard};
use json::{LoadError, files};
use reports::compare::{Side, is_baseline};
use store::{Plan, RunKind, Store};

use crate::error::Error;
use crate::records::FieldMap;
use exported::ExportedRun;
use reader::LogReader;
use sink::Sink;
use source::LogFile;

pub use sink::Imported;

/// How to read and judge a log.
#[derive(Debug, Default)]
pub struct ImportOptions {
    /// Where the fields are.
    pub map: FieldMap,
    /// What judges the replies. Without it, an export keeps its own verdicts.
    pub guard: Option<Guard>,
    /// For the records that bring none.
    pub documents: Documents,
}

/// Reads JSON Lines, a JSON list or an export, as a stream. `progress` hears how many more bytes are done.
pub fn import(
    store: &mut Store,
    path: &Path,
    options: ImportOptions,
    progress: impl FnMut(u64),
) -> Result<Imported, Error> {
    import_file(store, path, LogFile::open(path)?, options, progress)
}

fn import_file(
    store: &mut Store,
    path: &Path,
    source: LogFile,
    options: ImportOptions,
    mut progress: impl FnMut(u64),
) -> Result<Imported, Error> {
    if source.head().is_some_and(is_baseline) {
        return Err(LoadError::new(
            path.display(),
            "a baseline holds no replies, so only `compare` can read it",
        )
        .into());
    }
    let head =
        ExportedRun::read(source.head()).map_err(|cause| LoadError::new(path.display(), cause))?;
    let mut plan = Plan::new(
        RunKind::Import,
        path,
        options.guard.as_ref().unwrap_or(&Guard::none()),
    )?;
    plan.from_incomplete_run = head.is_partial();
    let keeps_verdicts = options.guard.is_none();
    let guard = match options.guard {
        Some(guard) => Ok(guard),
        None => {
            head.lend_guard(&mut plan);
            plan.load_guard()
        }
    };
    let reader = LogReader::new(plan, guard, keeps_verdicts, options.map, options.documents);
    let mut sink = Sink::new(store, path, &reader);
    source.read(
        |record| reader.read(record),
        |bytes, records| {
            progress(bytes);
            sink.add(bytes, records)
        },
    )?;
    sink.finish()
}

/// Reads one side of a comparison: `RUN`, `RUN:CONDITION`, or an exported file with or without `:CONDITION`.
pub fn side_named(store: &Path, name: &str) -> Result<Side, Error> {
    let cuts = name
        .match_indices(':')
        .map(|(at, _)| (&name[..at], Some(&name[at + 1..])));
    let is_file = |(file, _): &(&str, _)| matches!(&*files::extension(file), "json" | "jsonl");
    let Some((file, condition)) = [(name, None)].into_iter().chain(cuts).find(is_file) else {
        return Ok(Side::stored(&Store::read_only(store)?, name)?);
    };
    let path = Path::new(file);
    let source = LogFile::open(path)?;
    if source.head().is_some_and(is_baseline) {
        return Ok(Side::of_baseline(
            &files::Source::read(path)?,
            condition,
            file,
        )?);
    }
    let mut store = Store::temporary()?;
    let imported = import_file(&mut store, path, source, ImportOptions::default(), |_| ())?;
    match imported.faults.into_iter().next() {
        Some(fault) => Err(fault.into()),
        None => Ok(Side::of(&store, &imported.run, condition, file)?),
    }
}
