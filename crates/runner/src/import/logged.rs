//! Reads one record of a log, or one result of an export, and judges it.

use std::sync::Arc;

use evaluators::{Grade, Grading, Method};
use guard_core::json::{Node, Value, from_node};
use guard_core::{Documents, GuardrailResult, Invalid, Within};
use providers::Finish;
use serde::Deserialize;

use super::Logged;
use super::doubts::Doubts;
use crate::case::{Guards, Inputs};
use crate::records::{Field, FieldMap, error_text, owned_call, reply_text};
use crate::{Attempt, Case, History, Step};

pub(super) struct Reader {
    pub guards: Guards,
    pub map: FieldMap,
    /// The documents of records that bring none.
    pub inputs: Option<Arc<Inputs>>,
    /// Whether an exported attempt keeps the verdict that it has.
    pub keep_verdicts: bool,
    /// Makes this import's attempt ids unique.
    pub tag: u64,
    pub doubts: Doubts,
}

/// The fields of a result that say what was asked.
#[derive(Deserialize)]
struct ResultFields {
    case_id: String,
    input: Option<Value>,
    expected: Option<Value>,
    output_schema: Option<Value>,
    grading_method: Option<Method>,
    grading: Option<Grading>,
    task_type: Option<String>,
    documents: Option<Documents>,
    condition: Option<String>,
    repeat: Option<u32>,
    model: Option<String>,
    status: Option<String>,
    retry_enabled: Option<bool>,
}

#[derive(Deserialize)]
struct Judgement {
    verdict: Option<GuardrailResult>,
    grade: Option<Grade>,
}

impl Reader {
    /// `number` stands in for a missing id.
    pub(super) fn read(&self, record: &Value, number: u64) -> Result<Logged, Invalid> {
        let root = self.map.object(record)?;
        self.doubts.see(&self.map, root);
        let is_result =
            !self.map.is_mapped(Field::Reply) && root.get("case_id").is_some() && root.get("actual").is_some();
        if is_result { self.result(root, number) } else { self.line(record, number) }
    }

    fn line(&self, record: &Value, number: u64) -> Result<Logged, Invalid> {
        let root = record.node();
        let text = |field| self.map.get(field, root).map(|node| node.to_plain().into_owned());
        let value = |field| self.map.get(field, root).map(|node| record.part(node));
        let case = Case {
            id: text(Field::Id).unwrap_or_else(|| format!("line-{number}")),
            input: value(Field::Input),
            expected: value(Field::Expected),
            output_schema: value(Field::Schema),
            task_type: text(Field::TaskType),
            inputs: self.inputs(self.map.documents(record)?),
            ..Case::default()
        };
        let (error, finish) = (self.map.error(root), text(Field::FinishReason));
        let finish_reason = finish.as_deref().map(Finish::from_word);
        let has_reply = error.is_none() && !finish_reason.is_some_and(Finish::is_refusal);
        let reply = if has_reply { self.map.reply(root)? } else { self.map.reply(root).ok().flatten() };
        let attempt = Attempt {
            model: text(Field::Model),
            reply: reply.map(str::to_owned),
            error,
            finish_reason,
            raw_finish_reason: finish,
            tool_calls: self.map.tool_calls(root)?.iter().map(owned_call).collect(),
            ..Attempt::default()
        };
        let history = History { steps: self.judged(&case, vec![attempt], number)?, ..History::default() };
        Logged::new(case, text(Field::Condition), None, history).map_err(Invalid::new)
    }

    fn result(&self, root: Node<'_>, number: u64) -> Result<Logged, Invalid> {
        let fields: ResultFields = from_node(root)?;
        let grading = Grading { method: fields.grading_method, ..Grading::default() }
            .or(&fields.grading.clone().unwrap_or_default());
        let case = Case {
            id: fields.case_id.clone(),
            input: fields.input.clone(),
            expected: fields.expected.clone(),
            output_schema: fields.output_schema.clone(),
            grading: Some(Arc::new(grading)),
            task_type: fields.task_type.clone(),
            inputs: self.inputs(fields.documents.clone()),
            ..Case::default()
        };
        let steps = match root.get("attempts").filter(|attempts| attempts.child_count() > 0) {
            None => self.judged(&case, bare_attempts(root, &fields)?, number)?,
            Some(attempts) if self.keep_verdicts => {
                let judgements: Vec<Judgement> = from_node(attempts).within("attempts")?;
                let step = |(attempt, Judgement { verdict, grade })| Step { attempt, verdict, grade, row: None };
                from_node::<Vec<Attempt>>(attempts).within("attempts")?.into_iter().zip(judgements).map(step).collect()
            }
            Some(attempts) => self.judged(&case, from_node(attempts).within("attempts")?, number)?,
        };
        if steps.iter().any(|step| step.verdict.is_none() && step.failure().is_none()) {
            return Err(Invalid::at("attempts", "an attempt has no verdict; import it with --guard"));
        }
        let repairs_made = steps.iter().map(|step| step.attempt.number).max().unwrap_or(0);
        let history = History {
            steps,
            repairs_allowed: repairs_made.max(fields.retry_enabled.unwrap_or(false).into()),
            repair_not_tried: false,
        };
        Logged::new(case, fields.condition, fields.repeat, history).map_err(Invalid::new)
    }

    fn inputs(&self, own: Option<Documents>) -> Option<Arc<Inputs>> {
        match (own.filter(|own| !own.is_empty()), &self.inputs) {
            (None, usual) => usual.clone(),
            (Some(own), usual) => {
                Inputs::new(own.over(&usual.as_ref().map(|inputs| inputs.documents.clone()).unwrap_or_default()))
            }
        }
    }

    fn judged(&self, case: &Case, attempts: Vec<Attempt>, number: u64) -> Result<Vec<Step>, Invalid> {
        // A failed call has nothing to judge, and its record often lacks the documents too.
        let judge =
            attempts.iter().any(|attempt| attempt.error.is_none()).then(|| case.judge(&self.guards)).transpose()?;
        let step = |(position, mut attempt): (usize, Attempt)| {
            if attempt.id.is_empty() {
                attempt.id = format!("{:010x}-{number}.{position}", self.tag);
            }
            match &judge {
                Some(judge) => judge.judge(attempt),
                None => Step { attempt, verdict: None, grade: None, row: None },
            }
        };
        Ok(attempts.into_iter().enumerate().map(step).collect())
    }
}

/// The attempts that `initial_actual`, `actual` and `error` stand for.
fn bare_attempts(root: Node<'_>, fields: &ResultFields) -> Result<Vec<Attempt>, Invalid> {
    let reply =
        |key: &str| root.get(key).map(reply_text).transpose().within(key).map(|text| text.flatten().map(str::to_owned));
    let (initial, actual) = (reply("initial_actual")?, reply("actual")?);
    let error = root
        .get("error")
        .and_then(error_text)
        .or_else(|| (fields.status.as_deref() == Some("error")).then(|| "the call failed".to_owned()));
    // After a repair call that failed, `actual` is still the first reply, or nothing.
    let actual = if error.is_some() && (actual.is_none() || actual == initial) { None } else { Some(actual) };
    let answered = initial.map(Some).into_iter().chain(actual).map(|reply| Attempt { reply, ..Attempt::default() });
    let failed = error.map(|error| Attempt { error: Some(error), ..Attempt::default() });
    Ok((0..)
        .zip(answered.chain(failed))
        .map(|(number, attempt)| Attempt { number, model: fields.model.clone(), ..attempt })
        .collect())
}
