//! Reads a sheet of an Excel or OpenDocument workbook.

use std::collections::HashMap;
use std::io::{Cursor, Read};
use std::path::{Path, PathBuf};

use calamine::{Data, Dimensions, ExcelDateTime, Reader, SheetType, SheetVisible, Sheets};
use itertools::Itertools;
use json::limits::FILE_BYTES;
use json::{LoadError, files};

use super::{TableCell, TableRow, header, no_header};

type Workbook<'b> = Sheets<Cursor<&'b [u8]>>;

pub(super) fn is_workbook(file: &Path) -> bool {
    matches!(
        &*files::extension(file),
        "xlsx" | "xlsm" | "xlsb" | "xls" | "ods"
    )
}

/// `gold.xlsx#Invoices` is a file and a sheet. Any other name is only a file.
pub(crate) fn file_and_sheet(named: &Path) -> (PathBuf, Option<String>) {
    let name = named.to_string_lossy();
    for (at, _) in name.match_indices('#') {
        let file = Path::new(&name[..at]);
        if is_workbook(file) {
            return (file.to_owned(), Some(name[at + 1..].to_owned()));
        }
    }
    (named.to_owned(), None)
}

/// The header and all rows of the sheet that is named, or else of the only one that has a header.
pub(super) fn read(named: &Path, known: &[&str]) -> Result<(TableRow, Vec<TableRow>), LoadError> {
    let (file, wanted) = file_and_sheet(named);
    let fail = |cause: String| LoadError::new(file.display(), cause);
    let mut bytes = Vec::new();
    let read = files::open(&file)
        .and_then(|opened| opened.take(FILE_BYTES as u64 + 1).read_to_end(&mut bytes));
    if read.map_err(|error| fail(error.to_string()))? > FILE_BYTES {
        return Err(fail(format!(
            "the file is larger than the limit of {} MiB",
            FILE_BYTES >> 20
        )));
    }
    let mut workbook = calamine::open_workbook_auto_from_rs(Cursor::new(&bytes[..]))
        .map_err(|_| fail("this is no workbook, or it is damaged or has a password".to_owned()))?;

    let mut tables = Vec::new();
    let mut start = String::new();
    for name in sheet_names(&workbook, wanted.as_deref()).map_err(fail)? {
        let rows = rows(&mut workbook, &name)
            .map_err(|error| fail(format!("the sheet '{name}' cannot be read: {error}")))?;
        if let Some(first) = rows.first().filter(|_| start.is_empty()) {
            start = first.cells.iter().map(|cell| &cell.text).join(", ");
        }
        if let Some(header) = header(rows.iter().cloned(), known) {
            tables.push((name, header, rows));
        }
    }
    if let [(first, ..), _, ..] = &tables[..] {
        let names = words::listed(tables.iter().map(|(name, ..)| name));
        let example = file.file_name().unwrap_or_default().to_string_lossy();
        return Err(fail(format!(
            "the sheets {names} may each hold cases; name one, as in {example}#{first}"
        )));
    }
    let (_, header, rows) = tables
        .pop()
        .ok_or_else(|| LoadError::new(named.display(), no_header(known, &start)))?;
    Ok((header, rows))
}

fn sheet_names(workbook: &Workbook<'_>, wanted: Option<&str>) -> Result<Vec<String>, String> {
    let mut sheets = workbook
        .sheets_metadata()
        .iter()
        .filter(|sheet| sheet.typ == SheetType::WorkSheet);
    let Some(wanted) = wanted else {
        return Ok(sheets
            .filter(|sheet| sheet.visible == SheetVisible::Visible)
            .map(|sheet| sheet.name.clone())
            .collect());
    };
    let all = sheets.clone().map(|sheet| sheet.name.as_str());
    match sheets.find(|sheet| sheet.name.trim().to_lowercase() == wanted.trim().to_lowercase()) {
        Some(sheet) => Ok(vec![sheet.name.clone()]),
        None => Err(words::unknown("sheet", wanted, all)),
    }
}

fn rows(workbook: &mut Workbook<'_>, name: &str) -> Result<Vec<TableRow>, calamine::Error> {
    let mut range = workbook.worksheet_range(name)?;
    let merged: Vec<Dimensions> = match workbook {
        Sheets::Xlsx(workbook) => workbook.merge_cells_by_sheet_name(name)?,
        Sheets::Xls(workbook) => workbook.merge_cells_by_sheet_name(name)?,
        _ => Vec::new(),
    };
    let (Some((top, left)), Some((bottom, _))) = (range.start(), range.end()) else {
        return Ok(Vec::new());
    };
    // A cell that is merged down over several rows belongs to each.
    for Dimensions { start, end } in merged {
        if let Some(value) = range.get_value(start).cloned().filter(|_| start.1 == end.1) {
            for row in start.0 + 1..=end.0.min(bottom) {
                range.set_value((row, start.1), value.clone());
            }
        }
    }
    let mut faults = HashMap::new();
    // A program that writes a formula seldom works it out, and its cell would read as `null`.
    if matches!(workbook, Sheets::Xlsx(_)) {
        let formulas = workbook.worksheet_formula(name)?;
        let corner = formulas.start().unwrap_or_default();
        for (row, column, _) in formulas.used_cells() {
            let place = (corner.0 + row as u32, corner.1 + column as u32);
            if range
                .get_value(place)
                .is_none_or(|value| *value == Data::Empty)
            {
                faults.insert(
                    place.0,
                    format!(
                        "the formula in {} has no value yet; open the workbook and save it",
                        address(place)
                    ),
                );
            }
        }
    }

    let mut rows = Vec::new();
    for (values, row) in range.rows().zip(top..) {
        let filled = values
            .iter()
            .rposition(|value| *value != Data::Empty)
            .map_or(0, |last| last + 1);
        let mut fault = faults.remove(&row);
        for (value, column) in values[..filled].iter().zip(left..) {
            if let Data::Error(error) = value {
                fault.get_or_insert(format!(
                    "the cell {} holds the error {error}",
                    address((row, column))
                ));
            }
        }
        let row = TableRow {
            line: row as usize + 1,
            cells: values[..filled].iter().map(cell).collect(),
            fault,
        };
        if row.filled() > 0 {
            rows.push(row);
        }
    }
    Ok(rows)
}

/// `C7`.
fn address((row, column): (u32, u32)) -> String {
    let mut letters = String::new();
    let mut rest = column + 1;
    while rest > 0 {
        letters.insert(0, char::from(b'A' + ((rest - 1) % 26) as u8));
        rest = (rest - 1) / 26;
    }
    format!("{letters}{}", row + 1)
}

fn cell(value: &Data) -> TableCell {
    let text = match value {
        // A spreadsheet keeps 15 digits, and shows 0.1 + 0.2 as 0.3.
        Data::Float(number) => format!("{number:.14e}")
            .parse()
            .unwrap_or(*number)
            .to_string(),
        Data::DateTime(moment) => moment_text(moment),
        Data::DateTimeIso(moment) => moment.trim_end_matches("T00:00:00").to_owned(),
        // OpenDocument's time of day, `PT08H30M00S`.
        Data::DurationIso(time) => time
            .trim_start_matches("PT")
            .trim_end_matches('S')
            .replace(['H', 'M'], ":"),
        other => other.to_string().replace("\r\n", "\n").trim().to_owned(),
    };
    TableCell {
        text,
        is_typed: matches!(value, Data::Int(_) | Data::Float(_) | Data::Bool(_)),
    }
}

/// In ISO 8601: a date, a time, or both.
fn moment_text(moment: &ExcelDateTime) -> String {
    let days = moment.as_f64();
    if moment.is_duration() || days < 1.0 {
        let seconds = (days * 86_400.0).round() as i64;
        return format!(
            "{:02}:{:02}:{:02}",
            seconds / 3600,
            seconds / 60 % 60,
            seconds % 60
        );
    }
    match moment.to_ymd_hms_milli() {
        (year, month, day, 0, 0, 0, _) => format!("{year:04}-{month:02}-{day:02}"),
        (year, month, day, hour, minute, second, _) => {
            format!("{year:04}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}")
        }
    }
}
