//! Pairs the items of a list whose order does not count.

use std::hash::{Hash, Hasher};

use json::{Kind, Node};
use rustc_hash::{FxHashMap, FxHasher};

use super::assignment::best_pairs;
use super::{Comparer, MOST_PAIRS, Pair, cost_of_omitting};
use crate::answer::{Expected, ExpectedForm, ExpectedList};
use crate::reading::Canonical;

/// How many items with one fingerprint are tried as an item's twin.
const TWINS_TRIED: usize = 8;

/// The positions of some expected items and some of the reply's.
#[derive(Default, Clone)]
struct Group {
    expected: Vec<usize>,
    given: Vec<usize>,
}

struct Pairing<'p, 'a> {
    comparer: &'p Comparer<'a>,
    expected: &'a [Expected],
    given: &'p [Node<'a>],
    key: Option<&'p str>,
    /// For each expected item, the position of the reply's.
    partners: Vec<Option<usize>>,
}

impl<'a> Comparer<'a> {
    /// The pairs with the fewest faults, and then the most hits. With a `key`, only items that agree in it are paired.
    pub(super) fn pair_unordered(
        &self,
        list: &'a ExpectedList,
        key: Option<&str>,
        given: &[Node<'a>],
    ) -> Vec<Pair<'a>> {
        let expected = &list.items[..];
        let mut pairing = Pairing {
            comparer: self,
            expected,
            given,
            key,
            partners: vec![None; expected.len()],
        };
        for group in pairing.groups() {
            let rest = pairing.pair_twins(&group);
            if rest.expected.is_empty() && rest.given.is_empty() {
                continue;
            }
            // To pair twins first loses nothing where equality is transitive. Under a tolerance of 1, the twins of [1, 2]
            // and [2, 3] leave 1 with 3. Under `subset`, twins may differ in their extra keys.
            let twins_stand = list.is_uniform
                && !(self.key.terms.subset && group.given.len() > group.expected.len());
            if twins_stand || group.expected.len() * group.given.len() > MOST_PAIRS {
                pairing.assign(rest);
            } else {
                pairing.assign(group);
            }
        }

        let mut is_paired = vec![false; given.len()];
        let mut pairs = Vec::with_capacity(expected.len());
        for (item, partner) in expected.iter().zip(pairing.partners) {
            match partner {
                Some(position) => {
                    is_paired[position] = true;
                    pairs.push(Pair::Both(item, given[position]));
                }
                None => pairs.push(Pair::Omitted(item)),
            }
        }
        for (item, is_paired) in given.iter().zip(is_paired) {
            if !is_paired {
                pairs.push(Pair::Invented(*item));
            }
        }
        pairs
    }

    /// A hash of the values that an item has where `model` has leaves, outside of lists. `given` is an item of the reply.
    fn fingerprint(&self, model: &'a Expected, given: Option<Node<'a>>) -> u64 {
        match (&model.form, given) {
            (ExpectedForm::Leaf(leaf), Some(given)) => self.with_read(leaf.reading, given, hash_of),
            (ExpectedForm::Object(members), Some(given)) if given.kind() == Kind::Object => members
                .iter()
                .map(|member| {
                    self.fingerprint(member, given.get(self.key.node(member).key()))
                        .wrapping_mul(weight(member))
                })
                .fold(0, u64::wrapping_add),
            _ => 0,
        }
    }
}

/// What [`Comparer::fingerprint`] gives for a reply's item that equals this one.
fn own_fingerprint(item: &Expected) -> u64 {
    match &item.form {
        ExpectedForm::Leaf(leaf) => hash_of(leaf.canonical.as_ref()),
        ExpectedForm::Object(members) => members
            .iter()
            .map(|member| own_fingerprint(member).wrapping_mul(weight(member)))
            .fold(0, u64::wrapping_add),
        _ => 0,
    }
}

fn weight(member: &Expected) -> u64 {
    2 * member.field as u64 + 1
}

fn hash_of(value: Option<&Canonical<'_>>) -> u64 {
    let Some(value) = value else { return 0 };
    let mut hasher = FxHasher::default();
    value.text.hash(&mut hasher);
    hasher.finish()
}

impl<'a> Pairing<'_, 'a> {
    fn key_of(&self, item: &'a Expected) -> Option<&'a Expected> {
        self.comparer.key.member(item, self.key?)
    }

    /// No item can be paired with one of another group.
    fn groups(&self) -> Vec<Group> {
        let keys: Vec<_> = self
            .expected
            .iter()
            .filter_map(|item| self.key_of(item))
            .collect();
        let is_hashable = |key: &&Expected| {
            matches!(key.form, ExpectedForm::Leaf(_))
                && key.shape.is_some()
                && key.shape == keys[0].shape
        };
        let Some(name) = self.key.filter(|_| {
            !keys.is_empty() && keys.len() == self.expected.len() && keys.iter().all(is_hashable)
        }) else {
            return vec![Group {
                expected: (0..self.expected.len()).collect(),
                given: (0..self.given.len()).collect(),
            }];
        };
        let mut groups = FxHashMap::<u64, Group>::default();
        for (position, key) in keys.iter().enumerate() {
            groups
                .entry(own_fingerprint(key))
                .or_default()
                .expected
                .push(position);
        }
        for (position, item) in self.given.iter().enumerate() {
            if let Some(group) = groups.get_mut(&self.comparer.fingerprint(keys[0], item.get(name)))
            {
                group.given.push(position);
            }
        }
        groups.into_values().collect()
    }

    /// Pairs the items that have no fault between them, and returns the others. Most items of most replies end here.
    fn pair_twins(&mut self, group: &Group) -> Group {
        let Some(model) = group.expected.first().map(|first| &self.expected[*first]) else {
            return group.clone();
        };
        let mut by_fingerprint = FxHashMap::<u64, Vec<usize>>::default();
        for &position in &group.given {
            let fingerprint = self.comparer.fingerprint(model, Some(self.given[position]));
            by_fingerprint
                .entry(fingerprint)
                .or_default()
                .push(position);
        }
        let mut rest = Group::default();
        for &position in &group.expected {
            let item = &self.expected[position];
            let is_twin =
                |given: &usize| self.comparer.agreement(item, self.given[*given]).faults == 0;
            self.partners[position] =
                by_fingerprint
                    .get_mut(&own_fingerprint(item))
                    .and_then(|alike| {
                        let from_end = alike.iter().rev().take(TWINS_TRIED).position(is_twin)?;
                        Some(alike.swap_remove(alike.len() - 1 - from_end))
                    });
            if self.partners[position].is_none() {
                rest.expected.push(position);
            }
        }
        rest.given = by_fingerprint.into_values().flatten().collect();
        rest
    }

    /// Weighs each expected item against each of the reply's. Past the limit, those at the end stay unpaired.
    fn assign(
        &mut self,
        Group {
            expected,
            mut given,
        }: Group,
    ) {
        if expected.is_empty() {
            return;
        }
        // So that the reply's order decides no tie.
        given.sort_by_cached_key(|position| self.given[*position].source());
        given.truncate(MOST_PAIRS / expected.len());
        let inventing: Vec<_> = given
            .iter()
            .map(|position| self.comparer.cost_of_inventing(self.given[*position]))
            .collect();
        let above_all_hits: i64 = 1 + inventing
            .iter()
            .map(|leaves| i64::from(*leaves))
            .sum::<i64>();
        let gain = |row: usize, column: usize| {
            let item = &self.expected[expected[row]];
            let other = self.given[given[column]];
            if !self.have_same_key(item, other) {
                return 0;
            }
            let agreement = self.comparer.agreement(item, other);
            let saved =
                i64::from(cost_of_omitting(item) + inventing[column]) - i64::from(agreement.faults);
            (saved * above_all_hits + i64::from(agreement.hits)).max(0)
        };
        let pairs = best_pairs(expected.len(), given.len(), gain);
        for position in &expected {
            self.partners[*position] = None;
        }
        for (row, column) in pairs {
            self.partners[expected[row]] = Some(given[column]);
        }
    }

    fn have_same_key(&self, item: &'a Expected, other: Node<'a>) -> bool {
        let (Some(name), Some(key)) = (self.key, self.key_of(item)) else {
            return true;
        };
        other
            .get(name)
            .is_some_and(|given| self.comparer.agreement(key, given).faults == 0)
    }
}
