//! Why there is no report.

use std::io;

use json::LoadError;

/// Why there is no report.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The store cannot give what it takes.
    #[error(transparent)]
    Store(#[from] store::Error),
    /// A file cannot be read or written.
    #[error(transparent)]
    File(#[from] LoadError),
    /// What was asked makes no sense.
    #[error("{0}")]
    Usage(String),
    /// There is no such condition, result or page.
    #[error("{0}")]
    NotFound(String),
    /// Writing failed.
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl Error {
    /// Whether something was named that does not exist.
    pub fn is_not_found(&self) -> bool {
        matches!(
            self,
            Self::NotFound(_) | Self::Store(store::Error::NotFound(_))
        )
    }

    /// Whether the question is at fault in another way, and not the store or the machine.
    pub fn is_usage(&self) -> bool {
        matches!(
            self,
            Self::Usage(_) | Self::Store(store::Error::Ambiguous { .. })
        )
    }
}
