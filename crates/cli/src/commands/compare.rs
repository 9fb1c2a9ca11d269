//! `compare`.

use std::io::Write;
use std::path::Path;

use anyhow::{Result, ensure};
use json::files;
use reports::compare::{Comparison, Limits, Side, write_markdown};
use reports::export;
use store::Store;
use suites::import::side_named;

use crate::args::{Common, CompareArgs};
use crate::screen::{BAD, Screen};
use crate::{Exit, report};

pub(super) fn compare(
    arguments: &CompareArgs,
    common: &Common,
    screen: &mut Screen,
) -> Result<Exit> {
    let CompareArgs {
        fail_on_regression,
        max_drop,
        max_broken,
        ..
    } = *arguments;
    ensure!(
        max_drop.is_none_or(|points| (0.0..=100.0).contains(&points)),
        "--max-drop takes percentage points, from 0 to 100"
    );
    let limits = Limits {
        no_regression: fail_on_regression,
        max_drop,
        max_broken,
    };
    let a = side_named(&common.store, &arguments.a)?;
    let b = side_named(&common.store, &arguments.b)?;
    if let Some(file) = &arguments.output {
        require_report_file(file, &common.store, arguments)?;
    }
    let mut gaps: Vec<_> = [&a, &b]
        .into_iter()
        .filter_map(Side::incompleteness)
        .collect();
    let compared = reports::compare::compare(a, b);
    gaps.extend(compared.as_ref().ok().and_then(Comparison::lack_of_cases));
    let incomplete = (limits.are_set() && !gaps.is_empty())
        .then(|| format!("{}, so a regression cannot be ruled out", gaps.join("; ")));

    let mut breaches = Vec::new();
    match compared {
        Ok(comparison) => {
            breaches = limits.breaches(&comparison);
            if let Some(file) = &arguments.output {
                let failures: Vec<_> = incomplete.iter().chain(&breaches).cloned().collect();
                export::to_file(file, |out| write_markdown(&comparison, &failures, out))?;
            }
            if common.json {
                screen.json(&comparison)
            } else {
                report::comparison(screen, &comparison)
            }?;
        }
        Err(error) if incomplete.is_none() => return Err(error.into()),
        Err(_) => {}
    }
    screen.flush()?;
    if let Some(incomplete) = incomplete {
        Screen::tell(BAD, "incomplete", &incomplete);
        return Ok(Exit::Incomplete);
    }
    for breach in &breaches {
        Screen::tell(BAD, "failed", breach);
    }
    Ok(Exit::unless(breaches.is_empty()))
}

/// A prompt or a document may be Markdown too.
fn require_report_file(file: &Path, store: &Path, arguments: &CompareArgs) -> Result<()> {
    ensure!(
        files::extension(file) == "md",
        "compare writes Markdown; end the name of {} in .md",
        file.display()
    );
    let files = [file.to_owned()];
    let outputs = super::export::Outputs::new(&files)?;
    let opened = Store::read_only(store)?;
    for name in [&arguments.a, &arguments.b] {
        if let Ok((run, _)) = opened.find_with_condition(name) {
            outputs.spare_inputs(store, &run.plan)?;
        }
    }
    Ok(())
}
