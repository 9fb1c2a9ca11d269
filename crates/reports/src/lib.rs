//! What the store says, for people and for programs: summaries, comparisons, reviews, pages and exports.
//!
//! Nothing here calls a model or decides a verdict.

mod browse;
pub mod changes;
pub mod compare;
mod error;
pub mod export;
mod markdown;
pub mod pages;
mod repair_diff;
mod result;
pub mod review;
mod spreadsheet;
mod stats;
mod streamed;
pub mod summary;
pub mod wording;

pub use error::Error;
pub use repair_diff::{FieldChange, RepairDiff, TextLine, repair_diffs};
pub use result::CaseResult;
