//! Every message is locked.

use std::collections::HashSet;
use std::fmt::Write;

use guard_core::{Documents, FaultKind, Guard, Violation};
use json::Value;
use json::files::{Folder, Source};
use strum::IntoEnumIterator;

fn describe(found: &Violation) -> String {
    let place = found
        .line
        .zip(found.column)
        .map(|(line, column)| format!(" {line}:{column}"));
    let span = found.span.map(|span| format!(" {span:?}"));
    let hint = found.hint.as_deref().unwrap_or_default();
    format!(
        "{}/{} at {}{}\n    {}\n    {hint}",
        found.layer,
        found.code,
        found.path,
        place.or(span).unwrap_or_default(),
        found.message
    )
}

#[test]
fn every_kind_of_fault_has_a_snapshot_from_a_real_input() {
    let source = Source::parse("faults.yaml", include_str!("../faults.yaml").to_owned()).unwrap();
    let mut locked = HashSet::new();
    for definition in source.to::<Vec<Value>>().unwrap() {
        let report = Guard::from_definition(&definition, &Folder::Nowhere)
            .unwrap()
            .test(&Documents::new())
            .unwrap();
        let mut text = String::new();
        for example in &report.examples {
            assert!(
                example.passed,
                "{}: {:?}",
                example.name, example.verdict.violations
            );
            assert_eq!(
                example.verdict.failure_reason.as_ref(),
                example
                    .verdict
                    .violations
                    .first()
                    .map(|first| &first.message)
            );
            writeln!(text, "{}", example.name).unwrap();
            for found in example
                .verdict
                .violations
                .iter()
                .chain(&example.verdict.warnings)
            {
                locked.extend(found.kind);
                writeln!(text, "  {}", describe(found)).unwrap();
            }
        }
        insta::assert_snapshot!(report.guard.name.clone(), text);
    }
    let missing: Vec<_> = FaultKind::iter()
        .filter(|kind| !locked.contains(kind))
        .collect();
    assert!(
        missing.is_empty(),
        "add an example to faults.yaml for {missing:?}"
    );
}

#[test]
fn the_verdict_and_the_repair_prompt_keep_their_shape() {
    let verdict = crate::check(
        &crate::guard("schema: {type: object, required: {answer: number}}"),
        r#"{"answer": "15"}"#,
    );
    insta::assert_snapshot!(format!(
        "{}\n\n{}",
        serde_json::to_string_pretty(&verdict).unwrap(),
        verdict.repair_prompt().unwrap()
    ));
}
