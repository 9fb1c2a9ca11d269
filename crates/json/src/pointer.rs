//! JSON Pointer, RFC 6901.

use crate::node::Node;
use crate::tree::Kind;

/// The key that one step of a pointer spells.
pub fn key(step: &str) -> String {
    step.replace("~1", "/").replace("~0", "~")
}

/// A pointer's steps, each a key or a list's position. `None` if the text is not a pointer.
pub fn steps(pointer: &str) -> Option<impl Iterator<Item = String>> {
    let mut steps = pointer.split('/');
    (steps.next() == Some("")).then(|| steps.map(key))
}

/// The node that a pointer leads to.
pub fn follow<'a>(root: Node<'a>, pointer: &str) -> Option<Node<'a>> {
    let mut node = root;
    for step in steps(pointer)? {
        node = match node.kind() {
            Kind::Array => node.child(step.parse().ok()?)?,
            _ => node.get(&step)?,
        };
    }
    Some(node)
}

#[cfg(test)]
mod tests {
    use super::follow;
    use crate::value::Value;

    #[test]
    fn a_pointer_reads_escapes_and_positions() {
        let value = Value::parse(r#"{"a/b": [{"~1": 7}], "": 8}"#).unwrap();
        let at = |pointer| follow(value.node(), pointer).map(|node| node.to_string());
        assert_eq!(at("/a~1b/0/~01").as_deref(), Some("7"));
        assert_eq!(at("/").as_deref(), Some("8"));
        assert_eq!(at(""), Some(value.to_string()));
        assert_eq!([at("a~1b"), at("/a~1b/1"), at("/a/b")], [None, None, None]);
    }
}
