//! Accuracy per field.

use std::collections::HashSet;

use indexmap::IndexMap;
use json::{Map, Node};

use crate::diff::{Differ, Difference, folded_child};

/// For each leaf of the expected value, with list positions folded: whether no difference touches it.
pub(crate) fn accuracy(comparison: &Differ<'_>, differences: &[Difference]) -> Map<bool> {
    let root = comparison.before.node();
    // An extra key spoils no expected field, but an extra item spoils those of its list.
    let spoiled = |difference: &Difference| {
        let (nearest, arrived) = root.nearest(&difference.location());
        (arrived || nearest.kind() == json::Kind::Array || nearest.child_count() == 0)
            .then(|| nearest.id())
    };
    let mut walk = Walk {
        comparison,
        wrong: differences.iter().filter_map(spoiled).collect(),
        fields: IndexMap::new(),
    };
    walk.visit(root, "$".to_owned(), true);
    walk.fields.into_iter().collect()
}

struct Walk<'a> {
    comparison: &'a Differ<'a>,
    wrong: HashSet<usize>,
    fields: IndexMap<String, bool>,
}

impl Walk<'_> {
    fn visit(&mut self, node: Node<'_>, path: String, right_so_far: bool) {
        if self.comparison.ignored_before.contains(&node.id()) {
            return;
        }
        let right = right_so_far && !self.wrong.contains(&node.id());
        if node.child_count() == 0 {
            *self.fields.entry(path).or_insert(true) &= right;
        } else {
            for child in node.children() {
                self.visit(child, folded_child(&path, node, child), right);
            }
        }
    }
}
