//! The stages of a guard, and what becomes of each.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter, IntoEnumIterator, IntoStaticStr};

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
#[non_exhaustive]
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

/// What a finding does to the reply.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum OnFail {
    /// It is blocked.
    #[default]
    Block,
    /// It passes with a warning.
    Warn,
}
