//! Limits how many calls are in flight.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// Lets so many callers in at once, in the order in which they came.
#[derive(Debug, Clone)]
pub struct Gate(Arc<Semaphore>);

/// A place inside a [`Gate`]. Keep it until the reply is saved, and a crash can cost no more calls than the gate is wide.
#[derive(Debug)]
pub struct Slot {
    gate: Gate,
    permit: Option<OwnedSemaphorePermit>,
}

impl Gate {
    /// A gate for so many calls at once.
    pub fn new(width: usize) -> Self {
        Self(Arc::new(Semaphore::new(
            width.clamp(1, Semaphore::MAX_PERMITS),
        )))
    }

    /// Waits for a place.
    pub async fn enter(&self) -> Slot {
        Slot {
            gate: self.clone(),
            permit: Arc::clone(&self.0).acquire_owned().await.ok(),
        }
    }
}

impl Slot {
    /// Gives the place up while it waits, so that scattered 429s do not hold back other calls.
    pub(crate) async fn step_out(&mut self, wait: Duration) {
        self.permit = None;
        tokio::time::sleep(wait).await;
        *self = self.gate.enter().await;
    }
}
