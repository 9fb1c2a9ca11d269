//! Which keywords each API's schema mode accepts.

use super::Ordered;
use crate::Api;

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

pub(super) fn accepts(api: Api, keyword: &str, value: &Ordered) -> bool {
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
    match (api, keyword) {
        _ if EVERYWHERE.contains(&keyword) => true,
        (Api::Gemini, "enum") => all(|item| item.is_string() || item.is_number()),
        (Api::Gemini, "format" | "prefixItems" | "propertyOrdering" | "$anchor") => true,
        (Api::Gemini | Api::OpenAi, "minimum" | "maximum" | "minItems" | "maxItems") => true,
        (Api::OpenAi, "enum" | "const" | "multipleOf" | "minLength" | "maxLength") => true,
        (Api::OpenAi, "exclusiveMinimum" | "exclusiveMaximum") => all(serde_json::Value::is_number),
        (Api::OpenAi, "pattern") => !has_lookaround,
        (Api::OpenAi, "format") => FORMATS.contains(&text),
        (Api::Anthropic, "enum") => all(|_| true),
        (Api::Anthropic, "const") => matches!(value, Ordered::Scalar(_)),
        (Api::Anthropic, "minItems") => all(|count| *count == 0 || *count == 1),
        (Api::Anthropic, "pattern") => {
            !has_lookaround
                && !["\\b", "\\B", "\\1", "\\2", "\\3"]
                    .iter()
                    .any(|mark| text.contains(mark))
        }
        (Api::Anthropic, "format") => text == "uri" || FORMATS.contains(&text),
        _ => false,
    }
}
