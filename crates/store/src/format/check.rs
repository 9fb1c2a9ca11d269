//! What has come of a check, on disk.

use std::sync::Arc;

use evaluators::{
    ClassPair, Counts, Difference, Evaluation, FieldGrade, FieldOptions, Grade, Mark,
};
use json::{Map, Value};
use runner::CheckResult;
use serde::{Deserialize, Serialize};

use crate::error::{StoreFault, Stored};

/// A check that has not been made `asks`, or has an `error`. One that has is `passed`, or has a `failure_reason`.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct StoredCheck {
    pub id: Arc<str>,
    #[serde(skip_serializing_if = "super::is_default")]
    pub only_warns: bool,
    #[serde(skip_serializing_if = "super::is_default")]
    pub passed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure_reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub score: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remark: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub differences: Vec<StoredDifference>,
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub fields: Map<FieldOutcome>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub classes: Vec<ClassOutcome>,
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub forgiven_by: Map<FieldOptions>,
    #[serde(
        deserialize_with = "json::present",
        skip_serializing_if = "Option::is_none"
    )]
    pub asks: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredDifference {
    path: String,
    #[serde(
        default,
        deserialize_with = "json::present",
        skip_serializing_if = "Option::is_none"
    )]
    before: Option<Value>,
    #[serde(
        default,
        deserialize_with = "json::present",
        skip_serializing_if = "Option::is_none"
    )]
    after: Option<Value>,
}

both_ways!(
    Difference,
    StoredDifference {
        path,
        before,
        after
    }
);

/// How a reply did in one field or list.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum FieldOutcome {
    /// Whether it is right, if it is expected; then its hits, and how many values were expected and given.
    Counted(Option<bool>, u32, u32, u32),
    /// Whether it is right. Format 1 has no more.
    Marked(bool),
}

impl From<FieldGrade> for FieldOutcome {
    fn from(FieldGrade { right, counts }: FieldGrade) -> Self {
        match counts {
            Some(Counts {
                hits,
                expected,
                given,
            }) => Self::Counted(right, hits, expected, given),
            None => Self::Marked(right == Some(true)),
        }
    }
}

impl FieldOutcome {
    /// The same, with names.
    pub fn grade(self) -> FieldGrade {
        match self {
            Self::Counted(right, hits, expected, given) => FieldGrade {
                right,
                counts: Some(Counts {
                    hits,
                    expected,
                    given,
                }),
            },
            Self::Marked(right) => FieldGrade {
                right: Some(right),
                counts: None,
            },
        }
    }

    pub(super) fn all_of(grade: &Grade) -> Map<Self> {
        grade
            .fields
            .iter()
            .map(|(name, field)| (name.clone(), (*field).into()))
            .collect()
    }
}

/// The labels in a field that is read as a class.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ClassOutcome {
    /// The field, with list positions folded.
    pub field: String,
    /// The right label, unless the reply has this item too many.
    pub expected: Option<String>,
    /// The reply's, if it has one.
    pub given: Option<String>,
}

both_ways!(
    ClassPair,
    ClassOutcome {
        field,
        expected,
        given
    }
);

impl StoredCheck {
    pub(super) fn new(
        CheckResult {
            id,
            evaluation,
            only_warns,
        }: &CheckResult,
    ) -> Self {
        let unmade = Self {
            id: Arc::clone(id),
            only_warns: *only_warns,
            ..Self::default()
        };
        match evaluation {
            Evaluation::Asks(question) => Self {
                asks: Some(question.clone()),
                ..unmade
            },
            Evaluation::Broken(cause) => Self {
                error: Some(cause.clone()),
                ..unmade
            },
            Evaluation::Graded(grade) => Self {
                passed: grade.mark == Mark::Right,
                failure_reason: grade.failure_reason().map(str::to_owned),
                score: grade.score,
                remark: grade.remark.clone(),
                differences: grade.differences.iter().cloned().map(Into::into).collect(),
                fields: FieldOutcome::all_of(grade),
                classes: grade.classes.iter().cloned().map(Into::into).collect(),
                forgiven_by: grade.forgiven_by.clone(),
                ..unmade
            },
        }
    }

    pub(super) fn load(self) -> Stored<CheckResult> {
        let evaluation = match (self.asks, self.error, self.failure_reason) {
            (Some(question), ..) => Evaluation::Asks(question),
            (None, Some(cause), _) => Evaluation::Broken(cause),
            (None, None, None) if !self.passed => {
                return Err(StoreFault::Missing("a check's result"));
            }
            (None, None, reason) => Evaluation::Graded(Grade {
                mark: reason.map_or(Mark::Right, Mark::Wrong),
                score: self.score,
                remark: self.remark,
                differences: self.differences.into_iter().map(Into::into).collect(),
                fields: self
                    .fields
                    .iter()
                    .map(|(name, field)| (name.clone(), field.grade()))
                    .collect(),
                classes: self.classes.into_iter().map(Into::into).collect(),
                forgiven_by: self.forgiven_by,
            }),
        };
        Ok(CheckResult {
            id: self.id,
            evaluation,
            only_warns: self.only_warns,
        })
    }
}

/// What came of one of a case's `checks`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct CheckOutcome {
    /// `None` if it was not made.
    pub passed: Option<bool>,
    /// From 0 to 1, if that is not just whether it passed.
    #[serde(skip_serializing_if = "Option::is_none")]
    score: Option<f64>,
    /// Whether a reply that fails it still passes.
    #[serde(skip_serializing_if = "super::is_default")]
    pub only_warns: bool,
}

impl CheckOutcome {
    pub(super) fn of(check: &CheckResult) -> Self {
        let passed = check.grade().map(|grade| grade.mark == Mark::Right);
        let score = check
            .grade()
            .and_then(|grade| grade.score)
            .filter(|score| Some(*score) != passed.map(f64::from));
        Self {
            passed,
            score,
            only_warns: check.only_warns,
        }
    }

    /// From 0 to 1, if it was made.
    pub fn score(self) -> Option<f64> {
        self.score.or(self.passed.map(f64::from))
    }
}
