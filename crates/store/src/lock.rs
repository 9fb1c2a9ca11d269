//! One process at a time works on a run. The system drops the lock when that process ends, however it ends.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::error::{Error, StoreFault};
use crate::privacy::{self, sibling};

/// Held for as long as calls or results are added to a run.
#[derive(Debug)]
pub struct RunLock {
    _file: Option<File>,
}

/// `None` for a store with no file of its own, which no other process can see.
fn folder(store: &Path) -> Option<PathBuf> {
    Some(sibling(&store.canonicalize().ok()?, "-locks"))
}

pub(crate) fn take(store: &Path, run_id: &str) -> Result<RunLock, Error> {
    let Some(folder) = folder(store) else {
        return Ok(RunLock { _file: None });
    };
    let failed = |error| StoreFault::Io("a run cannot be locked", error).in_file(store);
    privacy::create_folder(&folder).map_err(failed)?;
    let file = File::create(folder.join(run_id)).map_err(failed)?;
    // A reader holds the lock for an instant when it asks whether the run is active.
    for _ in 0..10 {
        match file.try_lock() {
            Ok(()) => return Ok(RunLock { _file: Some(file) }),
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(10)),
            Err(TryLockError::Error(error)) => return Err(failed(error)),
        }
    }
    Err(Error::Locked(run_id.to_owned()))
}

pub(crate) fn is_held(store: &Path, run_id: &str) -> bool {
    let file = folder(store).and_then(|folder| File::open(folder.join(run_id)).ok());
    file.is_some_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

/// The id of a run that some process is working on.
pub(crate) fn any_active_run(store: &Path) -> Option<String> {
    let locks = folder(store)?.read_dir().ok()?.flatten();
    locks
        .filter_map(|lock| lock.file_name().into_string().ok())
        .find(|run_id| is_held(store, run_id))
}
