//! What can go wrong with a store.

use std::io;
use std::path::Path;

use json::Invalid;
use rusqlite::ErrorCode;

/// Why the store cannot do what was asked.
#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// There is no such run, case or result.
    #[error("{0}")]
    NotFound(String),
    /// A prefix starts several runs' ids.
    #[error("'{prefix}' starts several runs: {}", words::listed(ids))]
    Ambiguous {
        /// What was asked for.
        prefix: String,
        /// The runs.
        ids: Vec<String>,
    },
    /// Another process works on the run with this id.
    #[error("the run {0} is already being run by another process")]
    Locked(String),
    /// The run's guard cannot be built again, and no weaker one takes its place.
    #[error("the run's guard cannot be built: {0}")]
    Guard(Invalid),
    /// One run cannot be read. The others can.
    #[error("the store {path}: run {run} cannot be read: {cause}")]
    UnreadableRun {
        /// The store's file.
        path: String,
        /// The run's id.
        run: String,
        /// Why.
        cause: String,
    },
    /// The file cannot be read or written.
    #[error("the store {path}: {cause}")]
    File {
        /// The store's file.
        path: String,
        /// What went wrong, and what to do.
        cause: String,
    },
    /// Something that was to be stored cannot be written as JSON.
    #[error("a record cannot be stored: {0}")]
    Unwritable(String),
    /// The thread that writes has ended.
    #[error("the store is closed")]
    Closed,
}

/// What goes wrong inside the store, before the file's name is added.
#[derive(Debug, thiserror::Error)]
pub(crate) enum StoreFault {
    #[error("{}", describe(.0))]
    Sqlite(#[from] rusqlite::Error),
    #[error("a record is damaged, or from a newer replyguard ({0})")]
    Json(#[from] serde_json::Error),
    #[error("it is damaged: {0} is missing")]
    Missing(&'static str),
    #[error("it needs a newer replyguard, one that has {}", words::listed(.0))]
    NeedsFeatures(Vec<String>),
    #[error("it is a database of another program; choose another with --store")]
    Foreign,
    #[error("it has format {0}, from a newer replyguard. Upgrade replyguard")]
    NewerFormat(u32),
    #[error(
        "it has an older format, and an older replyguard is still writing run {0} to it. Stop that one, or wait"
    )]
    OlderWriter(String),
    #[error("{0}: {1}")]
    Io(&'static str, io::Error),
}

pub(crate) type Stored<T> = Result<T, StoreFault>;

impl StoreFault {
    pub(crate) fn in_file(&self, path: &Path) -> Error {
        Error::File {
            path: path.display().to_string(),
            cause: self.to_string(),
        }
    }

    /// A fault in what a run holds is that run's alone.
    pub(crate) fn in_run(&self, path: &Path, run: &str) -> Error {
        match self {
            Self::Json(_) | Self::Missing(_) | Self::NeedsFeatures(_) => Error::UnreadableRun {
                path: path.display().to_string(),
                run: run.to_owned(),
                cause: self.to_string(),
            },
            _ => self.in_file(path),
        }
    }
}

fn describe(error: &rusqlite::Error) -> String {
    let advice = match error.sqlite_error_code() {
        Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure) => {
            "cannot be written; the disk may be full. What it holds is safe"
        }
        Some(ErrorCode::NotADatabase) => {
            "is not a replyguard store, or is damaged. It was left as it is; choose another with --store"
        }
        Some(ErrorCode::DatabaseCorrupt) => {
            "is damaged. It was left as it is; restore a copy, or choose another with --store"
        }
        Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen | ErrorCode::PermissionDenied) => {
            "cannot be opened for writing; choose another with --store"
        }
        Some(ErrorCode::DatabaseBusy) => "is locked by another program",
        _ => return error.to_string(),
    };
    format!("it {advice} ({error})")
}
