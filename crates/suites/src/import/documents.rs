//! The large documents of an export. Each stands in the first result that has it, and later ones name it by a hash.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use guard_core::{Document, Documents};
use json::{Cache, Invalid, Map, Within};

/// Finds a document that is no longer in memory, by its [`Document::hash`].
pub(super) type StoredDocuments<'a> = &'a mut dyn FnMut([u8; 32]) -> Result<Document, Invalid>;

/// The export's hashes are taken as mere names, since a tool that rewrites JSON may respell a document.
#[derive(Default)]
pub(super) struct NamedDocuments {
    recent: Cache<Document>,
    hashes: Mutex<HashMap<String, [u8; 32]>>,
}

impl NamedDocuments {
    /// A result's documents. Results are read on several cores, so without `stored` this is `None` if one of them may be
    /// yet to come. With it, every earlier result must have been read.
    pub(super) fn resolve(
        &self,
        given: &Documents,
        names: &Map<String>,
        mut stored: Option<StoredDocuments<'_>>,
    ) -> Result<Option<Documents>, Invalid> {
        let mut documents = Vec::new();
        for (key, document) in given.shared() {
            let document = match names.get(key) {
                None => document.clone(),
                Some(name) if !document.value().node().is_null() => self.keep(name, document),
                Some(name) => match (self.recent.get(name), &mut stored) {
                    (Some(recent), _) => recent,
                    (None, Some(stored)) => {
                        self.keep(name, &stored(self.hash_of(name).within(key)?)?)
                    }
                    (None, None) => return Ok(None),
                },
            };
            documents.push((key, document));
        }
        Ok(Some(documents.into_iter().collect()))
    }

    fn keep(&self, name: &str, document: &Document) -> Document {
        self.hashes()
            .entry(name.to_owned())
            .or_insert(*document.hash());
        self.recent.keep(
            name,
            document.clone(),
            document.value().node().least_bytes(),
        );
        document.clone()
    }

    fn hash_of(&self, name: &str) -> Result<[u8; 32], Invalid> {
        self.hashes().get(name).copied().ok_or_else(|| {
            Invalid::new(
                "an export has a large document only in the first result with its hash, and no earlier record here has \
                 it. Keep that record, or give that very document with --doc",
            )
        })
    }

    fn hashes(&self) -> MutexGuard<'_, HashMap<String, [u8; 32]>> {
        self.hashes.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
