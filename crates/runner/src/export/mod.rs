//! Writes a run out. Every format streams.

mod csv;
mod junit;

use std::io::{BufWriter, Write};
use std::path::Path;

use json::{LoadError, Value, files};
use providers::{Finish, ReplayLine};
use serde::Serialize;
use strum::VariantNames;

use crate::summary::Summary;
use crate::{CaseResult, Error, Record, Run, Store};

pub(crate) use csv::{sheet_writer, text_cell, unescape_cell};

/// The version of the `json` export's layout.
const FORMAT_VERSION: u32 = 1;

/// A format to export to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Format {
    /// One object: the summary, the guard, and `results`.
    Json,
    /// One result a line.
    Jsonl,
    /// One result a row, for a spreadsheet.
    Csv,
    /// JUnit XML, for CI.
    Junit,
    /// One page. The `server` crate writes it, from the dashboard's templates.
    Html,
    /// One reply a line, for the `replay:` model.
    Replay,
}

impl Format {
    /// The format with this name.
    pub fn from_name(name: &str) -> Result<Self, Error> {
        name.parse().map_err(|_| {
            Error::Usage(words::unknown(
                "format",
                name,
                Self::VARIANTS.iter().copied(),
            ))
        })
    }

    /// The format that a file's extension stands for.
    pub fn of_file(path: &Path) -> Result<Self, Error> {
        match &*files::extension(path) {
            "xml" => Ok(Self::Junit),
            "htm" => Ok(Self::Html),
            other => other.parse().map_err(|_| {
                Error::Usage(format!(
                    "cannot tell the format of {} from its name; end it in .json, .jsonl, .csv, .xml or .html",
                    path.display()
                ))
            }),
        }
    }
}

/// Writes a run in any format but [`Format::Html`].
pub fn write(store: &Store, run: &Run, format: Format, out: &mut dyn Write) -> Result<(), Error> {
    store.snapshot(|| match format {
        Format::Json => json(store, run, out),
        Format::Jsonl | Format::Replay => json_lines(store, run, format, out),
        Format::Csv => csv::write(store, run, out),
        Format::Junit => junit::write(store, run, out),
        Format::Html => Err(Error::usage(
            "the html format is written by the server crate",
        )),
    })
}

/// Made in memory first: serde's many small writes are slow through `dyn Write`.
fn line(value: &impl Serialize, out: &mut dyn Write) -> Result<(), Error> {
    let mut json = serde_json::to_vec(value)?;
    json.push(b'\n');
    Ok(out.write_all(&json)?)
}

fn json_lines(store: &Store, run: &Run, format: Format, out: &mut dyn Write) -> Result<(), Error> {
    /// These formats have no head, so each line says whether the run is incomplete.
    fn marked_line(
        content: impl Serialize,
        run_incomplete: bool,
        out: &mut dyn Write,
    ) -> Result<(), Error> {
        #[derive(Serialize)]
        struct Marked<T> {
            #[serde(flatten)]
            content: T,
            run_incomplete: bool,
        }
        if run_incomplete {
            line(
                &Marked {
                    content,
                    run_incomplete,
                },
                out,
            )
        } else {
            line(&content, out)
        }
    }
    let is_partial = Summary::of(store, run)?.is_partial();
    store.each_record(run, |record| match format {
        Format::Replay => {
            replay_lines(record).try_for_each(|reply| marked_line(reply, is_partial, out))
        }
        _ => marked_line(CaseResult::of(record), is_partial, out),
    })
}

fn json(store: &Store, run: &Run, out: &mut dyn Write) -> Result<(), Error> {
    #[derive(Serialize)]
    struct Head<'a> {
        #[serde(flatten)]
        summary: Summary,
        format_version: u32,
        guard_definition: Option<&'a Value>,
    }
    let head = Head {
        summary: Summary::of(store, run)?,
        format_version: FORMAT_VERSION,
        guard_definition: run.plan.guard.as_ref(),
    };
    let mut list = JsonList::open(&head, "results", out)?;
    store.each_record(run, |record| list.push(&CaseResult::of(record)))?;
    list.close()
}

/// An object whose last member is a long list, written an item a line.
pub(crate) struct JsonList<'o> {
    out: &'o mut dyn Write,
    separator: &'static str,
}

impl<'o> JsonList<'o> {
    pub(crate) fn open(
        head: &impl Serialize,
        key: &str,
        out: &'o mut dyn Write,
    ) -> Result<Self, Error> {
        let head = serde_json::to_string_pretty(head)?;
        write!(
            out,
            "{},\n  \"{key}\": [",
            head.strip_suffix("\n}").unwrap_or(&head)
        )?;
        Ok(Self { out, separator: "" })
    }

    pub(crate) fn push(&mut self, item: &impl Serialize) -> Result<(), Error> {
        write!(
            self.out,
            "{}\n    ",
            std::mem::replace(&mut self.separator, ",")
        )?;
        Ok(self.out.write_all(&serde_json::to_vec(item)?)?)
    }

    pub(crate) fn close(self) -> Result<(), Error> {
        Ok(self.out.write_all(b"\n  ]\n}\n")?)
    }
}

/// A failed call that a later one replaced is left out.
fn replay_lines(record: &Record) -> impl Iterator<Item = ReplayLine> {
    let last_failure = record
        .history
        .steps
        .last()
        .filter(|step| step.attempt.error.is_some());
    record
        .history
        .answered()
        .chain(last_failure)
        .map(|step| &step.attempt)
        .map(|attempt| ReplayLine {
            case_id: record.case.id.clone(),
            condition: Some(record.place.condition.clone())
                .filter(|name| name != crate::plan::DEFAULT_CONDITION),
            repeat: Some(record.place.repeat),
            attempt: attempt.number,
            reply: attempt.error.is_none().then(|| attempt.reply.clone()),
            error: attempt.error.clone(),
            finish_reason: attempt
                .finish_reason
                .filter(|finish| *finish != Finish::Stop)
                .and_then(|finish| {
                    attempt
                        .raw_finish_reason
                        .clone()
                        .filter(|word| Finish::from_word(word) == finish)
                        .or_else(|| {
                            serde_json::to_value(finish)
                                .ok()?
                                .as_str()
                                .map(str::to_owned)
                        })
                }),
            refusal: attempt.refusal.clone(),
            tool_calls: attempt.tool_calls.clone(),
            usage: attempt.usage,
        })
}

/// Writes a file through a temporary one beside it, so that an existing file is replaced only by a complete one.
pub fn to_file(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> Result<(), Error>,
) -> Result<(), Error> {
    let failed = |error: &dyn std::fmt::Display| {
        Error::File(LoadError::new(
            path.display(),
            format!("cannot be written: {error}"),
        ))
    };
    let fill = |file: &std::fs::File| {
        let mut out = BufWriter::with_capacity(1 << 16, file);
        write(&mut out)
            .and_then(|()| Ok(out.flush()?))
            .map_err(|error| {
                if let Error::Io(error) = error {
                    failed(&error)
                } else {
                    error
                }
            })
    };
    // A link is followed, and a device or a pipe cannot be replaced.
    let target = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let existing = path.metadata().ok();
    if existing
        .as_ref()
        .is_some_and(|existing| !existing.is_file())
    {
        return fill(&std::fs::File::create(path).map_err(|error| failed(&error))?);
    }
    let folder = target
        .parent()
        .filter(|folder| !folder.as_os_str().is_empty())
        .unwrap_or(Path::new("."));
    std::fs::create_dir_all(folder).map_err(|error| failed(&error))?;
    // Created the plain way, so that it gets the usual permissions and not a temporary file's.
    let temporary = tempfile::Builder::new()
        .make_in(folder, |name| std::fs::File::create_new(name))
        .map_err(|error| failed(&error.kind()))?;
    existing
        .map_or(Ok(()), |existing| {
            temporary.as_file().set_permissions(existing.permissions())
        })
        .map_err(|error| failed(&error))?;
    fill(temporary.as_file())?;
    temporary
        .as_file()
        .sync_all()
        .map_err(|error| failed(&error))?;
    temporary
        .persist(&target)
        .map(drop)
        .map_err(|error| failed(&error.error))
}
