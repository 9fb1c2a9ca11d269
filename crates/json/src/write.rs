//! Writing a node back out.

use std::borrow::Cow;
use std::fmt;

use serde::ser::{Error, Serialize, Serializer};
use serde_json::value::RawValue;

use crate::node::Node;
use crate::tree::Kind;

/// A text as a JSON string.
pub fn quote(text: &str) -> String {
    serde_json::to_string(text).unwrap_or_default()
}

/// Meant for serde_json, which is the only format that takes a number's own digits.
impl Serialize for Node<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.kind() {
            Kind::Null => serializer.serialize_unit(),
            Kind::Bool => serializer.serialize_bool(self.as_bool() == Some(true)),
            Kind::String => serializer.serialize_str(self.scalar_text()),
            Kind::Array => serializer.collect_seq(self.children()),
            Kind::Object => {
                serializer.collect_map(self.children().map(|member| (member.key(), member)))
            }
            Kind::Number => match self.scalar_text().parse() {
                Ok(whole) => serializer.serialize_u64(whole),
                Err(_) => serde_json::from_str::<&RawValue>(self.scalar_text())
                    .map_err(Error::custom)?
                    .serialize(serializer),
            },
        }
    }
}

/// Compact JSON; `{:#}` indents it.
impl fmt::Display for Node<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let json = if out.alternate() {
            serde_json::to_string_pretty(self)
        } else {
            serde_json::to_string(self)
        };
        out.write_str(&json.map_err(|_| fmt::Error)?)
    }
}

impl fmt::Debug for Node<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{self}")
    }
}

impl<'a> Node<'a> {
    /// A string without its quotes, and anything else as JSON.
    pub fn to_plain(self) -> Cow<'a, str> {
        self.as_text()
            .map_or_else(|| self.to_string().into(), Cow::Borrowed)
    }

    /// [`Node::to_plain`], cut short for a message. The work does not grow with the value.
    pub fn preview(self) -> String {
        if let Some(text) = self.as_text() {
            return words::clip(text).into_owned();
        }
        let mut buffer = [0; 400];
        let mut out = std::io::Cursor::new(&mut buffer[..]);
        // Writing stops with an error where the buffer ends.
        let _ = serde_json::to_writer(&mut out, &self);
        let written = out.position() as usize;
        words::clip(&String::from_utf8_lossy(&buffer[..written])).into_owned()
    }
}

/// The nearest value that serde_json can hold: keys are sorted, and a number that does not fit is rounded.
impl From<Node<'_>> for serde_json::Value {
    fn from(node: Node<'_>) -> Self {
        match node.kind() {
            Kind::Null => Self::Null,
            Kind::Bool => node.as_bool().into(),
            Kind::Number => node.as_number().map(serde_json::Number::from).into(),
            Kind::String => node.scalar_text().into(),
            Kind::Array => node.children().map(Self::from).collect(),
            Kind::Object => node
                .children()
                .map(|member| (member.key(), Self::from(member)))
                .collect(),
        }
    }
}
