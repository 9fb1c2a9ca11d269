//! Keeps live traffic in the store, as one run for each guard.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use guard_core::{Guard, GuardId};
use reports::summary::Summary;
use runner::History;
use store::{CaseData, Entry, Plan, Run, RunKind, RunLock, Store, Writer};

use crate::error::Error;

/// One request, and what came of it.
#[derive(Debug)]
pub struct Exchange {
    /// The guard that was chosen for it.
    pub guard: GuardId,
    /// What it was judged by. A case with no id gets a number.
    pub case: CaseData,
    /// Its attempts.
    pub history: History,
}

/// The open runs that take exchanges.
#[derive(Debug)]
pub struct TrafficRecorder {
    writer: Writer,
    runs: Vec<TrafficRun>,
    exchanges: AtomicU64,
}

#[derive(Debug)]
struct TrafficRun {
    run: Arc<Run>,
    guard: Guard,
    _lock: RunLock,
}

impl TrafficRecorder {
    /// Adds a run for each guard.
    pub fn start(mut store: Store, guards: &[Guard]) -> Result<Self, Error> {
        let mut runs = Vec::new();
        for guard in guards {
            let (run, _lock) =
                store.create_run(Plan::new(RunKind::Traffic, "traffic", guard)?, &[])?;
            runs.push(TrafficRun {
                run: Arc::new(run),
                guard: guard.clone(),
                _lock,
            });
        }
        Ok(Self {
            writer: Writer::start(store),
            runs,
            exchanges: AtomicU64::new(1),
        })
    }

    /// The runs' ids, in the order of the guards.
    pub fn run_ids(&self) -> Vec<String> {
        self.runs.iter().map(|open| open.run.id.clone()).collect()
    }

    /// Stores exchanges, even if nobody waits. The future completes when they are on disk.
    pub fn record(
        &self,
        exchanges: Vec<Exchange>,
    ) -> impl Future<Output = Result<(), Error>> + use<> {
        let mut by_run = BTreeMap::<_, Vec<_>>::new();
        for mut exchange in exchanges {
            let position = self.position_of(&exchange.guard);
            self.number(&mut exchange, &self.runs[position].run);
            by_run.entry(position).or_default().push(exchange);
        }
        let mut commits = Vec::new();
        for (position, exchanges) in by_run {
            commits.push(self.writer.commit(&self.runs[position].run, |plan| {
                let entry = |Exchange { case, history, .. }| {
                    Entry::logged(plan, &case, None, None, history)
                };
                exchanges.into_iter().map(entry).collect()
            }));
        }
        async {
            for commit in commits {
                commit.await?;
            }
            Ok(())
        }
    }

    /// A request's own schema makes a variant of a served guard: one with its name and version, or a bare schema if no
    /// guard is served.
    fn position_of(&self, guard: &GuardId) -> usize {
        let is_served = |open: &TrafficRun| {
            open.guard.id().name == guard.name && open.guard.id().version == guard.version
        };
        self.runs.iter().position(is_served).unwrap_or(0)
    }

    fn number(&self, exchange: &mut Exchange, run: &Run) {
        let number = self.exchanges.fetch_add(1, Ordering::Relaxed);
        if exchange.case.id.is_empty() {
            exchange.case.id = format!("request-{number}");
        }
        for (position, step) in exchange.history.steps.iter_mut().enumerate() {
            step.attempt.id = format!("{}-{number}.{position}", run.id);
        }
    }

    /// Stores what is left, and ends the runs.
    pub async fn finish(&self) -> Result<(), Error> {
        let mut store = self.writer.close().await?;
        for TrafficRun { run, guard, .. } in &self.runs {
            Summary::at_end(&mut store, run, guard)?;
        }
        Ok(())
    }
}
