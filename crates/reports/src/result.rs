//! A result as it is exported: the public format.

use std::collections::HashSet;
use std::sync::Arc;

use evaluators::{
    CheckDefinition, ClassPair, Counts, Difference, FieldOptions, Grade, Grading, Mark, Method,
};
use guard_core::{FailureType, Guard, GuardrailResult, GuardrailType};
use json::{Map, Value};
use runner::{Attempt, Judged, Judgement, Purpose, Step};
use schemars::JsonSchema;
use serde::Serialize;
use store::{ChatDemands, Failure, Record, Run};

/// The result of one case, under one condition, in one round. Every key is always there.
#[derive(Debug, Serialize, JsonSchema)]
pub struct CaseResult<'a> {
    /// The case's id.
    pub(crate) case_id: &'a str,
    /// The case's input.
    pub(crate) input: Option<&'a Value>,
    /// The right answer.
    pub(crate) expected: Option<&'a Value>,
    /// The case's own schema.
    pub(crate) output_schema: Option<&'a Value>,
    /// How the reply was compared with `expected`.
    pub(crate) grading_method: Option<Method>,
    /// The case's label.
    pub(crate) task_type: Option<&'a str>,
    /// The case's tags.
    pub(crate) tags: &'a [String],
    /// `completed`, or `error` if the case got no reply at all.
    pub(crate) status: &'static str,
    /// The reply that stands.
    pub(crate) actual: Option<&'a str>,
    /// Whether it passed the guard and the evaluator. A reply that nothing judged has not.
    pub(crate) passed: bool,

    /// The broad kind of failure.
    pub(crate) failure_type: Option<FailureType>,
    /// The first message.
    pub(crate) failure_reason: Option<String>,
    /// The guard's verdict on that reply; `null` if the guard never ran.
    pub(crate) guardrail_passed: Option<bool>,
    /// What kind of thing the guard judged.
    pub(crate) guardrail_type: Option<GuardrailType>,
    /// The guard's first message.
    pub(crate) guardrail_reason: Option<&'a str>,
    /// Whether repairs were allowed.
    pub(crate) retry_enabled: bool,
    /// The repair calls that led to this result. Transport retries are not among them.
    pub(crate) retry_count: usize,
    /// The first reply, if there was a repair.
    pub(crate) initial_actual: Option<&'a str>,
    /// Its kind of failure, if there was a repair.
    pub(crate) initial_failure_type: Option<FailureType>,
    /// Its first message, if there was a repair.
    pub(crate) initial_failure_reason: Option<String>,
    /// The id of the last attempt that led to this result.
    pub(crate) trace_session_id: Option<&'a str>,
    /// The ids of all attempts that led to it.
    pub(crate) trace_session_ids: Vec<&'a str>,
    /// Why the last call failed.
    pub(crate) error: Option<&'a str>,
    /// The condition's name.
    pub(crate) condition: &'a str,
    /// The round, from 1.
    pub(crate) repeat: u32,
    /// The model.
    pub(crate) model: Option<&'a str>,
    /// Why a blocked reply was not repaired, where that is not plain, or that nothing judged the reply.
    pub(crate) note: Option<&'static str>,
    /// Every field that differs from `expected`, which is `before`.
    pub(crate) differences: &'a [Difference],
    /// From 0 to 1: the F1 of the values of the reply against those of `expected`. `null` if there is none, or no reply.
    pub(crate) score: Option<f64>,
    /// Whether it is a wrong answer that some entries of `fields` would let pass.
    pub(crate) near_miss: bool,
    /// What came of the case's `checks`. They are made only on a usable reply.
    pub(crate) checks: Vec<CheckReport<'a>>,
    /// The grading options.
    pub(crate) grading: Option<&'a Grading>,
    /// The suite's `checks` and the case's own, as they were written.
    pub(crate) check_definitions: &'a [CheckDefinition],
    /// The case's other keys, whether a template reads them or not.
    pub(crate) variables: &'a Map<Value>,
    /// For an exchange through the proxy, what it was judged by beside the guard.
    pub(crate) chat: Option<&'a ChatDemands>,
    /// What the reply may cite. In an export, a large document is `null` if an earlier result has it.
    pub documents: Map<Option<&'a Value>>,
    /// For each document of 16 KiB or more, a hash that is the same in every result that has it.
    pub document_hashes: Map<String>,
    /// Every call, in order. In a revalidation this includes repairs that turned out to be needless.
    pub(crate) attempts: Vec<AttemptResult<'a>>,
}

/// An attempt with what was said of it.
#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct AttemptResult<'a> {
    #[serde(flatten)]
    attempt: &'a Attempt,
    /// The guard's verdict, unless the call failed or was refused.
    verdict: Option<GuardrailResult>,
    /// The evaluator's, if it ran.
    grade: Option<GradeResult<'a>>,
    /// What came of the case's `checks`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    checks: Vec<CheckReport<'a>>,
    /// What their commands said, by the check's id.
    #[serde(skip_serializing_if = "Option::is_none")]
    check_responses: Option<&'a Map<Arc<str>>>,
}

/// What came of one check.
#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct CheckReport<'a> {
    /// Its id.
    id: &'a str,
    /// `null` if it could not be made.
    passed: Option<bool>,
    /// From 0 to 1.
    score: Option<f64>,
    /// Why it fails, or what its command said.
    reason: Option<&'a str>,
    /// Why it could not be made.
    error: Option<&'a str>,
}

impl<'a> CheckReport<'a> {
    fn all_of(step: &'a Step) -> Vec<Self> {
        let mut reports = Vec::new();
        for check in step.other_checks() {
            let grade = check.grade();
            reports.push(Self {
                id: &check.id,
                passed: grade.map(|grade| grade.mark == Mark::Right),
                score: grade.and_then(|grade| grade.score),
                reason: grade.and_then(|grade| grade.failure_reason().or(grade.remark.as_deref())),
                error: check
                    .error()
                    .or(check.is_due().then_some("it has not been made")),
            });
        }
        reports
    }
}

/// What the evaluator said of a reply.
#[derive(Debug, Default, Serialize, JsonSchema)]
#[schemars(rename = "Grade")]
struct GradeResult<'a> {
    /// Why the reply is not the right answer; absent if it is.
    #[serde(skip_serializing_if = "Option::is_none")]
    failure_reason: Option<&'a str>,
    /// Every field that differs, with the expected value as `before` and the reply's as `after`.
    #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
    differences: &'a [Difference],
    /// For each expected field, with list positions folded, whether the reply has it right.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    fields: Map<bool>,
    /// From 0 to 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    score: Option<f64>,
    /// What each field's precision and recall are made of.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    field_counts: Map<Counts>,
    /// The labels of the fields that are read as classes.
    #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
    classes: &'a [ClassPair],
    /// For a near miss, the entries of `fields` under which it passes.
    #[serde(skip_serializing_if = "Option::is_none")]
    forgiven_by: Option<&'a Map<FieldOptions>>,
    /// If a JSON method met text that is not JSON, what is wrong with it.
    #[serde(skip_serializing_if = "Option::is_none")]
    not_json: Option<&'a GuardrailResult>,
}

impl<'a> GradeResult<'a> {
    fn of(grade: &'a Grade) -> Self {
        let fields = || grade.fields.iter();
        Self {
            failure_reason: grade.failure_reason(),
            differences: &grade.differences,
            fields: fields()
                .filter_map(|(name, field)| Some((name.clone(), field.right?)))
                .collect(),
            score: grade.score,
            field_counts: fields()
                .filter_map(|(name, field)| Some((name.clone(), field.counts?)))
                .collect(),
            classes: &grade.classes,
            forgiven_by: Some(&grade.forgiven_by).filter(|entries| !entries.is_empty()),
            not_json: None,
        }
    }
}

impl<'a> AttemptResult<'a> {
    fn of(step: &'a Step) -> Self {
        let grade = match &step.judgement {
            Judgement::NotJson(_, parsed) => Some(GradeResult {
                failure_reason: parsed.failure_reason.as_deref(),
                not_json: Some(parsed),
                ..GradeResult::default()
            }),
            _ => step.grade().map(GradeResult::of),
        };
        Self {
            attempt: &step.attempt,
            verdict: step.judgement.judged().map(with_parsed_output),
            grade,
            checks: CheckReport::all_of(step),
            check_responses: Some(&step.responses.checks).filter(|responses| !responses.is_empty()),
        }
    }
}

/// The store leaves `parsed_output` out, since it has the reply.
fn with_parsed_output(Judged { verdict, text, .. }: &Judged) -> GuardrailResult {
    let mut verdict = verdict.clone();
    if verdict.passed && verdict.guardrail_type == GuardrailType::JsonSchema {
        verdict.parsed_output = text.as_deref().and_then(|text| Value::parse(text).ok());
    }
    verdict
}

/// A smaller document stands in each result that has it.
const LARGE_DOCUMENT_BYTES: usize = 16 << 10;

/// The hashes of the large documents that an export has so far.
pub(crate) type WrittenDocuments = HashSet<[u8; 32]>;

impl<'a> CaseResult<'a> {
    /// The public form of a stored result.
    pub fn of(record: &'a Record) -> Self {
        Self::after(record, &mut WrittenDocuments::new())
    }

    /// The same, without the large documents that earlier results have.
    pub(crate) fn after(record: &'a Record, written: &mut WrittenDocuments) -> Self {
        let mut result = Self::without_attempts(record);
        result.attempts = record.history.steps.iter().map(AttemptResult::of).collect();
        for (name, document) in record.case.documents.shared() {
            let mut value = Some(document.value());
            if document.value().node().least_bytes() >= LARGE_DOCUMENT_BYTES {
                result
                    .document_hashes
                    .insert(name.to_owned(), hex::encode(document.hash()));
                if !written.insert(*document.hash()) {
                    value = None;
                }
            }
            result.documents.insert(name.to_owned(), value);
        }
        result
    }

    /// With no `attempts` and no `documents`, which take the most time to make.
    pub(crate) fn without_attempts(record: &'a Record) -> Self {
        let Record {
            case,
            history,
            place,
            outcome,
            ..
        } = record;
        let answer = history.answer();
        let usable_at = history.steps.iter().position(Step::is_usable);
        let leading =
            &history.steps[..usable_at.map_or(history.steps.len(), |position| position + 1)];
        let retry_count = leading
            .iter()
            .filter(|step| matches!(step.attempt.purpose, Purpose::RepairOf(_)))
            .count();
        let initial = history.answered().next().filter(|_| retry_count > 0);
        let initial_failure = initial.and_then(Failure::of);
        let verdict = answer.and_then(|step| step.verdict());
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
            tags: &case.tags,
            score: outcome.score,
            near_miss: outcome.is_near_miss(),
            checks: answer.map(CheckReport::all_of).unwrap_or_default(),
            check_definitions: &case.checks,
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
                .and_then(|step| step.grade())
                .map_or(&[], |grade| &grade.differences),
            grading: case.grading.as_deref(),
            documents: Map::default(),
            document_hashes: Map::default(),
            attempts: Vec::new(),
        }
    }
}

/// A run's guard, only to show what replies cite. It judges nothing, so one that cannot be built again is done without.
pub(crate) fn guard_to_show(run: &Run) -> Guard {
    run.plan.load_guard().unwrap_or_else(|_| Guard::none())
}
