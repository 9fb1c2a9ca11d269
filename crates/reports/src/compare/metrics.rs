//! Pairs the scores, the fields and the checks, allowing for how many of them there are.

use serde::Serialize;
use words::clip;

use super::difference::{RateDifference, SIGNIFICANCE};
use super::observations::MetricKind;
use super::side::Side;
use crate::stats::{Paired, holm};

/// The score, one field or one check, over the cases that have it on both sides.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct MetricComparison {
    /// What it is.
    pub kind: MetricKind,
    /// The field's path, or the check's id.
    pub name: String,
    /// The condition, if several were paired.
    pub condition: Option<String>,
    /// How many cases there are.
    pub cases: usize,
    /// A's mean.
    pub a: f64,
    /// B's.
    pub b: f64,
    /// B minus A, with the p-value of this test alone.
    #[serde(flatten)]
    pub change: RateDifference,
    /// The p-value that allows for the other metrics, by Holm's method.
    pub adjusted_p_value: f64,
    /// Whether B is worse, with that under 0.05. A check that only warns never is.
    pub regression: bool,
}

impl MetricComparison {
    /// `$.total`, or `check 'polite', api_schema`.
    pub(super) fn label(&self) -> String {
        let name = match self.kind {
            MetricKind::Check => format!("check '{}'", clip(&self.name)),
            MetricKind::Score | MetricKind::Field => clip(&self.name).into_owned(),
        };
        match &self.condition {
            Some(condition) => format!("{name}, {condition}"),
            None => name,
        }
    }
}

/// `pairs` are the positions of A's conditions and B's.
pub(super) fn compare_metrics(
    a: &Side,
    b: &Side,
    pairs: &[(usize, usize)],
) -> Vec<MetricComparison> {
    let shared = a.observations.shared_with(&b.observations);
    if shared.is_empty() {
        return Vec::new();
    }
    let case_in_b: Vec<_> = a.cases.iter().map(|id| b.cases.get_index_of(id)).collect();
    let mut metrics = Vec::new();
    for (kind, name, in_a, in_b) in shared {
        for &(of_a, of_b) in pairs {
            let mut paired = Paired::default();
            let mut sum_in_a = 0.0;
            for observation in &in_a.observations {
                let cell = observation.cell as usize;
                let case = case_in_b[cell / a.conditions.len()]
                    .filter(|_| cell % a.conditions.len() == of_a);
                if let Some(after) = case.and_then(|case| in_b.at(b.cell(case, of_b))) {
                    paired.add_case(observation.mean(), after);
                    sum_in_a += observation.mean();
                }
            }
            if paired.cases() == 0 {
                continue;
            }
            let change = RateDifference::of(&paired);
            let mean_in_a = sum_in_a / paired.cases() as f64;
            metrics.push(MetricComparison {
                kind,
                name: name.to_owned(),
                condition: (pairs.len() > 1).then(|| a.conditions[of_a].clone()),
                cases: paired.cases(),
                a: mean_in_a,
                b: (mean_in_a + change.difference).clamp(0.0, 1.0),
                adjusted_p_value: change.p_value,
                regression: change.difference < 0.0 && !in_b.only_warns,
                change,
            });
        }
    }
    let p_values: Vec<_> = metrics.iter().map(|metric| metric.change.p_value).collect();
    for (metric, adjusted) in metrics.iter_mut().zip(holm(&p_values)) {
        metric.adjusted_p_value = adjusted;
        metric.regression &= adjusted < SIGNIFICANCE;
    }
    metrics
}
