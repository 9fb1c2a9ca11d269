//! `require`.

use std::sync::{Arc, LazyLock};

use guard_core::Documents;
use json::{Cache, Invalid, Value};
use templates::{Requirement, Variable, Variables};
use words::clip_to;

use super::CaseFacts;
use super::subject::{CheckedPlace, Scope};
use crate::check::{Evaluator, Submission};
use crate::grade::{Evaluation, Mark};

const VARIABLES: [&str; 8] = [
    "reply",
    "text",
    "this",
    "input",
    "expected",
    "documents",
    "latency_ms",
    "cost",
];

#[derive(Debug)]
struct Expression {
    source: String,
    compiled: Requirement,
    variables: Vec<&'static str>,
    /// Whether it reads a key or an item of the reply.
    reads_json: bool,
}

#[derive(Debug)]
pub(super) struct Require {
    expression: Arc<Expression>,
    scope: Scope,
    input: Option<Value>,
    expected: Option<Value>,
    documents: Documents,
}

pub(super) fn compile(source: &str, scope: Scope, case: CaseFacts<'_>) -> Result<Require, Invalid> {
    // A suite's expression is compiled once, and not for each of its cases.
    static COMPILED: LazyLock<Cache<Arc<Expression>>> = LazyLock::new(Cache::default);
    let expression = COMPILED.get_or_make(source, || {
        let compiled = Requirement::compile(source, &VARIABLES)?;
        let reads_json = compiled
            .places_read()
            .any(|(variable, steps)| matches!(variable, "reply" | "this") && !steps.is_empty());
        let variables = VARIABLES
            .into_iter()
            .filter(|name| compiled.reads(name))
            .collect();
        Ok::<_, Invalid>(Arc::new(Expression {
            source: source.trim().to_owned(),
            compiled,
            variables,
            reads_json,
        }))
    })?;
    let reads = |name| expression.variables.contains(&name);
    if scope.reads_json() && !reads("this") && !reads("text") {
        return Err(Invalid::new(
            "'at' would do nothing, since this reads neither `this` nor `text`",
        ));
    }
    Ok(Require {
        expression,
        scope,
        input: case.input.cloned(),
        expected: case.expected.cloned(),
        documents: case.documents.clone(),
    })
}

impl Require {
    /// The error says which variable has no value.
    fn variables(
        &self,
        submission: &Submission<'_>,
        place: &CheckedPlace<'_>,
    ) -> Result<Variables, String> {
        let json_or_none =
            |value: &Option<Value>| value.as_ref().map_or_else(Variable::none, Variable::json);
        let reply = || match submission
            .value
            .cloned()
            .or_else(|| Value::parse(submission.text()).ok())
        {
            Some(value) => Variable::json(&value),
            None => Variable::text(submission.text()),
        };
        let figure = |figure: Result<Value, Invalid>| match figure {
            Ok(value) if !value.node().is_null() => Some(Variable::json(&value)),
            _ => None,
        };
        let mut variables = Vec::new();
        for &name in &self.expression.variables {
            let value = match (name, place.parsed) {
                ("this", Some((root, node))) => Variable::json(&root.part(node)),
                ("this" | "reply", _) => reply(),
                ("text", _) => Variable::text(&place.text()),
                ("input", _) => json_or_none(&self.input),
                ("expected", _) => json_or_none(&self.expected),
                ("documents", _) => Variable::map(self.documents.clone()),
                ("cost", _) => figure(Value::of(&submission.cost))
                    .ok_or("the call's cost is not known; give the model a `price`")?,
                _ => figure(Value::of(&submission.latency_ms))
                    .ok_or("the call's latency is not known")?,
            };
            variables.push((name, value));
        }
        Ok(Variables::from_iter(variables))
    }
}

impl Evaluator for Require {
    fn evaluate(&self, submission: &Submission<'_>) -> Evaluation {
        let places = match self.scope.places(submission) {
            Ok(places) => places,
            Err(wrong) => return wrong.into(),
        };
        for place in &places {
            let evaluated = self.variables(submission, place).and_then(|variables| {
                self.expression
                    .compiled
                    .evaluate(&variables)
                    .map_err(|error| error.to_string())
            });
            match evaluated {
                Ok((true, _)) => {}
                Ok((false, _)) => {
                    let source = clip_to(&self.expression.source, 200);
                    return Mark::Wrong(format!(
                        "Expected this to hold for {}: {source}",
                        place.name()
                    ))
                    .into();
                }
                Err(cause) => return Evaluation::Broken(cause),
            }
        }
        Mark::Right.into()
    }

    fn reads_json(&self) -> bool {
        self.scope.reads_json() || self.expression.reads_json
    }
}
