//! CSV that a spreadsheet opens right: Chinese is readable, and no cell becomes a formula.

use std::borrow::Cow;
use std::io::{self, Write};

/// Excel holds 32,767 UTF-16 units in a cell, and pushes the rest into the next row.
const CELL_UNITS: usize = 32_000;

const FORMULA_STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

pub(crate) struct SheetWriter<'o>(csv::Writer<&'o mut dyn Write>);

impl<'o> SheetWriter<'o> {
    pub(crate) fn new(
        out: &'o mut dyn Write,
        headings: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> io::Result<Self> {
        // Excel reads UTF-8 only behind a byte order mark.
        out.write_all("\u{feff}".as_bytes())?;
        let mut sheet = Self(
            csv::WriterBuilder::new()
                .terminator(csv::Terminator::CRLF)
                .quote_style(csv::QuoteStyle::NonNumeric)
                .from_writer(out),
        );
        sheet.row(headings)?;
        Ok(sheet)
    }

    pub(crate) fn row(
        &mut self,
        cells: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> io::Result<()> {
        let write = || {
            for cell in cells {
                self.0.write_field(text_cell(cell.as_ref()).as_bytes())?;
            }
            self.0.write_record(None::<&[u8]>)
        };
        write().map_err(|error| match error.into_kind() {
            // A closed pipe must still be known for what it is.
            csv::ErrorKind::Io(error) => error,
            other => io::Error::other(format!("{other:?}")),
        })
    }

    pub(crate) fn finish(mut self) -> io::Result<()> {
        self.0.flush()
    }
}

fn needs_escape(text: &str) -> bool {
    text.starts_with(['\t', '\r', '\n'])
        || text
            .trim_start_matches('\'')
            .trim_start()
            .starts_with(FORMULA_STARTS)
}

/// A text as a cell: with an apostrophe before what would be a formula, and cut where a cell ends.
fn text_cell(text: &str) -> Cow<'_, str> {
    let mut units = 0;
    let too_long = |character: char| {
        units += character.len_utf16();
        units > CELL_UNITS
    };
    let cell: Cow<'_, str> = match (text.len() > CELL_UNITS)
        .then(|| text.find(too_long))
        .flatten()
    {
        Some(end) => format!("{}… [cut; the json export has it whole]", &text[..end]).into(),
        None => text.into(),
    };
    if needs_escape(text) {
        format!("'{cell}").into()
    } else {
        cell
    }
}

/// Undoes the apostrophe that keeps a cell from being a formula, which a spreadsheet may or may not have kept.
pub fn unescape_cell(cell: &str) -> &str {
    cell.strip_prefix('\'')
        .filter(|text| needs_escape(text))
        .unwrap_or(cell)
}
