//! A bad guard is refused when it loads, and a fingerprint covers what decides a verdict.

use guard_core::Guard;
use json::files::Source;

use crate::{guard, try_guard};

#[test]
fn a_bad_guard_is_refused_with_its_place_and_cause() {
    let errors = [
        "shema: {}",
        "unwrap: yes",
        "schema: {type: array, required: {answer: number}}",
        "schema: {type: object, required: {answer: nubmer}}",
        "schema:\n  properties:\n    a: {type: strng}",
        "schema:\n  properties:\n    a: {minimum: low}",
        "schema: {pattern: '('}",
        "schema: {$ref: '#/$defs/Gone'}",
        "schema: {$ref: 'https://example.com/order.json'}",
        "schema: {$ref: other.json}",
        "schema: {enum: [1, 123456789012345678901]}",
        "evidence: {each: $.ship-to}",
        "rules:\n  - id: a",
        "rules:\n  - {id: a, non_empty: $}\n  - {id: a, non_empty: $}",
        "rules:\n  - {id: a, cited: {field: kind, table: []}}",
        "rules:\n  - {id: a, non_empty: $, on_fail: wran}",
        "rules:\n  - id: a\n    require: thsi.total > 0",
        "rules:\n  - id: a\n    require: this.lines | lenght > 0",
        "rules:\n  - id: a\n    require: this.total = 1",
        "rules:\n  - id: a\n    require: this.name.beginswith('a')",
        "rules:\n  - id: a\n    require: 'true'\n    message: '{{ total }}'",
        "unwrap: true\nunwrap: false",
        "rules: [",
    ];
    insta::assert_snapshot!(
        errors
            .map(|yaml| format!("{yaml}\n=> {}\n", try_guard(yaml).unwrap_err()))
            .join("\n")
    );
}

#[test]
fn yaml_changes_no_value() {
    let text = "a: [007, no, 1.10, 2026-01-02, 12:30, ~, True, '1', 1e3, +1]\nb: &b {x: 1, y: 2}\nc: {<<: *b, y: 3}\n7: |\n  line\n";
    let json = r#"{"a":["007","no",1.10,"2026-01-02","12:30",null,true,"1",1e3,"+1"],"b":{"x":1,"y":2},"c":{"y":3,"x":1},"7":"line\n"}"#;
    assert_eq!(
        Source::parse("a.YML", text.replace('\n', "\r\n"))
            .unwrap()
            .value()
            .to_string(),
        json
    );
}

#[test]
fn the_fingerprint_ignores_form_and_follows_meaning() {
    let fingerprint = |yaml: &str| guard(yaml).id().fingerprint.clone();
    let base = "schema: {type: object, minProperties: 1}\nrules: [{id: a, non_empty: $.x}]\n";
    let folder = tempfile::tempdir().unwrap();
    let json = r#"{"rules": [{"non_empty": "$.x", "id": "a", "repair": true}], "version": 9, "schema": "s.json", "name": "other", "unwrap": false}"#;
    std::fs::write(folder.path().join("g.json"), json).unwrap();
    std::fs::write(
        folder.path().join("s.json"),
        r#"{"minProperties": 1, "type": "object"}"#,
    )
    .unwrap();
    assert_eq!(
        Guard::load(folder.path().join("g.json"))
            .unwrap()
            .id()
            .fingerprint,
        fingerprint(base)
    );
    assert_eq!(
        fingerprint(&format!(
            "# why\n{base}examples: [{{reply: '1', expect: type}}]"
        )),
        fingerprint(base)
    );
    for changed in [
        base.replace("1}", "2}"),
        base.replace("$.x", "$.y"),
        base.replace("a,", "a, on_fail: warn,"),
        format!("{base}unwrap: true"),
        format!("{base}formats: false"),
    ] {
        assert_ne!(fingerprint(&changed), fingerprint(base), "{changed}");
    }
}

#[test]
fn what_is_given_for_a_schema_and_would_pass_everything_is_refused() {
    for (schema, advice) in [
        (
            "{answer: number, id: string}",
            r#"write {"type": "object", "required": {…}}"#,
        ),
        ("{name: sum, version: 1, rules: []}", "give it as a guard"),
        (
            "{name: sum, strict: true, schema: {type: array}}",
            "give what is under its key 'schema'",
        ),
        (
            "{type: object, required: {answer: []}}",
            "required.answer: the list of types is empty",
        ),
    ] {
        let error = try_guard(&format!("schema: {schema}"))
            .unwrap_err()
            .to_string();
        assert!(error.ends_with(advice), "{error}");
    }
    for schema in [
        "{}",
        "true",
        "{type: string}",
        "{title: object}",
        "{x-owner: sales}",
        "{type: object, schema: 1}",
    ] {
        guard(&format!("schema: {schema}"));
    }
}
