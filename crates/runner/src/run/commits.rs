//! The thread that writes a run's attempts. Whatever has ended while one commit was under way shares the next.

use std::sync::mpsc;
use std::thread::JoinHandle;

use tokio::sync::oneshot;

use crate::store::Entry;
use crate::{Error, Place, Run, Store};

struct Commit {
    place: Place,
    entry: Entry,
    /// The newest attempt's row, or why it was not stored.
    done: oneshot::Sender<Result<Option<i64>, String>>,
}

pub(super) struct Commits(mpsc::Sender<Commit>);

/// The thread hands the store back when the last `Commits` is dropped.
pub(super) fn start(mut store: Store, run: Run) -> (Commits, JoinHandle<Store>) {
    let (sender, receiver) = mpsc::channel::<Commit>();
    let write = move || {
        while let Ok(first) = receiver.recv() {
            let batch: Vec<_> = std::iter::once(first).chain(receiver.try_iter()).collect();
            let rows = store.write(|writer| {
                batch
                    .iter()
                    .map(|commit| writer.result(&run, &commit.place, &commit.entry))
                    .collect::<Result<Vec<_>, _>>()
            });
            for (position, commit) in batch.into_iter().enumerate() {
                // Nobody listens if the run was interrupted meanwhile.
                let _ = commit.done.send(
                    rows.as_ref()
                        .map(|rows| rows[position])
                        .map_err(ToString::to_string),
                );
            }
        }
        store
    };
    (Commits(sender), std::thread::spawn(write))
}

impl Commits {
    /// Returns once the result is on disk, with its newest attempt's row.
    pub(super) async fn commit(&self, place: Place, entry: Entry) -> Result<Option<i64>, Error> {
        let (done, stored) = oneshot::channel();
        // If the thread is gone, `done` is dropped with the message, which the wait below reports.
        let _ = self.0.send(Commit { place, entry, done });
        stored
            .await
            .map_err(|_| Error::usage("the thread that writes the store failed"))?
            .map_err(Error::Usage)
    }
}
