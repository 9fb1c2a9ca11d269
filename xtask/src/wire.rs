//! Reads responses that were recorded from real providers, and compares with what they are known to hold.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use providers::{Response, api_named};
use serde_json::{Value, json};

fn read(file: &Path) -> Result<Value> {
    Ok(serde_json::from_str(
        &std::fs::read_to_string(file).with_context(|| file.display().to_string())?,
    )?)
}

pub(crate) fn run(folder: &Path) -> Result<()> {
    let expectations: BTreeMap<String, Value> =
        serde_json::from_value(read(&folder.join("expected.json"))?)?;
    let mut failed = 0;
    for (name, expected) in &expectations {
        let scheme = name.split('/').next().unwrap_or_default();
        let found = facts(scheme, &read(&folder.join(name))?)?;
        if found != *expected {
            failed += 1;
            println!("{name}\n  expected {expected}\n  found    {found}");
        }
    }
    println!(
        "wire: {} passed, {failed} failed",
        expectations.len() - failed
    );
    ensure!(
        failed == 0 && !expectations.is_empty(),
        "the recordings are not all read as expected"
    );
    Ok(())
}

/// What we read from a recording, in the form of `expected.json`.
fn facts(scheme: &str, recording: &Value) -> Result<Value> {
    let api = api_named(scheme).with_context(|| format!("{scheme} is no API that we speak"))?;
    let headers: std::collections::HashMap<String, String> =
        serde_json::from_value(recording["headers"].clone())?;
    let headers: Vec<_> = headers
        .iter()
        .map(|(name, value)| (name.as_str(), value.as_str()))
        .collect();
    let response = Response::new(
        serde_json::from_value(recording["status"].clone())?,
        &headers,
        recording["body"].to_string(),
    );
    Ok(match api.read(&response) {
        Ok(reply) => {
            let call = |call: &chat::ToolCall| {
                Ok(
                    json!({"name": call.name, "arguments": serde_json::from_str::<Value>(&call.arguments)?}),
                )
            };
            let usage = reply.usage.map(|usage| {
                json!({"input": usage.input_tokens, "output": usage.output_tokens, "reasoning": usage.reasoning_tokens,
                       "cache_read": usage.cache_read_tokens, "cache_write": usage.cache_write_tokens})
            });
            json!({"text": reply.text, "finish": reply.finish, "raw_finish": reply.raw_finish, "refusal": reply.refusal,
                   "has_reasoning_text": reply.reasoning.is_some(), "usage": usage,
                   "tool_calls": reply.tool_calls.iter().map(call).collect::<Result<Vec<_>>>()?})
        }
        Err(error) => {
            // We wait a second longer than Gemini's delay says, since it is rounded down.
            let hint = error
                .retry_after
                .map(|wait| wait.as_millis() as u64 - if scheme == "gemini" { 1000 } else { 0 });
            json!({"text": null, "finish": "error", "usage": null,
                   "error": {"kind": error.kind, "retryable": error.is_retryable(), "retry_after_ms": hint, "message": error.message}})
        }
    })
}
