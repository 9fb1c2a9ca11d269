//! Where keys and addresses come from, and how keys are kept out of what we store and print.

use std::cmp::Reverse;
use std::collections::HashMap;

use itertools::Itertools;

/// A shorter value is a placeholder such as `none`, and hiding it would damage ordinary text.
const SHORTEST_SECRET: usize = 8;

/// The process's environment, and behind it the variables of a `.env` file.
#[derive(Clone, Default)]
pub struct Environment {
    fallback: HashMap<String, String>,
}

impl Environment {
    /// The process's environment, with these variables wherever it has none.
    pub fn with_fallback(variables: impl IntoIterator<Item = (String, String)>) -> Self {
        Self { fallback: variables.into_iter().collect() }
    }

    /// A variable's value without surrounding white space, unless it is unset or blank.
    pub fn get(&self, name: &str) -> Option<String> {
        let values = std::env::var(name).ok().into_iter().chain(self.fallback.get(name).cloned());
        values.map(|value| value.trim().to_owned()).find(|value| !value.is_empty())
    }

    /// The variables that a child process does not inherit by itself.
    pub(crate) fn additions(&self) -> Vec<(String, String)> {
        self.fallback.clone().into_iter().filter(|(name, _)| std::env::var_os(name).is_none()).collect()
    }

    /// `key`, and the value of every variable that is named like a secret, since an agent may print its own.
    pub(crate) fn secrets(&self, key: Option<&str>) -> Secrets {
        let own =
            std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
        let is_secret = |name: &str| {
            ["_KEY", "APIKEY", "_TOKEN", "_SECRET", "PASSWORD"].iter().any(|end| name.to_uppercase().ends_with(end))
        };
        let named = own
            .chain(self.fallback.clone())
            .filter(|(name, _)| is_secret(name))
            .map(|(_, value)| value.trim().to_owned());
        Secrets::new(named.chain(key.map(str::to_owned)))
    }
}

#[derive(Clone, Default)]
pub(crate) struct Secrets(Vec<String>);

impl Secrets {
    pub(crate) fn new(values: impl IntoIterator<Item = String>) -> Self {
        let secrets = values.into_iter().filter(|value| value.len() >= SHORTEST_SECRET);
        // The longest goes first, since another may be a part of it.
        Self(secrets.sorted_by_key(|secret| Reverse(secret.len())).collect())
    }

    pub(crate) fn hide(&self, text: &mut String) {
        for secret in &self.0 {
            if text.contains(secret) {
                *text = text.replace(secret, "[key hidden]");
            }
        }
    }

    /// For a reply, which is judged as it came. A placeholder key such as `not-needed` may be a word in it, so only
    /// what looks like a real key is hidden.
    pub(crate) fn without_placeholders(mut self) -> Self {
        self.0.retain(|secret| secret.len() >= 16 || secret.contains(|character: char| character.is_ascii_digit()));
        self
    }

    /// Whether a setting spells out a key. A short value or a path is no proof, as `SSH_KEY` may name a file.
    pub(crate) fn are_in(&self, setting: &str) -> bool {
        self.0.iter().any(|secret| secret.len() >= 20 && !secret.contains(['/', '\\']) && setting.contains(secret))
    }
}

/// Whether this is a variable's name, and not a key that was pasted in its place.
pub(crate) fn is_variable_name(name: &str) -> bool {
    let is_random = |word: &str| {
        word.len() >= 16
            && word.bytes().any(|byte| byte.is_ascii_digit())
            && word.bytes().any(|byte| byte.is_ascii_lowercase())
    };
    name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') && !name.split('_').any(is_random)
}
