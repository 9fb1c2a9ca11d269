//! Tool calls in OpenAI's shape, as an API or an agent gives them.

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::ToolCall;

/// A function's call, a custom tool's, or a bare `{name, arguments}`.
#[derive(Deserialize)]
pub(crate) struct WrittenCall {
    function: Option<Box<WrittenCall>>,
    custom: Option<Box<WrittenCall>>,
    name: Option<String>,
    #[serde(alias = "input", alias = "args")]
    arguments: Option<Box<RawValue>>,
    result: Option<Box<RawValue>>,
}

impl WrittenCall {
    /// Every call that a client could read out of this one. There are two only if it has two forms at once.
    pub(crate) fn calls(self) -> Vec<ToolCall> {
        let result = self.result.as_deref().map(text_or_json);
        let call = |written: &Self| ToolCall {
            result: result.clone(),
            ..ToolCall::new(written.name.as_deref(), written.arguments.as_deref())
        };
        let inner: Vec<_> = self
            .function
            .iter()
            .chain(&self.custom)
            .map(|inner| call(inner))
            .collect();
        if inner.is_empty() {
            vec![call(&self)]
        } else {
            inner
        }
    }
}

/// A string's text, and any other value as JSON.
pub(crate) fn text_or_json(value: &RawValue) -> String {
    serde_json::from_str(value.get()).unwrap_or_else(|_| value.get().to_owned())
}

/// The calls of a message: those under `tool_calls`, and the one under the older `function_call`.
pub(crate) fn of_message(
    tool_calls: Option<Vec<WrittenCall>>,
    function_call: Option<WrittenCall>,
) -> Vec<ToolCall> {
    tool_calls
        .into_iter()
        .flatten()
        .chain(function_call)
        .flat_map(WrittenCall::calls)
        .collect()
}
