//! The hash that tells one guard from another.

use itertools::Itertools;
use json::{Kind, Node, Value};
use sha2::{Digest, Sha256};

use crate::definition::GuardDefinition;
use crate::rules::GuardRule;
use crate::schema::Schema;

/// Covers everything that decides a verdict, and nothing else: no name, version, example, comment or order of keys.
pub(super) fn fingerprint(
    definition: &GuardDefinition,
    rust_rules: &[GuardRule],
    earlier_schema: Option<&Schema>,
) -> String {
    let deciding = GuardDefinition {
        name: String::new(),
        version: 0,
        examples: Vec::new(),
        ..definition.clone()
    };
    let rust_rules = rust_rules.iter().map(|rule| &rule.options).collect_vec();
    let mut hash = Sha256::new();
    if let Ok(value) = Value::of(&(deciding, rust_rules)) {
        absorb(value.node(), &mut hash);
    }
    if let Some(earlier) = earlier_schema {
        absorb(earlier.given.node(), &mut hash);
    }
    hash.finalize()[..8]
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
}

fn absorb(node: Node<'_>, hash: &mut Sha256) {
    let text = node.as_text().unwrap_or_default();
    hash.update([node.kind() as u8]);
    for count in [node.key().len(), text.len(), node.child_count()] {
        hash.update((count as u32).to_le_bytes());
    }
    hash.update(node.key());
    hash.update(text);
    // The order of a shorthand's keys is the order of its violations.
    if node.kind() == Kind::Object && node.key() != "required" {
        for member in node.children().sorted_by_key(|member| member.key()) {
            absorb(member, hash);
        }
    } else {
        for child in node.children() {
            absorb(child, hash);
        }
    }
}
