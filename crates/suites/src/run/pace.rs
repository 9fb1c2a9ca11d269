//! Decides where a run's replies are judged.
//!
//! Judging on the thread that makes the calls holds them up, and adds to their latency. But handing the usual reply to
//! another thread holds them up for longer than judging it does. So a run hands over every reply until its judging has
//! proved to be that quick, and again from the first time that it is not.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use runner::{Step, on_another_thread};

const SMALL_REPLY_BYTES: usize = 4 << 10;
const QUICK: Duration = Duration::from_micros(250);
/// How many quick judgements in a row count as proof.
const PROOF: u64 = 100;

#[derive(Default)]
pub(super) struct Pace {
    quick_in_a_row: AtomicU64,
}

impl Pace {
    pub(super) async fn judge(
        self: &Arc<Self>,
        reply_bytes: Option<usize>,
        work: impl FnOnce() -> Step + Send + 'static,
    ) -> Step {
        let is_small = reply_bytes.is_some_and(|bytes| bytes <= SMALL_REPLY_BYTES);
        if is_small && self.quick_in_a_row.load(Relaxed) >= PROOF {
            return self.timed(work);
        }
        let pace = Arc::clone(self);
        on_another_thread(move || pace.timed(work)).await
    }

    fn timed(&self, work: impl FnOnce() -> Step) -> Step {
        let start = Instant::now();
        let step = work();
        if start.elapsed() <= QUICK {
            self.quick_in_a_row.fetch_add(1, Relaxed);
        } else {
            self.quick_in_a_row.store(0, Relaxed);
        }
        step
    }
}
