//! JSON equality, and a hash that agrees with it.

use std::hash::{DefaultHasher, Hash, Hasher};

use crate::node::Node;
use crate::number::Number;
use crate::tree::Kind;

impl PartialEq for Node<'_> {
    fn eq(&self, other: &Self) -> bool {
        if self.kind() != other.kind() || self.child_count() != other.child_count() {
            return false;
        }
        match self.kind() {
            Kind::Array => self.children().eq(other.children()),
            Kind::Object => self
                .children()
                .all(|member| other.get(member.key()) == Some(member)),
            Kind::Number => self.as_number() == other.as_number(),
            _ => self.scalar_text() == other.scalar_text(),
        }
    }
}

impl Eq for Node<'_> {}

impl Hash for Node<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.kind(), self.child_count()).hash(state);
        match self.kind() {
            Kind::Array => {
                for item in self.children() {
                    item.hash(state);
                }
            }
            Kind::Object => {
                let member_hash = |member: Node<'_>| {
                    let mut hasher = DefaultHasher::new();
                    (member.key(), member).hash(&mut hasher);
                    hasher.finish()
                };
                // A sum, since the order of keys must not count.
                self.children()
                    .map(member_hash)
                    .fold(0, u64::wrapping_add)
                    .hash(state);
            }
            Kind::Number => self.as_number().hash(state),
            _ => self.scalar_text().hash(state),
        }
    }
}

/// Exact, though serde_json may have rounded its side.
impl PartialEq<serde_json::Value> for Node<'_> {
    fn eq(&self, other: &serde_json::Value) -> bool {
        use serde_json::Value::*;
        match other {
            Null => self.is_null(),
            Bool(truth) => self.as_bool() == Some(*truth),
            String(text) => self.as_str() == Some(text),
            Number(number) => self
                .as_number()
                .is_some_and(|own| own == self::Number(&number.to_string())),
            Array(items) => {
                self.kind() == Kind::Array
                    && self.child_count() == items.len()
                    && self.children().zip(items).all(|(own, item)| own == *item)
            }
            Object(members) => {
                self.kind() == Kind::Object
                    && self.child_count() == members.len()
                    && self
                        .children()
                        .all(|own| members.get(own.key()).is_some_and(|member| own == *member))
            }
        }
    }
}
