//! Which keywords each API's schema mode accepts.

use super::ordered::Ordered;

/// What an API's schema mode demands of a schema. Several APIs may share one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Dialect {
    OpenAi,
    Gemini,
    Anthropic,
}

const EVERYWHERE: [&str; 10] = [
    "type",
    "title",
    "description",
    "properties",
    "required",
    "additionalProperties",
    "items",
    "anyOf",
    "$ref",
    "$defs",
];
const FORMATS: [&str; 9] = [
    "date-time",
    "time",
    "date",
    "duration",
    "email",
    "hostname",
    "ipv4",
    "ipv6",
    "uuid",
];

/// Keywords that constrain nothing, so that dropping them is not worth a note.
pub(super) const ANNOTATIONS: [&str; 8] = [
    "$schema",
    "$id",
    "$comment",
    "examples",
    "default",
    "deprecated",
    "readOnly",
    "writeOnly",
];

/// Keywords that an API which closes every object would contradict, or that change what a sibling means.
pub(super) const AGAINST_CLOSING: [&str; 11] = [
    "allOf",
    "if",
    "not",
    "patternProperties",
    "minProperties",
    "maxProperties",
    "dependentRequired",
    "dependentSchemas",
    "dependencies",
    "prefixItems",
    "$dynamicRef",
];

pub(super) fn accepts(dialect: Dialect, keyword: &str, value: &Ordered) -> bool {
    let text = value.as_str().unwrap_or_default();
    let has_lookaround = ["(?=", "(?!", "(?<=", "(?<!"]
        .iter()
        .any(|mark| text.contains(mark));
    let all = |test: fn(&serde_json::Value) -> bool| {
        value
            .items()
            .iter()
            .all(|item| matches!(item, Ordered::Scalar(scalar) if test(scalar)))
    };
    match (dialect, keyword) {
        _ if EVERYWHERE.contains(&keyword) => true,
        (Dialect::Gemini, "enum") => all(|item| item.is_string() || item.is_number()),
        (Dialect::Gemini, "format" | "prefixItems" | "propertyOrdering" | "$anchor") => true,
        (Dialect::Gemini | Dialect::OpenAi, "minimum" | "maximum" | "minItems" | "maxItems") => {
            true
        }
        (Dialect::OpenAi, "enum" | "const" | "multipleOf" | "minLength" | "maxLength") => true,
        (Dialect::OpenAi, "exclusiveMinimum" | "exclusiveMaximum") => {
            all(serde_json::Value::is_number)
        }
        (Dialect::OpenAi, "pattern") => !has_lookaround,
        (Dialect::OpenAi, "format") => FORMATS.contains(&text),
        (Dialect::Anthropic, "enum") => all(|_| true),
        (Dialect::Anthropic, "const") => matches!(value, Ordered::Scalar(_)),
        (Dialect::Anthropic, "minItems") => all(|count| *count == 0 || *count == 1),
        (Dialect::Anthropic, "pattern") => {
            !has_lookaround
                && !["\\b", "\\B", "\\1", "\\2", "\\3"]
                    .iter()
                    .any(|mark| text.contains(mark))
        }
        (Dialect::Anthropic, "format") => text == "uri" || FORMATS.contains(&text),
        _ => false,
    }
}
