//! The part of the documents that may support a claim.

use std::collections::HashSet;
use std::ops::Range;

use json::Kind;

use super::index::{Fact, Origin, Place};
use crate::Documents;
use crate::evidence::Landing;

/// The records that some citations point into: each cited value, the object nearest round it, and the plain fields of
/// that object's ancestors.
#[derive(Default)]
pub(super) struct Cited {
    /// The ids inside the records, by document, in order and without overlaps.
    inside: Vec<(u32, Range<u32>)>,
    /// The records themselves, and everything on the way down to them.
    around: HashSet<(u32, u32)>,
}

impl Cited {
    pub(super) fn new(landings: &[Landing<'_>], documents: &Documents) -> Self {
        let mut cited = Self::default();
        for landing in landings {
            let (document, root) = (
                landing.document as u32,
                documents.list()[landing.document].value.node(),
            );
            let mut record = landing.place;
            for (_, node) in root.descent(landing.place) {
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

    fn is_inside(&self, Place { document, node, .. }: Place) -> bool {
        let after = self
            .inside
            .partition_point(|(own, ids)| (*own, ids.start) <= (document, node));
        self.inside[..after]
            .last()
            .is_some_and(|(own, ids)| *own == document && ids.contains(&node))
    }

    pub(super) fn holds(&self, place: Place) -> bool {
        self.is_inside(place) || self.around.contains(&(place.document, place.parent))
    }

    /// A sum or a mean is in scope if its list is, or if anything in that list is cited.
    pub(super) fn holds_fact(&self, fact: &Fact) -> bool {
        match fact.origin {
            Origin::Field | Origin::Text => self.holds(fact.place),
            _ => {
                self.is_inside(fact.place)
                    || self
                        .around
                        .contains(&(fact.place.document, fact.place.node))
            }
        }
    }
}
