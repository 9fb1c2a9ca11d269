//! The guard, through its public interface. The replies here were written for the tests.

mod builtin;
mod catalogue;
mod claims;
mod evidence;
mod limits;
mod loading;
mod parse;
mod planted;
mod properties;
mod quotes;
mod rules;
mod schema;
mod slips;

use guard_core::{Documents, Guard, GuardrailResult};
use json::files::{Folder, Source};
use json::{LoadError, Value};

/// A guard from the text of a guard file, less its name and version.
fn try_guard(yaml: &str) -> Result<Guard, LoadError> {
    let source = Source::parse("guard.yaml", format!("name: test\nversion: 1\n{yaml}"))?;
    Guard::from_definition(source.value(), &Folder::Nowhere)
        .map_err(|invalid| source.explain(invalid))
}

fn guard(yaml: &str) -> Guard {
    try_guard(yaml).unwrap()
}

fn documents(json: &str) -> Documents {
    Documents::from_object(&Value::parse(json).unwrap()).unwrap()
}

fn check(guard: &Guard, reply: &str) -> GuardrailResult {
    guard.check(reply, &Documents::new()).unwrap()
}

fn codes(verdict: &GuardrailResult) -> Vec<&str> {
    verdict
        .violations
        .iter()
        .map(|violation| violation.code.as_str())
        .collect()
}
