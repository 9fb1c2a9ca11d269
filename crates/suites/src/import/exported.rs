//! What an export says of its run, and of each result.

use std::sync::Arc;

use evaluators::{
    Check, CheckDefinition, ClassPair, Counts, Difference, Evaluation, FieldGrade, FieldOptions,
    Grade, Grading, Mark, Method,
};
use guard_core::{Documents, GuardId, GuardrailResult};
use json::{Invalid, Map, Node, Value, Within};
use reports::export::FORMAT_VERSION;
use reports::summary::Status;
use runner::{Attempt, CheckResult, Judged, Judgement, Responses};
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
    /// Other tools' results may have anything here.
    tags: Option<Value>,
    check_definitions: Option<Vec<CheckDefinition>>,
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
            tags: self
                .tags
                .as_ref()
                .and_then(|tags| tags.to().ok())
                .unwrap_or_default(),
            checks: self.check_definitions.clone().unwrap_or_default().into(),
            command_folder: None,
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
    #[serde(default)]
    checks: Vec<ExportedCheck>,
}

/// What the commands of an exported attempt's checks said.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct ExportedResponses {
    check_responses: Map<Arc<str>>,
}

impl From<ExportedResponses> for Responses {
    fn from(exported: ExportedResponses) -> Self {
        Self {
            checks: exported.check_responses,
            ..Self::default()
        }
    }
}

#[derive(Deserialize)]
struct ExportedCheck {
    id: String,
    passed: Option<bool>,
    score: Option<f64>,
    reason: Option<String>,
    error: Option<String>,
}

impl ExportedCheck {
    fn evaluation(&self) -> Evaluation {
        let reason = self.reason.clone();
        let grade = match (self.passed, &self.error) {
            (Some(true), None) => Grade {
                remark: reason,
                ..Grade::of(Mark::Right)
            },
            (Some(false), None) => Grade::of(Mark::Wrong(reason.unwrap_or_default())),
            (_, error) => return Evaluation::Broken(error.clone().unwrap_or_default()),
        };
        Evaluation::Graded(Grade {
            score: self.score,
            ..grade
        })
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ExportedGrade {
    failure_reason: Option<String>,
    differences: Vec<Difference>,
    fields: Map<bool>,
    score: Option<f64>,
    field_counts: Map<Counts>,
    classes: Vec<ClassPair>,
    forgiven_by: Map<FieldOptions>,
    not_json: Option<Box<GuardrailResult>>,
}

impl From<ExportedGrade> for Grade {
    fn from(exported: ExportedGrade) -> Self {
        let reason = exported.failure_reason.or(exported
            .differences
            .first()
            .map(Difference::against_expected));
        let mut fields = Map::default();
        for name in exported.field_counts.keys().chain(exported.fields.keys()) {
            let right = exported.fields.get(name).copied();
            fields.insert(
                name.clone(),
                FieldGrade {
                    right,
                    counts: exported.field_counts.get(name).copied(),
                },
            );
        }
        Self {
            mark: reason.map_or(Mark::Right, Mark::Wrong),
            score: exported.score,
            remark: None,
            differences: exported.differences,
            fields,
            classes: exported.classes,
            forgiven_by: exported.forgiven_by,
        }
    }
}

impl ExportedJudgement {
    pub(super) fn of(mut self, attempt: &Attempt, case: &CaseData) -> Result<Judgement, Invalid> {
        if let Some(judgement) = Judgement::without_reply(attempt) {
            return Ok(judgement);
        }
        let lacks =
            |what: &str| Invalid::new(format!("an attempt has no {what}; import it with --guard"));
        let verdict = self.verdict.ok_or_else(|| lacks("verdict"))?;
        if let Some(parsed) = self.grade.as_mut().and_then(|grade| grade.not_json.take()) {
            return Ok(Judgement::NotJson(Judged::new(attempt, verdict), parsed));
        }
        let mut judgement = Judgement::from_verdict(attempt, verdict, Vec::new());
        let Judgement::Usable(_, checks) = &mut judgement else {
            return Ok(judgement);
        };
        match self.grade {
            Some(grade) => checks.push(CheckResult {
                id: Check::EXPECTED.into(),
                evaluation: Evaluation::Graded(grade.into()),
                only_warns: false,
            }),
            None if case.expected.is_some() => return Err(lacks("grade")),
            None => {}
        }
        let definition = |id: &str| case.checks.iter().find(|check| check.id() == id);
        for check in &self.checks {
            let only_warns = definition(&check.id).is_some_and(CheckDefinition::only_warns);
            checks.push(CheckResult {
                id: check.id.as_str().into(),
                evaluation: check.evaluation(),
                only_warns,
            });
        }
        if let Some(absent) = case
            .checks
            .iter()
            .find(|check| checks.iter().all(|made| &*made.id != check.id()))
        {
            return Err(lacks(&format!("result of the check '{}'", absent.id())));
        }
        Ok(judgement)
    }
}
