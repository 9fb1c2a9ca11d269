//! Runs the command of an `exec` check.

use std::time::Duration;

use evaluators::{CommandRequest, CommandResponse};
use json::{Invalid, ObjectBuilder, Value};
use providers::{Environment, ShellCommand};
use store::CaseData;

const USUAL_LIMIT: Duration = Duration::from_secs(300);

/// What to tell the check that asked `question`. `timeout` is the condition's, in seconds.
pub(crate) async fn respond(
    case: &CaseData,
    question: &Value,
    environment: &Environment,
    timeout: Option<f64>,
) -> Result<String, Invalid> {
    let request: CommandRequest = question.to()?;
    let task = ObjectBuilder::new()
        .with("case_id", &case.id)
        .with("input", &case.input)
        .with("reply", &request.reply)
        .with("expected", &case.expected)
        .with("documents", &case.documents)
        .to_json()?;
    let limit = timeout
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
        .unwrap_or(USUAL_LIMIT);
    let printed = match &case.command_folder {
        Some(folder) => {
            ShellCommand::new(&request.exec, Some(folder.clone()), environment)
                .printed((task + "\n").as_bytes(), limit)
                .await
        }
        None => Err(
            "a command that came in an imported file is never run; revalidate with --suite"
                .to_owned(),
        ),
    };
    let response = printed.map_or_else(CommandResponse::Failed, CommandResponse::Printed);
    serde_json::to_string(&response).map_err(Invalid::new)
}
