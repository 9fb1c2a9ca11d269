//! What a guard says about a reply.

use std::fmt::{self, Write};
use std::ops::Range;
use std::sync::Arc;

use json::{Invalid, JsonPath, Location, Value};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter, IntoEnumIterator, IntoStaticStr};

use crate::definition::OnFail;
use crate::listing::Listing;
use crate::{FaultKind, limits, parse};

/// A stage of the guard. They run in this order and stop after the first that fails.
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
    EnumIter,
    IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Layer {
    /// The reply is exactly one JSON value.
    Parse,
    /// It fits the JSON Schema.
    Schema,
    /// Each citation points at something that exists.
    Evidence,
    /// It obeys the cross-field rules.
    Rules,
    /// The numbers and dates in its sentences come from the documents.
    Claims,
}

/// What became of one layer.
#[derive(
    Debug,
    Clone,
    Copy,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    JsonSchema,
    Display,
    IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum LayerStatus {
    /// It ran and blocked nothing. It may have warned.
    Passed,
    /// It blocked the reply.
    Failed,
    /// The guard has no such layer, or an earlier one failed.
    #[default]
    NotRun,
}

/// What became of each layer.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[allow(missing_docs, reason = "one field for each `Layer`")]
pub struct Layers {
    pub parse: LayerStatus,
    pub schema: LayerStatus,
    pub evidence: LayerStatus,
    pub rules: LayerStatus,
    pub claims: LayerStatus,
}

impl Layers {
    /// Each layer with its status, in order.
    pub fn iter(mut self) -> impl Iterator<Item = (Layer, LayerStatus)> {
        Layer::iter().map(move |layer| (layer, *self.status(layer)))
    }

    #[inline]
    pub(crate) fn status(&mut self, layer: Layer) -> &mut LayerStatus {
        match layer {
            Layer::Parse => &mut self.parse,
            Layer::Schema => &mut self.schema,
            Layer::Evidence => &mut self.evidence,
            Layer::Rules => &mut self.rules,
            Layer::Claims => &mut self.claims,
        }
    }
}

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
pub enum GuardrailType {
    /// A reply, as JSON.
    JsonSchema,
    /// Tool calls.
    Tool,
    /// Nothing: there was no schema and no guard.
    None,
}

/// Which guard made a verdict.
#[derive(
    Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
pub struct GuardId {
    /// The guard's name; `schema` for a bare schema.
    pub name: String,
    /// The version that its author gave it.
    pub version: u32,
    /// A hash of everything that decides a verdict.
    pub fingerprint: String,
}

/// `name@version`.
impl fmt::Display for GuardId {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}@{}", self.name, self.version)
    }
}

/// One thing that is wrong with a reply.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Violation {
    /// The layer that found it.
    pub layer: Layer,
    /// What programs match on: a fixed code, a schema keyword, or a rule's id.
    pub code: String,
    /// Where it is in the reply, as JSONPath.
    pub path: String,
    /// What is wrong.
    pub message: String,
    /// How to mend it.
    pub hint: Option<String>,
    /// For a parse violation, its line, from 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
    /// For a parse violation, its column in characters, from 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub column: Option<usize>,
    /// For a claim, its start and end in code points of the string at `path`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub span: Option<[usize; 2]>,
    /// `false` if the rule forbids asking the model to mend this.
    #[serde(
        default = "crate::definition::yes",
        skip_serializing_if = "Clone::clone"
    )]
    pub repair: bool,
    /// The entry of the catalogue that worded it. It is not stored.
    #[serde(skip)]
    pub kind: Option<FaultKind>,
}

impl Violation {
    /// The message, and the hint after it.
    pub fn advice(&self) -> String {
        match &self.hint {
            Some(hint) => format!("{}. {hint}", self.message.trim_end_matches('.')),
            None => self.message.clone(),
        }
    }

    /// The path as steps.
    pub fn location(&self) -> Location {
        JsonPath::location(&self.path).unwrap_or_default()
    }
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
    #[serde(default, skip_serializing_if = "is_zero")]
    pub more_violations: usize,
    /// Findings that do not block: the first 100.
    pub warnings: Vec<Violation>,
    /// How many more there are.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub more_warnings: usize,
    /// The guard that judged.
    pub guard: Arc<GuardId>,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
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
            parse::without_wrapper(reply)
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
        let located = parse::Located::new(reply);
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
            #[serde(skip_serializing_if = "is_zero")]
            more_violations: usize,
            warnings: &'a [Violation],
            #[serde(skip_serializing_if = "is_zero")]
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
