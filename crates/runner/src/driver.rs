//! The loop: does what is due, judges what comes of it, and has the history kept.

use std::sync::Arc;

use chat::ToolCall;
use evaluators::Evaluation;
use json::Value;

use crate::attempt::Attempt;
use crate::case::Case;
use crate::history::{Due, History};
use crate::judgement::CheckResult;
use crate::step::{Responses, Step};

/// What came of being asked to make a call.
#[derive(Debug)]
#[allow(clippy::large_enum_variant, reason = "nearly every call is made")]
pub enum Called {
    /// It was made, and may have failed.
    Made(Attempt),
    /// It is a repair that will never be made, such as one that a replay file has no line for.
    Withheld,
    /// Not now. It stays due.
    Postponed,
}

/// The world outside the loop: it makes the calls, and may keep the history.
pub trait Host: Send {
    /// What ends the loop early.
    type Error;

    /// Sends an attempt's messages to the model, and fills in what came back.
    fn call(
        &mut self,
        attempt: Attempt,
    ) -> impl Future<Output = Result<Called, Self::Error>> + Send;

    /// Runs a tool whose call the guard allows. With `None` it stays due.
    fn run_tool(
        &mut self,
        _call: &ToolCall,
    ) -> impl Future<Output = Result<Option<String>, Self::Error>> + Send {
        async { Ok(None) }
    }

    /// Makes the call that a check asks for. With `None` it stays due, and the reply has not passed.
    fn consult(
        &mut self,
        _check: &str,
        _question: &Value,
    ) -> impl Future<Output = Result<Option<String>, Self::Error>> + Send {
        async { Ok(None) }
    }

    /// Does the judging. By default that is on another thread, so that it neither holds up other calls nor counts as their
    /// latency.
    fn judge(
        &mut self,
        work: impl FnOnce() -> Step + Send + 'static,
    ) -> impl Future<Output = Result<Step, Self::Error>> + Send {
        async { Ok(on_another_thread(work).await) }
    }

    /// Hears of each change, before anything more is paid for.
    fn save(&mut self, _history: &History) -> impl Future<Output = Result<(), Self::Error>> + Send {
        async { Ok(()) }
    }
}

/// What [`Host::judge`] does by default.
pub async fn on_another_thread(work: impl FnOnce() -> Step + Send + 'static) -> Step {
    match tokio::task::spawn_blocking(work)
        .await
        .map_err(tokio::task::JoinError::try_into_panic)
    {
        Ok(step) => step,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down, and will drop this task too.
        Err(Err(_)) => std::future::pending().await,
    }
}

/// Does what is due, until nothing is, a call fails, or the host puts something off. A history that is not done can be
/// driven again, by any host. A check that broke is then made once more.
pub async fn drive<H: Host>(
    case: &Arc<Case>,
    history: &mut History,
    host: &mut H,
) -> Result<(), H::Error> {
    if let Some(position) = history.with_broken_check() {
        let Step {
            attempt,
            mut responses,
            judgement,
        } = history.steps[position].clone();
        for broken in judgement
            .checks()
            .iter()
            .filter(|check| check.error().is_some())
        {
            responses.checks.remove(&broken.id);
        }
        history.steps[position] = judge(case, history, attempt, responses, host).await?;
        host.save(history).await?;
    }
    loop {
        let (position, attempt, responses) = match history.next() {
            Due::Done => return Ok(()),
            Due::Call(purpose) => match call(host, case.attempt(history, purpose)).await? {
                Called::Made(attempt) => (history.steps.len(), attempt, Responses::default()),
                Called::Postponed => return Ok(()),
                Called::Withheld => {
                    history.repair_not_tried = true;
                    return host.save(history).await;
                }
            },
            Due::Tool { step, call } => {
                let Step {
                    attempt,
                    mut responses,
                    ..
                } = history.steps[step].clone();
                let Some(result) = host.run_tool(&attempt.tool_calls[call]).await? else {
                    return Ok(());
                };
                responses.tools.push(result.into());
                (step, attempt, responses)
            }
            Due::Check { step, check } => {
                let Step {
                    attempt,
                    mut responses,
                    judgement,
                } = history.steps[step].clone();
                let Some(response) = consult(host, &judgement.checks()[check], &responses).await?
                else {
                    return Ok(());
                };
                responses
                    .checks
                    .insert(judgement.checks()[check].id.to_string(), response.into());
                (step, attempt, responses)
            }
        };

        let call_failed = attempt.error.is_some();
        let step = judge(case, history, attempt, responses, host).await?;
        match history.steps.get_mut(position) {
            Some(judged_before) => *judged_before = step,
            None => history.steps.push(step),
        }
        host.save(history).await?;
        if call_failed {
            return Ok(());
        }
    }
}

async fn judge<H: Host>(
    case: &Arc<Case>,
    history: &History,
    attempt: Attempt,
    responses: Responses,
    host: &mut H,
) -> Result<Step, H::Error> {
    let earlier_calls = case.calls_before(history, &attempt);
    let case = Arc::clone(case);
    host.judge(move || case.judge_after(&earlier_calls, attempt, responses))
        .await
}

/// What an attempt is stays the loop's to say, or a host that returns a new one would be asked for repairs without end.
async fn call<H: Host>(host: &mut H, attempt: Attempt) -> Result<Called, H::Error> {
    let number = attempt.number;
    let purpose = attempt.purpose;
    let triggered_by = attempt.triggered_by.clone();
    Ok(match host.call(attempt).await? {
        Called::Made(made) => Called::Made(Attempt {
            number,
            purpose,
            triggered_by,
            ..made
        }),
        not_made => not_made,
    })
}

/// A check gets one call. One that asks again would be paid for without end, so it stays due.
async fn consult<H: Host>(
    host: &mut H,
    check: &CheckResult,
    responses: &Responses,
) -> Result<Option<String>, H::Error> {
    match &check.evaluation {
        Evaluation::Asks(question) if responses.checks.get(&check.id).is_none() => {
            host.consult(&check.id, question).await
        }
        _ => Ok(None),
    }
}
