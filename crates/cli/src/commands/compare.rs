//! `compare`.

use anyhow::Result;
use runner::compare::Side;

use crate::args::{Common, Compare};
use crate::screen::Screen;
use crate::{Exit, report};

pub(super) fn compare(arguments: &Compare, common: &Common, screen: &mut Screen) -> Result<Exit> {
    let comparison =
        runner::compare::compare(Side::named(&common.store, &arguments.a)?, Side::named(&common.store, &arguments.b)?)?;
    if common.json { screen.json(&comparison) } else { report::comparison(screen, &comparison) }?;
    Ok(Exit::unless(!(arguments.fail_on_regression && comparison.regression)))
}
