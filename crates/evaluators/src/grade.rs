//! What a check says of a reply.

use json::{Map, Value};

use crate::diff::Difference;

/// Whether a reply is a good answer.
#[derive(Debug, Clone, PartialEq)]
pub enum Mark {
    /// It is.
    Right,
    /// It is not, for this reason.
    Wrong(String),
}

/// A mark, with what lies behind it.
#[derive(Debug, Clone)]
pub struct Grade {
    /// Right or wrong.
    pub mark: Mark,
    /// Every field that differs, with the expected value as `before` and the reply's as `after`.
    pub differences: Vec<Difference>,
    /// For each expected field, with list positions folded, whether the reply has it right.
    pub fields: Map<bool>,
}

impl Grade {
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
        Self::Graded(Grade {
            mark,
            differences: Vec::new(),
            fields: Map::default(),
        })
    }
}

/// What comes of evaluating a reply.
#[derive(Debug, Clone)]
pub enum Evaluation {
    /// The check is made.
    Graded(Grade),
    /// It needs a call first, to a judge or a command. This is what to ask.
    Asks(Value),
}
