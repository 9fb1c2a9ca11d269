//! JSON with keys in order and numbers exact, parsed once into a tree that every layer reads.
//!
//! A [`Value`] owns a tree and is cheap to clone. A [`Node`] is a borrowed place in one.

mod de;
mod equality;
mod location;
mod node;
mod number;
mod parse;
mod tree;
mod value;
mod write;

pub use de::from_node;
pub use location::{Location, Step};
pub use node::{Children, Kind, Node};
pub use number::Number;
pub use parse::{SyntaxCause, SyntaxError};
pub(crate) use tree::Tree;
pub use value::Value;
pub use write::quote;
