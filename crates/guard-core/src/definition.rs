//! The guard file's format. These doc comments become the descriptions in its JSON Schema.

use std::collections::BTreeMap;

use json::{Map, Value};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub(crate) fn yes() -> bool {
    true
}

/// Keys at their default are not written, so that a key added later does not change an older guard's fingerprint.
fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// A guard file.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GuardDefinition {
    /// The guard's name.
    pub name: String,
    /// Raise this whenever the guard's verdicts may change.
    pub version: u32,
    /// A JSON Schema, a shorthand schema, or the name of a file that holds one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub schema: Option<Value>,
    /// Schemas that a `$ref` may name, by name or URI. Each is a schema or a file's name.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub schemas: BTreeMap<String, Value>,
    /// Whether the schema's `format` keywords are asserted.
    #[serde(default = "yes", skip_serializing_if = "Clone::clone")]
    pub formats: bool,
    /// If true, a fence round the whole reply, or a leading reasoning block, is only a warning.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unwrap: bool,
    /// Where the reply's citations are.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub evidence: Option<EvidenceDefinition>,
    /// Cross-field rules.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<RuleDefinition>,
    /// Which sentences are held to the documents.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub claims: Option<ClaimsDefinition>,
    /// The tools that a model may call. Any other is blocked.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub tools: BTreeMap<String, ToolDefinition>,
    /// What `replyguard test` runs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub examples: Vec<Example>,
    /// The address of this format's JSON Schema, for editors.
    #[serde(default, rename = "$schema", skip_serializing)]
    pub editor_schema: Option<String>,
}

impl GuardDefinition {
    /// A guard that only parses.
    pub fn new(name: impl Into<String>, version: u32) -> Self {
        Self {
            name: name.into(),
            version,
            schema: None,
            schemas: BTreeMap::new(),
            formats: true,
            unwrap: false,
            evidence: None,
            rules: Vec::new(),
            claims: None,
            tools: BTreeMap::new(),
            examples: Vec::new(),
            editor_schema: None,
        }
    }
}

/// Where a reply's citations are.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EvidenceDefinition {
    /// A JSONPath to the citations: objects with `document` and `path`, or bare path strings.
    pub each: String,
    /// The document, for citations that name none.
    #[serde(default, rename = "in", skip_serializing_if = "Option::is_none")]
    pub document: Option<String>,
    /// The citation's field that must occur, as literal text, in what is cited.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub quote: Option<String>,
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

/// A rule. It has exactly one of `non_empty`, `cited` and `require`.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RuleDefinition {
    /// The code of its violations.
    pub id: String,
    /// A JSONPath to places that must not be empty.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub non_empty: Option<String>,
    /// What a citation's field must say, by where the citation lands.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cited: Option<CitedDefinition>,
    /// A Jinja expression over `this`, `reply` and `documents` that must hold.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub require: Option<String>,
    /// For `require`, a JSONPath to each `this`. The default is `$`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub each: Option<String>,
    /// The violation's message. For `require` it is a Jinja template.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// Whether the rule blocks or warns.
    #[serde(default, skip_serializing_if = "is_default")]
    pub on_fail: OnFail,
    /// If false, the model is not asked to mend what this rule blocks.
    #[serde(default = "yes", skip_serializing_if = "Clone::clone")]
    pub repair: bool,
}

/// A table of what a citation's field must say.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CitedDefinition {
    /// The citation's field.
    pub field: String,
    /// The first row that matches where a citation lands decides.
    pub table: Vec<RowDefinition>,
}

/// A row of a `cited` table. It has exactly one of `at` and `under`.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RowDefinition {
    /// The document that the row is about. The default is every document.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub document: Option<String>,
    /// A JSONPath to the places that the row matches.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub at: Option<String>,
    /// A JSONPath to places that the row matches, with everything inside them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub under: Option<String>,
    /// What the field must be. Without it, anything goes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub must_be: Option<Value>,
}

/// Which sentences' numbers, dates and units are held to the documents.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ClaimsDefinition {
    /// A JSONPath to each part of the reply that has texts and citations of its own. The default is `$`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub each: Option<String>,
    /// JSONPaths to the texts, from each such part.
    pub text: Vec<String>,
    /// What may support a claim.
    #[serde(default)]
    pub against: Against,
    /// Whether a finding warns, which is the default, or blocks.
    #[serde(default = "warn")]
    pub on_fail: OnFail,
    /// Other names for the documents' keys and values, in any language.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub aliases: BTreeMap<String, Vec<String>>,
}

fn warn() -> OnFail {
    OnFail::Warn
}

/// What may support a claim.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Against {
    /// Anything in the documents.
    #[default]
    Documents,
    /// Only the records that the same part of the reply cites.
    Cited,
}

/// A tool that a model may call.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct ToolDefinition {
    /// The schema of its arguments, or a file's name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arguments: Option<Value>,
    /// Rules on its arguments.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<RuleDefinition>,
    /// The schema of its result, or a file's name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<Value>,
    /// How many times it may be called.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_calls: Option<usize>,
}

/// A reply with the verdict that it must get.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Example {
    /// What the example shows.
    #[serde(default)]
    pub name: Option<String>,
    /// The reply's text, or a value that stands for its JSON.
    #[serde(default)]
    pub reply: Option<Value>,
    /// Tool calls, in OpenAI's shape.
    #[serde(default)]
    pub tool_calls: Option<Value>,
    /// The documents, by name. A string is a file's name.
    #[serde(default)]
    pub documents: Map<Value>,
    /// `passed`, or the code that must block the reply. For a rule or claims that only warn, the code of its warning.
    pub expect: String,
}
