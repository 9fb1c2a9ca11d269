//! The file that `run` is given: a suite, or a bare list of cases in any format.

use std::path::Path;

use json::files::{self, Folder, Source};
use json::{Invalid, Kind, LoadError};

use super::cases::{CaseReader, is_whole_file};
use super::definition::SuiteDefinition;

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
        let Some(name) = cases.as_str() else {
            return reader.read_list(source, cases, &folder);
        };
        let file = files::join(self.path.parent().unwrap_or(self.path), name);
        if !file.exists() {
            return Err(self.explain(Invalid::at(
                "cases",
                format!("there is no file {}", file.display()),
            )));
        }
        reader.read_file(&file)
    }
}
