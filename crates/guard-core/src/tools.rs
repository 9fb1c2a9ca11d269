//! Judges tool calls through the same layers as a reply. Places are reported as `$.tool_calls[0].arguments.amount`.

use std::collections::{BTreeMap, HashMap};

use chat::ToolCall;
use json::{Invalid, Location, Node, ObjectBuilder, SyntaxCause, Value, Within};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use words::{clip, listed};

use crate::documents::Documents;
use crate::fault::{Fault, Violation};
use crate::layer::{Layer, OnFail};
use crate::parse;
use crate::rules::{GuardRule, RuleDefinition, Subject, compile_all};
use crate::schema::{Schema, Setting};
use crate::verdict::GuardrailResult;

/// A tool that a model may call.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct ToolDefinition {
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

#[derive(Default)]
pub(crate) struct Tools(BTreeMap<String, Tool>);

struct Tool {
    arguments: Option<Schema>,
    rules: Vec<GuardRule>,
    result: Option<Schema>,
    max_calls: Option<usize>,
}

impl Tools {
    /// Also reads the schema files into the definition, so that it stands alone.
    pub(crate) fn compile(
        tools: &mut BTreeMap<String, ToolDefinition>,
        setting: Setting<'_>,
    ) -> Result<Self, Invalid> {
        let schema = |given: &mut Option<Value>| {
            let schema = given
                .as_ref()
                .map(|given| Schema::resolve(given, setting))
                .transpose()?;
            *given = schema.as_ref().map(Schema::with_own_files).transpose()?;
            Ok(schema)
        };
        let compile = |ToolDefinition {
                           arguments,
                           rules,
                           result,
                           max_calls,
                       }: &mut ToolDefinition| {
            let arguments = schema(arguments).within("arguments")?;
            let result = schema(result).within("result")?;
            Ok(Tool {
                arguments,
                rules: compile_all(rules, None)?,
                result,
                max_calls: *max_calls,
            })
        };
        tools
            .iter_mut()
            .map(|(name, tool)| Ok((name.clone(), compile(tool).within(name.as_str())?)))
            .collect::<Result<_, _>>()
            .map(Self)
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn arguments_schema(&self, tool: &str) -> Option<&Schema> {
        self.0.get(tool)?.arguments.as_ref()
    }

    pub(crate) fn checks_results(&self) -> bool {
        self.0.values().any(|tool| tool.result.is_some())
    }

    /// Each tool's name with its rules.
    pub(crate) fn rules_by_tool(&self) -> impl Iterator<Item = (&str, &[GuardRule])> {
        self.0
            .iter()
            .map(|(name, tool)| (name.as_str(), tool.rules.as_slice()))
    }

    pub(crate) fn rules(&self) -> impl Iterator<Item = &GuardRule> {
        self.0.values().flat_map(|tool| &tool.rules)
    }

    pub(crate) fn check(
        &self,
        calls: &[ToolCall],
        earlier: &[String],
        documents: &Documents,
        verdict: &mut GuardrailResult,
    ) {
        let message = parse_all(calls, verdict);
        verdict.close(Layer::Parse);
        let Some(message) = message else { return };
        let root = message.node();
        let nodes = root.get("tool_calls").into_iter().flat_map(Node::children);
        for (call, node) in calls.iter().zip(nodes.clone()) {
            self.check_schemas(&call.name, root, node, verdict);
        }
        if !verdict.close(Layer::Schema) {
            return;
        }
        let mut made = HashMap::new();
        let mut has_rules = false;
        for (call, node, tool) in calls
            .iter()
            .zip(nodes)
            .filter_map(|(call, node)| Some((call, node, self.0.get(&call.name)?)))
        {
            let subject = Subject {
                reply: &message.part(node.get("arguments").unwrap_or(node)),
                documents,
                cited_places: &[],
            };
            for rule in tool.rules.iter() {
                rule.check(root, &subject, verdict);
            }
            let count = made
                .entry(&call.name)
                .or_insert_with(|| earlier.iter().filter(|name| **name == call.name).count());
            *count += 1;
            if let Some(most) = tool.max_calls
                && *count > most
            {
                let fault = Fault::TooManyCalls {
                    name: call.name.to_owned(),
                    most,
                };
                verdict
                    .listing(OnFail::Block)
                    .add(fault.at(&root.locate(node)));
            }
            has_rules |= !tool.rules.is_empty() || tool.max_calls.is_some();
        }
        if !has_rules || verdict.close(Layer::Rules) {
            verdict.parsed_output = Some(message);
        }
    }

    pub(crate) fn check_result(&self, tool: &str, result: &str, verdict: &mut GuardrailResult) {
        let Some(schema) = self.0.get(tool).and_then(|tool| tool.result.as_ref()) else {
            return;
        };
        let mut found = verdict.listing(OnFail::Block);
        let named = ObjectBuilder::new().with(tool, with_result(ObjectBuilder::new(), result));
        match named.build() {
            Ok(named) => {
                for result in named.node().children().flat_map(Node::children) {
                    schema.check(named.node(), result, &mut found);
                }
            }
            Err(_) => found.add(too_long()),
        }
    }

    fn check_schemas(
        &self,
        name: &str,
        root: Node<'_>,
        call: Node<'_>,
        verdict: &mut GuardrailResult,
    ) {
        let mut found = verdict.listing(OnFail::Block);
        let Some(tool) = self.0.get(name) else {
            let fault = Fault::UnknownTool {
                name: clip(name).into(),
                known: listed(self.0.keys()),
            };
            return found.add(fault.at(&root.locate(call).join("name")));
        };
        if let (Some(schema), Some(arguments)) = (&tool.arguments, call.get("arguments")) {
            schema.check(root, arguments, &mut found);
        }
        // The tool wrote its result, so the model cannot mend it.
        if let (Some(schema), Some(result)) = (&tool.result, call.get("result")) {
            schema.check(root, result, &mut found.without_repair());
        }
    }
}

/// The calls as one value, if all of their arguments parse.
fn parse_all(calls: &[ToolCall], verdict: &mut GuardrailResult) -> Option<Value> {
    let mut parsed_calls = Vec::new();
    for (position, call) in calls.iter().enumerate() {
        let arguments = call.arguments_json();
        if parse::check(Some(arguments), false, verdict).is_none() {
            let mut violation = verdict.violations.pop()?;
            let place = Location::default()
                .join("tool_calls")
                .join(position)
                .join("arguments");
            violation.path = format!("{place}{}", violation.path.trim_start_matches('$'));
            violation.hint = violation
                .hint
                .map(|hint| format!("In the arguments of '{}': {hint}", clip(&call.name)));
            verdict.listing(OnFail::Block).add(violation);
            continue;
        }
        let mut parsed = ObjectBuilder::new()
            .with("name", &call.name)
            .with_json("arguments", arguments);
        if let Some(result) = &call.result {
            parsed = with_result(parsed, result);
        }
        parsed_calls.push(parsed);
    }
    if !verdict.violations.is_empty() {
        return None;
    }
    let message = ObjectBuilder::new()
        .with("tool_calls", parsed_calls)
        .build();
    if message.is_err() {
        verdict.violations.push(too_long());
    }
    message.ok()
}

/// Text that is not JSON counts as one string.
fn with_result(call: ObjectBuilder, result: &str) -> ObjectBuilder {
    match Value::parse(result) {
        Ok(_) => call.with_json("result", result),
        Err(_) => call.with("result", result),
    }
}

/// Parts that each parse can fail together only by their length.
fn too_long() -> Violation {
    Fault::OverLimit(SyntaxCause::TooLong(json::limits::FILE_BYTES)).at(&Location::default())
}
