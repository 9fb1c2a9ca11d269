//! The values of `format`.

use jsonschema::formats::*;

type Check = fn(&str) -> bool;

/// Formats that every draft has.
const IN_EVERY_DRAFT: [&str; 6] = ["date-time", "email", "hostname", "ipv4", "ipv6", "uri"];

/// Formats that an older draft lacks, and would pass over. They are asserted all the same.
pub(super) const LATER: [(&str, Check); 13] = [
    ("date", is_valid_date),
    ("time", is_valid_time),
    ("duration", is_valid_duration),
    ("uuid", is_valid_uuid),
    ("idn-email", is_valid_idn_email),
    ("idn-hostname", is_valid_idn_hostname),
    ("iri", is_valid_iri),
    ("iri-reference", is_valid_iri_reference),
    ("uri-reference", is_valid_uri_reference),
    ("uri-template", is_valid_uri_template),
    ("json-pointer", is_valid_json_pointer),
    ("relative-json-pointer", is_valid_relative_json_pointer),
    ("regex", is_valid_regex),
];

/// What pydantic and .NET call a UUID.
pub(super) const UUID_NAMES: [&str; 8] = [
    "guid", "uuid1", "uuid3", "uuid4", "uuid5", "uuid6", "uuid7", "uuid8",
];

/// Formats of schema generators that are a letter away from a known one, and no slip.
const OF_OTHER_TOOLS: [&str; 4] = ["ulid", "cuid", "mime", "data"];

/// The known format that an unknown one is a slip for.
pub(super) fn meant_by(format: &str) -> Option<&'static str> {
    let known = IN_EVERY_DRAFT
        .into_iter()
        .chain(LATER.map(|(name, _)| name));
    if OF_OTHER_TOOLS.contains(&format)
        || UUID_NAMES.contains(&format)
        || known.clone().any(|name| name == format)
    {
        return None;
    }
    match format {
        "url" | "URL" => Some("uri"),
        "regexp" => Some("regex"),
        _ => words::slip_for(format, known),
    }
}
