//! The Jinja that rules and prompts share: strict about what is undefined, and reading JSON in place.
//!
//! No type of `minijinja` leaves this crate, and nothing here knows of guards or cases.

mod arithmetic;
mod attributes;
mod environment;
mod error;
mod functions;
mod objects;
mod reads;
mod requirement;
mod template;
mod variables;

pub use error::{EvaluationError, MOST_STEPS};
pub use objects::NamedValues;
pub use requirement::Requirement;
pub use template::Template;
pub use variables::{Variable, Variables};
