//! Reads users' JSON and YAML files, and points at the place in them when something is wrong.

mod log;
mod yaml;

use std::io::Read;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use words::line_and_column;

use crate::error::{Invalid, LoadError};
use crate::limits;
use crate::parse::{SyntaxCause, SyntaxError};
use crate::value::Value;

pub use log::{ReadLog, open};

/// Reads a text file. It is UTF-8, or UTF-16 with a byte order mark; the mark is dropped.
pub fn read_text(path: &Path) -> Result<String, LoadError> {
    let fail = |cause: &dyn std::fmt::Display| LoadError::new(path.display(), cause);
    let mut bytes = Vec::new();
    let file = open(path).map_err(|error| fail(&error))?;
    file.take(limits::FILE_BYTES as u64 + 1)
        .read_to_end(&mut bytes)
        .map_err(|error| fail(&error))?;
    if bytes.len() > limits::FILE_BYTES {
        return Err(fail(&format!(
            "the file is larger than the limit of {} MiB",
            limits::FILE_BYTES >> 20
        )));
    }
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    match text.find(|character| {
        character == '\0' || (malformed && character == char::REPLACEMENT_CHARACTER)
    }) {
        Some(offset) => Err(LoadError::at(
            path.display(),
            line_and_column(&text, offset),
            "this is not UTF-8 text; save the file as UTF-8",
        )),
        None => Ok(text.into_owned()),
    }
}

/// A file's extension in lower case.
pub fn extension(path: impl AsRef<Path>) -> String {
    path.as_ref()
        .extension()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase()
}

/// Reads a document: JSON or YAML by its extension, and a `.txt` or `.md` file as one string.
pub fn read_document(path: &Path) -> Result<Value, LoadError> {
    Folder::Disk(PathBuf::new()).document(&path.to_string_lossy())
}

/// The error for a user's file that is not JSON.
pub fn not_json(file: impl std::fmt::Display, text: &str, error: &SyntaxError) -> LoadError {
    LoadError::at(
        file,
        line_and_column(text, error.offset),
        format!("not valid JSON: {}", slip(text, error)),
    )
}

/// What is wrong in JSON that a person typed or pasted: the usual slips by name, and otherwise the parser's words.
pub fn slip(text: &str, error: &SyntaxError) -> String {
    let (before, rest) = text.split_at(text.floor_char_boundary(error.offset));
    let advice = match rest.chars().next() {
        Some('`') => "remove the Markdown code fence",
        Some('/' | '#') => "JSON has no comments",
        Some('\'' | '“' | '”' | '‘' | '’') => "JSON needs straight double quotes",
        Some('\u{a0}' | '\u{3000}') => "this space is not a plain one",
        _ if error.cause == SyntaxCause::ExtraData && before.ends_with('\r') => {
            "end each line with LF or CRLF, not CR alone"
        }
        _ => return error.to_string(),
    };
    format!("{error}; {advice}")
}

/// A parsed JSON or YAML file that remembers where each value stood.
#[derive(Debug, Clone)]
pub struct Source {
    name: String,
    value: Value,
    places: Places,
}

#[derive(Debug, Clone)]
enum Places {
    /// The value's offsets are those of this text.
    Json(String),
    /// For each offset in the JSON that the YAML became, the line and column that it came from.
    Yaml(Vec<(usize, (usize, usize))>),
}

impl Source {
    /// Reads a file: YAML if it is named `.yaml` or `.yml`, otherwise JSON.
    pub fn read(path: &Path) -> Result<Self, LoadError> {
        Self::parse(&path.display().to_string(), read_text(path)?)
    }

    /// Parses the text of a file with this name.
    pub fn parse(name: &str, text: String) -> Result<Self, LoadError> {
        if text.trim().is_empty() {
            return Err(LoadError::new(name, "the file is empty"));
        }
        let (value, places) = if matches!(&*extension(name), "yaml" | "yml") {
            let (json, marks) =
                yaml::to_json(&text).map_err(|(place, cause)| LoadError::at(name, place, cause))?;
            let places = Places::Yaml(marks);
            let refuse = |error: SyntaxError| {
                LoadError::at(
                    name,
                    places.of(error.offset),
                    format!("not valid YAML: {error}"),
                )
            };
            (Value::parse(&json).map_err(refuse)?, places)
        } else {
            (
                Value::parse(&text).map_err(|error| not_json(name, &text, &error))?,
                Places::Json(text),
            )
        };
        Ok(Self {
            name: name.to_owned(),
            value,
            places,
        })
    }

    /// The file's content.
    pub fn value(&self) -> &Value {
        &self.value
    }

    /// Reads the content as a Rust type.
    pub fn to<'a, T: Deserialize<'a>>(&'a self) -> Result<T, LoadError> {
        self.value.to().map_err(|invalid| self.explain(invalid))
    }

    /// Adds the file's name, the line and the column to a fault in its content.
    pub fn explain(&self, invalid: Invalid) -> LoadError {
        let (node, _) = self.value.node().nearest(&invalid.location);
        LoadError::at(&self.name, self.places.of(node.key_offset()), invalid)
    }
}

impl Places {
    fn of(&self, offset: usize) -> (usize, usize) {
        match self {
            Self::Json(text) => line_and_column(text, offset),
            Self::Yaml(marks) => marks
                .iter()
                .rfind(|(start, _)| *start <= offset)
                .map_or((1, 1), |(_, place)| *place),
        }
    }
}

/// Where the names inside a file are looked up.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Folder {
    /// A folder on disk.
    Disk(PathBuf),
    /// Files that are a part of the program, each as its name and its text.
    Embedded(&'static [(&'static str, &'static str)]),
    /// Nowhere: what came as data may name no file.
    Nowhere,
}

impl Folder {
    /// The folder that holds a file.
    pub fn of(file: &Path) -> Self {
        Self::Disk(file.parent().unwrap_or(Path::new("")).to_owned())
    }

    /// The folder that holds the file with this name.
    pub fn holding(&self, name: &str) -> Self {
        if let Self::Disk(folder) = self {
            Self::of(&join(folder, name))
        } else {
            self.clone()
        }
    }

    /// A file's full name and its text.
    pub fn text(&self, name: &str) -> Result<(String, String), LoadError> {
        match self {
            Self::Disk(folder) => {
                let path = join(folder, name);
                Ok((path.display().to_string(), read_text(&path)?))
            }
            Self::Embedded(files) => match files.iter().find(|(file, _)| *file == name) {
                Some((_, text)) => Ok((name.to_owned(), (*text).to_owned())),
                None => Err(LoadError::new(name, "not built in")),
            },
            Self::Nowhere => Err(LoadError::new(
                words::clip(name),
                "a file cannot be named here; give the value itself",
            )),
        }
    }

    /// A JSON or YAML file.
    pub fn source(&self, name: &str) -> Result<Source, LoadError> {
        let (name, text) = self.text(name)?;
        Source::parse(&name, text)
    }

    /// A document: JSON or YAML, or a `.txt` or `.md` file as one string.
    pub fn document(&self, name: &str) -> Result<Value, LoadError> {
        if !matches!(&*extension(name), "txt" | "md") {
            return Ok(self.source(name)?.value);
        }
        let (name, text) = self.text(name)?;
        Value::string(&text.replace("\r\n", "\n")).map_err(|cause| LoadError::new(name, cause))
    }
}

/// A name inside a folder. It may be written with Windows' backslashes.
pub fn join(folder: &Path, name: &str) -> PathBuf {
    folder.join(name.replace('\\', "/"))
}
