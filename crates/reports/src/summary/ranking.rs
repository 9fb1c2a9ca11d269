//! Several conditions in one table.

use itertools::Itertools;

use super::figures::Figures;
use crate::wording::{cost_text, grouped, score_text};

/// A heading, and a cell for a condition that has something to say there.
type RankingColumn = (&'static str, fn(&Figures) -> Option<String>);

fn some(number: u64) -> Option<String> {
    (number > 0).then(|| grouped(number))
}

const COLUMNS: [RankingColumn; 10] = [
    ("condition", |figures| Some(figures.condition.clone())),
    ("passed", |figures| {
        Some(format!(
            "{} = {}",
            figures.after_repair.fraction(),
            figures.after_repair.percent()
        ))
    }),
    ("95% interval", |figures| Some(figures.after_repair.range())),
    ("first reply", |figures| Some(figures.first_reply.percent())),
    ("score", |figures| {
        figures
            .grades
            .score
            .filter(|_| !figures.grades.field_accuracy.is_empty())
            .map(score_text)
    }),
    ("macro F1", |figures| {
        let (_, only) = figures.grades.classes.iter().exactly_one().ok()?;
        Some(score_text(only.macro_f1))
    }),
    ("near misses", |figures| {
        some(figures.grades.near_misses.count)
    }),
    ("errors", |figures| some(figures.execution_errors())),
    ("cost", |figures| {
        figures.cost.map(|_| cost_text(&figures.spend))
    }),
    ("median ms", |figures| {
        figures.latency_ms.map(|latency| grouped(latency.median))
    }),
];

/// The headings, and then a row for each condition, by pass rate after repair and then by score. Empty columns are left out.
pub fn ranking(conditions: &[Figures]) -> Vec<Vec<String>> {
    let merit = |figures: &Figures| (figures.after_repair.rate, figures.grades.score);
    let columns = COLUMNS
        .iter()
        .filter(|(_, cell)| conditions.iter().any(|figures| cell(figures).is_some()))
        .collect_vec();
    let rank = |figures: &Figures| {
        1 + conditions
            .iter()
            .filter(|other| merit(other) > merit(figures))
            .count()
    };
    let mut rows = vec![
        ["#"]
            .into_iter()
            .chain(columns.iter().map(|(heading, _)| *heading))
            .map(str::to_owned)
            .collect_vec(),
    ];
    for figures in conditions.iter().sorted_by_key(|figures| rank(figures)) {
        let mut row = vec![rank(figures).to_string()];
        row.extend(
            columns
                .iter()
                .map(|(_, cell)| cell(figures).unwrap_or_else(|| "–".to_owned())),
        );
        rows.push(row);
    }
    rows
}
