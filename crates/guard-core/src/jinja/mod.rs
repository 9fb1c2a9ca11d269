//! The Jinja that rules and prompts share: strict about what is undefined, and reading JSON in place.

mod arithmetic;
mod attributes;
mod condition;
mod functions;
mod objects;
mod reads;

use std::collections::BTreeSet;

use json::Invalid;
use minijinja::machinery::{Instruction, get_compiled_template};
use minijinja::{AutoEscape, Environment, Error, ErrorKind, UndefinedBehavior};

use crate::limits;

pub(crate) use condition::{compile_condition, places_read};
pub use objects::{documents, value};

/// An environment with our filters and functions. A list or an object is inserted as JSON, and nothing is escaped.
pub fn environment() -> Environment<'static> {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_fuel(Some(limits::RULE_FUEL));
    environment.set_auto_escape_callback(|_| AutoEscape::None);
    environment.set_formatter(objects::format);
    environment.add_filter("sum", functions::sum);
    environment.add_filter("tojson", objects::to_json);
    attributes::require_them(&mut environment);
    environment.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
    environment.add_function("near", functions::near);
    environment.add_function(condition::COMPARE, functions::compare);
    environment
}

/// Compiles a template, refusing a filter or test that does not exist. Returns the variables that it reads.
pub fn add_template(
    environment: &mut Environment<'static>,
    name: &str,
    source: &str,
) -> Result<BTreeSet<String>, Invalid> {
    let invalid = |error: Error| {
        Invalid::new(format!(
            "{} (line {} of the template)",
            cause(&error),
            error.line().unwrap_or(1)
        ))
    };
    environment
        .add_template_owned(name.to_owned(), source.to_owned())
        .map_err(invalid)?;
    let template = environment.get_template(name).map_err(invalid)?;
    let instructions = &get_compiled_template(&template).instructions;
    for instruction in (0..).map_while(|position| instructions.get(position)) {
        match instruction {
            Instruction::ApplyFilter(name, ..) => check_filter(environment, name)?,
            Instruction::PerformTest(name, ..) => check_test(environment, name)?,
            _ => {}
        }
    }
    let is_global = |name: &String| environment.globals().any(|(global, _)| global == name);
    Ok(template
        .undeclared_variables(false)
        .into_iter()
        .filter(|name| !is_global(name))
        .collect())
}

// minijinja looks a filter or test up only when it runs, so these run it with no arguments.
fn check_filter(environment: &Environment<'_>, name: &str) -> Result<(), Invalid> {
    match environment.empty_state().apply_filter(name, &[]) {
        Err(error) if error.kind() == ErrorKind::UnknownFilter => {
            Err(Invalid::new(format!("unknown filter '{name}'")))
        }
        _ => Ok(()),
    }
}

fn check_test(environment: &Environment<'_>, name: &str) -> Result<(), Invalid> {
    match environment.empty_state().perform_test(name, &[]) {
        Err(error) if error.kind() == ErrorKind::UnknownTest => {
            Err(Invalid::new(format!("unknown test '{name}'")))
        }
        _ => Ok(()),
    }
}

/// Refuses a method that no text, list or object has.
fn check_method(environment: &Environment<'_>, name: &str) -> Result<(), Invalid> {
    let samples = [
        minijinja::Value::from(""),
        Vec::<bool>::new().into(),
        minijinja::Value::from_pairs([("", 0)]),
    ];
    let is_unknown = |sample: &minijinja::Value| {
        let called = sample.call_method(&mut environment.empty_state(), name, &[]);
        called.is_err_and(|error| error.kind() == ErrorKind::UnknownMethod)
    };
    if samples.iter().all(is_unknown) {
        return Err(Invalid::new(format!(
            "there is no method '{name}'; use a filter or a test"
        )));
    }
    Ok(())
}

/// An error in words, without minijinja's position.
pub fn cause(error: &Error) -> String {
    match (error.kind(), error.detail()) {
        (ErrorKind::InvalidOperation, Some(detail)) => words::clip_to(detail, 200).into(),
        (ErrorKind::OutOfFuel, _) => format!(
            "it takes more than the limit of {} steps",
            limits::RULE_FUEL
        ),
        (kind, Some(detail)) => format!("{kind}: {}", words::clip_to(detail, 200)),
        (ErrorKind::UndefinedError, None) => "it reads a key or item that is not there".to_owned(),
        (kind, None) => kind.to_string(),
    }
}

/// Whether a condition held, and how many steps it took. A result that is undefined is an error, not false.
pub(crate) fn outcome(evaluated: &minijinja::Value) -> Result<(bool, u64), Error> {
    let (result, steps) = (
        evaluated.get_item_by_index(0)?,
        evaluated.get_item_by_index(1)?.try_into()?,
    );
    if result.is_undefined() {
        Err(ErrorKind::UndefinedError.into())
    } else {
        Ok((result.is_true(), steps))
    }
}
