//! Why a model cannot be set up, and why a call gave no reply.

use std::time::Duration;

use serde::Serialize;

/// A model's name or settings cannot be used. No call was made.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ConfigError(pub(crate) String);

/// The kind of a failed call, which decides what happens next.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorKind {
    /// Too many requests, or the provider is overloaded. Retried, and slows the run if it lasts.
    RateLimit,
    /// A fault of the server or the connection. Retried a few times.
    Server,
    /// Nothing answers at that address. Retried a few times; then the run stops.
    Unreachable,
    /// The time limit passed. Not retried, since the call may have been billed.
    Timeout,
    /// The key is missing, wrong or not allowed. The run stops.
    Auth,
    /// The credit or the day's quota is spent. The run stops.
    Quota,
    /// The model, the address or the agent's command does not exist. The run stops.
    NotFound,
    /// This request was refused.
    BadRequest,
    /// The answer is not in the API's form.
    BadResponse,
    /// A replay file has no line for this call.
    NotRecorded,
}

/// A call that gave no reply.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{}{message}", .status.map(|status| format!("HTTP {status}: ")).unwrap_or_default())]
#[non_exhaustive]
pub struct CallError {
    /// What kind of failure it is.
    pub kind: ErrorKind,
    /// The HTTP status, if there was one.
    pub status: Option<u16>,
    /// The provider's words, with any key taken out.
    pub message: String,
    /// How long the provider asked us to wait.
    pub retry_after: Option<Duration>,
    /// What to do about it, if every further call would fail the same way.
    pub advice: Option<String>,
}

impl CallError {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            status: None,
            message: message.into(),
            retry_after: None,
            advice: None,
        }
    }

    pub(crate) fn from_status(status: u16, message: impl Into<String>) -> Self {
        let kind = match status {
            401 | 403 => ErrorKind::Auth,
            402 => ErrorKind::Quota,
            404 => ErrorKind::NotFound,
            429 | 503 | 529 => ErrorKind::RateLimit,
            408 | 409 | 500.. => ErrorKind::Server,
            400.. => ErrorKind::BadRequest,
            _ => ErrorKind::BadResponse,
        };
        Self {
            status: Some(status),
            ..Self::new(kind, message)
        }
    }

    /// Whether the same request may succeed if it is sent again.
    pub fn is_retryable(&self) -> bool {
        matches!(
            self.kind,
            ErrorKind::RateLimit | ErrorKind::Server | ErrorKind::Unreachable
        )
    }
}

/// Whether the text or the JSON under an `error` key is one of the ways to write that there was none.
pub fn means_no_error(error: &str) -> bool {
    matches!(error.trim(), "" | "0" | "false" | "null" | "{}" | "[]")
}
