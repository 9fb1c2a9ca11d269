//! Notes the user's files as they are read, so that no output replaces one of them.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::fs::File;
use std::marker::PhantomData;
use std::path::{Path, PathBuf};

thread_local! {
    static READ: RefCell<Option<BTreeSet<PathBuf>>> = const { RefCell::new(None) };
}

/// For as long as this is kept, the files that this thread reads are noted.
#[derive(Debug)]
pub struct ReadLog(PhantomData<*const ()>);

impl ReadLog {
    /// Starts with no file.
    pub fn start() -> Self {
        READ.set(Some(BTreeSet::new()));
        Self(PhantomData)
    }

    /// The full path of each file that was read so far. There are none if no log is kept.
    pub fn files() -> BTreeSet<PathBuf> {
        READ.with_borrow(|read| read.clone().unwrap_or_default())
    }
}

impl Drop for ReadLog {
    fn drop(&mut self) {
        READ.set(None);
    }
}

/// Opens a user's file to read it.
pub fn open(path: &Path) -> std::io::Result<File> {
    let file = File::open(path)?;
    READ.with_borrow_mut(|read| {
        if let Some(read) = read {
            read.extend(path.canonicalize());
        }
    });
    Ok(file)
}
