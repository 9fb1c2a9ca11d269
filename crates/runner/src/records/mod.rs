//! Replies that come as data: lines of a log, or requests to the service. Nothing in a record can name a file.

mod doubts;
mod lines;
mod map;
mod stream;

use chat::ToolCall;
use guard_core::{Documents, Guard, GuardrailResult};
use json::{Invalid, Kind, Node, SyntaxCause, Value, Within};

use crate::Attempt;
use crate::case::Guards;

pub(crate) use doubts::Doubts;
pub use lines::lines_of;
pub(crate) use lines::{Batch, Line, batches};
pub use map::{Field, FieldMap};
pub use stream::{Counts, check_lines};

/// Judges records. `check --lines` and the service both go through it.
#[derive(Debug)]
pub struct Checker {
    guards: Vec<Guards>,
    /// The guards of schemas that come alone.
    schemas: Guards,
    documents: Documents,
    map: FieldMap,
}

impl Checker {
    /// `documents` serve the records that bring none.
    pub fn new(guards: Vec<Guard>, documents: Documents, map: FieldMap) -> Self {
        Self {
            guards: guards.into_iter().map(Guards::new).collect(),
            schemas: Guards::new(Guard::none()),
            documents,
            map,
        }
    }

    /// The guards.
    pub fn guards(&self) -> impl Iterator<Item = &Guard> + Clone {
        self.guards.iter().map(|guards| &guards.base)
    }

    /// The guard that a record or request names, with its own schema if it brings one.
    pub fn guard(&self, name: Option<Node<'_>>, schema: Option<&Value>) -> Result<Guard, Invalid> {
        let ids = || {
            self.guards()
                .map(|guard| guard.id().to_string())
                .collect::<Vec<_>>()
        };
        let name = name.map(Node::to_plain);
        let is_named = |guards: &&Guards| {
            name.as_ref().is_none_or(|name| {
                guards.base.id().name == *name || guards.base.id().to_string() == *name
            })
        };
        let mut fitting = self.guards.iter().filter(is_named);
        match (fitting.next(), fitting.next()) {
            (Some(guards), None) => guards.with_schema(schema).within("schema"),
            (None, _) => Err(Invalid::at(
                "guard",
                words::unknown(
                    "guard",
                    name.as_deref().unwrap_or_default(),
                    ids().iter().map(String::as_str),
                ),
            )),
            _ => Err(Invalid::at(
                "guard",
                format!("say which guard to use: {}", words::listed(ids())),
            )),
        }
    }

    /// The guard of a schema alone. It is compiled once.
    pub fn schema_guard(&self, schema: &Value) -> Result<Guard, Invalid> {
        self.schemas.with_schema(Some(schema))
    }

    /// Whether a schema that a record or a request brings is compiled already.
    pub fn knows(&self, schema: Node<'_>) -> bool {
        self.guards
            .iter()
            .chain([&self.schemas])
            .any(|guards| guards.knows(schema))
    }

    /// A record's documents laid over the usual ones.
    pub fn documents(&self, own: Option<Documents>) -> Documents {
        own.map_or_else(|| self.documents.clone(), |own| own.over(&self.documents))
    }

    /// Reads a record. An `Err` is a fault of the record, not of its reply.
    pub fn read<'r>(&self, record: &'r Value) -> Result<Request<'r>, Invalid> {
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
        Ok(Request {
            id: self.map.get(Field::Id, root),
            reply,
            ending,
            tool_calls: self.map.tool_calls(root)?,
            guard: self.guard(self.map.get(Field::Guard, root), schema.as_ref())?,
            documents: self.documents(self.map.documents(record)?),
            schema,
        })
    }
}

/// A record that has been read.
#[derive(Debug)]
pub struct Request<'r> {
    /// Its id, of any type.
    pub id: Option<Node<'r>>,
    /// The reply's text; `None` if the record says `null`.
    pub reply: Option<&'r str>,
    /// How the call ended.
    ending: Attempt,
    /// The tools that the model called.
    pub tool_calls: Vec<ToolCall>,
    /// Its own schema.
    pub schema: Option<Value>,
    /// The guard that judges it.
    pub guard: Guard,
    /// What it may cite.
    pub documents: Documents,
}

impl Request<'_> {
    /// The verdict.
    pub fn check(&self) -> Result<GuardrailResult, Invalid> {
        if let Some(reason) = self.ending.refusal_reason() {
            return Ok(self.guard.refusal(reason));
        }
        self.guard
            .check_message(self.reply, &self.tool_calls, &[], &self.documents)
            .map_err(Invalid::new)
    }

    /// The record as an attempt, to be stored.
    pub fn attempt(&self) -> Attempt {
        Attempt {
            reply: self.reply.map(str::to_owned),
            tool_calls: self.tool_calls.clone(),
            ..self.ending.clone()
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
