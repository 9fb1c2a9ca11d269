//! What was decided about one attempt. A pass is one of these states, and never the lack of a complaint.

use std::sync::Arc;

use evaluators::{Evaluation, Grade};
use guard_core::GuardrailResult;

use crate::attempt::Attempt;

/// A guard's verdict, with the text that it is about.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Judged {
    /// What the guard said.
    pub verdict: GuardrailResult,
    /// The reply, less a wrapper that the guard forgave. Checks and callers get this text and no other.
    pub text: Option<Arc<str>>,
}

/// What has come of one of a case's checks.
#[derive(Debug, Clone)]
pub struct CheckResult {
    /// The check's id.
    pub id: Arc<str>,
    /// Its grade, the call that it still waits for, or why it broke.
    pub evaluation: Evaluation,
    /// Whether a reply that fails it still passes.
    pub only_warns: bool,
}

/// What was decided about one attempt.
#[derive(Debug, Clone)]
pub enum Judgement {
    /// There is no reply.
    CallFailed,
    /// The model or its provider declined to answer.
    Refused,
    /// The guard said no.
    Blocked(Judged),
    /// The guard does not ask for JSON, but a check does, and the `parse` layer's verdict on the text is this.
    NotJson(Judged, Box<GuardrailResult>),
    /// The guard allows its tool calls, and the model is to go on from their results.
    CallsTools(Judged),
    /// A program may use the reply. Whether it is a good answer is for the checks to say.
    Usable(Judged, Vec<CheckResult>),
}

impl Judged {
    /// `verdict` is on this attempt's reply.
    pub fn new(attempt: &Attempt, verdict: GuardrailResult) -> Self {
        let text = attempt
            .reply
            .as_ref()
            .map(|reply| match verdict.judged_text(reply) {
                whole if whole.len() == reply.len() => Arc::clone(reply),
                part => part.into(),
            });
        Self { verdict, text }
    }

    /// A verdict that was stored or exported may have been edited, so all of it has to say so.
    pub(crate) fn is_allowed(&self) -> bool {
        let GuardrailResult {
            passed,
            violations,
            failure_type,
            layer,
            ..
        } = &self.verdict;
        *passed && violations.is_empty() && failure_type.is_none() && layer.is_none()
    }
}

impl CheckResult {
    /// Its grade, once it is made.
    pub fn grade(&self) -> Option<&Grade> {
        match &self.evaluation {
            Evaluation::Graded(grade) => Some(grade),
            Evaluation::Asks(_) | Evaluation::Broken(_) => None,
        }
    }

    /// Why it could not be made, if it broke.
    pub fn error(&self) -> Option<&str> {
        match &self.evaluation {
            Evaluation::Broken(cause) => Some(cause),
            _ => None,
        }
    }

    /// Whether it waits for a call.
    pub fn is_due(&self) -> bool {
        matches!(self.evaluation, Evaluation::Asks(_))
    }

    /// Why the reply fails, if this check makes it.
    pub fn failure_reason(&self) -> Option<&str> {
        self.grade()?.failure_reason().filter(|_| !self.only_warns)
    }
}

impl Judgement {
    /// The judgement of an attempt that has nothing to judge.
    pub fn without_reply(attempt: &Attempt) -> Option<Self> {
        if attempt.error.is_some() {
            Some(Self::CallFailed)
        } else if attempt.is_refusal() {
            Some(Self::Refused)
        } else {
            None
        }
    }

    /// The judgement that follows from a verdict and checks that were made elsewhere.
    pub fn from_verdict(
        attempt: &Attempt,
        verdict: GuardrailResult,
        checks: Vec<CheckResult>,
    ) -> Self {
        if let Some(judgement) = Self::without_reply(attempt) {
            return judgement;
        }
        let judged = Judged::new(attempt, verdict);
        if judged.is_allowed() {
            Self::Usable(judged, checks)
        } else {
            Self::Blocked(judged)
        }
    }

    /// What the guard said and of which text, if it ran.
    pub fn judged(&self) -> Option<&Judged> {
        match self {
            Self::CallFailed | Self::Refused => None,
            Self::Blocked(judged)
            | Self::NotJson(judged, _)
            | Self::CallsTools(judged)
            | Self::Usable(judged, _) => Some(judged),
        }
    }

    /// The results of the checks. Only a usable reply has any.
    pub fn checks(&self) -> &[CheckResult] {
        match self {
            Self::Usable(_, checks) => checks,
            _ => &[],
        }
    }
}
