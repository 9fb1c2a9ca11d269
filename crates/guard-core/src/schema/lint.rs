//! Refuses the slips in a user's own schema that would turn a check off in silence.
//!
//! JSON Schema ignores a keyword or a format that it does not know. An unknown keyword stays legal here too, unless
//! it is plainly meant to check something. One that starts with `x-` is never looked at.

use json::{Invalid, Kind, Node};
use jsonschema::Draft;

use super::keywords::{self, CHECKING, Takes};
use super::shorthand::{self, TYPES};
use super::subschemas::{self, MAPS_OF_SCHEMAS};
use super::{dialects, formats};

/// Where the APIs' descriptions of a tool or a reply keep the schema.
const WRAPPER_KEYS: [&str; 8] = [
    "parameters",
    "input_schema",
    "inputSchema",
    "parametersJsonSchema",
    "function",
    "json_schema",
    "response_format",
    "schema",
];
/// Other validators' words for a keyword.
const SYNONYMS: [(&str, &str); 18] = [
    ("minLen", "minLength"),
    ("maxLen", "maxLength"),
    ("min_len", "minLength"),
    ("max_len", "maxLength"),
    ("property", "properties"),
    ("props", "properties"),
    ("fields", "properties"),
    ("additionalProps", "additionalProperties"),
    ("allowedValues", "enum"),
    ("allowed_values", "enum"),
    ("min", "minimum"),
    ("max", "maximum"),
    ("minValue", "minimum"),
    ("maxValue", "maximum"),
    ("regex", "pattern"),
    ("regexp", "pattern"),
    ("choices", "enum"),
    ("additionalProperty", "additionalProperties"),
];

/// Keywords that are easily taken for one another's, each with the types that it checks.
const FOR_ONE_TYPE: [(&[&str], &[&str]); 4] = [
    (&["minLength", "maxLength", "pattern"], &["string"]),
    (&["minItems", "maxItems"], &["array"]),
    (&["minimum", "maximum"], &["number", "integer"]),
    (&["properties", "required"], &["object"]),
];

pub(super) struct Lint<'a> {
    pub root: Node<'a>,
    pub asserts_formats: bool,
}

impl Lint<'_> {
    /// For the schema that a reply is held to. A file that it refers to may hold only definitions.
    pub(super) fn whole_schema(&self) -> Result<(), Invalid> {
        let root = self.root;
        let is_tool = root.get("type").and_then(Node::as_str) == Some("function");
        let wrapped = WRAPPER_KEYS
            .into_iter()
            .find(|key| root.get(key).is_some_and(Node::is_container));
        if let Some(key) = wrapped
            && (is_tool || !keywords::checks_anything(root))
        {
            let cause = format!(
                "as a schema this checks nothing; give the schema that is under its key '{key}'"
            );
            return Err(Invalid::new(cause));
        }
        self.keywords()?;
        if keywords::checks_anything(root) {
            return Ok(());
        }
        match root.children().find(|member| !is_extension(member.key()) && !keywords::is_known(member.key())) {
            Some(stranger) => Err(self.at(
                stranger,
                r#"as a schema this checks nothing, since none of its keys is a keyword that checks; a schema looks like {"type": "object", "properties": {…}}"#,
            )),
            None => Ok(()),
        }
    }

    pub(super) fn keywords(&self) -> Result<(), Invalid> {
        self.schema(self.root, Draft::Draft202012)
    }

    fn at(&self, node: Node<'_>, cause: impl Into<String>) -> Invalid {
        Invalid {
            location: self.root.locate(node),
            cause: cause.into(),
        }
    }

    fn schema(&self, schema: Node<'_>, outer_draft: Draft) -> Result<(), Invalid> {
        if schema.kind() != Kind::Object {
            return Ok(());
        }
        let draft = keywords::draft_of(schema, outer_draft);
        for member in schema.children() {
            let key = member.key();
            let checking = CHECKING.iter().find(|(name, ..)| *name == key);
            if checking.is_some_and(|(_, _, since)| draft < *since) {
                let cause = "the draft that '$schema' names does not have this keyword, and would ignore it; name a later draft";
                return Err(self.at(member, cause));
            }
            if let Some(cause) = why_idle(schema, member) {
                return Err(self.at(member, cause));
            }
            let takes_schemas = checking.is_some_and(|(_, takes, _)| *takes == Takes::Schemas);
            if MAPS_OF_SCHEMAS.contains(&key) || (takes_schemas && member.kind() == Kind::Array) {
                for inner in member.children() {
                    self.schema(inner, draft)?;
                }
            } else if takes_schemas {
                self.schema(member, draft)?;
            } else if key == "format" {
                self.format(member)?;
            } else if !is_extension(key) && !keywords::is_known(key) {
                self.stranger(schema, member)?;
            }
        }
        Ok(())
    }

    fn format(&self, format: Node<'_>) -> Result<(), Invalid> {
        match format.as_str().and_then(formats::meant_by) {
            Some(meant) if self.asserts_formats => Err(self.at(
                format,
                format!(
                    "unknown format '{}', which would check nothing; did you mean '{meant}'?",
                    format.preview()
                ),
            )),
            _ => Ok(()),
        }
    }

    fn stranger(&self, schema: Node<'_>, member: Node<'_>) -> Result<(), Invalid> {
        let key = member.key();
        if dialects::is_pydantic_bound(member) {
            return Ok(());
        }
        let fitting = keywords::all()
            .filter(|(_, takes)| takes.fits(member))
            .map(|(name, _)| name);
        let synonym = SYNONYMS.into_iter().find(|(word, meant)| {
            *word == key
                && schema.get(meant).is_none()
                && fitting.clone().any(|name| name == *meant)
        });
        if let Some(meant) = synonym
            .map(|(_, meant)| meant)
            .or_else(|| words::slip_for(key, fitting))
        {
            let cause = format!(
                "unknown keyword '{key}', which would be ignored; did you mean '{meant}'? A keyword of your own may start with 'x-'"
            );
            return Err(self.at(member, cause));
        }
        let may_be_object = schema
            .get("type")
            .is_none_or(|kind| kind.as_str() == Some("object"));
        let lists_keys =
            schema.get("properties").is_some() || shorthand::listed_keys(schema).is_some();
        // A group of definitions may have some that nothing uses.
        let is_a_group = || {
            schema.children().any(|sibling| {
                !keywords::is_known(sibling.key()) && self.is_referred_to(sibling.key())
            })
        };
        if may_be_object && !lists_keys && describes_a_value(member) && !is_a_group() {
            let cause = format!(
                r#"'{key}' is not a keyword, so it checks nothing; list an object's keys as {{"type": "object", "properties": {{"{key}": …}}}}"#
            );
            return Err(self.at(member, cause));
        }
        Ok(())
    }

    fn is_referred_to(&self, key: &str) -> bool {
        let is_key = |step: &str| json::pointer::key(&subschemas::decoded(step)) == key;
        subschemas::holds(self.root, &|node| {
            node.key() == "$ref"
                && node
                    .as_str()
                    .is_some_and(|target| target.split('/').any(is_key))
        })
    }
}

/// Why a keyword can check nothing where it stands, if it cannot.
fn why_idle(schema: Node<'_>, keyword: Node<'_>) -> Option<String> {
    let key = keyword.key();
    if matches!(key, "then" | "else") && schema.get("if").is_none() {
        return Some(format!("'{key}' checks nothing without 'if'"));
    }
    if key == "properties"
        && keyword.get("additionalProperties").and_then(Node::as_bool) == Some(false)
    {
        return Some(
            "'additionalProperties' stands inside 'properties', where it is only a key's name; move it out".to_owned(),
        );
    }
    let (_, checked_types) = FOR_ONE_TYPE
        .iter()
        .find(|(keywords, _)| keywords.contains(&key))?;
    let own_type = schema
        .get("type")?
        .as_str()
        .filter(|name| TYPES.contains(name))?;
    let is_empty = keyword.is_container() && keyword.child_count() == 0;
    // The shorthand has a message of its own for this.
    let is_shorthand = key == "required" && keyword.kind() == Kind::Object;
    if checked_types.contains(&own_type) || is_empty || is_shorthand {
        return None;
    }
    Some(format!(
        "'{key}' checks only the type {}, and so nothing here, where the type is {own_type}",
        checked_types[0]
    ))
}

fn is_extension(key: &str) -> bool {
    key.starts_with("x-") || key.starts_with("X-")
}

/// Whether this is a schema, or a type's name.
fn describes_a_value(node: Node<'_>) -> bool {
    let is_type = |name: Node<'_>| name.as_str().is_some_and(|name| TYPES.contains(&name));
    is_type(node)
        || node
            .get("type")
            .is_some_and(|kind| is_type(kind) || kind.children().any(is_type))
        || ["properties", "enum", "$ref", "anyOf"]
            .iter()
            .any(|keyword| node.get(keyword).is_some())
}
