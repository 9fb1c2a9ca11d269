//! Pairs the members of two objects by their keys.

use std::collections::HashMap;

use json::Node;
use words::composed;

use super::{Comparer, Pair};
use crate::answer::{Expected, ExpectedForm};

impl<'a> Comparer<'a> {
    /// Visits the expected members, and then the reply's others. What may be left out or added is passed over.
    #[inline]
    pub(crate) fn pair_members(
        &self,
        object: &'a Expected,
        members: &'a [Expected],
        given: Node<'a>,
        mut visit: impl FnMut(Pair<'a>),
    ) {
        let expected_node = self.key.node(object);
        let mut given_members = Members::of(given);
        let mut paired = 0;
        for (position, member) in members.iter().enumerate() {
            let key = self.key.node(member).key();
            let in_the_same_position = given.child(position).filter(|child| child.key() == key);
            match in_the_same_position.or_else(|| given_members.counterpart(key, expected_node)) {
                Some(child) => {
                    paired += 1;
                    visit(Pair::Both(member, child));
                }
                None if self.may_be_absent(member) => {}
                None => visit(Pair::Omitted(member)),
            }
        }
        if self.key.terms.subset || paired == given.child_count() {
            return;
        }
        let mut expected_members = Members::of(expected_node);
        for child in given.children() {
            let stands_for_absent = child.is_null()
                && (self.key.terms.missing_is_null
                    || self.forced_keys.iter().any(|key| key == child.key()));
            if !stands_for_absent && expected_members.counterpart(child.key(), given).is_none() {
                visit(Pair::Invented(child));
            }
        }
    }

    pub(crate) fn may_be_absent(&self, member: &Expected) -> bool {
        let is_null = |place: &Expected| self.key.node(place).is_null();
        match &member.form {
            ExpectedForm::OneOf(choices) => choices
                .iter()
                .any(|choice| is_null(choice) || self.may_be_absent(choice)),
            _ => self.key.terms.missing_is_null && is_null(member),
        }
    }
}

/// An object whose keys are also found under another Unicode spelling.
struct Members<'a> {
    object: Node<'a>,
    /// Made when a key is first missed.
    by_composed_key: Option<HashMap<String, Node<'a>>>,
}

impl<'a> Members<'a> {
    fn of(object: Node<'a>) -> Self {
        Self {
            object,
            by_composed_key: None,
        }
    }

    /// The member that answers to a key of `other`.
    fn counterpart(&mut self, key: &str, other: Node<'_>) -> Option<Node<'a>> {
        let same = self.object.get(key);
        if same.is_some() || key.is_ascii() {
            return same;
        }
        // A member that `other` has under its very key is taken already.
        let unpaired = self
            .object
            .children()
            .filter(|member| other.get(member.key()).is_none());
        let by_composed_key = self.by_composed_key.get_or_insert_with(|| {
            unpaired
                .map(|member| (composed(member.key()).into_owned(), member))
                .collect()
        });
        by_composed_key.get(&*composed(key)).copied()
    }
}
