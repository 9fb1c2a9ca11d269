//! The field-by-field JSON diff.

use std::collections::{HashMap, HashSet};

use json::{JsonPath, Kind, Location, Node, PathStep, Value};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use words::composed;

/// One place at which two values differ. A side that lacks the place has no key for it, which is not `null`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Difference {
    /// The place, as JSONPath.
    pub path: String,
    /// What the first value has there.
    #[serde(
        default,
        deserialize_with = "json::present",
        skip_serializing_if = "Option::is_none"
    )]
    pub before: Option<Value>,
    /// What the second value has there.
    #[serde(
        default,
        deserialize_with = "json::present",
        skip_serializing_if = "Option::is_none"
    )]
    pub after: Option<Value>,
}

impl Difference {
    /// The path as steps.
    pub fn location(&self) -> Location {
        JsonPath::location(&self.path).unwrap_or_default()
    }

    /// The difference in words, where `before` was expected and `after` is the reply.
    pub fn against_expected(&self) -> String {
        let key = self.location().as_key();
        let (Some(expected), Some(actual)) = (
            self.before.as_ref().map(Value::node),
            self.after.as_ref().map(Value::node),
        ) else {
            return format!(
                "{} key: {key}",
                if self.before.is_some() {
                    "Missing expected"
                } else {
                    "Unexpected"
                }
            );
        };
        let subject = if key == "$" {
            "the reply".to_owned()
        } else {
            format!("key '{key}'")
        };
        let wanted = expected.preview();
        let found = actual.preview();
        let same_to_the_eye = wanted == found && expected.kind() != actual.kind();
        let note = if same_to_the_eye {
            format!(" ({}, not {})", actual.type_name(), expected.type_name())
        } else {
            String::new()
        };
        format!("Expected {subject} to be '{wanted}', but got '{found}'{note}")
    }
}

/// Every place at which two values differ, in the first one's order. Lists are compared position by position.
pub fn diff(before: &Value, after: &Value) -> Vec<Difference> {
    Differ::new(before, after, &[], false, false).differences()
}

pub(crate) struct Differ<'a> {
    pub before: &'a Value,
    after: &'a Value,
    /// The ids of the ignored nodes on each side.
    pub ignored_before: HashSet<usize>,
    ignored_after: HashSet<usize>,
    /// Whether `after` may have more keys.
    subset: bool,
    missing_is_null: bool,
    /// Keys that `after` had to have, so that `null` there stands for leaving them out.
    pub forced_keys: &'a [String],
}

impl<'a> Differ<'a> {
    pub(crate) fn new(
        before: &'a Value,
        after: &'a Value,
        ignore: &[JsonPath],
        subset: bool,
        missing_is_null: bool,
    ) -> Self {
        let ignored = |side: &Value| {
            ignore
                .iter()
                .flat_map(|path| path.select(side.node()))
                .map(Node::id)
                .collect()
        };
        Self {
            before,
            after,
            ignored_before: ignored(before),
            ignored_after: ignored(after),
            subset,
            missing_is_null,
            forced_keys: &[],
        }
    }

    pub(crate) fn differences(&self) -> Vec<Difference> {
        let mut found = Vec::new();
        self.compare(
            Some(self.before.node()),
            Some(self.after.node()),
            false,
            &mut found,
        );
        found
    }

    fn compare(
        &self,
        before: Option<Node<'_>>,
        after: Option<Node<'_>>,
        is_member: bool,
        found: &mut Vec<Difference>,
    ) {
        let ignored = |node: Option<Node<'_>>, ids: &HashSet<usize>| {
            node.is_some_and(|node| ids.contains(&node.id()))
        };
        if ignored(before, &self.ignored_before) || ignored(after, &self.ignored_after) {
            return;
        }
        match (before, after) {
            (Some(before), Some(after))
                if before.kind() == Kind::Object && after.kind() == Kind::Object =>
            {
                let mut before_members = Members::of(before);
                let mut after_members = Members::of(after);
                for member in before.children() {
                    self.compare(
                        Some(member),
                        after_members.counterpart(member.key(), before),
                        true,
                        found,
                    );
                }
                for member in after.children() {
                    if !self.subset && before_members.counterpart(member.key(), after).is_none() {
                        self.compare(None, Some(member), true, found);
                    }
                }
            }
            (Some(before), Some(after))
                if before.kind() == Kind::Array && after.kind() == Kind::Array =>
            {
                for position in 0..before.child_count().max(after.child_count()) {
                    self.compare(before.child(position), after.child(position), false, found);
                }
            }
            (Some(only), None) | (None, Some(only))
                if is_member && self.missing_is_null && only.is_null() => {}
            (None, Some(only))
                if is_member
                    && only.is_null()
                    && self.forced_keys.iter().any(|key| key == only.key()) => {}
            _ if before == after => {}
            (Some(before), Some(after)) if is_equivalent_text(before, after) => {}
            _ => {
                let location = before
                    .map(|node| self.before.node().locate(node))
                    .or_else(|| Some(self.after.node().locate(after?)));
                found.push(Difference {
                    path: location.unwrap_or_default().to_string(),
                    before: before.map(|node| self.before.part(node)),
                    after: after.map(|node| self.after.part(node)),
                });
            }
        }
    }
}

fn is_equivalent_text(one: Node<'_>, other: Node<'_>) -> bool {
    one.as_str()
        .is_some_and(|text| Some(composed(text)) == other.as_str().map(composed))
}

/// An object whose keys are also found under another Unicode spelling.
struct Members<'a> {
    object: Node<'a>,
    /// Made when a key is first missed.
    by_composed_key: Option<HashMap<String, Node<'a>>>,
}

impl<'a> Members<'a> {
    fn of(object: Node<'a>) -> Self {
        Self {
            object,
            by_composed_key: None,
        }
    }

    /// The member that answers to a key of `other`.
    fn counterpart(&mut self, key: &str, other: Node<'_>) -> Option<Node<'a>> {
        let same = self.object.get(key);
        if same.is_some() || key.is_ascii() {
            return same;
        }
        // A member that `other` has under its very key is taken already.
        let unpaired = self
            .object
            .children()
            .filter(|member| other.get(member.key()).is_none());
        let by_composed_key = self.by_composed_key.get_or_insert_with(|| {
            unpaired
                .map(|member| (composed(member.key()).into_owned(), member))
                .collect()
        });
        by_composed_key.get(&*composed(key)).copied()
    }
}

/// A path with list positions folded, as [`Location::folded`] writes it, one step further in.
pub(crate) fn folded_child(parent: &str, container: Node<'_>, child: Node<'_>) -> String {
    if container.kind() == Kind::Array {
        format!("{parent}[*]")
    } else {
        format!("{parent}{}", PathStep::from(child.key()))
    }
}
