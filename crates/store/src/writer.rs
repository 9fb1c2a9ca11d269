//! The thread that writes. Whatever has arrived while one commit was under way shares the next.

use std::sync::{Arc, mpsc};

use tokio::sync::oneshot;

use crate::entry::Entry;
use crate::error::{Error, Stored};
use crate::format::Plan;
use crate::record::{AttemptKey, Run};
use crate::store::Store;

type MakeEntries = Box<dyn FnOnce(&Plan) -> Result<Vec<Entry>, Error> + Send>;
type Written = Result<Vec<Vec<AttemptKey>>, Error>;

struct Commit {
    run: Arc<Run>,
    make: MakeEntries,
    done: oneshot::Sender<Written>,
}

enum Order {
    Commit(Commit),
    Close(oneshot::Sender<Store>),
}

/// Stores results for async tasks, which must not wait for the disk themselves.
#[derive(Debug)]
pub struct Writer(mpsc::Sender<Order>);

impl Writer {
    /// Hands the store to a thread of its own.
    pub fn start(store: Store) -> Self {
        let (orders, inbox) = mpsc::channel();
        std::thread::spawn(move || serve(store, &inbox));
        Self(orders)
    }

    /// Has the thread make entries and store them. The order is given at once, whether or not anyone waits. The future
    /// completes when they are on disk, as [`Store::add`] does.
    pub fn commit<M>(&self, run: &Arc<Run>, make: M) -> impl Future<Output = Written> + use<M>
    where
        M: FnOnce(&Plan) -> Result<Vec<Entry>, Error> + Send + 'static,
    {
        let (done, written) = oneshot::channel();
        // If the thread is gone, `done` is dropped with the order, which the wait reports.
        let _ = self.0.send(Order::Commit(Commit {
            run: Arc::clone(run),
            make: Box::new(make),
            done,
        }));
        async { written.await.unwrap_or(Err(Error::Closed)) }
    }

    /// Waits for every earlier order, and takes the store back.
    pub async fn close(&self) -> Result<Store, Error> {
        let (done, store) = oneshot::channel();
        let _ = self.0.send(Order::Close(done));
        store.await.map_err(|_| Error::Closed)
    }
}

fn serve(mut store: Store, inbox: &mpsc::Receiver<Order>) {
    while let Ok(first) = inbox.recv() {
        let mut commits = Vec::new();
        let mut closing = None;
        for order in std::iter::once(first).chain(inbox.try_iter()) {
            match order {
                Order::Commit(commit) => commits.push(commit),
                Order::Close(done) => closing = Some(done),
            }
        }
        commit_together(&mut store, commits);
        if let Some(done) = closing {
            let _ = done.send(store);
            return;
        }
    }
}

/// Nobody listens for an outcome if the task was dropped meanwhile, so a failure to send one is no fault.
fn commit_together(store: &mut Store, commits: Vec<Commit>) {
    let mut made = Vec::new();
    let mut waiting = Vec::new();
    for Commit { run, make, done } in commits {
        match make(&run.plan) {
            Ok(entries) => {
                made.push((run, entries));
                waiting.push(done);
            }
            Err(error) => _ = done.send(Err(error)),
        }
    }
    let written = store.write(|connection| {
        let mut keys = Vec::new();
        for (run, entries) in &made {
            keys.push(
                entries
                    .iter()
                    .map(|entry| entry.write(connection, run))
                    .collect::<Stored<Vec<_>>>()?,
            );
        }
        Ok(keys)
    });
    for (position, done) in waiting.into_iter().enumerate() {
        let _ = done.send(
            written
                .as_ref()
                .map(|keys| keys[position].clone())
                .map_err(Clone::clone),
        );
    }
}
