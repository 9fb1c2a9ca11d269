//! `GuardrailResult`. Its fields become Python values only when they are read.

use json::Value;
use pyo3::prelude::*;

use crate::convert::to_python;
use crate::guard_error;

/// A guard's verdict on one reply. It is true if the reply passed.
#[pyclass(frozen, module = "replyguard")]
pub(crate) struct GuardrailResult(pub guard_core::GuardrailResult);

fn converted<'py>(py: Python<'py>, part: &impl serde::Serialize) -> PyResult<Bound<'py, PyAny>> {
    to_python(py, Value::of(part).map_err(guard_error)?.node())
}

#[pymethods]
impl GuardrailResult {
    /// Reads what `to_json` writes.
    #[new]
    fn new(json: &str) -> PyResult<Self> {
        Value::parse_envelope(json)
            .map_err(guard_error)?
            .to()
            .map(Self)
            .map_err(guard_error)
    }

    #[getter]
    fn passed(&self) -> bool {
        self.0.passed
    }

    #[getter]
    fn guardrail_type(&self) -> &'static str {
        self.0.guardrail_type.into()
    }

    #[getter]
    fn failure_type(&self) -> Option<&'static str> {
        self.0.failure_type.map(Into::into)
    }

    #[getter]
    fn failure_reason(&self) -> Option<&str> {
        self.0.failure_reason.as_deref()
    }

    #[getter]
    fn parsed_output<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        self.0
            .parsed_output
            .as_ref()
            .map(|value| to_python(py, value.node()))
            .transpose()
    }

    #[getter]
    fn layer(&self) -> Option<&'static str> {
        self.0.layer.map(Into::into)
    }

    #[getter]
    fn layers<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        converted(py, &self.0.layers)
    }

    #[getter]
    fn violations<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        converted(py, &self.0.violations)
    }

    #[getter]
    fn more_violations(&self) -> usize {
        self.0.more_violations
    }

    #[getter]
    fn more_warnings(&self) -> usize {
        self.0.more_warnings
    }

    #[getter]
    fn warnings<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        converted(py, &self.0.warnings)
    }

    #[getter]
    fn guard<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        converted(py, &self.0.guard)
    }

    /// What to tell the model so that it mends the reply; `None` if it passed, or a rule forbids repair.
    #[getter]
    fn repair_prompt(&self) -> Option<String> {
        self.0.repair_prompt()
    }

    /// The verdict as `replyguard check --json` gives it.
    fn to_dict<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        converted(py, &self.0)
    }

    /// The same, as JSON text.
    fn to_json(&self) -> PyResult<String> {
        Ok(Value::of(&self.0).map_err(guard_error)?.to_string())
    }

    fn __getnewargs__(&self) -> PyResult<(String,)> {
        Ok((self.to_json()?,))
    }

    fn __bool__(&self) -> bool {
        self.0.passed
    }

    fn __repr__(&self) -> String {
        match (self.0.layer, &self.0.failure_reason) {
            (Some(layer), Some(reason)) => {
                format!("<GuardrailResult blocked by {layer}: {reason:?}>")
            }
            _ => "<GuardrailResult passed>".to_owned(),
        }
    }
}
