//! The types that a schema allows for a table's column.

use itertools::Itertools;
use json::{Kind, Node};

use super::table::normal;

/// The types that a schema allows at a field. A step that differs from a property only in case or spacing takes its name.
pub(super) fn types_at<'a>(root: Node<'a>, field: &mut [String]) -> Vec<&'a str> {
    fn alternatives<'a>(root: Node<'a>, schema: Node<'a>, found: &mut Vec<Node<'a>>) {
        if found.iter().any(|seen| seen.id() == schema.id()) {
            return;
        }
        found.push(schema);
        let pointer = schema
            .get("$ref")
            .and_then(Node::as_str)
            .and_then(|reference| reference.strip_prefix('#'));
        let target = pointer.and_then(|pointer| json::pointer::follow(root, pointer));
        let branches = ["anyOf", "oneOf", "allOf"]
            .into_iter()
            .filter_map(|keyword| schema.get(keyword))
            .flat_map(Node::children);
        for inner in target.into_iter().chain(branches) {
            alternatives(root, inner, found);
        }
    }
    let mut schemas = Vec::new();
    alternatives(root, root, &mut schemas);
    for step in field {
        let properties = std::mem::take(&mut schemas)
            .into_iter()
            .filter_map(|schema| schema.get("properties"));
        for property in properties
            .filter_map(|all| {
                all.get(step).or_else(|| {
                    all.children()
                        .find(|property| normal(property.key()) == normal(step))
                })
            })
            .collect_vec()
        {
            property.key().clone_into(step);
            alternatives(root, property, &mut schemas);
        }
    }
    let each = |node: Node<'a>| {
        node.children()
            .chain((!node.is_container()).then_some(node))
    };
    let named = schemas
        .iter()
        .filter_map(|schema| schema.get("type"))
        .flat_map(each)
        .filter_map(Node::as_str);
    let listed = schemas
        .iter()
        .filter_map(|schema| schema.get("enum").or(schema.get("const")))
        .flat_map(each);
    let type_of = |value: Node<'_>| match value.kind() {
        Kind::Number => "number",
        Kind::Bool => "boolean",
        Kind::Null => "null",
        _ => "string",
    };
    named.chain(listed.map(type_of)).unique().collect()
}
