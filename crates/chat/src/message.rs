//! One turn of a chat.

use std::borrow::Cow;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::tool_call::{ToolCall, ToolResult};

/// Who speaks a message.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// Standing instructions.
    System,
    /// The one who asks.
    User,
    /// The model.
    Assistant,
    /// The tools that the model called.
    Tool,
}

/// One turn of a chat. A clone shares its texts and its files.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(from = "WrittenMessage", into = "WrittenMessage")]
pub struct Message {
    /// Who speaks.
    pub role: Role,
    /// What they say, in order.
    pub parts: Vec<Part>,
}

/// A piece of a message.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    /// Words.
    Text(Arc<str>),
    /// An image or a PDF.
    Attachment(Attachment),
    /// A tool that the model asked for.
    ToolCall(ToolCall),
    /// What a tool returned.
    ToolResult(ToolResult),
}

/// A file that is sent with a message.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Attachment {
    /// The file's name.
    pub name: String,
    /// Such as `image/png`.
    pub media_type: String,
    /// Its content, which is base64 in JSON.
    #[serde(serialize_with = "to_base64", deserialize_with = "from_base64")]
    #[schemars(with = "String")]
    pub bytes: Arc<[u8]>,
}

impl Message {
    /// A turn that is one text.
    pub fn text_of(role: Role, text: impl Into<String>) -> Self {
        Self {
            role,
            parts: vec![Part::Text(text.into().into())],
        }
    }

    /// Standing instructions.
    pub fn system(text: impl Into<String>) -> Self {
        Self::text_of(Role::System, text)
    }

    /// A turn of the one who asks.
    pub fn user(text: impl Into<String>) -> Self {
        Self::text_of(Role::User, text)
    }

    /// A turn of the model.
    pub fn assistant(text: impl Into<String>) -> Self {
        Self::text_of(Role::Assistant, text)
    }

    /// Its text, if it is one text and nothing else.
    pub fn as_plain_text(&self) -> Option<&str> {
        match self.parts.as_slice() {
            [Part::Text(text)] => Some(text),
            _ => None,
        }
    }

    /// The whole turn as one text for a reader, with each tool call and each file told in words.
    pub fn text(&self) -> Cow<'_, str> {
        if let Some(text) = self.as_plain_text() {
            return text.into();
        }
        let in_words = |part: &Part| match part {
            Part::Text(text) => text.to_string(),
            Part::Attachment(file) => format!("(Attached {})", file.name),
            Part::ToolCall(call) => format!("(Called {} with {})", call.name, call.arguments),
            Part::ToolResult(result) => result.text.to_string(),
        };
        self.parts.iter().map(in_words).join("\n").into()
    }
}

impl Attachment {
    /// Whether it is a picture, and not a document.
    pub fn is_image(&self) -> bool {
        self.media_type.starts_with("image/")
    }

    /// Its content in base64.
    pub fn base64(&self) -> String {
        BASE64_STANDARD.encode(&self.bytes)
    }
}

fn to_base64<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&BASE64_STANDARD.encode(bytes))
}

fn from_base64<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Arc<[u8]>, D::Error> {
    let bytes = BASE64_STANDARD.decode(String::deserialize(deserializer)?);
    bytes.map(Arc::from).map_err(serde::de::Error::custom)
}

/// One turn of a chat.
#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
struct WrittenMessage {
    /// Who speaks.
    role: Role,
    /// What they say, as one text.
    content: Arc<str>,
    /// What they say, exactly, if that is more than one text.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    parts: Option<Vec<Part>>,
}

impl From<Message> for WrittenMessage {
    fn from(message: Message) -> Self {
        let role = message.role;
        match message.parts.as_slice() {
            [Part::Text(text)] => Self {
                role,
                content: Arc::clone(text),
                parts: None,
            },
            _ => Self {
                role,
                content: message.text().into(),
                parts: Some(message.parts),
            },
        }
    }
}

impl From<WrittenMessage> for Message {
    fn from(
        WrittenMessage {
            role,
            content,
            parts,
        }: WrittenMessage,
    ) -> Self {
        Self {
            role,
            parts: parts.unwrap_or_else(|| vec![Part::Text(content)]),
        }
    }
}
