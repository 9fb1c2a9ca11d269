//! Reads one record of a log, or one result of an export, and judges it.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use guard_core::{Document, DocumentPool, Documents, ENGINE_REVISION, Guard, GuardrailResult};
use itertools::izip;
use json::{Invalid, Node, Value, Within, from_node};
use runner::{Attempt, History, Judged, Judgement, Purpose, Responses, Step};
use store::{CaseData, Entry, Plan};

use super::documents::{NamedDocuments, StoredDocuments};
use super::exported::{ExportedJudgement, ExportedResponses, ExportedResult};
use super::repairs::ReplayedCall;
use super::source::SourceRecord;
use crate::records::{Doubts, Field, FieldMap, with_hash};

/// What a record holds.
pub(super) enum Logged {
    Whole(Box<Entry>),
    /// A line of a replay file. A repair may follow it.
    Call(Box<ReplayedCall>),
    /// A result that names a document which is not at hand. It is read again once all before it have been.
    Waiting(u64, Value),
}

pub(super) struct LogReader {
    pub plan: Plan,
    /// An export's verdicts stand even if its guard cannot be built again. Only a reply without one needs it.
    pub guard: Result<Guard, store::Error>,
    /// Whether an exported attempt keeps the verdict that it has.
    keeps_verdicts: bool,
    pub map: FieldMap,
    /// For the records that bring none.
    documents: Documents,
    pool: DocumentPool,
    named_documents: NamedDocuments,
    /// Makes this import's attempt ids unique.
    tag: u64,
    pub doubts: Doubts,
    /// The revision of the engine behind each verdict.
    pub engines: Mutex<BTreeSet<u32>>,
    /// A guard that made a kept verdict, and that the file does not hold.
    pub absent_guard: OnceLock<String>,
}

impl LogReader {
    pub(super) fn new(
        plan: Plan,
        guard: Result<Guard, store::Error>,
        keeps_verdicts: bool,
        map: FieldMap,
        documents: Documents,
    ) -> Self {
        Self {
            plan,
            guard: guard.map(|guard| guard.for_varied_documents()),
            keeps_verdicts,
            doubts: Doubts::new(&map),
            map,
            documents,
            pool: DocumentPool::default(),
            named_documents: NamedDocuments::default(),
            tag: fastrand::u64(..1 << 40),
            engines: Mutex::default(),
            absent_guard: OnceLock::new(),
        }
    }

    pub(super) fn read(
        &self,
        SourceRecord { number, value }: SourceRecord,
    ) -> Result<Logged, Invalid> {
        let record = value?;
        let root = self.map.object(&record)?;
        self.doubts.see(&self.map, root);
        let has_our_keys = !self.map.is_mapped(Field::Reply) && root.get("case_id").is_some();
        if has_our_keys && root.get("actual").is_some() {
            self.result(&record, number, None)
        } else {
            self.line(&record, number, has_our_keys && root.get("id").is_none())
        }
    }

    fn line(&self, record: &Value, number: u64, is_of_replay: bool) -> Result<Logged, Invalid> {
        let root = record.node();
        let text = |field| {
            self.map
                .get(field, root)
                .map(|node| node.to_plain().into_owned())
        };
        let value = |field| self.map.get(field, root).map(|node| record.part(node));
        let case = CaseData {
            id: text(Field::Id).unwrap_or_else(|| format!("line-{number}")),
            input: value(Field::Input),
            expected: value(Field::Expected),
            output_schema: value(Field::Schema),
            task_type: text(Field::TaskType),
            documents: self.over_usual(
                self.pool.share(
                    self.map
                        .documents(record, &self.documents)?
                        .unwrap_or_default(),
                ),
            ),
            ..CaseData::default()
        };
        let ending = self.map.ending(root);
        let reply = match self.map.reply(root) {
            Err(_) if Judgement::without_reply(&ending).is_some() => None,
            reply => reply?,
        };
        let count = |key: &str| from_node::<u32>(root.get(key).filter(|_| is_of_replay)?).ok();
        let attempt = Attempt {
            number: count("attempt").unwrap_or(0),
            model: text(Field::Model),
            reply: reply.map(Arc::from),
            tool_calls: self.map.tool_calls(root)?,
            ..ending
        };
        let mut steps = self.judged(&case, vec![attempt], Vec::new(), number)?;
        let condition = text(Field::Condition);
        if is_of_replay {
            return Ok(Logged::Call(Box::new(ReplayedCall {
                case,
                condition,
                repeat: count("repeat"),
                step: steps.remove(0),
            })));
        }
        self.whole(
            &case,
            condition,
            None,
            History {
                steps,
                ..History::default()
            },
        )
    }

    pub(super) fn result(
        &self,
        record: &Value,
        number: u64,
        stored: Option<StoredDocuments<'_>>,
    ) -> Result<Logged, Invalid> {
        let root = record.node();
        let mut fields: ExportedResult = from_node(root)?;
        let mut documents = fields.documents.take().unwrap_or_default();
        match &fields.document_hashes {
            Some(names) if !names.is_empty() => {
                // `--doc` stands in for a document that the result only names, if it is that very one.
                let or_given = |key: &str, document: &Document| {
                    let hash = names.get(key).filter(|_| document.value().node().is_null());
                    hash.and_then(|hash| with_hash(&self.documents, hash))
                        .unwrap_or(document)
                        .clone()
                };
                let own = documents
                    .shared()
                    .map(|(key, document)| (key, or_given(key, document)))
                    .collect();
                match self
                    .named_documents
                    .resolve(&own, names, stored)
                    .within("documents")?
                {
                    Some(resolved) => documents = resolved,
                    None => return Ok(Logged::Waiting(number, record.clone())),
                }
            }
            _ => documents = self.pool.share(documents),
        }
        let case = fields.case(self.over_usual(documents));

        let steps = match root
            .get("attempts")
            .filter(|attempts| attempts.child_count() > 0)
        {
            None => self.judged(
                &case,
                linked(fields.bare_attempts(root, &self.map)?),
                Vec::new(),
                number,
            )?,
            Some(attempts) if self.keeps_verdicts => {
                self.kept(&case, attempts).within("attempts")?
            }
            Some(attempts) => self.judged(
                &case,
                linked(from_node(attempts).within("attempts")?),
                from_node(attempts).within("attempts")?,
                number,
            )?,
        };
        let repairs_made = steps
            .iter()
            .map(|step| step.attempt.number)
            .max()
            .unwrap_or(0);
        let repairs_allowed = repairs_made.max(fields.retry_enabled.unwrap_or(false).into());
        self.whole(
            &case,
            fields.condition,
            fields.repeat,
            History {
                steps,
                ..History::new(repairs_allowed)
            },
        )
    }

    fn whole(
        &self,
        case: &CaseData,
        condition: Option<String>,
        repeat: Option<u32>,
        history: History,
    ) -> Result<Logged, Invalid> {
        let entry =
            Entry::logged(&self.plan, case, condition, repeat, history).map_err(Invalid::new)?;
        Ok(Logged::Whole(Box::new(entry)))
    }

    fn over_usual(&self, own: Documents) -> Documents {
        if own.is_empty() {
            self.documents.clone()
        } else {
            own.over(&self.documents)
        }
    }

    fn kept(&self, case: &CaseData, attempts: Node<'_>) -> Result<Vec<Step>, Invalid> {
        let judgements: Vec<ExportedJudgement> = from_node(attempts)?;
        let responses: Vec<ExportedResponses> = from_node(attempts)?;
        let mut steps = Vec::new();
        for (attempt, exported, responses) in
            izip!(linked(from_node(attempts)?), judgements, responses)
        {
            let judgement = exported.of(&attempt, case)?;
            if let Some(Judged { verdict, .. }) = judgement.judged() {
                self.note_engine(verdict.guard.engine);
                if self.plan.guard.is_none() && !is_made_by_case_alone(verdict, case) {
                    self.absent_guard.get_or_init(|| verdict.guard.to_string());
                }
            }
            steps.push(Step {
                attempt,
                responses: responses.into(),
                judgement,
            });
        }
        Ok(steps)
    }

    fn judged(
        &self,
        data: &CaseData,
        attempts: Vec<Attempt>,
        responses: Vec<ExportedResponses>,
        number: u64,
    ) -> Result<Vec<Step>, Invalid> {
        // A failed call has nothing to judge, and its record often lacks the documents too.
        let mut case = None;
        if attempts.iter().any(|attempt| attempt.error.is_none()) {
            case = Some(data.under(self.guard.as_ref().map_err(Invalid::new)?)?);
            self.note_engine(ENGINE_REVISION);
        }
        let mut history = History::default();
        let mut responses = responses.into_iter().map(Responses::from);
        for (position, mut attempt) in attempts.into_iter().enumerate() {
            if attempt.id.is_empty() {
                attempt.id = format!("{:010x}-{number}.{position}", self.tag);
            }
            let responses = responses.next().unwrap_or_default();
            history.steps.push(match &case {
                Some(case) => case.judge(&history, attempt, responses),
                None => Step::new(attempt, Judgement::CallFailed),
            });
        }
        Ok(history.steps)
    }

    fn note_engine(&self, revision: u32) {
        self.engines
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .insert(revision);
    }
}

/// Whether the guard of this verdict is no more than the case's own schema, or nothing.
fn is_made_by_case_alone(verdict: &GuardrailResult, case: &CaseData) -> bool {
    let own = match &case.output_schema {
        Some(schema) => Guard::none().with_schema(schema),
        None => Ok(Guard::none()),
    };
    own.is_ok_and(|own| {
        own.id().name == verdict.guard.name && own.id().fingerprint == verdict.guard.fingerprint
    })
}

/// Other tools' results and older exports do not say what an attempt is. There, whatever follows a reply repairs it.
fn linked(mut attempts: Vec<Attempt>) -> Vec<Attempt> {
    let mut last_answered = None;
    for (position, attempt) in attempts.iter_mut().enumerate() {
        if attempt
            .purpose
            .follows()
            .is_none_or(|earlier| earlier >= position)
        {
            attempt.purpose = last_answered.map_or(Purpose::First, Purpose::RepairOf);
        }
        if attempt.error.is_none() {
            last_answered = Some(position);
        }
    }
    attempts
}
