//! Reads CSV and TSV as spreadsheets save them: any usual separator, a title above the header, empty rows.

use std::path::Path;

use json::LoadError;
use json::files::read_text;
use serde::de::IgnoredAny;

const SEPARATORS: [u8; 4] = [b',', b';', b'\t', b'|'];
/// How far down the header may stand.
const HEADER_ROWS: usize = 50;

/// A table below its header.
pub(crate) struct Table {
    pub headings: Vec<String>,
    pub header_line: usize,
    /// Each row's line, and a cell for every heading, without white space at its ends.
    pub rows: Vec<(usize, Vec<String>)>,
    pub separator: u8,
}

/// A heading with its letter case and spacing taken away: `Task Type` is `task_type`.
pub(crate) fn normal(heading: &str) -> String {
    heading
        .to_lowercase()
        .split(|character: char| character.is_whitespace() || "-_".contains(character))
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join("_")
}

impl Table {
    /// The header is the first row that has the heading `key` beside others.
    pub(crate) fn read(path: &Path, key: &str) -> Result<Self, LoadError> {
        let text = read_text(path)?.replace("\r\n", "\n").replace('\r', "\n");
        let fail = |line, cause: String| LoadError::at(path.display(), (line, 1), cause);
        let header = |separator| {
            let is_header =
                |row: &TextRow| row.cells.iter().any(|cell| normal(cell) == normal(key));
            let candidates = rows(&text, separator).take(HEADER_ROWS).filter(is_header);
            candidates
                .min_by_key(|row| row.filled() < 2)
                .map(|row| (separator, row))
        };
        let Some((separator, header)) = SEPARATORS
            .into_iter()
            .rev()
            .filter_map(header)
            .max_by_key(|(_, row)| row.filled())
        else {
            let first = text
                .lines()
                .find(|line| !line.trim().is_empty())
                .unwrap_or_default();
            return Err(fail(
                1,
                format!(
                    "no row has the heading '{key}'; the file starts with '{}'",
                    words::clip(first)
                ),
            ));
        };
        let headings = header.cells;
        let repeated = |(position, heading): &(usize, &String)| {
            !heading.is_empty()
                && headings[..*position]
                    .iter()
                    .any(|earlier| normal(earlier) == normal(heading))
        };
        if let Some((_, heading)) = headings.iter().enumerate().find(repeated) {
            return Err(fail(
                header.line,
                format!("two columns have the heading '{heading}'"),
            ));
        }
        let mut table = Vec::new();
        for mut row in
            rows(&text, separator).filter(|row| row.line > header.line && row.cells != headings)
        {
            if let Some(fault) = row.fault {
                return Err(fail(row.line, fault));
            }
            // A table that a program saved often starts with an unnamed column of row numbers.
            let is_stray = |(position, cell): &(usize, &String)| {
                *position > 0
                    && !cell.is_empty()
                    && headings.get(*position).is_none_or(String::is_empty)
            };
            if let Some((_, stray)) = row.cells.iter().enumerate().find(is_stray) {
                let cause = format!(
                    "'{}' stands under no heading. A cell that holds '{}', as JSON does, must be in double quotes",
                    words::clip(stray),
                    char::from(separator)
                );
                return Err(fail(row.line, cause));
            }
            row.cells.resize(headings.len(), String::new());
            table.push((row.line, row.cells));
        }
        Ok(Self {
            headings,
            header_line: header.line,
            rows: table,
            separator,
        })
    }

    /// The position of the column with this heading.
    pub(crate) fn column(&self, heading: &str) -> Option<usize> {
        self.headings
            .iter()
            .position(|own| normal(own) == normal(heading))
    }
}

struct TextRow {
    line: usize,
    cells: Vec<String>,
    /// The first reason why its cells may not be the ones that were meant.
    fault: Option<String>,
}

impl TextRow {
    fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }

    /// Adds the cell that `text` starts with, and returns what follows it.
    fn take_cell<'t>(&mut self, text: &'t str, separator: char) -> &'t str {
        let unpadded = text.trim_start_matches(' ');
        if let Some((cell, rest)) = quoted_cell(unpadded, separator) {
            self.cells.push(cell.trim().replace("\"\"", "\""));
            return rest;
        }
        let (cell, rest) =
            unpadded.split_at(unpadded.find([separator, '\n']).unwrap_or(unpadded.len()));
        self.cells.push(cell.trim().to_owned());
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
fn rows(mut text: &str, separator: u8) -> impl Iterator<Item = TextRow> {
    let separator = char::from(separator);
    let mut line = 1;
    let next_row = move || {
        if text.is_empty() {
            return None;
        }
        let start = text;
        let mut row = TextRow {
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
