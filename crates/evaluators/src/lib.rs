//! The checks: whether a usable reply is a good answer, how good, and which fields differ.
//!
//! Nothing here knows of models or storage. A check that needs a call says which, and is handed the response.
//!
//! ```
//! use evaluators::{Evaluation, Grading, Submission};
//! use json::Value;
//!
//! let check = Grading::default().check(&Value::parse(r#""Paris""#)?)?;
//! let Evaluation::Graded(grade) = check.evaluate(&Submission::new(Some("Lyon"), None)) else { panic!() };
//! assert_eq!(grade.failure_reason(), Some("Expected 'Paris', but got 'Lyon'"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod answer;
mod audit;
mod check;
mod checks;
mod comparer;
mod difference;
mod findings;
mod grade;
mod grading;
mod methods;
mod near_miss;
mod one_of;
mod options;
mod reading;
mod searching;

pub use audit::{GradingAudit, Measure, Minimum};
pub use check::{Check, Evaluator, Submission};
pub use checks::{CaseFacts, CheckDefinition, CommandRequest, CommandResponse};
pub use difference::Difference;
pub use findings::diff;
pub use grade::{ClassPair, Counts, Evaluation, FieldGrade, Grade, Mark};
pub use grading::Grading;
pub use methods::Method;
pub use options::FieldOptions;
