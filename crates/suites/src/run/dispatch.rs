//! Starts a job for each result that has something due. Cases are read, and prompts are made, on a thread of their own, so
//! that neither counts as the latency of a call.

use std::collections::HashMap;
use std::sync::Arc;

use itertools::iproduct;
use providers::Gate;
use runner::History;
use store::{Outcome, Place, State, Store, StoredCase};
use tokio::sync::mpsc;
use tokio::task::{JoinError, JoinSet};

use super::job::{Job, RunContext};
use crate::error::Error;

/// How many more jobs than `concurrency` may be waiting to retry.
const WAITING_JOBS: usize = 1024;
/// A batch that is read ahead ends at so many results, or at so many bytes of prompts.
const BATCH_RESULTS: usize = 64;
const BATCH_BYTES: usize = 1 << 20;

pub(super) type Jobs = JoinSet<Option<Outcome>>;

#[derive(Default)]
struct ReadAhead {
    /// The results that were finished before.
    done: Vec<Outcome>,
    due: Vec<Job>,
    prompt_bytes: usize,
}

/// Starts the jobs as places in the gate come free, and waits for them all.
pub(super) async fn dispatch(
    reader: Store,
    context: &Arc<RunContext>,
    concurrency: usize,
    jobs: &mut Jobs,
    progress: &mut impl FnMut(&Outcome),
) -> Result<(), Error> {
    let (sender, mut batches) = mpsc::channel(1);
    let reading = tokio::task::spawn_blocking({
        let context = Arc::clone(context);
        move || read_ahead(&reader, &context, &sender)
    });
    let gate = Gate::new(concurrency);
    while let Some(batch) = batches.recv().await {
        for outcome in &batch.done {
            progress(outcome);
        }
        for job in batch.due {
            jobs.spawn(job.run(Arc::clone(context), gate.enter().await));
            while let Some(ended) = jobs.try_join_next() {
                report(ended, progress)?;
            }
            if jobs.len() > concurrency.saturating_add(WAITING_JOBS)
                && let Some(ended) = jobs.join_next().await
            {
                report(ended, progress)?;
            }
        }
    }
    reading.await.map_err(panicked)??;
    while let Some(ended) = jobs.join_next().await {
        report(ended, progress)?;
    }
    Ok(())
}

fn report(
    ended: Result<Option<Outcome>, JoinError>,
    progress: &mut impl FnMut(&Outcome),
) -> Result<(), Error> {
    if let Some(outcome) = ended.map_err(panicked)? {
        progress(&outcome);
    }
    Ok(())
}

fn panicked(error: JoinError) -> Error {
    Error::Panicked(error.to_string())
}

/// Ends early if nobody takes its batches any more.
fn read_ahead(
    store: &Store,
    context: &RunContext,
    batches: &mpsc::Sender<ReadAhead>,
) -> Result<(), Error> {
    let run = &*context.run;
    let mut rows = store.rows(run).peekable();
    let mut batch = ReadAhead::default();
    for stored in store.cases(run) {
        let StoredCase { position, case, .. } = stored?;
        let mut earlier = HashMap::new();
        while let Some(row) =
            rows.next_if(|row| !row.as_ref().is_ok_and(|row| row.place.position > position))
        {
            let row = row?;
            earlier.insert(row.place.clone(), row);
        }
        let mut prepared = Vec::new();
        for caller in &context.callers {
            let for_condition = caller.prepare(&case, &context.guard)?;
            batch.prompt_bytes += for_condition
                .case
                .messages
                .iter()
                .map(|message| message.text().len())
                .sum::<usize>();
            prepared.push(Arc::new(for_condition));
        }
        for (repeat, (rank, caller)) in
            iproduct!(1..=run.plan.repeat, context.callers.iter().enumerate())
        {
            let place = Place::new(position, caller.condition.name.clone(), repeat);
            let row = earlier.remove(&place);
            let mut job = Job {
                prepared: Arc::clone(&prepared[rank]),
                rank,
                place,
                history: History::new(caller.condition.repairs()),
                attempt_keys: Vec::new(),
            };
            match row {
                Some(row) if row.outcome.state == State::Done => batch.done.push(row.outcome),
                Some(row) => {
                    let record = store.record(run, row)?;
                    job.history = record.history;
                    job.attempt_keys = record.attempt_keys;
                    batch.due.push(job);
                }
                None => batch.due.push(job),
            }
            let is_full = batch.done.len() + batch.due.len() >= BATCH_RESULTS
                || batch.prompt_bytes >= BATCH_BYTES;
            if is_full && batches.blocking_send(std::mem::take(&mut batch)).is_err() {
                return Ok(());
            }
        }
    }
    let _ = batches.blocking_send(batch);
    Ok(())
}
