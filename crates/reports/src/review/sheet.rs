//! The sentences as a spreadsheet for a person to label.

use std::io::Write;

use super::Review;
use crate::error::Error;
use crate::spreadsheet::SheetWriter;

const HEADINGS: [&str; 11] = [
    "case_id",
    "condition",
    "repeat",
    "field",
    "sentence",
    "label",
    "note",
    "cited",
    "context",
    "rubric",
    "id",
];

/// Writes the sentences to read, with empty `label` and `note` columns.
pub fn write_sheet(review: &Review, out: &mut dyn Write) -> Result<(), Error> {
    let mut sheet = SheetWriter::new(out, HEADINGS)?;
    let rubric = review.rubric_cell();
    for sentence in review.candidates() {
        sheet.row([
            &sentence.case_id,
            &sentence.condition,
            &sentence.repeat.to_string(),
            &sentence.path,
            &sentence.text,
            "",
            "",
            &sentence.cited,
            &sentence.context,
            &rubric,
            &sentence.id,
        ])?;
    }
    Ok(sheet.finish()?)
}
