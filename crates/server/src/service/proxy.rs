//! `POST /v1/chat/completions`: forwards the request, and answers with replies that passed or with a 422.

use std::time::Instant;

use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use guard_core::{Guard, Layer};
use providers::{Api, Call, CallError, Endpoint, Message, Reply};
use runner::{Attempt, History, Step, Turn};
use serde_json::Value as Json;

use super::access::Admitted;
use super::chat::Chat;
use super::recording::Traffic;
use super::refusal::json_response;
use super::{Refusal, events};

/// The caller's headers that go upstream. No other does, so that a request cannot steer where it goes.
const FORWARDED: [&str; 6] =
    ["authorization", "api-key", "openai-organization", "openai-project", "http-referer", "x-title"];

/// Why there is no completion to send.
enum Failure {
    Refused(Refusal),
    /// The upstream's own error, which keeps its status.
    Upstream(providers::Response),
}

struct Exchange<'r> {
    request: &'r Admitted,
    upstream: &'r Endpoint,
    chat: &'r Chat,
    /// The request's turns, if they are to be recorded.
    opening: Vec<Message>,
    /// One for each choice.
    histories: Vec<History>,
}

pub(super) async fn complete(request: Admitted) -> Result<Response, Refusal> {
    if request.shared.upstream.is_none() {
        return Err(Refusal::not_found("the service has no upstream; start it with --upstream URL"));
    }
    let (request, chat) = request
        .work(|request| Chat::read(request.json()?, &request.shared.checker).map_err(Refusal::bad_request))
        .await?;
    let results: Vec<_> =
        chat.tool_results().iter().flat_map(|(tool, result)| chat.guard().check_tool_result(tool, result)).collect();
    if let Some(first) = results.first() {
        return Err(Refusal::blocked("tool_result_blocked", &first.message, &results));
    }
    let upstream = request.shared.upstream.as_ref().ok_or_else(|| Refusal::internal("the upstream is gone"))?;
    let opening = if request.shared.recording.is_some() { chat.messages() } else { Vec::new() };
    let mut exchange = Exchange { request: &request, upstream, chat: &chat, opening, histories: Vec::new() };
    let completion = exchange.guarded_completion().await;
    let repairs = exchange.histories.iter().map(|history| history.steps.len() - 1).sum::<usize>();
    exchange.record().await?;

    let mut response = match completion {
        Ok(body) if chat.is_streamed() => events::stream(&body, chat.streams_usage())?,
        Ok(body) => json_response(StatusCode::OK, body),
        Err(Failure::Refused(refusal)) => refusal.into_response(),
        Err(Failure::Upstream(answer)) => pass_on(answer, request.shared.options.upstream_key.as_deref()),
    };
    response.headers_mut().insert("x-replyguard-repairs", HeaderValue::from(repairs));
    Ok(response)
}

fn pass_on(answer: providers::Response, own_key: Option<&str>) -> Response {
    let status = StatusCode::from_u16(answer.status).unwrap_or(StatusCode::BAD_GATEWAY);
    let mut response =
        json_response(status, own_key.into_iter().fold(answer.body, |body, key| body.replace(key, "[key hidden]")));
    let is_for_caller = |name: &str| {
        name.starts_with("retry-after")
            || name.starts_with("x-ratelimit")
            || ["x-request-id", "x-should-retry", header::CONTENT_TYPE.as_str()].contains(&name)
    };
    response.headers_mut().extend(
        answer
            .headers
            .iter()
            .filter(|(name, _)| is_for_caller(name.as_str()))
            .map(|(name, value)| (name.clone(), value.clone())),
    );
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
        let traffic = |history| Traffic { guard: chat.guard().id().clone(), case: chat.case.clone(), history };
        shared.record(self.histories.drain(..).filter(|_| shared.recording.is_some()).map(traffic).collect())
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
            if let Some(refusal) = self.histories[choice].answer().and_then(refusal_of) {
                return Err(Failure::Refused(refusal));
            }
        }
        let unwrapped: Vec<_> = self.histories.iter().map(|history| without_wrapper(history.answer()?)).collect();
        if repairs.is_empty() && unwrapped.iter().all(Option::is_none) {
            return Ok(first);
        }
        assemble(&first, &repairs, &unwrapped).map_err(|error| Failure::Refused(Refusal::internal(error)))
    }

    /// Makes the first call, or the repair that a choice is due, and judges what comes. Returns the answer's body.
    async fn call(&mut self, repairing: Option<usize>) -> Result<String, Failure> {
        let turn =
            repairing.and_then(|choice| self.histories[choice].next_turn()).unwrap_or(Turn { number: 0, mends: None });
        turn.mends.iter().for_each(|(_, verdict)| self.request.shared.metrics.count_repair(verdict));
        let (body, sent) = (
            self.chat.upstream_body(&turn.follow_up()),
            Attempt { model: self.chat.model(), ..turn.attempt(&self.opening) },
        );
        let start = Instant::now();
        let answer = self.upstream.post(body, self.forwarded_headers()).await;
        let choices = answer.as_ref().map_err(Clone::clone).and_then(|answer| Api::OpenAi.read_choices(answer));
        let outcomes = choices
            .clone()
            .map_or_else(|error| vec![Err(self.without_keys(error))], |choices| choices.into_iter().map(Ok).collect());
        for outcome in outcomes.into_iter().take(if repairing.is_some() { 1 } else { usize::MAX }) {
            let step = self.judge(sent.clone(), outcome, start);
            match repairing {
                Some(choice) => self.histories[choice].steps.push(step),
                None => self
                    .histories
                    .push(History { steps: vec![step], ..History::new(self.request.shared.options.repairs) }),
            }
        }
        let (error, was_answered) = match (answer, choices) {
            (Ok(answer), Ok(_)) => return Ok(answer.body),
            (Ok(answer), _) if answer.status >= 400 => return Err(Failure::Upstream(answer)),
            (Ok(_), Err(error)) => (error, true),
            (Err(error), _) => (error, false),
        };
        let status = error.status.filter(|status| *status >= 400).and_then(|status| StatusCode::from_u16(status).ok());
        // The body of a 200 that we could not read may hold an unjudged reply, so none of it is passed on.
        let cause = if was_answered && status.is_none() {
            "its answer is not a chat completion".to_owned()
        } else {
            self.without_keys(error).to_string()
        };
        Err(Failure::Refused(Refusal::new(
            status.unwrap_or(StatusCode::BAD_GATEWAY),
            "upstream_error",
            format!("the upstream failed: {cause}"),
        )))
    }

    fn judge(&self, sent: Attempt, outcome: Result<Reply, CallError>, start: Instant) -> Step {
        let step = self.chat.judge.judge(sent.answered(Call {
            outcome,
            retries: Vec::new(),
            latency: start.elapsed(),
            stderr: None,
        }));
        step.verdict.iter().for_each(|verdict| self.request.shared.metrics.count(verdict));
        step
    }

    fn forwarded_headers(&self) -> HeaderMap {
        let is_forwarded = |name: &header::HeaderName| FORWARDED.contains(&name.as_str());
        self.request
            .headers
            .iter()
            .filter(|(name, _)| is_forwarded(name))
            .map(|(name, value)| (name.clone(), value.clone()))
            .collect()
    }

    /// An upstream may quote the key that it refuses, and the error may be recorded.
    fn without_keys(&self, error: CallError) -> CallError {
        let sent = ["authorization", "api-key"]
            .into_iter()
            .filter_map(|name| self.request.headers.get(name)?.to_str().ok()?.rsplit(' ').next());
        let keys = sent.chain(self.request.shared.options.upstream_key.as_deref()).filter(|key| key.len() >= 8);
        CallError {
            message: keys.fold(error.message.clone(), |message, key| message.replace(key, "[key hidden]")),
            ..error
        }
    }
}

/// The 422 for a step that cannot be sent on. It quotes no more of the reply than its violations do.
fn refusal_of(step: &Step) -> Option<Refusal> {
    let failure = step.failure()?;
    let violations = step.blocked().map_or(&[][..], |verdict| &verdict.violations);
    let cut = if step.attempt.is_cut() { " (the reply was cut at the token limit)" } else { "" };
    Some(Refusal::blocked(
        if step.attempt.is_refusal() { "refusal" } else { "reply_blocked" },
        format!("{}{cut}", failure.failure_reason),
        violations,
    ))
}

/// The JSON alone, if the guard forgave a fence or a reasoning block round it. Only that part was judged.
fn without_wrapper(step: &Step) -> Option<String> {
    step.verdict.as_ref()?.warnings.iter().find(|warning| warning.layer == Layer::Parse)?;
    Some(Guard::read_leniently(step.attempt.reply.as_deref()?)?.node().source().to_owned())
}

fn assemble(first: &str, repairs: &[(usize, String)], unwrapped: &[Option<String>]) -> serde_json::Result<String> {
    let read = |body: &str| serde_json::from_str::<Json>(&providers::spell_out_lone_surrogates(body));
    let mut completion = read(first)?;
    for (position, body) in repairs {
        let mut repair = read(body)?;
        add_usage(&mut completion["usage"], &repair["usage"]);
        completion["choices"][position] = repair["choices"][0].take();
        completion["choices"][position]["index"] = (*position).into();
    }
    for (position, json) in
        unwrapped.iter().enumerate().filter_map(|(position, json)| Some((position, json.as_deref()?)))
    {
        completion["choices"][position]["message"]["content"] = json.into();
    }
    serde_json::to_string(&completion)
}

fn add_usage(total: &mut Json, more: &Json) {
    match (total, more) {
        (Json::Object(total), Json::Object(more)) => {
            more.iter().for_each(|(key, more)| add_usage(total.entry(key).or_insert(Json::Null), more))
        }
        (total @ Json::Null, more) => *total = more.clone(),
        (total @ Json::Number(_), Json::Number(more)) => {
            let whole = total.as_u64().zip(more.as_u64()).map(|(one, other)| Json::from(one.saturating_add(other)));
            *total = whole.unwrap_or_else(|| (total.as_f64().unwrap_or(0.0) + more.as_f64().unwrap_or(0.0)).into());
        }
        _ => {}
    }
}
