//! The checks: whether a usable reply is a good answer, and which fields differ.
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

mod check;
mod diff;
mod fields;
mod grade;
mod grading;
mod methods;

pub use check::{Check, Evaluator, Submission};
pub use diff::{Difference, diff};
pub use grade::{Evaluation, Grade, Mark};
pub use grading::Grading;
pub use methods::Method;
