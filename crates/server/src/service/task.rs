//! The tool calls that a chat has made since the user last spoke, and their results.

use std::collections::HashMap;

use chat::ToolCall;
use json::{Invalid, Kind, Node};

/// What the messages of a chat say of the task at hand.
#[derive(Default)]
pub(super) struct Task {
    /// The tool's name, once for each call.
    pub called: Vec<String>,
    /// Each result's tool, and its text.
    pub results: Vec<(String, String)>,
    /// The position of the first message that answers no call that can be found.
    pub stray_result: Option<usize>,
}

impl Task {
    pub(super) fn read(messages: Node<'_>) -> Result<Self, Invalid> {
        let is_user = |message: Node<'_>| text_at(message, "role") == Some("user");
        let start = (0..messages.child_count())
            .rfind(|position| messages.child(*position).is_some_and(is_user))
            .unwrap_or(0);
        let mut task = Self::default();
        // The calls of the last message that made any. Servers use the same ids again in each turn.
        let mut latest = Vec::new();
        let mut earlier_names = HashMap::new();
        for (position, message) in messages.children().enumerate() {
            let made = calls_of(message).map_err(|invalid| invalid.within(position))?;
            if !made.is_empty() {
                if position >= start {
                    task.called
                        .extend(made.iter().map(|call| call.name.clone()));
                }
                earlier_names.extend(
                    made.iter()
                        .filter_map(|call| Some((call.id.clone()?, call.name.clone()))),
                );
                latest = made;
                latest.reverse();
                continue;
            }
            let id = text_at(message, "tool_call_id");
            if position < start
                || (id.is_none() && !matches!(text_at(message, "role"), Some("tool" | "function")))
            {
                continue;
            }
            let named = text_at(message, "name");
            let tool = take_call(&mut latest, id, named)
                .or_else(|| earlier_names.get(id?).cloned())
                .or(named.map(str::to_owned));
            match tool {
                Some(tool) => task.results.push((tool, text_of(message))),
                None => task.stray_result = task.stray_result.or(Some(position)),
            }
        }
        Ok(task)
    }
}

/// The name of the first open call that a result answers. `calls` are in reverse, and results mostly come in order.
fn take_call(calls: &mut Vec<ToolCall>, id: Option<&str>, name: Option<&str>) -> Option<String> {
    let fits = |call: &ToolCall| match id {
        Some(_) => call.id.as_deref() == id,
        None => name.is_none_or(|name| name == call.name),
    };
    let position = calls.iter().rposition(fits)?;
    Some(calls.remove(position).name)
}

pub(super) fn calls_of(message: Node<'_>) -> Result<Vec<ToolCall>, Invalid> {
    ToolCall::of_message(
        message.get("tool_calls").map(Node::source),
        message.get("function_call").map(Node::source),
    )
}

fn text_at<'m>(message: Node<'m>, key: &str) -> Option<&'m str> {
    message.get(key).filter(|value| !value.is_null())?.as_text()
}

/// What a message says. Of a list of parts, the texts.
pub(super) fn text_of(message: Node<'_>) -> String {
    match message.get("content").filter(|content| !content.is_null()) {
        Some(parts) if parts.kind() == Kind::Array => parts
            .children()
            .filter_map(|part| part.get("text")?.as_str())
            .collect(),
        Some(content) => content.to_plain().into_owned(),
        None => String::new(),
    }
}
