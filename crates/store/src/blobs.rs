//! Documents, attachments and long texts, each held once under the hash of its content.

use std::sync::Arc;

use fastcdc::v2020::FastCDC;
use guard_core::{Document, Documents};
use json::{Cache, Map, Value};
use rusqlite::{Connection, OptionalExtension, params};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::error::{StoreFault, Stored};

/// A longer text is cut where its content says, so that prompts which quote one document share most of their pieces.
const WHOLE_TEXT_BYTES: usize = 16 << 10;
/// The least, the usual and the most bytes in a piece.
const PIECE_BYTES: [u32; 3] = [1 << 10, 4 << 10, 16 << 10];

/// A SHA-256, which is hexadecimal in JSON.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct BlobId(#[serde(with = "hex")] pub [u8; 32]);

impl BlobId {
    fn of(bytes: &[u8]) -> Self {
        Self(Sha256::digest(bytes).into())
    }
}

#[derive(Debug)]
enum NewBlob {
    Text(Arc<str>),
    File(Arc<[u8]>),
    Document(Document),
}

/// The blobs that a row refers to, to be written with it.
#[derive(Debug, Default)]
pub(crate) struct NewBlobs(Vec<(BlobId, NewBlob)>);

impl NewBlobs {
    pub(crate) fn add_text(&mut self, text: &Arc<str>) -> BlobId {
        self.add(BlobId::of(text.as_bytes()), NewBlob::Text(Arc::clone(text)))
    }

    pub(crate) fn add_file(&mut self, bytes: Arc<[u8]>) -> BlobId {
        self.add(BlobId::of(&bytes), NewBlob::File(bytes))
    }

    /// What a case's `documents` column holds.
    pub(crate) fn add_documents(
        &mut self,
        documents: &Documents,
    ) -> serde_json::Result<Option<String>> {
        if documents.is_empty() {
            return Ok(None);
        }
        let mut ids = Map::default();
        for (name, document) in documents.shared() {
            ids.insert(
                name.to_owned(),
                self.add(
                    BlobId(*document.hash()),
                    NewBlob::Document(document.clone()),
                ),
            );
        }
        serde_json::to_string(&ids).map(Some)
    }

    fn add(&mut self, id: BlobId, blob: NewBlob) -> BlobId {
        self.0.push((id, blob));
        id
    }

    /// Adds those that the store lacks.
    pub(crate) fn write(&self, connection: &Connection) -> Stored<()> {
        for (id, blob) in &self.0 {
            if connection
                .prepare_cached("SELECT 1 FROM blobs WHERE hash = ?")?
                .exists([id.0])?
            {
                continue;
            }
            match blob {
                NewBlob::Text(text) if text.len() > WHOLE_TEXT_BYTES => {
                    write_in_pieces(connection, *id, text.as_bytes())?
                }
                NewBlob::Text(text) => insert(connection, *id, false, text.as_bytes())?,
                NewBlob::File(bytes) => insert(connection, *id, false, bytes)?,
                NewBlob::Document(document) => insert(
                    connection,
                    *id,
                    false,
                    document.value().to_string().as_bytes(),
                )?,
            }
        }
        Ok(())
    }
}

fn write_in_pieces(connection: &Connection, id: BlobId, bytes: &[u8]) -> Stored<()> {
    let [least, usual, most] = PIECE_BYTES;
    let mut hashes = Vec::new();
    for cut in FastCDC::new(bytes, least, usual, most) {
        let piece = &bytes[cut.offset..cut.offset + cut.length];
        let piece_id = BlobId::of(piece);
        insert(connection, piece_id, false, piece)?;
        hashes.extend(piece_id.0);
    }
    insert(connection, id, true, &hashes)
}

fn insert(connection: &Connection, id: BlobId, in_pieces: bool, bytes: &[u8]) -> Stored<()> {
    connection
        .prepare_cached("INSERT OR IGNORE INTO blobs VALUES (?, ?, ?)")?
        .execute(params![id.0, in_pieces, bytes])?;
    Ok(())
}

/// The blobs that were read lately, so that memory holds each once too.
#[derive(Debug, Default)]
pub(crate) struct BlobCache {
    texts: Cache<Arc<str>>,
    files: Cache<Arc<[u8]>>,
    documents: Cache<Document>,
    /// By a case's `documents` column. What a guard works out about a whole set stays with the set.
    sets: Cache<Documents>,
}

/// Reads blobs.
pub(crate) struct Blobs<'a> {
    pub connection: &'a Connection,
    pub cache: &'a BlobCache,
}

impl Blobs<'_> {
    pub(crate) fn text(&self, id: BlobId) -> Stored<Arc<str>> {
        self.cached(&self.cache.texts, id, |bytes| {
            match String::from_utf8(bytes) {
                Ok(text) => Ok(text.into()),
                Err(_) => Err(StoreFault::Missing("a part of a text")),
            }
        })
    }

    pub(crate) fn file(&self, id: BlobId) -> Stored<Arc<[u8]>> {
        self.cached(&self.cache.files, id, |bytes| Ok(bytes.into()))
    }

    pub(crate) fn document(&self, id: BlobId) -> Stored<Document> {
        self.cached(&self.cache.documents, id, |bytes| {
            Ok(serde_json::from_slice::<Value>(&bytes)?.into())
        })
    }

    /// The documents that a case's `documents` column names.
    pub(crate) fn documents(&self, column: &str) -> Stored<Documents> {
        if let Some(documents) = self.cache.sets.get(column) {
            return Ok(documents);
        }
        let mut documents = Vec::new();
        let mut bytes = 0;
        for (name, id) in serde_json::from_str::<Map<BlobId>>(column)?.iter() {
            let document = self.document(*id)?;
            bytes += document.value().node().least_bytes();
            documents.push((name.clone(), document));
        }
        Ok(self
            .cache
            .sets
            .keep(column, documents.into_iter().collect(), bytes))
    }

    fn cached<V: Clone>(
        &self,
        cache: &Cache<V>,
        id: BlobId,
        read: impl FnOnce(Vec<u8>) -> Stored<V>,
    ) -> Stored<V> {
        let key = hex::encode(id.0);
        if let Some(value) = cache.get(&key) {
            return Ok(value);
        }
        let bytes = self.bytes(id)?;
        let size = bytes.len();
        Ok(cache.keep(&key, read(bytes)?, size))
    }

    fn bytes(&self, id: BlobId) -> Stored<Vec<u8>> {
        let (in_pieces, bytes) = self.row(id)?;
        if !in_pieces {
            return Ok(bytes);
        }
        let mut joined = Vec::new();
        for hash in bytes.as_chunks().0 {
            let (_, piece) = self.row(BlobId(*hash))?;
            joined.extend(piece);
        }
        Ok(joined)
    }

    fn row(&self, id: BlobId) -> Stored<(bool, Vec<u8>)> {
        let mut select = self
            .connection
            .prepare_cached("SELECT in_pieces, bytes FROM blobs WHERE hash = ?")?;
        select
            .query_row([id.0], |row| row.try_into())
            .optional()?
            .ok_or(StoreFault::Missing("a document or a text"))
    }
}
