//! Writing a file so that an existing one is replaced only by a complete one.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use json::LoadError;

use crate::error::Error;

/// Writes a file through a temporary one beside it.
pub fn to_file(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> Result<(), Error>,
) -> Result<(), Error> {
    match replace(path, write) {
        Err(Error::Io(error)) => {
            Err(LoadError::new(path.display(), format!("cannot be written: {error}")).into())
        }
        other => other,
    }
}

fn replace(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> Result<(), Error>,
) -> Result<(), Error> {
    let fill = |file: &File| {
        let mut out = BufWriter::with_capacity(1 << 16, file);
        write(&mut out)?;
        Ok(out.flush()?)
    };
    let existing = path.metadata().ok();
    // A device or a pipe cannot be replaced.
    if existing
        .as_ref()
        .is_some_and(|existing| !existing.is_file())
    {
        return fill(&File::create(path)?);
    }
    // A link is followed.
    let target = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let folder = target
        .parent()
        .filter(|folder| !folder.as_os_str().is_empty())
        .unwrap_or(Path::new("."));
    std::fs::create_dir_all(folder)?;
    // Created the plain way, so that it gets the usual permissions. An error would name it, and not the user's file.
    let temporary = tempfile::Builder::new()
        .make_in(folder, |name| File::create_new(name))
        .map_err(|error| io::Error::from(error.kind()))?;
    if let Some(existing) = existing {
        temporary
            .as_file()
            .set_permissions(existing.permissions())?;
    }
    fill(temporary.as_file())?;
    temporary.as_file().sync_all()?;
    temporary
        .persist(&target)
        .map_err(|failure| failure.error)?;
    Ok(())
}
