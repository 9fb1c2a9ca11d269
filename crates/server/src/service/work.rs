//! Decides where a reply is judged.
//!
//! The usual one takes microseconds, less than handing it to another thread would. But a thread that judges serves no
//! other request, no `/healthz` and no signal. So whatever may take long goes to a thread of its own, and once any
//! work has been slow, all of it goes there for a while. The guard's limits bound the first slow one.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use super::Refusal;

/// The longest text that is taken to be quick to judge.
const SMALL_BYTES: usize = 64 << 10;
const SLOW: Duration = Duration::from_millis(20);
/// How many times as long as slow work took the service stays wary. A busy machine also keeps quick work waiting now
/// and then, which must not cost the fast way for long.
const WARY_FACTOR: u32 = 50;

/// What is known of a piece of work before it is done.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Effort {
    /// One small reply, under guards that are compiled already.
    Usual,
    Unknown,
}

impl Effort {
    pub(super) fn for_bytes(bytes: usize) -> Self {
        if bytes <= SMALL_BYTES {
            Self::Usual
        } else {
            Self::Unknown
        }
    }
}

pub(super) struct Workplace {
    started: Instant,
    /// In milliseconds from `started`.
    wary_until: AtomicU64,
}

impl Workplace {
    pub(super) fn new() -> Arc<Self> {
        Arc::new(Self {
            started: Instant::now(),
            wary_until: AtomicU64::new(0),
        })
    }

    pub(super) async fn run<T: Send + 'static>(
        self: &Arc<Self>,
        effort: Effort,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Refusal> {
        if effort == Effort::Unknown {
            return tokio::task::spawn_blocking(work)
                .await
                .map_err(Refusal::internal);
        }
        let start = self.started.elapsed();
        if start.as_millis() as u64 >= self.wary_until.load(Relaxed) {
            return Ok(self.timed(start, work));
        }
        let this = Arc::clone(self);
        tokio::task::spawn_blocking(move || this.timed(this.started.elapsed(), work))
            .await
            .map_err(Refusal::internal)
    }

    fn timed<T>(&self, start: Duration, work: impl FnOnce() -> T) -> T {
        let done = work();
        let end = self.started.elapsed();
        let took = end - start;
        if took > SLOW {
            let until = end + took * WARY_FACTOR;
            self.wary_until.fetch_max(until.as_millis() as u64, Relaxed);
        }
        done
    }
}
