//! Runs other programs for a task.

use std::path::Path;
use std::process::{Child, Command};

use anyhow::{Context, Result, ensure};

/// Shows a command, and runs it on this terminal. It must succeed.
pub(crate) fn step(command: &mut Command) -> Result<()> {
    let name = Path::new(command.get_program())
        .file_name()
        .unwrap_or_default()
        .to_owned();
    let words: Vec<_> = [&*name]
        .into_iter()
        .chain(command.get_args())
        .map(|word| word.to_string_lossy())
        .collect();
    let line = words.join(" ");
    eprintln!("$ {line}");
    ensure!(
        command
            .status()
            .with_context(|| format!("cannot run {line}"))?
            .success(),
        "failed: {line}"
    );
    Ok(())
}

/// A program that runs until this is dropped.
pub(crate) struct Running(pub Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}
