//! Tells a row of totals from a case. To drop a case would be worse than to keep such a row, so it takes two signs.

use super::{TableCell, TableRow, normal};

const LABELS: [&str; 17] = [
    "total",
    "totals",
    "grand_total",
    "sum",
    "subtotal",
    "summe",
    "gesamt",
    "totaal",
    "totale",
    "somme",
    "suma",
    "jumlah",
    "合計",
    "合计",
    "總計",
    "总计",
    "합계",
];

fn number(cell: &TableCell) -> Option<f64> {
    words::read_amount(&cell.text, '.')
        .or_else(|| words::read_amount(&cell.text, ','))?
        .parse()
        .ok()
}

pub(super) fn is_totals(last: &TableRow, others: &[TableRow]) -> bool {
    if others.is_empty() {
        return false;
    }
    let mut has_label = false;
    let mut has_gap = false;
    let mut adds_up = false;
    for (position, cell) in last.cells.iter().enumerate() {
        let mut above = others.iter().map(|row| &row.cells[position]);
        if cell.text.is_empty() {
            has_gap |= above.all(|cell| !cell.text.is_empty());
        } else if let Some(total) = number(cell) {
            let sum: f64 = above.filter_map(number).sum();
            adds_up |= others.len() > 1 && total != 0.0 && (total - sum).abs() < 0.005;
        } else if LABELS.contains(&normal(cell.text.trim_end_matches([':', '：'])).as_str()) {
            has_label = true;
        } else {
            return false;
        }
    }
    [has_label, has_gap, adds_up]
        .into_iter()
        .filter(|sign| *sign)
        .count()
        >= 2
}
