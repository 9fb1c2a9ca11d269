//! `compare`.

use std::io::Write;

use anyhow::Result;
use reports::compare::Side;
use suites::import::side_named;

use crate::args::{Common, CompareArgs};
use crate::screen::{BAD, Screen};
use crate::{Exit, report};

pub(super) fn compare(
    arguments: &CompareArgs,
    common: &Common,
    screen: &mut Screen,
) -> Result<Exit> {
    let a = side_named(&common.store, &arguments.a)?;
    let b = side_named(&common.store, &arguments.b)?;
    let gaps: Vec<_> = [&a, &b]
        .into_iter()
        .filter_map(Side::incompleteness)
        .collect();
    let compared = reports::compare::compare(a, b);
    if let Ok(comparison) = &compared {
        if common.json {
            screen.json(comparison)
        } else {
            report::comparison(screen, comparison)
        }?;
    }
    if arguments.fail_on_regression && !gaps.is_empty() {
        screen.flush()?;
        Screen::tell(
            BAD,
            "incomplete",
            &format!("{}, so a regression cannot be ruled out", gaps.join("; ")),
        );
        return Ok(Exit::Incomplete);
    }
    Ok(Exit::unless(
        !(compared?.regression && arguments.fail_on_regression),
    ))
}
