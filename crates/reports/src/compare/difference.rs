//! A paired difference, and what may be said of it.

use std::cmp::Ordering;

use serde::Serialize;
use words::count;

use crate::stats::Paired;

pub(super) const SIGNIFICANCE: f64 = 0.05;
/// While the interval reaches beyond this many points either way, "no difference" would say more than is known.
const SMALL_DIFFERENCE: f64 = 0.1;

/// B minus A over the cases that both judged, as shares of 1.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct RateDifference {
    /// The mean over the cases.
    pub difference: f64,
    /// Its 95% interval.
    pub interval: [f64; 2],
    /// The paired test's two-sided p-value.
    pub p_value: f64,
}

/// `p = 0.031`.
pub(super) fn p_text(p_value: f64) -> String {
    if p_value < 0.001 {
        "p < 0.001".to_owned()
    } else {
        format!("p = {p_value:.3}")
    }
}

impl RateDifference {
    pub(super) fn of(paired: &Paired) -> Self {
        Self {
            difference: paired.difference(),
            interval: paired.interval(),
            p_value: paired.p_value(),
        }
    }

    /// How B stands against A, as far as the test can tell.
    pub(super) fn finding(&self) -> Ordering {
        if self.p_value < SIGNIFICANCE {
            self.difference.total_cmp(&0.0)
        } else {
            Ordering::Equal
        }
    }

    /// `+12.5 points (-3.0 to +28.1)`.
    pub(super) fn points_text(&self) -> String {
        format!(
            "{:+.1} points ({})",
            100.0 * self.difference,
            self.range_text()
        )
    }

    fn range_text(&self) -> String {
        format!(
            "{:+.1} to {:+.1}",
            100.0 * self.interval[0],
            100.0 * self.interval[1]
        )
    }

    /// The finding in a sentence.
    pub(super) fn conclusion(&self, cases: usize) -> String {
        let cases = count(cases, "case");
        let [low, high] = self.interval;
        let direction = match self.finding() {
            Ordering::Greater => "better",
            Ordering::Less => "worse",
            Ordering::Equal if high.max(-low) > SMALL_DIFFERENCE => {
                return format!(
                    "There are too few cases to tell: on {cases}, B may be anywhere from {} points against A.",
                    self.range_text()
                );
            }
            Ordering::Equal => {
                return format!(
                    "No difference shows on {cases}: B is likely within {} points of A.",
                    self.range_text()
                );
            }
        };
        format!(
            "B is {direction} than A, by {:.1} points on {cases} ({}).",
            100.0 * self.difference.abs(),
            p_text(self.p_value)
        )
    }
}
