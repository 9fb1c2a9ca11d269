//! The file that `run` is given: a suite, or a bare list of cases in any format.

use std::path::Path;

use json::files::{self, Folder, Source};
use json::{Invalid, Kind, LoadError};

use super::cases::{CaseReader, is_whole_file};
use super::definition::SuiteDefinition;
use super::table::file_and_sheet;

pub(super) struct SuiteFile<'p> {
    pub path: &'p Path,
    form: Form,
}

enum Form {
    Suite(Source),
    /// A JSON or YAML list.
    List(Source),
    LinesOrTable,
}

impl<'p> SuiteFile<'p> {
    pub(super) fn read(path: &'p Path) -> Result<Self, LoadError> {
        if !is_whole_file(path) {
            return Ok(Self {
                path,
                form: Form::LinesOrTable,
            });
        }
        let source = Source::read(path)?;
        let form = match source.value().node().kind() {
            Kind::Object => Form::Suite(source),
            _ => Form::List(source),
        };
        Ok(Self { path, form })
    }

    pub(super) fn definition(&self) -> Result<SuiteDefinition, LoadError> {
        match &self.form {
            Form::Suite(source) => source.to(),
            _ => Ok(SuiteDefinition::default()),
        }
    }

    /// Places a fault of the suite in its file.
    pub(super) fn explain(&self, invalid: Invalid) -> LoadError {
        match &self.form {
            Form::Suite(source) => source.explain(invalid),
            _ => LoadError::new(self.path.display(), invalid),
        }
    }

    pub(super) fn read_cases(&self, reader: &mut CaseReader<'_>) -> Result<(), LoadError> {
        let folder = Folder::of(self.path);
        let source = match &self.form {
            Form::LinesOrTable => return reader.read_file(self.path),
            Form::List(source) => return reader.read_list(source, source.value().node(), &folder),
            Form::Suite(source) => source,
        };
        let Some(cases) = source.value().node().get("cases") else {
            return Err(self.explain(Invalid::new("the key 'cases' is missing")));
        };
        if let Some(name) = cases.as_str() {
            return self.read_named(name, Invalid::at("cases", ""), reader);
        }
        if cases.kind() != Kind::Array || cases.children().all(|item| item.as_str().is_none()) {
            return reader.read_list(source, cases, &folder);
        }
        for (position, item) in cases.children().enumerate() {
            let place = |cause| Invalid::at(position, cause).within("cases");
            match item.as_str() {
                Some(name)
                    if cases
                        .children()
                        .take(position)
                        .all(|earlier| earlier != item) =>
                {
                    self.read_named(name, place(""), reader)?
                }
                Some(_) => return Err(self.explain(place("this file is named twice"))),
                None => return Err(self.explain(place("list either files or cases, not both"))),
            }
        }
        Ok(())
    }

    /// `place` is where the suite names the file.
    fn read_named(
        &self,
        name: &str,
        mut place: Invalid,
        reader: &mut CaseReader<'_>,
    ) -> Result<(), LoadError> {
        let named = files::join(self.path.parent().unwrap_or(self.path), name);
        let (file, _) = file_and_sheet(&named);
        if !file.exists() {
            place.cause = format!("there is no file {}", file.display());
            return Err(self.explain(place));
        }
        reader.read_file(&named)
    }
}
