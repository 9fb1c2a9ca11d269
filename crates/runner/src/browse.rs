//! Finds the results behind a figure, a page at a time.

use std::ops::Range;

use guard_core::{FailureType, Layer};
use regex::bytes::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};

use crate::parallel::map_in_order;
use crate::{Error, Place, Record, Row, Run, Store};

/// How many cases one core looks through at a time.
const STRETCH: u64 = 2048;

/// Which results to list. Each part that is set must hold. It reads and writes as a URL's query.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Filter {
    /// The condition's name.
    pub condition: Option<String>,
    /// What became of the result.
    pub show: Option<Show>,
    /// The layer that stopped the first reply.
    pub layer: Option<Layer>,
    /// A layer that the first reply got past.
    pub past: Option<Layer>,
    /// How the first reply failed.
    pub first_type: Option<FailureType>,
    /// How the result fails in the end.
    pub failure_type: Option<FailureType>,
    /// The first reply's first code.
    pub code: Option<String>,
    /// The first reply's reason.
    pub reason: Option<String>,
    /// A field at fault in the first reply.
    pub field: Option<String>,
    /// An expected field that the reply has wrong.
    pub wrong_field: Option<String>,
    /// A warning's code.
    pub warning: Option<String>,
    /// The case's label.
    pub task_type: Option<String>,
    /// The case's id.
    pub case: Option<String>,
    /// Text in the id, the reason, the prompt or a reply, in any letter case.
    pub q: Option<String>,
}

/// What became of a result.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::EnumIter, strum::IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[allow(missing_docs)]
pub enum Show {
    Failed,
    Passed,
    PassedFirst,
    Repaired,
    Answered,
    NoReply,
    Unchecked,
    Cut,
    Retried,
    RepairCalled,
    RepairNotTried,
    InheritedRepair,
    Changed,
    NeedlessRepair,
    HarmfulRepair,
}

impl Filter {
    /// Everything but the search, which needs the replies.
    fn admits(&self, Row { place, outcome, .. }: &Row) -> bool {
        fn holds<T: PartialEq>(wanted: &Option<T>, found: Option<&T>) -> bool {
            wanted.is_none() || wanted.as_ref() == found
        }
        let first = outcome
            .first_failure
            .as_ref()
            .filter(|_| outcome.has_reply());
        let is_shown = |show| match show {
            Show::Failed => outcome.failure.is_some(),
            Show::Unchecked => outcome.unchecked,
            Show::Passed => outcome.passed_under_this_guard(),
            Show::PassedFirst => outcome.passed_first(),
            Show::Repaired => outcome.passed_under_this_guard() && first.is_some(),
            Show::Answered => outcome.is_judged(),
            Show::NoReply => !outcome.has_reply(),
            Show::Cut => outcome.cut,
            Show::Retried => (outcome.first_calls + outcome.repair_calls).transport_retries > 0,
            Show::RepairCalled => outcome.repair_calls.calls > 0,
            Show::RepairNotTried => outcome.repair_not_tried,
            Show::InheritedRepair => outcome.passed() && outcome.inherited,
            Show::Changed => !outcome.changes.is_empty(),
            Show::NeedlessRepair => outcome.needless_repairs > 0,
            Show::HarmfulRepair => outcome.harmful_repairs > 0,
        };
        let got_past = |layer| {
            outcome.is_judged()
                && first.is_none_or(|failure| {
                    failure.failure_type != FailureType::Refusal
                        && failure.layer.is_none_or(|stopped| stopped > layer)
                })
        };
        holds(&self.condition, Some(&place.condition))
            && self.show.is_none_or(is_shown)
            && holds(
                &self.layer,
                first.and_then(|failure| failure.layer.as_ref()),
            )
            && self.past.is_none_or(got_past)
            && holds(&self.first_type, first.map(|failure| &failure.failure_type))
            && holds(
                &self.failure_type,
                outcome
                    .failure
                    .as_ref()
                    .map(|failure| &failure.failure_type),
            )
            && holds(&self.code, first.and_then(|failure| failure.code.as_ref()))
            && holds(&self.reason, first.map(|failure| &failure.failure_reason))
            && self
                .field
                .iter()
                .all(|field| outcome.faulty_fields.contains(field))
            && self
                .wrong_field
                .iter()
                .all(|field| outcome.graded_fields.get(field) == Some(&false))
            && self
                .warning
                .iter()
                .all(|code| outcome.warnings.contains(code))
            && holds(&self.task_type, outcome.task_type.as_ref())
            && holds(&self.case, Some(&outcome.case_id))
    }

    /// The results from number `skip` on, at most `size` of them, and whether more follow.
    pub fn page(
        &self,
        store: &Store,
        run: &Run,
        skip: usize,
        size: usize,
    ) -> Result<(Vec<Record>, bool), Error> {
        let search = |text: &str| {
            RegexBuilder::new(&regex::escape(text))
                .case_insensitive(true)
                .build()
                .map_err(Error::usage)
        };
        let needle = self
            .q
            .as_deref()
            .map(str::trim)
            .filter(|text| !text.is_empty())
            .map(search)
            .transpose()?;
        let (path, stretches) = (
            store.path(),
            (0..store.case_count(run)?).step_by(STRETCH as usize),
        );
        let look = |start: u64| {
            self.places(
                &Store::read_only(path)?,
                run,
                start..start + STRETCH,
                needle.as_ref(),
            )
        };
        let (mut places, mut to_skip) = (Vec::new(), skip);
        // `Err(None)` stops the workers once the page is full.
        let ended: Result<(), Option<Error>> = map_in_order(stretches, look, |found| {
            let found: Vec<_> = found.map_err(Some)?;
            let skipped = to_skip.min(found.len());
            to_skip -= skipped;
            places.extend(found.into_iter().skip(skipped));
            if places.len() > size {
                Err(None)
            } else {
                Ok(())
            }
        });
        ended.err().flatten().map_or(Ok(()), Err)?;
        let records = places
            .iter()
            .take(size)
            .map(|place| store.record(run, place))
            .collect::<Result<_, _>>()?;
        Ok((records, places.len() > size))
    }

    fn places(
        &self,
        store: &Store,
        run: &Run,
        positions: Range<u64>,
        needle: Option<&Regex>,
    ) -> Result<Vec<Place>, Error> {
        let mut places = Vec::new();
        store.scan_cases(run, positions, |row| {
            let is_in_brief = |needle: &Regex| {
                needle.is_match(row.outcome.case_id.as_bytes())
                    || row
                        .outcome
                        .reason()
                        .is_some_and(|failure| needle.is_match(failure.failure_reason.as_bytes()))
            };
            let is_found =
                |needle| Ok::<_, Error>(is_in_brief(needle) || store.texts_match(&row, needle)?);
            if self.admits(&row) && needle.map_or(Ok(true), is_found)? {
                places.push(row.place);
            }
            Ok(false)
        })?;
        Ok(places)
    }
}
