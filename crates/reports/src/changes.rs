//! What a revalidation changed.

use std::io::Write;

use itertools::Itertools;
use serde::Serialize;
use store::{Change, Place, Row, Run, Store};

use crate::error::Error;
use crate::streamed::ListWriter;
use crate::summary::Summary;

/// A result in which a revalidation changed a verdict.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Changed {
    /// The case's id.
    pub case_id: String,
    /// The condition's name.
    pub condition: String,
    /// The round.
    pub repeat: u32,
    /// Whether it passes now.
    passed: bool,
    /// Whether it holds a repair that was not needed.
    pub needless_repair: bool,
    /// Whether that repair spoiled the reply.
    pub harmful_repair: bool,
    /// Whether it is blocked now, with no repair tried.
    pub repair_not_tried: bool,
    /// Each attempt whose verdict changed, and why.
    pub attempts: Vec<Change>,
    /// Which result it is.
    #[serde(skip)]
    pub place: Place,
}

/// Each result of a revalidation in which a verdict changed.
pub fn changed<'s>(store: &'s Store, run: &'s Run) -> impl Iterator<Item = Result<Changed, Error>> {
    let rows = store
        .rows(run)
        .filter_ok(|row| !row.outcome.changes.is_empty());
    rows.map(|row| {
        let Row { place, outcome, .. } = row?;
        Ok(Changed {
            passed: outcome.passed(),
            needless_repair: outcome.needless_repairs > 0,
            harmful_repair: outcome.harmful_repairs > 0,
            repair_not_tried: outcome.repair_not_tried,
            case_id: outcome.case_id,
            condition: place.condition.clone(),
            repeat: place.repeat,
            attempts: outcome.changes,
            place,
        })
    })
}

/// Writes a revalidation as `{run_id, …, needless_repairs, harmful_repairs, changed: […]}`, as a stream.
pub fn write_json(
    store: &Store,
    run: &Run,
    summary: &Summary,
    out: &mut dyn Write,
) -> Result<(), Error> {
    #[derive(Serialize)]
    struct RevalidationHead<'a> {
        #[serde(flatten)]
        summary: &'a Summary,
        needless_repairs: u64,
        harmful_repairs: u64,
    }
    let head = RevalidationHead {
        summary,
        needless_repairs: summary.total(|figures| figures.needless_repairs),
        harmful_repairs: summary.total(|figures| figures.harmful_repairs),
    };
    let mut list = ListWriter::start(&head, "changed", out)?;
    for result in changed(store, run) {
        list.push(&result?)?;
    }
    list.finish()
}
