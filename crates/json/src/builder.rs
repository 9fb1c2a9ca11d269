//! Puts JSON together, so that nobody has to quote or join it by hand.

use indexmap::IndexMap;
use serde::ser::Error;
use serde::{Serialize, Serializer};
use serde_json::value::{RawValue, to_raw_value};

use crate::error::Invalid;
use crate::value::Value;

/// A JSON object under construction, with its members in order. Builders nest, as members or in lists.
///
/// ```
/// use json::ObjectBuilder;
///
/// let line = ObjectBuilder::new().with("name", "12\" lamp").with_some("note", None::<&str>);
/// let order = ObjectBuilder::new().with("lines", [line]).with_json("total", "1.10").build()?;
/// assert_eq!(order.to_string(), r#"{"lines":[{"name":"12\" lamp"}],"total":1.10}"#);
/// assert!(ObjectBuilder::new().with_json("total", r#"1, "paid": true"#).build().is_err());
/// # Ok::<(), json::Invalid>(())
/// ```
#[derive(Debug, Clone, Default)]
pub struct ObjectBuilder {
    members: IndexMap<String, Box<RawValue>>,
    /// The first member that could not be written. It is reported when the object is.
    failure: Option<Invalid>,
}

impl ObjectBuilder {
    /// An object with no members.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets a member. One that is there already keeps its position.
    #[must_use]
    pub fn with(self, key: &str, value: impl Serialize) -> Self {
        self.with_written(key, to_raw_value(&value))
    }

    /// Sets a member, if there is a value for it.
    #[must_use]
    pub fn with_some(self, key: &str, value: Option<impl Serialize>) -> Self {
        match value {
            Some(value) => self.with(key, value),
            None => self,
        }
    }

    /// Sets a member to a text that is one JSON value, exactly as it is written.
    #[must_use]
    pub fn with_json(self, key: &str, json: &str) -> Self {
        self.with_written(key, RawValue::from_string(json.to_owned()))
    }

    fn with_written(mut self, key: &str, written: serde_json::Result<Box<RawValue>>) -> Self {
        match written {
            Ok(json) => {
                self.members.insert(key.to_owned(), json);
            }
            Err(error) => {
                self.failure.get_or_insert(Invalid::at(key, error));
            }
        }
        self
    }

    /// Whether it has no members.
    pub fn is_empty(&self) -> bool {
        self.members.is_empty() && self.failure.is_none()
    }

    /// The object as JSON text.
    pub fn to_json(&self) -> Result<String, Invalid> {
        serde_json::to_string(self).map_err(Invalid::new)
    }

    /// The object as a value.
    pub fn build(&self) -> Result<Value, Invalid> {
        Value::of(self)
    }
}

impl Serialize for ObjectBuilder {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.failure {
            Some(failure) => Err(S::Error::custom(failure)),
            None => self.members.serialize(serializer),
        }
    }
}
