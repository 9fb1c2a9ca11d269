//! One call to a model. It never changes.

use std::sync::Arc;

use chat::{Part, Role, ToolCall};
use guard_core::GuardId;
use json::Value;
use providers::{Call, Finish, Message, TransportRetry, Usage};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What an attempt is. It refers to another by that one's position in the same history.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    /// The case's own request.
    #[default]
    First,
    /// A repair of that attempt's reply.
    RepairOf(usize),
    /// A step after the results of that attempt's tool calls.
    AfterToolsOf(usize),
}

impl Purpose {
    /// The position of the attempt that it refers to.
    pub fn follows(self) -> Option<usize> {
        match self {
            Self::First => None,
            Self::RepairOf(position) | Self::AfterToolsOf(position) => Some(position),
        }
    }
}

/// One call: what was sent and what came back. Its verdict is kept beside it, since another guard may judge it later.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Attempt {
    /// Unique in the store.
    pub id: String,
    /// 0 for a first call, and then the repair's number.
    pub number: u32,
    /// What it is.
    pub purpose: Purpose,
    /// The model that was called.
    pub model: Option<String>,
    /// What was sent.
    pub messages: Vec<Message>,
    /// The reply, as it came.
    pub reply: Option<Arc<str>>,
    /// Why the reply ended.
    pub finish_reason: Option<Finish>,
    /// The tokens, if they were counted.
    pub usage: Option<Usage>,
    /// What the call cost in US dollars, if that is known.
    pub cost: Option<f64>,
    /// How long the last try took, if that is known. A cache hit has the time of the call that it stands for.
    pub latency_ms: Option<u64>,
    /// The tries that failed in transport before it.
    pub transport_retries: Vec<TransportRetry>,
    /// Why there is no reply.
    pub error: Option<String>,
    /// For a repair, the guard whose verdict asked for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub triggered_by: Option<Arc<GuardId>>,
    /// Whether the reply was taken from the store in place of a call.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub cached: bool,
    /// Whether the reply repeated a key, which was replaced by `[key hidden]` before it was judged.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub key_hidden: bool,
    /// The schema that the API was sent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub api_schema: Option<Value>,
    /// The provider's own word for why the reply ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub raw_finish_reason: Option<String>,
    /// The model's reasoning. It is never judged.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reasoning: Option<String>,
    /// The model's words, if it declined.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refusal: Option<String>,
    /// The tools that the model asked for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tool_calls: Vec<ToolCall>,
    /// What an `exec:` agent wrote to its standard error.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stderr: Option<String>,
    /// An agent's own record of what it did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trace: Option<Value>,
}

impl Attempt {
    /// This attempt with what its call brought.
    #[must_use]
    pub fn answered(self, call: Call) -> Self {
        let called = Self {
            latency_ms: call.latency.map(|latency| latency.as_millis() as u64),
            cost: call.cost,
            transport_retries: call.retries,
            stderr: call.stderr,
            ..self
        };
        match call.outcome {
            Err(error) => Self {
                error: Some(error.to_string()),
                ..called
            },
            Ok(reply) => Self {
                reply: reply.text.map(Arc::from),
                key_hidden: reply.key_hidden,
                finish_reason: Some(reply.finish),
                usage: reply.usage,
                raw_finish_reason: reply.raw_finish.filter(|word| word != "stop"),
                reasoning: reply.reasoning,
                refusal: reply.refusal,
                tool_calls: reply.tool_calls,
                trace: reply.trace.and_then(|json| {
                    Value::parse(&json)
                        .ok()
                        .or_else(|| Value::string(&json).ok())
                }),
                ..called
            },
        }
    }

    /// Whether the model or its provider declined to answer.
    pub fn is_refusal(&self) -> bool {
        self.finish_reason.is_some_and(Finish::is_refusal)
            || self.refusal.as_ref().is_some_and(|words| !words.is_empty())
    }

    /// Reads the provider's own word for why the reply ended, and makes it an error if it says that the call broke off.
    pub fn set_finish_word(&mut self, word: &str) {
        self.finish_reason = Some(Finish::from_word(word));
        self.raw_finish_reason = (word != "stop").then(|| word.to_owned());
        if Finish::is_failure_word(word) {
            self.error = Some(format!("the finish_reason is '{word}'"));
        }
    }

    /// The reason of a refusal, in words.
    pub fn refusal_reason(&self) -> String {
        let why = self
            .refusal
            .as_deref()
            .or(self.raw_finish_reason.as_deref())
            .unwrap_or("no reason given");
        format!(
            "The model or its provider declined: {}",
            words::clip_to(why, 200)
        )
    }

    /// The model's turn.
    pub(crate) fn said(&self) -> Message {
        let mut parts = Vec::new();
        if let Some(text) = &self.reply
            && !text.is_empty()
        {
            parts.push(Part::Text(Arc::clone(text)));
        }
        parts.extend(self.tool_calls.iter().cloned().map(Part::ToolCall));
        Message {
            role: Role::Assistant,
            parts,
        }
    }

    /// Whether the provider cut the reply at the token limit.
    pub fn is_cut(&self) -> bool {
        self.finish_reason == Some(Finish::Length)
    }
}
