//! Reads CSV and TSV as spreadsheets save them: any usual separator, a title above the header, empty rows.

use std::path::Path;

use guard_core::files::read_text;
use guard_core::{LoadError, words};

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
            let is_header = |row: &Row<'_>| row.cells.iter().any(|cell| normal(cell) == normal(key));
            let candidates = rows(&text, separator).take(HEADER_ROWS).filter(is_header);
            candidates.min_by_key(|row| row.filled() < 2).map(|row| (separator, row))
        };
        let Some((separator, header)) =
            SEPARATORS.into_iter().rev().filter_map(header).max_by_key(|(_, row)| row.filled())
        else {
            let first = text.lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
            return Err(fail(
                1,
                format!("no row has the heading '{key}'; the file starts with '{}'", words::clip(first)),
            ));
        };
        let headings = header.cells;
        let repeated = |(position, heading): &(usize, &String)| {
            !heading.is_empty() && headings[..*position].iter().any(|earlier| normal(earlier) == normal(heading))
        };
        if let Some((_, heading)) = headings.iter().enumerate().find(repeated) {
            return Err(fail(header.line, format!("two columns have the heading '{heading}'")));
        }
        let mut table = Vec::new();
        for mut row in
            rows(&text, separator).filter(|row| row.line > header.line && row.filled() > 0 && row.cells != headings)
        {
            if row.has_open_quote(separator) {
                return Err(fail(row.line, "a quote opens in this row and is not closed at the end of its cell; write a quote inside a cell as \"\"".to_owned()));
            }
            // A table that a program saved often starts with an unnamed column of row numbers.
            let is_stray = |(position, cell): &(usize, &String)| {
                *position > 0 && !cell.is_empty() && headings.get(*position).is_none_or(String::is_empty)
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
        Ok(Self { headings, header_line: header.line, rows: table, separator })
    }

    /// The position of the column with this heading.
    pub(crate) fn column(&self, heading: &str) -> Option<usize> {
        self.headings.iter().position(|own| normal(own) == normal(heading))
    }
}

struct Row<'t> {
    line: usize,
    cells: Vec<String>,
    source: &'t str,
}

impl Row<'_> {
    fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }

    /// The reader forgives a quote that is never closed, and would take the rows below into the cell.
    fn has_open_quote(&self, separator: u8) -> bool {
        let (separator, mut rest) = (char::from(separator), self.source.trim_matches('\n'));
        loop {
            if let Some(mut inside) = rest.strip_prefix('"') {
                while let Some((_, after)) = inside.split_once('"').filter(|(_, after)| after.starts_with('"')) {
                    inside = &after[1..];
                }
                let Some((_, after)) = inside.split_once('"') else { return true };
                rest = after.trim_start_matches(' ');
                if !rest.is_empty() && !rest.starts_with(separator) {
                    return true;
                }
            }
            let Some((_, next)) = rest.split_once(separator) else { return false };
            rest = next;
        }
    }
}

fn rows(text: &str, separator: u8) -> impl Iterator<Item = Row<'_>> {
    let mut reader =
        csv::ReaderBuilder::new().has_headers(false).flexible(true).delimiter(separator).from_reader(text.as_bytes());
    let mut record = csv::StringRecord::new();
    std::iter::from_fn(move || {
        let start = reader.position().clone();
        // Text that is valid UTF-8, read with any number of cells, cannot fail.
        reader.read_record(&mut record).ok().filter(|more| *more)?;
        let source = text.get(start.byte() as usize..reader.position().byte() as usize)?;
        let blank_lines = source.len() - source.trim_start_matches('\n').len();
        Some(Row {
            line: start.line() as usize + blank_lines,
            cells: record.iter().map(|cell| cell.trim().to_owned()).collect(),
            source,
        })
    })
}
