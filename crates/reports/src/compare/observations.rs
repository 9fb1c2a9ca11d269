//! Each case's score, and how it did in each field and check, as numbers from 0 to 1.

use indexmap::IndexMap;
use serde::Serialize;
use store::Outcome;

/// How many fields, and how many checks, are compared.
pub(super) const MOST_NAMES: usize = 200;

/// What is compared beside the pass rate.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum MetricKind {
    /// The results' score.
    Score,
    /// The F1 of one field or list in each result. For a single value that is 1 if it is right, and otherwise 0.
    Field,
    /// One check's score, which is whether it passes unless a command gives another.
    Check,
}

/// The repeats of one case under one condition.
#[derive(Debug, Clone, Copy)]
pub(super) struct Observation {
    pub cell: u32,
    sum: f32,
    count: u32,
}

impl Observation {
    pub(super) fn mean(self) -> f64 {
        f64::from(self.sum) / f64::from(self.count)
    }
}

#[derive(Debug, Default)]
pub(super) struct Series {
    pub observations: Vec<Observation>,
    /// Whether it is of a check that fails no reply.
    pub only_warns: bool,
}

impl Series {
    fn add(&mut self, cell: usize, value: f64) {
        let cell = cell as u32;
        match self.observations.last_mut() {
            Some(last) if last.cell == cell => {
                last.sum += value as f32;
                last.count += 1;
            }
            _ => self.observations.push(Observation {
                cell,
                sum: value as f32,
                count: 1,
            }),
        }
    }

    pub(super) fn at(&self, cell: usize) -> Option<f64> {
        let position = self
            .observations
            .binary_search_by_key(&cell, |observation| observation.cell as usize)
            .ok()?;
        Some(self.observations[position].mean())
    }
}

#[derive(Debug, Default)]
pub(super) struct Observations {
    score: Series,
    fields: IndexMap<String, Series>,
    checks: IndexMap<String, Series>,
    /// Whether there were more names than are compared.
    pub overflows: bool,
    /// Whether some result was graded by a version that kept no scores.
    pub lacks_scores: bool,
}

fn series<'m>(all: &'m mut IndexMap<String, Series>, name: &str) -> Option<&'m mut Series> {
    if !all.contains_key(name) && all.len() < MOST_NAMES {
        all.insert(name.to_owned(), Series::default());
    }
    all.get_mut(name)
}

impl Observations {
    pub(super) fn add(&mut self, cell: usize, outcome: &Outcome) {
        for (id, check) in outcome.checks.iter() {
            match (series(&mut self.checks, id), check.score()) {
                (Some(series), Some(score)) => {
                    series.only_warns =
                        check.only_warns && (series.only_warns || series.observations.is_empty());
                    series.add(cell, score);
                }
                (series, _) => self.overflows |= series.is_none(),
            }
        }
        let Some(score) = outcome.score else {
            self.lacks_scores |= !outcome.graded_fields.is_empty();
            return;
        };
        self.score.add(cell, score);
        for (name, field) in outcome.graded_fields.iter() {
            let grade = field.grade();
            let (Some(right), Some(counts)) = (grade.right, grade.counts) else {
                continue;
            };
            let value = match counts.expected + counts.given {
                0 => f64::from(right),
                all => 2.0 * f64::from(counts.hits) / f64::from(all),
            };
            match series(&mut self.fields, name) {
                Some(series) => series.add(cell, value),
                None => self.overflows = true,
            }
        }
    }

    pub(super) fn sort(&mut self) {
        for series in self
            .fields
            .values_mut()
            .chain(self.checks.values_mut())
            .chain([&mut self.score])
        {
            series
                .observations
                .sort_by_key(|observation| observation.cell);
        }
    }

    /// Each metric that both sides have, with its series in each. Without fields, the score only repeats the pass rate.
    pub(super) fn shared_with<'o>(
        &'o self,
        other: &'o Self,
    ) -> Vec<(MetricKind, &'o str, &'o Series, &'o Series)> {
        let mut shared = Vec::new();
        if !self.fields.is_empty() {
            shared.push((MetricKind::Score, "score", &self.score, &other.score));
        }
        for (kind, own, others) in [
            (MetricKind::Field, &self.fields, &other.fields),
            (MetricKind::Check, &self.checks, &other.checks),
        ] {
            for (name, series) in own {
                if let Some(in_other) = others.get(name) {
                    shared.push((kind, name.as_str(), series, in_other));
                }
            }
        }
        shared
    }
}
