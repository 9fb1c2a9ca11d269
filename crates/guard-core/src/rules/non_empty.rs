//! The `non_empty` rule.

use json::{Invalid, JsonPath, Kind, Node, Within};

use super::guard_rule::{Draft, GuardRule};
use super::rule::{Findings, Rule, Subject};
use crate::fault::Fault;

/// Blocks an empty list or object, a blank string, or `null` at the given places.
///
/// A schema's `minItems` pushes a model to invent an entry. This rule lets it answer honestly, then says no.
struct NonEmpty {
    places: JsonPath,
}

pub(super) fn compile(path: &str, draft: &Draft<'_>) -> Result<GuardRule, Invalid> {
    let places = JsonPath::parse(path)
        .map_err(Invalid::from)
        .within(draft.key)?;
    draft.finish(NonEmpty { places }, &[path])
}

impl Rule for NonEmpty {
    fn check(&self, subject: &Subject<'_>, found: &mut Findings<'_>) {
        self.places.for_each(subject.reply(), |place| {
            if is_empty(place) {
                found.push(&found.root.locate(place), |key, rule| Fault::Empty {
                    key,
                    rule,
                });
            }
        });
    }
}

fn is_empty(node: Node<'_>) -> bool {
    match node.kind() {
        Kind::Array | Kind::Object => node.child_count() == 0,
        Kind::String => node.to_plain().trim().is_empty(),
        kind => kind == Kind::Null,
    }
}
