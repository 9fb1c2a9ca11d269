//! Tool calls, and the one reader of OpenAI's shape for them. Logs, agents, APIs and chat histories all go through it.

use std::collections::HashMap;
use std::sync::Arc;

use json::{Invalid, Within};
use schemars::JsonSchema;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

const FORM: &str = r#"a tool call has the form {"function": {"name": "…", "arguments": "…"}}"#;

/// A tool that a model asked for.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ToolCall {
    /// What its result refers to it by, if the API gave it an id.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// The tool's name.
    pub name: String,
    /// Its arguments, as the text that the model wrote.
    pub arguments: String,
    /// What the tool returned, where a log says so. Text that is not JSON counts as one string.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub result: Option<String>,
}

/// What a tool returned, as the model is told it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ToolResult {
    /// The id of the call that it answers.
    pub call_id: Option<String>,
    /// The tool's name.
    pub name: String,
    /// The result.
    pub text: Arc<str>,
}

/// Values stay text, so that a fault inside the arguments is the guard's to find, and does not spoil the call.
#[derive(Deserialize)]
struct WrittenCall<'a> {
    #[serde(borrow)]
    function: Option<&'a RawValue>,
    custom: Option<&'a RawValue>,
    id: Option<&'a RawValue>,
    name: Option<String>,
    #[serde(
        default,
        alias = "input",
        alias = "args",
        deserialize_with = "json::present"
    )]
    arguments: Option<&'a RawValue>,
    #[serde(default, deserialize_with = "json::present")]
    result: Option<&'a RawValue>,
}

impl ToolCall {
    /// A call with no id and no result.
    pub fn new(name: impl Into<String>, arguments: impl Into<String>) -> Self {
        Self {
            id: None,
            name: name.into(),
            arguments: arguments.into(),
            result: None,
        }
    }

    /// The arguments to parse. Some servers write those of a tool that takes none as an empty text.
    pub fn arguments_json(&self) -> &str {
        if self.arguments.trim().is_empty() {
            "{}"
        } else {
            &self.arguments
        }
    }

    /// The calls of a message, from the JSON under its `tool_calls` and under the older `function_call`.
    pub fn of_message(
        tool_calls: Option<&str>,
        function_call: Option<&str>,
    ) -> Result<Vec<Self>, Invalid> {
        let is_given = |json: &&str| *json != "null";
        let mut calls = Vec::new();
        if let Some(list) = tool_calls.filter(is_given) {
            calls = Self::read_list(list).within("tool_calls")?;
        }
        if let Some(call) = function_call.filter(is_given) {
            calls.extend(Self::read(call).within("function_call")?);
        }
        Ok(calls)
    }

    /// Reads `[{"function": {"name", "arguments"}}]`. A call may be a custom tool's, or bare, and may have a `result`.
    pub fn read_list(json: &str) -> Result<Vec<Self>, Invalid> {
        let Ok(list) = serde_json::from_str::<Vec<&RawValue>>(json) else {
            return Err(Invalid::new(format!(
                "expected a list of tool calls, but found {}",
                words::clip(json)
            )));
        };
        let mut calls = Vec::new();
        for (position, call) in list.into_iter().enumerate() {
            calls.extend(Self::read(call.get()).within(position)?);
        }
        Ok(calls)
    }

    /// Every call that a client could read out of one. There are two only if it has two forms at once.
    fn read(json: &str) -> Result<Vec<Self>, Invalid> {
        let outer = WrittenCall::read(json)?;
        let mut forms: Vec<_> = [outer.function, outer.custom]
            .into_iter()
            .flatten()
            .map(RawValue::get)
            .collect();
        if forms.is_empty() {
            forms.push(json);
        }
        let mut calls = Vec::new();
        for form in forms {
            let WrittenCall {
                name, arguments, ..
            } = WrittenCall::read(form)?;
            let arguments = match arguments {
                Some(given) if given.get() != "null" => text_or_json(given),
                // Under a key that we do not know, they would go unjudged.
                None if has_unknown_key(form) => return Err(Invalid::new(FORM)),
                _ => "{}".to_owned(),
            };
            let name = name.ok_or_else(|| Invalid::new(FORM))?;
            calls.push(Self {
                id: outer.id.map(text_or_json),
                name,
                arguments,
                result: outer.result.map(text_or_json),
            });
        }
        Ok(calls)
    }
}

impl<'a> WrittenCall<'a> {
    fn read(json: &'a str) -> Result<Self, Invalid> {
        // serde would also fill the fields from a list, by position.
        let written = if json.starts_with('{') {
            serde_json::from_str(json).ok()
        } else {
            None
        };
        written.ok_or_else(|| Invalid::new(FORM))
    }
}

fn has_unknown_key(call: &str) -> bool {
    let members: HashMap<String, IgnoredAny> = serde_json::from_str(call).unwrap_or_default();
    members
        .keys()
        .any(|key| !matches!(key.as_str(), "name" | "id" | "type" | "index" | "result"))
}

/// A string's text, and any other value as JSON.
fn text_or_json(value: &RawValue) -> String {
    serde_json::from_str(value.get()).unwrap_or_else(|_| value.get().to_owned())
}

#[cfg(test)]
mod tests {
    use super::ToolCall;

    fn read(call: &str) -> Option<Vec<String>> {
        let calls = ToolCall::read_list(&format!("[{call}]")).ok()?;
        Some(
            calls
                .iter()
                .map(|call| format!("{} {}", call.name, call.arguments))
                .collect(),
        )
    }

    #[test]
    fn every_form_gives_the_same_call() {
        for form in [
            r#"{"id": "c", "type": "function", "function": {"name": "pay", "arguments": "{\"n\":1}"}}"#,
            r#"{"function": null, "custom": {"name": "pay", "input": "{\"n\":1}"}}"#,
            r#"{"name": "pay", "arguments": {"n":1}}"#,
            r#"{"name": "pay", "args": {"n":1}}"#,
        ] {
            assert_eq!(read(form).unwrap(), [r#"pay {"n":1}"#], "{form}");
        }
    }

    #[test]
    fn nothing_that_a_client_might_run_goes_unread() {
        let both = r#"{"function": {"name": "look"}, "custom": {"name": "wipe", "input": "all"}}"#;
        assert_eq!(read(both).unwrap(), ["look {}", "wipe all"]);
        assert_eq!(
            read(r#"{"name": "pay", "arguments": {"n":1,"n":2}}"#).unwrap(),
            [r#"pay {"n":1,"n":2}"#]
        );
        for doubtful in [
            r#"{"name": "pay", "parameters": {"n": 1}}"#,
            r#"{"name": "pay", "arguments": "{}", "input": "{\"n\": 1}"}"#,
            r#"{"name": "look", "name": "wipe", "arguments": "{}"}"#,
            r#"{"arguments": "{}"}"#,
            r#"[null, null, null, "pay"]"#,
        ] {
            assert_eq!(read(doubtful), None, "{doubtful}");
        }
    }
}
