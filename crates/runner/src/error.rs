//! What can stop a command. A failed case is never one of these: it is a result.

use std::io;

/// Something that the user must put right.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A suite, case, guard or replay file cannot be used.
    #[error(transparent)]
    File(#[from] json::LoadError),
    /// A model cannot be set up.
    #[error(transparent)]
    Model(#[from] providers::ConfigError),
    /// What was asked cannot be done.
    #[error("{0}")]
    Usage(String),
    /// There is no such run, case or condition.
    #[error("{0}")]
    NotFound(String),
    /// The store cannot be read or written.
    #[error("the store {path}: {cause}")]
    Store {
        /// The store's file.
        path: String,
        /// What went wrong, and what to do.
        cause: String,
    },
    /// Input or output failed.
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl Error {
    pub(crate) fn usage(cause: impl std::fmt::Display) -> Self {
        Self::Usage(cause.to_string())
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::Io(error.into())
    }
}

impl From<csv::Error> for Error {
    fn from(error: csv::Error) -> Self {
        match error.into_kind() {
            csv::ErrorKind::Io(error) => Self::Io(error),
            other => Self::Usage(format!("cannot write CSV: {other:?}")),
        }
    }
}
