//! The store: one SQLite file that only grows. Several processes may write to it and read it at once.

mod labels;
mod lock;
mod privacy;
mod read;
mod runs;
mod write;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use rusqlite::{Connection, ErrorCode, OpenFlags, TransactionBehavior};
use serde::{Deserialize, Serialize};

use crate::{Case, Error, History, Outcome};
pub(crate) use lock::RunLock;
pub(crate) use read::{CaseGroup, StoredCase};
pub(crate) use runs::VERSION_CLASH;
pub(crate) use write::{Entry, Writer};

/// The format that this version writes. `schema.sql` describes it.
const FORMAT: u32 = 1;
/// Marks the file as ours: "RPLG".
const APPLICATION_ID: u32 = 0x5250_4C47;
/// How long a write waits for another process's.
const BUSY_LIMIT: Duration = Duration::from_secs(60);

/// An open store.
#[derive(Debug)]
pub struct Store {
    connection: Connection,
    path: PathBuf,
    documents: read::DocumentCache,
}

/// Which result of a run this is.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Place {
    /// The case's position in the run, from 0.
    pub position: u64,
    /// The condition's name.
    pub condition: String,
    /// The round, from 1.
    pub repeat: u32,
    /// Which of the inputs that were logged under the case's id.
    #[serde(skip)]
    pub(crate) variant: u32,
}

impl Place {
    /// The place to look a result up by.
    pub fn new(position: u64, condition: String, repeat: u32) -> Self {
        Self {
            position,
            condition,
            repeat,
            variant: 0,
        }
    }
}

/// A result in brief.
#[derive(Debug, Clone)]
pub struct Row {
    /// Which result it is.
    pub place: Place,
    /// What came of it.
    pub outcome: Outcome,
    /// Its row in `results`.
    pub(crate) row: i64,
}

/// A result, whole.
#[derive(Debug, Clone)]
pub struct Record {
    /// Which result it is.
    pub place: Place,
    /// Its case.
    pub case: Arc<Case>,
    /// Its attempts, with their verdicts.
    pub history: History,
    /// What came of it.
    pub outcome: Outcome,
}

/// The `history` column. Verdicts are written borrowed and read owned.
#[derive(Serialize, Deserialize)]
struct StoredHistory<Verdict, Grade> {
    repairs_allowed: u32,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    repair_not_tried: bool,
    /// Each attempt's row, with what was said of it.
    steps: Vec<(i64, Option<Verdict>, Option<Grade>)>,
}

/// What goes wrong inside the store, before the file's name is added.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Fault {
    #[error("{}", describe(.0))]
    Sqlite(#[from] rusqlite::Error),
    #[error("a record is damaged ({0})")]
    Json(#[from] serde_json::Error),
    #[error("{0}")]
    Other(String),
}

pub(crate) type Stored<T> = Result<T, Fault>;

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

impl Store {
    /// Where the store is unless the user says otherwise.
    pub const DEFAULT_PATH: &str = ".replyguard/runs.db";

    /// Opens a store to write to, and creates it if need be.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let connect = || {
            privacy::prepare(path)
                .map_err(|error| Fault::Other(format!("its folder cannot be made: {error}")))?;
            let mut connection = Connection::open(path)?;
            prepare(&mut connection)?;
            Ok(connection)
        };
        Self::new(path, connect())
    }

    /// Opens a store to add to its runs. One that does not exist is not created, and has no runs.
    pub fn open_existing(path: impl AsRef<Path>) -> Result<Self, Error> {
        if path.as_ref().exists() {
            Self::open(path)
        } else {
            Self::read_only(path)
        }
    }

    /// Opens a store only to read it. One that does not exist yet is empty.
    pub fn read_only(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let connect = |query: &str| {
            let escaped = path
                .to_string_lossy()
                .replace('%', "%25")
                .replace('?', "%3f")
                .replace('#', "%23");
            let flags = OpenFlags::SQLITE_OPEN_READ_ONLY
                | OpenFlags::SQLITE_OPEN_URI
                | OpenFlags::SQLITE_OPEN_NO_MUTEX;
            let connection = Connection::open_with_flags(format!("file:{escaped}{query}"), flags)?;
            configure(&connection)?;
            Ok(is_laid_out(&connection)?.then_some(connection))
        };
        let opened = match if path.exists() { connect("") } else { Ok(None) } {
            // Reading a write-ahead log needs a scratch file, which a read-only folder refuses. With no log there is no need.
            Err(Fault::Sqlite(_)) if !sibling(path, "-wal").exists() => connect("?immutable=1"),
            other => other,
        };
        Self::new(
            path,
            opened.and_then(|connection| connection.map_or_else(empty, Ok)),
        )
    }

    /// A store that lasts as long as this value.
    pub fn in_memory() -> Result<Self, Error> {
        Self::new(Path::new(":memory:"), empty())
    }

    fn new(path: &Path, connection: Stored<Connection>) -> Result<Self, Error> {
        let connection = connection.map_err(|fault| store_error(path, &fault))?;
        Ok(Self {
            connection,
            path: path.to_owned(),
            documents: read::DocumentCache::default(),
        })
    }

    /// The store's file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Whether a file is a SQLite database, such as another store.
    pub fn is_database(file: &Path) -> bool {
        let mut start = [0; 16];
        let read = |mut file: std::fs::File| std::io::Read::read_exact(&mut file, &mut start);
        file.is_file()
            && std::fs::File::open(file).and_then(read).is_ok()
            && start == *b"SQLite format 3\0"
    }

    /// The files that make up the store at this path.
    pub fn files(path: &Path) -> [PathBuf; 3] {
        [
            path.to_owned(),
            sibling(path, "-wal"),
            sibling(path, "-shm"),
        ]
    }

    /// Runs a piece of work on the connection, and names the file if it fails.
    pub(crate) fn with<T>(&self, work: impl FnOnce(&Connection) -> Stored<T>) -> Result<T, Error> {
        work(&self.connection).map_err(|fault| store_error(&self.path, &fault))
    }

    /// Reads from one moment of the store, whatever is written meanwhile.
    pub fn snapshot<T>(&self, read: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
        let begin = || {
            self.connection
                .unchecked_transaction()
                .map_err(|error| store_error(&self.path, &error.into()))
        };
        let _moment = self.connection.is_autocommit().then(begin).transpose()?;
        read()
    }
}

fn store_error(path: &Path, fault: &Fault) -> Error {
    Error::Store {
        path: path.display().to_string(),
        cause: fault.to_string(),
    }
}

fn sibling(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

fn empty() -> Stored<Connection> {
    let mut connection = Connection::open_in_memory()?;
    prepare(&mut connection)?;
    Ok(connection)
}

/// Whether the file has our tables. A file that is someone else's, or too new, is an error.
fn is_laid_out(connection: &Connection) -> Stored<bool> {
    let query = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id, pragma_user_version";
    match connection.query_row(query, [], |row| <(i64, u32, u32)>::try_from(row))? {
        (0, 0, 0) => Ok(false),
        (id, ..) if id != i64::from(APPLICATION_ID) => Err(Fault::Other(
            "it is a database of another program; choose another with --store".to_owned(),
        )),
        (_, FORMAT, _) => Ok(true),
        (_, newer, _) => Err(Fault::Other(format!(
            "it has format {newer}, from a newer replyguard; this one reads format {FORMAT}. Upgrade replyguard"
        ))),
    }
}

fn configure(connection: &Connection) -> rusqlite::Result<()> {
    // Without this, SQLite plans a statement again each time that its parameters change.
    connection.set_db_config(
        rusqlite::config::DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG,
        true,
    )?;
    connection.busy_timeout(BUSY_LIMIT)
}

fn prepare(connection: &mut Connection) -> Stored<()> {
    configure(connection)?;
    // Only a new file takes this. A usual reply overflows the default page, and each page is a system call.
    connection.pragma_update(None, "page_size", 16384)?;
    let laid_out = is_laid_out(connection)?;
    // SQLite does not wait for the lock that this takes, and two runs may create the store at the same moment.
    let use_log = || connection.pragma_update(None, "journal_mode", "wal");
    let is_busy =
        |error: rusqlite::Error| error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy);
    for _ in (0..200).take_while(|_| use_log().is_err_and(is_busy)) {
        std::thread::sleep(Duration::from_millis(10));
    }
    use_log()?;
    // A commit survives a power cut too. Commits are shared between calls, so that this costs little.
    connection.execute_batch(
        "PRAGMA synchronous = FULL; PRAGMA cache_size = -16000; PRAGMA wal_autocheckpoint = 4000;",
    )?;
    if !laid_out {
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        if !is_laid_out(&transaction)? {
            transaction.execute_batch(include_str!("schema.sql"))?;
            transaction.execute_batch(&format!(
                "PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT};"
            ))?;
        }
        transaction.commit()?;
    }
    Ok(())
}
