//! Errors, in OpenAI's shape, so that its clients show them.

use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use guard_core::Violation;
use serde_json::json;

#[derive(Debug)]
pub(super) struct Refusal {
    status: StatusCode,
    code: &'static str,
    message: String,
    violations: Vec<Violation>,
    more_violations: usize,
}

pub(super) fn json_response(status: StatusCode, body: impl Into<axum::body::Body>) -> Response {
    (
        status,
        [(header::CONTENT_TYPE, "application/json")],
        body.into(),
    )
        .into_response()
}

impl Refusal {
    pub(super) fn new(status: StatusCode, code: &'static str, message: impl ToString) -> Self {
        Self {
            status,
            code,
            message: message.to_string(),
            violations: Vec::new(),
            more_violations: 0,
        }
    }

    pub(super) fn bad_request(cause: impl ToString) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "invalid_request", cause)
    }

    pub(super) fn not_found(cause: impl ToString) -> Self {
        Self::new(StatusCode::NOT_FOUND, "not_found", cause)
    }

    pub(super) fn internal(cause: impl ToString) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, "internal_error", cause)
    }

    pub(super) fn blocked(
        code: &'static str,
        message: impl ToString,
        violations: &[Violation],
        more_violations: usize,
    ) -> Self {
        Self {
            violations: violations.to_vec(),
            more_violations,
            ..Self::new(StatusCode::UNPROCESSABLE_ENTITY, code, message)
        }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        if self.status == StatusCode::INTERNAL_SERVER_ERROR {
            tracing::error!(code = self.code, cause = ?self.message, "a request failed");
        } else if self.status.is_server_error() {
            // An upstream's words may quote the request, so they are not logged.
            tracing::warn!(
                code = self.code,
                status = self.status.as_u16(),
                "a request failed"
            );
        }
        let kind = match self.status {
            StatusCode::UNPROCESSABLE_ENTITY => "guardrail_error",
            status if status.is_client_error() => "invalid_request_error",
            _ => "server_error",
        };
        let mut error = json!({"message": self.message, "type": kind, "param": null, "code": self.code, "violations": self.violations});
        if self.more_violations > 0 {
            error["more_violations"] = self.more_violations.into();
        }
        json_response(self.status, json!({"error": error}).to_string())
    }
}
