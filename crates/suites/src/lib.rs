//! Suite, case and log files in; runs in the store out. It runs, resumes, imports, revalidates and records.
//!
//! It knows nothing of terminals or of serving HTTP. The loop is `runner`'s, and the figures are those of `reports`.

mod check_command;
mod error;
pub mod import;
pub mod labelling;
mod parallel;
pub mod records;
mod revalidate;
pub mod run;
pub mod suite;
mod traffic;

pub use error::Error;
pub use revalidate::revalidate;
pub use traffic::{Exchange, TrafficRecorder};
