//! `export`, and the `-o` of other commands.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use runner::export::{self, Format};
use runner::{Plan, Run, Store};

use crate::Exit;
use crate::args::{Common, Export};
use crate::screen::Screen;

pub(super) fn export(arguments: &Export, common: &Common, screen: &mut Screen) -> Result<Exit> {
    let named = arguments.format.as_deref().map(Format::from_name);
    let format =
        named.or_else(|| arguments.output.as_deref().map(Format::of_file)).transpose()?.unwrap_or(Format::Json);
    let store = Store::read_only(&common.store)?;
    let run = store.find(&arguments.run)?;
    match &arguments.output {
        Some(file) => Outputs(vec![(file, format)]).write(&store, &run)?,
        None => write(&store, &run, format, screen)?,
    }
    Ok(Exit::Passed)
}

fn write(store: &Store, run: &Run, format: Format, out: &mut dyn Write) -> Result<(), runner::Error> {
    match format {
        Format::Html => server::dashboard::write_report(store, run, out),
        _ => export::write(store, run, format, out),
    }
}

/// Files to export to. Their names are checked before the work that fills them.
pub(super) struct Outputs<'a>(Vec<(&'a Path, Format)>);

impl<'a> Outputs<'a> {
    pub(super) fn new(files: &'a [PathBuf]) -> Result<Self> {
        files.iter().map(|file| Ok((file.as_path(), Format::of_file(file)?))).collect::<Result<_>>().map(Self)
    }

    /// Refuses to write over a file that the run was made from.
    pub(super) fn spare_inputs(&self, plan: &Plan) -> Result<()> {
        for (file, existing) in self.0.iter().filter_map(|(file, _)| Some((file, file.canonicalize().ok()?))) {
            let is_input =
                plan.input_files().iter().any(|input| input.canonicalize().is_ok_and(|input| input == existing));
            ensure!(!is_input, "{} is an input of the run; choose another file", file.display());
        }
        Ok(())
    }

    pub(super) fn write(&self, store: &Store, run: &Run) -> Result<()> {
        self.spare_inputs(&run.plan)?;
        for (file, format) in &self.0 {
            store.refuse_as_output(file)?;
            export::to_file(file, |out| write(store, run, *format, out))?;
        }
        Ok(())
    }
}
