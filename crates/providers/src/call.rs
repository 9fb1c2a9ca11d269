//! What goes to a model, and what comes back.

use std::time::Duration;

use chat::{Message, ToolCall};
use json::Value;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::dialect::AdaptedSchema;
use crate::error::CallError;

/// Which call this is. A replay file is searched by it, and an agent is told the case.
#[derive(Debug, Clone, Copy, Default)]
pub struct CallLabel<'a> {
    /// The case's id.
    pub case_id: &'a str,
    /// The condition's name.
    pub condition: &'a str,
    /// The round, from 1.
    pub repeat: u32,
    /// 0 for the first call, and then the repair's number.
    pub attempt: u32,
}

/// One call's content.
#[derive(Debug, Clone, Copy)]
pub struct Request<'a> {
    /// The chat so far.
    pub messages: &'a [Message],
    /// The reply's schema, from [`Model::adapt_schema`](crate::model::Model::adapt_schema).
    pub schema: Option<&'a AdaptedSchema>,
    /// For an agent: the case's input as JSON. Without it, the agent gets the chat as one text.
    pub input: Option<&'a Value>,
    /// Which call this is.
    pub label: CallLabel<'a>,
}

impl<'a> Request<'a> {
    /// A plain chat.
    pub fn new(messages: &'a [Message]) -> Self {
        Self {
            messages,
            schema: None,
            input: None,
            label: CallLabel::default(),
        }
    }
}

/// Why a reply ended.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Finish {
    /// The model finished.
    #[default]
    Stop,
    /// The provider cut it at the token limit.
    Length,
    /// The model called tools.
    ToolCalls,
    /// The model declined.
    Refusal,
    /// A safety filter stopped the prompt or the reply.
    Blocked,
    /// A reason that we do not know.
    Other,
}

impl Finish {
    /// Reads any provider's word for it.
    pub fn from_word(word: &str) -> Self {
        match word.to_ascii_lowercase().as_str() {
            "" | "stop" | "end_turn" | "stop_sequence" | "eos" => Self::Stop,
            "length"
            | "max_tokens"
            | "model_length"
            | "model_context_window_exceeded"
            | "continuation" => Self::Length,
            "tool_calls" | "tool_use" | "function_call" => Self::ToolCalls,
            "refusal" => Self::Refusal,
            "blocked"
            | "content_filter"
            | "safety"
            | "recitation"
            | "language"
            | "blocklist"
            | "prohibited_content"
            | "spii"
            | "escalation"
            | "pup_limited_disabled"
            | "model_armor"
            | "image_safety"
            | "image_prohibited_content"
            | "image_recitation" => Self::Blocked,
            _ => Self::Other,
        }
    }

    /// Whether a provider's word says that the call broke off, whatever text had come by then.
    pub fn is_failure_word(word: &str) -> bool {
        ["error", "abort", "aborted"]
            .iter()
            .any(|failure| word.eq_ignore_ascii_case(failure))
    }

    /// Whether there is no answer to judge, because the model or its provider declined.
    pub fn is_refusal(self) -> bool {
        matches!(self, Self::Refusal | Self::Blocked)
    }
}

/// The tokens that one call was billed for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Usage {
    /// All input, cached or not.
    #[serde(alias = "prompt_tokens")]
    pub input_tokens: u64,
    /// All output, reasoning included.
    #[serde(alias = "completion_tokens")]
    pub output_tokens: u64,
    /// The part of the output that was reasoning.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reasoning_tokens: Option<u64>,
    /// The part of the input that was read from the provider's cache.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cache_read_tokens: Option<u64>,
    /// The part of the input that was written to the provider's cache.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cache_write_tokens: Option<u64>,
}

/// A model's answer, as it came.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Reply {
    /// The answer, without reasoning. It is `None` only if an agent or a replay file says `null`.
    pub text: Option<String>,
    /// The reasoning that the provider sent beside the answer.
    pub reasoning: Option<String>,
    /// Why it ended.
    pub finish: Finish,
    /// The provider's own word for that.
    pub raw_finish: Option<String>,
    /// The model's words, if it declined.
    pub refusal: Option<String>,
    /// The tools that it asked for.
    pub tool_calls: Vec<ToolCall>,
    /// The tokens, if the provider counted them.
    pub usage: Option<Usage>,
    /// An agent's own record of what it did, as JSON.
    pub trace: Option<String>,
    /// Whether the text or a tool call repeated a key, which now reads `[key hidden]`.
    pub key_hidden: bool,
}

/// A try that failed in transport, and was sent again.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct TransportRetry {
    /// The HTTP status, if there was one.
    pub status: Option<u16>,
    /// What went wrong.
    pub error: String,
    /// How long we waited before the next try.
    pub wait_ms: u64,
}

/// Everything about one call.
#[derive(Debug)]
#[non_exhaustive]
pub struct Call {
    /// The reply, or why there is none.
    pub outcome: Result<Reply, CallError>,
    /// The tries before the last.
    pub retries: Vec<TransportRetry>,
    /// How long the last try took. Waits are not counted, and a replay takes no time.
    pub latency: Option<Duration>,
    /// What it cost in US dollars, if the price is known.
    pub cost: Option<f64>,
    /// What an `exec:` agent wrote to its standard error.
    pub stderr: Option<String>,
}

impl Call {
    pub(crate) fn new(outcome: Result<Reply, CallError>, latency: Option<Duration>) -> Self {
        Self {
            outcome,
            retries: Vec::new(),
            latency,
            cost: None,
            stderr: None,
        }
    }
}
