//! Sends a request again after a fault in transport. Such a fault never reaches a prompt.

use std::time::Duration;

use tokio::time::Instant;

use crate::call::{Call, Reply, TransportRetry};
use crate::error::{CallError, ErrorKind};
use crate::gate::Slot;
use crate::pacer::Pacer;
use crate::secrets::Secrets;
use crate::settings::Settings;

const RATE_LIMIT_RETRIES: u32 = 10;
const OTHER_RETRIES: u32 = 3;
const FIRST_WAIT: Duration = Duration::from_millis(500);
const LONGEST_BACKOFF: Duration = Duration::from_secs(30);
/// A provider that asks for a longer wait has no more to give for now.
const LONGEST_HINT: Duration = Duration::from_secs(300);
const MESSAGE_BYTES: usize = 2000;

pub(crate) struct Transport<'a> {
    pub settings: &'a Settings,
    pub pacer: &'a Pacer,
    pub secrets: &'a Secrets,
}

/// The retries of one call so far. Rate limits are counted apart, so that they do not use up the few that other faults get.
#[derive(Default)]
struct Made {
    limited: u32,
    other: u32,
}

impl Transport<'_> {
    /// `None` if `stop` completed before the first try.
    pub(crate) async fn send<F: Future<Output = Result<Reply, CallError>>>(
        &self,
        slot: &mut Slot,
        stop: impl Future<Output = ()>,
        try_once: impl Fn() -> F,
    ) -> Option<Call> {
        let mut stop = std::pin::pin!(stop);
        let (mut last, mut wait): (Option<Call>, _) = (None, None);
        let mut made = Made::default();
        loop {
            let turn = async {
                if let Some(wait) = wait {
                    slot.step_out(wait).await;
                }
                self.pacer.turn().await;
            };
            tokio::select! {
                biased;
                () = &mut stop => return last,
                () = turn => {}
            }
            let mut retries = Vec::new();
            if let (
                Some(Call {
                    outcome: Err(error),
                    retries: earlier,
                    ..
                }),
                Some(wait),
            ) = (last.take(), wait)
            {
                retries = earlier;
                retries.push(TransportRetry {
                    status: error.status,
                    error: error.message,
                    wait_ms: wait.as_millis() as u64,
                });
            }
            let start = Instant::now();
            let limit = self.settings.time_limit();
            let timed_out = |_| {
                Err(CallError::new(
                    ErrorKind::Timeout,
                    format!("no answer within the time limit of {limit:?}"),
                ))
            };
            let mut outcome = tokio::time::timeout(limit, try_once())
                .await
                .unwrap_or_else(timed_out);
            wait = match &mut outcome {
                Ok(_) => {
                    self.pacer.succeeded();
                    None
                }
                Err(error) => {
                    self.secrets.hide(&mut error.message);
                    error
                        .message
                        .truncate(error.message.floor_char_boundary(MESSAGE_BYTES));
                    self.wait_after(error, &mut made)
                }
            };
            last = Some(Call {
                retries,
                ..Call::new(outcome, Some(start.elapsed()))
            });
            if wait.is_none() {
                return last;
            }
        }
    }

    /// How long to wait before another try, or `None` to give up. It marks an error that should stop the run.
    fn wait_after(&self, error: &mut CallError, made: &mut Made) -> Option<Duration> {
        if !error.is_retryable() {
            return None;
        }
        if let Some(hint) = error.retry_after.filter(|hint| *hint > LONGEST_HINT) {
            error.advice = Some(format!(
                "The provider asks for a wait of {} minutes.",
                hint.as_secs() / 60
            ));
            return None;
        }
        let limited = error.kind == ErrorKind::RateLimit;
        let (alike, usual) = if limited {
            (made.limited, RATE_LIMIT_RETRIES)
        } else {
            (made.other, OTHER_RETRIES)
        };
        let (spent, allowed) = self
            .settings
            .retries
            .map_or((alike, usual), |most| (made.limited + made.other, most));
        *if limited {
            &mut made.limited
        } else {
            &mut made.other
        } += 1;
        let backoff = FIRST_WAIT
            .saturating_mul(1 << alike.min(16))
            .min(LONGEST_BACKOFF);
        // A hint of zero, or a date that our clock has passed, would spend every retry in a moment.
        let hint = error.retry_after.filter(|hint| !hint.is_zero());
        // Jitter only adds, so that no retry comes before the time that the provider named.
        let wait = hint.unwrap_or(backoff).mul_f64(1.0 + fastrand::f64() / 5.0);
        if limited && self.pacer.refused(wait) > allowed.max(OTHER_RETRIES) {
            error.advice = Some(
                "The provider keeps refusing calls. Wait a while, or set a lower `rpm`.".to_owned(),
            );
            return None;
        }
        (spent < allowed).then_some(wait)
    }
}
