//! The insight reply: what a model writes about a week of wearable data.
//!
//! These types only describe the reply; `guard-core` judges it. Their doc comments become the schema's
//! descriptions, so a model reads them too, and a change to one changes the built-in guards' fingerprints.
//!
//! ```
//! let reply: schema_model::InsightReply = serde_json::from_str(r#"{"insights": []}"#)?;
//! assert!(reply.insights.is_empty());
//! # Ok::<(), serde_json::Error>(())
//! ```

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Insights about one week of wearable data.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct InsightReply {
    /// One entry for each finding.
    pub insights: Vec<Insight>,
}

/// One finding, with the evidence for it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Insight {
    /// What the data shows.
    pub observation: String,
    // No `minItems`: it would force a model to invent a path. A rule blocks the empty list instead.
    /// Where the documents show it.
    pub evidence: Vec<EvidenceRef>,
    /// What it may mean.
    pub interpretation: String,
    /// What the data cannot tell.
    pub uncertainty: String,
    // Required although nullable, so that "none" differs from "forgot".
    /// What to do next, or null if there is nothing to do.
    #[serde(deserialize_with = "Option::deserialize")]
    #[schemars(with = "RequiredOrNull<NextStep>")]
    pub next_step: Option<NextStep>,
}

/// A citation of one place in an input document.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EvidenceRef {
    /// The document that is cited.
    pub document: DocumentName,
    /// A JSONPath into that document, such as `$.metrics[0].daily`.
    pub path: String,
    /// `observation` for a measured value, `program_judgement` for a baseline or deviation call, `data_note` for a note.
    pub kind: EvidenceKind,
}

/// A suggested action.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NextStep {
    /// `data_check` for a check of the data or the device, `general_advice` for anything else.
    pub kind: NextStepKind,
    /// The action.
    pub text: String,
}

/// Declares an enum whose schema is a plain `enum`. Documented variants would make it a `oneOf`, which APIs refuse.
macro_rules! plain_enum {
    ($(#[$doc:meta])* $name:ident { $($variant:ident),+ }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
        #[serde(rename_all = "snake_case")]
        #[schemars(inline)]
        #[allow(missing_docs)]
        pub enum $name { $($variant),+ }
    };
}

plain_enum! {
    /// An input document.
    DocumentName { Summary, Context }
}

plain_enum! {
    /// What sort of fact a citation points at.
    EvidenceKind { Observation, ProgramJudgement, DataNote }
}

plain_enum! {
    /// What sort of action is suggested.
    NextStepKind { DataCheck, GeneralAdvice }
}

/// Has the schema of `Option<T>` without being optional; `#[schemars(required)]` would take `null` away.
#[derive(JsonSchema)]
#[schemars(inline, untagged, description = "")]
#[expect(dead_code, reason = "only its schema is used")]
enum RequiredOrNull<T> {
    Given(T),
    Null,
}
