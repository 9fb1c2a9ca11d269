//! Lets the schema engine read our tree in place.

use std::borrow::Cow;
use std::collections::HashSet;

use json::{Children, Kind, Node, Number, StringBuffer};
use jsonschema::JsonType;
use jsonschema::json::{Json, NodeIdentity};
use jsonschema_value::LazyInstance;

use super::budget::{self, spend};

/// How many bytes of a string a keyword may read for one step.
const BYTES_PER_STEP: usize = 8;

/// Whether the engine made this error after lists had begun to end early.
pub(super) fn is_doubtful(error: &jsonschema::ValidationError<'_>) -> bool {
    error.instance().is_boolean()
}

#[derive(Debug)]
pub(crate) struct OurTree;

impl Json for OurTree {
    type Node<'a> = Node<'a>;
    type PreparedKey = Box<str>;
    type StringBuffer = StringBuffer;

    const KEYS_PER_LOOKUP: usize = 4;
    const ACYCLIC: bool = true;

    fn prepare_key(key: &str) -> Box<str> {
        key.into()
    }

    fn with_string_node<T>(
        buffer: &mut StringBuffer,
        string: &str,
        read: impl FnOnce(Node<'_>) -> T,
    ) -> T {
        read(buffer.hold(string))
    }
}

impl<'a> jsonschema::json::Node<'a, OurTree> for Node<'a> {
    type Object = Self;
    type Array = Self;
    type Number = OurNumber<'a>;

    #[inline]
    fn as_object(&self) -> Option<Self> {
        spend(1);
        (self.kind() == Kind::Object).then_some(*self)
    }

    #[inline]
    fn as_array(&self) -> Option<Self> {
        spend(1);
        (self.kind() == Kind::Array).then_some(*self)
    }

    #[inline]
    fn as_string(&self) -> Option<Cow<'a, str>> {
        let text = self.as_str();
        spend(1 + text.map_or(0, str::len) / BYTES_PER_STEP);
        text.map(Cow::Borrowed)
    }

    #[inline]
    fn as_number(&self) -> Option<OurNumber<'a>> {
        let number = Node::as_number(*self);
        spend(number.map_or(1, |number| number.as_str().len()));
        number.map(OurNumber)
    }

    #[inline]
    fn as_boolean(&self) -> Option<bool> {
        spend(1);
        self.as_bool()
    }

    #[inline]
    fn is_null(&self) -> bool {
        spend(1);
        Node::is_null(*self)
    }

    #[inline]
    fn json_type(&self) -> JsonType {
        spend(1);
        match self.kind() {
            Kind::Null => JsonType::Null,
            Kind::Bool => JsonType::Boolean,
            Kind::Number => JsonType::Number,
            Kind::String => JsonType::String,
            Kind::Array => JsonType::Array,
            Kind::Object => JsonType::Object,
        }
    }

    #[inline]
    fn equals_value(&self, expected: &serde_json::Value) -> bool {
        spend(1 + self.child_count());
        self == expected
    }

    fn to_value(&self) -> Cow<'a, serde_json::Value> {
        spend(1 + self.least_bytes());
        Cow::Owned(serde_json::Value::from(*self))
    }

    /// Our messages read the tree, and a copy of a large object for each of its errors would be quadratic.
    /// Only a string is kept: `propertyNames` reports a key, which has no place in the tree. A truth value marks the
    /// error for [`is_doubtful`].
    fn lazy_value(&self) -> LazyInstance<'a> {
        budget::count_error();
        if budget::has_enough_errors() {
            return LazyInstance::Ready(Cow::Owned(true.into()));
        }
        LazyInstance::Ready(Cow::Owned(self.as_str().map(words::clip).into()))
    }

    #[inline]
    fn identity(&self) -> Option<NodeIdentity> {
        spend(1);
        Some(NodeIdentity::tagged(
            self.tree_address(),
            self.offset() as u32,
        ))
    }
}

impl<'a> jsonschema::json::Object<'a, OurTree> for Node<'a> {
    type Node = Self;
    type MemberName = &'a str;
    type MembersIter = ObjectMembers<'a>;

    #[inline]
    fn len(&self) -> usize {
        self.child_count()
    }

    #[inline]
    fn get(&self, key: &Box<str>) -> Option<Self> {
        Node::get(*self, key)
    }

    #[inline]
    fn members(&self) -> ObjectMembers<'a> {
        ObjectMembers(Items::of(*self))
    }
}

/// A node's children, as far as the engine may see them.
pub(crate) struct Items<'a>(Children<'a>);

impl<'a> Items<'a> {
    #[inline]
    fn of(node: Node<'a>) -> Self {
        spend(node.child_count());
        Self(node.children())
    }
}

impl<'a> Iterator for Items<'a> {
    type Item = Node<'a>;

    #[inline]
    fn next(&mut self) -> Option<Node<'a>> {
        if budget::has_enough_errors() {
            None
        } else {
            self.0.next()
        }
    }
}

pub(crate) struct ObjectMembers<'a>(Items<'a>);

impl<'a> Iterator for ObjectMembers<'a> {
    type Item = (&'a str, Node<'a>);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        self.0.next().map(|member| (member.key(), member))
    }
}

impl<'a> jsonschema::json::Array<'a, OurTree> for Node<'a> {
    type Node = Self;
    type ElementsIter = Items<'a>;

    #[inline]
    fn len(&self) -> usize {
        self.child_count()
    }

    #[inline]
    fn elements(&self) -> Self::ElementsIter {
        Items::of(*self)
    }

    /// The engine's own comparison goes through floats, and would take two long ids for the same.
    fn is_unique(&self) -> bool {
        spend(self.least_bytes());
        let mut seen = HashSet::with_capacity(self.child_count());
        self.children().all(|item| seen.insert(item))
    }
}

pub(crate) struct OurNumber<'a>(Number<'a>);

impl jsonschema::json::JsonNumber for OurNumber<'_> {
    fn as_u64(&self) -> Option<u64> {
        self.0.as_i128()?.try_into().ok()
    }

    fn as_i64(&self) -> Option<i64> {
        self.0.as_i128()?.try_into().ok()
    }

    fn as_f64(&self) -> Option<f64> {
        Some(self.0.as_f64())
    }

    fn as_str(&self) -> Cow<'_, str> {
        Cow::Borrowed(self.0.as_str())
    }

    fn to_number(&self) -> Cow<'_, serde_json::Number> {
        Cow::Owned(self.0.into())
    }

    fn is_integer(&self) -> bool {
        self.0.is_integer()
    }

    fn is_written_as_integer(&self) -> bool {
        self.0.is_written_as_integer()
    }
}
