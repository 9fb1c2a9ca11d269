//! Jinja as we set it up: strict about what is undefined, and with a few functions of our own.

use json::Invalid;
use minijinja::{AutoEscape, Environment, ErrorKind, UndefinedBehavior};

use crate::error::MOST_STEPS;
use crate::{attributes, functions, objects};

/// An environment with our filters and functions. A list or an object is inserted as JSON, and nothing is escaped.
pub(crate) fn environment() -> Environment<'static> {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_fuel(Some(MOST_STEPS));
    environment.set_auto_escape_callback(|_| AutoEscape::None);
    environment.set_formatter(objects::format);
    environment.add_filter("sum", functions::sum);
    environment.add_filter("tojson", objects::to_json);
    attributes::require_them(&mut environment);
    environment.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
    environment.add_function("near", functions::near);
    environment.add_function(functions::COMPARE, functions::compare);
    environment
}

// minijinja looks a filter or test up only when it runs, so these run it with no arguments.
pub(crate) fn check_filter(environment: &Environment<'_>, name: &str) -> Result<(), Invalid> {
    match environment.empty_state().apply_filter(name, &[]) {
        Err(error) if error.kind() == ErrorKind::UnknownFilter => {
            Err(Invalid::new(format!("unknown filter '{name}'")))
        }
        _ => Ok(()),
    }
}

pub(crate) fn check_test(environment: &Environment<'_>, name: &str) -> Result<(), Invalid> {
    match environment.empty_state().perform_test(name, &[]) {
        Err(error) if error.kind() == ErrorKind::UnknownTest => {
            Err(Invalid::new(format!("unknown test '{name}'")))
        }
        _ => Ok(()),
    }
}

/// Refuses a method that no text, list or object has.
pub(crate) fn check_method(environment: &Environment<'_>, name: &str) -> Result<(), Invalid> {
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
