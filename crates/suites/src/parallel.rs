//! Works through a stream on all cores, in order and in flat memory.

use std::sync::mpsc::sync_channel;
use std::thread;

/// Gives `sink` the result of `work` on each item, in the items' order. Each worker is at most two items ahead.
pub(crate) fn map_in_order<T: Send, R: Send, E>(
    items: impl Iterator<Item = T> + Send,
    work: impl Fn(T) -> R + Sync,
    mut sink: impl FnMut(R) -> Result<(), E>,
) -> Result<(), E> {
    let workers = thread::available_parallelism().map_or(1, usize::from);
    thread::scope(|scope| {
        let start_worker = |_| {
            let ((to_worker, inbox), (outbox, from_worker)) = (sync_channel(1), sync_channel(1));
            let work = &work;
            scope.spawn(move || {
                inbox
                    .into_iter()
                    .try_for_each(|item| outbox.send(work(item)))
                    .is_ok()
            });
            (to_worker, from_worker)
        };
        let (inboxes, outboxes): (Vec<_>, Vec<_>) = (0..workers).map(start_worker).unzip();
        scope.spawn(move || {
            items
                .zip(inboxes.iter().cycle())
                .try_for_each(|(item, inbox)| inbox.send(item))
                .is_ok()
        });
        outboxes
            .iter()
            .cycle()
            .map_while(|outbox| outbox.recv().ok())
            .try_for_each(&mut sink)
    })
}
