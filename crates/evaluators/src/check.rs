//! What every check is given, and what it must do.

use std::fmt;
use std::sync::Arc;

use guard_core::Guard;
use json::Value;

use crate::grade::{Evaluation, Grade, Mark};

/// A reply that its guard let through.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Submission<'a> {
    text: Option<&'a str>,
    /// Its value, if it was parsed.
    pub value: Option<&'a Value>,
    /// Optional keys that an API's schema mode made the model write. `null` was then its only way to leave one out.
    pub forced_keys: &'a [String],
    /// What came of the call that the check asked for.
    pub response: Option<&'a str>,
    /// How long the model's call took, if that is known.
    pub latency_ms: Option<u64>,
    /// What it cost in US dollars, if that is known.
    pub cost: Option<f64>,
}

impl<'a> Submission<'a> {
    /// `text` is what the guard judged, and is `None` if the model gave none.
    pub fn new(text: Option<&'a str>, value: Option<&'a Value>) -> Self {
        Self {
            text,
            value,
            forced_keys: &[],
            response: None,
            latency_ms: None,
            cost: None,
        }
    }

    /// The text that the guard judged.
    pub fn text(&self) -> &'a str {
        self.text.unwrap_or_default()
    }
}

/// One way to tell whether a reply is a good answer.
pub trait Evaluator: fmt::Debug + Send + Sync + 'static {
    /// The same submission must always give the same evaluation.
    fn evaluate(&self, submission: &Submission<'_>) -> Evaluation;

    /// Whether it needs the reply's value. Text that is not JSON is then blocked, and may be repaired.
    fn reads_json(&self) -> bool {
        false
    }

    /// The grade where no reply can be used, so that the figures do not lose sight of what was expected.
    fn unanswered(&self) -> Grade {
        Grade::of(Mark::Wrong(String::new()))
    }
}

/// An evaluator under the id that its results are kept by.
#[derive(Debug, Clone)]
pub struct Check {
    id: Arc<str>,
    evaluator: Arc<dyn Evaluator>,
    /// Whether a reply that fails it still passes, with a warning.
    pub only_warns: bool,
}

impl Check {
    /// The id of the check that compares a reply with the case's `expected`.
    pub const EXPECTED: &str = "expected";

    /// `id` must be unique among a case's checks.
    pub fn new(id: &str, evaluator: impl Evaluator) -> Self {
        Self {
            id: id.into(),
            evaluator: Arc::new(evaluator),
            only_warns: false,
        }
    }

    /// Its id.
    pub fn id(&self) -> &Arc<str> {
        &self.id
    }

    /// See [`Evaluator::reads_json`].
    pub fn reads_json(&self) -> bool {
        self.evaluator.reads_json()
    }

    /// See [`Evaluator::unanswered`].
    pub fn unanswered(&self) -> Grade {
        self.evaluator.unanswered()
    }

    /// Evaluates a reply. Without a text, a check of text fails as a guard would.
    pub fn evaluate(&self, submission: &Submission<'_>) -> Evaluation {
        if submission.text.is_none() && !self.reads_json() {
            return Mark::Wrong(Guard::parse_only(None).failure_reason.unwrap_or_default()).into();
        }
        self.evaluator.evaluate(submission)
    }
}
