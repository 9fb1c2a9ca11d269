//! Numbers as a spreadsheet shows them.

use json::Value;

/// What a point means in a cell such as `1.210`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Point {
    Decimal,
    Thousands,
    Unknown,
}

/// Which decimal marks some cells show beyond doubt.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Marks {
    pub point: bool,
    pub comma: bool,
}

impl Marks {
    pub(super) fn of<'c>(cells: impl Iterator<Item = &'c str>) -> Self {
        let mut marks = Self::default();
        for cell in cells.filter(|cell| cell.contains(['.', ','])) {
            match (read(cell, '.'), read(cell, ',')) {
                (Some(_), None) => marks.point = true,
                (None, Some(_)) => marks.comma = true,
                _ => {}
            }
        }
        marks
    }

    /// For a column with these marks. `others_use_commas` is what the rest of its table suggests.
    pub(super) fn point(self, others_use_commas: bool) -> Point {
        match (self.point, self.comma) {
            (false, true) => Point::Thousands,
            (true, false) => Point::Decimal,
            (false, false) if !others_use_commas => Point::Decimal,
            _ => Point::Unknown,
        }
    }
}

/// A cell's number in JSON's spelling. One that could be read in two ways is refused.
pub(super) fn number(cell: &str, point: Point) -> Result<String, String> {
    let (one, other) = match (read(cell, '.'), read(cell, ',')) {
        (Some(one), Some(other)) if one != other => (one, other),
        (one, other) => {
            return one
                .or(other)
                .ok_or_else(|| format!("'{}' is not a number", words::clip(cell)));
        }
    };
    match point {
        Point::Decimal if !cell.contains(',') => Ok(one),
        Point::Thousands if !cell.contains(',') => Ok(other),
        _ => Err(format!(
            "'{cell}' may be {one} or {other}; write it without a thousands separator, or with another decimal"
        )),
    }
}

fn read(cell: &str, decimal: char) -> Option<String> {
    words::read_amount(cell, decimal).filter(|json| Value::parse(json).is_ok())
}

#[cfg(test)]
mod tests {
    use super::{Marks, Point, number};

    #[test]
    fn a_cell_is_read_as_its_column_shows_or_refused() {
        for (cell, column, read) in [
            ("1,234.50", vec![], Some("1234.50")),
            ("1.234,50 €", vec![], Some("1234.50")),
            ("−$007.5", vec![], Some("-7.5")),
            ("1.210", vec![], Some("1.210")),
            ("1.210", vec!["3,5"], Some("1210")),
            ("1.210", vec!["3,5", "3.5"], None),
            ("1,210", vec!["3.5"], None),
            ("12,34,5", vec![], None),
            ("-", vec![], None),
            ("($2,164.70)", vec![], Some("-2164.70")),
            ("RM 9.00", vec![], Some("9.00")),
            ("INV 12", vec![], None),
        ] {
            let point = Marks::of(column.into_iter()).point(false);
            assert_eq!(number(cell, point).ok().as_deref(), read, "{cell}");
        }
        assert_eq!(Marks::default().point(true), Point::Unknown);
    }
}
