//! Spaces the calls to one model: always under `rpm`, and further apart while the provider keeps refusing.
//!
//! A refusal alone changes nothing here. Only an unbroken streak does, which scattered 429s almost never make.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::time::Instant;

/// With one call in five refused at random, a streak this long comes once in half a million calls.
const SUSTAINED_STREAK: u32 = 8;
/// Once we are slowed down, a shorter streak is proof enough.
const STREAK_WHILE_SLOWED: u32 = 3;
/// Each success shortens the gap by this factor, until the provider refuses again or the gap is gone.
const SPEED_UP: f64 = 0.98;
const GAP_WITH_NO_SUCCESS: Duration = Duration::from_millis(100);
const LONGEST_GAP: Duration = Duration::from_secs(30);

#[derive(Debug)]
pub(crate) struct Pacer {
    least_gap: Duration,
    /// Callers queue here, so that only the first of them watches the clock.
    queue: tokio::sync::Mutex<()>,
    state: Mutex<State>,
}

#[derive(Debug)]
struct State {
    next_call: Instant,
    paused_until: Instant,
    gap: Duration,
    streak: u32,
    /// Since the last pause ended.
    successes: u32,
    /// Pauses since the last success.
    fruitless_pauses: u32,
}

impl Pacer {
    pub(crate) fn new(rpm: Option<f64>) -> Self {
        let now = Instant::now();
        let state = State {
            next_call: now,
            paused_until: now,
            gap: Duration::ZERO,
            streak: 0,
            successes: 0,
            fruitless_pauses: 0,
        };
        let least_gap = rpm
            .and_then(|rpm| Duration::try_from_secs_f64((60.0 / rpm).min(86_400.0)).ok())
            .unwrap_or_default();
        Self {
            least_gap,
            queue: tokio::sync::Mutex::new(()),
            state: Mutex::new(state),
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits until the next call may start.
    pub(crate) async fn turn(&self) {
        let _first_in_line = self.queue.lock().await;
        while let Some(start) = self.claim_turn() {
            tokio::time::sleep_until(start).await;
        }
    }

    /// Takes the turn if it has come, and otherwise tells when to ask again.
    fn claim_turn(&self) -> Option<Instant> {
        let mut state = self.state();
        let now = Instant::now();
        let start = state.next_call.max(state.paused_until);
        if start <= now {
            state.next_call = now + state.gap.max(self.least_gap);
        }
        (start > now).then_some(start)
    }

    pub(crate) fn succeeded(&self) {
        let mut state = self.state();
        state.streak = 0;
        state.fruitless_pauses = 0;
        state.successes = state.successes.saturating_add(1);
        state.gap = state.gap.mul_f64(SPEED_UP);
        if state.gap < Duration::from_millis(1) {
            state.gap = Duration::ZERO;
        }
    }

    /// Notes a refusal that asks for `wait`. Returns how many pauses in a row have brought no success.
    pub(crate) fn refused(&self, wait: Duration) -> u32 {
        let mut state = self.state();
        let now = Instant::now();
        // A call that was in flight when the pause began tells us nothing new.
        if now >= state.paused_until {
            state.streak += 1;
        }
        if state.streak
            >= if state.gap.is_zero() {
                SUSTAINED_STREAK
            } else {
                STREAK_WHILE_SLOWED
            }
        {
            let measured = (now + wait - state.paused_until).checked_div(state.successes);
            state.gap = measured
                .unwrap_or(GAP_WITH_NO_SUCCESS)
                .max(state.gap)
                .min(LONGEST_GAP);
            state.paused_until = now + wait;
            state.streak = 0;
            state.successes = 0;
            state.fruitless_pauses += 1;
        }
        state.fruitless_pauses
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use tokio::time::Instant;

    use super::{Pacer, SUSTAINED_STREAK};

    const WAIT: Duration = Duration::from_secs(5);

    async fn time_of_turns(pacer: &Pacer, turns: u32) -> Duration {
        let start = Instant::now();
        for _ in 0..turns {
            pacer.turn().await;
        }
        start.elapsed()
    }

    #[tokio::test(start_paused = true)]
    async fn rpm_spaces_the_calls() {
        assert_eq!(time_of_turns(&Pacer::new(Some(30.0)), 4).await.as_secs(), 6);
    }

    #[tokio::test(start_paused = true)]
    async fn only_an_unbroken_streak_of_refusals_pauses_the_calls() {
        let pacer = Pacer::new(None);
        for _ in 0..3 {
            pacer.succeeded();
            for _ in 1..SUSTAINED_STREAK {
                assert_eq!(pacer.refused(WAIT), 0);
            }
        }
        assert_eq!(time_of_turns(&pacer, 10).await, Duration::ZERO);
        assert_eq!(pacer.refused(WAIT), 1);
        assert_eq!(time_of_turns(&pacer, 1).await.as_secs(), WAIT.as_secs());

        for _ in 0..1000 {
            pacer.succeeded();
        }
        pacer.turn().await;
        assert_eq!(time_of_turns(&pacer, 10).await, Duration::ZERO);
    }
}
