//! Writes a run out. Every format streams. A new one is a file here, and a row of the table.

mod csv;
mod file;
mod html;
mod json_lines;
mod junit;
mod markdown;
mod one_object;
mod replay;

use std::io::Write;
use std::path::Path;

use itertools::Itertools;
use json::files;
use store::{Run, Store};

use crate::error::Error;

pub use file::to_file;
pub use one_object::FORMAT_VERSION;

/// The first is the default.
static FORMATS: &[Format] = &[
    Format::new("json", &["json"], one_object::write),
    Format::new("jsonl", &["jsonl"], json_lines::write),
    Format::new("csv", &["csv"], csv::write),
    Format::new("junit", &["xml"], junit::write),
    Format::new("html", &["html", "htm"], html::write),
    Format::new("markdown", &["md"], markdown::write),
    Format::new("replay", &[], replay::write),
    Format::new("baseline", &[], crate::compare::write_baseline),
];

type WriteRun = fn(&Store, &Run, &mut dyn Write) -> Result<(), Error>;

/// A format to export to.
#[derive(Debug, Clone, Copy)]
pub struct Format {
    name: &'static str,
    /// The extensions that stand for it. Its name does too.
    extensions: &'static [&'static str],
    write: WriteRun,
}

impl Format {
    const fn new(name: &'static str, extensions: &'static [&'static str], write: WriteRun) -> Self {
        Self {
            name,
            extensions,
            write,
        }
    }

    /// The name of each format, with the default first.
    pub fn names() -> impl Iterator<Item = &'static str> + Clone {
        FORMATS.iter().map(|format| format.name)
    }

    /// The format with this name.
    pub fn from_name(name: &str) -> Result<Self, Error> {
        let found = FORMATS
            .iter()
            .find(|format| format.name.eq_ignore_ascii_case(name));
        found
            .copied()
            .ok_or_else(|| Error::Usage(words::unknown("format", name, Self::names())))
    }

    /// The format that a file's extension stands for.
    pub fn of_file(path: &Path) -> Result<Self, Error> {
        let extension = files::extension(path);
        let found = FORMATS
            .iter()
            .find(|format| format.name == extension || format.extensions.contains(&&*extension));
        found.copied().ok_or_else(|| {
            let known = FORMATS
                .iter()
                .filter_map(|format| format.extensions.first())
                .join(", .");
            Error::Usage(format!(
                "cannot tell the format of {} from its name; end it in one of .{known}",
                path.display()
            ))
        })
    }

    /// Its name.
    pub fn name(self) -> &'static str {
        self.name
    }

    /// Writes a run as it is at one moment.
    pub fn write(self, store: &Store, run: &Run, out: &mut dyn Write) -> Result<(), Error> {
        store.snapshot(|| (self.write)(store, run, out))
    }
}

impl Default for Format {
    fn default() -> Self {
        FORMATS[0]
    }
}
