//! `POST /v1/chat/completions`: forwards the request, and answers with replies that passed or with a 422.

use std::sync::Arc;

use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use providers::{Forwarded, Message, Upstream};
use runner::{Attempt, History, Step, Turn};
use serde_json::Value as Json;

use super::access::Admitted;
use super::chat::{Chat, requested_schema};
use super::recording::Traffic;
use super::refusal::json_response;
use super::work::Effort;
use super::{Refusal, events};

/// The caller's headers that go upstream. No other does, so that a request cannot steer where it goes.
const FORWARDED: [&str; 6] = [
    "authorization",
    "api-key",
    "openai-organization",
    "openai-project",
    "http-referer",
    "x-title",
];

/// Why there is no completion to send.
enum Failure {
    Refused(Refusal),
    /// The upstream's own error, which keeps its status.
    Upstream(providers::Response),
}

struct Exchange<'r> {
    request: &'r Arc<Admitted>,
    upstream: &'r Upstream,
    chat: &'r Arc<Chat>,
    /// The request's turns, if they are to be recorded.
    opening: Vec<Message>,
    /// One for each choice.
    histories: Vec<History>,
}

pub(super) async fn complete(request: Arc<Admitted>) -> Result<Response, Refusal> {
    if request.shared.upstream.is_none() {
        return Err(Refusal::not_found(
            "the service has no upstream; start it with --upstream URL",
        ));
    }
    let body = request.json().await?;
    let schema = requested_schema(&body).ok().flatten();
    let effort = request.effort(schema.as_ref().map(|schema| schema.node()));
    let read = |request: &Admitted| {
        Chat::read(body, &request.shared.checker).map_err(Refusal::bad_request)
    };
    let chat = Arc::new(request.work(effort, read).await?);
    if let Some(first) = chat.bad_results.first() {
        return Err(Refusal::blocked(
            "tool_result_blocked",
            &first.message,
            &chat.bad_results,
            chat.more_bad_results,
        ));
    }
    let upstream = request
        .shared
        .upstream
        .as_ref()
        .ok_or_else(|| Refusal::internal("the upstream is gone"))?;
    let opening = if request.shared.recording.is_some() {
        chat.messages()
    } else {
        Vec::new()
    };
    let mut exchange = Exchange {
        request: &request,
        upstream,
        chat: &chat,
        opening,
        histories: Vec::new(),
    };
    let completion = exchange.guarded_completion().await;
    let repairs = exchange
        .histories
        .iter()
        .map(|history| history.steps.len() - 1)
        .sum::<usize>();
    exchange.record().await?;

    let mut response = match completion {
        Ok(body) if chat.is_streamed() => events::stream(&body, chat.streams_usage())?,
        Ok(body) => json_response(StatusCode::OK, body),
        Err(Failure::Refused(refusal)) => refusal.into_response(),
        Err(Failure::Upstream(answer)) => pass_on(answer),
    };
    response
        .headers_mut()
        .insert("x-replyguard-repairs", HeaderValue::from(repairs));
    Ok(response)
}

fn pass_on(answer: providers::Response) -> Response {
    let status = StatusCode::from_u16(answer.status).unwrap_or(StatusCode::BAD_GATEWAY);
    let mut response = json_response(status, answer.body.clone());
    let is_for_caller = |name: &str| {
        name.starts_with("retry-after")
            || name.starts_with("x-ratelimit")
            || [
                "x-request-id",
                "x-should-retry",
                header::CONTENT_TYPE.as_str(),
            ]
            .contains(&name)
    };
    for (name, value) in answer.headers().filter(|(name, _)| is_for_caller(name)) {
        if let (Ok(name), Ok(value)) = (
            name.parse::<header::HeaderName>(),
            HeaderValue::from_bytes(value),
        ) {
            response.headers_mut().insert(name, value);
        }
    }
    response
}

/// A time limit, or a caller who hangs up, drops an exchange midway. The replies that it has by then are paid for.
impl Drop for Exchange<'_> {
    fn drop(&mut self) {
        drop(self.record());
    }
}

impl Exchange<'_> {
    fn record(&mut self) -> impl Future<Output = Result<(), Refusal>> {
        let (shared, chat) = (&self.request.shared, self.chat);
        let traffic = |history| Traffic {
            guard: chat.guard().id().clone(),
            case: chat.case.clone(),
            history,
        };
        shared.record(
            self.histories
                .drain(..)
                .filter(|_| shared.recording.is_some())
                .map(traffic)
                .collect(),
        )
    }
    /// The upstream's completion, with each blocked choice replaced by its repair, and the usage of all calls.
    async fn guarded_completion(&mut self) -> Result<String, Failure> {
        let first = self.call(None).await?;
        // Each choice that has to be replaced, by the answer that holds its replacement.
        let mut repairs = Vec::new();
        for choice in 0..self.histories.len() {
            while self.histories[choice].next_turn().is_some() {
                repairs.push((choice, self.call(Some(choice)).await?));
            }
            match self.histories[choice].answer() {
                Some(step) if step.is_usable() => {}
                unusable => return Err(Failure::Refused(refusal_of(unusable))),
            }
        }
        let unwrapped: Vec<_> = self
            .histories
            .iter()
            .map(|history| without_wrapper(history.answer()?))
            .collect();
        if repairs.is_empty() && unwrapped.iter().all(Option::is_none) {
            return Ok(first);
        }
        assemble(&first, &repairs, &unwrapped)
            .map_err(|error| Failure::Refused(Refusal::internal(error)))
    }

    /// Makes the first call, or the repair that a choice is due, and judges what comes. Returns the answer's body.
    async fn call(&mut self, repairing: Option<usize>) -> Result<String, Failure> {
        let turn = repairing
            .and_then(|choice| self.histories[choice].next_turn())
            .unwrap_or(Turn {
                number: 0,
                mends: None,
            });
        turn.mends
            .iter()
            .for_each(|(_, verdict)| self.request.shared.metrics.count_repair(verdict));
        let (body, sent) = (
            self.chat.upstream_body(&turn.follow_up()),
            Attempt {
                model: self.chat.model(),
                ..turn.attempt(&self.opening)
            },
        );
        let headers: Vec<_> = self
            .request
            .headers
            .iter()
            .map(|(name, value)| (name.as_str(), value.as_bytes()))
            .filter(|(name, _)| FORWARDED.contains(name))
            .collect();
        let Forwarded {
            response, calls, ..
        } = self.upstream.forward(body, &headers).await;
        let effort = Effort::for_bytes(response.as_ref().map_or(0, |answer| answer.body.len()));
        let failure = calls
            .first()
            .and_then(|call| call.outcome.as_ref().err().cloned());
        for call in calls
            .into_iter()
            .take(if repairing.is_some() { 1 } else { usize::MAX })
        {
            let attempt = sent.clone().answered(call);
            let step = self
                .judge(attempt, effort)
                .await
                .map_err(Failure::Refused)?;
            match repairing {
                Some(choice) => self.histories[choice].steps.push(step),
                None => self.histories.push(History {
                    steps: vec![step],
                    ..History::new(self.request.shared.options.repairs)
                }),
            }
        }
        let (error, was_answered) = match (response, failure) {
            (Some(answer), None) => return Ok(answer.body),
            (Some(answer), _) if answer.status >= 400 => return Err(Failure::Upstream(answer)),
            (answer, Some(error)) => (error, answer.is_some()),
            (None, None) => {
                return Err(Failure::Refused(Refusal::internal(
                    "the upstream gave nothing",
                )));
            }
        };
        let status = error
            .status
            .filter(|status| *status >= 400)
            .and_then(|status| StatusCode::from_u16(status).ok());
        // The body of a 200 that we could not read may hold an unjudged reply, so none of it is passed on.
        let cause = if was_answered && status.is_none() {
            "its answer is not a chat completion, or has content that is not text and so cannot be judged".to_owned()
        } else {
            error.to_string()
        };
        Err(Failure::Refused(Refusal::new(
            status.unwrap_or(StatusCode::BAD_GATEWAY),
            "upstream_error",
            format!("the upstream failed: {cause}"),
        )))
    }

    async fn judge(&self, attempt: Attempt, effort: Effort) -> Result<Step, Refusal> {
        let chat = Arc::clone(self.chat);
        let step = self
            .request
            .work(effort, move |_| Ok(chat.judge.judge(attempt)))
            .await?;
        if let Some(verdict) = &step.verdict {
            self.request.shared.metrics.count(verdict);
        }
        Ok(step)
    }
}

/// The 422 for a step that cannot be sent on. It quotes no more of the reply than its violations do.
fn refusal_of(step: Option<&Step>) -> Refusal {
    let Some((step, failure)) = step.and_then(|step| Some((step, step.failure()?))) else {
        return Refusal::internal("the reply could not be judged");
    };
    let code = if step.attempt.is_refusal() {
        "refusal"
    } else {
        "reply_blocked"
    };
    let cut = if step.attempt.is_cut() {
        " (the reply was cut at the token limit)"
    } else {
        ""
    };
    let message = format!("{}{cut}", failure.failure_reason);
    match step.blocked() {
        Some(verdict) => {
            Refusal::blocked(code, message, &verdict.violations, verdict.more_violations)
        }
        None => Refusal::blocked(code, message, &[], 0),
    }
}

/// The JSON alone, if the guard forgave a fence or a reasoning block round it. Only that part was judged.
fn without_wrapper(step: &Step) -> Option<String> {
    let reply = step.attempt.reply.as_deref()?;
    let judged = step.verdict.as_ref()?.judged_text(reply);
    (judged != reply).then(|| judged.to_owned())
}

fn assemble(
    first: &str,
    repairs: &[(usize, String)],
    unwrapped: &[Option<String>],
) -> serde_json::Result<String> {
    let read = |body: &str| serde_json::from_str::<Json>(&json::spell_out_lone_surrogates(body));
    let mut completion = read(first)?;
    for (position, body) in repairs {
        let mut repair = read(body)?;
        add_usage(&mut completion["usage"], &repair["usage"]);
        completion["choices"][position] = repair["choices"][0].take();
        completion["choices"][position]["index"] = (*position).into();
    }
    for (position, json) in unwrapped
        .iter()
        .enumerate()
        .filter_map(|(position, json)| Some((position, json.as_deref()?)))
    {
        completion["choices"][position]["message"]["content"] = json.into();
    }
    serde_json::to_string(&completion)
}

fn add_usage(total: &mut Json, more: &Json) {
    match (total, more) {
        (Json::Object(total), Json::Object(more)) => more
            .iter()
            .for_each(|(key, more)| add_usage(total.entry(key).or_insert(Json::Null), more)),
        (total @ Json::Null, more) => *total = more.clone(),
        (total @ Json::Number(_), Json::Number(more)) => {
            let whole = total
                .as_u64()
                .zip(more.as_u64())
                .map(|(one, other)| Json::from(one.saturating_add(other)));
            *total = whole.unwrap_or_else(|| {
                (total.as_f64().unwrap_or(0.0) + more.as_f64().unwrap_or(0.0)).into()
            });
        }
        _ => {}
    }
}
