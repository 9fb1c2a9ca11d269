//! A guard as a store, an export or a pickle holds it.

use json::files::Folder;
use json::{Invalid, Value};

use super::Guard;
use crate::definition::GuardDefinition;
use crate::rules::RealDocuments;
use crate::schema::Author;

/// Everything that it takes to build a guard again, with no file at hand.
#[derive(Debug, Clone)]
pub struct SavedGuard {
    /// The guard as one guard file that names no other, without its examples.
    pub definition: Value,
    /// The fingerprint that it had, where that was kept.
    pub fingerprint: Option<String>,
    /// The documents that a `cited` table may name though they are not given. `None` allows any.
    pub known_documents: Option<Vec<String>>,
}

impl SavedGuard {
    /// What there is to keep of a guard. Its rules in Rust cannot be kept, but its fingerprint covers them.
    pub fn of(guard: &Guard) -> Result<Self, Invalid> {
        let definition = GuardDefinition {
            examples: Vec::new(),
            ..(*guard.definition).clone()
        };
        let known_documents = match &guard.real_documents {
            RealDocuments::Named(names) => Some(names.to_vec()),
            RealDocuments::Any => None,
        };
        Ok(Self {
            definition: Value::of(&definition)?,
            fingerprint: Some(guard.id.fingerprint.clone()),
            known_documents,
        })
    }

    /// Builds the guard again. It has judged replies already, so it is not refused for a slip. It is refused if it would
    /// not be the same guard.
    pub fn restore(&self) -> Result<Guard, Invalid> {
        let guard = Guard::build(self.definition.to()?, &Folder::Nowhere, Author::Data)?;
        if let Some(saved) = &self.fingerprint
            && *saved != guard.id.fingerprint
        {
            return Err(Invalid::new(format!(
                "what was kept of {} has the fingerprint {}, not {saved}, so it would judge differently. It had rules \
                 written in Rust, which cannot be kept, or it was edited since; give the guard itself",
                guard.id, guard.id.fingerprint
            )));
        }
        let real_documents = match &self.known_documents {
            Some(names) => RealDocuments::Named(names.as_slice().into()),
            None => RealDocuments::Any,
        };
        Ok(Guard {
            real_documents,
            ..guard
        })
    }
}
