//! The suite file's format. These doc comments become the descriptions in its JSON Schema.

use std::num::NonZeroU32;

use evaluators::{CheckDefinition, Grading, Method};
use indexmap::IndexMap;
use json::{Map, Value};
use providers::{ModelKind, Price};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Declares the keys that both a suite and a condition take, once. serde's `flatten` cannot refuse unknown keys.
macro_rules! with_options {
    ($($(#[$doc:meta])* $key:ident: $type:ty,)*) => {
        /// How a model is asked. A condition overrides the suite, and a flag overrides both.
        #[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields)]
        pub struct Options {
            $($(#[$doc])* #[serde(default, skip_serializing_if = "Option::is_none")] pub $key: Option<$type>,)*
        }

        impl Options {
            /// What its model's name stands for, if it has a valid one.
            pub(crate) fn model_kind(&self) -> Option<ModelKind<'_>> {
                ModelKind::of(self.model.as_deref()?).ok()
            }
            /// These options, with `defaults` wherever they say nothing.
            #[must_use]
            pub(crate) fn or(self, defaults: &Self) -> Self {
                Self { $($key: self.$key.or_else(|| defaults.$key.clone()),)* }
            }
        }

        /// A suite file.
        #[derive(Debug, Default, Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields)]
        pub struct SuiteDefinition {
            /// The cases, or the files that hold them: `.json`, `.jsonl`, `.yaml`, `.csv`, `.tsv`, or a workbook such as `gold.xlsx#Sheet`.
            #[schemars(with = "CasesOrFile")]
            pub cases: Option<Value>,
            /// Each case field, such as `id` or `expected.total`, with the heading or the key that the cases have it under.
            #[serde(default)]
            pub(crate) columns: IndexMap<String, String>,
            /// A built-in guard's name, a guard file's name, or the guard itself.
            pub guard: Option<Value>,
            /// How many times each case is asked. The default is 1.
            pub repeat: Option<NonZeroU32>,
            /// Defaults for the cases' grading.
            #[serde(default)]
            pub grading: Grading,
            /// Checks on every case's reply, before its own.
            #[serde(default)]
            pub(crate) checks: Vec<CheckDefinition>,
            /// Several models, in place of `model`. Each condition is run with each.
            pub(crate) models: Option<Vec<String>>,
            /// The share of results that each condition must pass, after repair. The default is 1.
            pub min_pass_rate: Option<f64>,
            /// How many execution errors still leave the run complete. The default is 0.
            pub max_errors: Option<u64>,
            /// Ways of asking to compare, by name.
            #[serde(default)]
            pub(crate) conditions: IndexMap<String, Option<Options>>,
            /// The address of this format's JSON Schema, for editors.
            #[serde(rename = "$schema")]
            pub editor_schema: Option<String>,
            $($(#[$doc])* pub $key: Option<$type>,)*
        }

        impl SuiteDefinition {
            pub(super) fn options(&self) -> Options {
                Options { $($key: self.$key.clone(),)* }
            }
        }
    };
}

with_options! {
    /// `API:NAME` as in `openai:NAME`, or `replay:FILE`, `exec:COMMAND` or `http:URL`.
    model: String,
    /// The system message, as a Jinja template.
    system: String,
    /// A file that holds `system`.
    system_file: String,
    /// The user message, as a Jinja template. The default is `{{ input }}`.
    prompt: String,
    /// A file that holds `prompt`.
    prompt_file: String,
    /// How many times a blocked reply may be repaired. The default is 1.
    repairs: u32,
    /// Whether the API's own schema mode is used as well.
    api_schema: bool,
    /// The sampling temperature.
    temperature: f64,
    /// The most tokens that a reply may take, reasoning included.
    max_tokens: u32,
    /// The request field for `max_tokens` on an `openai:` server.
    max_tokens_field: String,
    /// The sampling seed.
    seed: i64,
    /// More fields for the request's body.
    extra_body: Map<Value>,
    /// The API's address. It gets no key but the one that `api_key_env` names.
    base_url: String,
    /// The environment variable that holds the key.
    api_key_env: String,
    /// The time limit of one call, in seconds. The default is 300.
    timeout: f64,
    /// The most transport retries of one call. The default is 10 for a rate limit, and 3 for anything else.
    transport_retries: u32,
    /// The most requests a minute.
    rpm: f64,
    /// The price, in place of the price table's.
    price: Price,
}

#[derive(JsonSchema)]
#[schemars(untagged, inline)]
#[expect(dead_code, reason = "only its schema is used")]
enum CasesOrFile {
    File(String),
    Files(Vec<String>),
    Cases(Vec<CaseDefinition>),
}

/// A case. Any other key is a template variable.
#[derive(Debug, Deserialize, JsonSchema)]
pub(super) struct CaseDefinition {
    /// Unique in the suite. A number works too. If no case has one, each gets one from its content.
    #[serde(default, deserialize_with = "json::present")]
    #[schemars(with = "Value")]
    pub id: Option<String>,
    /// What the prompt is made of.
    pub input: Option<Value>,
    /// The right answer, which may be `null`. Without the key, the guard's verdict is the result.
    #[serde(default, deserialize_with = "json::present")]
    pub expected: Option<Value>,
    /// A JSON Schema, a shorthand schema, or a file's name. It replaces the guard's schema.
    pub output_schema: Option<Value>,
    /// How the reply is compared with `expected`.
    pub grading_method: Option<Method>,
    /// Grading options for this case.
    pub grading: Option<Grading>,
    /// A label to group results by.
    pub task_type: Option<String>,
    /// What the reply may cite, by name. A string is a file's name.
    pub documents: Option<Map<Value>>,
    /// Documents that are given as their text, by name.
    #[schemars(with = "Option<Map<String>>")]
    pub texts: Option<Value>,
    /// Labels to slice summaries by and to choose cases with: a list, or one text with commas.
    #[schemars(with = "Option<OneOrMore>")]
    pub tags: Option<Value>,
    /// Checks on this case's reply, after the suite's.
    #[schemars(with = "Option<Vec<CheckDefinition>>")]
    pub checks: Option<Value>,
}

#[derive(JsonSchema)]
#[schemars(untagged, inline)]
#[expect(dead_code, reason = "only its schema is used")]
enum OneOrMore {
    One(String),
    More(Vec<String>),
}

impl CaseDefinition {
    /// The keys that may be a template's variables too, since data sets have columns of these names.
    pub(super) const SHARED_KEYS: [&str; 3] = ["texts", "tags", "checks"];

    pub(super) const KEYS: [&str; 11] = [
        "texts",
        "tags",
        "checks",
        "id",
        "input",
        "expected",
        "output_schema",
        "grading_method",
        "grading",
        "task_type",
        "documents",
    ];
}
