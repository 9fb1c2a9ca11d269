//! `POST /v1/check`: one record, or a list of them.

use std::sync::Arc;

use axum::http::StatusCode;
use axum::response::Response;
use guard_core::GuardrailResult;
use json::{Invalid, Kind, Node, Value};
use serde::Serialize;
use suites::Exchange;

use super::access::Admitted;
use super::refusal::json_response;
use super::work::Effort;
use super::{Refusal, Shared};

#[derive(Serialize)]
struct Checked<'r> {
    id: Option<Node<'r>>,
    #[serde(flatten)]
    verdict: &'r GuardrailResult,
    repair_prompt: Option<String>,
}

pub(super) async fn check(request: Arc<Admitted>) -> Result<Response, Refusal> {
    let body = request.json().await?;
    let effort = match body.node().kind() {
        Kind::Array => Effort::Unknown,
        _ => request.effort(body.node().get("schema").filter(|schema| !schema.is_null())),
    };
    let (json, traffic) = request
        .work(effort, move |request| judge_body(request, &body))
        .await?;
    request.shared.record(traffic).await?;
    Ok(json_response(StatusCode::OK, json))
}

fn judge_body(request: &Admitted, body: &Value) -> Result<(Vec<u8>, Vec<Exchange>), Refusal> {
    let mut json = Vec::with_capacity(request.body.len() + 512);
    let mut traffic = Vec::new();
    if body.node().kind() != Kind::Array {
        judge(&request.shared, body, &mut json, &mut traffic).map_err(Refusal::bad_request)?;
        return Ok((json, traffic));
    }
    json.push(b'[');
    for (index, record) in body.node().children().enumerate() {
        request.in_time()?;
        if index > 0 {
            json.push(b',');
        }
        if let Err(error) = judge(&request.shared, &body.part(record), &mut json, &mut traffic) {
            json.extend(
                serde_json::json!({"index": index, "error": error.to_string()})
                    .to_string()
                    .bytes(),
            );
        }
    }
    json.push(b']');
    Ok((json, traffic))
}

fn judge(
    shared: &Shared,
    record: &Value,
    json: &mut Vec<u8>,
    traffic: &mut Vec<Exchange>,
) -> Result<(), Invalid> {
    let request = shared.checker.read(record)?;
    let verdict = request.check()?;
    shared.metrics.count(&verdict);
    serde_json::to_writer(
        json,
        &Checked {
            id: request.id,
            verdict: &verdict,
            repair_prompt: verdict.repair_prompt(),
        },
    )
    .map_err(Invalid::new)?;
    if shared.recorder.is_some() {
        traffic.push(request.into_exchange(verdict));
    }
    Ok(())
}
