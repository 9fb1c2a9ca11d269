//! Finds the results behind a figure, a page at a time.

use std::ops::Range;

use guard_core::{FailureType, Layer};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use store::{Place, Record, Row, Run, Search, State, Store};

use crate::error::Error;

/// How many cases one core looks through at a time.
const STRETCH: u64 = 2048;

/// Which results to list. Each part that is set must hold. It reads and writes as a URL's query.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Filter {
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
pub(crate) enum Show {
    Failed,
    Passed,
    PassedFirst,
    Repaired,
    Answered,
    NoReply,
    Unchecked,
    CheckBroke,
    NearMiss,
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
            .filter(|_| outcome.is_judged());
        let is_shown = |show| match show {
            Show::Failed => outcome.failure.is_some(),
            Show::Unchecked => outcome.unchecked,
            Show::Passed => outcome.passed_under_this_guard(),
            Show::PassedFirst => outcome.passed_first(),
            Show::Repaired => outcome.passed_under_this_guard() && first.is_some(),
            Show::Answered => outcome.is_judged(),
            Show::NoReply => !outcome.has_reply(),
            Show::CheckBroke => outcome.state == State::CheckBroke,
            Show::NearMiss => outcome.is_near_miss(),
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
        let has_wrong = |field: &String| {
            !outcome.unanswered
                && outcome
                    .graded_fields
                    .get(field)
                    .is_some_and(|field| field.grade().right == Some(false))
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
            && self
                .reason
                .iter()
                .all(|reason| first.is_some() && outcome.first_reasons().contains(reason))
            && self
                .field
                .iter()
                .all(|field| outcome.faulty_fields.contains(field))
            && self.wrong_field.iter().all(has_wrong)
            && self
                .warning
                .iter()
                .all(|code| outcome.warnings.contains(code))
            && holds(&self.task_type, outcome.task_type.as_ref())
            && holds(&self.case, Some(&outcome.case_id))
    }

    /// The results from number `skip` on, at most `size` of them, and whether more follow.
    pub(crate) fn page(
        &self,
        store: &Store,
        run: &Run,
        skip: usize,
        size: usize,
    ) -> Result<(Vec<Record>, bool), Error> {
        let text = self
            .q
            .as_deref()
            .map(str::trim)
            .filter(|text| !text.is_empty());
        let search = text
            .map(Search::new)
            .transpose()
            .map_err(|cause| Error::Usage(cause.to_string()))?;
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let starts = (0..store.case_count(run)?)
            .step_by(STRETCH as usize)
            .collect_vec();
        let wanted = skip.saturating_add(size).saturating_add(1);

        let mut found = Vec::new();
        for wave in starts.chunks(cores) {
            let look = |start: u64| {
                self.places(
                    &store.reader()?,
                    run,
                    start..start + STRETCH,
                    search.as_ref(),
                    wanted,
                )
            };
            let stretches = std::thread::scope(|scope| {
                let threads = wave
                    .iter()
                    .map(|start| scope.spawn(|| look(*start)))
                    .collect_vec();
                threads
                    .into_iter()
                    .map(|thread| {
                        thread
                            .join()
                            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
                    })
                    .collect_vec()
            });
            for places in stretches {
                found.extend(places?);
            }
            if found.len() >= wanted {
                break;
            }
        }
        let page = found.iter().skip(skip).take(size);
        Ok((
            page.map(|place| store.record_at(run, place))
                .try_collect()?,
            found.len() >= wanted,
        ))
    }

    /// The first `most` results of these cases that pass the filter.
    fn places(
        &self,
        store: &Store,
        run: &Run,
        positions: Range<u64>,
        search: Option<&Search>,
        most: usize,
    ) -> Result<Vec<Place>, store::Error> {
        store.snapshot(|| {
            let mut places = Vec::new();
            for row in store.rows_in(run, positions) {
                let row = row?;
                if self.admits(&row)
                    && search.map_or(Ok(true), |search| store.holds(run, &row, search))?
                {
                    places.push(row.place);
                }
                if places.len() >= most {
                    break;
                }
            }
            Ok(places)
        })
    }
}
