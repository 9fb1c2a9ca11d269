//! The guard: its layers, run in order on one parse of the reply.

mod coverage;
mod examples;
mod fingerprint;
mod load;
mod saved;

use std::sync::{Arc, LazyLock};

use chat::ToolCall;
use json::files::Folder;
use json::{Cache, Invalid, Location, Value};

use crate::claims_layer::Claims;
use crate::definition::GuardDefinition;
use crate::documents::{Documents, MissingDocuments};
use crate::evidence::{Citation, CitedPlace, Evidence};
use crate::fault::{Fault, Violation};
use crate::guard_id::GuardId;
use crate::layer::{Layer, OnFail};
use crate::located::Located;
use crate::parse;
use crate::rules::{CitedTable, GuardRule, RealDocuments, Subject};
use crate::schema::Schema;
use crate::tools::Tools;
use crate::verdict::{FailureType, GuardrailResult, GuardrailType};

pub use coverage::Coverage;
pub use examples::{Demand, ExampleOutcome, TestReport, UnreachedRow};
pub use saved::SavedGuard;

/// Decides whether a reply may be used. Build it once; a clone is cheap, and threads can share it.
#[derive(Clone)]
pub struct Guard {
    id: Arc<GuardId>,
    /// With every file read into it, so that it stands alone.
    definition: Arc<GuardDefinition>,
    /// Where the examples' documents are.
    folder: Folder,
    schema: Option<Arc<Schema>>,
    /// The schema that this guard was, before a record brought another. Both must hold.
    earlier_schema: Option<Arc<Schema>>,
    evidence: Option<Arc<Evidence>>,
    rules: Arc<[GuardRule]>,
    real_documents: RealDocuments,
    claims: Option<Arc<Claims>>,
    tools: Arc<Tools>,
    /// False only for [`Guard::none`].
    parses: bool,
    /// What [`Guard::with_schema`] has made of it.
    with_schemas: Arc<Cache<Guard>>,
}

/// Judges a reply by a JSON Schema or a shorthand schema, in one call. With no schema, anything passes.
///
/// The schema is looked up each time; keep a [`Guard`] to judge many replies.
///
/// ```
/// let schema = guard_core::json::Value::parse(r#"{"type": "object", "required": {"answer": "number"}}"#)?;
/// let verdict = guard_core::validate_json_schema(r#"{"result": 15}"#, &schema)?;
/// assert_eq!(verdict.failure_reason.as_deref(), Some("Missing required key: answer"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn validate_json_schema<'a>(
    actual: impl Into<Option<&'a str>>,
    schema: impl Into<Option<&'a Value>>,
) -> Result<GuardrailResult, Invalid> {
    let guard = schema
        .into()
        .map_or_else(|| Ok(Guard::none()), Guard::from_schema)?;
    Ok(guard.judge(actual.into(), &Documents::new()))
}

impl Guard {
    /// The absence of a guard: anything passes, any tool call too, and every layer is `not_run`.
    pub fn none() -> Self {
        static NONE: LazyLock<Guard> = LazyLock::new(|| Guard {
            parses: false,
            ..Guard::bare(GuardDefinition::new("none", 0))
        });
        NONE.clone()
    }

    /// The verdict of the `parse` layer alone, under which any JSON passes.
    pub fn parse_only(reply: Option<&str>) -> GuardrailResult {
        static ANY_JSON: LazyLock<Guard> =
            LazyLock::new(|| Guard::bare(GuardDefinition::new("json", 1)));
        ANY_JSON.judge(reply, &Documents::new())
    }

    /// Whether this is [`Guard::none`].
    pub fn is_none(&self) -> bool {
        !self.parses
    }

    /// The name, version and fingerprint that its verdicts carry.
    pub fn id(&self) -> &GuardId {
        &self.id
    }

    /// The schema as one standard JSON Schema document: the shorthand translated, and other files embedded.
    pub fn schema(&self) -> Option<&Value> {
        self.schema.as_deref().map(Schema::standalone)
    }

    /// Judges a reply. `None` is a model that gave no reply at all.
    #[inline]
    pub fn check<'r>(
        &self,
        reply: impl Into<Option<&'r str>>,
        documents: &Documents,
    ) -> Result<GuardrailResult, MissingDocuments> {
        self.require(documents)?;
        Ok(self.judge(reply.into(), documents))
    }

    /// Judges a message that may call tools. Text beside the calls must pass as a reply too. No tool is ever run.
    /// `earlier` has the name of each tool that was called before in the same task. Those count toward `max_calls`.
    pub fn check_message(
        &self,
        reply: Option<&str>,
        calls: &[ToolCall],
        earlier: &[String],
        documents: &Documents,
    ) -> Result<GuardrailResult, MissingDocuments> {
        if calls.is_empty() || self.is_none() {
            return self.check(reply, documents);
        }
        self.require_for_tools(documents)?;
        let mut verdict = GuardrailResult::new(&self.id, GuardrailType::Tool);
        self.tools.check(calls, earlier, documents, &mut verdict);
        let Some(text) = reply.filter(|text| verdict.passed && !text.trim().is_empty()) else {
            return Ok(verdict);
        };
        let mut beside = self.check(text, documents)?;
        if !beside.passed {
            return Ok(beside);
        }
        // A wrapper round the text comes first, as it does in a verdict on the text alone.
        beside.listing(OnFail::Warn).extend(verdict.warnings);
        Ok(GuardrailResult {
            warnings: beside.warnings,
            more_warnings: beside.more_warnings + verdict.more_warnings,
            ..verdict
        })
    }

    /// The verdict on a message that the provider cut at the token limit, from the verdict on what there is of it. A number,
    /// and arguments that have not begun, parse wherever they are cut.
    pub fn after_cut(&self, verdict: GuardrailResult, calls: &[ToolCall]) -> GuardrailResult {
        let is_number = verdict
            .parsed_output
            .as_ref()
            .is_some_and(|value| value.node().as_number().is_some());
        let lacks_arguments = !self.is_none()
            && calls
                .last()
                .is_some_and(|call| call.arguments.trim().is_empty());
        if !verdict.passed || !(is_number || lacks_arguments) {
            return verdict;
        }
        let mut blocked = GuardrailResult::new(&verdict.guard, verdict.guardrail_type);
        blocked
            .listing(OnFail::Block)
            .add(Fault::Truncated.at(&Location::default()));
        blocked.close(Layer::Parse);
        blocked
    }

    /// The verdict on a message that the model or its provider declined to finish. No layer runs, and it does not pass.
    pub fn refusal(&self, reason: String) -> GuardrailResult {
        GuardrailResult {
            passed: false,
            failure_type: Some(FailureType::Refusal),
            failure_reason: Some(reason),
            ..GuardrailResult::new(&self.id, GuardrailType::None)
        }
    }

    /// Whether any of its tools has a `result` schema.
    pub fn checks_tool_results(&self) -> bool {
        self.tools.checks_results()
    }

    /// What is wrong with a tool's result, by its `result` schema. Text that is not JSON counts as one string.
    pub fn check_tool_result(&self, tool: &str, result: &str) -> Vec<Violation> {
        let mut verdict = GuardrailResult::new(&self.id, GuardrailType::Tool);
        self.tools.check_result(tool, result, &mut verdict);
        verdict.violations
    }

    /// [`Guard::require`], for a message that may also call tools.
    pub fn require_for_messages(&self, documents: &Documents) -> Result<(), MissingDocuments> {
        self.require(documents)
            .and_then(|()| self.require_for_tools(documents))
    }

    fn require_for_tools(&self, documents: &Documents) -> Result<(), MissingDocuments> {
        let lacks = documents.is_empty() && self.tools.rules().any(|rule| rule.reads_documents);
        if lacks {
            Err(MissingDocuments::None(self.id.to_string()))
        } else {
            Ok(())
        }
    }

    /// Whether replies must be JSON. With a guard that only lists tools, the model may answer in prose.
    #[inline]
    fn reads_replies(&self) -> bool {
        self.parses
            && (self.tools.is_empty()
                || self.schema.is_some()
                || self.evidence.is_some()
                || self.claims.is_some()
                || !self.rules.is_empty())
    }

    /// Tells before any reply exists whether these documents are enough for this guard.
    #[inline]
    pub fn require(&self, documents: &Documents) -> Result<(), MissingDocuments> {
        if documents.is_empty()
            && (self.evidence.is_some()
                || self.claims.is_some()
                || self.rules.iter().any(|rule| rule.reads_documents))
        {
            return Err(MissingDocuments::None(self.id.to_string()));
        }
        let Some(evidence) = &self.evidence else {
            return Ok(());
        };
        let given = documents.iter().map(|(name, _)| name);
        match &evidence.document {
            Some(name) if documents.get(name).is_none() => Err(self.lacks(name, given)),
            _ => self.require_among(given),
        }
    }

    /// Tells whether the documents that a `cited` table names are among these, which may be those of many cases together.
    #[inline]
    pub fn require_among<'d>(
        &self,
        names: impl Iterator<Item = &'d str> + Clone,
    ) -> Result<(), MissingDocuments> {
        for table in self
            .rules
            .iter()
            .filter_map(|rule| rule.of_kind::<CitedTable>())
        {
            if let Some(name) = table.missing_document(names.clone(), &self.real_documents) {
                return Err(self.lacks(name, names));
            }
        }
        Ok(())
    }

    #[cold]
    fn lacks<'d>(&self, name: &str, given: impl Iterator<Item = &'d str>) -> MissingDocuments {
        MissingDocuments::Named {
            guard: self.id.to_string(),
            name: name.to_owned(),
            given: words::listed(given),
        }
    }

    /// Each sound citation in a reply, beside each value that it points to.
    pub fn citations(&self, reply: &Value, documents: &Documents) -> Vec<Citation> {
        self.cited_places(reply, documents)
            .iter()
            .map(|cited_place| cited_place.describe(reply.node(), documents))
            .collect()
    }

    pub(crate) fn cited_places<'a>(
        &self,
        reply: &'a Value,
        documents: &'a Documents,
    ) -> Vec<CitedPlace<'a>> {
        let Some(evidence) = &self.evidence else {
            return Vec::new();
        };
        let mut unused = GuardrailResult::new(&self.id, GuardrailType::JsonSchema);
        evidence.check(reply.node(), documents, &mut unused.listing(OnFail::Block))
    }

    /// A reply's JSON for display, even if a fence or a reasoning block got it blocked.
    pub fn read_leniently(reply: &str) -> Option<Value> {
        Located::new(reply).into_value()
    }

    fn judge(&self, reply: Option<&str>, documents: &Documents) -> GuardrailResult {
        // A guard that only lists tools takes any prose, but not the lack of it.
        if !self.reads_replies() && (reply.is_some() || self.is_none()) {
            return GuardrailResult::new(&self.id, GuardrailType::None);
        }
        let mut verdict = GuardrailResult::new(&self.id, GuardrailType::JsonSchema);
        let value = parse::check(reply, self.definition.unwrap, &mut verdict);
        verdict.close(Layer::Parse);
        verdict.parsed_output =
            value.filter(|value| self.judge_value(value, documents, &mut verdict));
        verdict
    }

    /// Runs the layers after `parse`, and tells whether all passed.
    fn judge_value(
        &self,
        reply: &Value,
        documents: &Documents,
        verdict: &mut GuardrailResult,
    ) -> bool {
        let root = reply.node();
        if let Some(schema) = &self.schema {
            if let Some(earlier) = &self.earlier_schema {
                earlier.check(root, root, &mut verdict.listing(OnFail::Block));
            }
            if verdict.violations.is_empty() {
                schema.check(root, root, &mut verdict.listing(OnFail::Block));
            }
            if !verdict.close(Layer::Schema) {
                return false;
            }
        }
        let mut cited_places = Vec::new();
        if let Some(evidence) = &self.evidence {
            cited_places = evidence.check(root, documents, &mut verdict.listing(OnFail::Block));
            if !verdict.close(Layer::Evidence) {
                return false;
            }
        }
        let subject = Subject {
            reply,
            documents,
            cited_places: &cited_places,
        };
        if !self.rules.is_empty() {
            for rule in self.rules.iter() {
                rule.check(root, &subject, verdict);
            }
            if !verdict.close(Layer::Rules) {
                return false;
            }
        }
        self.claims.as_ref().is_none_or(|claims| {
            claims.check(&subject, verdict);
            verdict.close(Layer::Claims)
        })
    }
}

impl std::fmt::Debug for Guard {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_tuple("Guard").field(&self.id).finish()
    }
}
