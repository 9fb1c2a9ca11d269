//! Judges tool calls through the same layers as a reply. Places are reported as `$.tool_calls[0].arguments.amount`.

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;

use crate::definition::{GuardDefinition, ToolDefinition};
use crate::fault::Fault;
use crate::files::Folder;
use crate::json::{Kind, Location, Node, Value, quote};
use crate::rules::{Entry, Subject};
use crate::schema::Schema;
use crate::words::{clip, listed};
use crate::{Documents, GuardrailResult, Invalid, Layer, Violation, Within, parse};

/// A tool that a model asked for.
#[derive(Debug, Clone, Copy, Default)]
pub struct ToolCall<'a> {
    /// The tool's name.
    pub name: &'a str,
    /// Its arguments, as the text that the model wrote.
    pub arguments: &'a str,
    /// What the tool returned, if it has run. Text that is not JSON counts as one string.
    pub result: Option<&'a str>,
    /// How many times the model called this tool earlier in the same task. They count toward `max_calls`.
    pub earlier_calls: usize,
}

impl<'a> ToolCall<'a> {
    /// Reads a list in OpenAI's shape, `[{"function": {"name", "arguments"}}]`. A call may have a `result` too.
    pub fn list(calls: Node<'a>) -> Result<Vec<Self>, Invalid> {
        let text = |node: Node<'a>| node.as_str().unwrap_or_else(|| node.source());
        let read = |(position, call): (usize, Node<'a>)| {
            let function = call.get("function").unwrap_or(call);
            let (name, arguments) =
                function.get("name").and_then(Node::as_str).zip(function.get("arguments")).ok_or_else(|| {
                    Invalid::at(position, r#"a tool call has the form {"function": {"name": "…", "arguments": "…"}}"#)
                })?;
            Ok(Self { name, arguments: text(arguments), result: call.get("result").map(text), earlier_calls: 0 })
        };
        if calls.kind() != Kind::Array {
            return Err(Invalid::new(format!("expected a list of tool calls, but found a {}", calls.type_name())));
        }
        calls.children().enumerate().map(read).collect()
    }
}

#[derive(Default)]
pub(crate) struct Tools(BTreeMap<String, Tool>);

struct Tool {
    arguments: Option<Schema>,
    rules: Vec<Entry>,
    result: Option<Schema>,
    max_calls: Option<usize>,
}

impl Tools {
    /// Also reads the schema files into the definition, so that it stands alone.
    pub(crate) fn compile(guard: &mut GuardDefinition, folder: &Folder) -> Result<Self, Invalid> {
        let schema = |given: &mut Option<Value>| {
            let schema = given
                .as_ref()
                .map(|given| Schema::resolve(given, folder, &guard.schemas, guard.formats))
                .transpose()?;
            *given = schema.as_ref().map(|schema| schema.without_files().clone());
            Ok(schema)
        };
        let compile = |ToolDefinition { arguments, rules, result, max_calls }: &mut ToolDefinition| {
            let (arguments, result) = (schema(arguments).within("arguments")?, schema(result).within("result")?);
            Ok(Tool { arguments, rules: Entry::compile_all(rules, false)?, result, max_calls: *max_calls })
        };
        guard
            .tools
            .iter_mut()
            .map(|(name, tool)| Ok((name.clone(), compile(tool).within(name.as_str())?)))
            .collect::<Result<_, _>>()
            .map(Self)
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn rules(&self) -> impl Iterator<Item = &Entry> {
        self.0.values().flat_map(|tool| &tool.rules)
    }

    pub(crate) fn check(&self, calls: &[ToolCall<'_>], documents: &Documents, verdict: &mut GuardrailResult) {
        let message = parse_all(calls, verdict);
        verdict.close(Layer::Parse);
        let Some(message) = message else { return };
        let root = message.node();
        let nodes = root.get("tool_calls").into_iter().flat_map(Node::children);
        for (call, node) in calls.iter().zip(nodes.clone()) {
            self.check_schemas(call.name, root, node, &mut verdict.violations);
        }
        if !verdict.close(Layer::Schema) {
            return;
        }
        let (mut made, mut has_rules) = (HashMap::new(), false);
        for (call, node, tool) in
            calls.iter().zip(nodes).filter_map(|(call, node)| Some((call, node, self.0.get(call.name)?)))
        {
            let subject =
                Subject { reply: &message.part(node.get("arguments").unwrap_or(node)), documents, landings: &[] };
            tool.rules.iter().for_each(|rule| rule.check(root, &subject, verdict));
            let count = made.entry(call.name).or_insert(call.earlier_calls);
            *count += 1;
            let exceeded = tool.max_calls.filter(|most| *count > *most);
            verdict.violations.extend(
                exceeded.map(|most| Fault::TooManyCalls { name: call.name.to_owned(), most }.at(&root.locate(node))),
            );
            has_rules |= !tool.rules.is_empty() || tool.max_calls.is_some();
        }
        if !has_rules || verdict.close(Layer::Rules) {
            verdict.parsed_output = Some(message);
        }
    }

    pub(crate) fn check_result(&self, tool: &str, result: &str) -> Vec<Violation> {
        let mut found = Vec::new();
        if let Some(schema) = self.0.get(tool).and_then(|tool| tool.result.as_ref())
            && let Ok(named) =
                Value::parse_envelope(&format!(r#"{{{}:{{"result":{}}}}}"#, quote(tool), result_json(result)))
        {
            named
                .node()
                .children()
                .flat_map(Node::children)
                .for_each(|result| schema.check(named.node(), result, &mut found));
        }
        found
    }

    fn check_schemas(&self, name: &str, root: Node<'_>, call: Node<'_>, found: &mut Vec<Violation>) {
        let Some(tool) = self.0.get(name) else {
            return found.push(
                Fault::UnknownTool { name: clip(name).into(), known: listed(self.0.keys()) }
                    .at(&root.locate(call).join("name")),
            );
        };
        tool.arguments
            .iter()
            .zip(call.get("arguments"))
            .for_each(|(schema, arguments)| schema.check(root, arguments, found));
        let of_result = found.len();
        tool.result.iter().zip(call.get("result")).for_each(|(schema, result)| schema.check(root, result, found));
        // The tool wrote its result, so the model cannot mend it.
        found[of_result..].iter_mut().for_each(|violation| violation.repair = false);
    }
}

/// The calls as one value, if all of their arguments parse.
fn parse_all(calls: &[ToolCall<'_>], verdict: &mut GuardrailResult) -> Option<Value> {
    let mut as_json = |(position, call): (usize, &ToolCall<'_>)| {
        if parse::check(Some(call.arguments), false, verdict).is_none() {
            let violation = verdict.violations.last_mut()?;
            violation.path = Location::default().join("tool_calls").join(position).join("arguments").to_string();
            violation.hint =
                violation.hint.take().map(|hint| format!("In the arguments of '{}': {hint}", clip(call.name)));
        }
        let result = call.result.map(|text| format!(r#","result":{}"#, result_json(text)));
        Some(format!(r#"{{"name":{},"arguments":{}{}}}"#, quote(call.name), call.arguments, result.unwrap_or_default()))
    };
    let json = format!(r#"{{"tool_calls":[{}]}}"#, calls.iter().enumerate().filter_map(&mut as_json).join(","));
    if !verdict.violations.is_empty() {
        return None;
    }
    Value::parse_envelope(&json)
        .map_err(|error| verdict.violations.push(Fault::OverLimit(error.cause).at(&Location::default())))
        .ok()
}

fn result_json(text: &str) -> String {
    Value::parse(text).map_or_else(|_| quote(text), |_| text.to_owned())
}
