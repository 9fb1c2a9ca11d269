//! Between Python's values and ours.

use std::borrow::Cow;

use json::{Kind, Node, Value};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict, PyInt, PyList, PyString};

/// As `json.loads` would give it. Integers keep all their digits.
pub(crate) fn to_python<'py>(py: Python<'py>, node: Node<'_>) -> PyResult<Bound<'py, PyAny>> {
    if let Some(number) = node.as_number() {
        return match number.as_str().parse::<i64>() {
            Ok(small) => small.into_bound_py_any(py),
            Err(_) if number.is_written_as_integer() => {
                py.get_type::<PyInt>().call1((number.as_str(),))
            }
            Err(_) => number.as_f64().into_bound_py_any(py),
        };
    }
    match node.kind() {
        Kind::Array => PyList::new(
            py,
            node.children()
                .map(|item| to_python(py, item))
                .collect::<PyResult<Vec<_>>>()?,
        )
        .map(Bound::into_any),
        Kind::Object => {
            let members = PyDict::new(py);
            for member in node.children() {
                members.set_item(member.key(), to_python(py, member)?)?;
            }
            Ok(members.into_any())
        }
        Kind::String => node.as_str().into_bound_py_any(py),
        _ => node.as_bool().into_bound_py_any(py),
    }
}

/// Anything that `json.dumps` takes, but for NaN and the infinities.
pub(crate) fn from_python(value: &Bound<'_, PyAny>, error: fn(String) -> PyErr) -> PyResult<Value> {
    let py = value.py();
    let options = [("allow_nan", false), ("ensure_ascii", false)].into_py_dict(py)?;
    let json = py
        .import("json")?
        .call_method("dumps", (value,), Some(&options))
        .map_err(|cause| error(format!("not JSON: {cause}")))?;
    Value::parse_envelope(&text(json.cast()?)?).map_err(|cause| error(format!("not JSON: {cause}")))
}

/// A Python string may hold half a surrogate pair. It is kept as its escape, which the guard then refuses.
#[inline]
pub(crate) fn text<'a>(string: &'a Bound<'_, PyString>) -> PyResult<Cow<'a, str>> {
    string.to_str().map(Cow::Borrowed).or_else(|_| {
        let escaped = string
            .call_method1("encode", ("utf-8", "backslashreplace"))?
            .call_method0("decode")?;
        escaped.extract::<String>().map(Cow::Owned)
    })
}
