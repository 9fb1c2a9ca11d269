//! JSON with keys in order and numbers exact, parsed once into a tree that every layer reads.
//!
//! A [`Value`] owns a tree and is cheap to clone. A [`Node`] is a borrowed place in one. Nothing here knows of guards.

mod builder;
mod cache;
mod de;
mod equality;
mod error;
pub mod files;
pub mod limits;
mod location;
mod map;
mod node;
mod number;
mod parse;
pub mod path;
pub mod pointer;
mod surrogates;
mod tree;
mod value;
mod write;

pub use builder::ObjectBuilder;
pub use cache::Cache;
pub use de::{from_node, present};
pub use error::{Invalid, LoadError, Within};
pub use location::{Location, PathStep};
pub use map::Map;
pub use node::{Children, Node, StringBuffer};
pub use number::Number;
pub use parse::{SyntaxCause, SyntaxError};
pub use path::JsonPath;
pub use surrogates::spell_out_lone_surrogates;
pub use tree::Kind;
pub use value::Value;
pub use write::quote;
