//! Turns a case into the messages of its first request. Data is inserted once, as text, and `expected` never is.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use guard_core::{Guard, jinja};
use json::{Invalid, Value, Within};
use minijinja::Environment;
use providers::{Message, Role};
use regex::Regex;

use crate::{Case, Condition};

/// One condition's templates.
#[derive(Debug)]
pub(crate) struct Prompt {
    templates: Environment<'static>,
    /// The variables that they read.
    pub variables: BTreeSet<String>,
    /// The names that they hold in single braces, as Python's `format` takes them.
    in_single_braces: BTreeSet<String>,
}

/// Refuses a template that does not compile, or that reads the answer.
pub(super) fn check(template: &str) -> Result<(), Invalid> {
    if jinja::add_template(&mut jinja::environment(), "template", template)?.contains("expected") {
        return Err(Invalid::new(
            "a prompt never sees 'expected': the model would be told the answer",
        ));
    }
    Ok(())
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
        let (mut templates, mut variables) = (jinja::environment(), BTreeSet::new());
        let mut in_single_braces = BTreeSet::new();
        let prompt = condition.options.prompt.as_deref().unwrap_or("{{ input }}");
        for (name, source) in condition
            .options
            .system
            .as_deref()
            .map(|system| ("system", system))
            .into_iter()
            .chain([("prompt", prompt)])
        {
            variables.extend(jinja::add_template(&mut templates, name, source).within(name)?);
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
            .templates()
            .any(|(_, template)| template.source().contains(word))
    }

    /// Refuses `{input}`, which would be sent as it stands in place of the case's input.
    pub(super) fn refuse_single_braces(&self, case: &Case) -> Result<(), Invalid> {
        let is_meant = |name: &&String| {
            matches!(name.as_str(), "input" | "documents" | "schema")
                || (case.variables.contains_key(*name) && !self.variables.contains(*name))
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
    pub(super) fn refuse_blindness(&self, cases: &[Case]) -> Result<(), Invalid> {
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
    pub(crate) fn render(&self, case: &Case, guard: &Guard) -> Result<Vec<Message>, Invalid> {
        let whole = |value: &Value| jinja::value(value, value.node());
        let lookup = |name: &str| match name {
            "id" => Some(case.id.as_str().into()),
            "input" => case.input.as_ref().map(whole),
            "task_type" => case.task_type.as_deref().map(Into::into),
            "documents" => Some(jinja::documents(&case.documents())),
            "schema" | "output_schema" if !case.variables.contains_key(name) => {
                guard.schema().map(whole)
            }
            _ => case.variables.get(name).map(whole),
        };
        let context = minijinja::Value::from_pairs(
            self.variables
                .iter()
                .filter_map(|name| Some((name.as_str(), lookup(name)?))),
        );
        let explain = |name: &str, error: minijinja::Error| match self
            .variables
            .iter()
            .find(|variable| lookup(variable).is_none())
        {
            Some(missing) if error.kind() == minijinja::ErrorKind::UndefinedError => {
                let known = ["input", "documents", "schema", "id", "task_type"]
                    .into_iter()
                    .chain(case.variables.keys().map(String::as_str));
                let meant = words::nearest(missing, known.filter(|known| known != missing))
                    .map(|meant| format!("; did you mean '{meant}'?"));
                Invalid::new(format!(
                    "the {name} template uses '{missing}', which the case '{}' does not have{}",
                    case.id,
                    meant.unwrap_or_default()
                ))
            }
            _ => {
                let written = error
                    .range()
                    .and_then(|range| error.template_source()?.get(range))
                    .map(|text| format!(", at '{text}'"))
                    .unwrap_or_default();
                Invalid::new(format!(
                    "the {name} template fails on the case '{}': {} (line {}{written})",
                    case.id,
                    jinja::cause(&error),
                    error.line().unwrap_or(1)
                ))
            }
        };
        let render = |(name, role)| {
            let template = self.templates.get_template(name).ok()?;
            Some(
                template
                    .render(&context)
                    .map(|content| Message { role, content })
                    .map_err(|error| explain(name, error)),
            )
        };
        let has_system = self.templates.templates().count() > 1;
        [("system", Role::System), ("prompt", Role::User)]
            .into_iter()
            .skip(usize::from(!has_system))
            .filter_map(render)
            .collect()
    }
}
