//! What every request passes first: the token, and the limits on size, time and concurrent work.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::body::{Body, Bytes, HttpBody};
use axum::extract::Request;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::Response;
use json::{Node, Value};
use subtle::ConstantTimeEq;
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::timeout;

use super::work::Effort;
use super::{BODY_BYTES, Refusal, Shared};
use crate::listen::is_addressed_to_loopback;

/// Carries the token where `Authorization` carries the caller's own key for the upstream.
const TOKEN_HEADER: &str = "x-replyguard-token";
const BODY_TIME: Duration = Duration::from_secs(30);

/// The longest that an admitted request can take: its body, then its work, and a second to send the answer.
pub(super) fn longest_request(limit: Duration) -> Duration {
    limit.saturating_add(limit.min(BODY_TIME) + Duration::from_secs(1))
}

/// A request that may be worked on.
pub(super) struct Admitted {
    pub shared: Arc<Shared>,
    /// Without the token.
    pub headers: HeaderMap,
    pub body: Bytes,
    /// When its body had arrived. The time limit counts from here.
    pub admitted_at: Instant,
    /// Held for as long as the work goes on, even past the time limit.
    _place: OwnedSemaphorePermit,
}

pub(super) async fn admit<F>(
    shared: Arc<Shared>,
    request: Request,
    handle: fn(Arc<Admitted>) -> F,
) -> Result<Response, Refusal>
where
    F: Future<Output = Result<Response, Refusal>>,
{
    let (mut head, body) = request.into_parts();
    authorise(shared.options.token.as_deref(), &mut head.headers)?;
    let busy = |_| {
        Refusal::new(
            StatusCode::SERVICE_UNAVAILABLE,
            "overloaded",
            "the service is at its limit of requests at once; try again",
        )
    };
    let place = Arc::clone(&shared.places)
        .try_acquire_owned()
        .map_err(busy)?;
    let limit = shared.options.timeout;
    let body = read(body, limit.min(BODY_TIME)).await?;
    let admitted_at = Instant::now();
    let admitted = Admitted {
        body,
        shared,
        headers: head.headers,
        admitted_at,
        _place: place,
    };
    timeout(limit, handle(Arc::new(admitted)))
        .await
        .map_err(|_| late(limit))?
}

fn late(limit: Duration) -> Refusal {
    Refusal::new(
        StatusCode::GATEWAY_TIMEOUT,
        "timeout",
        format!("no answer within the time limit of {limit:?}"),
    )
}

pub(super) fn authorise(token: Option<&str>, headers: &mut HeaderMap) -> Result<(), Refusal> {
    let Some(token) = token else {
        // Without a token, only this machine's programs are served, and not the web pages that its browser opens.
        let is_local = is_addressed_to_loopback(headers) && !headers.contains_key(header::ORIGIN);
        return if is_local {
            Ok(())
        } else {
            Err(Refusal::new(
                StatusCode::FORBIDDEN,
                "forbidden",
                "without a token, only programs on this machine are served",
            ))
        };
    };
    let mut take = |name: &str, prefix: &str| {
        let matches = headers
            .get(name)
            .and_then(|value| value.as_bytes().strip_prefix(prefix.as_bytes()))
            .is_some_and(|given| given.ct_eq(token.trim().as_bytes()).into());
        matches && headers.remove(name).is_some()
    };
    let has_token = take(TOKEN_HEADER, "") | take(header::AUTHORIZATION.as_str(), "Bearer ");
    if has_token {
        Ok(())
    } else {
        Err(Refusal::new(
            StatusCode::UNAUTHORIZED,
            "invalid_api_key",
            "send the service's token as Authorization: Bearer TOKEN",
        ))
    }
}

async fn read(body: Body, limit: Duration) -> Result<Bytes, Refusal> {
    let too_large = || {
        Refusal::new(
            StatusCode::PAYLOAD_TOO_LARGE,
            "too_large",
            format!(
                "the body is cut off, or larger than the limit of {} MiB",
                BODY_BYTES >> 20
            ),
        )
    };
    if body.size_hint().lower() > BODY_BYTES as u64 {
        return Err(too_large());
    }
    let slow = |_| {
        Refusal::new(
            StatusCode::REQUEST_TIMEOUT,
            "timeout",
            format!("the body did not arrive within {limit:?}"),
        )
    };
    timeout(limit, axum::body::to_bytes(body, BODY_BYTES))
        .await
        .map_err(slow)?
        .map_err(|_| too_large())
}

impl Admitted {
    pub(super) async fn json(self: &Arc<Self>) -> Result<Value, Refusal> {
        let parse = |request: &Self| {
            suites::records::parse_bytes(&request.body)
                .map_err(|cause| Refusal::bad_request(format!("the body is {cause}")))
        };
        match Effort::for_bytes(self.body.len()) {
            Effort::Usual => parse(self),
            Effort::Unknown => self.work(Effort::Unknown, parse).await,
        }
    }

    /// The effort of working on this request, which brings this schema.
    pub(super) fn effort(&self, schema: Option<Node<'_>>) -> Effort {
        match schema {
            Some(schema) if !self.shared.checker.knows(schema) => Effort::Unknown,
            _ => Effort::for_bytes(self.body.len()),
        }
    }

    /// Fails once the time limit has passed, so that work which nobody waits for ends.
    pub(super) fn in_time(&self) -> Result<(), Refusal> {
        let limit = self.shared.options.timeout;
        if self.admitted_at.elapsed() > limit {
            Err(late(limit))
        } else {
            Ok(())
        }
    }

    /// Does work that needs the processor. The request keeps its place until that work ends.
    pub(super) async fn work<T: Send + 'static>(
        self: &Arc<Self>,
        effort: Effort,
        work: impl FnOnce(&Self) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        let request = Arc::clone(self);
        self.shared
            .workplace
            .run(effort, move || work(&request))
            .await?
    }
}
