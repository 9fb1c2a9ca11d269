//! The sentences as a spreadsheet for a person to label, and back.

use std::collections::HashMap;
use std::io::Write;
use std::path::Path;

use guard_core::{LoadError, words};

use super::Review;
use crate::export::{sheet_writer, text_cell, unescape_cell};
use crate::suite::{Table, normal};
use crate::{Error, Store};

/// Writes the sentences to read, with empty `label` and `note` columns.
pub fn write_sheet(review: &Review, out: &mut dyn Write) -> Result<(), Error> {
    let mut sheet = sheet_writer(out)?;
    sheet.write_record([
        "case_id",
        "condition",
        "repeat",
        "field",
        "sentence",
        "label",
        "note",
        "cited",
        "context",
        "id",
    ])?;
    for sentence in review.candidates() {
        let cells = [
            &sentence.case_id,
            &sentence.condition,
            &sentence.repeat.to_string(),
            &sentence.path,
            &sentence.text,
            "",
            "",
            &sentence.cited,
            &sentence.context,
            &sentence.id,
        ];
        sheet.write_record(cells.map(|cell| text_cell(cell).into_owned()))?;
    }
    Ok(sheet.flush()?)
}

/// Stores a sheet's labels as `by`'s: all of them, or none if a row is faulty. Returns how many there were.
pub fn read_sheet(store: &mut Store, review: &Review, path: &Path, by: &str) -> Result<usize, Error> {
    let table = Table::read(path, "id")?;
    let fault = |line: usize, cause: String| LoadError::at(path.display(), (line, 1), cause);
    let column = |heading| {
        table.column(heading).ok_or_else(|| fault(table.header_line, format!("the column '{heading}' is missing")))
    };
    let (id, label, note) = (column("id")?, column("label")?, table.column("note"));
    let sentences: HashMap<_, _> = review.sentences.iter().map(|sentence| (sentence.id.as_str(), sentence)).collect();
    let known = || review.rubric.labels().keys().map(String::as_str);
    let mut labels = Vec::new();
    for (line, cells) in table.rows.iter().filter(|(_, cells)| !cells[label].is_empty()) {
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
        let sentence = sentences.get(unescape_cell(&cells[id])).ok_or_else(unknown_sentence)?;
        let name = known()
            .find(|name| normal(name) == normal(&cells[label]))
            .ok_or_else(|| fault(*line, words::unknown("label", &cells[label], known())))?;
        let note = note.map(|note| cells[note].clone()).filter(|note| !note.is_empty());
        labels.push(sentence.label(&review.rubric, name.to_owned(), by.to_owned(), false, note));
    }
    store.add_labels(&labels)?;
    Ok(labels.len())
}
