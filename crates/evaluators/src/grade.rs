//! What a check says of a reply.

use std::ops::AddAssign;

use json::{Map, Value};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::difference::Difference;
use crate::options::FieldOptions;

/// Whether a reply is a good answer.
#[derive(Debug, Clone, PartialEq)]
pub enum Mark {
    /// It is.
    Right,
    /// It is not, for this reason.
    Wrong(String),
}

/// What precision and recall are made of. For a field these are values that are not `null`, and for a list its items.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Counts {
    /// Those that are right.
    pub hits: u32,
    /// Those of the expected answer.
    pub expected: u32,
    /// Those of the reply.
    pub given: u32,
}

impl AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        self.hits += other.hits;
        self.expected += other.expected;
        self.given += other.given;
    }
}

/// How a reply did in one field or list, with list positions folded.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct FieldGrade {
    /// Whether it has no fault there. `None` if the expected answer lacks the field.
    pub right: Option<bool>,
    /// `None` in a grade from before these were counted.
    pub counts: Option<Counts>,
}

impl FieldGrade {
    pub(crate) fn add(&mut self, right: Option<bool>, counts: Counts) {
        if let Some(right) = right {
            *self.right.get_or_insert(true) &= right;
        }
        *self.counts.get_or_insert_default() += counts;
    }

    /// Values that the reply has too many of, in a field that the answer has.
    pub(crate) fn add_invented(&mut self, counts: Counts) {
        self.add(Some(false), counts);
    }
}

/// One cell of a confusion matrix.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ClassPair {
    /// The field, with list positions folded.
    pub field: String,
    /// The right label; `null` for an item that the reply has too many.
    pub expected: Option<String>,
    /// The reply's; `null` if it has none.
    pub given: Option<String>,
}

/// A mark, with what lies behind it.
#[derive(Debug, Clone)]
pub struct Grade {
    /// Right or wrong.
    pub mark: Mark,
    /// From 0 to 1, if the check gives one.
    pub score: Option<f64>,
    /// What a command said of a reply that it passed.
    pub remark: Option<String>,
    /// Every field that differs, with the expected value as `before` and the reply's as `after`.
    pub differences: Vec<Difference>,
    /// Each field and list of the answer or of the reply.
    pub fields: Map<FieldGrade>,
    /// The labels of the fields that are read as classes.
    pub classes: Vec<ClassPair>,
    /// For a near miss, the entries of `fields` under which it passes.
    pub forgiven_by: Map<FieldOptions>,
}

impl Grade {
    /// A mark alone, with the score 1 or 0.
    pub fn of(mark: Mark) -> Self {
        Self {
            score: Some(f64::from(mark == Mark::Right)),
            mark,
            remark: None,
            differences: Vec::new(),
            fields: Map::default(),
            classes: Vec::new(),
            forgiven_by: Map::default(),
        }
    }

    /// Why the reply is wrong, if it is.
    pub fn failure_reason(&self) -> Option<&str> {
        match &self.mark {
            Mark::Right => None,
            Mark::Wrong(reason) => Some(reason),
        }
    }
}

impl From<Mark> for Evaluation {
    fn from(mark: Mark) -> Self {
        Self::Graded(Grade::of(mark))
    }
}

/// What comes of evaluating a reply.
#[derive(Debug, Clone)]
#[allow(clippy::large_enum_variant, reason = "nearly every check is made")]
pub enum Evaluation {
    /// The check is made.
    Graded(Grade),
    /// It needs a call first, to a judge or a command. This is what to ask.
    Asks(Value),
    /// It could not be made, for this reason. That is no pass, and no fault of the model's.
    Broken(String),
}
