//! The user's own agent, behind `exec:` or `http:`.

use std::sync::Mutex;

use chat::{Message, Role, ToolCall};
use json::ObjectBuilder;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::call::{Finish, Reply, Request, Usage};
use crate::error::{CallError, ErrorKind, means_no_error};
use crate::http::{RESPONSE_BYTES, Response, seconds, too_large};
use crate::secrets::Secrets;
use crate::shell::{ShellCommand, last_words};
use crate::wire;

const FORM: &str = r#"an agent answers with {"reply": "text", "usage"?, "trace"?} or {"error": "text", "status"?, "retry_after"?}"#;

pub(crate) fn body(request: &Request<'_>) -> serde_json::Result<Vec<u8>> {
    let task = ObjectBuilder::new().with("case_id", request.label.case_id);
    let task = match request.input {
        Some(input) if request.label.attempt == 0 => task.with("input", input),
        _ => task.with("input", as_one_text(request.messages)),
    };
    serde_json::to_vec(&task.with("messages", request.messages).with(
        "schema",
        request.schema.and_then(|schema| schema.sent.as_ref()),
    ))
}

fn as_one_text(messages: &[Message]) -> String {
    let mut turns = Vec::new();
    for message in messages {
        match message.role {
            Role::System => {}
            Role::User | Role::Tool => turns.push(message.text().into_owned()),
            Role::Assistant => turns.push(format!("You replied:\n{}", message.text())),
        }
    }
    turns.join("\n\n")
}

#[derive(Deserialize)]
struct AgentOutput {
    /// The outer option is whether the key is there.
    #[serde(default, deserialize_with = "json::present")]
    reply: Option<Option<String>>,
    #[serde(alias = "finishReason")]
    finish_reason: Option<String>,
    usage: Option<Usage>,
    trace: Option<Box<RawValue>>,
    #[serde(alias = "toolCalls")]
    tool_calls: Option<Box<RawValue>>,
    function_call: Option<Box<RawValue>>,
    refusal: Option<String>,
    error: Option<Box<RawValue>>,
    status: Option<u16>,
    retry_after: Option<f64>,
}

fn read(output: &str) -> Result<Reply, CallError> {
    // The output is quoted whole. It is shortened only after keys are hidden, or the start of one could stay.
    let wrong_form = |cause: &str| {
        CallError::new(
            ErrorKind::BadResponse,
            format!("{FORM}, but {cause}: {}", output.trim()),
        )
    };
    let json = json::spell_out_lone_surrogates(output.trim_start_matches('\u{feff}'));
    if !json.trim_start().starts_with('{') {
        return Err(wrong_form("its output is not a JSON object"));
    }
    let answer: AgentOutput = serde_json::from_str(&json)
        .map_err(|error| wrong_form(&format!("its output is not that ({error})")))?;
    let error = answer
        .error
        .as_deref()
        .map(|error| serde_json::from_str(error.get()).unwrap_or_else(|_| error.get().to_owned()))
        .filter(|error: &String| !means_no_error(error));
    let broke_off = answer
        .finish_reason
        .as_deref()
        .filter(|word| Finish::is_failure_word(word));
    let failure = error
        .or_else(|| broke_off.map(|word| format!("the agent's finish_reason is '{word}'")))
        .or_else(|| {
            answer
                .status
                .filter(|status| *status >= 400)
                .map(|_| "the agent gives no reason".to_owned())
        });
    if let Some(message) = failure {
        let error = match answer.status.or(answer.retry_after.map(|_| 429)) {
            Some(status) => CallError::from_status(status, message),
            None => CallError::new(ErrorKind::BadRequest, message),
        };
        return Err(CallError {
            retry_after: answer.retry_after.and_then(seconds),
            ..error
        });
    }
    let tool_calls = ToolCall::of_message(
        answer.tool_calls.as_deref().map(RawValue::get),
        answer.function_call.as_deref().map(RawValue::get),
    )
    .map_err(|error| wrong_form(&format!("its output is not that ({error})")))?;
    let refusal = answer.refusal.filter(|words| !words.is_empty());
    if answer.reply.is_none() && tool_calls.is_empty() && refusal.is_none() {
        return Err(wrong_form("its output has neither key"));
    }
    let finish = match refusal {
        Some(_) => Finish::Refusal,
        None => Finish::from_word(answer.finish_reason.as_deref().unwrap_or_default()),
    };
    Ok(Reply {
        text: answer.reply.flatten(),
        finish,
        refusal,
        tool_calls,
        raw_finish: answer.finish_reason,
        usage: answer.usage,
        trace: answer.trace.map(|trace| trace.get().to_owned()),
        ..Reply::default()
    })
}

pub(crate) fn read_response(response: &Response) -> Result<Reply, CallError> {
    match read(&response.body) {
        outcome if (200..300).contains(&response.status) => outcome,
        Err(own) if own.status.is_some() => Err(CallError {
            retry_after: own.retry_after.or(response.retry_after()),
            ..own
        }),
        _ => Err(wire::failure(response)),
    }
}

/// One try of an `exec:` agent.
pub(crate) async fn run(
    command: &ShellCommand,
    task: &[u8],
    secrets: &Secrets,
    stderr: &Mutex<Vec<u8>>,
) -> Result<Reply, CallError> {
    let failed = |error| {
        CallError::new(
            ErrorKind::BadResponse,
            format!("cannot run the agent: {error}"),
        )
    };
    let (status, answer) = command.run(task, stderr).await.map_err(failed)?;
    if answer.len() > RESPONSE_BYTES {
        return Err(too_large());
    }
    if status.success() {
        return read(&String::from_utf8_lossy(&answer));
    }
    // The shell's statuses for a command that is not there or cannot be run.
    let kind = if matches!(status.code(), Some(126 | 127)) {
        ErrorKind::NotFound
    } else {
        ErrorKind::BadResponse
    };
    let last_words = last_words(stderr, secrets);
    Err(CallError::new(
        kind,
        format!("the agent ended with {status} ({last_words}); {FORM}, and exits with 0"),
    ))
}
