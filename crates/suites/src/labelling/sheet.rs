//! Reads the sheet back that a person has labelled.

use std::collections::HashMap;
use std::io::Read;
use std::path::Path;

use json::LoadError;
use reports::review::{Review, unescape_cell};
use store::Store;

use crate::error::Error;
use crate::suite::{Table, normal};

/// How much of a file is searched for a sheet's header.
const HEADER_BYTES: u64 = 64 << 10;

/// Whether a file starts as a sheet does, however a spreadsheet has saved it since.
pub fn is_sheet(path: &Path) -> bool {
    let mut start = Vec::new();
    if path.is_file()
        && let Ok(file) = std::fs::File::open(path)
    {
        // What cannot be read is not known to be a sheet.
        let _ = encoding_rs_io::DecodeReaderBytes::new(file)
            .take(HEADER_BYTES)
            .read_to_end(&mut start);
    }
    String::from_utf8_lossy(&start)
        .split(['\n', '\r'])
        .any(|line| {
            let cells: Vec<_> = line
                .split([',', ';', '\t', '|'])
                .map(|cell| normal(cell.trim_matches(['"', ' ', '\u{feff}'])))
                .collect();
            ["sentence", "label", "id"]
                .iter()
                .all(|heading| cells.iter().any(|cell| cell == heading))
        })
}

/// Stores a sheet's labels as `by`'s: all of them, or none if a row is faulty. Returns how many there were.
pub fn read_sheet(
    store: &mut Store,
    review: &Review,
    path: &Path,
    by: &str,
) -> Result<usize, Error> {
    let table = Table::read(path, &["id"])?;
    let fault = |line: usize, cause: String| LoadError::at(path.display(), (line, 1), cause);
    let column = |heading| {
        table.column(heading).ok_or_else(|| {
            fault(
                table.header_line,
                format!("the column '{heading}' is missing"),
            )
        })
    };
    let id = column("id")?;
    let label = column("label")?;
    let note = table.column("note");
    let sentences: HashMap<_, _> = review
        .sentences
        .iter()
        .map(|sentence| (sentence.id.as_str(), sentence))
        .collect();
    let known = || review.rubric.labels().keys().map(String::as_str);
    let mut labels = Vec::new();
    for row in table
        .rows
        .iter()
        .filter(|row| !row.cells[label].text.is_empty())
    {
        let line = &row.line;
        let cells: Vec<_> = row.cells.iter().map(|cell| cell.text.clone()).collect();
        let written_for = table
            .column("rubric")
            .map_or("", |rubric| unescape_cell(&cells[rubric]));
        if !written_for.is_empty() && written_for != review.rubric_cell() {
            let cause = format!(
                "this row was labelled under the rubric {written_for}, and the rubric is now {}; give that --rubric as it was, \
         or clear the 'rubric' column if the labels still hold",
                review.rubric_cell()
            );
            return Err(fault(*line, cause).into());
        }
        let unknown_sentence = || {
            fault(
                *line,
                format!(
                    "run {} has no sentence '{}' under the rubric '{}'",
                    review.run_id,
                    cells[id],
                    review.rubric.name()
                ),
            )
        };
        let sentence = sentences
            .get(unescape_cell(&cells[id]))
            .ok_or_else(unknown_sentence)?;
        let name = known()
            .find(|name| normal(name) == normal(&cells[label]))
            .ok_or_else(|| fault(*line, words::unknown("label", &cells[label], known())))?;
        let note = note
            .map(|note| cells[note].clone())
            .filter(|note| !note.is_empty());
        labels.push(sentence.label(&review.rubric, name.to_owned(), by.to_owned(), false, note));
    }
    store.add_labels(&labels)?;
    Ok(labels.len())
}
