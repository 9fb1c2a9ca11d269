//! The native half of the `replyguard` Python package. It converts values; `guard-core` judges.

mod convert;
mod guard;
mod verdict;

use pyo3::create_exception;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

create_exception!(
    replyguard,
    GuardError,
    PyValueError,
    "A guard or a schema cannot be used. A bad reply is a verdict, never this."
);
create_exception!(
    replyguard,
    DocumentsError,
    PyValueError,
    "The documents are missing, or are not JSON."
);

fn guard_error(cause: impl ToString) -> PyErr {
    GuardError::new_err(cause.to_string())
}

fn documents_error(cause: impl ToString) -> PyErr {
    DocumentsError::new_err(cause.to_string())
}

/// Runs the `replyguard` command, and returns its exit status.
#[pyfunction]
fn run_command(py: Python<'_>, arguments: Vec<std::ffi::OsString>) -> u8 {
    py.detach(|| cli::main(arguments))
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::guard::{Documents, Guard, validate_json_schema};
    #[pymodule_export]
    use super::verdict::GuardrailResult;
    #[pymodule_export]
    use super::{DocumentsError, GuardError, run_command};
}
