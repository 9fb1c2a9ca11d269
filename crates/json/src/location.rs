//! A place in a JSON value, and how it is written.

use std::borrow::Cow;
use std::fmt::{self, Write};

use words::clip;

/// One step into an object or a list.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum PathStep {
    /// An object's key.
    Key(String),
    /// A list's position, from 0.
    Index(usize),
}

impl From<&str> for PathStep {
    fn from(key: &str) -> Self {
        Self::Key(key.to_owned())
    }
}

impl From<usize> for PathStep {
    fn from(index: usize) -> Self {
        Self::Index(index)
    }
}

/// The steps from a root to one place. It displays as JSONPath: `$.insights[0]['ship-to']`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Location(pub Vec<PathStep>);

impl Location {
    /// This location, one step further in.
    pub fn join(mut self, step: impl Into<PathStep>) -> Self {
        self.0.push(step.into());
        self
    }

    /// The location as messages write a key: `insights[0].next_step`, or `$` for the root.
    pub fn as_key(&self) -> String {
        let mut key = String::with_capacity(48);
        for step in &self.0 {
            // A string takes whatever is written to it.
            let _ = match step {
                PathStep::Key(name) => match clip(name) {
                    name if key.is_empty() => key.write_str(&name),
                    Cow::Owned(clipped) => write!(key, "{}", PathStep::Key(clipped)),
                    Cow::Borrowed(_) => write!(key, "{step}"),
                },
                PathStep::Index(_) => write!(key, "{step}"),
            };
        }
        if self.0.is_empty() {
            "$".to_owned()
        } else {
            key
        }
    }

    /// The path with list positions folded, for counting by field: `$.insights[*].next_step`.
    pub fn folded(&self) -> String {
        let fold = |step: &PathStep| {
            if let PathStep::Index(_) = step {
                "[*]".to_owned()
            } else {
                step.to_string()
            }
        };
        std::iter::once("$".to_owned())
            .chain(self.0.iter().map(fold))
            .collect()
    }

    /// Whether `other` is this place or lies inside it.
    pub fn contains(&self, other: &Location) -> bool {
        other.0.starts_with(&self.0)
    }
}

impl fmt::Display for PathStep {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let key = match self {
            PathStep::Index(index) => return write!(out, "[{index}]"),
            PathStep::Key(key) if is_bare_name(key) => return write!(out, ".{key}"),
            PathStep::Key(key) => key,
        };
        out.write_str("['")?;
        for character in key.chars() {
            match character {
                '\'' | '\\' => write!(out, "\\{character}")?,
                '\0'..='\x1f' => write!(out, "\\u{:04x}", u32::from(character))?,
                _ => out.write_char(character)?,
            }
        }
        out.write_str("']")
    }
}

impl fmt::Display for Location {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_char('$')?;
        for step in self.0.iter() {
            step.fmt(out)?;
        }
        Ok(())
    }
}

/// The name that a text starts with, if one can stand after a dot, and what follows it.
#[inline]
pub(crate) fn bare_name(text: &str) -> Option<(&str, &str)> {
    static IN_NAME: [bool; 256] = {
        let mut table = [true; 256];
        let mut byte = 0u8;
        while byte < 128 {
            table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_';
            byte += 1;
        }
        table
    };
    let end = text
        .bytes()
        .position(|byte| !IN_NAME[usize::from(byte)])
        .unwrap_or(text.len());
    (end > 0 && !text.as_bytes()[0].is_ascii_digit()).then(|| text.split_at(end))
}

fn is_bare_name(key: &str) -> bool {
    bare_name(key).is_some_and(|(_, rest)| rest.is_empty())
}
