//! Why a template or an expression could not be evaluated.

use minijinja::{Error, ErrorKind};

/// How many steps one evaluation may take.
pub const MOST_STEPS: u64 = 5_000_000;

/// A template or an expression that failed on its data.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{cause}")]
pub struct EvaluationError {
    cause: String,
    kind: ErrorKind,
    position: String,
}

impl EvaluationError {
    pub(crate) fn new(error: &Error) -> Self {
        let mut position = format!("line {}", error.line().unwrap_or(1));
        if let Some(text) = error
            .range()
            .and_then(|range| error.template_source()?.get(range))
        {
            position += &format!(", at '{text}'");
        }
        Self {
            cause: cause(error),
            kind: error.kind(),
            position,
        }
    }

    /// The error of an evaluation for which no step is left.
    pub fn out_of_steps() -> Self {
        Self::new(&ErrorKind::OutOfFuel.into())
    }

    /// Whether it took more than [`MOST_STEPS`].
    pub fn is_out_of_steps(&self) -> bool {
        self.kind == ErrorKind::OutOfFuel
    }

    /// Whether it read something that is not there.
    pub fn is_undefined(&self) -> bool {
        self.kind == ErrorKind::UndefinedError
    }

    /// The line, and the text at fault.
    pub fn position(&self) -> &str {
        &self.position
    }
}

/// An error in words, without minijinja's position.
pub(crate) fn cause(error: &Error) -> String {
    match (error.kind(), error.detail()) {
        (ErrorKind::InvalidOperation, Some(detail)) => words::clip_to(detail, 200).into(),
        (ErrorKind::OutOfFuel, _) => {
            format!("it takes more than the limit of {} steps", MOST_STEPS)
        }
        (kind, Some(detail)) => format!("{kind}: {}", words::clip_to(detail, 200)),
        (ErrorKind::UndefinedError, None) => "it reads a key or item that is not there".to_owned(),
        (kind, None) => kind.to_string(),
    }
}
