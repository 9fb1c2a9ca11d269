//! The guard file's format. These doc comments become the descriptions in its JSON Schema.

use std::collections::BTreeMap;

use json::{Invalid, Map, Value};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::claims_layer::ClaimsDefinition;
use crate::defaults::{is_default, yes};
use crate::evidence::EvidenceDefinition;
use crate::rules::RuleDefinition;
use crate::schema::schema_of;
use crate::tools::ToolDefinition;

/// A guard file.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct GuardDefinition {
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
    #[expect(dead_code, reason = "only editors read it")]
    pub editor_schema: Option<String>,
}

impl GuardDefinition {
    /// A guard that only parses.
    pub(crate) fn new(name: impl Into<String>, version: u32) -> Self {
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

/// A reply with the verdict that it must get.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Example {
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

/// The JSON Schema of a guard file, for editors.
pub fn guard_file_schema() -> Result<Value, Invalid> {
    schema_of::<GuardDefinition>()
}
