//! Judges one reply of a language model in layers: parse, schema, evidence, rules, claims.
//!
//! The same guard, documents and reply always give the same verdict. Nothing here touches the network, a clock or a
//! model, and only loading reads files. A bad reply is a verdict; only a bad guard or missing documents is an `Err`.
//!
//! ```
//! use guard_core::{Documents, Guard};
//!
//! #[derive(serde::Deserialize, schemars::JsonSchema)]
//! struct Sum {
//!     answer: i64,
//! }
//!
//! let guard = Guard::for_type::<Sum>()?;
//! let verdict = guard.check(r#"{"answer": "15"}"#, &Documents::new())?;
//! assert_eq!(verdict.failure_reason.as_deref(), Some("Key 'answer' must be integer, but got str"));
//!
//! let sum: Sum = guard.check(r#"{"answer": 15}"#, &Documents::new())?.output()?;
//! assert_eq!(sum.answer, 15);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod builtin;
mod claims_layer;
pub mod definition;
mod documents;
mod evidence;
pub mod examples;
mod fault;
mod guard;
pub mod limits;
mod listing;
mod load;
mod parse;
mod quotes;
pub mod rules;
mod schema;
mod selections;
mod tools;
mod verdict;

pub use ::json::{Invalid, LoadError};
pub use documents::{Document, DocumentPool, Documents, MissingDocuments};
pub use evidence::Cited;
pub use fault::FaultKind;
pub use guard::{Guard, validate_json_schema};
pub use parse::{Located, after_reasoning};
pub use schema::schema_of;
pub use selections::Coverage;
pub use tools::ToolCall;
pub use verdict::{
    FailureType, GuardId, GuardrailResult, GuardrailType, Layer, LayerStatus, Layers, Violation,
};

/// The JSON that guards read, which keeps the order of keys and the digits of numbers.
pub mod json {
    pub use ::json::{Kind, Node, SyntaxError, Value};
}
