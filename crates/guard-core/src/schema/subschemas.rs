//! Finds the schemas inside a schema, and tells them from data and from maps of names.

use indexmap::IndexMap;
use json::{Invalid, Kind, Node, Value};

/// A schema's keywords, in order.
pub(super) type Keywords = IndexMap<String, Value>;

/// Keywords whose keys are names, each with a schema.
pub(super) const MAPS_OF_SCHEMAS: [&str; 6] = [
    "properties",
    "patternProperties",
    "$defs",
    "definitions",
    "dependentSchemas",
    "dependencies",
];
/// Keywords that hold values which only look like schemas.
const DATA: [&str; 5] = ["const", "enum", "default", "examples", "example"];

/// The schema with `edit` applied to it and to each schema inside it, the innermost first. What stands under an
/// unknown keyword counts as a schema too, since a `$ref` may point there, as into OpenAPI's `components`.
pub(super) fn rewrite(
    schema: &Value,
    edit: &mut impl FnMut(&mut Keywords) -> Result<(), Invalid>,
) -> Result<Value, Invalid> {
    if schema.node().kind() == Kind::Array {
        let mut items = Vec::new();
        for item in schema.node().children() {
            items.push(rewrite(&schema.part(item), edit)?);
        }
        return Value::of(&items);
    }
    if schema.node().kind() != Kind::Object {
        return Ok(schema.clone());
    }
    let mut keywords = members(schema);
    for (keyword, value) in &mut keywords {
        if MAPS_OF_SCHEMAS.contains(&keyword.as_str()) && value.node().kind() == Kind::Object {
            let mut named = members(value);
            for inner in named.values_mut() {
                *inner = rewrite(inner, edit)?;
            }
            *value = Value::of(&named)?;
        } else if !DATA.contains(&keyword.as_str()) {
            *value = rewrite(value, edit)?;
        }
    }
    edit(&mut keywords)?;
    Value::of(&keywords)
}

pub(super) fn members(object: &Value) -> Keywords {
    object
        .node()
        .children()
        .map(|member| (member.key().to_owned(), object.part(member)))
        .collect()
}

/// Whether any value at any depth passes the test. It spares most schemas a rewrite.
pub(super) fn holds(schema: Node<'_>, test: &impl Fn(Node<'_>) -> bool) -> bool {
    test(schema) || schema.children().any(|child| holds(child, test))
}

/// A step of a `$ref`, or a file name in one, without its percent escapes.
pub(super) fn decoded(name: &str) -> String {
    percent_encoding::percent_decode_str(name)
        .decode_utf8_lossy()
        .into_owned()
}
