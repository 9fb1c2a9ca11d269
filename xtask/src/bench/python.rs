//! The Python package, beside pydantic.

use std::process::Command;

use anyhow::Result;

use super::guard::pydantic;
use super::process::{figure, output};
use super::{Bench, INPUTS, script, table};
use crate::root;

pub(super) fn run(bench: &Bench) -> Result<()> {
    let python = bench.python("wheel", &["maturin"])?;
    let wheels = bench.scratch("wheels")?;
    let mut maturin = Command::new(python.with_file_name("maturin"));
    output(
        maturin
            .current_dir(root().join("crates/python"))
            .args(["build", "--release", "--quiet", "--out"])
            .arg(&wheels),
    )?;
    let install = "-m pip install --quiet --force-reinstall --no-index replyguard --find-links";
    output(Command::new(&python).args(install.split(' ')).arg(&wheels))?;

    table(
        "Python: µs a reply",
        &[
            "Replies",
            "`check`",
            "`check_many`",
            "pydantic",
            "`check` against pydantic",
        ],
    );
    for input in INPUTS {
        let folder = bench.replies(input)?;
        let ours = |method| {
            figure(
                Command::new(&python)
                    .arg(script("guard_replyguard.py"))
                    .arg(&folder)
                    .arg(method),
            )
        };
        let mut one = f64::INFINITY;
        let mut peer = f64::INFINITY;
        for _ in 0..2 {
            one = one.min(ours("check")?);
            peer = peer.min(pydantic(bench, &folder)?);
        }
        println!(
            "| {} | {one:.2} | {:.2} | {peer:.1} | {:.1}x |",
            input.name,
            ours("check_many")?,
            peer / one
        );
    }
    Ok(())
}
