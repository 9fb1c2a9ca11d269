//! What an export says of its run, and of each result.

use std::sync::Arc;

use evaluators::{Check, Difference, Evaluation, Grade, Grading, Mark, Method};
use guard_core::{Documents, GuardId, GuardrailResult};
use json::{Invalid, Map, Node, Value, Within};
use reports::export::FORMAT_VERSION;
use reports::summary::Status;
use runner::{Attempt, CheckResult, Judged, Judgement};
use serde::Deserialize;
use store::{CaseData, ChatDemands, Plan, RunKind};

use crate::records::{FieldMap, reply_text};

/// The head of a `json` export. Any other file has none of this.
#[derive(Default)]
pub(super) struct ExportedRun {
    status: Option<Status>,
    kind: Option<RunKind>,
    guard: Option<GuardId>,
    guard_definition: Option<Value>,
}

impl ExportedRun {
    pub(super) fn read(head: Option<&Value>) -> Result<Self, Invalid> {
        let Some(head) = head else {
            return Ok(Self::default());
        };
        let member = |key| head.get(key).filter(|value| !value.node().is_null());
        if let Some(version) = member("format_version").and_then(|version| version.to::<u32>().ok())
            && version > FORMAT_VERSION
            && member("run_id").is_some()
        {
            return Err(Invalid::new(format!(
                "this export has format {version}, from a newer replyguard. Upgrade replyguard"
            )));
        }
        // Other tools' files may have these keys with other meanings.
        Ok(Self {
            status: member("status").and_then(|status| status.to().ok()),
            kind: member("kind").and_then(|kind| kind.to().ok()),
            guard: member("guard").and_then(|guard| guard.to().ok()),
            guard_definition: member("guard_definition"),
        })
    }

    pub(super) fn is_partial(&self) -> bool {
        self.status
            .is_some_and(|status| status.is_partial(self.kind.unwrap_or(RunKind::Run)))
    }

    /// Makes the export's guard the new run's.
    pub(super) fn lend_guard(self, plan: &mut Plan) {
        if self.guard_definition.is_some() {
            plan.guard = self.guard_definition;
            plan.guard_id = self.guard.map(Arc::new);
        }
    }
}

/// The fields of a result that say what was asked.
#[derive(Deserialize)]
pub(super) struct ExportedResult {
    case_id: String,
    input: Option<Value>,
    #[serde(default, deserialize_with = "json::present")]
    expected: Option<Value>,
    chat: Option<Box<ChatDemands>>,
    variables: Option<Map<Value>>,
    output_schema: Option<Value>,
    grading_method: Option<Method>,
    grading: Option<Grading>,
    task_type: Option<String>,
    pub documents: Option<Documents>,
    pub document_hashes: Option<Map<String>>,
    pub condition: Option<String>,
    pub repeat: Option<u32>,
    model: Option<String>,
    status: Option<String>,
    pub retry_enabled: Option<bool>,
}

impl ExportedResult {
    pub(super) fn case(&self, documents: Documents) -> CaseData {
        // A result always has the key `expected`. Only one of ours that was graded has the answer `null`: other tools'
        // results have a method beside no answer too.
        let was_graded = self.grading_method.is_some() && self.variables.is_some();
        let mut grading = self.grading.clone();
        let implied = self
            .expected
            .as_ref()
            .map(|expected| grading.clone().unwrap_or_default().method_for(expected));
        if self.grading_method.is_some() && self.grading_method != implied {
            grading.get_or_insert_default().method = self.grading_method;
        }
        CaseData {
            id: self.case_id.clone(),
            input: self.input.clone(),
            expected: self
                .expected
                .clone()
                .filter(|expected| was_graded || !expected.node().is_null()),
            output_schema: self.output_schema.clone(),
            grading: grading.map(Arc::new),
            task_type: self.task_type.clone(),
            variables: self.variables.clone().unwrap_or_default(),
            chat: self.chat.clone(),
            documents,
        }
    }

    /// The attempts that `initial_actual`, `actual` and `error` stand for, in a result that lists none.
    pub(super) fn bare_attempts(
        &self,
        root: Node<'_>,
        map: &FieldMap,
    ) -> Result<Vec<Attempt>, Invalid> {
        let reply = |key: &str| match root.get(key) {
            Some(text) => reply_text(text).within(key),
            None => Ok(None),
        };
        let initial = reply("initial_actual")?;
        let actual = reply("actual")?;
        let mut ending = map.ending(root);
        let mut error = ending.error.take();
        if self.status.as_deref() == Some("error") {
            error.get_or_insert_with(|| "the call failed".to_owned());
        }

        let mut attempts = Vec::new();
        if let Some(initial) = initial {
            attempts.push(Attempt {
                reply: Some(initial.into()),
                ..Attempt::default()
            });
        }
        // After a repair call that failed, `actual` is still the first reply, or nothing.
        if error.is_none() || (actual.is_some() && actual != initial) {
            attempts.push(Attempt {
                reply: actual.map(Arc::from),
                tool_calls: map.tool_calls(root)?,
                ..ending
            });
        }
        if error.is_some() {
            attempts.push(Attempt {
                error,
                ..Attempt::default()
            });
        }
        for (number, attempt) in (0..).zip(&mut attempts) {
            attempt.number = number;
            attempt.model.clone_from(&self.model);
        }
        Ok(attempts)
    }
}

/// What an export says was said of an attempt.
#[derive(Deserialize)]
pub(super) struct ExportedJudgement {
    verdict: Option<GuardrailResult>,
    grade: Option<ExportedGrade>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ExportedGrade {
    failure_reason: Option<String>,
    differences: Vec<Difference>,
    fields: Map<bool>,
    not_json: Option<Box<GuardrailResult>>,
}

impl ExportedJudgement {
    pub(super) fn of(self, attempt: &Attempt, case: &CaseData) -> Result<Judgement, Invalid> {
        if let Some(judgement) = Judgement::without_reply(attempt) {
            return Ok(judgement);
        }
        let verdict = self
            .verdict
            .ok_or_else(|| Invalid::new("an attempt has no verdict; import it with --guard"))?;
        let checks = match self.grade {
            Some(ExportedGrade {
                not_json: Some(parsed),
                ..
            }) => return Ok(Judgement::NotJson(Judged::new(attempt, verdict), parsed)),
            Some(ExportedGrade {
                failure_reason,
                differences,
                fields,
                ..
            }) => {
                let mark = match (failure_reason, differences.first()) {
                    (Some(reason), _) => Mark::Wrong(reason),
                    (None, Some(first)) => Mark::Wrong(first.against_expected()),
                    (None, None) => Mark::Right,
                };
                vec![CheckResult {
                    id: Check::EXPECTED.into(),
                    evaluation: Evaluation::Graded(Grade {
                        mark,
                        differences,
                        fields,
                    }),
                }]
            }
            None => Vec::new(),
        };
        match Judgement::from_verdict(attempt, verdict, checks) {
            Judgement::Usable(_, checks) if checks.is_empty() && case.expected.is_some() => Err(
                Invalid::new("an attempt has no grade; import it with --guard"),
            ),
            judgement => Ok(judgement),
        }
    }
}
