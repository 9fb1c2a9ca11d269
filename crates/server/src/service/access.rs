//! What every request passes first: the token, and the limits on size, time and concurrent work.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use axum::extract::Request;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::Response;
use guard_core::json::Value;
use subtle::ConstantTimeEq;
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::timeout;

use super::{BODY_BYTES, Refusal, Shared};
use crate::listen::is_addressed_to_loopback;

/// Carries the token where `Authorization` carries the caller's own key for the upstream.
const TOKEN_HEADER: &str = "x-replyguard-token";
const BODY_TIME: Duration = Duration::from_secs(30);
/// A body up to this size is judged where it arrives. A larger one would hold up other requests.
const INLINE_BYTES: usize = 64 << 10;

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
    /// Held for as long as the work goes on, even past the time limit.
    _place: OwnedSemaphorePermit,
}

pub(super) async fn admit<F>(
    shared: Arc<Shared>,
    request: Request,
    handle: fn(Admitted) -> F,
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
    let place = Arc::clone(&shared.places).try_acquire_owned().map_err(busy)?;
    let limit = shared.options.timeout;
    let admitted =
        Admitted { body: read(body, limit.min(BODY_TIME)).await?, shared, headers: head.headers, _place: place };
    let late = |_| {
        Refusal::new(StatusCode::GATEWAY_TIMEOUT, "timeout", format!("no answer within the time limit of {limit:?}"))
    };
    timeout(limit, handle(admitted)).await.map_err(late)?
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
            format!("the body is cut off, or larger than the limit of {} MiB", BODY_BYTES >> 20),
        )
    };
    if body.size_hint().lower() > BODY_BYTES as u64 {
        return Err(too_large());
    }
    let slow =
        |_| Refusal::new(StatusCode::REQUEST_TIMEOUT, "timeout", format!("the body did not arrive within {limit:?}"));
    timeout(limit, axum::body::to_bytes(body, BODY_BYTES)).await.map_err(slow)?.map_err(|_| too_large())
}

impl Admitted {
    pub(super) fn json(&self) -> Result<Value, Refusal> {
        runner::records::parse_bytes(&self.body).map_err(|cause| Refusal::bad_request(format!("the body is {cause}")))
    }

    /// Does work whose time grows with the body.
    pub(super) async fn work<T: Send + 'static>(
        self,
        work: fn(&Self) -> Result<T, Refusal>,
    ) -> Result<(Self, T), Refusal> {
        let is_small = self.body.len() <= INLINE_BYTES;
        let run = move || work(&self).map(|done| (self, done));
        if is_small { run() } else { tokio::task::spawn_blocking(run).await.map_err(Refusal::internal)? }
    }
}
