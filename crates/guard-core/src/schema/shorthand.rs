//! The shorthand schema: `{"type": "object", "required": {"answer": "number"}}`.

use indexmap::IndexMap;
use json::{Invalid, Kind, Node, ObjectBuilder, Value};

pub(super) const TYPES: [&str; 7] = [
    "string", "number", "integer", "boolean", "object", "array", "null",
];

/// The map of keys to types, if the schema is in shorthand.
pub(super) fn listed_keys(schema: Node<'_>) -> Option<Node<'_>> {
    schema
        .get("required")
        .filter(|required| required.kind() == Kind::Object)
}

/// The standard schema that a shorthand stands for. Its other keywords are kept.
pub(super) fn translate(schema: Node<'_>) -> Result<Option<Value>, Invalid> {
    let Some(keys) = listed_keys(schema) else {
        return Ok(None);
    };
    if schema.get("type").and_then(Node::as_str) != Some("object") {
        return Err(Invalid::new("Only object schema is supported"));
    }
    let members = |node| json::from_node::<IndexMap<String, Value>>(node);
    let mut properties = schema
        .get("properties")
        .map(members)
        .transpose()?
        .unwrap_or_default();
    for key in keys.children() {
        let names: Vec<_> = if key.kind() == Kind::Array {
            key.children().collect()
        } else {
            vec![key]
        };
        if names.is_empty() {
            return Err(Invalid::at(key.key(), "the list of types is empty").within("required"));
        }
        if let Some(odd) = names
            .iter()
            .find(|name| !name.as_str().is_some_and(|name| TYPES.contains(&name)))
        {
            return Err(
                Invalid::at(key.key(), words::unknown("type", &odd.preview(), TYPES))
                    .within("required"),
            );
        }
        let own = properties.get(key.key()).map(|own| [own]);
        let typed = ObjectBuilder::new()
            .with("type", key)
            .with_some("allOf", own)
            .build()?;
        properties.insert(key.key().to_owned(), typed);
    }
    let mut standard = members(schema)?;
    standard.shift_remove("required");
    standard.insert("properties".to_owned(), Value::of(&properties)?);
    standard.insert(
        "required".to_owned(),
        Value::of(&keys.children().map(Node::key).collect::<Vec<_>>())?,
    );
    Value::of(&standard).map(Some)
}
