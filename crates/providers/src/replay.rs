//! Answers from stored replies.

use std::collections::HashMap;

use chat::ToolCall;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::call::{CallLabel, Finish, Reply, Usage};
use crate::error::{CallError, ConfigError, ErrorKind, means_no_error};

/// One line of a replay file. Other keys, such as a remark, are ignored.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct ReplayLine {
    /// The case that it answers.
    pub case_id: String,
    /// Narrows it to one condition.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub condition: Option<String>,
    /// Narrows it to one round, from 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repeat: Option<u32>,
    /// 0 for the first call, and then the repair's number.
    #[serde(default)]
    pub attempt: u32,
    /// The reply's text. `null` is a model that gave no reply.
    #[serde(
        default,
        deserialize_with = "json::present",
        skip_serializing_if = "Option::is_none"
    )]
    pub reply: Option<Option<String>>,
    /// Why the call failed, in place of a reply.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// Why the reply ended, in any provider's word.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub finish_reason: Option<String>,
    /// The model's words, if it declined.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub refusal: Option<String>,
    /// The tools that the model called. They come in several shapes, so the reader of the file fills them in.
    #[serde(default, skip_serializing_if = "Vec::is_empty", skip_deserializing)]
    pub tool_calls: Vec<ToolCall>,
    /// The tokens that the call took.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
}

impl ReplayLine {
    /// The keys that mean something, for a reader that looks for slips among the others.
    pub const KEYS: [&str; 10] = [
        "case_id",
        "condition",
        "repeat",
        "attempt",
        "reply",
        "error",
        "finish_reason",
        "refusal",
        "tool_calls",
        "usage",
    ];

    /// A first reply to a case.
    pub fn new(case_id: impl Into<String>, reply: impl Into<String>) -> Self {
        Self {
            case_id: case_id.into(),
            reply: Some(Some(reply.into())),
            ..Self::default()
        }
    }
}

type Key = (String, u32, Option<String>, Option<u32>);

/// Stored replies, for [`Model::replay`](crate::model::Model::replay).
#[derive(Debug, Default)]
pub struct Replay(HashMap<Key, ReplayLine>);

impl Replay {
    /// Refuses a line that answers nothing, or the same call as an earlier one.
    pub fn add(&mut self, mut line: ReplayLine) -> Result<(), ConfigError> {
        line.error.take_if(|error| means_no_error(error));
        if line.reply.is_none() && line.error.is_none() && line.tool_calls.is_empty() {
            return Err(ConfigError("a line needs 'reply' or 'error'".to_owned()));
        }
        if line.repeat == Some(0) {
            return Err(ConfigError("'repeat' counts from 1".to_owned()));
        }
        match self.0.insert(
            (
                line.case_id.clone(),
                line.attempt,
                line.condition.clone(),
                line.repeat,
            ),
            line,
        ) {
            None => Ok(()),
            Some(earlier) => Err(ConfigError(format!(
                "an earlier line also answers attempt {} of the case '{}'; tell them apart with 'attempt', 'condition' or 'repeat'",
                earlier.attempt, earlier.case_id
            ))),
        }
    }

    /// The narrowest line that fits wins, and a condition is narrower than a round.
    pub(crate) fn answer(&self, label: CallLabel<'_>) -> Result<Reply, CallError> {
        let condition = Some(label.condition);
        let repeat = Some(label.repeat);
        let find = |(condition, repeat): (Option<&str>, _)| {
            self.0.get(&(
                label.case_id.to_owned(),
                label.attempt,
                condition.map(str::to_owned),
                repeat,
            ))
        };
        let line = [
            (condition, repeat),
            (condition, None),
            (None, repeat),
            (None, None),
        ]
        .into_iter()
        .find_map(find)
        .cloned();
        let line = line.ok_or_else(|| {
            CallError::new(
                ErrorKind::NotRecorded,
                format!(
                    "the replay file has no line for the case '{}'",
                    label.case_id
                ),
            )
        })?;
        let broke_off = line
            .finish_reason
            .as_ref()
            .filter(|word| Finish::is_failure_word(word));
        if let Some(message) = line
            .error
            .or_else(|| broke_off.map(|word| format!("the finish_reason is '{word}'")))
        {
            return Err(CallError::new(ErrorKind::BadRequest, message));
        }
        let finish = if line.refusal.is_some() {
            Finish::Refusal
        } else {
            Finish::from_word(line.finish_reason.as_deref().unwrap_or_default())
        };
        Ok(Reply {
            text: line.reply.flatten(),
            finish,
            raw_finish: line.finish_reason,
            refusal: line.refusal,
            tool_calls: line.tool_calls,
            usage: line.usage,
            ..Reply::default()
        })
    }
}
