//! Counts the wrong answers that differ only in form, and chooses the entries that forgive most of them.

use evaluators::FieldOptions;
use indexmap::IndexMap;
use itertools::Itertools;
use json::{Map, Value};
use serde::{Deserialize, Serialize};

use super::counter::bounded_entry;
use super::date_orders::{NeededOrders, OrderVotes};

/// The wrong answers that differ only in form.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct NearMisses {
    /// How many there are.
    pub count: u64,
    /// The entries for `grading.fields` that most of them need.
    pub fields: Map<FieldOptions>,
    /// How many need no others.
    pub forgiven: u64,
}

#[derive(Default)]
pub(super) struct NearMissTally {
    count: u64,
    /// The entries that some need, and how many do, by those entries' JSON.
    groups: IndexMap<String, (Map<FieldOptions>, u64)>,
}

impl NearMissTally {
    pub(super) fn add(&mut self, needed: &Map<FieldOptions>) {
        self.count += 1;
        if let Some((entries, count)) = bounded_entry(
            &mut self.groups,
            &serde_json::to_string(needed).unwrap_or_default(),
        ) {
            entries.clone_from(needed);
            *count += 1;
        }
    }

    pub(super) fn finish(mut self) -> NearMisses {
        let mut votes = OrderVotes::default();
        for (needed, count) in self.groups.values() {
            votes.add(&NeededOrders::of(needed), *count);
        }
        self.groups.retain(|_, (needed, count)| {
            let is_admitted = votes.admit(&NeededOrders::of(needed));
            if !is_admitted {
                self.count -= *count;
            }
            is_admitted
        });
        let fields = commonest(
            self.groups
                .values()
                .map(|(entries, count)| (entries, *count)),
        );
        let mut forgiven = 0;
        for (needed, count) in self.groups.values() {
            if needed.iter().all(|(path, options)| {
                fields
                    .get(path)
                    .is_some_and(|chosen| chosen.covers(options))
            }) {
                forgiven += count;
            }
        }
        NearMisses {
            count: self.count,
            fields,
            forgiven,
        }
    }
}

/// For each path, the options that serve most. Each set of entries comes with how many need it.
pub(super) fn commonest<'n>(
    needs: impl Iterator<Item = (&'n Map<FieldOptions>, u64)>,
) -> Map<FieldOptions> {
    let mut by_path = IndexMap::<&String, Vec<(&FieldOptions, u64)>>::new();
    for (entries, count) in needs {
        for (path, options) in entries.iter() {
            let known = by_path.entry(path).or_default();
            match known.iter_mut().find(|(same, _)| *same == options) {
                Some((_, total)) => *total += count,
                None => known.push((options, count)),
            }
        }
    }
    let mut chosen = Map::default();
    for (path, candidates) in by_path {
        let served = |options: &FieldOptions| -> u64 {
            candidates
                .iter()
                .filter(|(needed, _)| options.covers(needed))
                .map(|(_, count)| count)
                .sum()
        };
        if let Some((best, _)) = candidates
            .iter()
            .rev()
            .max_by_key(|(options, _)| served(options))
        {
            chosen.insert(path.clone(), (*best).clone());
        }
    }
    chosen
}

/// The entries as lines of YAML.
pub(super) fn fields_to_paste(entries: &Map<FieldOptions>) -> Vec<String> {
    let plain = |text: &str| {
        let is_plain = text
            .chars()
            .all(|character| character.is_alphanumeric() || "$._[]*".contains(character));
        if is_plain {
            text.to_owned()
        } else {
            json::quote(text)
        }
    };
    let mut lines = vec!["fields:".to_owned()];
    for (path, options) in entries.iter() {
        let Ok(options) = Value::of(options) else {
            continue;
        };
        let member = |member: json::Node<'_>| match member.as_str() {
            Some(word) if matches!(member.key(), "as" | "order") => {
                format!("{}: {word}", member.key())
            }
            _ => format!("{}: {member}", member.key()),
        };
        lines.push(format!(
            "  {}: {{{}}}",
            plain(path),
            options.node().children().map(member).join(", ")
        ));
    }
    lines
}
