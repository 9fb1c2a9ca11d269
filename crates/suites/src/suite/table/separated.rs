//! Reads CSV and TSV as spreadsheets save them, and as people type them.

use serde::de::IgnoredAny;

use super::{TableCell, TableRow};

pub(super) const SEPARATORS: [u8; 4] = [b',', b';', b'\t', b'|'];

impl TableRow {
    fn push(&mut self, text: String) {
        self.cells.push(TableCell {
            text,
            is_typed: false,
        });
    }

    /// Adds the cell that `text` starts with, and returns what follows it.
    fn take_cell<'t>(&mut self, text: &'t str, separator: char) -> &'t str {
        let unpadded = text.trim_start_matches(' ');
        if let Some((cell, rest)) = quoted_cell(unpadded, separator) {
            self.push(cell.trim().replace("\"\"", "\""));
            return rest;
        }
        let (cell, rest) =
            unpadded.split_at(unpadded.find([separator, '\n']).unwrap_or(unpadded.len()));
        self.push(cell.trim().to_owned());
        if self.fault.is_some() {
            return rest;
        }
        if text.starts_with('"') {
            let cause = "a quote opens in this row and is not closed at the end of its cell; write a quote inside a cell as \"\"";
            self.fault = Some(cause.to_owned());
        } else if let Some(json) = leading_json(unpadded).filter(|json| json.len() > cell.len()) {
            self.fault = Some(format!(
                "'{}' spills out of its cell. A JSON cell must be in double quotes, with the quotes inside it doubled",
                words::clip(json)
            ));
        }
        rest
    }
}

/// The inside of the quotes that `text` starts with, and what follows, if they close where a cell ends.
fn quoted_cell(text: &str, separator: char) -> Option<(&str, &str)> {
    let inside = text.strip_prefix('"')?;
    let mut end = inside.find('"')?;
    while inside[end + 1..].starts_with('"') {
        end += 2 + inside[end + 2..].find('"')?;
    }
    let rest = inside[end + 1..].trim_start_matches(' ');
    (rest.is_empty() || rest.starts_with([separator, '\n'])).then_some((&inside[..end], rest))
}

/// The JSON object or list that `text` starts with.
fn leading_json(text: &str) -> Option<&str> {
    if !text.starts_with(['{', '[']) {
        return None;
    }
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
    values.next()?.ok().map(|_| &text[..values.byte_offset()])
}

/// The usual CSV readers forgive a quote that is never closed, and would take the rows below into the cell.
pub(super) fn rows(mut text: &str, separator: u8) -> impl Iterator<Item = TableRow> {
    let separator = char::from(separator);
    let mut line = 1;
    let next_row = move || {
        if text.is_empty() {
            return None;
        }
        let start = text;
        let mut row = TableRow {
            line,
            cells: Vec::new(),
            fault: None,
        };
        text = row.take_cell(text, separator);
        while let Some(rest) = text.strip_prefix(separator) {
            text = row.take_cell(rest, separator);
        }
        text = text.strip_prefix('\n').unwrap_or(text);
        line += start[..start.len() - text.len()].matches('\n').count();
        Some(row)
    };
    std::iter::from_fn(next_row).filter(|row| row.filled() > 0)
}
