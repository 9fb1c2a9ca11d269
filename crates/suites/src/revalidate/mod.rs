//! Judges a run's stored replies again, as a new run. No model is called, and no file of the old run is needed.

mod checks;

use std::collections::HashMap;
use std::sync::Arc;

use guard_core::Guard;
use itertools::Itertools;
use json::Map;
use json::files::Folder;
use reports::summary::Summary;
use runner::{Case, CheckResult, Due, History, Step};
use store::{CaseData, Change, Entry, Failure, Outcome, Plan, Record, Run, RunKind, State, Store};
use words::count;

use crate::error::Error;
use crate::parallel::map_in_order;
use crate::suite::Suite;

/// How many results one core judges at a time.
const BATCH_RESULTS: usize = 64;
/// How many results, or corrected cases, share a commit.
const COMMIT_RESULTS: usize = 2000;

/// Makes the new run. The guard is `guard`, or else the suite's, or else the old run's. `suite` gives corrected expected
/// values, grading, checks, tags and schemas, by case id. `progress` hears how many cases are done.
pub fn revalidate(
    store: &mut Store,
    old: &Run,
    guard: Option<Guard>,
    suite: Option<&Suite>,
    mut progress: impl FnMut(u64),
) -> Result<(Run, Summary), Error> {
    let guard = match (guard, suite) {
        (Some(guard), _) => guard,
        (None, Some(suite)) if !suite.guard.is_none() => suite.guard.clone(),
        (None, _) => old.plan.load_guard()?,
    };
    let judge = Rejudge {
        guard: guard.for_varied_documents(),
        corrections: suite
            .iter()
            .flat_map(|suite| &suite.cases)
            .map(|case| (&*case.id, case))
            .collect(),
    };
    let mut plan = new_plan(store, old, &judge.guard)?;
    if let Some(minimum) = suite.and_then(|suite| suite.min_pass_rate) {
        plan.min_pass_rate = minimum;
    }
    // Every case is tried first, so that a guard that does not fit them leaves no half-made run behind.
    judge.try_cases(store, old, &mut plan)?;

    let reader = store.reader()?;
    let (run, _lock) = store.create_run_from(plan, old)?;
    if suite.is_some() {
        for cases in &reader.cases(old).chunks(COMMIT_RESULTS) {
            let mut cases: Vec<_> = cases.try_collect()?;
            for stored in &mut cases {
                stored.case = judge.corrected(&stored.case);
            }
            store.replace_cases(&run, &cases)?;
        }
    }

    let mut records = reader.records(old);
    let batches = std::iter::from_fn(|| {
        let batch = reader.snapshot(|| {
            records
                .by_ref()
                .take(BATCH_RESULTS)
                .collect::<Result<Vec<_>, _>>()
        });
        if batch.as_ref().is_ok_and(Vec::is_empty) {
            None
        } else {
            Some(batch)
        }
    });
    let mut pending = Vec::new();
    map_in_order(
        batches,
        |batch| judge.batch(&run.plan, batch?),
        |judged| {
            let (entries, cases_done) = judged?;
            progress(cases_done);
            pending.extend(entries);
            if pending.len() >= COMMIT_RESULTS {
                store.add(&run, &std::mem::take(&mut pending))?;
            }
            Ok::<_, Error>(())
        },
    )?;
    store.add(&run, &pending)?;
    let summary = Summary::at_end(store, &run, &judge.guard)?;
    Ok((run, summary))
}

fn new_plan(store: &Store, old: &Run, guard: &Guard) -> Result<Plan, Error> {
    let mut plan = old.plan.clone();
    plan.kind = RunKind::Revalidation;
    plan.parent = Some(old.id.clone());
    // A run of a suite counts what it lacks, and a resume can make up for that. It needs every case to do so.
    let can_go_on = !plan.conditions.is_empty() && store.case_count(old)? == plan.cases;
    plan.from_incomplete_run |= Summary::of(store, old)?.is_partial() && !can_go_on;
    if old.plan.kind == RunKind::Traffic && old.plan.engines.contains(&1) {
        plan.notes.push(
            "replyguard 0.1.0 recorded no request's schema and no earlier tool calls, so a reply that the proxy blocked \
             for those passes here."
                .to_owned(),
        );
    }
    plan.judge_by(guard)?;
    // A stored guard is not refused for a slip.
    if let Some(definition) = &plan.guard
        && let Err(slip) = Guard::from_definition(definition, &Folder::Nowhere)
    {
        plan.guard_notes
            .push(format!("The guard checks less than it says: {slip}"));
    }
    Ok(plan)
}

struct Rejudge<'s> {
    guard: Guard,
    /// The suite's cases, by id.
    corrections: HashMap<&'s str, &'s CaseData>,
}

impl Rejudge<'_> {
    /// The input and the documents stay those that the model saw.
    fn corrected(&self, stored: &Arc<CaseData>) -> Arc<CaseData> {
        let Some(&new) = self.corrections.get(&*stored.id) else {
            return Arc::clone(stored);
        };
        let mut case = CaseData::clone(stored);
        case.expected.clone_from(&new.expected);
        case.output_schema.clone_from(&new.output_schema);
        case.grading.clone_from(&new.grading);
        case.task_type.clone_from(&new.task_type);
        case.tags.clone_from(&new.tags);
        case.checks.clone_from(&new.checks);
        case.command_folder.clone_from(&new.command_folder);
        if case.documents.is_empty() {
            case.documents = new.documents.clone();
        }
        Arc::new(case)
    }

    /// Fails if a case cannot be judged. The plan gets the fields' minimums, and notes on how the suite differs from the run.
    fn try_cases(&self, store: &Store, old: &Run, plan: &mut Plan) -> Result<(), Error> {
        plan.minimums.clear();
        let mut known = 0;
        let mut unknown = 0;
        let mut other_input = 0;
        store.snapshot(|| {
            for stored in store.cases(old) {
                let case = stored?.case;
                match self.corrections.get(&*case.id) {
                    Some(new) => {
                        known += 1;
                        other_input += u64::from(case.input.is_some() && new.input != case.input);
                    }
                    None => unknown += 1,
                }
                let case = self.corrected(&case);
                case.add_minimums(&mut plan.minimums);
                if let Err(cause) = case.under(&self.guard) {
                    return Err(Error::Usage(format!(
                        "the case '{}' of run {}: {cause}",
                        case.id, old.id
                    )));
                }
            }
            Ok(())
        })?;
        let notes = &mut plan.notes;
        if unknown > 0 && !self.corrections.is_empty() {
            if known == 0 {
                return Err(Error::Usage(format!(
                    "the suite has none of the cases of run {}",
                    old.id
                )));
            }
            notes.push(format!(
                "The suite lacks {}, so the stored expected values stand there.",
                count(unknown, "case")
            ));
        }
        if other_input > 0 {
            notes.push(format!(
                "The suite has another input for {}; the replies answer the stored one.",
                count(other_input, "case")
            ));
        }
        Ok(())
    }

    /// Returns the new results, and how many cases are done with them.
    fn batch(&self, plan: &Plan, records: Vec<Record>) -> Result<(Vec<Entry>, u64), Error> {
        let cases_done = records.last().map_or(0, |record| record.place.position + 1);
        let entries = records
            .into_iter()
            .map(|record| self.record(plan, record))
            .try_collect()?;
        Ok((entries, cases_done))
    }

    fn record(&self, plan: &Plan, mut record: Record) -> Result<Entry, Error> {
        let data = self.corrected(&record.case);
        let case = data.under(&self.guard)?;
        let before: Vec<_> = record.history.steps.iter().map(Failure::of).collect();
        // A suite's commands may have changed. Without one, what they said stands.
        if self.corrections.contains_key(&*data.id) {
            for step in &mut record.history.steps {
                step.responses.checks = Map::default();
            }
        }
        let mut history = judge_again(&case, record.history, &record.outcome);
        checks::finish(&data, case, &mut history)?;
        let mut outcome = Outcome::of(&data, &history);
        outcome.changes = changes(before, &history);
        Ok(Entry::new(
            plan,
            record.place,
            &history,
            &record.attempt_keys,
            &outcome,
        )?)
    }
}

/// `before` has why each step failed.
fn changes(before: Vec<Option<Failure>>, history: &History) -> Vec<Change> {
    let mut changes = Vec::new();
    for (before, step) in before.into_iter().zip(&history.steps) {
        let after = Failure::of(step);
        // Commands are run only on the reply that stands.
        if before != after && !step.judgement.checks().iter().any(CheckResult::is_due) {
            changes.push(Change {
                attempt: step.attempt.number,
                before,
                after,
            });
        }
    }
    changes
}

/// The same attempts with new judgements.
fn judge_again(case: &Case, old: History, was: &Outcome) -> History {
    let mut history = History {
        steps: Vec::new(),
        repair_not_tried: false,
        ..old
    };
    for step in old.steps {
        let step = case.judge(&history, step.attempt, step.responses);
        history.steps.push(step);
    }
    // What was finished stays finished, so that no later resume pays for a repair that only the new guard wants.
    let is_newly_due = matches!(was.state, State::Done | State::CheckBroke)
        && matches!(history.next(), Due::Call(_));
    let is_blocked = history
        .answer()
        .is_some_and(|step| step.blocked().is_some());
    let was_blocked = was
        .failure
        .as_ref()
        .is_some_and(|failure| failure.layer.is_some());
    let is_still_untried = old.repair_not_tried && !history.steps.iter().any(Step::is_usable);
    history.repair_not_tried =
        is_newly_due || (is_blocked && !was_blocked && old.repairs_allowed > 0) || is_still_untried;
    history
}

#[cfg(test)]
mod tests {
    use guard_core::{Documents, Guard};
    use json::Value;
    use runner::{Attempt, Case, Due, History, Purpose, Responses};
    use store::{CaseData, Outcome};

    fn at_most(most: u32) -> Case {
        let schema = Value::of(&serde_json::json!({"maximum": most})).unwrap();
        Case::new(Guard::from_schema(&schema).unwrap(), Documents::new()).unwrap()
    }

    /// Replies that were judged under a maximum of 10, judged again under another. Returns what changed too.
    fn again(replies: &[&str], most: u32) -> (History, Vec<u32>) {
        let mut old = History::new(1);
        for (number, reply) in (0..).zip(replies) {
            let purpose = if number == 0 {
                Purpose::First
            } else {
                Purpose::RepairOf(0)
            };
            let attempt = Attempt {
                number,
                purpose,
                reply: Some((*reply).into()),
                ..Attempt::default()
            };
            old.steps
                .push(at_most(10).judge(&old, attempt, Responses::default()));
        }
        let was = Outcome::of(&CaseData::default(), &old);
        let before = old.steps.iter().map(store::Failure::of).collect();
        let history = super::judge_again(&at_most(most), old, &was);
        let changes = super::changes(before, &history);
        (
            history,
            changes.iter().map(|change| change.attempt).collect(),
        )
    }

    #[test]
    fn a_finished_result_stays_finished_and_an_unfinished_one_stays_due() {
        let (newly_blocked, changed) = again(&["7"], 5);
        assert_eq!(
            (
                newly_blocked.next(),
                newly_blocked.repair_not_tried,
                changed
            ),
            (Due::Done, true, vec![0])
        );
        assert_eq!(again(&["12"], 10).0.next(), Due::Call(Purpose::RepairOf(0)));
    }

    #[test]
    fn a_reply_that_now_passes_stands_before_its_repair() {
        let (history, changed) = again(&["12", "30"], 20);
        let outcome = Outcome::of(&CaseData::default(), &history);
        assert_eq!(
            (outcome.passed(), outcome.harmful_repairs, changed),
            (true, 1, vec![0, 1])
        );
    }
}
