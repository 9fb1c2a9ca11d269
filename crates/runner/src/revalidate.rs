//! Judges a run's stored replies again, as a new run. No model is called, and no file of the old run is needed.

use std::collections::HashMap;
use std::sync::Arc;

use guard_core::{Guard, Violation};
use json::files::Folder;
use serde::Serialize;
use words::count;

use crate::case::Guards;
use crate::parallel::map_in_order;
use crate::store::{CaseGroup, Entry, StoredCase};
use crate::suite::Suite;
use crate::summary::Summary;
use crate::{
    Case, Change, Error, History, Kind, Outcome, Place, Plan, Record, RepairDiff, Run, State, Step,
    Store,
};

/// How many results share a commit.
const COMMIT_RESULTS: usize = 2000;
/// How the note on a stored guard with a slip starts.
const SLIP_NOTE: &str = "The guard checks less than it says";

/// A result in which a revalidation changed a verdict.
#[derive(Debug, Serialize)]
pub struct Changed {
    /// The case's id.
    pub case_id: String,
    /// The condition's name.
    pub condition: String,
    /// The round.
    pub repeat: u32,
    /// Whether it passes now.
    pub passed: bool,
    /// Whether it holds a repair that was not needed.
    pub needless_repair: bool,
    /// Whether that repair spoiled the reply.
    pub harmful_repair: bool,
    /// Whether it is blocked now, with no repair tried.
    pub repair_not_tried: bool,
    /// Each attempt whose verdict changed, and why.
    pub attempts: Vec<Change>,
}

/// Makes the new run. The guard is `guard`, or else the suite's, or else the old run's. `suite` gives corrected expected
/// values, grading and schemas, by case id. `progress` hears how many more cases are done.
pub fn revalidate(
    store: &mut Store,
    old: &Run,
    guard: Option<Guard>,
    suite: Option<&Suite>,
    mut progress: impl FnMut(u64),
) -> Result<(Run, Summary), Error> {
    let guard = guard
        .or_else(|| {
            suite
                .map(|suite| suite.guard.clone())
                .filter(|guard| !guard.is_none())
        })
        .map_or_else(|| old.plan.load_guard(), Ok)?;
    let judge = Rejudge {
        guards: Guards::new(guard.for_varied_documents()),
        corrections: suite
            .iter()
            .flat_map(|suite| &suite.cases)
            .map(|case| (&*case.id, case))
            .collect(),
    };
    // A run of a suite counts what it lacks, and a resume can make up for that. It needs every case to do so.
    let can_go_on = !old.plan.conditions.is_empty() && store.case_count(old)? == old.plan.cases;
    let mut plan = Plan {
        kind: Kind::Revalidation,
        parent: Some(old.id.clone()),
        program_version: crate::VERSION.to_owned(),
        from_incomplete_run: old.plan.from_incomplete_run
            || (Summary::of(store, old)?.is_partial() && !can_go_on),
        idle_checks: Vec::new(),
        ..old.plan.clone()
    }
    .with_guard(&judge.guards.base);
    plan.notes.retain(|note| {
        !note.starts_with(crate::store::VERSION_CLASH) && !note.starts_with(SLIP_NOTE)
    });
    // A stored guard is not refused for a slip.
    if let Some(Err(slip)) = plan
        .guard
        .clone()
        .map(|definition| Guard::from_definition(&definition, &Folder::Nowhere))
    {
        plan.notes.push(format!("{SLIP_NOTE}: {slip}"));
    }
    // Every case is tried first, so that a guard that does not fit them leaves no half-made run behind.
    let (mut unknown, mut other_input) = (0, 0);
    store.each_case(old, |case| {
        let correction = judge.corrections.get(&*case.id);
        unknown += u64::from(suite.is_some() && correction.is_none());
        other_input += u64::from(
            correction.is_some_and(|new| case.input.is_some() && new.input != case.input),
        );
        judge
            .corrected(case)
            .judge(&judge.guards)
            .map(drop)
            .map_err(|cause| {
                Error::Usage(format!("the case '{}' of run {}: {cause}", case.id, old.id))
            })
    })?;
    if suite.is_some() && unknown > 0 && unknown >= store.case_count(old)? {
        return Err(Error::Usage(format!(
            "the suite has none of the cases of run {}",
            old.id
        )));
    }
    plan.notes.extend((unknown > 0).then(|| {
        format!(
            "The suite lacks {}, so the stored expected values stand there.",
            count(unknown, "case")
        )
    }));
    plan.notes.extend((other_input > 0).then(|| {
        format!(
            "The suite has another input for {}; the replies answer the stored one.",
            count(other_input, "case")
        )
    }));

    let groups = Store::read_only(store.path())?.into_groups(old.clone())?;
    let (run, _lock) = store.create_run(plan, |_, _| Ok(()))?;
    let mut pending = Judged::default();
    map_in_order(
        groups,
        |group| judge.group(group?),
        |judged| {
            let Judged { cases, results } = judged?;
            progress(cases.iter().filter(|stored| stored.variant == 0).count() as u64);
            pending.cases.extend(cases);
            pending.results.extend(results);
            if pending.results.len() >= COMMIT_RESULTS {
                std::mem::take(&mut pending).commit(store, &run)
            } else {
                Ok(())
            }
        },
    )?;
    pending.commit(store, &run)?;
    let summary = Summary::at_end(store, &run)?;
    Ok((run, summary))
}

#[derive(Default)]
struct Judged {
    cases: Vec<StoredCase>,
    results: Vec<(Place, Entry)>,
}

impl Judged {
    fn commit(self, store: &mut Store, run: &Run) -> Result<(), Error> {
        store.write(|writer| {
            self.cases.iter().try_for_each(|stored| {
                writer.case(run, stored.position, stored.variant, &stored.case)
            })?;
            self.results
                .iter()
                .try_for_each(|(place, entry)| writer.result(run, place, entry).map(drop))
        })
    }
}

struct Rejudge<'s> {
    guards: Guards,
    corrections: HashMap<&'s str, &'s Case>,
}

impl Rejudge<'_> {
    /// The input and the documents stay those that the model saw.
    fn corrected(&self, case: &Arc<Case>) -> Arc<Case> {
        let Some(new) = self.corrections.get(&*case.id) else {
            return Arc::clone(case);
        };
        let Case {
            expected,
            output_schema,
            grading,
            task_type,
            inputs,
            ..
        } = (*new).clone();
        Arc::new(Case {
            expected,
            output_schema,
            grading,
            task_type,
            inputs: case.inputs.clone().or(inputs),
            ..(**case).clone()
        })
    }

    fn group(&self, group: CaseGroup) -> Result<Judged, Error> {
        let cases = group
            .cases
            .into_iter()
            .map(|stored| StoredCase {
                case: self.corrected(&stored.case),
                ..stored
            })
            .collect();
        Ok(Judged {
            cases,
            results: group
                .records
                .into_iter()
                .map(|record| self.record(record))
                .collect::<Result<_, _>>()?,
        })
    }

    fn record(
        &self,
        Record {
            place,
            case,
            history: old,
            outcome: was,
        }: Record,
    ) -> Result<(Place, Entry), Error> {
        let case = self.corrected(&case);
        let judge = case.judge(&self.guards).map_err(Error::usage)?;
        let mut changes = Vec::new();
        let mut history = History::new(old.repairs_allowed);
        for step in old.steps {
            let before = step.failure();
            let step = Step {
                row: step.row,
                ..judge.judge(step.attempt)
            };
            let after = step.failure();
            changes.extend((before != after).then_some(Change {
                attempt: step.attempt.number,
                before,
                after,
            }));
            history.steps.push(step);
        }
        // What was finished stays finished, so that no later resume pays for a repair that only the new guard wants.
        let is_newly_blocked = history
            .answer()
            .is_some_and(|step| step.blocked().is_some())
            && was
                .failure
                .as_ref()
                .is_none_or(|failure| failure.layer.is_none());
        let is_newly_due = was.state == State::Done && history.state() != State::Done;
        history.repair_not_tried = is_newly_due
            || (is_newly_blocked && old.repairs_allowed > 0)
            || (old.repair_not_tried && !history.steps.iter().any(Step::is_usable));
        Ok((
            place,
            Entry::new(
                &history,
                &Outcome {
                    changes,
                    ..Outcome::of(&case, &history)
                },
            )?,
        ))
    }
}

/// Visits each result of a revalidation in which a verdict changed.
pub fn each_changed(
    store: &Store,
    run: &Run,
    mut visit: impl FnMut(&Place, Changed) -> Result<(), Error>,
) -> Result<(), Error> {
    store.scan_until(run, |crate::Row { place, outcome, .. }| {
        if !outcome.changes.is_empty() {
            let changed = Changed {
                passed: outcome.passed(),
                needless_repair: outcome.needless_repairs > 0,
                harmful_repair: outcome.harmful_repairs > 0,
                repair_not_tried: outcome.repair_not_tried,
                case_id: outcome.case_id,
                condition: place.condition.clone(),
                repeat: place.repeat,
                attempts: outcome.changes,
            };
            visit(&place, changed)?;
        }
        Ok(false)
    })
}

/// Writes a revalidation as `{run_id, …, needless_repairs, harmful_repairs, changed: […]}`, as a stream.
pub fn write_json(
    store: &Store,
    run: &Run,
    summary: &Summary,
    out: &mut dyn std::io::Write,
) -> Result<(), Error> {
    #[derive(Serialize)]
    struct Head<'a> {
        #[serde(flatten)]
        summary: &'a Summary,
        needless_repairs: u64,
        harmful_repairs: u64,
    }
    let head = Head {
        summary,
        needless_repairs: summary.total(|figures| figures.needless_repairs),
        harmful_repairs: summary.total(|figures| figures.harmful_repairs),
    };
    let mut list = crate::export::JsonList::open(&head, "changed", out)?;
    each_changed(store, run, |_, changed| list.push(&changed))?;
    list.close()
}

/// What each repair of a result changed, in order. In a revalidation, the violations that a repair was sent are those of
/// the run that made it.
pub fn repair_diffs(store: &Store, run: &Run, record: &Record) -> Result<Vec<RepairDiff>, Error> {
    let mut asked: HashMap<Option<i64>, Vec<Violation>> = HashMap::new();
    let (mut history, mut parent) = (Some(record.history.clone()), run.plan.parent.clone());
    while let Some(known) = history
        .take()
        .filter(|known| known.repairs().next().is_some())
    {
        // The oldest run that has a repair is the one that asked for it.
        asked.extend(known.repairs().map(|(before, after)| {
            (
                after.row,
                before
                    .blocked()
                    .map(|verdict| verdict.violations.clone())
                    .unwrap_or_default(),
            )
        }));
        if let Some(older) = parent.take().map(|id| store.find(&id)).transpose()? {
            history = match store.record(&older, &record.place) {
                Err(Error::NotFound(_)) => None,
                found => Some(found?.history),
            };
            parent = older.plan.parent;
        }
    }
    Ok(record
        .history
        .repairs()
        .map(|(before, after)| {
            RepairDiff::new(
                before,
                after,
                asked.get(&after.row).map_or(&[], Vec::as_slice),
            )
        })
        .collect())
}
