//! Connections to the SQLite file, and what format it has.

use std::path::Path;
use std::time::Duration;

use rusqlite::{Connection, ErrorCode, OpenFlags, TransactionBehavior};

use crate::error::{StoreFault, Stored};
use crate::format::{FORMAT, SCHEMA};
use crate::privacy::sibling;
use crate::{lock, migrate};

/// Marks the file as ours: "RPLG".
const APPLICATION_ID: u32 = 0x5250_4C47;
/// How long a write waits for another process's.
const BUSY_LIMIT: Duration = Duration::from_secs(60);

/// What a file holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Contents {
    Nothing,
    Format1,
    Current,
}

/// A file that is someone else's, or too new, is an error.
pub(crate) fn contents(connection: &Connection) -> Stored<Contents> {
    let query = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
        FROM pragma_application_id, pragma_user_version";
    match connection.query_row(query, [], |row| <(i64, u32, u32)>::try_from(row))? {
        (0, 0, 0) => Ok(Contents::Nothing),
        (id, ..) if id != i64::from(APPLICATION_ID) => Err(StoreFault::Foreign),
        (_, 1, _) => Ok(Contents::Format1),
        (_, FORMAT, _) => Ok(Contents::Current),
        (_, newer, _) => Err(StoreFault::NewerFormat(newer)),
    }
}

/// Connects to write. A new file gets its tables, and an older one is migrated.
pub(crate) fn connect_to_write(path: &Path) -> Stored<Connection> {
    // As it stands, a name such as `:memory:` would mean something to SQLite.
    let file = std::path::absolute(path)
        .map_err(|error| StoreFault::Io("its place cannot be told", error))?;
    let mut connection = Connection::open(file)?;
    configure(&connection)?;
    // Only a new file takes this. A usual reply overflows the default page, and each page is a system call.
    connection.pragma_update(None, "page_size", 16384)?;
    let found = contents(&connection)?;
    use_write_ahead_log(&connection)?;
    // A commit survives a power cut too. Commits are shared between calls, so that this costs little.
    connection.execute_batch(
        "PRAGMA synchronous = FULL; PRAGMA cache_size = -16000; PRAGMA wal_autocheckpoint = 4000;",
    )?;
    if found != Contents::Current {
        bring_up_to_date(&mut connection, path)?;
    }
    if found == Contents::Format1 {
        // The old tables' room goes back to the disk. If there is none for the copy that this takes, new runs fill it.
        let _ = connection.execute_batch("VACUUM");
    }
    Ok(connection)
}

/// All of it is one transaction, so a kill halfway leaves the file as it was.
fn bring_up_to_date(connection: &mut Connection, path: &Path) -> Stored<()> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    // Another process may have been first.
    match contents(&transaction)? {
        Contents::Current => return Ok(()),
        Contents::Nothing => transaction.execute_batch(SCHEMA)?,
        Contents::Format1 => match lock::any_active_run(path) {
            Some(run) => return Err(StoreFault::OlderWriter(run)),
            None => migrate::from_format_1(&transaction)?,
        },
    }
    transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
    transaction.pragma_update(None, "user_version", FORMAT)?;
    Ok(transaction.commit()?)
}

/// SQLite does not wait for the lock that this takes, and two runs may create the store at the same moment.
fn use_write_ahead_log(connection: &Connection) -> rusqlite::Result<()> {
    let mut tries_left = 200;
    loop {
        match connection.pragma_update(None, "journal_mode", "wal") {
            Err(error)
                if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) && tries_left > 0 =>
            {
                tries_left -= 1
            }
            outcome => return outcome,
        }
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Connects to a file that exists, and tells what it holds.
pub(crate) fn connect_to_read(path: &Path) -> Stored<(Connection, Contents)> {
    let connect = |query: &str| {
        let file = std::path::absolute(path)
            .map_err(|error| StoreFault::Io("its place cannot be told", error))?;
        let escaped = file
            .to_string_lossy()
            .replace('%', "%25")
            .replace('?', "%3f")
            .replace('#', "%23");
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY
            | OpenFlags::SQLITE_OPEN_URI
            | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = Connection::open_with_flags(format!("file:{escaped}{query}"), flags)?;
        configure(&connection)?;
        let found = contents(&connection)?;
        Ok((connection, found))
    };
    match connect("") {
        // Reading a write-ahead log needs a scratch file, which a read-only folder refuses. With no log there is no need.
        Err(StoreFault::Sqlite(error))
            if is_about_access(&error) && !sibling(path, "-wal").exists() =>
        {
            connect("?immutable=1")
        }
        other => other,
    }
}

fn is_about_access(error: &rusqlite::Error) -> bool {
    matches!(
        error.sqlite_error_code(),
        Some(ErrorCode::CannotOpen | ErrorCode::ReadOnly | ErrorCode::SystemIoFailure)
    )
}

/// A store with no runs, and no file.
pub(crate) fn empty() -> Stored<Connection> {
    let connection = Connection::open_in_memory()?;
    connection.execute_batch(SCHEMA)?;
    connection.pragma_update(None, "query_only", true)?;
    Ok(connection)
}

fn configure(connection: &Connection) -> rusqlite::Result<()> {
    // Without this, SQLite plans a statement again each time that its parameters change.
    connection.set_db_config(
        rusqlite::config::DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG,
        true,
    )?;
    connection.busy_timeout(BUSY_LIMIT)
}
