//! Turns a case into the messages of its first request. Data is inserted once, as text, and `expected` never is.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use chat::Role;
use guard_core::Guard;
use json::{Invalid, Within};
use providers::Message;
use regex::Regex;
use store::CaseData;
use templates::{EvaluationError, Template, Variable, Variables};

use super::conditions::Condition;

/// One condition's templates.
#[derive(Debug)]
pub(crate) struct Prompt {
    templates: Vec<MessageTemplate>,
    /// The variables that they read.
    pub variables: BTreeSet<String>,
    /// The names that they hold in single braces, as Python's `format` takes them.
    in_single_braces: BTreeSet<String>,
}

#[derive(Debug)]
struct MessageTemplate {
    /// The suite's key that gives it.
    key: &'static str,
    role: Role,
    source: String,
    template: Template,
}

fn names_in_single_braces(template: &str) -> impl Iterator<Item = String> {
    // Jinja's own tags come first, so that what stands inside them is passed over.
    static PARTS: LazyLock<Regex> = LazyLock::new(|| {
        let raw = r"\{%[-+]?\s*raw\s*[-+]?%\}.*?\{%[-+]?\s*endraw\s*[-+]?%\}";
        let tags = r"\{\{.*?\}\}|\{%.*?%\}|\{#.*?#\}";
        Regex::new(&format!(
            r"(?s){raw}|{tags}|\{{ *([^\s{{}}.\[!:,]+)(?:[.\[!][^\s{{}}]*)? *\}}"
        ))
        .expect("the pattern is valid")
    });
    PARTS
        .captures_iter(template)
        .filter_map(|found| Some(found.get(1)?.as_str().to_owned()))
}

impl Prompt {
    pub(crate) fn new(condition: &Condition) -> Result<Self, Invalid> {
        let mut templates = Vec::new();
        let mut variables = BTreeSet::new();
        let mut in_single_braces = BTreeSet::new();
        let system = condition.options.system.as_deref();
        let prompt = condition.options.prompt.as_deref().unwrap_or("{{ input }}");
        for (key, role, source) in [
            ("system", Role::System, system),
            ("prompt", Role::User, Some(prompt)),
        ] {
            let Some(source) = source else { continue };
            let template = Template::compile(source).within(key)?;
            variables.extend(template.variables().iter().cloned());
            templates.push(MessageTemplate {
                key,
                role,
                source: source.to_owned(),
                template,
            });
            if source.replace("{{", "").contains('{') {
                in_single_braces.extend(names_in_single_braces(source));
            }
        }
        Ok(Self {
            templates,
            variables,
            in_single_braces,
        })
    }

    /// Whether a template holds this word.
    pub(super) fn mentions(&self, word: &str) -> bool {
        self.templates
            .iter()
            .any(|template| template.source.contains(word))
    }

    /// Refuses `{input}`, which would be sent as it stands in place of the case's input.
    pub(super) fn refuse_single_braces(&self, case: &CaseData) -> Result<(), Invalid> {
        let is_meant = |name: &&String| {
            matches!(name.as_str(), "input" | "documents" | "schema")
                || (case.variables.get(name).is_some() && !self.variables.contains(*name))
        };
        match self.in_single_braces.iter().find(is_meant) {
            Some(name) => Err(Invalid::new(format!(
                "the prompt has {{{name}}} in single braces, which would be sent as it stands; write {{{{ {name} }}}}, or put \
             it between {{% raw %}} and {{% endraw %}} if it is meant as text"
            ))),
            None => Ok(()),
        }
    }

    /// Refuses templates that would ask the same of cases whose inputs differ.
    pub(super) fn refuse_blindness(&self, cases: &[CaseData]) -> Result<(), Invalid> {
        let reads_the_case = self
            .variables
            .iter()
            .any(|name| !matches!(name.as_str(), "schema" | "output_schema"));
        if !reads_the_case && cases.iter().any(|case| case.input != cases[0].input) {
            return Err(Invalid::new(
                "the prompt reads nothing of a case, so every case would be asked the same; put {{ input }} in it",
            ));
        }
        Ok(())
    }

    /// `guard` is the case's own, for `{{ schema }}`.
    pub(crate) fn render(&self, case: &CaseData, guard: &Guard) -> Result<Vec<Message>, Invalid> {
        let mut known = Vec::new();
        let mut missing = None;
        for name in &self.variables {
            match variable(name, case, guard) {
                Some(value) => known.push((name.as_str(), value)),
                None => missing = missing.or(Some(name.as_str())),
            }
        }
        let variables = Variables::from_iter(known);
        let mut messages = Vec::new();
        for MessageTemplate {
            key,
            role,
            template,
            ..
        } in &self.templates
        {
            let content = template
                .render(&variables)
                .map_err(|error| explain(key, &error, missing, case))?;
            messages.push(Message::text_of(*role, content));
        }
        Ok(messages)
    }
}

fn variable(name: &str, case: &CaseData, guard: &Guard) -> Option<Variable> {
    match name {
        "id" => Some(Variable::text(&case.id)),
        "input" => case.input.as_ref().map(Variable::json),
        "task_type" => case.task_type.as_deref().map(Variable::text),
        "documents" => Some(Variable::map(case.documents.clone())),
        "schema" | "output_schema" => case
            .variables
            .get(name)
            .or(guard.schema())
            .map(Variable::json),
        _ => case.variables.get(name).map(Variable::json),
    }
}

/// `missing` is a variable that the templates read and the case lacks.
fn explain(key: &str, error: &EvaluationError, missing: Option<&str>, case: &CaseData) -> Invalid {
    let id = &case.id;
    let Some(missing) = missing.filter(|_| error.is_undefined()) else {
        return Invalid::new(format!(
            "the {key} template fails on the case '{id}': {error} ({})",
            error.position()
        ));
    };
    let mut cause =
        format!("the {key} template uses '{missing}', which the case '{id}' does not have");
    let known = ["input", "documents", "schema", "id", "task_type"]
        .into_iter()
        .chain(case.variables.keys().map(String::as_str));
    if let Some(meant) = words::nearest(missing, known.filter(|known| *known != missing)) {
        cause += &format!("; did you mean '{meant}'?");
    }
    Invalid::new(cause)
}
