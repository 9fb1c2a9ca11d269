//! Lets the schema engine read our tree in place.

use std::borrow::Cow;
use std::cell::Cell;
use std::collections::HashSet;

use jsonschema::JsonType;
use jsonschema::json::{self, Json, NodeIdentity};
use jsonschema_value::LazyInstance;

use crate::json::{Kind, Node, Number, Tree};

thread_local! {
    /// How many more errors the engine may make before it is stopped.
    static ERRORS_LEFT: Cell<usize> = const { Cell::new(usize::MAX) };
}

/// Runs `collect`, unless the engine makes more than `allowed` errors in it.
///
/// The engine explains every branch of every union, which is exponential in a recursive schema, and it cannot be
/// cancelled. So once the errors run out, lists and objects stop opening, and it unwinds.
pub(super) fn within_errors<T>(allowed: usize, collect: impl FnOnce() -> T) -> Option<T> {
    struct Restore;

    impl Drop for Restore {
        fn drop(&mut self) {
            ERRORS_LEFT.set(usize::MAX);
        }
    }

    let _restore = Restore;
    ERRORS_LEFT.set(allowed);
    Some(collect()).filter(|_| ERRORS_LEFT.get() > 0)
}

#[derive(Debug)]
pub(crate) struct OurTree;

impl Json for OurTree {
    type Node<'a> = Node<'a>;
    type PreparedKey = Box<str>;
    type StringBuffer = Tree;

    const KEYS_PER_LOOKUP: usize = 4;
    const ACYCLIC: bool = true;

    fn prepare_key(key: &str) -> Box<str> {
        key.into()
    }

    fn with_string_node<T>(buffer: &mut Tree, string: &str, read: impl FnOnce(Node<'_>) -> T) -> T {
        read(buffer.hold_string(string))
    }
}

impl<'a> json::Node<'a, OurTree> for Node<'a> {
    type Object = Self;
    type Array = Self;
    type Number = Number<'a>;

    #[inline]
    fn as_object(&self) -> Option<Self> {
        Some(*self).filter(|node| node.kind() == Kind::Object && ERRORS_LEFT.get() > 0)
    }

    #[inline]
    fn as_array(&self) -> Option<Self> {
        Some(*self).filter(|node| node.kind() == Kind::Array && ERRORS_LEFT.get() > 0)
    }

    #[inline]
    fn as_string(&self) -> Option<Cow<'a, str>> {
        self.as_str().map(Cow::Borrowed)
    }

    #[inline]
    fn as_number(&self) -> Option<Number<'a>> {
        Node::as_number(*self)
    }

    #[inline]
    fn as_boolean(&self) -> Option<bool> {
        self.as_bool()
    }

    #[inline]
    fn is_null(&self) -> bool {
        Node::is_null(*self)
    }

    #[inline]
    fn json_type(&self) -> JsonType {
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
        self.equals_serde(expected)
    }

    fn to_value(&self) -> Cow<'a, serde_json::Value> {
        Cow::Owned(self.to_serde())
    }

    /// Our messages read the tree, and a copy of a large object for each of its errors would be quadratic.
    /// Only a string is kept: `propertyNames` reports a key, which has no place in the tree.
    fn lazy_value(&self) -> LazyInstance<'a> {
        ERRORS_LEFT.set(ERRORS_LEFT.get().saturating_sub(1));
        LazyInstance::Ready(Cow::Owned(self.as_str().map(crate::words::clip).into()))
    }

    #[inline]
    fn identity(&self) -> Option<NodeIdentity> {
        Some(NodeIdentity::tagged(std::ptr::from_ref(self.tree()).addr(), self.offset() as u32))
    }
}

impl<'a> json::Object<'a, OurTree> for Node<'a> {
    type Node = Self;
    type MemberName = &'a str;
    type MembersIter = Members<'a>;

    #[inline]
    fn len(&self) -> usize {
        self.child_count()
    }

    #[inline]
    fn get(&self, key: &Box<str>) -> Option<Self> {
        Node::get(*self, key)
    }

    #[inline]
    fn members(&self) -> Members<'a> {
        Members(self.children())
    }
}

pub(crate) struct Members<'a>(crate::json::Children<'a>);

impl<'a> Iterator for Members<'a> {
    type Item = (&'a str, Node<'a>);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        self.0.next().map(|member| (member.key(), member))
    }
}

impl<'a> json::Array<'a, OurTree> for Node<'a> {
    type Node = Self;
    type ElementsIter = crate::json::Children<'a>;

    #[inline]
    fn len(&self) -> usize {
        self.child_count()
    }

    #[inline]
    fn elements(&self) -> Self::ElementsIter {
        self.children()
    }

    /// The engine's own comparison goes through floats, and would take two long ids for the same.
    fn is_unique(&self) -> bool {
        let mut seen = HashSet::with_capacity(self.child_count());
        self.children().all(|item| seen.insert(item))
    }
}

impl json::JsonNumber for Number<'_> {
    fn as_u64(&self) -> Option<u64> {
        self.as_i128()?.try_into().ok()
    }

    fn as_i64(&self) -> Option<i64> {
        self.as_i128()?.try_into().ok()
    }

    fn as_f64(&self) -> Option<f64> {
        Some(Number::as_f64(*self))
    }

    fn as_str(&self) -> Cow<'_, str> {
        Cow::Borrowed(Number::as_str(*self))
    }

    fn to_number(&self) -> Cow<'_, serde_json::Number> {
        Cow::Owned(self.to_serde())
    }

    fn is_integer(&self) -> bool {
        Number::is_integer(*self)
    }

    fn is_written_as_integer(&self) -> bool {
        Number::is_written_as_integer(*self)
    }
}
