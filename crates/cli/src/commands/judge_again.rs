//! `import` and `revalidate`: runs that call no model.

use anyhow::Result;
use store::Store;
use suites::import::ImportOptions;
use suites::suite::{Overrides, Suite};

use super::export::Outputs;
use crate::args::{Common, ImportArgs, RevalidateArgs, field_map};
use crate::screen::{BAD, NOTE, Screen, progress_bar};
use crate::{Exit, report};

pub(super) fn import(arguments: &ImportArgs, common: &Common, screen: &mut Screen) -> Result<Exit> {
    let options = ImportOptions {
        map: field_map(&arguments.map)?,
        guard: arguments.judge.load()?,
        documents: arguments.documents.load()?,
    };
    let size = arguments
        .file
        .metadata()
        .map_err(|error| json::LoadError::new(arguments.file.display(), error))?
        .len();
    let mut store = Store::open(&common.store)?;
    let bar = progress_bar(size, "{bytes}/{total_bytes}");
    let imported =
        suites::import::import(&mut store, &arguments.file, options, |bytes| bar.inc(bytes));
    bar.finish_and_clear();
    let imported = imported?;
    for fault in imported.faults.iter() {
        Screen::tell(BAD, "error", &fault.to_string());
    }
    let undescribed = imported.skipped - imported.faults.len() as u64;
    if undescribed > 0 {
        Screen::tell(BAD, "error", &format!("and {undescribed} more"));
    }
    if common.json {
        screen.json(&imported.summary)?
    } else {
        report::summary(screen, &store, &imported.run, &imported.summary)?
    }
    Ok(if imported.skipped > 0 {
        Exit::BadInput
    } else {
        imported.summary.status.into()
    })
}

pub(super) fn revalidate(
    arguments: &RevalidateArgs,
    common: &Common,
    screen: &mut Screen,
) -> Result<Exit> {
    let outputs = Outputs::new(&arguments.output)?;
    let guard = arguments.judge.load()?;
    let overrides = Overrides {
        guard: guard.clone(),
        ..Overrides::default()
    };
    let suite = arguments
        .suite
        .as_ref()
        .map(|suite| Suite::load(suite, &overrides))
        .transpose()?;
    let mut store = Store::open_existing(&common.store)?;
    let old = store.find(&arguments.run)?;
    outputs.spare_inputs(&common.store, &old.plan)?;
    let bar = progress_bar(store.case_count(&old)?, "{pos}/{len}");
    let done = suites::revalidate(&mut store, &old, guard, suite.as_ref(), |cases| {
        bar.set_position(cases)
    });
    bar.finish_and_clear();
    let (run, summary) = done?;
    outputs.write(&store, &run)?;
    if common.json {
        for note in summary.notes.iter() {
            Screen::tell(NOTE, "note", note);
        }
        reports::changes::write_json(&store, &run, &summary, screen)?;
    } else {
        report::summary(screen, &store, &run, &summary)?;
    }
    Ok(summary.status.into())
}
