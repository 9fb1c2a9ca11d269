//! An export has a large document only once. Later results have `null` in its place, and its hash beside that.

use guard_core::{Document, Documents};
use json::{Invalid, Node};

/// The document that an export calls by this hash.
pub(crate) fn with_hash<'d>(documents: &'d Documents, hash: &str) -> Option<&'d Document> {
    let mut documents = documents.shared().map(|(_, document)| document);
    documents.find(|document| hex::encode(document.hash()) == hash)
}

/// A record's documents, with each placeholder filled from `usual`. To judge by the `null` could pass a bad reply.
pub(super) fn filled(
    own: Documents,
    record: Node<'_>,
    usual: &Documents,
) -> Result<Documents, Invalid> {
    let Some(hashes) = record
        .get("document_hashes")
        .filter(|hashes| hashes.child_count() > 0)
    else {
        return Ok(own);
    };
    let mut documents = Vec::new();
    for (name, mut document) in own.shared() {
        let node = document.value().node();
        if node.is_null()
            && let Some(hash) = hashes.get(node.key()).and_then(Node::as_str)
        {
            let cause = "an export has a large document only in the first result with its hash. Give that very document \
                         with --doc, or import the export with no --map";
            document = with_hash(usual, hash)
                .ok_or_else(|| Invalid::at(name, cause).within("documents"))?;
        }
        documents.push((name, document.clone()));
    }
    Ok(documents.into_iter().collect())
}
