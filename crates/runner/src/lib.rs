//! Sends cases to models, repairs blocked replies, grades them, and keeps every attempt.
//!
//! This crate never edits a reply and never decides whether one is valid: `guard-core` and `evaluators` do. It knows
//! nothing of terminals or of serving HTTP.
//!
//! [`Ask`] is one guarded call from a program. [`suite::Suite`] and [`run::Runner`] run a whole suite into a [`Store`].

mod ask;
mod attempt;
pub mod browse;
mod case;
pub mod compare;
mod error;
pub mod export;
mod history;
pub mod import;
mod outcome;
mod parallel;
mod plan;
pub mod records;
mod repair_diff;
mod result;
pub mod revalidate;
pub mod review;
pub mod run;
pub mod stats;
mod store;
pub mod suite;
pub mod summary;

pub use ask::{Answer, Ask, AskError};
pub use attempt::Attempt;
pub use case::{Case, ChatDemands};
pub use error::Error;
pub use history::{History, Judge, Step, Turn};
pub use outcome::{Change, Failure, Outcome, Spend, State};
pub use plan::{Condition, Kind, Plan, Run};
pub use repair_diff::{FieldChange, RepairDiff, TextLine};
pub use result::CaseResult;
pub use store::{Place, Record, Row, Store};

/// The version that each run records.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Has `cargo test` compile and run the manual's Rust.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/library.md")]
struct LibraryPage;
