//! Reads one record of a log, or one result of an export, and judges it.

use std::sync::Arc;

use evaluators::{Grade, Grading, Method};
use guard_core::{Documents, GuardrailResult};
use json::{Invalid, Node, Value, Within, from_node};
use serde::Deserialize;

use super::Logged;
use super::repairs::ReplayedCall;
use crate::case::{Guards, Inputs};
use crate::records::{Doubts, Field, FieldMap, reply_text};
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

/// What a record holds.
pub(super) enum Read {
    Whole(Box<Logged>),
    /// A repair may follow it.
    Call(Box<ReplayedCall>),
}

/// The fields of a result that say what was asked.
#[derive(Deserialize)]
struct ResultFields {
    case_id: String,
    input: Option<Value>,
    #[serde(default, deserialize_with = "json::present")]
    expected: Option<Value>,
    chat: Option<Box<crate::ChatDemands>>,
    variables: Option<indexmap::IndexMap<String, Value>>,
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
    pub(super) fn read(&self, record: &Value, number: u64) -> Result<Read, Invalid> {
        let root = self.map.object(record)?;
        self.doubts.see(&self.map, root);
        let is_result = !self.map.is_mapped(Field::Reply)
            && root.get("case_id").is_some()
            && root.get("actual").is_some();
        if is_result {
            Ok(Read::Whole(Box::new(self.result(root, number)?)))
        } else {
            self.line(record, number)
        }
    }

    fn line(&self, record: &Value, number: u64) -> Result<Read, Invalid> {
        let root = record.node();
        let text = |field| {
            self.map
                .get(field, root)
                .map(|node| node.to_plain().into_owned())
        };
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
        let ending = self.map.ending(root);
        let has_reply = ending.error.is_none() && !ending.is_refusal();
        let reply = if has_reply {
            self.map.reply(root)?
        } else {
            self.map.reply(root).ok().flatten()
        };
        let is_replay_line = !self.map.is_mapped(Field::Reply)
            && root.get("case_id").is_some()
            && root.get("id").is_none();
        let count = |key: &str| from_node::<u32>(root.get(key).filter(|_| is_replay_line)?).ok();
        let attempt = Attempt {
            number: count("attempt").unwrap_or(0),
            model: text(Field::Model),
            reply: reply.map(str::to_owned),
            tool_calls: self.map.tool_calls(root)?,
            ..ending
        };
        let mut steps = self.judged(&case, vec![attempt], number)?;
        let condition = text(Field::Condition);
        if is_replay_line {
            return Ok(Read::Call(Box::new(ReplayedCall {
                case,
                condition,
                repeat: count("repeat"),
                step: steps.remove(0),
            })));
        }
        let logged = Logged::new(
            case,
            condition,
            None,
            History {
                steps,
                ..History::default()
            },
        )
        .map_err(Invalid::new)?;
        Ok(Read::Whole(Box::new(logged)))
    }

    fn result(&self, root: Node<'_>, number: u64) -> Result<Logged, Invalid> {
        let fields: ResultFields = from_node(root)?;
        let grading = Grading {
            method: fields.grading_method,
            ..Grading::default()
        }
        .or(&fields.grading.clone().unwrap_or_default());
        let case = Case {
            id: fields.case_id.clone(),
            input: fields.input.clone(),
            // A result always has the key. Only one that was graded has the answer `null`.
            expected: fields
                .expected
                .clone()
                .filter(|expected| !expected.node().is_null() || was_graded_by_null(root)),
            chat: fields.chat.clone(),
            variables: fields.variables.clone().unwrap_or_default(),
            output_schema: fields.output_schema.clone(),
            grading: Some(Arc::new(grading)),
            task_type: fields.task_type.clone(),
            inputs: self.inputs(fields.documents.clone()),
        };
        let steps = match root
            .get("attempts")
            .filter(|attempts| attempts.child_count() > 0)
        {
            None => self.judged(&case, self.bare_attempts(root, &fields)?, number)?,
            Some(attempts) if self.keep_verdicts => {
                let judgements: Vec<Judgement> = from_node(attempts).within("attempts")?;
                let step = |(attempt, Judgement { verdict, grade })| Step {
                    attempt,
                    verdict,
                    grade,
                    row: None,
                };
                from_node::<Vec<Attempt>>(attempts)
                    .within("attempts")?
                    .into_iter()
                    .zip(judgements)
                    .map(step)
                    .collect()
            }
            Some(attempts) => {
                self.judged(&case, from_node(attempts).within("attempts")?, number)?
            }
        };
        if steps.iter().any(|step| {
            step.verdict.is_none() && step.attempt.error.is_none() && !step.attempt.is_refusal()
        }) {
            return Err(Invalid::at(
                "attempts",
                "an attempt has no verdict; import it with --guard",
            ));
        }
        let repairs_made = steps
            .iter()
            .map(|step| step.attempt.number)
            .max()
            .unwrap_or(0);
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
            (Some(own), usual) => Inputs::new(
                own.over(
                    &usual
                        .as_ref()
                        .map(|inputs| inputs.documents.clone())
                        .unwrap_or_default(),
                ),
            ),
        }
    }

    fn judged(
        &self,
        case: &Case,
        attempts: Vec<Attempt>,
        number: u64,
    ) -> Result<Vec<Step>, Invalid> {
        // A failed call has nothing to judge, and its record often lacks the documents too.
        let judge = attempts
            .iter()
            .any(|attempt| attempt.error.is_none())
            .then(|| case.judge(&self.guards))
            .transpose()?;
        let step = |(position, mut attempt): (usize, Attempt)| {
            if attempt.id.is_empty() {
                attempt.id = format!("{:010x}-{number}.{position}", self.tag);
            }
            match &judge {
                Some(judge) => judge.judge(attempt),
                None => Step {
                    attempt,
                    verdict: None,
                    grade: None,
                    row: None,
                },
            }
        };
        Ok(attempts.into_iter().enumerate().map(step).collect())
    }

    /// The attempts that `initial_actual`, `actual` and `error` stand for.
    fn bare_attempts(
        &self,
        root: Node<'_>,
        fields: &ResultFields,
    ) -> Result<Vec<Attempt>, Invalid> {
        let reply = |key: &str| {
            root.get(key)
                .map(reply_text)
                .transpose()
                .within(key)
                .map(|text| text.flatten().map(str::to_owned))
        };
        let (initial, actual) = (reply("initial_actual")?, reply("actual")?);
        let error = self.map.ending(root).error.or_else(|| {
            (fields.status.as_deref() == Some("error")).then(|| "the call failed".to_owned())
        });
        // After a repair call that failed, `actual` is still the first reply, or nothing.
        let actual = if error.is_some() && (actual.is_none() || actual == initial) {
            None
        } else {
            Some(actual)
        };
        let tool_calls = self.map.tool_calls(root)?;
        let first = initial.map(|reply| Attempt {
            reply: Some(reply),
            ..Attempt::default()
        });
        let last = actual.map(|reply| Attempt {
            reply,
            tool_calls,
            error: None,
            ..self.map.ending(root)
        });
        let answered = first.into_iter().chain(last);
        let failed = error.map(|error| Attempt {
            error: Some(error),
            ..Attempt::default()
        });
        Ok((0..)
            .zip(answered.chain(failed))
            .map(|(number, attempt)| Attempt {
                number,
                model: fields.model.clone(),
                ..attempt
            })
            .collect())
    }
}

/// Whether a result was compared with the answer `null`. Other tools' results have a method beside no answer too.
fn was_graded_by_null(result: Node<'_>) -> bool {
    result
        .get("grading_method")
        .is_some_and(|method| !method.is_null())
        && result.get("variables").is_some()
}
