//! Reads an error answer of any of the APIs, and tells a passing limit from a spent quota.

use serde_json::Value;

use crate::error::{CallError, ErrorKind};
use crate::http::{Response, seconds};

/// Codes of OpenAI and Anthropic that come with a 429, but do not pass by waiting.
const SPENT: [&str; 11] = [
    "insufficient_quota",
    "billing_hard_limit_reached",
    "credit_balance_exhausted",
    "organization_spend_limit_exceeded",
    "project_spend_limit_exceeded",
    "organization_usage_limit_exceeded",
    "usage_limit_reached",
    "api_key_spend_limit_exceeded",
    "enforced_spend_limit_reached",
    "contract_spend_limit_reached",
    "billing_error",
];

pub(crate) fn from_response(response: &Response) -> CallError {
    let body: Value = serde_json::from_str(&response.body).unwrap_or_default();
    let error = [
        &body["error"],
        &body["choices"][0]["error"],
        &body[0]["error"],
    ]
    .into_iter()
    .find(|error| !error.is_null())
    .unwrap_or(&body);
    let codes = [
        &error["code"],
        &error["type"],
        &error["details"]["error_code"],
    ]
    .map(|code| code.as_str().unwrap_or_default());
    let in_body = error["code"]
        .as_u64()
        .filter(|code| (400..600).contains(code))
        .map(|code| code as u16)
        .or_else(|| status_of(&codes));
    let status = if (200..300).contains(&response.status) {
        in_body.unwrap_or(response.status)
    } else {
        response.status
    };
    let message = match error["message"].as_str().or(error.as_str()) {
        Some(message) => message.to_owned(),
        None if (300..400).contains(&status) => {
            "a redirect to another host is not followed; give that address instead".to_owned()
        }
        None if status < 300 => format!("the answer holds no reply: {}", response.body),
        None if response.body.trim().is_empty() => "the answer gives no reason".to_owned(),
        None => response.body.trim().to_owned(),
    };
    let mut failure = CallError::from_status(status, message);
    let details = || error["details"].as_array().into_iter().flatten();
    let quotas = details()
        .filter_map(|detail| detail["violations"].as_array())
        .flatten();
    // Gemini's message speaks of billing for a per-minute limit too, so only the quota's id can tell.
    let per_day = quotas
        .filter_map(|quota| quota["quotaId"].as_str())
        .any(|id| id.contains("PerDay"));
    if per_day
        || codes.iter().any(|code| SPENT.contains(code))
        || failure.message.contains("credit balance is too low")
    {
        failure.kind = ErrorKind::Quota;
    } else if details().any(|detail| detail["reason"] == "API_KEY_INVALID") {
        failure.kind = ErrorKind::Auth;
    } else if codes.contains(&"model_not_found")
        || failure.message.contains("is not a valid model ID")
    {
        failure.kind = ErrorKind::NotFound;
    } else if error["metadata"].get("flagged_input").is_some()
        || (response.header("x-should-retry") == Some("false") && failure.is_retryable())
    {
        // OpenRouter's moderation answers 403, but to this one prompt only.
        failure.kind = ErrorKind::BadRequest;
    }
    // Gemini rounds its delay down.
    let delay = details().find_map(|detail| {
        seconds(
            detail["retryDelay"]
                .as_str()?
                .strip_suffix('s')?
                .parse::<f64>()
                .ok()?
                + 1.0,
        )
    });
    CallError {
        retry_after: response.retry_after().or(delay),
        ..failure
    }
}

/// The status that an error's name stands for, where it came inside an HTTP 200.
fn status_of(codes: &[&str]) -> Option<u16> {
    codes.iter().find_map(|code| match *code {
        "rate_limit_exceeded" | "rate_limit_error" => Some(429),
        "overloaded_error" => Some(529),
        "server_error" | "api_error" => Some(500),
        "invalid_api_key" | "authentication_error" => Some(401),
        _ => None,
    })
}
