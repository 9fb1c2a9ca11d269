//! An object whose last member is a long list, written an item a line and in flat memory.

use std::io::{self, Write};

use serde::Serialize;

use crate::error::Error;

/// Writes an object's head, and then the items of its last member.
pub(crate) struct ListWriter<'o> {
    out: &'o mut dyn Write,
    /// An item is made in memory first: serde's many small writes are slow through `dyn Write`.
    line: Vec<u8>,
    is_empty: bool,
}

impl<'o> ListWriter<'o> {
    /// `head` is an object with at least one member.
    pub(crate) fn start(
        head: &impl Serialize,
        key: &str,
        out: &'o mut dyn Write,
    ) -> Result<Self, Error> {
        let head = serde_json::to_string_pretty(head).map_err(io::Error::from)?;
        let members = head.strip_suffix("\n}").unwrap_or(&head);
        write!(out, "{members},\n  {}: [", json::quote(key))?;
        Ok(Self {
            out,
            line: Vec::new(),
            is_empty: true,
        })
    }

    pub(crate) fn push(&mut self, item: &impl Serialize) -> Result<(), Error> {
        self.line.clear();
        if !self.is_empty {
            self.line.push(b',');
        }
        self.is_empty = false;
        self.line.extend_from_slice(b"\n    ");
        serde_json::to_writer(&mut self.line, item).map_err(io::Error::from)?;
        Ok(self.out.write_all(&self.line)?)
    }

    pub(crate) fn finish(self) -> Result<(), Error> {
        let end = if self.is_empty {
            "]\n}\n"
        } else {
            "\n  ]\n}\n"
        };
        Ok(self.out.write_all(end.as_bytes())?)
    }
}

/// Writes one line of JSON Lines. These have no head, so each line says whether its run is incomplete.
pub(crate) fn write_line(
    content: &impl Serialize,
    run_incomplete: bool,
    out: &mut dyn Write,
) -> io::Result<()> {
    #[derive(Serialize)]
    struct Marked<T> {
        #[serde(flatten)]
        content: T,
        run_incomplete: bool,
    }

    // Made in memory first: serde's many small writes are slow through `dyn Write`.
    let mut json = if run_incomplete {
        serde_json::to_vec(&Marked {
            content,
            run_incomplete,
        })?
    } else {
        serde_json::to_vec(content)?
    };
    json.push(b'\n');
    out.write_all(&json)
}
