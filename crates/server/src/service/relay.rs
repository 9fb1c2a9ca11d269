//! The proxy's calls to the upstream: the loop's host in the proxy.

use std::sync::Arc;

use axum::http::{HeaderName, HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use chat::Message;
use providers::{Call, CallError, Forwarded, Upstream};
use runner::{Attempt, Called, Host, Step};

use super::access::Admitted;
use super::chat::Chat;
use super::refusal::{Refusal, json_response};
use super::work::Effort;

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
pub(super) enum NoCompletion {
    Refused(Refusal),
    /// The upstream's own error, which keeps its status.
    Upstream(providers::Response),
}

impl From<Refusal> for NoCompletion {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

impl IntoResponse for NoCompletion {
    fn into_response(self) -> Response {
        let answer = match self {
            Self::Refused(refusal) => return refusal.into_response(),
            Self::Upstream(answer) => answer,
        };
        let status = StatusCode::from_u16(answer.status).unwrap_or(StatusCode::BAD_GATEWAY);
        let mut response = json_response(status, answer.body.clone());
        for (name, value) in answer.headers() {
            let is_for_caller = name.starts_with("retry-after")
                || name.starts_with("x-ratelimit")
                || ["x-request-id", "x-should-retry", "content-type"].contains(&name);
            if is_for_caller
                && let (Ok(name), Ok(value)) =
                    (name.parse::<HeaderName>(), HeaderValue::from_bytes(value))
            {
                response.headers_mut().insert(name, value);
            }
        }
        response
    }
}

/// Sends one caller's request upstream.
#[derive(Clone, Copy)]
pub(super) struct Relay<'r> {
    pub request: &'r Arc<Admitted>,
    pub upstream: &'r Upstream,
    pub chat: &'r Chat,
}

/// What came of one request to the upstream.
pub(super) struct Posted {
    /// One for each choice, or one that failed.
    pub calls: Vec<Call>,
    /// The effort of judging them.
    pub effort: Effort,
    pub completion: Result<String, NoCompletion>,
}

impl Relay<'_> {
    /// `follow_up` is what a repair adds to the caller's messages.
    pub(super) async fn post(self, follow_up: &[Message]) -> Posted {
        let body = match self.chat.upstream_body(follow_up) {
            Ok(body) => body,
            Err(cause) => {
                return Posted {
                    calls: Vec::new(),
                    effort: Effort::Usual,
                    completion: Err(Refusal::internal(cause).into()),
                };
            }
        };
        let headers = self
            .request
            .headers
            .iter()
            .map(|(name, value)| (name.as_str(), value.as_bytes()));
        let headers: Vec<_> = headers
            .filter(|(name, _)| FORWARDED.contains(name))
            .collect();
        let Forwarded {
            response, calls, ..
        } = self.upstream.forward(body.into_bytes(), &headers).await;
        let effort = Effort::for_bytes(response.as_ref().map_or(0, |answer| answer.body.len()));
        let failure = calls.iter().find_map(|call| call.outcome.as_ref().err());
        let completion = match (response, failure) {
            (Some(answer), None) => Ok(answer.body),
            (Some(answer), Some(_)) if answer.status >= 400 => Err(NoCompletion::Upstream(answer)),
            (answer, failure) => Err(upstream_error(failure, answer.is_some()).into()),
        };
        Posted {
            calls,
            effort,
            completion,
        }
    }
}

fn upstream_error(error: Option<&CallError>, was_answered: bool) -> Refusal {
    let status = error
        .and_then(|error| StatusCode::from_u16(error.status?).ok())
        .filter(|status| status.as_u16() >= 400);
    let cause = match error {
        Some(error) if status.is_some() || !was_answered => error.to_string(),
        // The body of a 200 that we could not read may hold an unjudged reply, so none of it is passed on.
        _ => "its answer is not a chat completion, or has content that is not text and so cannot be judged".to_owned(),
    };
    Refusal::new(
        status.unwrap_or(StatusCode::BAD_GATEWAY),
        "upstream_error",
        format!("the upstream failed: {cause}"),
    )
}

/// The host of one choice.
pub(super) struct ChoiceHost<'r> {
    relay: Relay<'r>,
    /// The first call is made for all choices at once.
    made: Option<Call>,
    effort: Effort,
    /// The upstream's answer to each repair.
    pub completions: Vec<Result<String, NoCompletion>>,
}

impl<'r> ChoiceHost<'r> {
    pub(super) fn first(relay: Relay<'r>, call: Call, effort: Effort) -> Self {
        Self {
            made: Some(call),
            effort,
            ..Self::repairs(relay)
        }
    }

    pub(super) fn repairs(relay: Relay<'r>) -> Self {
        Self {
            relay,
            made: None,
            effort: Effort::Usual,
            completions: Vec::new(),
        }
    }
}

impl Host for ChoiceHost<'_> {
    type Error = Refusal;

    async fn call(&mut self, mut attempt: Attempt) -> Result<Called, Refusal> {
        let Relay {
            request,
            upstream,
            chat,
        } = self.relay;
        if let Some(guard) = &attempt.triggered_by {
            request.shared.metrics.count_repair(guard);
            let posted = self
                .relay
                .post(&attempt.messages[chat.case.messages.len()..])
                .await;
            self.completions.push(posted.completion);
            self.effort = posted.effort;
            self.made = posted.calls.into_iter().next();
        }
        let Some(call) = self.made.take() else {
            return Ok(Called::Postponed);
        };
        attempt.model = chat.model();
        let mut attempt = attempt.answered(call);
        if request.shared.recorder.is_some()
            && let (Some(model), Some(usage)) = (&attempt.model, &attempt.usage)
        {
            attempt.cost = upstream.cost(model, usage);
        }
        Ok(Called::Made(attempt))
    }

    async fn judge(
        &mut self,
        work: impl FnOnce() -> Step + Send + 'static,
    ) -> Result<Step, Refusal> {
        let request = self.relay.request;
        let step = request.work(self.effort, |_| Ok(work())).await?;
        if let Some(verdict) = step.verdict() {
            request.shared.metrics.count(verdict);
        }
        Ok(step)
    }
}
