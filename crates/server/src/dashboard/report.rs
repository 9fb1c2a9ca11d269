//! The `html` export: one file with no script and no link out, from the dashboard's templates.

use std::io::Write;

use minijinja::context;
use runner::summary::Summary;
use runner::{Error, Run, Store};

use super::pages::render;
use super::{case, overview};

/// Where `report.html` leaves room for the results, which are written one by one.
const RESULTS_GO_HERE: &str = "<!-- results -->";

/// Writes a run as one page that can be mailed.
pub fn write_report(store: &Store, run: &Run, out: &mut dyn Write) -> Result<(), Error> {
    let guard = run.plan.load_guard()?;
    store.snapshot(|| {
        let frame = render(
            "report.html",
            context! { is_report => true, ..overview::overview(&Summary::of(store, run)?) },
        )?;
        let (head, foot) = frame.split_once(RESULTS_GO_HERE).unwrap_or((&frame, ""));
        out.write_all(head.as_bytes())?;
        store.each_record(run, |record| {
            // A clean first pass has nothing to explain, and its details would be most of the file.
            let has_story = record.outcome.first_failure.is_some()
                || record.history.steps.len() > 1
                || !record.outcome.warnings.is_empty();
            let result = has_story
                .then(|| case::result(store, run, &guard, record))
                .transpose()?;
            Ok(out.write_all(
                render(
                    "report-row.html",
                    context! { row => overview::row(run, record), result },
                )?
                .as_bytes(),
            )?)
        })?;
        Ok(out.write_all(foot.as_bytes())?)
    })
}
