//! One document, with everything that has been worked out about it.

use std::any::Any;
use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use claims::Index;
use json::path::{PathCache, TooCostly, Work};
use json::{Node, Value};
use sha2::{Digest, Sha256};

use super::derived::Derived;
use crate::quotes::{Occurrence, Plain, Quote};

/// How many indexes a document keeps: one for each guard's aliases, and each set of larger documents beside it.
const KEPT_INDEXES: usize = 4;

/// A document that many sets of [`Documents`](crate::documents::Documents) can share. It is parsed, indexed and hashed once.
#[derive(Debug, Clone)]
pub struct Document(Arc<Content>);

#[derive(Debug)]
struct Content {
    value: Value,
    serial: u64,
    hash: OnceLock<[u8; 32]>,
    paths: PathCache,
    /// The strings that have typography to take away, by node.
    plain: OnceLock<HashMap<usize, Plain>>,
    derived: Derived,
    indexes: Mutex<Vec<(u64, Arc<Index>)>>,
}

impl From<Value> for Document {
    fn from(value: Value) -> Self {
        static MADE: AtomicU64 = AtomicU64::new(0);
        Self(Arc::new(Content {
            value,
            serial: MADE.fetch_add(1, Ordering::Relaxed),
            hash: OnceLock::new(),
            paths: PathCache::default(),
            plain: OnceLock::new(),
            derived: Derived::default(),
            indexes: Mutex::default(),
        }))
    }
}

impl Document {
    /// Its content.
    #[inline]
    pub fn value(&self) -> &Value {
        &self.0.value
    }

    /// The SHA-256 of its content as compact JSON.
    pub fn hash(&self) -> &[u8; 32] {
        self.0
            .hash
            .get_or_init(|| Sha256::digest(self.value().to_string()).into())
    }

    /// Tells it from every other document of this process, even one with the same content.
    pub(crate) fn serial(&self) -> u64 {
        self.0.serial
    }

    pub(crate) fn paths(&self) -> &PathCache {
        &self.0.paths
    }

    /// What `derive` makes of it, made once for each `key`.
    pub(crate) fn derived<T: Any + Send + Sync>(&self, key: u64, derive: impl Fn() -> T) -> &T {
        self.0.derived.get_or_make(key, derive)
    }

    /// Its index for this key. Other threads wait while it is made, and do not make it too.
    pub(crate) fn index(&self, key: u64, make: impl FnOnce() -> Arc<Index>) -> Arc<Index> {
        let mut kept = self
            .0
            .indexes
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        if let Some((_, index)) = kept.iter().find(|(known, _)| *known == key) {
            return Arc::clone(index);
        }
        let index = make();
        kept.truncate(KEPT_INDEXES - 1);
        kept.insert(0, (key, Arc::clone(&index)));
        index
    }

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
        self.0.plain.get_or_init(|| {
            let mut changed = HashMap::new();
            self.value().node().walk(&mut |node| {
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
