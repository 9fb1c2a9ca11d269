//! Replies that come as data: lines of a log, or requests to the service. Nothing in a record can name a file.

mod doubts;
mod lines;
mod map;
mod placeholders;
mod stream;

use std::borrow::Cow;
use std::sync::Arc;

use chat::ToolCall;
use guard_core::{DocumentPool, Documents, Guard, GuardrailResult};
use json::{Invalid, Kind, Node, SyntaxCause, Value, Within};
use runner::{Attempt, History, Judgement, Step};
use store::CaseData;

use crate::traffic::Exchange;

pub(crate) use doubts::Doubts;
pub(crate) use lines::lines_of;
pub(crate) use lines::{Batch, Line, batches};
pub(crate) use map::Field;
pub use map::FieldMap;
pub(crate) use placeholders::with_hash;
pub use stream::{LineCounts, check_lines};

/// Judges records. `check --lines` and the service both go through it.
#[derive(Debug)]
pub struct Checker {
    guards: Vec<Guard>,
    documents: Documents,
    /// Keeps the large documents that records bring, if any guard reads documents.
    pool: Option<DocumentPool>,
    map: FieldMap,
}

impl Checker {
    /// `documents` serve the records that bring none.
    pub fn new(guards: Vec<Guard>, documents: Documents, map: FieldMap) -> Self {
        let reads_documents =
            |guard: &Guard| guard.require_for_messages(&Documents::new()).is_err();
        let pool = guards
            .iter()
            .any(reads_documents)
            .then(DocumentPool::default);
        Self {
            guards,
            documents,
            pool,
            map,
        }
    }

    /// The guards.
    pub fn guards(&self) -> &[Guard] {
        &self.guards
    }

    /// The guard that a record or a request names.
    pub fn guard(&self, name: Option<Node<'_>>) -> Result<&Guard, Invalid> {
        let name = name.map(Node::to_plain);
        let is_meant = |guard: &&Guard| match &name {
            Some(name) => guard.id().name == *name || guard.id().to_string() == *name,
            None => true,
        };
        let mut fitting = self.guards.iter().filter(is_meant);
        let first = fitting.next();
        if let (Some(guard), None) = (first, fitting.next()) {
            return Ok(guard);
        }
        let ids: Vec<_> = self
            .guards
            .iter()
            .map(|guard| guard.id().to_string())
            .collect();
        let cause = match first {
            None => words::unknown(
                "guard",
                &name.unwrap_or_default(),
                ids.iter().map(String::as_str),
            ),
            Some(_) => format!("say which guard to use: {}", words::listed(ids)),
        };
        Err(Invalid::at("guard", cause))
    }

    /// Whether a schema that a record or a request brings is compiled already.
    pub fn knows(&self, schema: Node<'_>) -> bool {
        self.guards.iter().any(|guard| guard.has_compiled(schema))
            || Guard::none().has_compiled(schema)
    }

    /// A record's documents laid over the usual ones.
    pub fn documents(&self, own: Option<Documents>) -> Documents {
        match (own, &self.pool) {
            (Some(own), Some(pool)) => pool.share(own).over(&self.documents),
            (Some(own), None) => own.over(&self.documents),
            (None, _) => self.documents.clone(),
        }
    }

    /// Reads a record. An `Err` is a fault of the record, not of its reply.
    pub fn read<'r>(&'r self, record: &'r Value) -> Result<CheckRequest<'r>, Invalid> {
        let root = self.map.object(record)?;
        let schema = self
            .map
            .get(Field::Schema, root)
            .map(|schema| record.part(schema));
        let ending = self.map.ending(root);
        if let Some(error) = &ending.error {
            let cause = format!(
                "the call failed, so there is no reply to judge: {}",
                words::clip_to(error, 200)
            );
            return Err(Invalid::new(cause));
        }
        let reply = match self.map.reply(root) {
            Err(_) if ending.is_refusal() => None,
            reply => reply?,
        };
        Ok(CheckRequest {
            id: self.map.get(Field::Id, root),
            reply,
            ending,
            tool_calls: self.map.tool_calls(root)?,
            guard: match (self.guard(self.map.get(Field::Guard, root))?, &schema) {
                (guard, Some(schema)) => Cow::Owned(guard.with_schema(schema).within("schema")?),
                (guard, None) => Cow::Borrowed(guard),
            },
            documents: self.documents(self.map.documents(record, &self.documents)?),
            schema,
        })
    }
}

/// A record that has been read.
#[derive(Debug)]
pub struct CheckRequest<'r> {
    /// Its id, of any type.
    pub id: Option<Node<'r>>,
    /// The reply's text; `None` if the record says `null`.
    reply: Option<&'r str>,
    /// How the call ended.
    ending: Attempt,
    tool_calls: Vec<ToolCall>,
    /// Its own schema.
    schema: Option<Value>,
    guard: Cow<'r, Guard>,
    documents: Documents,
}

impl CheckRequest<'_> {
    /// The verdict.
    pub fn check(&self) -> Result<GuardrailResult, Invalid> {
        if self.ending.is_refusal() {
            return Ok(self.guard.refusal(self.ending.refusal_reason()));
        }
        let verdict = self
            .guard
            .check_message(self.reply, &self.tool_calls, &[], &self.documents)
            .map_err(Invalid::new)?;
        if self.ending.is_cut() {
            return Ok(self.guard.after_cut(verdict, &self.tool_calls));
        }
        Ok(verdict)
    }

    /// The record with its verdict, to be stored.
    pub fn into_exchange(self, verdict: GuardrailResult) -> Exchange {
        let attempt = Attempt {
            reply: self.reply.map(Arc::from),
            tool_calls: self.tool_calls,
            ..self.ending
        };
        let judgement = Judgement::from_verdict(&attempt, verdict, Vec::new());
        Exchange {
            guard: self.guard.id().clone(),
            case: CaseData {
                id: self
                    .id
                    .map(|id| id.to_plain().into_owned())
                    .unwrap_or_default(),
                output_schema: self.schema,
                documents: self.documents,
                ..CaseData::default()
            },
            history: History {
                steps: vec![Step::new(attempt, judgement)],
                ..History::default()
            },
        }
    }
}

/// Parses one record. Half a surrogate pair in its reply is the reply's fault, so it does not spoil the record.
pub fn parse_bytes(bytes: &[u8]) -> Result<Value, Invalid> {
    let text = simdutf8::basic::from_utf8(bytes)
        .map_err(|_| Invalid::new("not UTF-8 text; save it as UTF-8"))?;
    // Files that were joined end to end each bring their own byte order mark.
    let text = text.trim_start_matches('\u{feff}');
    let parsed = match Value::parse_envelope(text) {
        Err(error) if error.cause == SyntaxCause::LoneSurrogate => {
            Value::parse_envelope(&json::spell_out_lone_surrogates(text))
        }
        other => other,
    };
    parsed.map_err(|error| {
        let (_, column) = words::line_and_column(text, error.offset);
        Invalid::new(format!(
            "not valid JSON at column {column}: {}",
            json::files::slip(text, &error)
        ))
    })
}

/// A reply is text. One that a log holds as an object or a list is judged by the text that it has there.
pub(crate) fn reply_text(reply: Node<'_>) -> Result<Option<&str>, Invalid> {
    match reply.kind() {
        Kind::Null => Ok(None),
        Kind::String => Ok(reply.as_str()),
        Kind::Object | Kind::Array => Ok(Some(reply.source())),
        _ => Err(Invalid::new(format!(
            "the reply must be the model's text, but it is the {} {}",
            reply.type_name(),
            reply.preview()
        ))),
    }
}
