//! `POST /v1/chat/completions`: forwards the request, and answers with replies that passed or with a 422.

use std::sync::Arc;

use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use runner::{History, Judgement, Step, drive};
use suites::Exchange;

use super::access::Admitted;
use super::chat::{Chat, requested_schema};
use super::completion::{Mended, assemble};
use super::events;
use super::refusal::{Refusal, json_response};
use super::relay::{ChoiceHost, NoCompletion, Relay};

pub(super) async fn complete(request: Arc<Admitted>) -> Result<Response, Refusal> {
    let Some(upstream) = &request.shared.upstream else {
        return Err(Refusal::not_found(
            "the service has no upstream; start it with --upstream URL",
        ));
    };
    let body = request.json().await?;
    let schema = requested_schema(&body).ok().flatten();
    let effort = request.effort(schema.as_ref().map(|schema| schema.node()));
    let read = |request: &Admitted| {
        let is_recorded = request.shared.recorder.is_some();
        Chat::read(body, &request.shared.checker, is_recorded).map_err(Refusal::bad_request)
    };
    let chat = request.work(effort, read).await?;
    if let Some(first) = chat.bad_results.first() {
        return Err(Refusal::blocked(
            "tool_result_blocked",
            &first.message,
            &chat.bad_results,
            chat.more_bad_results,
        ));
    }

    let mut choices = Choices {
        relay: Relay {
            request: &request,
            upstream,
            chat: &chat,
        },
        histories: Vec::new(),
    };
    let completion = choices.guarded_completion().await;
    let repairs: usize = choices
        .histories
        .iter()
        .map(|history| history.steps.len().saturating_sub(1))
        .sum();
    choices.record().await?;
    let mut response = match completion {
        Ok(body) if chat.is_streamed() => events::stream(&body, chat.streams_usage())?,
        Ok(body) => json_response(StatusCode::OK, body),
        Err(failure) => failure.into_response(),
    };
    response
        .headers_mut()
        .insert("x-replyguard-repairs", HeaderValue::from(repairs));
    Ok(response)
}

/// The choices of one completion. Each goes through the loop as a case of its own.
struct Choices<'r> {
    relay: Relay<'r>,
    histories: Vec<History>,
}

impl Choices<'_> {
    /// The upstream's completion, with each blocked choice replaced by its repair, and the usage of all calls.
    async fn guarded_completion(&mut self) -> Result<String, NoCompletion> {
        let relay = self.relay;
        let first = relay.post(&[]).await;
        let repairs_allowed = relay.request.shared.options.repairs;
        // All are judged before any is repaired, so that each is counted and recorded even if another is hopeless.
        for call in first.calls {
            let mut history = History::new(0);
            drive(
                &relay.chat.case,
                &mut history,
                &mut ChoiceHost::first(relay, call, first.effort),
            )
            .await?;
            self.histories.push(History {
                repairs_allowed,
                ..history
            });
        }
        let first = first.completion?;

        let mut mended = Vec::new();
        for history in &mut self.histories {
            let mut host = ChoiceHost::repairs(relay);
            drive(&relay.chat.case, history, &mut host).await?;
            let repairs = host.completions.into_iter().collect::<Result<_, _>>()?;
            let answer = history
                .answer()
                .ok_or_else(|| Refusal::internal("a choice has no reply"))?;
            let Judgement::Usable(judged, _) = &answer.judgement else {
                return Err(refusal_of(answer).into());
            };
            // If the guard forgave a fence or a reasoning block, only the JSON inside was judged.
            let unwrapped = if judged.text == answer.attempt.reply {
                None
            } else {
                judged.text.clone()
            };
            mended.push(Mended { repairs, unwrapped });
        }
        Ok(assemble(first, &mended).map_err(Refusal::internal)?)
    }

    fn record(&mut self) -> impl Future<Output = Result<(), Refusal>> + use<> {
        let Relay { request, chat, .. } = self.relay;
        let mut exchanges = Vec::new();
        if request.shared.recorder.is_some() {
            for history in self.histories.drain(..) {
                exchanges.push(Exchange {
                    guard: chat.case.guard().id().clone(),
                    case: chat.data.clone(),
                    history,
                });
            }
        }
        request.shared.record(exchanges)
    }
}

/// A time limit, or a caller who hangs up, drops the choices midway. The replies that they have by then are paid for.
impl Drop for Choices<'_> {
    fn drop(&mut self) {
        drop(self.record());
    }
}

/// The 422 for a step that cannot be sent on. It quotes no more of the reply than its violations do.
fn refusal_of(step: &Step) -> Refusal {
    let code = if step.attempt.is_refusal() {
        "refusal"
    } else {
        "reply_blocked"
    };
    let mut message = step.failure().map(|(_, reason)| reason).unwrap_or_default();
    if step.attempt.is_cut() {
        message += " (the reply was cut at the token limit)";
    }
    match step.blocked() {
        Some(verdict) => {
            Refusal::blocked(code, message, &verdict.violations, verdict.more_violations)
        }
        None => Refusal::blocked(code, message, &[], 0),
    }
}
