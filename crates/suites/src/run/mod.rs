//! Runs a suite, or the rest of one: makes the calls that are due, and stores each as it ends.

mod cache;
mod caller;
mod dispatch;
mod dotenv;
mod job;
mod models;
mod pace;
mod preview;

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use guard_core::{ENGINE_REVISION, Guard};
use json::Value;
use json::files::ReadLog;
use providers::Environment;
use reports::summary::Summary;
use store::{Outcome, Plan, Run, RunKind, RunLock, Store, Writer};
use tokio_util::sync::CancellationToken;

use crate::error::Error;
use crate::suite::{Condition, Overrides, Suite, check_flags};
use cache::ReplyCache;
use caller::Caller;
use dispatch::{Jobs, dispatch};
use job::RunContext;
use preview::schema_notes;

pub use dotenv::environment;
pub use models::model_for;
pub use preview::{PlannedRequest, dry_run};

/// How long calls in flight may take to finish after an interruption. They are paid for already.
const INTERRUPT_GRACE: Duration = Duration::from_secs(3);

/// How a run is carried out.
#[derive(Debug, Clone)]
pub struct RunOptions {
    /// How many calls may be in flight.
    pub concurrency: usize,
    /// Whether a stored reply to an identical request is used in place of a call. An agent is always called.
    pub cache: bool,
}

/// A run that is stored and locked, with its models set up. No call has been made yet.
pub struct Runner {
    store: Store,
    run: Run,
    _lock: RunLock,
    callers: Vec<Caller>,
    guard: Guard,
    environment: Environment,
}

/// How a run ended.
#[derive(Debug)]
#[non_exhaustive]
pub struct Ending {
    /// Its figures, over everything that the store holds of it.
    pub summary: Summary,
    /// Why it stopped early, and what to do.
    pub stopped: Option<String>,
}

impl Runner {
    /// Stores a new run of a suite. A model that cannot be set up is refused before the store is opened.
    pub fn start(
        open_store: impl FnOnce() -> Result<Store, store::Error>,
        mut suite: Suite,
        environment: &Environment,
    ) -> Result<Self, Error> {
        let callers = ready_callers(&suite.plan, environment)?;
        let notes = schema_notes(&suite, &callers)?;
        suite.plan.notes.extend(notes);
        let mut store = open_store()?;
        let (run, _lock) = store.create_run(suite.plan, &suite.cases)?;
        Ok(Self {
            store,
            run,
            _lock,
            callers,
            guard: suite.guard,
            environment: environment.clone(),
        })
    }

    /// Takes up a stored run. It needs none of the suite's files but a replay file or an agent. A guard with rules in Rust
    /// cannot be built from the store, so `overrides` must bring that very guard.
    pub fn resume(
        mut store: Store,
        name: &str,
        overrides: &Overrides,
        environment: &Environment,
    ) -> Result<Self, Error> {
        check_flags(&overrides.options)?;
        let id = store.find(name)?.id;
        let _lock = store.lock(&id)?;
        let mut run = store.find(&id)?;
        if run.plan.conditions.is_empty() {
            return Err(Error::Usage(format!(
                "the replies of run {id} did not come from a suite, so there is no model to call"
            )));
        }
        if run.plan.kind == RunKind::Revalidation && store.ending(&run)?.is_none() {
            return Err(Error::Usage(format!(
                "the revalidation {id} was cut short; revalidate again, which calls no model"
            )));
        }
        let guard = same_guard(&run, overrides.guard.as_ref())?;
        let before = Value::of(&run.plan)?;
        override_plan(&mut run, overrides)?;
        let callers = ready_callers(&run.plan, environment)?;
        if Summary::of(&store, &run)?.lacks_calls() {
            run.plan.engines.insert(ENGINE_REVISION);
        }
        if Value::of(&run.plan)? != before {
            store.update_plan(&run)?;
        }
        Ok(Self {
            store,
            run,
            _lock,
            callers,
            guard,
            environment: environment.clone(),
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
            guard,
            environment,
        } = self;
        let reader = store.reader()?;
        let cache = if options.cache {
            Some(ReplyCache::new(store.reader()?)?)
        } else {
            None
        };
        let context = Arc::new(RunContext {
            run: Arc::new(run),
            guard,
            callers,
            environment,
            writer: Writer::start(store),
            cache,
            pace: Arc::default(),
            stop: CancellationToken::new(),
            stopped: OnceLock::new(),
        });

        let mut jobs = Jobs::new();
        let mut interrupt = std::pin::pin!(interrupt);
        let mut is_interrupted = false;
        let dispatching = dispatch(
            reader,
            &context,
            options.concurrency,
            &mut jobs,
            &mut progress,
        );
        let dispatched = tokio::select! {
            done = dispatching => done,
            () = context.stop.cancelled() => Ok(()),
            () = &mut interrupt => {
                is_interrupted = true;
                context.stop_with("The run was interrupted.".to_owned());
                Ok(())
            }
        };
        if let Err(error) = dispatched {
            context.stop_with(error.to_string());
        }

        let drain = async {
            while let Some(ended) = jobs.join_next().await {
                if let Ok(Some(outcome)) = ended {
                    progress(&outcome);
                }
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

        let mut store = context.writer.close().await?;
        let summary = Summary::at_end(&mut store, &context.run, &context.guard)?;
        let stopped = context.stopped.get().cloned();
        // Only a connection that writes can fold the log into the file, so it must be the last to close.
        drop(context);
        Ok(Ending { summary, stopped })
    }
}

fn ready_callers(plan: &Plan, environment: &Environment) -> Result<Vec<Caller>, Error> {
    let callers = Caller::all(plan, environment)?;
    for caller in &callers {
        caller.model.require_key()?;
    }
    Ok(callers)
}

/// The rest of a run is judged as its start was.
fn same_guard(run: &Run, given: Option<&Guard>) -> Result<Guard, Error> {
    let Some(given) = given else {
        return Ok(run.plan.load_guard()?);
    };
    let fingerprint = (!given.is_none()).then(|| &given.id().fingerprint);
    if fingerprint != run.plan.guard_id.as_ref().map(|id| &id.fingerprint) {
        return Err(Error::Usage(format!(
            "{} is not the guard that run {} began under; revalidate the run with it first",
            given.id(),
            run.id
        )));
    }
    Ok(given.for_varied_documents())
}

fn override_plan(Run { id, plan, .. }: &mut Run, overrides: &Overrides) -> Result<(), Error> {
    let repeat = overrides.repeat.map_or(plan.repeat, u32::from);
    if repeat < plan.repeat {
        return Err(Error::Usage(format!(
            "run {id} has {} rounds already; --repeat can only add rounds",
            plan.repeat
        )));
    }
    plan.repeat = repeat;
    plan.files_read.extend(ReadLog::files());
    for condition in &mut plan.conditions {
        let new = Condition::of(condition)?
            .overridden(&overrides.options)?
            .planned()?;
        if new.model() != condition.model() {
            plan.notes.push(format!(
                "The model of {} was {} until the run was resumed; each attempt names its own.",
                condition.name,
                condition.model()
            ));
        }
        *condition = new;
    }
    Ok(())
}
