//! One process at a time works on a run. The system drops the lock when that process ends, however it ends.

use std::fs::{File, TryLockError};
use std::path::PathBuf;
use std::time::Duration;

use super::{Fault, sibling, store_error};
use crate::{Error, Run, Store};

/// Held for as long as calls or results are added to a run.
#[derive(Debug)]
pub(crate) struct RunLock {
    _file: Option<File>,
}

impl Store {
    /// `None` for a store in memory, which no other process can see.
    fn lock_path(&self, run_id: &str) -> Option<PathBuf> {
        Some(sibling(&self.path.canonicalize().ok()?, "-locks").join(run_id))
    }

    pub(crate) fn lock(&self, run_id: &str) -> Result<RunLock, Error> {
        let Some(path) = self.lock_path(run_id) else {
            return Ok(RunLock { _file: None });
        };
        let failed = |error| {
            store_error(
                &self.path,
                &Fault::Other(format!("cannot lock {}: {error}", path.display())),
            )
        };
        let file = path
            .parent()
            .map_or(Ok(()), super::privacy::create_folder)
            .and_then(|()| File::create(&path))
            .map_err(failed)?;
        // A reader holds the lock for an instant when it asks whether the run is active.
        for _ in 0..10 {
            match file.try_lock() {
                Ok(()) => return Ok(RunLock { _file: Some(file) }),
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(10)),
                Err(TryLockError::Error(error)) => return Err(failed(error)),
            }
        }
        Err(Error::Usage(format!(
            "the run {run_id} is already being run by another process"
        )))
    }

    /// Whether a process is working on the run now.
    pub fn is_active(&self, run: &Run) -> bool {
        let file = self
            .lock_path(&run.id)
            .and_then(|path| File::open(path).ok());
        file.is_some_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }
}
