//! A result as it is exported: the public format.

use evaluators::{Difference, Grade, Grading, Method};
use guard_core::{Documents, FailureType, Guard, GuardrailResult, GuardrailType};
use json::Value;
use schemars::JsonSchema;
use serde::Serialize;

use crate::{Attempt, Record, Step};

/// The result of one case, under one condition, in one round. Every key is always there.
#[derive(Debug, Serialize, JsonSchema)]
pub struct CaseResult<'a> {
    /// The case's id.
    pub case_id: &'a str,
    /// The case's input.
    pub input: Option<&'a Value>,
    /// The right answer.
    pub expected: Option<&'a Value>,
    /// The case's own schema.
    pub output_schema: Option<&'a Value>,
    /// How the reply was compared with `expected`.
    pub grading_method: Option<Method>,
    /// The case's label.
    pub task_type: Option<&'a str>,
    /// `completed`, or `error` if the case got no reply at all.
    pub status: &'static str,
    /// The reply that stands.
    pub actual: Option<&'a str>,
    /// Whether it passed the guard and the evaluator. A reply that nothing judged has not.
    pub passed: bool,
    /// The broad kind of failure.
    pub failure_type: Option<FailureType>,
    /// The first message.
    pub failure_reason: Option<String>,
    /// The guard's verdict on that reply; `null` if the guard never ran.
    pub guardrail_passed: Option<bool>,
    /// What kind of thing the guard judged.
    pub guardrail_type: Option<GuardrailType>,
    /// The guard's first message.
    pub guardrail_reason: Option<&'a str>,
    /// Whether repairs were allowed.
    pub retry_enabled: bool,
    /// The repair calls that led to this result. Transport retries are not among them.
    pub retry_count: usize,
    /// The first reply, if there was a repair.
    pub initial_actual: Option<&'a str>,
    /// Its kind of failure, if there was a repair.
    pub initial_failure_type: Option<FailureType>,
    /// Its first message, if there was a repair.
    pub initial_failure_reason: Option<String>,
    /// The id of the last attempt that led to this result.
    pub trace_session_id: Option<&'a str>,
    /// The ids of all attempts that led to it.
    pub trace_session_ids: Vec<&'a str>,
    /// Why the last call failed.
    pub error: Option<&'a str>,
    /// The condition's name.
    pub condition: &'a str,
    /// The round, from 1.
    pub repeat: u32,
    /// The model.
    pub model: Option<&'a str>,
    /// Why a blocked reply was not repaired, where that is not plain, or that nothing judged the reply.
    pub note: Option<&'static str>,
    /// Every field that differs from `expected`, which is `before`.
    pub differences: &'a [Difference],
    /// The grading options.
    pub grading: Option<&'a Grading>,
    /// The case's other keys, whether a template reads them or not.
    pub variables: &'a indexmap::IndexMap<String, Value>,
    /// For an exchange through the proxy, what it was judged by beside the guard.
    pub chat: Option<&'a crate::ChatDemands>,
    /// What the reply may cite.
    #[schemars(with = "indexmap::IndexMap<String, Value>")]
    pub documents: Documents,
    /// Every call, in order. In a revalidation this includes repairs that turned out to be needless.
    pub attempts: Vec<AttemptResult<'a>>,
}

/// An attempt with what was said of it.
#[derive(Debug, Serialize, JsonSchema)]
pub struct AttemptResult<'a> {
    #[serde(flatten)]
    attempt: &'a Attempt,
    /// The guard's verdict, unless the call failed or was refused.
    verdict: Option<GuardrailResult>,
    /// The evaluator's, if it ran.
    grade: Option<&'a Grade>,
}

impl<'a> AttemptResult<'a> {
    fn of(step: &'a Step) -> Self {
        // The store leaves `parsed_output` out, since it has the reply.
        let complete = |verdict: &GuardrailResult| {
            let parsed =
                step.attempt.reply.as_deref().filter(|_| {
                    verdict.passed && verdict.guardrail_type == GuardrailType::JsonSchema
                });
            GuardrailResult {
                parsed_output: parsed.and_then(Guard::read_leniently),
                ..verdict.clone()
            }
        };
        Self {
            attempt: &step.attempt,
            verdict: step.verdict.as_ref().map(complete),
            grade: step.grade.as_ref(),
        }
    }
}

impl<'a> CaseResult<'a> {
    /// The public form of a stored result.
    pub fn of(record: &'a Record) -> Self {
        Self {
            attempts: record.history.steps.iter().map(AttemptResult::of).collect(),
            ..Self::without_attempts(record)
        }
    }

    /// The same with no `attempts`, which take the most time to make.
    pub fn without_attempts(record: &'a Record) -> Self {
        let Record {
            case,
            history,
            place,
            outcome,
        } = record;
        let answer = history.answer();
        let usable_at = history.steps.iter().position(Step::is_usable);
        let leading =
            &history.steps[..usable_at.map_or(history.steps.len(), |position| position + 1)];
        let retry_count = leading
            .iter()
            .filter(|step| step.attempt.number > 0)
            .count();
        let initial = history.answered().next().filter(|_| retry_count > 0);
        let initial_failure = initial.and_then(Step::failure);
        let verdict = answer.and_then(|step| step.verdict.as_ref());
        Self {
            case_id: &case.id,
            input: case.input.as_ref(),
            expected: case.expected.as_ref(),
            output_schema: case.output_schema.as_ref(),
            grading_method: case.grading_method(),
            task_type: case.task_type.as_deref(),
            status: if outcome.has_reply() {
                "completed"
            } else {
                "error"
            },
            actual: answer.and_then(|step| step.attempt.reply.as_deref()),
            passed: outcome.passed(),
            failure_type: outcome.failure.as_ref().map(|failure| failure.failure_type),
            failure_reason: outcome
                .failure
                .clone()
                .map(|failure| failure.failure_reason),
            guardrail_passed: verdict
                .filter(|_| !outcome.unchecked)
                .map(|verdict| verdict.passed),
            guardrail_type: verdict.map(|verdict| verdict.guardrail_type),
            guardrail_reason: verdict.and_then(|verdict| verdict.failure_reason.as_deref()),
            retry_enabled: history.repairs_allowed > 0,
            retry_count,
            initial_actual: initial.and_then(|step| step.attempt.reply.as_deref()),
            initial_failure_type: initial_failure.as_ref().map(|failure| failure.failure_type),
            initial_failure_reason: initial_failure.map(|failure| failure.failure_reason),
            trace_session_id: leading.last().map(|step| step.attempt.id.as_str()),
            trace_session_ids: leading
                .iter()
                .map(|step| step.attempt.id.as_str())
                .collect(),
            error: leading
                .last()
                .and_then(|step| step.attempt.error.as_deref()),
            condition: &place.condition,
            repeat: place.repeat,
            model: leading
                .last()
                .and_then(|step| step.attempt.model.as_deref()),
            note: if outcome.unchecked {
                Some("unchecked: no guard, schema or expected answer")
            } else {
                history.note()
            },
            variables: &case.variables,
            chat: case.chat.as_deref(),
            differences: answer
                .and_then(|step| step.grade.as_ref())
                .map_or(&[], |grade| &grade.differences),
            grading: case.grading.as_deref(),
            documents: case.documents(),
            attempts: Vec::new(),
        }
    }
}
