//! `--record`: keeps the traffic in the store, as one run for each guard. A reply is stored before it is answered.

use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc;

use guard_core::{Guard, GuardId, GuardrailResult};
use itertools::Itertools;
use runner::import::{Logged, Recorder};
use runner::records::Request;
use runner::{Case, History, Kind, Plan, Step, Store};
use tokio::sync::oneshot;

use super::{Refusal, Shared};

/// One exchange. A case with no id gets a number.
pub(super) struct Traffic {
    pub guard: GuardId,
    pub case: Case,
    pub history: History,
}

impl Traffic {
    pub(super) fn checked(request: &Request<'_>, verdict: GuardrailResult) -> Self {
        let case = Case::new(
            request.id.map(|id| id.to_plain()).unwrap_or_default(),
            request.schema.clone(),
            request.documents.clone(),
        );
        Self {
            guard: request.guard.id().clone(),
            case,
            history: History {
                steps: vec![Step::judged(request.attempt(), verdict)],
                ..History::default()
            },
        }
    }
}

type Done = oneshot::Sender<Result<(), String>>;

enum Order {
    /// Results, each with its recorder's position.
    Keep(Vec<(usize, Logged)>, Done),
    Finish(Done),
}

pub(super) struct Recording {
    pub run_ids: Vec<String>,
    guards: Vec<GuardId>,
    orders: mpsc::Sender<Order>,
    exchanges: AtomicU64,
}

impl Recording {
    pub(super) fn start<'g>(
        store: &Path,
        guards: impl Iterator<Item = &'g Guard> + Clone,
    ) -> Result<Self, runner::Error> {
        let mut store = Store::open(store)?;
        let start = |guard: &Guard| {
            Recorder::start(
                &mut store,
                Plan::for_replies(Kind::Traffic, "traffic", guard),
            )
        };
        let recorders: Vec<_> = guards.clone().map(start).try_collect()?;
        let run_ids = recorders
            .iter()
            .map(|recorder| recorder.run().id.clone())
            .collect();
        let (orders, inbox) = mpsc::channel();
        std::thread::spawn(move || keep(store, recorders, &inbox));
        Ok(Self {
            run_ids,
            guards: guards.map(|guard| guard.id().clone()).collect(),
            orders,
            exchanges: AtomicU64::new(1),
        })
    }

    /// The order is given at once, whether or not anyone waits for its outcome.
    fn order(
        &self,
        order: impl FnOnce(Done) -> Order,
    ) -> impl Future<Output = Result<(), runner::Error>> {
        let (done, outcome) = oneshot::channel();
        // If the thread is gone, `done` is dropped with the order, which the wait below reports.
        let _ = self.orders.send(order(done));
        async {
            outcome
                .await
                .unwrap_or_else(|_| Err("the store is closed".to_owned()))
                .map_err(runner::Error::Usage)
        }
    }

    pub(super) async fn finish(&self) -> Result<(), runner::Error> {
        self.order(Order::Finish).await
    }

    fn logged(
        &self,
        Traffic {
            guard,
            mut case,
            mut history,
        }: Traffic,
    ) -> Result<(usize, Logged), runner::Error> {
        // A record's own schema makes a variant of a served guard, with the same name and version.
        let position = self
            .guards
            .iter()
            .position(|served| (&served.name, served.version) == (&guard.name, guard.version))
            .unwrap_or(0);
        let number = self.exchanges.fetch_add(1, Ordering::Relaxed);
        if case.id.is_empty() {
            case.id = format!("request-{number}");
        }
        for (step, sequence) in history.steps.iter_mut().zip(0..) {
            step.attempt.id = format!("{}-{number}.{sequence}", self.run_ids[position]);
        }
        Ok((position, Logged::new(case, None, None, history)?))
    }
}

/// Whatever has arrived while one commit was under way shares the next.
fn keep(mut store: Store, recorders: Vec<Recorder>, inbox: &mpsc::Receiver<Order>) {
    let mut finish = None;
    while let Some(first) = finish.is_none().then(|| inbox.recv().ok()).flatten() {
        let (mut results, mut waiting) = (Vec::new(), Vec::new());
        for order in std::iter::once(first).chain(inbox.try_iter()) {
            match order {
                Order::Keep(more, done) => {
                    results.extend(more);
                    waiting.push(done);
                }
                Order::Finish(done) => finish = Some(done),
            }
        }
        let stored = results
            .into_iter()
            .into_group_map()
            .into_iter()
            .try_for_each(|(position, results)| recorders[position].record(&mut store, results));
        waiting
            .into_iter()
            .for_each(|done| _ = done.send(stored.as_ref().copied().map_err(ToString::to_string)));
    }
    let ended = recorders
        .into_iter()
        .try_for_each(|recorder| recorder.finish(&mut store, None).map(drop));
    drop(store);
    finish
        .into_iter()
        .for_each(|done| _ = done.send(ended.as_ref().copied().map_err(ToString::to_string)));
}

impl Shared {
    /// Stores exchanges, if the service records. A failure is the caller's error, so that no traffic is lost unseen.
    /// They are stored even if nobody waits.
    pub(super) fn record(
        &self,
        traffic: Vec<Traffic>,
    ) -> impl Future<Output = Result<(), Refusal>> {
        let ordered = self
            .recording
            .as_ref()
            .filter(|_| !traffic.is_empty())
            .map(|recording| {
                let results = traffic
                    .into_iter()
                    .map(|exchange| recording.logged(exchange))
                    .try_collect();
                results.map(|results| recording.order(|done| Order::Keep(results, done)))
            });
        async {
            let Some(stored) = ordered.transpose().map_err(Refusal::internal)? else {
                return Ok(());
            };
            stored.await.map_err(|error| {
                Refusal::internal(format!("the reply could not be recorded: {error}"))
            })
        }
    }
}
