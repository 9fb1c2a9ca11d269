//! Lets the documents that come again and again be held and indexed once.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use json::files::Folder;
use json::{Cache, Invalid, Map, Value, Within};

use super::Documents;
use super::document::Document;

/// To look a smaller document up takes about as long as to prepare it again.
const SHARED_BYTES: usize = 4 << 10;

/// Remembers the documents of earlier cases, records or requests.
#[derive(Debug, Default)]
pub struct DocumentPool {
    by_text: Cache<Document>,
    by_file: Mutex<HashMap<(Folder, String), Document>>,
}

impl DocumentPool {
    /// Documents as a suite or a guard file gives them: a string names a file in `folder`, which is read once.
    pub fn read(&self, given: &Map<Value>, folder: &Folder) -> Result<Documents, Invalid> {
        let mut documents = Vec::new();
        for (name, value) in given.iter() {
            let document = match value.node().as_str() {
                Some(file) => self.file(file, folder).within(name.as_str())?,
                None => self.document(value),
            };
            documents.push((name, document));
        }
        Ok(documents.into_iter().collect())
    }

    /// The same documents, with each large one replaced by an equal one that came earlier.
    pub fn share(&self, documents: Documents) -> Documents {
        if documents.iter().all(|(_, value)| is_small(value)) {
            return documents;
        }
        documents
            .iter()
            .map(|(name, value)| (name, self.document(value)))
            .collect()
    }

    fn document(&self, value: &Value) -> Document {
        if is_small(value) {
            return value.clone().into();
        }
        let text = value.node().source();
        // Its tree and its index take more room than its text.
        self.by_text.get(text).unwrap_or_else(|| {
            self.by_text
                .keep(text, value.detached().into(), 4 * text.len())
        })
    }

    fn file(&self, name: &str, folder: &Folder) -> Result<Document, Invalid> {
        let mut files = self.by_file.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (folder.clone(), name.to_owned());
        if let Some(document) = files.get(&key) {
            return Ok(document.clone());
        }
        let document = self.document(&folder.document(name)?);
        files.insert(key, document.clone());
        Ok(document)
    }
}

fn is_small(value: &Value) -> bool {
    value.node().least_bytes() < SHARED_BYTES
}
