//! A chat completion request, read for what the proxy needs. Every other field is forwarded as it came.

use chat::Role;
use guard_core::{Documents, Guard, Violation, limits};
use itertools::Itertools;
use json::{Invalid, Kind, Node, Value, Within, quote};
use providers::Message;
use runner::records::Checker;
use runner::{Case, ChatDemands, Judge};
use serde::Deserialize;

use super::task::{Task, text_of};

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
    pub judge: Judge,
    /// What `--record` keeps of the request.
    pub case: Case,
    /// What is wrong with the results of this task's tool calls.
    pub bad_results: Vec<Violation>,
    /// How many more there are than those.
    pub more_bad_results: usize,
}

impl Chat {
    /// Fails if it is in any doubt which guard and documents apply.
    pub(super) fn read(body: Value, checker: &Checker) -> Result<Self, Invalid> {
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
            .guard(guard.as_ref().map(Value::node), None)
            .within(OWN_FIELD)?;
        let (schema, documents) = (
            requested_schema(&body).within("response_format")?,
            checker.documents(documents),
        );
        let requested = schema
            .as_ref()
            .map(|schema| checker.schema_guard(schema))
            .transpose()
            .within("response_format")?;
        // With no guard, the requested schema is the case's own.
        let own_schema = schema.clone().filter(|_| guard.is_none());
        let beside_guard = schema.filter(|_| !guard.is_none());
        let mut case = Case::new(id.unwrap_or_default(), own_schema, documents.clone());
        // The absence of a guard would let any tool call through, so the requested schema takes its place.
        let (guard, requested) = match requested {
            _ if !guard.is_none() => (guard, requested),
            Some(requested) => (requested, None),
            None => {
                return Err(Invalid::new(
                    "nothing would guard this reply: send a 'response_format', or start the service with --guard",
                ));
            }
        };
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
        if beside_guard.is_some() || !task.called.is_empty() {
            case.chat = Some(Box::new(ChatDemands {
                schema: beside_guard,
                earlier_calls: task.called.clone(),
            }));
        }
        let judge =
            Judge::new(guard, documents).map_err(|missing| Invalid::at(OWN_FIELD, missing))?;
        Ok(Self {
            judge: judge.in_chat(requested, task.called),
            case,
            bad_results,
            more_bad_results,
            body,
        })
    }

    pub(super) fn guard(&self) -> &Guard {
        self.judge.guard()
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
    pub(super) fn upstream_body(&self, follow_up: &[Message]) -> Vec<u8> {
        let is_forwarded = |field: &Node<'_>| {
            !matches!(field.key(), OWN_FIELD | "stream" | "stream_options")
                && (field.key() != "n" || follow_up.is_empty())
        };
        let write = |field: Node<'_>| match field.key() {
            "messages" if !follow_up.is_empty() => {
                let added = follow_up
                    .iter()
                    .filter_map(|message| serde_json::to_string(message).ok());
                format!(
                    r#""messages":[{}]"#,
                    field
                        .children()
                        .map(|message| message.source().to_owned())
                        .chain(added)
                        .join(",")
                )
            }
            key => format!("{}:{}", quote(key), field.source()),
        };
        format!(
            "{{{}}}",
            self.body
                .node()
                .children()
                .filter(is_forwarded)
                .map(write)
                .join(",")
        )
        .into_bytes()
    }

    /// The chat as plain turns, for the record.
    pub(super) fn messages(&self) -> Vec<Message> {
        let turn = |message: Node<'_>| {
            let role = match message.get("role").and_then(Node::as_str) {
                Some("system" | "developer") => Role::System,
                Some("assistant") => Role::Assistant,
                _ => Role::User,
            };
            Message::text_of(role, text_of(message))
        };
        self.body
            .node()
            .get("messages")
            .into_iter()
            .flat_map(Node::children)
            .map(turn)
            .collect()
    }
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
