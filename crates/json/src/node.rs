//! Reading one place in a tree.

use std::ops::Range;

use crate::location::{Location, PathStep};
use crate::number::Number;
use crate::tree::{Extent, Kind, SMALL_OBJECT, Tree, TreeSlot};

/// A place in a parsed [`Value`](crate::value::Value). Two nodes are equal when their values are: `15` equals `15.0`, and the
/// order of keys does not count.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    pub(crate) tree: &'a Tree,
    pub(crate) slot: &'a TreeSlot,
}

impl<'a> Node<'a> {
    #[inline]
    pub(crate) fn at(tree: &'a Tree, index: usize) -> Self {
        Self {
            tree,
            slot: &tree.slots[index],
        }
    }

    /// Which type of JSON this is.
    #[inline]
    pub fn kind(self) -> Kind {
        self.slot.kind
    }

    /// The type as messages name it: `str`, `int`, `float`, `bool`, `dict`, `list` or `NoneType`.
    pub fn type_name(self) -> &'static str {
        match self.kind() {
            Kind::Null => "NoneType",
            Kind::Bool => "bool",
            Kind::Number if Number(self.scalar_text()).is_written_as_integer() => "int",
            Kind::Number => "float",
            Kind::String => "str",
            Kind::Array => "list",
            Kind::Object => "dict",
        }
    }

    /// Whether this is `null`.
    #[inline]
    pub fn is_null(self) -> bool {
        self.kind() == Kind::Null
    }

    /// Whether this is a list or an object.
    #[inline]
    pub fn is_container(self) -> bool {
        matches!(self.kind(), Kind::Array | Kind::Object)
    }

    /// The truth value, if this is one.
    #[inline]
    pub fn as_bool(self) -> Option<bool> {
        (self.kind() == Kind::Bool).then_some(self.slot.content.len as usize == "true".len())
    }

    /// The text, if this is a string.
    #[inline]
    pub fn as_str(self) -> Option<&'a str> {
        (self.kind() == Kind::String).then(|| self.scalar_text())
    }

    /// The number as it was written, if this is one.
    #[inline]
    pub fn as_number(self) -> Option<Number<'a>> {
        (self.kind() == Kind::Number).then(|| Number(self.scalar_text()))
    }

    /// A string's text, or how a number, a truth value or `null` was written.
    #[inline]
    pub fn as_text(self) -> Option<&'a str> {
        (!self.is_container()).then(|| self.scalar_text())
    }

    #[inline]
    pub(crate) fn scalar_text(self) -> &'a str {
        &self.tree.text[self.slot.content.range()]
    }

    /// This member's key; empty for a list item or the root.
    #[inline]
    pub fn key(self) -> &'a str {
        &self.tree.text[self.slot.key.range()]
    }

    #[inline]
    fn child_slots(self) -> &'a [TreeSlot] {
        if self.is_container() {
            &self.tree.slots[self.slot.content.range()]
        } else {
            &[]
        }
    }

    /// A list's items or an object's members, in order. A scalar has none.
    #[inline]
    pub fn children(self) -> Children<'a> {
        Children {
            tree: self.tree,
            slots: self.child_slots().iter(),
        }
    }

    /// How many children there are.
    #[inline]
    pub fn child_count(self) -> usize {
        if self.is_container() {
            self.slot.content.len as usize
        } else {
            0
        }
    }

    /// The child at a position, in a list or an object.
    #[inline]
    pub fn child(self, position: usize) -> Option<Node<'a>> {
        self.child_slots().get(position).map(|slot| Node {
            tree: self.tree,
            slot,
        })
    }

    /// An object's member.
    #[inline]
    pub fn get(self, key: &str) -> Option<Node<'a>> {
        if self.kind() != Kind::Object {
            return None;
        }
        if self.child_count() > SMALL_OBJECT {
            return self.search(key);
        }
        self.children().find(|member| {
            member.slot.key.len as usize == key.len()
                && self.tree.bytes(member.slot.key) == key.as_bytes()
        })
    }

    #[inline(never)]
    fn search(self, key: &str) -> Option<Node<'a>> {
        let sorted = &self.tree.by_key[self.slot.content.range()];
        let found = sorted
            .binary_search_by(|&index| Node::at(self.tree, index as usize).key().cmp(key))
            .ok()?;
        Some(Node::at(self.tree, sorted[found] as usize))
    }

    /// A list's item. A negative index counts from the end.
    #[inline]
    pub fn item(self, index: i64) -> Option<Node<'a>> {
        let position = if index < 0 {
            index + self.child_count() as i64
        } else {
            index
        };
        self.child(
            usize::try_from(position)
                .ok()
                .filter(|_| self.kind() == Kind::Array)?,
        )
    }

    /// The child that one step leads to.
    pub(crate) fn step(self, step: &PathStep) -> Option<Node<'a>> {
        match step {
            PathStep::Key(key) => self.get(key),
            PathStep::Index(index) => self.item(i64::try_from(*index).ok()?),
        }
    }

    /// Visits this node and everything inside it, parents first.
    pub fn walk(self, visit: &mut impl FnMut(Node<'a>)) {
        visit(self);
        for child in self.children() {
            child.walk(visit);
        }
    }

    /// Tells this place from every other in its tree.
    #[inline]
    pub fn id(self) -> usize {
        (std::ptr::from_ref(self.slot).addr() - self.tree.slots.as_ptr().addr())
            / size_of::<TreeSlot>()
    }

    /// Tells this node's tree from every other that exists now.
    #[inline]
    pub fn tree_address(self) -> usize {
        std::ptr::from_ref(self.tree).addr()
    }

    /// The ids of everything inside this node, which are consecutive.
    pub fn inner_ids(self) -> Range<usize> {
        if !self.is_container() {
            return 0..0;
        }
        let own = self.slot.content.range();
        let first_container = self.children().find(|child| child.is_container());
        first_container.map_or(own.start, |child| child.inner_ids().start)..own.end
    }

    /// How many bytes lie between the start of this value and the end of its last scalar. Unlike [`Node::span`], it
    /// reads no text.
    #[inline]
    pub fn least_bytes(self) -> usize {
        let mut last = self;
        while let Some(slot) = last.child_slots().last() {
            last = Node {
                tree: self.tree,
                slot,
            };
        }
        last.offset() - self.offset() + last.as_text().map_or(0, str::len)
    }

    /// The byte at which this value starts in the parsed text.
    #[inline]
    pub fn offset(self) -> usize {
        self.slot.offset as usize
    }

    /// The byte at which this member's key starts; for a key with escapes, where its value does.
    pub fn key_offset(self) -> usize {
        let key_start = self.slot.key.start as usize;
        if (1..self.offset()).contains(&key_start) {
            key_start - 1
        } else {
            self.offset()
        }
    }

    /// The bytes of this value in the parsed text.
    pub fn span(self) -> Range<usize> {
        let mut rest = jiter::Jiter::new(&self.tree.text.as_bytes()[self.offset()..]);
        self.offset()..self.offset() + rest.next_skip().map_or(0, |()| rest.current_index())
    }

    /// This value's JSON exactly as it was parsed.
    pub fn source(self) -> &'a str {
        &self.tree.text[self.span()]
    }

    /// Each node on the way down to `inner`, which must lie inside this node, with its position in its parent.
    pub fn descent(self, inner: Node<'_>) -> impl Iterator<Item = (usize, Node<'a>)> {
        let target = inner.slot.offset;
        let toward = move |(_, node): &(usize, Node<'a>)| {
            let position = node
                .child_slots()
                .partition_point(|child| child.offset <= target)
                .checked_sub(1)?;
            Some((position, node.child(position)?))
        };
        std::iter::successors(Some((0, self)), toward)
    }

    /// The way from this node to `inner`, which must lie inside it.
    pub fn locate(self, inner: Node<'_>) -> Location {
        let mut parent = self;
        let steps = self.descent(inner).skip(1).map(|(position, node)| {
            let in_list = std::mem::replace(&mut parent, node).kind() == Kind::Array;
            if in_list {
                PathStep::Index(position)
            } else {
                PathStep::Key(node.key().to_owned())
            }
        });
        Location(steps.collect())
    }

    /// The node at a location, or the deepest one on the way there; and whether it arrived.
    pub fn nearest(self, location: &Location) -> (Node<'a>, bool) {
        let reached = location
            .0
            .iter()
            .try_fold(self, |node, step| node.step(step).ok_or(node));
        reached.map_or_else(|deepest| (deepest, false), |node| (node, true))
    }
}

/// A list's items or an object's members.
#[derive(Clone)]
pub struct Children<'a> {
    tree: &'a Tree,
    slots: std::slice::Iter<'a, TreeSlot>,
}

impl<'a> Iterator for Children<'a> {
    type Item = Node<'a>;

    #[inline]
    fn next(&mut self) -> Option<Node<'a>> {
        self.slots.next().map(|slot| Node {
            tree: self.tree,
            slot,
        })
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.slots.size_hint()
    }
}

impl ExactSizeIterator for Children<'_> {}

/// Room to read one string after another as a node, without allocating each time.
#[derive(Debug, Default)]
pub struct StringBuffer(Tree);

impl StringBuffer {
    /// The string as a node.
    pub fn hold(&mut self, string: &str) -> Node<'_> {
        let Self(tree) = self;
        string.clone_into(&mut tree.text);
        tree.slots.clear();
        tree.slots.push(TreeSlot {
            key: Extent::default(),
            content: Extent::new(0, string.len()),
            offset: 0,
            kind: Kind::String,
        });
        Node::at(tree, 0)
    }
}
