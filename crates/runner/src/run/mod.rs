//! Runs a suite, or the rest of one: makes the calls that are due, and stores each as it ends.

mod caller;
mod commits;
mod dotenv;
mod job;

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use itertools::iproduct;
use json::Value;
use providers::{Environment, Gate};
use serde::Serialize;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use crate::case::Guards;
use crate::store::{CaseGroup, RunLock};
use crate::suite::{Overrides, Suite, check_flags};
use crate::summary::Summary;
use crate::{Case, Error, History, Outcome, Place, Run, State, Store};
use caller::Caller;
use job::{Job, Shared};

pub use caller::model_for;
pub use dotenv::environment;

/// How long calls in flight may take to finish after an interruption. They are paid for already.
const INTERRUPT_GRACE: Duration = Duration::from_secs(3);
/// How many more jobs than `concurrency` may be waiting to retry.
const WAITING_JOBS: usize = 1024;

/// How a run is carried out.
#[derive(Debug, Clone)]
pub struct RunOptions {
    /// How many calls may be in flight.
    pub concurrency: usize,
    /// Whether a stored reply to an identical request is used in place of a call. An agent is always called.
    pub cache: bool,
}

impl Default for RunOptions {
    fn default() -> Self {
        Self {
            concurrency: 8,
            cache: false,
        }
    }
}

/// A run that is stored and locked, with its models set up. No call has been made yet.
pub struct Runner {
    store: Store,
    run: Run,
    _lock: RunLock,
    callers: Vec<Caller>,
    guards: Guards,
}

/// How a run ended.
#[derive(Debug)]
pub struct Ending {
    /// Its figures, over everything that the store holds of it.
    pub summary: Summary,
    /// Why it stopped early, and what to do.
    pub stopped: Option<String>,
}

/// A first request, as `--dry-run` shows it.
#[derive(Debug, Serialize)]
pub struct PlannedRequest {
    /// The case's id.
    pub case_id: String,
    /// The condition's name.
    pub condition: String,
    /// The model.
    pub model: String,
    /// Where the request would go.
    pub address: String,
    /// Its messages.
    pub messages: Vec<providers::Message>,
    /// The JSON that would be sent.
    pub body: Value,
}

/// Each case's first request under each condition, and what the schema modes change. Nothing is called or stored.
pub fn dry_run(
    suite: &Suite,
    environment: &Environment,
) -> Result<(Vec<PlannedRequest>, Vec<String>), Error> {
    let (guards, callers) = (
        Guards::new(suite.guard.clone()),
        Caller::all(&suite.plan, environment)?,
    );
    let requests = iproduct!(&suite.cases, &callers)
        .map(|(case, caller)| caller.plan(case, &guards))
        .collect::<Result<_, _>>()?;
    Ok((requests, schema_notes(&suite.cases, &callers, &guards)?))
}

fn schema_notes(cases: &[Case], callers: &[Caller], guards: &Guards) -> Result<Vec<String>, Error> {
    let mut notes = BTreeSet::new();
    for (caller, case) in iproduct!(
        callers.iter().filter(|caller| caller.uses_schema_mode()),
        cases
    ) {
        let adapted = caller.schema(
            &guards
                .with_schema(case.output_schema.as_ref())
                .map_err(Error::usage)?,
        );
        notes.extend(adapted.notes.iter().map(|note| {
            format!(
                "The schema for {} ({}): {note}.",
                caller.condition.name,
                caller.condition.model()
            )
        }));
    }
    let more = notes.len().saturating_sub(20);
    Ok(notes
        .into_iter()
        .take(20)
        .chain((more > 0).then(|| {
            format!("There are {more} more changes to schemas; --dry-run shows what is sent.")
        }))
        .collect())
}

impl Runner {
    /// Stores a new run of a suite. A model that cannot be set up is refused before anything is stored.
    pub fn start(
        store: impl FnOnce() -> Result<Store, Error>,
        suite: Suite,
        environment: &Environment,
    ) -> Result<Self, Error> {
        let Suite {
            mut plan,
            guard,
            cases,
        } = suite;
        let (guards, callers) = (Guards::new(guard), Caller::all(&plan, environment)?);
        callers.iter().try_for_each(Caller::require_key)?;
        plan.notes.extend(schema_notes(&cases, &callers, &guards)?);
        let mut store = store()?;
        let (run, lock) = store.create_run(plan, |writer, run| {
            (0..)
                .zip(&cases)
                .try_for_each(|(position, case)| writer.case(run, position, 0, case))
        })?;
        Ok(Self {
            store,
            run,
            _lock: lock,
            callers,
            guards,
        })
    }

    /// Takes up a stored run. It needs none of the suite's files but a replay file or an agent.
    pub fn resume(
        mut store: Store,
        name: &str,
        overrides: &Overrides,
        environment: &Environment,
    ) -> Result<Self, Error> {
        check_flags(&overrides.options)?;
        let id = store.find(name)?.id;
        let lock = store.lock(&id)?;
        let mut run = store.find(&id)?;
        let (before, has_ended) = (
            serde_json::to_string(&run.plan)?,
            store.ending(&run)?.is_some(),
        );
        let plan = &mut run.plan;
        if plan.conditions.is_empty() {
            return Err(Error::Usage(format!(
                "the replies of run {id} did not come from a suite, so there is no model to call"
            )));
        }
        if plan.kind == crate::Kind::Revalidation && !has_ended {
            return Err(Error::Usage(format!(
                "the revalidation {id} was cut short; revalidate again, which calls no model"
            )));
        }
        let repeat = overrides.repeat.map_or(plan.repeat, u32::from);
        if repeat < plan.repeat {
            return Err(Error::Usage(format!(
                "run {id} has {} rounds already; --repeat can only add rounds",
                plan.repeat
            )));
        }
        plan.repeat = repeat;
        plan.files_read.extend(json::files::ReadLog::files());
        for condition in &mut plan.conditions {
            let new = condition
                .clone()
                .overridden(&overrides.options)
                .map_err(Error::usage)?;
            if new.model() != condition.model() {
                plan.notes.push(format!(
                    "The model of {} was {} until the run was resumed; each attempt names its own.",
                    condition.name,
                    condition.model()
                ));
            }
            *condition = new;
        }
        let (guards, callers) = (
            Guards::new(plan.load_guard()?),
            Caller::all(plan, environment)?,
        );
        callers.iter().try_for_each(Caller::require_key)?;
        if serde_json::to_string(plan)? != before {
            store.write(|writer| writer.plan(&run))?;
        }
        Ok(Self {
            store,
            run,
            _lock: lock,
            callers,
            guards,
        })
    }

    /// The stored run.
    pub fn run(&self) -> &Run {
        &self.run
    }

    /// Whether any condition calls the user's own agent.
    pub fn calls_an_agent(&self) -> bool {
        self.callers.iter().any(|caller| caller.model.is_agent())
    }

    /// Makes every call that is due, until all are made or `interrupt` completes. `progress` hears of each result that
    /// is finished, by this call or before it.
    pub async fn finish(
        self,
        options: &RunOptions,
        interrupt: impl Future<Output = ()>,
        mut progress: impl FnMut(&Outcome),
    ) -> Result<Ending, Error> {
        let Self {
            store,
            run,
            _lock,
            callers,
            guards,
        } = self;
        let groups = Store::read_only(store.path())?.into_groups(run.clone())?;
        let cache = options
            .cache
            .then(|| job::Cache::open(store.path()))
            .transpose()?;
        let (commits, writer) = commits::start(store, run.clone());
        let shared = Arc::new(Shared {
            run_id: run.id.clone(),
            callers,
            guards,
            commits,
            cache,
            stop: CancellationToken::new(),
            stopped: Default::default(),
        });

        let (mut jobs, mut interrupt) = (JoinSet::new(), std::pin::pin!(interrupt));
        let mut is_interrupted = false;
        let dispatched = tokio::select! {
            done = dispatch(&run, groups, &shared, options.concurrency, &mut jobs, &mut progress) => done,
            () = shared.stop.cancelled() => Ok(()),
            () = &mut interrupt => {
                is_interrupted = true;
                shared.stop_with("The run was interrupted.".to_owned());
                Ok(())
            }
        };
        if let Err(error) = dispatched {
            shared.stop_with(error.to_string());
        }
        let drain = async {
            while let Some(done) = jobs.join_next().await {
                done.ok().flatten().iter().for_each(&mut progress);
            }
        };
        let patience = async {
            if !is_interrupted {
                interrupt.await;
            }
            tokio::time::sleep(INTERRUPT_GRACE).await;
        };
        tokio::select! {
            () = drain => {}
            () = patience => {}
        }
        jobs.shutdown().await;

        let stopped = shared.stopped.get().cloned();
        drop(shared);
        let mut store = writer
            .join()
            .map_err(|_| Error::usage("the thread that writes the store failed"))?;
        Ok(Ending {
            summary: Summary::at_end(&mut store, &run)?,
            stopped,
        })
    }
}

/// Starts a job for each result that has a call due, as places in the gate come free, and waits for them all.
async fn dispatch(
    run: &Run,
    groups: impl Iterator<Item = Result<CaseGroup, Error>>,
    shared: &Arc<Shared>,
    concurrency: usize,
    jobs: &mut JoinSet<Option<Outcome>>,
    progress: &mut impl FnMut(&Outcome),
) -> Result<(), Error> {
    let gate = Gate::new(concurrency);
    let report = |done: Result<Option<Outcome>, tokio::task::JoinError>,
                  progress: &mut dyn FnMut(&Outcome)| {
        done.map(|outcome| outcome.iter().for_each(progress))
            .map_err(Error::usage)
    };
    for group in groups {
        let CaseGroup { cases, records } = group?;
        let mut earlier: HashMap<_, _> = records
            .into_iter()
            .map(|record| {
                (
                    (
                        record.place.position,
                        run.plan.rank(&record.place.condition),
                        record.place.repeat,
                    ),
                    record,
                )
            })
            .collect();
        for (stored, repeat, (rank, condition)) in iproduct!(
            &cases,
            1..=run.plan.repeat,
            run.plan.conditions.iter().enumerate()
        ) {
            let history = match earlier.remove(&(stored.position, rank, repeat)) {
                Some(record) if record.outcome.state == State::Done => {
                    progress(&record.outcome);
                    continue;
                }
                Some(record) => record.history,
                None => History::new(condition.repairs()),
            };
            let slot = gate.enter().await;
            let place = Place::new(stored.position, condition.name.clone(), repeat);
            jobs.spawn(
                Job {
                    shared: Arc::clone(shared),
                    case: Arc::clone(&stored.case),
                    rank,
                    place,
                    history,
                }
                .run(slot),
            );
            while let Some(done) = if jobs.len() > concurrency.saturating_add(WAITING_JOBS) {
                jobs.join_next().await
            } else {
                jobs.try_join_next()
            } {
                report(done, progress)?;
            }
        }
    }
    while let Some(done) = jobs.join_next().await {
        report(done, progress)?;
    }
    Ok(())
}
