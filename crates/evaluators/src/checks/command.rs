//! `exec`: the user's own command says whether a reply passes. Whoever drives the case runs it.

use json::{Invalid, Value};
use serde::{Deserialize, Serialize};
use words::clip_to;

use super::CaseFacts;
use super::subject::Scope;
use crate::check::{Evaluator, Submission};
use crate::grade::{Evaluation, Grade, Mark};

const FORM: &str = r#"a check's command prints {"passed": true or false, "score"?, "reason"?}"#;
const REASON_CHARACTERS: usize = 1000;

/// What an `exec` check asks for.
#[derive(Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CommandRequest {
    /// The shell command.
    pub exec: String,
    /// The reply's text, or that of the place which `at` selects. For a path that may select several, it is a JSON list of them.
    pub reply: String,
}

/// What an `exec` check is to be told, as JSON.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CommandResponse {
    /// The command ended well, and this is its standard output.
    Printed(String),
    /// It did not, for this reason.
    Failed(String),
}

#[derive(Deserialize)]
struct Printed {
    passed: bool,
    score: Option<f64>,
    reason: Option<String>,
    error: Option<Value>,
}

#[derive(Debug)]
pub(super) struct Command {
    line: String,
    scope: Scope,
}

pub(super) fn compile(line: &str, scope: Scope, _: CaseFacts<'_>) -> Result<Command, Invalid> {
    if line.trim().is_empty() {
        return Err(Invalid::new("this needs a command"));
    }
    Ok(Command {
        line: line.to_owned(),
        scope,
    })
}

impl Command {
    fn request(&self, submission: &Submission<'_>) -> Result<Evaluation, Invalid> {
        let places = match self.scope.places(submission) {
            Ok(places) => places,
            Err(wrong) => return Ok(wrong.into()),
        };
        let reply = match &places[..] {
            [only] if self.scope.is_one_place() => only.text().into_owned(),
            several => {
                let nodes: Vec<_> = several
                    .iter()
                    .filter_map(|place| place.parsed)
                    .map(|(_, node)| node)
                    .collect();
                Value::of(&nodes)?.to_string()
            }
        };
        Value::of(&CommandRequest {
            exec: self.line.clone(),
            reply,
        })
        .map(Evaluation::Asks)
    }
}

fn grade_of(response: &str) -> Result<Evaluation, Invalid> {
    let output = match Value::parse(response).map_err(Invalid::new)?.to()? {
        CommandResponse::Printed(output) => output,
        CommandResponse::Failed(cause) => return Err(Invalid::new(cause)),
    };
    let output = output.trim_start_matches('\u{feff}').trim();
    let wrong_form = |cause: &dyn std::fmt::Display| {
        Invalid::new(format!(
            "{FORM}, but this printed '{}' ({cause})",
            clip_to(output, 200)
        ))
    };
    let printed: Printed = Value::parse(output)
        .map_err(|error| wrong_form(&error))?
        .to()
        .map_err(|error| wrong_form(&error))?;
    if printed
        .score
        .is_some_and(|score| !(0.0..=1.0).contains(&score))
    {
        return Err(wrong_form(&"a score is from 0 to 1"));
    }
    if let Some(error) = printed
        .error
        .filter(|error| !matches!(error.node().as_text(), Some("" | "false")))
    {
        return Err(Invalid::new(format!(
            "the command reports an error: {}",
            clip_to(&error.node().to_plain(), 200)
        )));
    }
    let reason = printed
        .reason
        .filter(|reason| !reason.is_empty())
        .map(|reason| clip_to(&reason, REASON_CHARACTERS).into_owned());
    let mut grade = if printed.passed {
        Grade {
            remark: reason,
            ..Grade::of(Mark::Right)
        }
    } else {
        Grade::of(Mark::Wrong(reason.unwrap_or_else(|| {
            "The check's command did not pass the reply".to_owned()
        })))
    };
    grade.score = printed.score.or(grade.score);
    Ok(Evaluation::Graded(grade))
}

impl Evaluator for Command {
    fn evaluate(&self, submission: &Submission<'_>) -> Evaluation {
        let evaluated = match submission.response {
            Some(response) => grade_of(response),
            None => self.request(submission),
        };
        evaluated.unwrap_or_else(|cause| Evaluation::Broken(cause.to_string()))
    }

    fn reads_json(&self) -> bool {
        self.scope.reads_json()
    }
}
