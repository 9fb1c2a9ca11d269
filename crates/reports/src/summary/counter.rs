//! Counting by name in bounded memory.

use std::collections::HashMap;

use indexmap::IndexMap;
use itertools::Itertools;
use json::Map;

/// How many distinct names are counted. Reasons that quote values can all differ.
pub(super) const COUNTED_NAMES: usize = 20_000;
/// How many are reported.
pub(super) const REPORTED_NAMES: usize = 50;

#[derive(Default)]
pub(super) struct Counter {
    counts: HashMap<String, u64>,
    /// How many names have had to make room.
    forgotten: usize,
}

impl Counter {
    pub(super) fn add(&mut self, name: &str) {
        if let Some(count) = self.counts.get_mut(name) {
            *count += 1;
            return;
        }
        if self.counts.len() >= COUNTED_NAMES {
            // The rarest make room, so that a reason that turns common late is still found.
            let rarest = self.counts.values().copied().min();
            self.counts.retain(|_, count| Some(*count) != rarest);
            self.forgotten += COUNTED_NAMES - self.counts.len();
        }
        self.counts.insert(name.to_owned(), 1);
    }

    pub(super) fn unlisted(&self) -> usize {
        self.forgotten + self.counts.len().saturating_sub(REPORTED_NAMES)
    }

    pub(super) fn commonest(self) -> Map<u64> {
        self.counts
            .into_iter()
            .sorted_by(|one, other| other.1.cmp(&one.1).then_with(|| one.0.cmp(&other.0)))
            .take(REPORTED_NAMES)
            .collect()
    }
}

pub(super) fn bounded_entry<'m, T: Default>(
    map: &'m mut IndexMap<String, T>,
    name: &str,
) -> Option<&'m mut T> {
    let position = match map.get_index_of(name) {
        Some(position) => position,
        None if map.len() < COUNTED_NAMES => map.insert_full(name.to_owned(), T::default()).0,
        None => return None,
    };
    Some(&mut map[position])
}
