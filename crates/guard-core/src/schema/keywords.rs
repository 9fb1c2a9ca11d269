//! The keywords of JSON Schema: what each takes, and the first draft that has it.

use Takes::{Anything, List, Names, Number, Schemas, Text, Truth};
use json::{Kind, Node};
use jsonschema::Draft::{self, Draft4, Draft6, Draft7, Draft201909, Draft202012};

/// The kind of a keyword's value.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Takes {
    /// A schema, or a list of them.
    Schemas,
    /// An object whose keys are names.
    Names,
    List,
    Number,
    Text,
    Truth,
    Anything,
}

impl Takes {
    pub(super) fn fits(self, value: Node<'_>) -> bool {
        match self {
            Schemas => {
                let is_schema = |node: Node<'_>| matches!(node.kind(), Kind::Object | Kind::Bool);
                is_schema(value) || (value.kind() == Kind::Array && value.children().all(is_schema))
            }
            Names => value.kind() == Kind::Object,
            List => value.is_container(),
            Number => value.kind() == Kind::Number,
            Text => matches!(value.kind(), Kind::String | Kind::Array),
            Truth => value.kind() == Kind::Bool,
            Anything => true,
        }
    }
}

/// The keywords that can refuse a value.
pub(super) const CHECKING: [(&str, Takes, Draft); 42] = [
    ("type", Text, Draft4),
    ("enum", List, Draft4),
    ("const", Anything, Draft6),
    ("format", Text, Draft4),
    ("pattern", Text, Draft4),
    ("minLength", Number, Draft4),
    ("maxLength", Number, Draft4),
    ("minimum", Number, Draft4),
    ("maximum", Number, Draft4),
    ("exclusiveMinimum", Anything, Draft4),
    ("exclusiveMaximum", Anything, Draft4),
    ("multipleOf", Number, Draft4),
    ("items", Schemas, Draft4),
    ("prefixItems", Schemas, Draft202012),
    ("additionalItems", Schemas, Draft4),
    ("unevaluatedItems", Schemas, Draft201909),
    ("minItems", Number, Draft4),
    ("maxItems", Number, Draft4),
    ("uniqueItems", Truth, Draft4),
    ("contains", Schemas, Draft6),
    ("minContains", Number, Draft201909),
    ("maxContains", Number, Draft201909),
    ("properties", Names, Draft4),
    ("patternProperties", Names, Draft4),
    ("additionalProperties", Schemas, Draft4),
    ("unevaluatedProperties", Schemas, Draft201909),
    ("propertyNames", Schemas, Draft6),
    ("required", List, Draft4),
    ("minProperties", Number, Draft4),
    ("maxProperties", Number, Draft4),
    ("dependencies", Names, Draft4),
    ("dependentRequired", Names, Draft201909),
    ("dependentSchemas", Names, Draft201909),
    ("allOf", Schemas, Draft4),
    ("anyOf", Schemas, Draft4),
    ("oneOf", Schemas, Draft4),
    ("not", Schemas, Draft4),
    ("if", Schemas, Draft7),
    ("then", Schemas, Draft7),
    ("else", Schemas, Draft7),
    ("$ref", Text, Draft4),
    ("$dynamicRef", Text, Draft202012),
];

/// The keywords that describe or name, and OpenAPI's, with what each takes.
pub(super) const OTHERS: [(&str, Takes); 26] = [
    ("$schema", Text),
    ("$id", Text),
    ("id", Text),
    ("$defs", Names),
    ("definitions", Names),
    ("$anchor", Text),
    ("$dynamicAnchor", Text),
    ("$recursiveAnchor", Truth),
    ("$recursiveRef", Text),
    ("$vocabulary", Names),
    ("$comment", Text),
    ("comment", Text),
    ("title", Text),
    ("description", Text),
    ("default", Anything),
    ("examples", List),
    ("example", Anything),
    ("deprecated", Truth),
    ("readOnly", Truth),
    ("writeOnly", Truth),
    ("contentEncoding", Text),
    ("contentMediaType", Text),
    ("contentSchema", Schemas),
    ("nullable", Truth),
    ("discriminator", Anything),
    ("propertyOrdering", List),
];

/// Each keyword with what it takes.
pub(super) fn all() -> impl Iterator<Item = (&'static str, Takes)> + Clone {
    CHECKING
        .into_iter()
        .map(|(name, takes, _)| (name, takes))
        .chain(OTHERS)
}

pub(super) fn is_known(key: &str) -> bool {
    all().any(|(name, _)| name == key)
}

pub(super) fn checks_anything(schema: Node<'_>) -> bool {
    CHECKING.iter().any(|(name, ..)| schema.get(name).is_some())
        || schema.get("$recursiveRef").is_some()
}

/// The draft that a schema declares, or else that of the schema round it.
pub(super) fn draft_of(schema: Node<'_>, outer: Draft) -> Draft {
    match schema.get("$schema").and_then(Node::as_str) {
        Some(uri) => Draft::from_schema_uri(uri),
        None => outer,
    }
}
