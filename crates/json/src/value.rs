//! The owned JSON value.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize};

use crate::de::VERBATIM;
use crate::error::Invalid;
use crate::limits;
use crate::node::Node;
use crate::parse::{SyntaxError, parse};
use crate::tree::Tree;

/// How many levels our own formats may add around a value that was within the limit.
const ENVELOPE_DEPTH: usize = 32;

/// An owned, immutable JSON value with its keys in order and its numbers exact. A clone shares the tree.
///
/// ```
/// let value = json::Value::parse(r#"{"id": 12345678901234567890123, "price": 1.10}"#)?;
/// assert_eq!(value.to_string(), r#"{"id":12345678901234567890123,"price":1.10}"#);
/// assert_eq!(value.node().get("price").and_then(|price| price.as_text()), Some("1.10"));
/// # Ok::<(), json::SyntaxError>(())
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
        Node::at(&self.tree, self.id)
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

    /// A copy that does not keep the rest of a larger tree alive.
    pub fn detached(&self) -> Value {
        if self.id + 1 == self.tree.slots.len() {
            return self.clone();
        }
        Self::parse_envelope(self.node().source()).unwrap_or_else(|_| self.clone())
    }

    /// An object's member as a value of its own.
    pub fn get(&self, key: &str) -> Option<Value> {
        self.node().get(key).map(|member| self.part(member))
    }

    /// The node with this [`Node::id`].
    pub fn by_id(&self, id: usize) -> Node<'_> {
        Node::at(&self.tree, id)
    }

    /// Reads the value as a Rust type.
    pub fn to<'a, T: Deserialize<'a>>(&'a self) -> Result<T, Invalid> {
        crate::de::from_node(self.node())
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

/// Works with [`from_node`](crate::from_node) and with serde_json: both can hand over a value's own text.
impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Verbatim;

        impl<'de> serde::de::Visitor<'de> for Verbatim {
            type Value = Value;

            fn expecting(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                out.write_str("any JSON value")
            }

            fn visit_str<E: serde::de::Error>(self, json: &str) -> Result<Value, E> {
                Value::parse_envelope(json).map_err(E::custom)
            }

            fn visit_newtype_struct<D: Deserializer<'de>>(
                self,
                inner: D,
            ) -> Result<Value, D::Error> {
                self.visit_str(Box::<serde_json::value::RawValue>::deserialize(inner)?.get())
            }
        }

        deserializer.deserialize_newtype_struct(VERBATIM, Verbatim)
    }
}
