//! A text with holes.

use std::collections::BTreeSet;

use json::Invalid;
use minijinja::machinery::{Instruction, get_compiled_template};
use minijinja::{Environment, Error};

use crate::environment::{check_filter, check_test, environment};
use crate::error::{EvaluationError, cause};
use crate::variables::Variables;

const NAME: &str = "template";

/// A template, compiled.
#[derive(Debug)]
pub struct Template {
    environment: Environment<'static>,
    variables: BTreeSet<String>,
}

impl Template {
    /// Refuses a filter or a test that does not exist.
    pub fn compile(source: &str) -> Result<Self, Invalid> {
        let mut environment = environment();
        let invalid = |error: Error| {
            Invalid::new(format!(
                "{} (line {} of the template)",
                cause(&error),
                error.line().unwrap_or(1)
            ))
        };
        environment
            .add_template_owned(NAME, source.to_owned())
            .map_err(invalid)?;
        let template = environment.get_template(NAME).map_err(invalid)?;
        let instructions = &get_compiled_template(&template).instructions;
        for instruction in (0..).map_while(|position| instructions.get(position)) {
            match instruction {
                Instruction::ApplyFilter(name, ..) => check_filter(&environment, name)?,
                Instruction::PerformTest(name, ..) => check_test(&environment, name)?,
                _ => {}
            }
        }

        let is_global = |name: &String| environment.globals().any(|(global, _)| global == name);
        let variables = template
            .undeclared_variables(false)
            .into_iter()
            .filter(|name| !is_global(name))
            .collect();
        Ok(Self {
            environment,
            variables,
        })
    }

    /// The names that it reads.
    pub fn variables(&self) -> &BTreeSet<String> {
        &self.variables
    }

    /// Fills it in. Data is inserted once, as text.
    pub fn render(&self, variables: &Variables) -> Result<String, EvaluationError> {
        self.environment
            .get_template(NAME)
            .and_then(|template| template.render(variables.context()))
            .map_err(|error| EvaluationError::new(&error))
    }
}
