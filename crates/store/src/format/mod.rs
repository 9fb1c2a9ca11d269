//! Format 2: everything that is on disk.
//!
//! - The working types of other crates are never written. Each has a stored type here, so that it can change freely. The
//!   exceptions are formats that users write or read themselves, which are promised already: a guard file, a condition's
//!   options, `grading`, `checks`, a guard's id, and words such as a `failure_type`.
//! - A reader passes over a key that it does not know, and a key that is added must have a default. So most changes need
//!   no new format.
//! - Where passing over a key would mislead, the run names that feature in [`Plan::needs`]. A version that lacks the
//!   feature refuses that run, and reads the others.

/// Converts between a working type and a stored one with the same fields. A field that either gains stops the build here.
macro_rules! both_ways {
    ($working:ident, $stored:ident { $($field:ident),* $(,)? }) => {
        impl From<$working> for $stored {
            fn from($working { $($field),* }: $working) -> Self {
                Self { $($field),* }
            }
        }

        impl From<$stored> for $working {
            fn from($stored { $($field),* }: $stored) -> Self {
                Self { $($field),* }
            }
        }
    };
}

mod attempt;
mod case;
mod check;
mod history;
mod label;
mod outcome;
mod plan;
mod spend;
mod verdict;

pub(crate) use attempt::StoredAttempt;
pub use case::{CaseData, ChatDemands};
pub use check::{CheckOutcome, ClassOutcome, FieldOutcome};
pub(crate) use check::{StoredCheck, StoredDifference};
pub(crate) use history::{StoredHistory, StoredJudgement, StoredPurpose, StoredStep};
pub use label::Label;
pub use outcome::{Change, Failure, LayerSet, Outcome, State};
pub use plan::{Plan, PlannedCondition, RunKind};
pub use spend::Spend;
pub(crate) use verdict::StoredVerdict;

pub(crate) const FORMAT: u32 = 2;
pub(crate) const SCHEMA: &str = include_str!("schema.sql");

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
