//! Keeps keys out of what we store, print and pass on.

use std::cmp::Reverse;

use itertools::Itertools;

/// A shorter value is a placeholder such as `none`, and hiding it would damage ordinary text.
const SHORTEST_SECRET: usize = 8;
const HIDDEN: &str = "[key hidden]";

/// Values to be replaced by `[key hidden]`.
#[derive(Clone, Default)]
pub(crate) struct Secrets(Vec<String>);

impl Secrets {
    /// Values under eight bytes are left out.
    pub(crate) fn new(values: impl IntoIterator<Item = String>) -> Self {
        let secrets = values
            .into_iter()
            .filter(|value| value.len() >= SHORTEST_SECRET);
        // The longest goes first, since another may be a part of it.
        Self(
            secrets
                .sorted_by_key(|secret| Reverse(secret.len()))
                .collect(),
        )
    }

    /// Replaces each of them in a text, and tells whether there was any.
    pub(crate) fn hide(&self, text: &mut String) -> bool {
        let mut found = false;
        for secret in &self.0 {
            if text.contains(secret) {
                *text = text.replace(secret, HIDDEN);
                found = true;
            }
        }
        found
    }

    /// [`Secrets::hide`] for JSON, whose strings may spell a key with escapes.
    pub(crate) fn hide_in_json(&self, json: &mut String) -> bool {
        let found = self.hide(json);
        if self.0.is_empty() || !(json.contains("\\/") || json.contains("\\u00")) {
            return found;
        }
        let parsed =
            serde_json::from_str::<crate::dialect::Ordered>(&json::spell_out_lone_surrogates(json));
        let mut unescaped = parsed
            .and_then(|value| serde_json::to_string(&value))
            .unwrap_or_default();
        if !self.hide(&mut unescaped) {
            return found;
        }
        *json = unescaped;
        true
    }

    /// [`Secrets::hide`] for a text that was cut at either end, perhaps in the middle of a key.
    pub(crate) fn hide_in_excerpt(&self, text: &mut String) {
        // Fewer characters than this give nothing away, and would match by chance.
        const SHORTEST_PIECE: usize = 4;
        self.hide(text);
        for secret in &self.0 {
            let cuts = || secret.char_indices().map(|(at, _)| secret.split_at(at));
            let ending = cuts()
                .map(|(_, end)| end)
                .find(|end| end.len() >= SHORTEST_PIECE && text.starts_with(end));
            if let Some(ending) = ending {
                text.replace_range(..ending.len(), HIDDEN);
            }
            let start = cuts()
                .rev()
                .map(|(start, _)| start)
                .find(|start| start.len() >= SHORTEST_SECRET && text.ends_with(start));
            if let Some(start) = start {
                text.replace_range(text.len() - start.len().., HIDDEN);
            }
        }
    }

    /// For a reply, which is judged as it came. A placeholder key such as `not-needed` may be a word in it, so only
    /// what looks like a real key is hidden.
    #[must_use]
    pub(crate) fn without_placeholders(mut self) -> Self {
        self.0.retain(|secret| {
            secret.len() >= 16 || secret.contains(|character: char| character.is_ascii_digit())
        });
        self
    }

    /// Whether a setting spells out a key. A short value or a path is no proof, as `SSH_KEY` may name a file.
    pub(crate) fn are_in(&self, setting: &str) -> bool {
        self.0.iter().any(|secret| {
            secret.len() >= 20 && !secret.contains(['/', '\\']) && setting.contains(secret)
        })
    }
}
