//! The `non_empty` rule.

use json::{Invalid, JsonPath, Kind, Node};

use super::{Findings, Rule, Subject};
use crate::fault::Fault;

/// Blocks an empty list or object, a blank string, or `null` at the given places.
///
/// A schema's `minItems` pushes a model to invent an entry. This rule lets it answer honestly, then says no.
pub(super) struct NonEmpty {
    places: JsonPath,
}

impl NonEmpty {
    pub(super) fn compile(places: &str) -> Result<Self, Invalid> {
        Ok(Self {
            places: JsonPath::parse(places)?,
        })
    }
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
