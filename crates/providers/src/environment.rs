//! Where keys and addresses come from.

use std::collections::HashMap;

use crate::secrets::Secrets;

/// How the names end of variables that may hold a secret. `SORT_KEY` holds none, but an error can spare its value.
const SECRET_NAMES: [&str; 5] = ["_KEY", "APIKEY", "_TOKEN", "_SECRET", "PASSWORD"];
/// How the names end of variables that are there to sign in with.
const CREDENTIAL_NAMES: [&str; 11] = [
    "API_KEY",
    "APIKEY",
    "ACCESS_KEY",
    "SECRET_KEY",
    "PRIVATE_KEY",
    "API_TOKEN",
    "AUTH_TOKEN",
    "ACCESS_TOKEN",
    "HF_TOKEN",
    "_SECRET",
    "PASSWORD",
];
/// Whose keys they are, in a name such as `AZURE_OPENAI_KEY`.
const ISSUERS: [&str; 8] = [
    "OPENAI",
    "AZURE",
    "ANTHROPIC",
    "CLAUDE",
    "GEMINI",
    "GOOGLE",
    "GITHUB",
    "LLM",
];
/// How the keys of well-known issuers start, whatever their variable is called.
const KEY_PREFIXES: [&str; 6] = ["sk-", "sk_", "AIza", "ghp_", "github_pat_", "xoxb-"];

/// The process's environment, and behind it the variables of a `.env` file.
#[derive(Clone, Default)]
pub struct Environment {
    fallback: HashMap<String, String>,
}

impl Environment {
    /// The process's environment, with these variables wherever it has none.
    pub fn with_fallback(variables: impl IntoIterator<Item = (String, String)>) -> Self {
        Self {
            fallback: variables.into_iter().collect(),
        }
    }

    /// A variable's value without surrounding white space, unless it is unset or blank.
    pub fn get(&self, name: &str) -> Option<String> {
        let values = std::env::var(name)
            .ok()
            .into_iter()
            .chain(self.fallback.get(name).cloned());
        values
            .map(|value| value.trim().to_owned())
            .find(|value| !value.is_empty())
    }

    /// The variables that a child process does not inherit by itself.
    pub(crate) fn additions(&self) -> Vec<(String, String)> {
        self.fallback
            .clone()
            .into_iter()
            .filter(|(name, _)| std::env::var_os(name).is_none())
            .collect()
    }

    /// `key`, and the value of every variable that is named like a secret, since an agent may print its own.
    pub(crate) fn secrets(&self, key: Option<&str>) -> Secrets {
        self.values_where(key, |name, _| ends_in(name, &SECRET_NAMES))
    }

    /// `key`, and the keys that an agent which inherits this environment signs in with.
    pub(crate) fn credentials(&self, key: Option<&str>) -> Secrets {
        self.values_where(key, |name, value| {
            let is_issued = KEY_PREFIXES.iter().any(|prefix| value.starts_with(prefix))
                || ISSUERS.iter().any(|issuer| name.contains(issuer));
            ends_in(name, &CREDENTIAL_NAMES) || (is_issued && ends_in(name, &SECRET_NAMES))
        })
    }

    fn values_where(&self, key: Option<&str>, is_wanted: impl Fn(&str, &str) -> bool) -> Secrets {
        let own = std::env::vars_os().filter_map(|(name, value)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        });
        let mut values = Vec::from_iter(key.map(str::to_owned));
        for (name, value) in own.chain(self.fallback.clone()) {
            if is_wanted(&name, value.trim()) {
                values.push(value.trim().to_owned());
            }
        }
        Secrets::new(values)
    }
}

fn ends_in(name: &str, endings: &[&str]) -> bool {
    endings
        .iter()
        .any(|ending| name.to_uppercase().ends_with(ending))
}

/// Whether this is a variable's name, and not a key that was pasted in its place.
pub(crate) fn is_variable_name(name: &str) -> bool {
    let is_random = |word: &str| {
        word.len() >= 16
            && word.bytes().any(|byte| byte.is_ascii_digit())
            && word.bytes().any(|byte| byte.is_ascii_lowercase())
    };
    name.bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        && !name.split('_').any(is_random)
}
