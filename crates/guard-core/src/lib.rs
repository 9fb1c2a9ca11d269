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
mod defaults;
mod definition;
mod documents;
mod evidence;
mod fault;
mod guard;
mod guard_id;
mod layer;
pub mod limits;
mod listing;
mod located;
mod parse;
mod quotes;
pub mod rules;
mod schema;
mod selection;
mod tools;
mod verdict;
mod wrapper;

pub use ::json::{Invalid, LoadError};
pub use chat::ToolCall;
pub use definition::guard_file_schema;
pub use documents::{Document, DocumentPool, Documents, MissingDocuments};
pub use evidence::Citation;
pub use fault::{FaultKind, Violation};
pub use guard::{
    Coverage, Demand, ExampleOutcome, Guard, SavedGuard, TestReport, UnreachedRow,
    validate_json_schema,
};
pub use guard_id::{ENGINE_REVISION, GuardId};
pub use layer::{Layer, LayerStatus, Layers};
pub use located::Located;
pub use schema::schema_of;
pub use verdict::{FailureType, GuardrailResult, GuardrailType};
pub use wrapper::{after_reasoning, names_reasoning_tag};

/// The JSON that guards read, which keeps the order of keys and the digits of numbers.
pub mod json {
    pub use ::json::{Kind, Node, SyntaxError, Value};
}
