//! The user's own agent, behind `exec:` or `http:`.

use std::process::Stdio;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use chat::{Message, Role, ToolCall};
use json::ObjectBuilder;
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::call::{Finish, Reply, Request, Usage};
use crate::error::{CallError, ErrorKind, means_no_error};
use crate::http::{RESPONSE_BYTES, Response, seconds, too_large};
use crate::secrets::Secrets;
use crate::settings::Settings;
use crate::wire;

const FORM: &str = r#"an agent answers with {"reply": "text", "usage"?, "trace"?} or {"error": "text", "status"?, "retry_after"?}"#;
/// How much of an agent's standard error is kept. The end is, since that is where a crash is told.
const STDERR_BYTES: usize = 64 << 10;
/// How long the pipes of an agent that has exited are still read. A process that it detached may hold them for good.
const LAST_OUTPUT: Duration = Duration::from_millis(100);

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

/// A shell command that is run once for each try.
pub(crate) struct AgentCommand {
    pub line: String,
    pub variables: Vec<(String, String)>,
}

impl AgentCommand {
    /// `stderr` is filled as the agent writes, so that it is kept even if the time limit ends the call.
    pub(crate) async fn run(
        &self,
        task: &[u8],
        settings: &Settings,
        secrets: &Secrets,
        stderr: &Mutex<Vec<u8>>,
    ) -> Result<Reply, CallError> {
        let failed = |error: std::io::Error| {
            CallError::new(
                ErrorKind::BadResponse,
                format!("cannot run the agent: {error}"),
            )
        };
        let mut child = self.command(settings).spawn().map_err(failed)?;
        let group = child.id().map(Group);
        let (Some(mut input), Some(output), Some(mut errors)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(failed(std::io::ErrorKind::BrokenPipe.into()));
        };
        // An agent may answer without reading its task.
        let send = async move { input.write_all(task).await.ok() };
        let mut answer = Vec::new();
        let receive = async {
            output
                .take(RESPONSE_BYTES as u64 + 1)
                .read_to_end(&mut answer)
                .await
        };
        let listen = async {
            let mut chunk = vec![0; 8192];
            while let Ok(length @ 1..) = errors.read(&mut chunk).await {
                let mut kept = stderr.lock().unwrap_or_else(PoisonError::into_inner);
                kept.extend_from_slice(&chunk[..length]);
                let excess = kept.len().saturating_sub(STDERR_BYTES);
                kept.drain(..excess);
            }
        };
        let pipes = async { tokio::join!(send, receive, listen).1 };
        let status = wait_for_exit(&mut child, group, pipes)
            .await
            .map_err(failed)?;
        if answer.len() > RESPONSE_BYTES {
            return Err(too_large());
        }
        match (status, read(&String::from_utf8_lossy(&answer))) {
            (status, outcome) if status.success() => outcome,
            (status, _) => {
                let mut kept =
                    String::from_utf8_lossy(&stderr.lock().unwrap_or_else(PoisonError::into_inner))
                        .into_owned();
                secrets.hide_in_excerpt(&mut kept);
                let last_words = kept
                    .lines()
                    .rfind(|line| !line.trim().is_empty())
                    .unwrap_or("nothing on standard error");
                // The shell's statuses for a command that is not there or cannot be run.
                let kind = if matches!(status.code(), Some(126 | 127)) {
                    ErrorKind::NotFound
                } else {
                    ErrorKind::BadResponse
                };
                Err(CallError::new(
                    kind,
                    format!(
                        "the agent ended with {status} ({last_words}); {FORM}, and exits with 0"
                    ),
                ))
            }
        }
    }

    fn command(&self, settings: &Settings) -> tokio::process::Command {
        let (shell, flag) = if cfg!(windows) {
            ("cmd", "/C")
        } else {
            ("sh", "-c")
        };
        let mut command = tokio::process::Command::new(shell);
        command
            .arg(flag)
            .arg(&self.line)
            .envs(self.variables.iter().cloned())
            .kill_on_drop(true);
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        if let Some(folder) = &settings.folder {
            command.current_dir(folder);
        }
        #[cfg(unix)]
        command.process_group(0);
        command
    }
}

/// Serves the pipes until the agent has exited and they are drained.
async fn wait_for_exit(
    agent: &mut tokio::process::Child,
    group: Option<Group>,
    pipes: impl Future<Output = std::io::Result<usize>>,
) -> std::io::Result<std::process::ExitStatus> {
    let mut pipes = std::pin::pin!(pipes);
    let status = tokio::select! {
        read = &mut pipes => return read.and(agent.wait().await),
        status = agent.wait() => status,
    };
    // What the agent leaves running in its group would hold the pipes open, so that ends when the agent does.
    drop(group);
    if let Ok(read) = tokio::time::timeout(LAST_OUTPUT, pipes).await {
        read?;
    }
    status
}

/// The agent's process group. Dropping it ends the agent's children.
struct Group(u32);

impl Drop for Group {
    fn drop(&mut self) {
        #[cfg(unix)]
        if let Some(group) = i32::try_from(self.0)
            .ok()
            .and_then(rustix::process::Pid::from_raw)
        {
            // It fails when the group is empty already.
            let _ = rustix::process::kill_process_group(group, rustix::process::Signal::KILL);
        }
    }
}
