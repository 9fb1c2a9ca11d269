//! `Guard` and `Documents`.

use std::borrow::Cow;
use std::path::PathBuf;

use chat::ToolCall;
use guard_core::SavedGuard;
use json::Value;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyString, PyTuple, PyType};

use crate::convert::{from_python, text, to_python};
use crate::verdict::GuardrailResult;
use crate::{documents_error, guard_error};

/// Fewer bytes than this are judged faster than a thread starts.
const BYTES_FOR_A_THREAD: usize = 256 << 10;

/// Documents, prepared once for many checks.
#[pyclass(frozen, module = "replyguard")]
pub(crate) struct Documents(guard_core::Documents);

#[pymethods]
impl Documents {
    #[new]
    fn new(documents: &Bound<'_, PyAny>) -> PyResult<Self> {
        prepared(Some(documents)).map(Self)
    }

    fn __reduce__<'py>(
        &self,
        py: Python<'py>,
    ) -> PyResult<(Bound<'py, PyType>, (Bound<'py, PyAny>,))> {
        Ok((
            py.get_type::<Self>(),
            (to_python(
                py,
                Value::of(&self.0).map_err(documents_error)?.node(),
            )?,),
        ))
    }
}

#[inline]
fn prepared(documents: Option<&Bound<'_, PyAny>>) -> PyResult<guard_core::Documents> {
    match documents
        .filter(|given| !given.is_none())
        .map(|given| (given, given.cast::<Documents>()))
    {
        None => Ok(guard_core::Documents::new()),
        Some((_, Ok(ready))) => Ok(ready.get().0.clone()),
        Some((given, _)) => {
            guard_core::Documents::from_object(&from_python(given, documents_error)?)
                .map_err(documents_error)
        }
    }
}

/// Decides whether a reply may be used. Threads can share one, and it pickles whole.
#[pyclass(frozen, module = "replyguard")]
pub(crate) struct Guard(guard_core::Guard);

#[pymethods]
impl Guard {
    /// Loads a built-in guard such as `insight@2`, or a guard file.
    #[staticmethod]
    fn load(name_or_path: PathBuf) -> PyResult<Self> {
        guard_core::Guard::load(name_or_path)
            .map(Self)
            .map_err(guard_error)
    }

    /// A guard for a JSON Schema, a shorthand schema, or a pydantic class.
    #[staticmethod]
    #[pyo3(signature = (schema, *, ignore_validators = false))]
    fn from_schema(schema: &Bound<'_, PyAny>, ignore_validators: bool) -> PyResult<Self> {
        let of_class = |class| {
            schema
                .py()
                .import("replyguard._pydantic")?
                .call_method1("schema_of", (class, ignore_validators))
        };
        let schema = schema
            .cast::<PyType>()
            .map_or_else(|_| Ok(schema.clone()), of_class)?;
        guard_core::Guard::from_schema(&from_python(&schema, guard_error)?)
            .map(Self)
            .map_err(guard_error)
    }

    /// Builds a pickled guard again, from the JSON text of its definition.
    #[staticmethod]
    #[pyo3(signature = (json, fingerprint = None, known_documents = None))]
    fn from_definition(
        json: &str,
        fingerprint: Option<String>,
        known_documents: Option<Vec<String>>,
    ) -> PyResult<Self> {
        let definition = Value::parse_envelope(json).map_err(guard_error)?;
        let saved = SavedGuard {
            definition,
            fingerprint,
            known_documents,
        };
        saved.restore().map(Self).map_err(guard_error)
    }

    #[getter]
    fn name(&self) -> &str {
        &self.0.id().name
    }

    #[getter]
    fn version(&self) -> u32 {
        self.0.id().version
    }

    #[getter]
    fn fingerprint(&self) -> &str {
        &self.0.id().fingerprint
    }

    /// The schema as one standard document, for a prompt or an API.
    #[getter]
    fn schema<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        self.0
            .schema()
            .map(|schema| to_python(py, schema.node()))
            .transpose()
    }

    /// Judges one reply, and the tool calls that came with it.
    #[pyo3(signature = (reply, documents = None, *, tool_calls = None))]
    fn check(
        &self,
        reply: Option<&Bound<'_, PyString>>,
        documents: Option<&Bound<'_, PyAny>>,
        tool_calls: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<GuardrailResult> {
        let calls = tool_calls
            .map(|calls| from_python(calls, PyTypeError::new_err))
            .transpose()?;
        let calls = calls
            .as_ref()
            .map(|calls| ToolCall::read_list(calls.node().source()))
            .transpose()
            .map_err(|cause| PyTypeError::new_err(format!("tool_calls: {cause}")))?;
        let verdict = self.0.check_message(
            reply.map(text).transpose()?.as_deref(),
            &calls.unwrap_or_default(),
            &[],
            &prepared(documents)?,
        );
        verdict.map(GuardrailResult).map_err(documents_error)
    }

    /// Judges many replies on all cores, with the GIL released. `documents` serve all, or are a list with one for each.
    #[pyo3(signature = (replies, documents = None))]
    fn check_many(
        &self,
        py: Python<'_>,
        replies: &Bound<'_, PyAny>,
        documents: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<Vec<GuardrailResult>> {
        if replies.is_instance_of::<PyString>() {
            return Err(PyTypeError::new_err(
                "check_many takes many replies; for one, use check",
            ));
        }
        let strings = replies
            .try_iter()?
            .map(|reply| Ok(reply?.extract::<Option<Bound<'_, PyString>>>()?))
            .collect::<PyResult<Vec<_>>>()?;
        let all_documents = match documents
            .filter(|given| given.is_instance_of::<PyList>() || given.is_instance_of::<PyTuple>())
        {
            Some(each) if each.len()? != strings.len() => {
                return Err(documents_error(format!(
                    "there are {} replies, but {} sets of documents",
                    strings.len(),
                    each.len()?
                )));
            }
            Some(each) => each
                .try_iter()?
                .map(|own| prepared(Some(&own?)))
                .collect::<PyResult<_>>()?,
            None => vec![prepared(documents)?],
        };
        let texts = strings
            .iter()
            .map(|reply| reply.as_ref().map(text).transpose());
        let work = texts
            .zip(all_documents.iter().cycle())
            .map(|(reply, documents)| Ok((reply?, documents)))
            .collect::<PyResult<Vec<_>>>()?;
        py.detach(|| self.on_all_cores(&work))
    }

    fn __reduce__<'py>(
        &self,
        py: Python<'py>,
    ) -> PyResult<(Bound<'py, PyAny>, Bound<'py, PyTuple>)> {
        let saved = SavedGuard::of(&self.0).map_err(guard_error)?;
        let arguments = (
            saved.definition.to_string(),
            saved.fingerprint,
            saved.known_documents,
        );
        Ok((
            py.import("replyguard")?.getattr("_restore_guard")?,
            arguments.into_pyobject(py)?,
        ))
    }

    fn __repr__(&self) -> String {
        format!("<Guard {} {}>", self.0.id(), self.0.id().fingerprint)
    }
}

type Work<'a> = (Option<Cow<'a, str>>, &'a guard_core::Documents);

impl Guard {
    /// Threads are started for each call, since a pool would not survive the fork of a worker process.
    fn on_all_cores(&self, work: &[Work<'_>]) -> PyResult<Vec<GuardrailResult>> {
        let judge = |part: &[Work<'_>]| {
            part.iter()
                .map(|(reply, documents)| {
                    self.0
                        .check(reply.as_deref(), documents)
                        .map(GuardrailResult)
                })
                .collect::<Result<Vec<_>, _>>()
        };
        let bytes: usize = work
            .iter()
            .map(|(reply, _)| reply.as_ref().map_or(0, |reply| reply.len()) + 100)
            .sum();
        let threads = if bytes < BYTES_FOR_A_THREAD {
            1
        } else {
            std::thread::available_parallelism()
                .map_or(1, usize::from)
                .min(1 + bytes / BYTES_FOR_A_THREAD)
        };
        let mut parts = work.chunks(work.len().div_ceil(threads).max(1));
        std::thread::scope(|scope| {
            let own = parts.next().unwrap_or_default();
            let others: Vec<_> = parts.map(|part| scope.spawn(move || judge(part))).collect();
            let mut verdicts = judge(own)?;
            for other in others {
                verdicts.extend(
                    other
                        .join()
                        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))?,
                );
            }
            Ok(verdicts)
        })
        .map_err(|missing: guard_core::MissingDocuments| documents_error(missing))
    }
}

/// Judges a reply by a JSON Schema, a shorthand schema or a pydantic class. With no schema, anything passes.
#[pyfunction]
#[pyo3(signature = (actual, schema))]
pub(crate) fn validate_json_schema(
    actual: Option<&Bound<'_, PyString>>,
    schema: Option<&Bound<'_, PyAny>>,
) -> PyResult<GuardrailResult> {
    schema
        .map_or_else(
            || Ok(Guard(guard_core::Guard::none())),
            |schema| Guard::from_schema(schema, false),
        )?
        .check(actual, None, None)
}
