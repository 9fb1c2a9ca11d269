//! What a guard says about a reply.

use std::fmt::Write;
use std::ops::Range;
use std::sync::Arc;

use json::{Invalid, Value};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, IntoStaticStr};

use crate::fault::Violation;
use crate::guard_id::GuardId;
use crate::layer::{Layer, LayerStatus, Layers, OnFail};
use crate::limits;
use crate::listing::Listing;
use crate::located::Located;
use crate::wrapper::without_wrapper;

/// The broad kind of a failure. A guard gives the first two; a run adds the others.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    JsonSchema,
    Display,
    IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum FailureType {
    /// The reply does not parse, or does not fit the schema.
    FormatError,
    /// Its evidence, a rule or a claim is at fault.
    RuleError,
    /// It may be used, but is the wrong answer.
    ValueError,
    /// The model or its provider declined to answer.
    Refusal,
    /// The call failed, so there is no reply.
    ExecutionError,
}

/// What kind of thing was judged.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Display, IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum GuardrailType {
    /// A reply, as JSON.
    JsonSchema,
    /// Tool calls.
    Tool,
    /// Nothing: there was no schema and no guard.
    None,
}

/// A guard's verdict on one reply.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct GuardrailResult {
    /// Whether a program may use the reply.
    pub passed: bool,
    /// What kind of thing was judged.
    pub guardrail_type: GuardrailType,
    /// `format_error` or `rule_error`, if the reply is blocked.
    pub failure_type: Option<FailureType>,
    /// The first violation's message.
    pub failure_reason: Option<String>,
    /// The reply's value, if it passed.
    #[serde(default)]
    pub parsed_output: Option<Value>,
    /// The layer that blocked it.
    pub layer: Option<Layer>,
    /// What became of each layer.
    pub layers: Layers,
    /// What the blocking layer found: the first 100.
    pub violations: Vec<Violation>,
    /// How many more it found.
    #[serde(default, skip_serializing_if = "crate::defaults::is_default")]
    pub more_violations: usize,
    /// Findings that do not block: the first 100.
    pub warnings: Vec<Violation>,
    /// How many more there are.
    #[serde(default, skip_serializing_if = "crate::defaults::is_default")]
    pub more_warnings: usize,
    /// The guard that judged.
    pub guard: Arc<GuardId>,
}

impl GuardrailResult {
    #[inline]
    pub(crate) fn new(guard: &Arc<GuardId>, guardrail_type: GuardrailType) -> Self {
        Self {
            passed: true,
            guardrail_type,
            failure_type: None,
            failure_reason: None,
            parsed_output: None,
            layer: None,
            layers: Layers::default(),
            violations: Vec::new(),
            more_violations: 0,
            warnings: Vec::new(),
            more_warnings: 0,
            guard: Arc::clone(guard),
        }
    }

    #[inline]
    pub(crate) fn listing(&mut self, on_fail: OnFail) -> Listing<'_> {
        match on_fail {
            OnFail::Block => Listing::new(&mut self.violations, &mut self.more_violations),
            OnFail::Warn => Listing::new(&mut self.warnings, &mut self.more_warnings),
        }
    }

    /// The part of `reply` that was judged: all of it, unless `unwrap` removed a fence or a reasoning block.
    pub fn judged_text<'r>(&self, reply: &'r str) -> &'r str {
        if self
            .warnings
            .iter()
            .any(|warning| warning.layer == Layer::Parse)
        {
            without_wrapper(reply)
        } else {
            reply
        }
    }

    /// Records that a layer has run, and tells whether the next one may.
    #[inline]
    pub(crate) fn close(&mut self, layer: Layer) -> bool {
        let Some(first) = self.violations.first() else {
            *self.layers.status(layer) = LayerStatus::Passed;
            return true;
        };
        *self.layers.status(layer) = LayerStatus::Failed;
        self.passed = false;
        self.layer = Some(layer);
        self.failure_reason = Some(first.message.clone());
        self.failure_type = Some(if layer <= Layer::Schema {
            FailureType::FormatError
        } else {
            FailureType::RuleError
        });
        false
    }

    /// The passed reply as a Rust type. A blocked reply gives its `failure_reason`.
    pub fn output<T: serde::de::DeserializeOwned>(&self) -> Result<T, Invalid> {
        match &self.parsed_output {
            Some(value) => value.to(),
            None => Err(Invalid::new(
                self.failure_reason
                    .as_deref()
                    .unwrap_or("the reply was not parsed"),
            )),
        }
    }

    /// How many violations and warnings were found, listed or not.
    pub fn finding_count(&self) -> usize {
        self.violations.len() + self.more_violations + self.warnings.len() + self.more_warnings
    }

    /// Whether the reply is blocked, and no rule that it broke forbids a repair.
    pub fn is_repairable(&self) -> bool {
        !self.passed
            && !self.violations.is_empty()
            && self.violations.iter().all(|violation| violation.repair)
    }

    /// What to tell the model so that it mends the reply, if it may be asked to.
    pub fn repair_prompt(&self) -> Option<String> {
        if !self.is_repairable() {
            return None;
        }
        let mut prompt = String::from("Your reply cannot be used:\n");
        for violation in self.violations.iter().take(limits::REPAIR_VIOLATIONS) {
            let _ = writeln!(prompt, "- {}", words::clip_to(&violation.advice(), 1000));
        }
        let unlisted = (self.violations.len() + self.more_violations)
            .saturating_sub(limits::REPAIR_VIOLATIONS);
        if unlisted > 0 {
            let _ = writeln!(prompt, "- and {unlisted} more");
        }
        prompt.push_str(match self.guardrail_type {
            GuardrailType::Tool => "Make the tool calls again with these faults mended, or answer without them.",
            _ => "Send the whole reply again with these faults mended and nothing else changed. Send only the JSON.",
        });
        Some(prompt)
    }

    /// The violations and then the warnings, each with the bytes of `reply` that it is about.
    pub fn marks<'a>(
        &'a self,
        reply: &'a str,
    ) -> impl Iterator<Item = (&'a Violation, Range<usize>)> {
        let located = Located::new(reply);
        self.violations
            .iter()
            .chain(&self.warnings)
            .map(move |violation| (violation, located.bytes_of(violation)))
    }

    /// The verdict for a stream or a store, which holds the reply already: all but `parsed_output`.
    pub fn brief(&self) -> impl Serialize + use<'_> {
        #[derive(Serialize)]
        struct Brief<'a> {
            passed: bool,
            guardrail_type: GuardrailType,
            failure_type: Option<FailureType>,
            failure_reason: &'a Option<String>,
            layer: Option<Layer>,
            layers: Layers,
            violations: &'a [Violation],
            #[serde(skip_serializing_if = "crate::defaults::is_default")]
            more_violations: usize,
            warnings: &'a [Violation],
            #[serde(skip_serializing_if = "crate::defaults::is_default")]
            more_warnings: usize,
            guard: &'a GuardId,
        }
        Brief {
            passed: self.passed,
            guardrail_type: self.guardrail_type,
            failure_type: self.failure_type,
            failure_reason: &self.failure_reason,
            layer: self.layer,
            layers: self.layers,
            violations: &self.violations,
            more_violations: self.more_violations,
            warnings: &self.warnings,
            more_warnings: self.more_warnings,
            guard: &self.guard,
        }
    }
}
