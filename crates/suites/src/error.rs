//! What can stop a command. A failed case is never one of these: it is a result.

use json::{Invalid, LoadError};

/// Something that the user must put right.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A suite, case, guard or replay file cannot be used.
    #[error(transparent)]
    File(#[from] LoadError),
    /// A case or an option cannot be used.
    #[error(transparent)]
    Invalid(#[from] Invalid),
    /// A model cannot be set up.
    #[error(transparent)]
    Model(#[from] providers::ConfigError),
    /// The store cannot be read or written.
    #[error(transparent)]
    Store(#[from] store::Error),
    /// A run cannot be summarised.
    #[error(transparent)]
    Report(#[from] reports::Error),
    /// What was asked cannot be done.
    #[error("{0}")]
    Usage(String),
    /// Work on a case panicked, perhaps in a rule that is written in Rust.
    #[error("work on a case broke off: {0}")]
    Panicked(String),
}
