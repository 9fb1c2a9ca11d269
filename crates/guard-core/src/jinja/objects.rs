//! Shows JSON to Jinja without converting it: only what an expression reads is touched.

use std::fmt;
use std::sync::Arc;

use itertools::Itertools;
use json::{Kind, Node, Value, quote};
use minijinja::value::{Enumerator, Kwargs, Object, ObjectRepr, ValueKind};
use minijinja::{Error, ErrorKind, Output, State};

use crate::Documents;

/// A node of `owner` as a Jinja value.
pub fn value(owner: &Value, node: Node<'_>) -> minijinja::Value {
    if let Some(number) = node.as_number() {
        return match number.is_written_as_integer().then(|| number.as_i128()) {
            None => number.as_f64().into(),
            Some(Some(whole)) => i64::try_from(whole).map_or_else(|_| whole.into(), Into::into),
            // Too long for Jinja's integers. As text it still compares exactly, and arithmetic on it is an error.
            Some(None) => number.as_str().into(),
        };
    }
    match node.kind() {
        Kind::Array | Kind::Object => minijinja::Value::from_object(Container(owner.part(node))),
        Kind::String => node.as_str().into(),
        _ => node.as_bool().into(),
    }
}

/// Documents as a Jinja map.
pub fn documents(documents: &Documents) -> minijinja::Value {
    minijinja::Value::from_object(DocumentMap(documents.clone()))
}

#[derive(Debug)]
struct Container(Value);

impl Object for Container {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        if self.0.node().kind() == Kind::Array {
            ObjectRepr::Seq
        } else {
            ObjectRepr::Map
        }
    }

    fn get_value(self: &Arc<Self>, key: &minijinja::Value) -> Option<minijinja::Value> {
        match key.as_str() {
            Some(key) => self.get_value_by_str(key),
            None => Some(value(&self.0, self.0.node().item(key.as_i64()?)?)),
        }
    }

    fn get_value_by_str(self: &Arc<Self>, key: &str) -> Option<minijinja::Value> {
        Some(value(&self.0, self.0.node().get(key)?))
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        match self.0.node() {
            list if list.kind() == Kind::Array => Enumerator::Seq(list.child_count()),
            object => Enumerator::Values(
                object
                    .children()
                    .map(|member| member.key().into())
                    .collect(),
            ),
        }
    }

    fn enumerator_len(self: &Arc<Self>) -> Option<usize> {
        Some(self.0.node().child_count())
    }

    fn render(self: &Arc<Self>, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}", self.0)
    }
}

#[derive(Debug)]
struct DocumentMap(Documents);

impl Object for DocumentMap {
    fn get_value(self: &Arc<Self>, key: &minijinja::Value) -> Option<minijinja::Value> {
        self.0
            .get(key.as_str()?)
            .map(|document| value(document, document.node()))
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Values(self.0.iter().map(|(name, _)| name.into()).collect())
    }
}

/// Writes what `{{ … }}` inserts: a string as it is, and anything else as JSON.
pub(super) fn format(
    out: &mut Output<'_>,
    _: &mut State<'_, '_>,
    value: &minijinja::Value,
) -> Result<(), Error> {
    match value.as_str() {
        Some(text) => Ok(out.write_str(text)?),
        // An inline `if` with no `else`. Strict mode has already refused every other undefined value.
        None if value.is_undefined() => Ok(()),
        None => Ok(out.write_str(&json(value)?)?),
    }
}

/// Jinja's own `tojson` escapes for HTML, and would round numbers. A model should see the data as it is.
pub(super) fn to_json(
    value: &minijinja::Value,
    indent: Option<minijinja::Value>,
    options: Kwargs,
) -> Result<String, Error> {
    let indent = indent.or(options.get("indent")?);
    options.assert_all_used()?;
    let compact = json(value)?;
    match indent
        .filter(minijinja::Value::is_true)
        .and_then(|_| Value::parse_envelope(&compact).ok())
    {
        Some(parsed) => Ok(format!("{parsed:#}")),
        None => Ok(compact),
    }
}

fn json(value: &minijinja::Value) -> Result<String, Error> {
    if let Some(Container(original)) = value.downcast_object_ref() {
        return Ok(original.to_string());
    }
    Ok(match value.kind() {
        ValueKind::Undefined => return Err(ErrorKind::UndefinedError.into()),
        ValueKind::None => "null".to_owned(),
        ValueKind::Bool => value.is_true().to_string(),
        ValueKind::Number => value.to_string(),
        ValueKind::Seq | ValueKind::Iterable => {
            format!(
                "[{}]",
                value
                    .try_iter()?
                    .map(|item| json(&item))
                    .process_results(|mut items| items.join(","))?
            )
        }
        ValueKind::Map => {
            let member = |key: minijinja::Value| {
                Ok::<_, Error>(format!(
                    "{}:{}",
                    quote(&key.to_string()),
                    json(&value.get_item(&key)?)?
                ))
            };
            format!(
                "{{{}}}",
                value
                    .try_iter()?
                    .map(member)
                    .process_results(|mut members| members.join(","))?
            )
        }
        _ => quote(&value.to_string()),
    })
}
