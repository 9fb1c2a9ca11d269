//! Tables as people keep them: a title above the header, empty rows, and a row of totals below.

mod separated;
mod totals;
mod workbook;

use std::path::Path;

use json::{LoadError, files};

pub(super) use workbook::file_and_sheet;

/// How far down the header may stand.
const HEADER_ROWS: usize = 50;

/// One cell, without white space at its ends.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct TableCell {
    pub text: String,
    /// Whether a workbook holds it as a number or a truth value. Its text is then that value's JSON.
    pub is_typed: bool,
}

/// A row that has something in it.
#[derive(Debug, Clone)]
pub(crate) struct TableRow {
    pub line: usize,
    pub cells: Vec<TableCell>,
    /// The first reason why its cells may not be the ones that were meant.
    fault: Option<String>,
}

/// A table below its header.
pub(crate) struct Table {
    pub headings: Vec<String>,
    pub header_line: usize,
    /// Each has a cell for every heading.
    pub rows: Vec<TableRow>,
    /// `None` for a workbook.
    pub separator: Option<u8>,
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

pub(super) fn is_table(path: &Path) -> bool {
    workbook::is_workbook(&file_and_sheet(path).0)
        || matches!(&*files::extension(path), "csv" | "tsv")
}

impl TableRow {
    fn filled(&self) -> usize {
        self.cells
            .iter()
            .filter(|cell| !cell.text.is_empty())
            .count()
    }

    /// How much it looks like the header. A title may be one of the known headings too, but stands alone.
    fn likeness(&self, known: &[&str]) -> Option<(usize, bool)> {
        let is_known = |cell: &&TableCell| {
            let heading = normal(&cell.text);
            let field = heading
                .split('.')
                .next()
                .unwrap_or_default()
                .trim_end_matches('_');
            known
                .iter()
                .map(|known| normal(known))
                .any(|known| known == heading || known == field)
        };
        let count = self.cells.iter().filter(is_known).count();
        (count > 0).then_some((count, self.filled() > 1))
    }
}

/// The first of the rows that have the most known headings.
fn header(rows: impl Iterator<Item = TableRow>, known: &[&str]) -> Option<TableRow> {
    let candidates = rows
        .take(HEADER_ROWS)
        .filter_map(|row| Some((row.likeness(known)?, row)));
    candidates
        .min_by_key(|(likeness, _)| std::cmp::Reverse(*likeness))
        .map(|(_, row)| row)
}

fn no_header(known: &[&str], start: &str) -> String {
    let wanted = match known {
        [only] => format!("the heading '{only}'"),
        _ => format!("any of the headings {}", words::listed(known)),
    };
    format!(
        "no row has {wanted}; it starts with '{}'",
        words::clip(start)
    )
}

impl Table {
    /// Reads CSV, TSV, or a workbook's sheet as in `gold.xlsx#Invoices`. The header is found by the `known` headings.
    pub(crate) fn read(path: &Path, known: &[&str]) -> Result<Self, LoadError> {
        if workbook::is_workbook(&file_and_sheet(path).0) {
            let (header, rows) = workbook::read(path, known)?;
            return Self::below(header, rows.into_iter(), None, path);
        }
        let text = files::read_text(path)?
            .replace("\r\n", "\n")
            .replace('\r', "\n");
        let with_header =
            |separator| Some((separator, header(separated::rows(&text, separator), known)?));
        let candidates = separated::SEPARATORS
            .into_iter()
            .rev()
            .filter_map(with_header);
        let Some((separator, header)) =
            candidates.max_by_key(|(_, row)| (row.likeness(known), row.filled()))
        else {
            let start = text
                .lines()
                .find(|line| !line.trim().is_empty())
                .unwrap_or_default();
            return Err(LoadError::at(
                path.display(),
                (1, 1),
                no_header(known, start),
            ));
        };
        Self::below(
            header,
            separated::rows(&text, separator),
            Some(separator),
            path,
        )
    }

    fn below(
        header: TableRow,
        all_rows: impl Iterator<Item = TableRow>,
        separator: Option<u8>,
        path: &Path,
    ) -> Result<Self, LoadError> {
        let fail = |line, cause: String| Err(LoadError::at(path.display(), (line, 1), cause));
        let headings: Vec<_> = header.cells.iter().map(|cell| cell.text.clone()).collect();
        for (position, heading) in headings.iter().enumerate() {
            if !heading.is_empty()
                && headings[..position]
                    .iter()
                    .any(|earlier| normal(earlier) == normal(heading))
            {
                return fail(
                    header.line,
                    format!("two columns have the heading '{heading}'"),
                );
            }
        }
        let mut rows = Vec::new();
        for mut row in all_rows.filter(|row| row.line > header.line && row.cells != header.cells) {
            if let Some(fault) = row.fault {
                return fail(row.line, fault);
            }
            // A table that a program saved often starts with an unnamed column of row numbers.
            let is_stray = |(position, cell): &(usize, &TableCell)| {
                *position > 0
                    && !cell.text.is_empty()
                    && headings.get(*position).is_none_or(String::is_empty)
            };
            if let Some((_, stray)) = row.cells.iter().enumerate().find(is_stray) {
                let mut cause = format!("'{}' stands under no heading", words::clip(&stray.text));
                if let Some(separator) = separator.map(char::from) {
                    cause += &format!(
                        ". A cell that holds '{separator}', as JSON does, must be in double quotes"
                    );
                }
                return fail(row.line, cause);
            }
            row.cells.resize(headings.len(), TableCell::default());
            rows.push(row);
        }
        Ok(Self {
            headings,
            header_line: header.line,
            rows,
            separator,
        })
    }

    /// The position of the column with this heading.
    pub(crate) fn column(&self, heading: &str) -> Option<usize> {
        self.headings
            .iter()
            .position(|own| normal(own) == normal(heading))
    }

    /// Takes the last row out if it only adds up the others, and returns its line.
    pub(super) fn drop_totals(&mut self) -> Option<usize> {
        let (last, others) = self.rows.split_last()?;
        totals::is_totals(last, others)
            .then(|| self.rows.pop())
            .flatten()
            .map(|row| row.line)
    }
}
