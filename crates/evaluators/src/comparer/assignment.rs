//! The pairing of rows with columns that gains most.

use pathfinding::kuhn_munkres::kuhn_munkres;
use pathfinding::matrix::Matrix;

/// Among equal gains the solver takes cubic time. Noise below this, far under one unit of gain, parts them.
const NOISE: i64 = 1024;

/// The pairs of a row and a column. `gain` is 0 for two that are better left unpaired.
pub(super) fn best_pairs(
    rows: usize,
    columns: usize,
    gain: impl Fn(usize, usize) -> i64,
) -> Vec<(usize, usize)> {
    if rows <= columns {
        return of_few_rows(rows, columns, gain);
    }
    let mut pairs = of_few_rows(columns, rows, |column, row| gain(row, column));
    for (column, row) in &mut pairs {
        std::mem::swap(column, row);
    }
    pairs
}

fn of_few_rows(
    rows: usize,
    columns: usize,
    gain: impl Fn(usize, usize) -> i64,
) -> Vec<(usize, usize)> {
    if rows == 0 {
        return Vec::new();
    }
    let unit = NOISE * rows as i64;
    // The solver adds up the weights. Only items of millions of values could come near this.
    let most_gain = i64::MAX / 4 / unit / rows as i64;
    let mut random = fastrand::Rng::with_seed(0);
    let weights = Matrix::from_fn(rows, columns, |(row, column)| {
        gain(row, column).min(most_gain) * unit + random.i64(0..NOISE)
    });
    let (_, column_of_row) = kuhn_munkres(&weights);
    column_of_row
        .into_iter()
        .enumerate()
        .filter(|pair| weights[*pair] >= unit)
        .collect()
}
