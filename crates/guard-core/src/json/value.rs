//! The owned JSON value.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Node, SyntaxError, Tree, parse::parse};
use crate::{Invalid, limits};

/// How many levels our own formats may add around a value that was within the limit.
const ENVELOPE_DEPTH: usize = 32;

/// An owned, immutable JSON value with its keys in order and its numbers exact. A clone shares the tree.
///
/// ```
/// let value = guard_core::json::Value::parse(r#"{"id": 12345678901234567890123, "price": 1.10}"#)?;
/// assert_eq!(value.to_string(), r#"{"id":12345678901234567890123,"price":1.10}"#);
/// assert_eq!(value.node().get("price").and_then(|price| price.as_text()), Some("1.10"));
/// # Ok::<(), guard_core::json::SyntaxError>(())
/// ```
#[derive(Clone)]
pub struct Value {
    tree: Arc<Tree>,
    id: usize,
}

impl Value {
    /// Parses exactly one RFC 8259 value. A repeated key, half a surrogate pair and an overflowing exponent are errors.
    pub fn parse(text: &str) -> Result<Self, SyntaxError> {
        parse(text, limits::DEPTH).map(Self::from_tree)
    }

    /// Parses a record that wraps values, and so may nest a little deeper than any of them.
    pub fn parse_envelope(text: &str) -> Result<Self, SyntaxError> {
        parse(text, limits::DEPTH + ENVELOPE_DEPTH).map(Self::from_tree)
    }

    fn from_tree(tree: Tree) -> Self {
        Self {
            id: tree.slots.len() - 1,
            tree: Arc::new(tree),
        }
    }

    /// The JSON form of any Rust value.
    pub fn of(value: &impl Serialize) -> Result<Self, Invalid> {
        Self::parse_envelope(&serde_json::to_string(value).map_err(Invalid::new)?)
            .map_err(Invalid::new)
    }

    /// A string, such as a plain-text document.
    pub fn string(text: &str) -> Result<Self, Invalid> {
        Self::of(&text)
    }

    /// The root, to read from.
    #[inline]
    pub fn node(&self) -> Node<'_> {
        self.tree.node(self.id)
    }

    /// A part of this value as a value of its own, without a copy. `inner` must come from [`Value::node`].
    pub fn part(&self, inner: Node<'_>) -> Value {
        assert!(
            std::ptr::eq(inner.tree, &*self.tree),
            "the node belongs to another value"
        );
        Self {
            tree: Arc::clone(&self.tree),
            id: inner.id(),
        }
    }

    /// An object's member as a value of its own.
    pub fn get(&self, key: &str) -> Option<Value> {
        self.node().get(key).map(|member| self.part(member))
    }

    /// The node with this [`Node::id`].
    pub(crate) fn by_id(&self, id: usize) -> Node<'_> {
        self.tree.node(id)
    }

    /// Reads the value as a Rust type.
    pub fn to<'a, T: Deserialize<'a>>(&'a self) -> Result<T, Invalid> {
        super::from_node(self.node())
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        self.node() == other.node()
    }
}

impl Eq for Value {}

/// Compact JSON; `{:#}` indents it.
impl fmt::Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.node().fmt(out)
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{self}")
    }
}

impl Serialize for Value {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.node().serialize(serializer)
    }
}

impl schemars::JsonSchema for Value {
    fn schema_name() -> Cow<'static, str> {
        "AnyValue".into()
    }

    fn inline_schema() -> bool {
        true
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        true.into()
    }
}
