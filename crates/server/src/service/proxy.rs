//! `POST /v1/chat/completions`: forwards the request, and answers with replies that passed or with a 422.

use std::sync::Arc;
use std::time::Instant;

use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use providers::{Api, Call, CallError, Endpoint, Message, Reply, Secrets};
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
    upstream: &'r Endpoint,
    chat: &'r Arc<Chat>,
    /// The keys that go upstream. It may repeat them anywhere in its answer.
    keys: Secrets,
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
        keys: keys_of(&request),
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
        Err(Failure::Upstream(answer)) => pass_on(answer, &exchange.keys),
    };
    response
        .headers_mut()
        .insert("x-replyguard-repairs", HeaderValue::from(repairs));
    Ok(response)
}

fn keys_of(request: &Admitted) -> Secrets {
    let of_caller = ["authorization", "api-key"]
        .into_iter()
        .filter_map(|name| request.headers.get(name)?.to_str().ok()?.rsplit(' ').next());
    Secrets::new(
        of_caller
            .chain(request.shared.options.upstream_key.as_deref())
            .map(str::to_owned),
    )
}

fn pass_on(answer: providers::Response, keys: &Secrets) -> Response {
    let status = StatusCode::from_u16(answer.status).unwrap_or(StatusCode::BAD_GATEWAY);
    let mut response = json_response(status, answer.body);
    let holds_key = |value: &HeaderValue| {
        keys.hide(&mut String::from_utf8_lossy(value.as_bytes()).into_owned())
    };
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
    response.headers_mut().extend(
        answer
            .headers
            .iter()
            .filter(|(name, value)| is_for_caller(name.as_str()) && !holds_key(value))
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
        let start = Instant::now();
        let mut answer = self.upstream.post(body, self.forwarded_headers()).await;
        let latency = start.elapsed();
        let key_hidden = answer.as_mut().is_ok_and(|answer| self.hide_keys(answer));
        let effort = Effort::for_bytes(answer.as_ref().map_or(0, |answer| answer.body.len()));
        let choices = answer
            .as_ref()
            .map_err(Clone::clone)
            .and_then(|answer| Api::OpenAi.read_choices(answer));
        let outcomes = match choices.clone() {
            Ok(choices) => choices
                .into_iter()
                .map(|reply| {
                    Ok(Reply {
                        key_hidden,
                        ..reply
                    })
                })
                .collect(),
            Err(error) => vec![Err(self.without_keys(error))],
        };
        for outcome in outcomes
            .into_iter()
            .take(if repairing.is_some() { 1 } else { usize::MAX })
        {
            let attempt = sent.clone().answered(Call {
                outcome,
                retries: Vec::new(),
                latency,
                stderr: None,
            });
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
        let (error, was_answered) = match (answer, choices) {
            (Ok(answer), Ok(_)) => return Ok(answer.body),
            (Ok(answer), _) if answer.status >= 400 => return Err(Failure::Upstream(answer)),
            (Ok(_), Err(error)) => (error, true),
            (Err(error), _) => (error, false),
        };
        let status = error
            .status
            .filter(|status| *status >= 400)
            .and_then(|status| StatusCode::from_u16(status).ok());
        // The body of a 200 that we could not read may hold an unjudged reply, so none of it is passed on.
        let cause = if was_answered && status.is_none() {
            "its answer is not a chat completion, or has content that is not text and so cannot be judged".to_owned()
        } else {
            self.without_keys(error).to_string()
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

    /// Comes before anything reads the answer, so that what is judged, stored and sent on is one text.
    fn hide_keys(&self, answer: &mut providers::Response) -> bool {
        if answer.status >= 400 {
            self.keys.hide_in_json(&mut answer.body)
        } else {
            self.keys
                .clone()
                .without_placeholders()
                .hide_in_json(&mut answer.body)
        }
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
    fn without_keys(&self, mut error: CallError) -> CallError {
        self.keys.hide(&mut error.message);
        error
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
    let read =
        |body: &str| serde_json::from_str::<Json>(&providers::spell_out_lone_surrogates(body));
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
