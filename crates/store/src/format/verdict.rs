//! A verdict on disk. The reply's value is left out, since the reply is kept.

use std::collections::BTreeMap;
use std::sync::Arc;

use guard_core::{
    FailureType, GuardId, GuardrailResult, GuardrailType, Layer, LayerStatus, Layers, Violation,
};
use serde::{Deserialize, Serialize};

use crate::error::{StoreFault, Stored};

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredVerdict {
    pub passed: bool,
    guardrail_type: GuardrailType,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    failure_type: Option<FailureType>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    failure_reason: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    layer: Option<Layer>,
    /// A layer that is absent did not run.
    #[serde(default, skip_serializing_if = "super::is_default")]
    layers: BTreeMap<Layer, LayerStatus>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    violations: Vec<StoredViolation>,
    #[serde(default, skip_serializing_if = "super::is_default")]
    more_violations: usize,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<StoredViolation>,
    #[serde(default, skip_serializing_if = "super::is_default")]
    more_warnings: usize,
    /// Absent if it is the run's own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    guard: Option<Arc<GuardId>>,
}

#[derive(Serialize, Deserialize)]
struct StoredViolation {
    layer: Layer,
    code: String,
    path: String,
    message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    hint: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    line: Option<usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    column: Option<usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    span: Option<[usize; 2]>,
    /// Absent if it is `true`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    repair: Option<bool>,
}

impl StoredVerdict {
    pub(super) fn new(verdict: &GuardrailResult, run_guard: Option<&Arc<GuardId>>) -> Self {
        Self {
            passed: verdict.passed,
            guardrail_type: verdict.guardrail_type,
            failure_type: verdict.failure_type,
            failure_reason: verdict.failure_reason.clone(),
            layer: verdict.layer,
            layers: verdict
                .layers
                .iter()
                .filter(|(_, status)| *status != LayerStatus::NotRun)
                .collect(),
            violations: verdict.violations.iter().cloned().map(Into::into).collect(),
            more_violations: verdict.more_violations,
            warnings: verdict.warnings.iter().cloned().map(Into::into).collect(),
            more_warnings: verdict.more_warnings,
            guard: (run_guard != Some(&verdict.guard)).then(|| Arc::clone(&verdict.guard)),
        }
    }

    pub(super) fn load(self, run_guard: Option<&Arc<GuardId>>) -> Stored<GuardrailResult> {
        let status = |layer| self.layers.get(&layer).copied().unwrap_or_default();
        let layers = Layers {
            parse: status(Layer::Parse),
            schema: status(Layer::Schema),
            evidence: status(Layer::Evidence),
            rules: status(Layer::Rules),
            claims: status(Layer::Claims),
        };
        Ok(GuardrailResult {
            passed: self.passed,
            guardrail_type: self.guardrail_type,
            failure_type: self.failure_type,
            failure_reason: self.failure_reason,
            parsed_output: None,
            layer: self.layer,
            layers,
            violations: self.violations.into_iter().map(Into::into).collect(),
            more_violations: self.more_violations,
            warnings: self.warnings.into_iter().map(Into::into).collect(),
            more_warnings: self.more_warnings,
            guard: self
                .guard
                .or_else(|| run_guard.cloned())
                .ok_or(StoreFault::Missing("a verdict's guard"))?,
        })
    }
}

impl From<Violation> for StoredViolation {
    fn from(violation: Violation) -> Self {
        let Violation {
            layer,
            code,
            path,
            message,
            hint,
            line,
            column,
            span,
            repair,
            kind: _,
        } = violation;
        Self {
            layer,
            code,
            path,
            message,
            hint,
            line,
            column,
            span,
            repair: (!repair).then_some(false),
        }
    }
}

impl From<StoredViolation> for Violation {
    fn from(stored: StoredViolation) -> Self {
        let StoredViolation {
            layer,
            code,
            path,
            message,
            hint,
            line,
            column,
            span,
            repair,
        } = stored;
        Self {
            layer,
            code,
            path,
            message,
            hint,
            line,
            column,
            span,
            repair: repair.unwrap_or(true),
            kind: None,
        }
    }
}
