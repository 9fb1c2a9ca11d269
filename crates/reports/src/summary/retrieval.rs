//! Precision, recall and F1.

use serde::{Deserialize, Serialize};

/// How much of what was given is right, and how much of what was expected was given. Each is `null` if it is of nothing.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Retrieval {
    /// Hits over what the replies have.
    pub precision: Option<f64>,
    /// Hits over what the expected answers have.
    pub recall: Option<f64>,
    /// Their harmonic mean.
    pub f1: Option<f64>,
}

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Totals {
    pub hits: u64,
    pub expected: u64,
    pub given: u64,
}

pub(super) fn share(part: u64, whole: u64) -> Option<f64> {
    (whole > 0).then(|| part as f64 / whole as f64)
}

impl Totals {
    pub(super) fn retrieval(self) -> Retrieval {
        Retrieval {
            precision: share(self.hits, self.given),
            recall: share(self.hits, self.expected),
            f1: share(2 * self.hits, self.expected + self.given),
        }
    }
}
