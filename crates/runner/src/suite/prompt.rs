//! Turns a case into the messages of its first request. Data is inserted once, as text, and `expected` never is.

use std::collections::BTreeSet;

use guard_core::json::Value;
use guard_core::{Guard, Invalid, Within, jinja, words};
use minijinja::Environment;
use providers::{Message, Role};

use crate::{Case, Condition};

/// One condition's templates.
#[derive(Debug)]
pub(crate) struct Prompt {
    templates: Environment<'static>,
    /// The variables that they read.
    pub variables: BTreeSet<String>,
}

/// Refuses a template that does not compile, or that reads the answer.
pub(super) fn check(template: &str) -> Result<(), Invalid> {
    if jinja::add_template(&mut jinja::environment(), "template", template)?.contains("expected") {
        return Err(Invalid::new("a prompt never sees 'expected': the model would be told the answer"));
    }
    Ok(())
}

impl Prompt {
    pub(crate) fn new(condition: &Condition) -> Result<Self, Invalid> {
        let (mut templates, mut variables) = (jinja::environment(), BTreeSet::new());
        let prompt = condition.options.prompt.as_deref().unwrap_or("{{ input }}");
        for (name, source) in
            condition.options.system.as_deref().map(|system| ("system", system)).into_iter().chain([("prompt", prompt)])
        {
            variables.extend(jinja::add_template(&mut templates, name, source).within(name)?);
        }
        Ok(Self { templates, variables })
    }

    /// `guard` is the case's own, for `{{ schema }}`.
    pub(crate) fn render(&self, case: &Case, guard: &Guard) -> Result<Vec<Message>, Invalid> {
        let whole = |value: &Value| jinja::value(value, value.node());
        let lookup = |name: &str| match name {
            "id" => Some(case.id.as_str().into()),
            "input" => case.input.as_ref().map(whole),
            "task_type" => case.task_type.as_deref().map(Into::into),
            "documents" => Some(jinja::documents(&case.documents())),
            "schema" | "output_schema" if !case.variables.contains_key(name) => guard.schema().map(whole),
            _ => case.variables.get(name).map(whole),
        };
        let context =
            minijinja::Value::from_pairs(self.variables.iter().filter_map(|name| Some((name.as_str(), lookup(name)?))));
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
