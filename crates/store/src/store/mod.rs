//! An open store. Each file beside this one is one kind of thing that it holds.

mod cases;
mod labels;
mod results;
mod runs;
mod search;

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use itertools::Itertools;
use rusqlite::{Connection, TransactionBehavior};

use crate::blobs::{BlobCache, Blobs};
use crate::database::{self, Contents};
use crate::entry::Entry;
use crate::error::{Error, StoreFault, Stored};
use crate::privacy;
use crate::record::{AttemptKey, Run};

pub use cases::StoredCase;
pub use search::Search;

/// An open store.
#[derive(Debug)]
pub struct Store {
    connection: Mutex<Connection>,
    /// The file that the user named.
    path: PathBuf,
    /// Holds the file that is really read, if that is another.
    scratch: Option<Arc<tempfile::TempDir>>,
    blobs: Arc<BlobCache>,
}

impl Store {
    /// Where the store is unless the user says otherwise.
    pub const DEFAULT_PATH: &str = ".replyguard/runs.db";

    /// Opens a store to write to. It is created, or migrated from an older format, if need be.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let connect = || {
            privacy::prepare(path)
                .map_err(|error| StoreFault::Io("its folder cannot be made", error))?;
            Ok(Self::new(path, database::connect_to_write(path)?))
        };
        connect().map_err(|fault: StoreFault| fault.in_file(path))
    }

    /// Opens a store to add to its runs. One that does not exist is not created, and has no runs.
    pub fn open_existing(path: impl AsRef<Path>) -> Result<Self, Error> {
        if path.as_ref().exists() {
            Self::open(path)
        } else {
            Self::read_only(path)
        }
    }

    /// Opens a store only to read it. One that does not exist yet is empty. One of an older format is migrated, or if that
    /// cannot be done to it now, a copy is.
    pub fn read_only(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let connect = || {
            if !path.exists() {
                return Ok(Self::new(path, database::empty()?));
            }
            match database::connect_to_read(path)? {
                (connection, Contents::Current) => Ok(Self::new(path, connection)),
                (_, Contents::Nothing) => Ok(Self::new(path, database::empty()?)),
                (old, Contents::Format1) => match database::connect_to_write(path) {
                    Ok(migrated) => {
                        // The last connection to close folds the log into the file, and only one that writes can.
                        drop(old);
                        drop(migrated);
                        Ok(Self::new(path, database::connect_to_read(path)?.0))
                    }
                    Err(_) => Self::in_scratch(path, Some(&old)),
                },
            }
        };
        connect().map_err(|fault: StoreFault| fault.in_file(path))
    }

    /// A store that lasts as long as this value and its readers.
    pub fn temporary() -> Result<Self, Error> {
        let path = Path::new("(temporary)");
        Self::in_scratch(path, None).map_err(|fault| fault.in_file(path))
    }

    fn in_scratch(path: &Path, original: Option<&Connection>) -> Stored<Self> {
        let scratch = privacy::scratch_folder()
            .map_err(|error| StoreFault::Io("no temporary folder can be made", error))?;
        let file = scratch_file(&scratch);
        if let Some(original) = original {
            original.execute("VACUUM INTO ?", [file.to_string_lossy()])?;
        }
        let connection = database::connect_to_write(&file)?;
        connection.pragma_update(None, "synchronous", "off")?;
        connection.pragma_update(None, "query_only", original.is_some())?;
        Ok(Self {
            scratch: Some(Arc::new(scratch)),
            ..Self::new(path, connection)
        })
    }

    fn new(path: &Path, connection: Connection) -> Self {
        Self {
            connection: Mutex::new(connection),
            path: path.to_owned(),
            scratch: None,
            blobs: Arc::default(),
        }
    }

    /// Another connection to the same store, for a thread that reads while this one works. They share their documents.
    pub fn reader(&self) -> Result<Self, Error> {
        let file = self
            .scratch
            .as_deref()
            .map_or_else(|| self.path.clone(), scratch_file);
        let Self { connection, .. } = Self::read_only(file)?;
        Ok(Self {
            connection,
            path: self.path.clone(),
            scratch: self.scratch.clone(),
            blobs: Arc::clone(&self.blobs),
        })
    }

    /// The store's file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Whether a file is a SQLite database, such as another store.
    pub fn is_database(file: &Path) -> bool {
        let mut start = [0; 16];
        file.is_file()
            && File::open(file)
                .and_then(|mut file| file.read_exact(&mut start))
                .is_ok()
            && start == *b"SQLite format 3\0"
    }

    /// The files that make up the store at this path.
    pub fn files(path: &Path) -> [PathBuf; 3] {
        privacy::files(path)
    }

    /// Reads from one moment of the store, whatever is written meanwhile.
    pub fn snapshot<T, E: From<Error>>(&self, read: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
        if !self.connection().is_autocommit() {
            return read();
        }
        self.with(|connection| Ok(connection.execute_batch("BEGIN")?))?;
        let done = read();
        // It has only read, so a failure to end it loses nothing.
        let _ = self.connection().execute_batch("ROLLBACK");
        done
    }

    /// Stores results of a run in one commit. For each, it returns the keys of its attempts.
    pub fn add(&mut self, run: &Run, entries: &[Entry]) -> Result<Vec<Vec<AttemptKey>>, Error> {
        self.write(|connection| {
            entries
                .iter()
                .map(|entry| entry.write(connection, run))
                .collect()
        })
    }

    /// Commits everything that `work` writes, or nothing.
    pub(crate) fn write<T>(
        &mut self,
        work: impl FnOnce(&Connection) -> Stored<T>,
    ) -> Result<T, Error> {
        let mut connection = self.connection();
        let commit = || {
            let transaction =
                connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let done = work(&transaction)?;
            transaction.commit()?;
            Ok(done)
        };
        commit().map_err(|fault: StoreFault| fault.in_file(&self.path))
    }

    fn with<T>(&self, work: impl FnOnce(&Connection) -> Stored<T>) -> Result<T, Error> {
        work(&self.connection()).map_err(|fault| fault.in_file(&self.path))
    }

    /// Reads a part of a run, which is blamed if that part is damaged.
    fn read<T>(
        &self,
        run: &Run,
        work: impl FnOnce(&Connection, &Blobs<'_>) -> Stored<T>,
    ) -> Result<T, Error> {
        let connection = &*self.connection();
        work(
            connection,
            &Blobs {
                connection,
                cache: &self.blobs,
            },
        )
        .map_err(|fault| fault.in_run(&self.path, &run.id))
    }

    fn connection(&self) -> MutexGuard<'_, Connection> {
        self.connection
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }
}

fn scratch_file(scratch: &tempfile::TempDir) -> PathBuf {
    scratch.path().join("runs.db")
}

/// The items of one page after another, until one is empty or fails. No statement stays open between pages, so memory is
/// flat and writers are not held up.
fn paged<T>(
    mut next_page: impl FnMut() -> Result<Vec<T>, Error>,
) -> impl Iterator<Item = Result<T, Error>> {
    let mut page = Vec::new().into_iter();
    let items = std::iter::from_fn(move || {
        if page.len() == 0 {
            match next_page() {
                Ok(next) => page = next.into_iter(),
                Err(error) => return Some(Err(error)),
            }
        }
        page.next().map(Ok)
    });
    items.take_while_inclusive(Result::is_ok)
}
