//! Things that people give in place of a schema. JSON Schema ignores keywords that it does not know, so each of these
//! would compile, and then let every reply through.

use json::{Invalid, Node};

use super::keywords;
use super::shorthand::TYPES;

/// Keywords whose value may happen to be a type's name.
const TEXT_KEYWORDS: [&str; 7] = [
    "type",
    "const",
    "default",
    "format",
    "pattern",
    "title",
    "description",
];

/// Refuses what is plainly not a schema at all, wherever it comes from.
pub(super) fn refuse(given: Node<'_>) -> Result<(), Invalid> {
    let has = |key: &str| given.get(key).is_some();
    let is_typed_key = |member: Node<'_>| member.as_str().is_some_and(|name| TYPES.contains(&name));
    if given.children().any(|member| member.key().starts_with('$')) {
        return Ok(());
    }
    let cause = if given.children().all(is_typed_key)
        && !has("type")
        && given
            .children()
            .any(|member| !TEXT_KEYWORDS.contains(&member.key()))
    {
        r#"as a schema this checks nothing; to list keys and their types, write {"type": "object", "required": {…}}"#
    } else if keywords::checks_anything(given) {
        return Ok(());
    } else if has("name")
        && given
            .get("version")
            .is_some_and(|version| version.as_number().is_some())
    {
        "this is a guard file, not a JSON Schema; give it as a guard"
    } else if has("schema") {
        "as a schema this checks nothing; give what is under its key 'schema'"
    } else {
        return Ok(());
    };
    Err(Invalid::new(cause))
}
