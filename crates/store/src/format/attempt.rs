//! An attempt on disk. Its long texts and its files are blobs.

use std::sync::Arc;

use chat::{Attachment, Message, Part, Role, ToolCall, ToolResult};
use guard_core::GuardId;
use json::Value;
use providers::{Finish, TransportRetry, Usage};
use runner::{Attempt, Purpose};
use serde::{Deserialize, Serialize};

use crate::blobs::{BlobId, Blobs, NewBlobs};
use crate::error::Stored;

/// A shorter text stands where it is used.
const LONG_TEXT_BYTES: usize = 1024;

/// Its purpose refers to a history, and so is kept there.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct StoredAttempt {
    id: String,
    #[serde(skip_serializing_if = "super::is_default")]
    number: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    model: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    messages: Vec<StoredMessage>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reply: Option<Arc<str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    finish_reason: Option<Finish>,
    #[serde(skip_serializing_if = "Option::is_none")]
    usage: Option<StoredUsage>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cost: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    latency_ms: Option<u64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    transport_retries: Vec<StoredRetry>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    triggered_by: Option<Arc<GuardId>>,
    #[serde(skip_serializing_if = "super::is_default")]
    cached: bool,
    #[serde(skip_serializing_if = "super::is_default")]
    key_hidden: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    api_schema: Option<Value>,
    /// In place of a long `api_schema`.
    #[serde(skip_serializing_if = "Option::is_none")]
    api_schema_blob: Option<BlobId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    raw_finish_reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    refusal: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tool_calls: Vec<StoredCall>,
    #[serde(skip_serializing_if = "Option::is_none")]
    stderr: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    trace: Option<Value>,
}

/// It has one of `content`, for a short text alone, and `parts`.
#[derive(Serialize, Deserialize)]
struct StoredMessage {
    role: Role,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    content: Option<Arc<str>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    parts: Vec<StoredPart>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum StoredPart {
    Text(StoredText),
    Attachment {
        name: String,
        media_type: String,
        blob: BlobId,
    },
    ToolCall(StoredCall),
    ToolResult {
        call_id: Option<String>,
        name: String,
        text: StoredText,
    },
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum StoredText {
    Short(Arc<str>),
    Blob(BlobId),
}

#[derive(Serialize, Deserialize)]
struct StoredCall {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    id: Option<String>,
    name: String,
    arguments: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    result: Option<String>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct StoredUsage {
    input_tokens: u64,
    output_tokens: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_tokens: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cache_read_tokens: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cache_write_tokens: Option<u64>,
}

#[derive(Serialize, Deserialize)]
struct StoredRetry {
    status: Option<u16>,
    error: String,
    wait_ms: u64,
}

both_ways!(
    ToolCall,
    StoredCall {
        id,
        name,
        arguments,
        result
    }
);
both_ways!(
    Usage,
    StoredUsage {
        input_tokens,
        output_tokens,
        reasoning_tokens,
        cache_read_tokens,
        cache_write_tokens
    }
);
both_ways!(
    TransportRetry,
    StoredRetry {
        status,
        error,
        wait_ms
    }
);

impl StoredAttempt {
    pub(crate) fn new(attempt: &Attempt, blobs: &mut NewBlobs) -> Self {
        let attempt = attempt.clone();
        let schema = attempt
            .api_schema
            .as_ref()
            .map(|schema| schema.node().source());
        let api_schema_blob = schema
            .filter(|json| json.len() >= LONG_TEXT_BYTES)
            .map(|json| blobs.add_text(&json.into()));
        Self {
            id: attempt.id,
            number: attempt.number,
            model: attempt.model,
            messages: attempt
                .messages
                .iter()
                .map(|message| StoredMessage::new(message, blobs))
                .collect(),
            reply: attempt.reply,
            finish_reason: attempt.finish_reason,
            usage: attempt.usage.map(Into::into),
            cost: attempt.cost,
            latency_ms: attempt.latency_ms,
            transport_retries: attempt
                .transport_retries
                .into_iter()
                .map(Into::into)
                .collect(),
            error: attempt.error,
            triggered_by: attempt.triggered_by,
            cached: attempt.cached,
            key_hidden: attempt.key_hidden,
            api_schema: attempt.api_schema.filter(|_| api_schema_blob.is_none()),
            api_schema_blob,
            raw_finish_reason: attempt.raw_finish_reason,
            reasoning: attempt.reasoning,
            refusal: attempt.refusal,
            tool_calls: attempt.tool_calls.into_iter().map(Into::into).collect(),
            stderr: attempt.stderr,
            trace: attempt.trace,
        }
    }

    pub(crate) fn load(self, purpose: Purpose, blobs: &Blobs<'_>) -> Stored<Attempt> {
        let api_schema = match self.api_schema_blob {
            Some(blob) => Some(blobs.document(blob)?.value().clone()),
            None => self.api_schema,
        };
        Ok(Attempt {
            id: self.id,
            number: self.number,
            purpose,
            model: self.model,
            messages: self
                .messages
                .into_iter()
                .map(|message| message.load(blobs))
                .collect::<Stored<_>>()?,
            reply: self.reply,
            finish_reason: self.finish_reason,
            usage: self.usage.map(Into::into),
            cost: self.cost,
            latency_ms: self.latency_ms,
            transport_retries: self.transport_retries.into_iter().map(Into::into).collect(),
            error: self.error,
            triggered_by: self.triggered_by,
            cached: self.cached,
            key_hidden: self.key_hidden,
            api_schema,
            raw_finish_reason: self.raw_finish_reason,
            reasoning: self.reasoning,
            refusal: self.refusal,
            tool_calls: self.tool_calls.into_iter().map(Into::into).collect(),
            stderr: self.stderr,
            trace: self.trace,
        })
    }
}

impl StoredMessage {
    fn new(message: &Message, blobs: &mut NewBlobs) -> Self {
        let role = message.role;
        if let [Part::Text(text)] = message.parts.as_slice()
            && text.len() < LONG_TEXT_BYTES
        {
            return Self {
                role,
                content: Some(Arc::clone(text)),
                parts: Vec::new(),
            };
        }
        let mut parts = Vec::new();
        for part in message.parts.iter().cloned() {
            parts.push(match part {
                Part::Text(text) => StoredPart::Text(StoredText::new(&text, blobs)),
                Part::Attachment(Attachment {
                    name,
                    media_type,
                    bytes,
                }) => StoredPart::Attachment {
                    name,
                    media_type,
                    blob: blobs.add_file(bytes),
                },
                Part::ToolCall(call) => StoredPart::ToolCall(call.into()),
                Part::ToolResult(ToolResult {
                    call_id,
                    name,
                    text,
                }) => StoredPart::ToolResult {
                    call_id,
                    name,
                    text: StoredText::new(&text, blobs),
                },
            });
        }
        Self {
            role,
            content: None,
            parts,
        }
    }

    fn load(self, blobs: &Blobs<'_>) -> Stored<Message> {
        let mut parts = Vec::from_iter(self.content.map(Part::Text));
        for part in self.parts {
            parts.push(match part {
                StoredPart::Text(text) => Part::Text(text.load(blobs)?),
                StoredPart::Attachment {
                    name,
                    media_type,
                    blob,
                } => Part::Attachment(Attachment {
                    name,
                    media_type,
                    bytes: blobs.file(blob)?,
                }),
                StoredPart::ToolCall(call) => Part::ToolCall(call.into()),
                StoredPart::ToolResult {
                    call_id,
                    name,
                    text,
                } => Part::ToolResult(ToolResult {
                    call_id,
                    name,
                    text: text.load(blobs)?,
                }),
            });
        }
        Ok(Message {
            role: self.role,
            parts,
        })
    }
}

impl StoredText {
    pub(super) fn new(text: &Arc<str>, blobs: &mut NewBlobs) -> Self {
        if text.len() < LONG_TEXT_BYTES {
            Self::Short(Arc::clone(text))
        } else {
            Self::Blob(blobs.add_text(text))
        }
    }

    pub(super) fn load(self, blobs: &Blobs<'_>) -> Stored<Arc<str>> {
        match self {
            Self::Short(text) => Ok(text),
            Self::Blob(blob) => blobs.text(blob),
        }
    }
}
