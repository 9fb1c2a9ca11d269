//! Measures the claims layer: on planted errors, and on public texts whose errors people marked.

use std::path::Path;
use std::process::Command;

use anyhow::Result;

use crate::bench::build;
use crate::program::step;
use crate::root;

pub(crate) fn run(folder: &Path) -> Result<()> {
    let planted = "test --quiet --package guard-core --test guard planted -- --nocapture";
    step(
        Command::new(env!("CARGO"))
            .current_dir(root())
            .args(planted.split(' ')),
    )?;
    step(
        Command::new("python3")
            .arg(folder.join("score.py"))
            .arg(build(&["build", "--package", "cli"])?),
    )
}
