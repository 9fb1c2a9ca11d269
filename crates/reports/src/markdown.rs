//! Markdown in which users' and models' text stays text.

use std::io::{self, Write};

use itertools::Itertools;

/// On one line, with no markup, and with no mention that would notify someone from a pull request.
pub(crate) fn escaped(text: &str) -> String {
    let mut escaped = String::new();
    for character in text.chars() {
        match character {
            '\\' | '`' | '*' | '_' | '[' | ']' | '<' | '>' | '|' | '~' | '$' | '&' | '#' => {
                escaped.extend(['\\', character])
            }
            '@' => escaped += "@\u{2060}",
            _ if character.is_control() => escaped.push(' '),
            _ => escaped.push(character),
        }
    }
    escaped
}

/// The first row has the headings.
pub(crate) fn write_table<R: AsRef<[String]>>(
    rows: impl IntoIterator<Item = R>,
    out: &mut dyn Write,
) -> io::Result<()> {
    for (position, row) in rows.into_iter().enumerate() {
        let cells = row.as_ref();
        writeln!(
            out,
            "| {} |",
            cells.iter().map(|cell| escaped(cell)).join(" | ")
        )?;
        if position == 0 {
            writeln!(out, "|{}", "---|".repeat(cells.len()))?;
        }
    }
    writeln!(out)
}

pub(crate) fn write_list(items: &[String], out: &mut dyn Write) -> io::Result<()> {
    for item in items {
        writeln!(out, "- {}", escaped(item))?;
    }
    if items.is_empty() {
        Ok(())
    } else {
        writeln!(out)
    }
}
