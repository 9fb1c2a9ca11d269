//! Errors in what the user gave us. A bad reply is never one of these: it is a verdict.

use std::fmt::{self, Display};

use serde::de::{Expected, Unexpected};

use crate::location::{Location, PathStep};

/// A value that is wrong, with its place inside whatever holds it.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub struct Invalid {
    /// Where the value is.
    pub location: Location,
    /// What is wrong with it.
    pub cause: String,
}

impl Invalid {
    /// A fault in the value at hand.
    pub fn new(cause: impl Display) -> Self {
        Self {
            location: Location::default(),
            cause: cause.to_string(),
        }
    }

    /// A fault in one key or item of the value at hand.
    pub fn at(step: impl Into<PathStep>, cause: impl Display) -> Self {
        Self::new(cause).within(step)
    }

    /// The same fault, seen from one level further out.
    #[must_use]
    pub fn within(mut self, step: impl Into<PathStep>) -> Self {
        self.location.0.insert(0, step.into());
        self
    }
}

/// [`Invalid::within`] for a result.
pub trait Within: Sized {
    /// Places the error, if there is one, inside a key or item.
    #[must_use]
    fn within(self, step: impl Into<PathStep>) -> Self;
}

impl<T> Within for Result<T, Invalid> {
    fn within(self, step: impl Into<PathStep>) -> Self {
        self.map_err(|error| error.within(step))
    }
}

impl Display for Invalid {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.location.0.is_empty() {
            write!(out, "{}: ", self.location.as_key())?;
        }
        out.write_str(&self.cause)
    }
}

impl serde::de::Error for Invalid {
    fn custom<T: Display>(cause: T) -> Self {
        Self::new(cause)
    }

    fn invalid_type(found: Unexpected<'_>, wanted: &dyn Expected) -> Self {
        let wanted = wanted.to_string();
        let wanted = match wanted.as_str() {
            "a string" | "a borrowed string" | "path string" => "text",
            "a boolean" => "true or false",
            "a sequence" => "a list",
            "f64" => "a number",
            "u8" | "u16" | "u32" | "u64" | "usize" => "a whole number, 0 or more",
            "i32" | "i64" => "a whole number",
            other if other.starts_with("a nonzero") => "a whole number, 1 or more",
            other if other.starts_with("struct ") || other == "a map" => "an object",
            other => other,
        };
        let found = match found {
            Unexpected::Unit => "null".to_owned(),
            Unexpected::Seq => "a list".to_owned(),
            Unexpected::Map => "an object".to_owned(),
            Unexpected::Str(text) => format!("the text '{}'", words::clip(text)),
            other => other.to_string().replace('`', ""),
        };
        Self::new(format!("expected {wanted}, but found {found}"))
    }

    fn invalid_value(found: Unexpected<'_>, wanted: &dyn Expected) -> Self {
        Self::invalid_type(found, wanted)
    }

    fn unknown_field(key: &str, known: &'static [&'static str]) -> Self {
        Self::new(words::unknown("key", key, known.iter().copied()))
    }

    fn unknown_variant(value: &str, known: &'static [&'static str]) -> Self {
        Self::new(words::unknown("value", value, known.iter().copied()))
    }

    fn missing_field(key: &'static str) -> Self {
        Self::new(format!("the key '{key}' is missing"))
    }
}

/// A file that cannot be used. It displays as `file:line:column: key: cause`.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub struct LoadError {
    /// The file's name.
    pub file: String,
    /// The line and the column, from 1, where the fault has a place.
    pub place: Option<(usize, usize)>,
    /// What is wrong.
    pub cause: String,
}

impl LoadError {
    /// A fault in a file as a whole.
    pub fn new(file: impl Display, cause: impl Display) -> Self {
        Self {
            file: file.to_string(),
            place: None,
            cause: cause.to_string(),
        }
    }

    /// A fault at a line and a column.
    pub fn at(file: impl Display, place: (usize, usize), cause: impl Display) -> Self {
        Self {
            place: Some(place),
            ..Self::new(file, cause)
        }
    }
}

impl Display for LoadError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.place {
            Some((line, column)) => write!(out, "{}:{line}:{column}: {}", self.file, self.cause),
            None => write!(out, "{}: {}", self.file, self.cause),
        }
    }
}

/// A fault in a file that a key names, to be placed at that key.
impl From<LoadError> for Invalid {
    fn from(error: LoadError) -> Self {
        Self::new(error)
    }
}
