//! The storage behind a value: one text, and one flat list of slots that point into it.

use std::ops::Range;

/// Objects with more keys than this are searched through [`Tree::by_key`].
pub(crate) const SMALL_OBJECT: usize = 16;

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Extent {
    pub start: u32,
    pub len: u32,
}

impl Extent {
    /// No text is longer than `limits::FILE_BYTES`, so offsets fit.
    #[inline]
    pub(crate) fn new(start: usize, len: usize) -> Self {
        Self {
            start: start as u32,
            len: len as u32,
        }
    }

    #[inline]
    pub(crate) fn range(self) -> Range<usize> {
        self.start as usize..self.start as usize + self.len as usize
    }
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct TreeSlot {
    /// The member's key in the text; empty in a list.
    pub key: Extent,
    /// A scalar's bytes in the text, or a container's children among the slots.
    pub content: Extent,
    /// Where the value starts in the source.
    pub offset: u32,
    pub kind: Kind,
}

#[derive(Debug, Default)]
pub(crate) struct Tree {
    /// The source, followed by the decoded form of each string that has escapes.
    pub(crate) text: String,
    /// Siblings are adjacent and follow all of their descendants, so the root is last.
    pub(crate) slots: Vec<TreeSlot>,
    /// Beside the members of each large object: their slot numbers in the order of their keys.
    pub(crate) by_key: Vec<u32>,
}

impl Tree {
    #[inline]
    pub(crate) fn bytes(&self, extent: Extent) -> &[u8] {
        &self.text.as_bytes()[extent.range()]
    }
}

/// The six types of JSON.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Kind {
    Null,
    Bool,
    Number,
    String,
    Array,
    Object,
}
