//! A history on disk, without its attempts.

use std::sync::Arc;

use guard_core::GuardId;
use json::Map;
use runner::{Attempt, History, Judged, Judgement, Purpose, Responses, Step};
use serde::{Deserialize, Serialize};

use super::attempt::{StoredAttempt, StoredText};
use super::check::StoredCheck;
use super::verdict::StoredVerdict;
use crate::blobs::{Blobs, NewBlobs};
use crate::error::{StoreFault, Stored};

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredHistory {
    #[serde(default, skip_serializing_if = "super::is_default")]
    pub repairs_allowed: u32,
    #[serde(default, skip_serializing_if = "super::is_default")]
    pub tool_rounds_allowed: u32,
    #[serde(default, skip_serializing_if = "super::is_default")]
    pub repair_not_tried: bool,
    pub steps: Vec<StoredStep>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredStep {
    #[serde(default, skip_serializing_if = "super::is_default")]
    pub purpose: StoredPurpose,
    pub judgement: StoredJudgement,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tool_results: Vec<StoredText>,
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub check_responses: Map<Arc<str>>,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum StoredPurpose {
    #[default]
    First,
    RepairOf(usize),
    AfterToolsOf(usize),
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum StoredJudgement {
    CallFailed,
    Refused,
    Blocked(StoredVerdict),
    NotJson(StoredVerdict, Box<StoredVerdict>),
    CallsTools(StoredVerdict),
    Usable(StoredVerdict, Vec<StoredCheck>),
}

impl StoredHistory {
    pub(crate) fn new(
        history: &History,
        run_guard: Option<&Arc<GuardId>>,
        blobs: &mut NewBlobs,
    ) -> Self {
        let mut steps = Vec::new();
        for Step {
            attempt,
            responses,
            judgement,
        } in &history.steps
        {
            steps.push(StoredStep {
                purpose: match attempt.purpose {
                    Purpose::First => StoredPurpose::First,
                    Purpose::RepairOf(position) => StoredPurpose::RepairOf(position),
                    Purpose::AfterToolsOf(position) => StoredPurpose::AfterToolsOf(position),
                },
                judgement: StoredJudgement::new(judgement, run_guard),
                tool_results: responses
                    .tools
                    .iter()
                    .map(|text| StoredText::new(text, blobs))
                    .collect(),
                check_responses: responses.checks.clone(),
            });
        }
        Self {
            repairs_allowed: history.repairs_allowed,
            tool_rounds_allowed: history.tool_rounds_allowed,
            repair_not_tried: history.repair_not_tried,
            steps,
        }
    }

    /// There is one of `attempts` for each step.
    pub(crate) fn load(
        self,
        attempts: Vec<StoredAttempt>,
        run_guard: Option<&Arc<GuardId>>,
        blobs: &Blobs<'_>,
    ) -> Stored<History> {
        if attempts.len() != self.steps.len() {
            return Err(StoreFault::Missing("an attempt"));
        }
        let mut steps = Vec::new();
        for (step, attempt) in self.steps.into_iter().zip(attempts) {
            let purpose = match step.purpose {
                StoredPurpose::First => Purpose::First,
                StoredPurpose::RepairOf(position) => Purpose::RepairOf(position),
                StoredPurpose::AfterToolsOf(position) => Purpose::AfterToolsOf(position),
            };
            let attempt = attempt.load(purpose, blobs)?;
            let tools = step
                .tool_results
                .into_iter()
                .map(|text| text.load(blobs))
                .collect::<Stored<_>>()?;
            steps.push(Step {
                judgement: step.judgement.load(&attempt, run_guard)?,
                responses: Responses {
                    tools,
                    checks: step.check_responses,
                },
                attempt,
            });
        }
        Ok(History {
            steps,
            repairs_allowed: self.repairs_allowed,
            tool_rounds_allowed: self.tool_rounds_allowed,
            repair_not_tried: self.repair_not_tried,
        })
    }
}

impl StoredJudgement {
    fn new(judgement: &Judgement, run_guard: Option<&Arc<GuardId>>) -> Self {
        let stored = |verdict| StoredVerdict::new(verdict, run_guard);
        match judgement {
            Judgement::CallFailed => Self::CallFailed,
            Judgement::Refused => Self::Refused,
            Judgement::Blocked(judged) => Self::Blocked(stored(&judged.verdict)),
            Judgement::NotJson(judged, parsed) => {
                Self::NotJson(stored(&judged.verdict), Box::new(stored(parsed)))
            }
            Judgement::CallsTools(judged) => Self::CallsTools(stored(&judged.verdict)),
            Judgement::Usable(judged, checks) => Self::Usable(
                stored(&judged.verdict),
                checks.iter().map(StoredCheck::new).collect(),
            ),
        }
    }

    fn load(self, attempt: &Attempt, run_guard: Option<&Arc<GuardId>>) -> Stored<Judgement> {
        let judged = |verdict: StoredVerdict| {
            verdict
                .load(run_guard)
                .map(|verdict| Judged::new(attempt, verdict))
        };
        Ok(match self {
            Self::CallFailed => Judgement::CallFailed,
            Self::Refused => Judgement::Refused,
            Self::Blocked(verdict) => Judgement::Blocked(judged(verdict)?),
            Self::NotJson(verdict, parsed) => {
                Judgement::NotJson(judged(verdict)?, Box::new(parsed.load(run_guard)?))
            }
            Self::CallsTools(verdict) => Judgement::CallsTools(judged(verdict)?),
            Self::Usable(verdict, checks) => {
                let checks = checks
                    .into_iter()
                    .map(StoredCheck::load)
                    .collect::<Stored<_>>()?;
                Judgement::from_verdict(attempt, verdict.load(run_guard)?, checks)
            }
        })
    }
}
