//! `{"$one_of": [a, b]}`, which accepts either wherever it stands in an expected answer.

use json::{Invalid, Kind, Node};

const KEY: &str = "$one_of";

/// The list of alternatives, if the node is such a choice.
pub(crate) fn alternatives(node: Node<'_>) -> Option<Node<'_>> {
    node.get(KEY)
}

/// Refuses a choice that is misspelt or malformed, which would be taken for a key that the reply must have.
pub(crate) fn check(object: Node<'_>) -> Result<(), Invalid> {
    let Some(list) = alternatives(object) else {
        let only_key = object
            .child(0)
            .filter(|_| object.child_count() == 1)
            .map_or("", Node::key);
        if only_key.starts_with('$') && words::slip_for(only_key, [KEY]).is_some() {
            return Err(Invalid::new(words::unknown("key", only_key, [KEY])));
        }
        return Ok(());
    };
    if object.child_count() > 1 || list.kind() != Kind::Array || list.child_count() == 0 {
        return Err(Invalid::new(format!(
            "'{KEY}' takes a list of answers, and no other key beside it"
        )));
    }
    Ok(())
}

/// The node itself, or else each of its alternatives.
pub(crate) fn each(node: Node<'_>) -> Vec<Node<'_>> {
    match alternatives(node) {
        Some(list) => list.children().flat_map(each).collect(),
        None => vec![node],
    }
}

/// `'a'`, or `one of 'a', 'b'`.
pub(crate) fn in_words(node: Node<'_>) -> String {
    match alternatives(node) {
        Some(_) => format!(
            "one of {}",
            words::listed(each(node).into_iter().map(Node::preview))
        ),
        None => format!("'{}'", node.preview()),
    }
}
