//! A store holds prompts, documents and replies. So its files are their owner's alone, and stay out of git.

use std::fs::{self, DirBuilder, OpenOptions};
use std::io;
use std::path::{Path, PathBuf};

/// The folder that holds nothing but a store.
const OWN_FOLDER: &str = ".replyguard";

/// Makes the store's folder and its file, if they are not there. SQLite gives its other files the same permissions.
pub(crate) fn prepare(store: &Path) -> io::Result<()> {
    let folder = store.parent().unwrap_or(Path::new(""));
    create_folder(folder)?;
    let mut options = OpenOptions::new();
    options.write(true).create_new(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    // If it exists, or cannot be made, SQLite will have the last word.
    let _ = options.open(store);

    let ignore_file = folder.join(".gitignore");
    if folder.ends_with(OWN_FOLDER) && !ignore_file.exists() {
        // This is done once, so that an owner who then shares the store is obeyed. It fails for anyone but the owner.
        for path in files(store).into_iter().chain([folder.to_owned()]) {
            let _ = shut_out_others(&path);
        }
        let _ = fs::write(ignore_file, "*\n");
    }
    Ok(())
}

pub(crate) fn create_folder(folder: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)
}

#[cfg(unix)]
fn shut_out_others(path: &Path) -> io::Result<()> {
    use std::os::unix::fs::PermissionsExt;
    fs::set_permissions(
        path,
        fs::Permissions::from_mode(path.metadata()?.permissions().mode() & 0o700),
    )
}

#[cfg(not(unix))]
fn shut_out_others(_: &Path) -> io::Result<()> {
    Ok(())
}

/// The files that make up a store.
pub(crate) fn files(store: &Path) -> [PathBuf; 3] {
    [
        store.to_owned(),
        sibling(store, "-wal"),
        sibling(store, "-shm"),
    ]
}

pub(crate) fn sibling(store: &Path, suffix: &str) -> PathBuf {
    let mut name = store.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// A folder that is removed when it is dropped.
pub(crate) fn scratch_folder() -> io::Result<tempfile::TempDir> {
    let folder = tempfile::tempdir()?;
    shut_out_others(folder.path())?;
    Ok(folder)
}
