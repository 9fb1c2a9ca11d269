//! A chat completion request, read for what the proxy needs. Every other field is forwarded as it came.

use std::sync::Arc;

use chat::{Part, Role, ToolResult};
use guard_core::{Documents, Guard, Violation, limits};
use itertools::Itertools;
use json::{Invalid, Kind, Node, ObjectBuilder, Value, Within};
use providers::Message;
use runner::Case;
use serde::Deserialize;
use store::{CaseData, ChatDemands};
use suites::records::Checker;

use super::task::{Task, calls_of, text_of};

/// The field that is ours.
const OWN_FIELD: &str = "replyguard";

#[derive(Deserialize, Default)]
#[serde(deny_unknown_fields)]
struct OwnField {
    guard: Option<Value>,
    documents: Option<Documents>,
    /// What `--record` files the exchange under.
    id: Option<String>,
}

pub(super) struct Chat {
    body: Value,
    /// It has the request's messages only if they are to be recorded.
    pub case: Arc<Case>,
    /// What `--record` keeps of the request.
    pub data: CaseData,
    /// What is wrong with the results of this task's tool calls.
    pub bad_results: Vec<Violation>,
    /// How many more there are than those.
    pub more_bad_results: usize,
}

impl Chat {
    /// Fails if it is in any doubt which guard and documents apply.
    pub(super) fn read(body: Value, checker: &Checker, is_recorded: bool) -> Result<Self, Invalid> {
        let root = body.node();
        let Some(messages) = root
            .get("messages")
            .filter(|messages| messages.kind() == Kind::Array)
        else {
            return Err(Invalid::new(
                "the body must be an object with a list of 'messages'",
            ));
        };
        let own: Option<OwnField> = root
            .get(OWN_FIELD)
            .map(json::from_node)
            .transpose()
            .within(OWN_FIELD)?
            .flatten();
        let OwnField {
            guard,
            documents,
            id,
        } = own.unwrap_or_default();
        let guard = checker
            .guard(guard.as_ref().map(Value::node))
            .within(OWN_FIELD)?;
        let schema = requested_schema(&body).within("response_format")?;
        match &schema {
            // Compiled here, so that a fault in it is placed in the request.
            Some(schema) => {
                _ = Guard::none()
                    .with_schema(schema)
                    .within("response_format")?
            }
            None if guard.is_none() => {
                return Err(Invalid::new(
                    "nothing would guard this reply: send a 'response_format', or start the service with --guard",
                ));
            }
            None => {}
        }

        let task = Task::read(messages).within("messages")?;
        if let Some(position) = task.stray_result.filter(|_| guard.checks_tool_results()) {
            let cause = "this result answers no earlier tool call, so it cannot be checked";
            return Err(Invalid::at(position, cause).within("messages"));
        }
        let mut violations = task
            .results
            .iter()
            .flat_map(|(tool, result)| guard.check_tool_result(tool, result));
        let bad_results = violations
            .by_ref()
            .take(limits::LISTED_VIOLATIONS)
            .collect();
        let more_bad_results = violations.count();
        let mut data = CaseData {
            id: id.unwrap_or_default(),
            documents: checker.documents(documents),
            ..CaseData::default()
        };
        let mut demands = ChatDemands {
            schema,
            earlier_calls: task.called,
        };
        // The absence of a guard would let any tool call through, so the requested schema takes its place.
        if guard.is_none() {
            data.output_schema = demands.schema.take();
        }
        if demands.schema.is_some() || !demands.earlier_calls.is_empty() {
            data.chat = Some(Box::new(demands));
        }
        let mut case = data.under(guard).within(OWN_FIELD)?;
        if is_recorded {
            case.messages = messages.children().map(recorded_message).collect();
        }
        Ok(Self {
            case: Arc::new(case),
            data,
            bad_results,
            more_bad_results,
            body,
        })
    }

    pub(super) fn is_streamed(&self) -> bool {
        self.body.node().get("stream").and_then(Node::as_bool) == Some(true)
    }

    pub(super) fn streams_usage(&self) -> bool {
        self.body
            .node()
            .get("stream_options")
            .and_then(|options| options.get("include_usage")?.as_bool())
            == Some(true)
    }

    pub(super) fn model(&self) -> Option<String> {
        Some(self.body.node().get("model")?.to_plain().into_owned())
    }

    /// The body for the upstream: never streamed, and without our field. A repair asks for one choice.
    pub(super) fn upstream_body(&self, follow_up: &[Message]) -> Result<String, Invalid> {
        let mut body = ObjectBuilder::new();
        for field in self.body.node().children() {
            body = match field.key() {
                OWN_FIELD | "stream" | "stream_options" => continue,
                "n" if !follow_up.is_empty() => continue,
                "messages" if !follow_up.is_empty() => {
                    let added = Value::of(&follow_up)?;
                    body.with(
                        "messages",
                        field
                            .children()
                            .chain(added.node().children())
                            .collect_vec(),
                    )
                }
                key => body.with_json(key, field.source()),
            };
        }
        body.to_json()
    }
}

/// A turn of the request, with its texts, its tool calls and its result.
fn recorded_message(message: Node<'_>) -> Message {
    let text_at = |key| message.get(key).and_then(Node::as_str).map(str::to_owned);
    let role = match message.get("role").and_then(Node::as_str) {
        Some("system" | "developer") => Role::System,
        Some("assistant") => Role::Assistant,
        Some("tool" | "function") => Role::Tool,
        _ => Role::User,
    };
    let text: Arc<str> = text_of(message).into();
    let calls = calls_of(message).unwrap_or_default();
    let mut parts = Vec::new();
    if role == Role::Tool {
        parts.push(Part::ToolResult(ToolResult {
            call_id: text_at("tool_call_id"),
            name: text_at("name").unwrap_or_default(),
            text,
        }));
    } else if !text.is_empty() || calls.is_empty() {
        parts.push(Part::Text(text));
    }
    parts.extend(calls.into_iter().map(Part::ToolCall));
    Message { role, parts }
}

/// The schema that the request itself asks for.
pub(super) fn requested_schema(body: &Value) -> Result<Option<Value>, Invalid> {
    let Some(format) = body
        .node()
        .get("response_format")
        .filter(|format| !format.is_null())
    else {
        return Ok(None);
    };
    // llama.cpp also takes the schema one level up.
    let schema = format
        .get("json_schema")
        .and_then(|named| named.get("schema"))
        .or(format.get("schema"))
        .map(|schema| body.part(schema));
    match (format.get("type").and_then(Node::as_str), schema) {
        (Some("text"), _) => Ok(None),
        (Some("json_schema" | "json_object"), Some(schema)) => Ok(Some(schema)),
        (Some("json_object"), None) => Value::parse(r#"{"type":"object"}"#)
            .map(Some)
            .map_err(Invalid::new),
        (Some("json_schema"), None) => Err(Invalid::new("'json_schema' needs a 'schema'")),
        _ => Err(Invalid::at(
            "type",
            "must be text, json_object or json_schema; a reply in any other form cannot be judged",
        )),
    }
}
