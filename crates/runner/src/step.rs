//! An attempt, with what followed from it.

use std::sync::Arc;

use evaluators::{Check, Grade};
use guard_core::{FailureType, GuardrailResult};
use json::Map;

use crate::attempt::Attempt;
use crate::judgement::{CheckResult, Judgement};

/// What tools and checks were asked after an attempt, and said. It is kept, so that none is paid for twice.
#[derive(Debug, Clone, Default)]
pub struct Responses {
    /// The result of each of its tool calls so far, in their order.
    pub tools: Vec<Arc<str>>,
    /// What each check that needed a call was told, by the check's id.
    pub checks: Map<Arc<str>>,
}

/// An attempt with what was said of it.
#[derive(Debug, Clone)]
pub struct Step {
    /// The call.
    pub attempt: Attempt,
    /// What tools and checks said after it.
    pub responses: Responses,
    /// What follows from those two.
    pub judgement: Judgement,
}

impl Step {
    /// An attempt after which no tool or check was called.
    pub fn new(attempt: Attempt, judgement: Judgement) -> Self {
        Self {
            attempt,
            responses: Responses::default(),
            judgement,
        }
    }

    /// The guard's verdict, unless the call failed or was refused.
    pub fn verdict(&self) -> Option<&GuardrailResult> {
        self.judgement.judged().map(|judged| &judged.verdict)
    }

    /// The verdict that blocks the reply.
    pub fn blocked(&self) -> Option<&GuardrailResult> {
        match &self.judgement {
            Judgement::Blocked(judged) => Some(&judged.verdict),
            Judgement::NotJson(_, verdict) => Some(verdict),
            _ => None,
        }
    }

    /// The grade against the case's expected answer.
    pub fn grade(&self) -> Option<&Grade> {
        self.judgement
            .checks()
            .iter()
            .find(|check| &*check.id == Check::EXPECTED)?
            .grade()
    }

    /// Its checks, but for the comparison with the expected answer.
    pub fn other_checks(&self) -> impl Iterator<Item = &CheckResult> {
        self.judgement
            .checks()
            .iter()
            .filter(|check| &*check.id != Check::EXPECTED)
    }

    /// Whether a program may use the reply, right or wrong.
    pub fn is_usable(&self) -> bool {
        matches!(self.judgement, Judgement::Usable(..))
    }

    /// How and why the attempt has not passed. `None` only for a usable reply whose checks were all made, and let it pass.
    pub fn failure(&self) -> Option<(FailureType, String)> {
        let blocked = |verdict: &GuardrailResult| {
            let reason = verdict
                .failure_reason
                .as_deref()
                .unwrap_or("The guard blocked the reply");
            (
                verdict.failure_type.unwrap_or(FailureType::FormatError),
                reason.to_owned(),
            )
        };
        Some(match &self.judgement {
            Judgement::CallFailed => (
                FailureType::ExecutionError,
                "Agent execution error".to_owned(),
            ),
            Judgement::Refused => (FailureType::Refusal, self.attempt.refusal_reason()),
            Judgement::Blocked(judged) => blocked(&judged.verdict),
            Judgement::NotJson(_, verdict) => blocked(verdict),
            Judgement::CallsTools(_) => (
                FailureType::RuleError,
                "The model called tools, and has given no answer".to_owned(),
            ),
            Judgement::Usable(_, checks) => return check_failure(checks),
        })
    }
}

/// A reply that one check fails has failed, whatever became of the others. It is often the bad reply that breaks a check.
fn check_failure(checks: &[CheckResult]) -> Option<(FailureType, String)> {
    if let Some(reason) = checks.iter().find_map(CheckResult::failure_reason) {
        return Some((FailureType::ValueError, reason.to_owned()));
    }
    let unmade = checks.iter().find(|check| check.grade().is_none())?;
    let reason = match unmade.error() {
        Some(cause) => format!("The check '{}' could not be made: {cause}", unmade.id),
        None => format!("The check '{}' has not been made", unmade.id),
    };
    Some((FailureType::ExecutionError, reason))
}
