//! The inputs that a reply may cite.

use std::any::Any;
use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;
use json::files::Folder;
use json::path::{PathCache, TooCostly, Work};
use json::{Invalid, Kind, Node, Value, Within};
use serde::{Deserialize, Serialize};
use templates::NamedValues;

use crate::quotes::{Occurrence, Plain, Quote};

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
    list: Vec<Document>,
    derived: Derived,
}

#[derive(Debug)]
pub(crate) struct Document {
    pub name: String,
    pub value: Value,
    pub paths: PathCache,
    /// The strings that have typography to take away, by node.
    plain: OnceLock<HashMap<usize, Plain>>,
}

/// What guards have worked out about these documents. It only grows, so that reading it takes no lock.
#[derive(Debug, Default)]
struct Derived(OnceLock<Box<Link>>);

#[derive(Debug)]
struct Link {
    key: u64,
    held: Box<dyn Any + Send + Sync>,
    next: Derived,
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

    /// Documents as a suite or guard file gives them: a string names a file in `folder`.
    pub fn from_files(given: &IndexMap<String, Value>, folder: &Folder) -> Result<Self, Invalid> {
        let read = |value: &Value| {
            value
                .node()
                .as_str()
                .map_or_else(|| Ok(value.clone()), |file| Ok(folder.document(file)?))
        };
        given
            .iter()
            .map(|(name, value)| Ok((name, read(value).within(name.as_str())?)))
            .collect()
    }

    /// These documents, and those of `usual` that have other names.
    #[must_use]
    pub fn over(self, usual: &Self) -> Self {
        if usual.is_empty() {
            return self;
        }
        let others = usual.iter().filter(|(name, _)| self.get(name).is_none());
        others
            .chain(self.iter())
            .map(|(name, value)| (name, value.clone()))
            .collect()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.list().is_empty()
    }

    /// The document with this name.
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.position(name)
            .map(|position| &self.list()[position].value)
    }

    /// Each name with its document.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Value)> + Clone {
        self.list()
            .iter()
            .map(|document| (document.name.as_str(), &document.value))
    }

    #[inline]
    pub(crate) fn list(&self) -> &[Document] {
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

    /// What `derive` makes of these documents, made once for each `key`. `None` if there are no documents.
    #[inline]
    pub(crate) fn derived<T: Any + Send + Sync>(
        &self,
        key: u64,
        derive: impl Fn() -> T,
    ) -> Option<&T> {
        let mut link = &self.0.as_ref()?.derived;
        loop {
            let Link {
                key: held_key,
                held,
                next,
            } = &**link.0.get_or_init(|| {
                Box::new(Link {
                    key,
                    held: Box::new(derive()),
                    next: Derived::default(),
                })
            });
            match held.downcast_ref() {
                Some(value) if *held_key == key => return Some(value),
                _ => link = next,
            }
        }
    }
}

impl Document {
    /// How a quote occurs in a text, or in a number as it was written, at or inside `node`.
    pub(crate) fn find(
        &self,
        node: Node<'_>,
        quote: &Quote<'_>,
        work: &mut Work,
    ) -> Result<Occurrence, TooCostly> {
        if let Some(text) = node.as_text() {
            return match self.plain_strings().get(&node.id()) {
                Some(plain) => quote.find_in(plain, work),
                None => quote.find_in_text(text, work),
            };
        }
        let mut best = Occurrence::Nowhere;
        for child in node.children() {
            best = best.max(self.find(child, quote, work)?);
            if best == Occurrence::Whole {
                break;
            }
        }
        Ok(best)
    }

    fn plain_strings(&self) -> &HashMap<usize, Plain> {
        self.plain.get_or_init(|| {
            let mut changed = HashMap::new();
            self.value.node().walk(&mut |node| {
                let Some(text) = node.as_str() else { return };
                let plain = Plain::of(text);
                if !plain.is_same_as(text) {
                    changed.insert(node.id(), plain);
                }
            });
            changed
        })
    }
}

impl<N: Into<String>> FromIterator<(N, Value)> for Documents {
    fn from_iter<I: IntoIterator<Item = (N, Value)>>(documents: I) -> Self {
        let prepare = |(name, value): (N, Value)| Document {
            name: name.into(),
            value,
            paths: PathCache::default(),
            plain: OnceLock::new(),
        };
        Self(Some(Arc::new(Prepared {
            list: documents.into_iter().map(prepare).collect(),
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
