//! The `schema` layer.

use std::collections::BTreeMap;

use guard_core::{Guard, SavedGuard, validate_json_schema};
use json::Value;

use crate::{check, guard};

fn passes(schema: &str, reply: &str) -> bool {
    validate_json_schema(reply, &Value::parse(schema).unwrap())
        .unwrap()
        .passed
}

#[test]
fn numbers_keep_their_digits() {
    assert!(passes(
        r#"{"uniqueItems": true}"#,
        "[12345678901234567890123, 12345678901234567890124, 1, true]"
    ));
    assert!(!passes(
        r#"{"uniqueItems": true}"#,
        r#"[{"a": 15, "b": 0}, {"b": -0.0, "a": 1.5e1}]"#
    ));
    assert!(passes(r#"{"const": 15}"#, "15.0") && !passes(r#"{"const": 1}"#, "true"));
    assert!(!passes(
        r#"{"const": 9007199254740992}"#,
        "9007199254740993.0"
    ));
    assert!(!passes(r#"{"enum": [0.1]}"#, "0.10000000000000000001"));
    assert!(!passes(r#"{"type": "integer"}"#, "1.00000000000000000001"));
}

#[test]
fn formats_are_asserted_unless_switched_off() {
    assert!(!check(&guard("schema: {format: email}"), r#""nobody""#).passed);
    assert!(
        check(
            &guard("schema: {format: email}\nformats: false"),
            r#""nobody""#
        )
        .passed
    );
}

#[test]
fn violations_come_in_the_order_of_the_reply() {
    let verdict = check(
        &guard("schema: {additionalProperties: {type: string}}"),
        r#"{"z": 1, "ship-to": 2, "a": 3}"#,
    );
    assert_eq!(
        verdict
            .violations
            .iter()
            .map(|found| &*found.path)
            .collect::<Vec<_>>(),
        ["$.z", "$['ship-to']", "$.a"]
    );
}

#[test]
fn a_passed_reply_reads_back_as_its_type() {
    #[derive(Debug, PartialEq, serde::Deserialize, schemars::JsonSchema)]
    enum Shape {
        Point,
        Circle { radius: f64 },
    }
    #[derive(Debug, PartialEq, serde::Deserialize, schemars::JsonSchema)]
    struct Drawing {
        zoom: u8,
        id: u128,
        shapes: BTreeMap<u32, Shape>,
        title: Option<String>,
    }
    let guard = Guard::for_type::<Drawing>().unwrap();
    let verdict = check(
        &guard,
        r#"{"zoom": 2.0, "id": 12345678901234567890123, "shapes": {"1": "Point", "2": {"Circle": {"radius": 1}}}}"#,
    );
    let shapes = [(1, Shape::Point), (2, Shape::Circle { radius: 1.0 })].into();
    assert_eq!(
        verdict.output(),
        Ok(Drawing {
            zoom: 2,
            id: 12345678901234567890123,
            shapes,
            title: None
        })
    );
    let properties = guard.schema().unwrap().node().get("properties").unwrap();
    assert_eq!(
        properties
            .children()
            .map(|property| property.key())
            .collect::<Vec<_>>(),
        ["zoom", "id", "shapes", "title"]
    );
}

#[test]
fn references_reach_other_files_and_survive_without_them() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("orders")).unwrap();
    let write = |name, text| std::fs::write(folder.path().join(name), text).unwrap();
    write(
        "orders/order.json",
        r#"{"properties": {"price": {"$ref": "../common%20types.json#/$defs/money"}}}"#,
    );
    write(
        "common types.json",
        r##"{"$defs": {"money": {"$ref": "#/$defs/positive"}, "positive": {"minimum": 0}}}"##,
    );
    let loaded = Guard::from_schema_file(folder.path().join("orders/order.json")).unwrap();
    drop(folder);

    let rebuilt = SavedGuard::of(&loaded).unwrap().restore().unwrap();
    assert_eq!(rebuilt.id(), loaded.id());
    for guard in [
        Guard::from_schema(loaded.schema().unwrap()).unwrap(),
        rebuilt,
        loaded,
    ] {
        assert!(
            check(&guard, r#"{"price": 1}"#).passed && !check(&guard, r#"{"price": -1}"#).passed
        );
    }
}
