//! Shows JSON to Jinja without converting it: only what an expression reads is touched.

use std::fmt;
use std::sync::Arc;

use json::{Kind, Node, ObjectBuilder, Value};
use minijinja::value::{Enumerator, Kwargs, Object, ObjectRepr, ValueKind};
use minijinja::{Error, ErrorKind, Output, State};

/// A node of `owner` as a Jinja value.
pub(crate) fn value(owner: &Value, node: Node<'_>) -> minijinja::Value {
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

/// Values by name, which Jinja sees as a map.
pub trait NamedValues: fmt::Debug + Send + Sync + 'static {
    /// The value with this name.
    fn value(&self, name: &str) -> Option<&Value>;

    /// All names, in order.
    fn names(&self) -> Vec<&str>;
}

#[derive(Debug)]
pub(crate) struct NamedMap<N>(pub N);

impl<N: NamedValues> Object for NamedMap<N> {
    fn get_value(self: &Arc<Self>, key: &minijinja::Value) -> Option<minijinja::Value> {
        self.0
            .value(key.as_str()?)
            .map(|named| value(named, named.node()))
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Values(self.0.names().into_iter().map(Into::into).collect())
    }
}

/// Writes what `{{ … }}` inserts: a string as it is, and anything else as JSON.
pub(crate) fn format(
    out: &mut Output<'_>,
    _: &mut State<'_, '_>,
    value: &minijinja::Value,
) -> Result<(), Error> {
    match value.as_str() {
        Some(text) => Ok(out.write_str(text)?),
        // An inline `if` with no `else`. Strict mode has already refused every other undefined value.
        None if value.is_undefined() => Ok(()),
        None => Ok(out.write_str(&written(value)?.to_string())?),
    }
}

/// Jinja's own `tojson` escapes for HTML, and would round numbers. A model should see the data as it is.
pub(crate) fn to_json(
    value: &minijinja::Value,
    indent: Option<minijinja::Value>,
    options: Kwargs,
) -> Result<String, Error> {
    let indent = indent.or(options.get("indent")?);
    options.assert_all_used()?;
    let json = written(value)?;
    if indent.is_some_and(|indent| indent.is_true()) {
        Ok(format!("{json:#}"))
    } else {
        Ok(json.to_string())
    }
}

fn written(value: &minijinja::Value) -> Result<Value, Error> {
    if let Some(Container(original)) = value.downcast_object_ref() {
        return Ok(original.clone());
    }
    let json = match value.kind() {
        ValueKind::Undefined => return Err(ErrorKind::UndefinedError.into()),
        ValueKind::None => Value::of(&()),
        ValueKind::Bool => Value::of(&value.is_true()),
        // JSON has no number for an infinity.
        ValueKind::Number => {
            Value::parse(&value.to_string()).or_else(|_| Value::string(&value.to_string()))
        }
        ValueKind::Seq | ValueKind::Iterable => {
            let items = value.try_iter()?.map(|item| written(&item));
            Value::of(&items.collect::<Result<Vec<_>, _>>()?)
        }
        ValueKind::Map => {
            let mut object = ObjectBuilder::new();
            for key in value.try_iter()? {
                object = object.with(&key.to_string(), written(&value.get_item(&key)?)?);
            }
            object.build()
        }
        _ => Value::string(&value.to_string()),
    };
    json.map_err(|cause| Error::new(ErrorKind::BadSerialization, cause.to_string()))
}
