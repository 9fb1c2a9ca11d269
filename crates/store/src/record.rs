//! A run, and its results as they are read.

use std::sync::Arc;

use runner::{History, Step};
use serde::{Deserialize, Serialize};

use crate::format::{CaseData, Outcome, Plan};

/// A run in the store.
#[derive(Debug, Clone)]
pub struct Run {
    /// What commands call it by.
    pub id: String,
    /// When it began, in RFC 3339.
    pub created: String,
    /// Its newest plan. Resuming with more rounds adds one.
    pub plan: Plan,
    pub(crate) row: i64,
}

/// Which attempt of the whole store this is. Every run that refers to an attempt has the same key for it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct AttemptKey(pub(crate) i64);

/// Which result of a run this is.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Place {
    /// The case's position in the run, from 0.
    pub position: u64,
    /// The condition's name.
    pub condition: String,
    /// The round, from 1.
    pub repeat: u32,
    /// Which of the inputs that were logged under the case's id.
    pub(crate) variant: u32,
}

impl Place {
    /// The place of a result of a suite's case.
    pub fn new(position: u64, condition: String, repeat: u32) -> Self {
        Self {
            position,
            condition,
            repeat,
            variant: 0,
        }
    }
}

/// A result in brief.
#[derive(Debug, Clone)]
pub struct Row {
    /// Which result it is.
    pub place: Place,
    /// What came of it.
    pub outcome: Outcome,
    pub(crate) row: i64,
}

/// A result, whole.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Record {
    /// Which result it is.
    pub place: Place,
    /// Its case.
    pub case: Arc<CaseData>,
    /// Its attempts, with their judgements.
    pub history: History,
    /// The key of each step's attempt.
    pub attempt_keys: Vec<AttemptKey>,
    /// What came of it.
    pub outcome: Outcome,
}

impl Record {
    /// Each step with its attempt's key.
    pub fn steps(&self) -> impl Iterator<Item = (&Step, AttemptKey)> {
        self.history
            .steps
            .iter()
            .zip(self.attempt_keys.iter().copied())
    }
}
