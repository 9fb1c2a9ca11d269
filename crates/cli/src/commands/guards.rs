//! `test`.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use guard_core::{Documents, Guard};

use crate::args::Common;
use crate::screen::Screen;
use crate::{Exit, report};

pub(super) fn test(
    guard: &Path,
    documents: &Documents,
    common: &Common,
    screen: &mut Screen,
) -> Result<Exit> {
    let tested = Guard::load(guard)?
        .test(documents)
        .with_context(|| guard.display().to_string())?;
    ensure!(
        !tested.examples.is_empty() || !documents.is_empty(),
        "{}: the guard has no `examples`, so there is nothing to test",
        guard.display()
    );
    if common.json {
        screen.json(&tested)
    } else {
        report::guard_test(screen, &tested)
    }?;
    Ok(Exit::unless(tested.passed))
}
