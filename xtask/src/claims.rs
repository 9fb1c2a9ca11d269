//! Measures the claims layer: on planted errors, and on public texts whose errors people marked.

use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::bench::build;
use crate::root;

pub(crate) fn run(folder: &Path) -> Result<()> {
    let mut planted = Command::new(env!("CARGO"));
    planted
        .current_dir(root())
        .args("test --quiet --package guard-core --test guard planted -- --nocapture".split(' '));
    let mut marked = Command::new("python3");
    marked.arg(folder.join("score.py")).arg(build(&["build", "--package", "cli"])?);
    for mut command in [planted, marked] {
        ensure!(command.status()?.success(), "{command:?} failed");
    }
    Ok(())
}
