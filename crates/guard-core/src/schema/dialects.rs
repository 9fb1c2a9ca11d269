//! Says in standard JSON Schema what other tools let people write: OpenAPI's `nullable`, the bounds that pydantic
//! leaves in its own words, and JavaScript's loose character classes.

use std::borrow::Cow;

use json::{Invalid, Kind, Node, Value};

use super::subschemas::{self, Keywords};

/// Keywords that may refuse `null` whatever `type` says.
const FOR_EVERY_TYPE: [&str; 9] = [
    "$ref", "allOf", "anyOf", "oneOf", "not", "const", "if", "then", "else",
];

/// pydantic writes these where a bound stands on a union, or after a validator.
const PYDANTIC_BOUNDS: [(&str, &str); 5] = [
    ("gt", "exclusiveMinimum"),
    ("ge", "minimum"),
    ("lt", "exclusiveMaximum"),
    ("le", "maximum"),
    ("multiple_of", "multipleOf"),
];

pub(super) fn is_pydantic_bound(member: Node<'_>) -> bool {
    member.kind() == Kind::Number
        && PYDANTIC_BOUNDS
            .iter()
            .any(|(word, _)| *word == member.key())
}

pub(super) fn standardise(schema: &Value) -> Result<Value, Invalid> {
    let is_loose = |pattern: &str| matches!(escape_loose_dashes(pattern), Cow::Owned(_));
    let needs_change = |node: Node<'_>| match node.key() {
        "nullable" => node.as_bool() == Some(true),
        "pattern" => node.as_str().is_some_and(is_loose),
        "patternProperties" => node.children().any(|member| is_loose(member.key())),
        _ => is_pydantic_bound(node),
    };
    if !subschemas::holds(schema.node(), &needs_change) {
        return Ok(schema.clone());
    }
    subschemas::rewrite(schema, &mut |keywords| {
        respell_bounds(keywords)?;
        allow_null(keywords)?;
        respell_patterns(keywords)
    })
}

fn respell_bounds(keywords: &mut Keywords) -> Result<(), Invalid> {
    for (word, keyword) in PYDANTIC_BOUNDS {
        let Some((position, _, bound)) = keywords.get_full(word) else {
            continue;
        };
        if bound.node().kind() != Kind::Number {
            continue;
        }
        let apart = Value::of(&Keywords::from([(keyword.to_owned(), bound.clone())]))?;
        if keywords
            .replace_index(position, keyword.to_owned())
            .is_err()
        {
            // The schema has the keyword itself too, and both must hold.
            let mut all: Vec<_> = keywords
                .get("allOf")
                .iter()
                .flat_map(|all| all.node().children())
                .collect();
            all.push(apart.node());
            let all = Value::of(&all)?;
            keywords.insert("allOf".to_owned(), all);
        }
    }
    Ok(())
}

fn allow_null(keywords: &mut Keywords) -> Result<(), Invalid> {
    if keywords
        .get("nullable")
        .and_then(|nullable| nullable.node().as_bool())
        != Some(true)
    {
        return Ok(());
    }
    keywords.shift_remove("nullable");
    for (keyword, null) in [("type", Value::string("null")?), ("enum", Value::of(&())?)] {
        let Some(allowed) = keywords.get_mut(keyword) else {
            continue;
        };
        let mut listed = match allowed.node().kind() {
            Kind::Array => allowed.node().children().collect(),
            _ => vec![allowed.node()],
        };
        if !listed.contains(&null.node()) {
            listed.push(null.node());
            *allowed = Value::of(&listed)?;
        }
    }
    let mut otherwise = Keywords::new();
    for keyword in FOR_EVERY_TYPE {
        otherwise.extend(keywords.shift_remove_entry(keyword));
    }
    if !otherwise.is_empty() {
        let only_null = Keywords::from([("type".to_owned(), Value::string("null")?)]);
        keywords.insert("anyOf".to_owned(), Value::of(&[otherwise, only_null])?);
    }
    Ok(())
}

fn respell_patterns(keywords: &mut Keywords) -> Result<(), Invalid> {
    if let Some(pattern) = keywords.get_mut("pattern")
        && let Some(text) = pattern.node().as_str()
    {
        *pattern = Value::string(&escape_loose_dashes(text))?;
    }
    if let Some(by_pattern) = keywords.get_mut("patternProperties")
        && by_pattern.node().kind() == Kind::Object
    {
        let mut respelled = Keywords::new();
        for (pattern, schema) in subschemas::members(by_pattern) {
            respelled.insert(escape_loose_dashes(&pattern).into_owned(), schema);
        }
        *by_pattern = Value::of(&respelled)?;
    }
    Ok(())
}

/// In `[\w-.]` the dash cannot make a range, so JavaScript takes it for itself (ECMA-262, annex B).
fn escape_loose_dashes(pattern: &str) -> Cow<'_, str> {
    let starts_with_set = |text: &str| {
        ["\\w", "\\W", "\\d", "\\D", "\\s", "\\S"]
            .iter()
            .any(|set| text.starts_with(set))
    };
    let mut respelled = Cow::Borrowed(pattern);
    let mut characters = pattern.char_indices();
    let mut class_start = None;
    let mut follows_set = false;
    while let Some((at, character)) = characters.next() {
        let rest = &pattern[at + character.len_utf8()..];
        match (character, class_start) {
            ('\\', _) => {
                characters.next();
            }
            ('[', None) => class_start = Some(at + 1),
            (']', _) => class_start = None,
            ('-', Some(start)) => {
                let is_at_an_end = at == start || rest.starts_with(']');
                if !is_at_an_end && (follows_set || starts_with_set(rest)) {
                    let added = respelled.len() - pattern.len();
                    respelled.to_mut().insert(at + added, '\\');
                }
            }
            _ => {}
        }
        follows_set = starts_with_set(&pattern[at..]);
    }
    respelled
}
