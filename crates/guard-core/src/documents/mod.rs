//! The inputs that a reply may cite.

mod derived;
mod document;
mod pool;

use std::any::Any;
use std::sync::Arc;

use indexmap::IndexMap;
use json::{Invalid, Kind, Value};
use serde::{Deserialize, Serialize};
use templates::NamedValues;

use derived::Derived;

pub use document::Document;
pub use pool::DocumentPool;

/// Named documents, prepared once and shared between checks and threads. A clone is cheap.
///
/// ```
/// use guard_core::{Documents, json::Value};
///
/// let documents = Documents::from_iter([("order", Value::parse(r#"{"total": 12.5}"#)?)]);
/// assert!(documents.get("order").is_some());
/// # Ok::<(), guard_core::json::SyntaxError>(())
/// ```
#[derive(Debug, Clone, Default)]
pub struct Documents(Option<Arc<Prepared>>);

#[derive(Debug)]
struct Prepared {
    list: Vec<NamedDocument>,
    derived: Derived,
}

#[derive(Debug, Clone)]
pub(crate) struct NamedDocument {
    pub name: String,
    pub content: Document,
}

impl NamedDocument {
    #[inline]
    pub(crate) fn value(&self) -> &Value {
        self.content.value()
    }
}

impl Documents {
    /// No documents.
    pub const fn new() -> Self {
        Self(None)
    }

    /// The members of an object, each as a document. A string is a text, never a file's name.
    pub fn from_object(object: &Value) -> Result<Self, Invalid> {
        if object.node().kind() != Kind::Object {
            return Err(Invalid::new(format!(
                "expected an object of names and documents, but found a {}",
                object.node().type_name()
            )));
        }
        Ok(object
            .node()
            .children()
            .map(|member| (member.key(), object.part(member)))
            .collect())
    }

    /// These documents, and those of `usual` that have other names. What was worked out about each stays with it.
    #[must_use]
    pub fn over(self, usual: &Self) -> Self {
        if usual.is_empty() {
            return self;
        }
        let others = usual.shared().filter(|(name, _)| self.get(name).is_none());
        others
            .chain(self.shared())
            .map(|(name, document)| (name, document.clone()))
            .collect()
    }

    /// Each name with its document, in the form that other sets of documents can share.
    pub fn shared(&self) -> impl Iterator<Item = (&str, &Document)> {
        self.list()
            .iter()
            .map(|named| (named.name.as_str(), &named.content))
    }

    /// What `derive` makes of these documents, made once for each `key`. `None` if there are no documents.
    #[inline]
    pub(crate) fn derived<T: Any + Send + Sync>(
        &self,
        key: u64,
        derive: impl Fn() -> T,
    ) -> Option<&T> {
        Some(self.0.as_ref()?.derived.get_or_make(key, derive))
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.list().is_empty()
    }

    /// The document with this name.
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.position(name)
            .map(|position| self.list()[position].value())
    }

    /// Each name with its document.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Value)> + Clone {
        self.list()
            .iter()
            .map(|document| (document.name.as_str(), document.value()))
    }

    #[inline]
    pub(crate) fn list(&self) -> &[NamedDocument] {
        self.0.as_ref().map_or(&[], |prepared| &prepared.list)
    }

    #[inline]
    pub(crate) fn position(&self, name: &str) -> Option<usize> {
        self.list()
            .iter()
            .position(|document| document.name == name)
    }

    pub(crate) fn names(&self) -> String {
        words::listed(self.iter().map(|(name, _)| name))
    }
}

impl<N: Into<String>, D: Into<Document>> FromIterator<(N, D)> for Documents {
    fn from_iter<I: IntoIterator<Item = (N, D)>>(documents: I) -> Self {
        let named = |(name, content): (N, D)| NamedDocument {
            name: name.into(),
            content: content.into(),
        };
        Self(Some(Arc::new(Prepared {
            list: documents.into_iter().map(named).collect(),
            derived: Derived::default(),
        })))
    }
}

impl Serialize for Documents {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}

impl<'de> Deserialize<'de> for Documents {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(IndexMap::<String, Value>::deserialize(deserializer)?
            .into_iter()
            .collect())
    }
}

/// The guard was not given the documents that it needs, so no reply can be judged.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum MissingDocuments {
    /// There are none at all.
    #[error("the guard '{0}' checks replies against documents, but none were given")]
    None(String),
    /// The one that the guard names is not among them.
    #[error("the guard '{guard}' needs a document named '{name}', but was given only {given}")]
    Named {
        /// The guard's name.
        guard: String,
        /// The document that it needs.
        name: String,
        /// The documents that it got.
        given: String,
    },
}

impl NamedValues for Documents {
    fn value(&self, name: &str) -> Option<&Value> {
        self.get(name)
    }

    fn names(&self) -> Vec<&str> {
        self.iter().map(|(name, _)| name).collect()
    }
}
