//! What a verdict says of who made it.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The revision of the code and the tables that judge. A guard's fingerprint covers only what its author wrote, so this is
/// raised whenever a release may give the same guard and the same reply another verdict.
pub const ENGINE_REVISION: u32 = 2;

/// The name of a guard that is only a schema.
pub(crate) const BARE_SCHEMA: &str = "schema";

/// Which guard made a verdict.
#[derive(
    Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[non_exhaustive]
pub struct GuardId {
    /// The guard's name; `schema` for a bare schema.
    pub name: String,
    /// The version that its author gave it.
    pub version: u32,
    /// A hash of everything in the guard that decides a verdict.
    pub fingerprint: String,
    /// The revision of the engine that ran it.
    #[serde(default = "first_revision")]
    pub engine: u32,
}

/// Verdicts of the first revision do not name it.
fn first_revision() -> u32 {
    1
}

impl GuardId {
    pub(crate) fn new(name: &str, version: u32, fingerprint: String) -> Self {
        Self {
            name: name.to_owned(),
            version,
            fingerprint,
            engine: ENGINE_REVISION,
        }
    }

    /// Whether the name and the version are an author's, as those of a bare schema are not.
    pub fn is_named(&self) -> bool {
        self.name != BARE_SCHEMA
    }
}

/// `name@version`.
impl fmt::Display for GuardId {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}@{}", self.name, self.version)
    }
}
