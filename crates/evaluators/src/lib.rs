//! Decides whether a usable reply is the right answer, and says which fields differ.
//!
//! Nothing here knows of models or storage.
//!
//! ```
//! use evaluators::{Grader, Grading};
//! use json::Value;
//!
//! let grader = Grader::new(&Grading::default(), &Value::parse(r#"{"answer": 15}"#)?)?;
//! let grade = grader.grade(r#"{"answer": 16}"#, None);
//! assert_eq!(grade.failure_reason.as_deref(), Some("Expected key 'answer' to be '15', but got '16'"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod diff;
mod fields;
mod grader;
mod grading;

pub use diff::{Difference, diff};
pub use grader::{Grade, Grader};
pub use grading::{Grading, Method};
