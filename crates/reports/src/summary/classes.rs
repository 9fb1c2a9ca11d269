//! The figures of a field that is read as a class.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use itertools::Itertools;
use json::Map;
use serde::{Deserialize, Serialize};
use store::ClassOutcome;

use super::counter::COUNTED_NAMES;
use super::retrieval::{Retrieval, Totals};

/// The figures of a field that is read as a class. A blocked or refused reply counts as one with no label.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Classification {
    /// The mean F1 of the labels that were expected or given.
    pub macro_f1: f64,
    /// Each label, with the lowest recall first.
    pub labels: Map<LabelFigures>,
    /// The cells of the confusion matrix that are not empty, with the fullest first.
    pub confusion: Vec<ConfusionCell>,
}

/// The figures of one label.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[non_exhaustive]
pub struct LabelFigures {
    /// How often it was expected.
    pub support: u64,
    /// How often it was then given.
    pub hits: u64,
    /// Its precision, recall and F1.
    #[serde(flatten)]
    pub retrieval: Retrieval,
}

/// How often one label was given where one was expected.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ConfusionCell {
    /// `null` for an item that a reply has too many.
    pub expected: Option<String>,
    /// `null` where a reply has no label.
    pub given: Option<String>,
    /// How often.
    pub count: u64,
}

#[derive(Default)]
pub(super) struct ConfusionTally(BTreeMap<(Option<String>, Option<String>), u64>);

impl ConfusionTally {
    pub(super) fn add(&mut self, class: &ClassOutcome) {
        let mut cell = (class.expected.clone(), class.given.clone());
        // A model that writes free text has a new label each time. Past the limit, those count as none.
        if self.0.len() >= COUNTED_NAMES && cell.0 != cell.1 && !self.0.contains_key(&cell) {
            cell.1 = None;
        }
        *self.0.entry(cell).or_default() += 1;
    }

    pub(super) fn finish(self) -> Classification {
        let mut totals = BTreeMap::<&str, Totals>::new();
        for ((expected, given), count) in &self.0 {
            if let Some(label) = expected {
                let of_label = totals.entry(label).or_default();
                of_label.expected += count;
                of_label.hits += if expected == given { *count } else { 0 };
            }
            if let Some(label) = given {
                totals.entry(label).or_default().given += count;
            }
        }
        let figures = |(label, totals): (&str, Totals)| {
            (
                label.to_owned(),
                LabelFigures {
                    support: totals.expected,
                    hits: totals.hits,
                    retrieval: totals.retrieval(),
                },
            )
        };
        let mut labels = totals.into_iter().map(figures).collect_vec();
        let recall = |figures: &LabelFigures| figures.retrieval.recall.unwrap_or(f64::INFINITY);
        labels.sort_by(|(_, one), (_, other)| recall(one).total_cmp(&recall(other)));
        let f1_sum: f64 = labels
            .iter()
            .filter_map(|(_, figures)| figures.retrieval.f1)
            .sum();
        let cells = self
            .0
            .into_iter()
            .map(|((expected, given), count)| ConfusionCell {
                expected,
                given,
                count,
            });
        Classification {
            macro_f1: f1_sum / labels.len().max(1) as f64,
            labels: labels.into_iter().collect(),
            confusion: cells.sorted_by_key(|cell| Reverse(cell.count)).collect(),
        }
    }
}
