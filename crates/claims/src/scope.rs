//! The part of the documents that may support a claim.

use std::collections::HashSet;
use std::ops::Range;

use json::{Kind, Node};

use crate::index::{DocumentPlace, Fact, FactOrigin};

/// The records that some citations point into: each cited value, the object nearest round it, and the plain fields of
/// that object's ancestors.
#[derive(Default)]
pub struct CitedRecords {
    /// The ids inside the records, by document, in order and without overlaps.
    inside: Vec<(u32, Range<u32>)>,
    /// The records themselves, and everything on the way down to them.
    around: HashSet<(u32, u32)>,
}

impl CitedRecords {
    /// Each citation is its document's number in the index, that document's root, and the place that it points to.
    pub fn new<'a>(citations: impl IntoIterator<Item = (u32, Node<'a>, Node<'a>)>) -> Self {
        let mut cited = Self::default();
        for (document, root, place) in citations {
            let mut record = place;
            for (_, node) in root.descent(place) {
                cited.around.insert((document, node.id() as u32));
                record = if node.kind() == Kind::Object {
                    node
                } else {
                    record
                };
            }
            let ids = record.inner_ids();
            cited
                .inside
                .push((document, ids.start as u32..ids.end as u32));
        }
        cited
            .inside
            .sort_by_key(|(document, ids)| (*document, ids.start, std::cmp::Reverse(ids.end)));
        cited
            .inside
            .dedup_by(|(document, ids), (outer_document, outer)| {
                document == outer_document && ids.end <= outer.end
            });
        cited
    }

    fn is_inside(&self, DocumentPlace { document, node, .. }: DocumentPlace) -> bool {
        let after = self
            .inside
            .partition_point(|(own, ids)| (*own, ids.start) <= (document, node));
        self.inside[..after]
            .last()
            .is_some_and(|(own, ids)| *own == document && ids.contains(&node))
    }

    pub(crate) fn holds(&self, place: DocumentPlace) -> bool {
        self.is_inside(place) || self.around.contains(&(place.document, place.parent))
    }

    /// A sum or a mean is in scope if its list is, or if anything in that list is cited.
    pub(crate) fn holds_fact(&self, fact: &Fact) -> bool {
        match fact.origin {
            FactOrigin::Field | FactOrigin::Text => self.holds(fact.place),
            _ => {
                self.is_inside(fact.place)
                    || self
                        .around
                        .contains(&(fact.place.document, fact.place.node))
            }
        }
    }
}
