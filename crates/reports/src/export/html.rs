//! `html`: one file with no script and no link out, from the dashboard's templates.

use std::io::Write;

use minijinja::context;
use store::{Run, Store};

use crate::error::Error;
use crate::pages::render::render;
use crate::pages::{case, overview};
use crate::result::guard_to_show;
use crate::summary::Summary;

/// Where `report.html` leaves room for the results, which are written one by one.
const RESULTS_GO_HERE: &str = "<!-- results -->";

pub(super) fn write(store: &Store, run: &Run, out: &mut dyn Write) -> Result<(), Error> {
    let guard = guard_to_show(run);
    let frame = render(
        "report.html",
        context! { is_report => true, ..overview::overview(&Summary::of(store, run)?) },
    )?;
    let (head, foot) = frame.split_once(RESULTS_GO_HERE).unwrap_or((&frame, ""));
    out.write_all(head.as_bytes())?;
    for record in store.records(run) {
        let record = record?;
        // A clean first pass has nothing to explain, and its details would be most of the file.
        let has_story = record.outcome.first_failure.is_some()
            || record.history.steps.len() > 1
            || !record.outcome.warnings.is_empty();
        let result = if has_story {
            Some(case::result(store, run, &guard, &record)?)
        } else {
            None
        };
        let row = overview::row(run, &record);
        out.write_all(render("report-row.html", context! { row, result })?.as_bytes())?;
    }
    Ok(out.write_all(foot.as_bytes())?)
}
