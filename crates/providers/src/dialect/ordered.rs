//! JSON that can be edited and keeps the order of its keys, which is the order in which a model writes them.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

pub(crate) type Members = IndexMap<String, Ordered>;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub(crate) enum Ordered {
    Object(Members),
    Array(Vec<Ordered>),
    Scalar(serde_json::Value),
}

impl Ordered {
    pub(crate) fn scalar(value: impl Into<serde_json::Value>) -> Self {
        Self::Scalar(value.into())
    }

    pub(crate) fn get(&self, key: &str) -> Option<&Self> {
        if let Self::Object(members) = self {
            members.get(key)
        } else {
            None
        }
    }

    pub(crate) fn as_str(&self) -> Option<&str> {
        if let Self::Scalar(value) = self {
            value.as_str()
        } else {
            None
        }
    }

    /// A list's items, or any other value alone.
    pub(crate) fn items(&self) -> &[Self] {
        if let Self::Array(items) = self {
            items
        } else {
            std::slice::from_ref(self)
        }
    }

    /// Every `$ref` at or inside this value.
    pub(crate) fn references(&self) -> Vec<&str> {
        match self {
            Self::Object(members) => members
                .values()
                .flat_map(Self::references)
                .chain(members.get("$ref").and_then(Self::as_str))
                .collect(),
            Self::Array(items) => items.iter().flat_map(Self::references).collect(),
            Self::Scalar(_) => Vec::new(),
        }
    }

    /// The keys that lead to the first value that [`Ordered::merge`] would change.
    pub(crate) fn first_changed_by<'o>(&self, other: &'o Self) -> Option<Vec<&'o str>> {
        let (Self::Object(members), Self::Object(others)) = (self, other) else {
            return if self == other {
                None
            } else {
                Some(Vec::new())
            };
        };
        for (key, value) in others {
            if let Some(mut steps) = members.get(key).and_then(|own| own.first_changed_by(value)) {
                steps.insert(0, key);
                return Some(steps);
            }
        }
        None
    }

    /// Lays `other` over this value, object by object.
    pub(crate) fn merge(&mut self, other: Self) {
        match (self, other) {
            (Self::Object(members), Self::Object(others)) => {
                for (key, value) in others {
                    members
                        .entry(key)
                        .or_insert_with(|| Self::scalar(()))
                        .merge(value);
                }
            }
            (this, other) => *this = other,
        }
    }
}
