//! `export`, and the `-o` of other commands.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use reports::export::{self, Format};
use reports::summary::Summary;
use store::{Plan, Run, Store};
use suites::suite::input_files;

use crate::Exit;
use crate::args::{Common, ExportArgs};
use crate::screen::{NOTE, Screen};

pub(super) fn export(arguments: &ExportArgs, common: &Common, screen: &mut Screen) -> Result<Exit> {
    let format = match (&arguments.format, &arguments.output) {
        (Some(name), _) => Format::from_name(name)?,
        (None, Some(file)) => Format::of_file(file)?,
        (None, None) => Format::default(),
    };
    let store = Store::read_only(&common.store)?;
    let run = store.find(&arguments.run)?;
    match &arguments.output {
        Some(file) => Outputs(vec![(file, format)]).write(&store, &run)?,
        None => format.write(&store, &run, screen)?,
    }
    screen.flush()?;
    // The other formats say so themselves.
    if format.name() == "csv" && Summary::of(&store, &run)?.is_partial() {
        Screen::tell(
            NOTE,
            "note",
            &format!("run {} is incomplete, and so is this export", run.id),
        );
    }
    Ok(Exit::Passed)
}

/// Files to export to. Their names are checked before the work that fills them.
pub(super) struct Outputs<'a>(Vec<(&'a Path, Format)>);

impl<'a> Outputs<'a> {
    pub(super) fn new(files: &'a [PathBuf]) -> Result<Self> {
        files
            .iter()
            .map(|file| Ok((file.as_path(), Format::of_file(file)?)))
            .collect::<Result<_>>()
            .map(Self)
    }

    /// Refuses to write over the store, a review sheet, or a file that this command or the run has read.
    pub(super) fn spare_inputs(&self, store: &Path, plan: &Plan) -> Result<()> {
        if !self.0.iter().any(|(file, _)| file.exists()) {
            return Ok(());
        }
        let inputs = input_files(plan);
        for (file, _) in &self.0 {
            let Ok(existing) = file.canonicalize() else {
                continue;
            };
            let is_it = |other: &PathBuf| other.canonicalize().is_ok_and(|other| other == existing);
            let name = file.display();
            ensure!(
                !Store::files(store).iter().any(is_it),
                "{name} is the store itself; choose another file"
            );
            ensure!(
                !Store::is_database(file),
                "{name} is a database; choose another file"
            );
            ensure!(
                !inputs.iter().any(is_it),
                "{name} is an input of the run; choose another file"
            );
            ensure!(
                !suites::labelling::is_sheet(file),
                "{name} is a review sheet and may hold labels; choose another file"
            );
        }
        Ok(())
    }

    pub(super) fn write(&self, store: &Store, run: &Run) -> Result<()> {
        // Work on the run may have added to its plan.
        let run = &store.find(&run.id)?;
        self.spare_inputs(store.path(), &run.plan)?;
        for (file, format) in &self.0 {
            export::to_file(file, |out| format.write(store, run, out))?;
        }
        Ok(())
    }
}
