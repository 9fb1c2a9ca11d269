//! Tells whether a path can select anything in a value that fits a schema. It says no only when it has proof.

use std::collections::HashMap;

use json::path::{Move, Selector};
use json::{Kind, Node};
use jsonschema::Draft;

use super::references::{self, ROOT_URI};
use super::{Schema, keywords};

/// Past so many schemas inside each other, anything is taken to be possible.
const DEEPEST: usize = 200;

/// Why no value that fits the schema has anything at the end of these moves, if none has.
pub(super) fn why_never(schema: &Schema, moves: &[Move<'_>]) -> Option<String> {
    let root = schema.standard.node();
    let base = root.get("$id").and_then(Node::as_str).unwrap_or(ROOT_URI);
    let document = Document {
        root,
        base,
        draft: keywords::draft_of(root, Draft::Draft202012),
    };
    for length in 1..=moves.len() {
        let mut search = Search {
            schema,
            home: document,
            known: HashMap::new(),
            listed_keys: Vec::new(),
            depth: 0,
        };
        if search.reaches(document, root, &moves[..length]) {
            continue;
        }
        return Some(match moves[length - 1].selector {
            Selector::Name(name) if !search.listed_keys.is_empty() => {
                words::unknown("key", name, search.listed_keys.iter().copied())
            }
            Selector::Name(name) => format!("there is no object that could have the key '{name}'"),
            Selector::Index(_) | Selector::Wildcard => {
                "there is no list with such an item".to_owned()
            }
        });
    }
    None
}

/// The file that a schema stands in.
#[derive(Clone, Copy)]
struct Document<'s> {
    root: Node<'s>,
    base: &'s str,
    draft: Draft,
}

struct Search<'s> {
    schema: &'s Schema,
    home: Document<'s>,
    /// By document, node and moves left. A search that is under way counts as a yes.
    known: HashMap<(&'s str, usize, usize), bool>,
    /// The keys that the last move could have named.
    listed_keys: Vec<&'s str>,
    depth: usize,
}

impl<'s> Search<'s> {
    fn reaches(&mut self, document: Document<'s>, schema: Node<'s>, moves: &[Move<'_>]) -> bool {
        if let Some(allows) = schema.as_bool() {
            return allows;
        }
        // A schema with an address of its own changes what the references inside it mean.
        let has_own_address =
            schema.id() != document.root.id() && schema.get("$id").or(schema.get("id")).is_some();
        if moves.is_empty()
            || schema.kind() != Kind::Object
            || has_own_address
            || self.depth > DEEPEST
        {
            return true;
        }
        let key = (document.base, schema.id(), moves.len());
        if let Some(known) = self.known.get(&key) {
            return *known;
        }
        self.known.insert(key, true);
        self.depth += 1;
        let reaches = self.every_keyword_allows(document, schema, moves);
        self.depth -= 1;
        self.known.insert(key, reaches);
        reaches
    }

    fn every_keyword_allows(
        &mut self,
        document: Document<'s>,
        schema: Node<'s>,
        moves: &[Move<'_>],
    ) -> bool {
        if let Some(reference) = schema.get("$ref").and_then(Node::as_str) {
            if let Some((inner, target)) = self.follow(document, reference)
                && !self.reaches(inner, target, moves)
            {
                return false;
            }
            // The older drafts ignore what stands beside a `$ref`.
            if document.draft < Draft::Draft201909 {
                return true;
            }
        }
        if let Some(all) = schema.get("allOf")
            && !all
                .children()
                .all(|part| self.reaches(document, part, moves))
        {
            return false;
        }
        for union in [schema.get("anyOf"), schema.get("oneOf")]
            .into_iter()
            .flatten()
        {
            if !union
                .children()
                .any(|branch| self.reaches(document, branch, moves))
            {
                return false;
            }
        }
        let Move { selector, descends } = moves[0];
        self.through_child(document, schema, selector, &moves[1..])
            || (descends && self.through_child(document, schema, &Selector::Wildcard, moves))
    }

    fn through_child(
        &mut self,
        document: Document<'s>,
        schema: Node<'s>,
        selector: &Selector,
        rest: &[Move<'_>],
    ) -> bool {
        match selector {
            Selector::Name(name) => self.through_member(document, schema, Some(name), rest),
            Selector::Index(_) => self.through_item(document, schema, rest),
            Selector::Wildcard => {
                self.through_member(document, schema, None, rest)
                    || self.through_item(document, schema, rest)
            }
        }
    }

    /// With no `name`, any member will do.
    fn through_member(
        &mut self,
        document: Document<'s>,
        schema: Node<'s>,
        name: Option<&str>,
        rest: &[Move<'_>],
    ) -> bool {
        if !allows_type(schema, "object", Kind::Object) {
            return false;
        }
        let properties = schema.get("properties");
        let listed = properties.into_iter().flat_map(Node::children);
        match name {
            Some(name) => {
                if let Some(property) = properties.and_then(|properties| properties.get(name)) {
                    return self.reaches(document, property, rest);
                }
                if rest.is_empty() {
                    self.listed_keys.extend(listed.map(Node::key));
                }
            }
            None => {
                for property in listed {
                    if self.reaches(document, property, rest) {
                        return true;
                    }
                }
            }
        }
        let mut by_pattern = schema
            .get("patternProperties")
            .into_iter()
            .flat_map(Node::children);
        if by_pattern.any(|property| self.reaches(document, property, rest)) {
            return true;
        }
        match schema
            .get("additionalProperties")
            .or_else(|| unevaluated_keys(document, schema))
        {
            Some(others) => self.reaches(document, others, rest),
            None => true,
        }
    }

    fn through_item(
        &mut self,
        document: Document<'s>,
        schema: Node<'s>,
        rest: &[Move<'_>],
    ) -> bool {
        if !allows_type(schema, "array", Kind::Array) {
            return false;
        }
        let mut leading = schema
            .get("prefixItems")
            .into_iter()
            .flat_map(Node::children);
        if leading.any(|item| self.reaches(document, item, rest)) {
            return true;
        }
        schema
            .get("items")
            .is_none_or(|items| self.reaches(document, items, rest))
    }

    /// `None` for a reference that is more than a file and a pointer.
    fn follow(&self, from: Document<'s>, reference: &str) -> Option<(Document<'s>, Node<'s>)> {
        let (file, pointer) = reference.split_once('#').unwrap_or((reference, ""));
        let document = if file.is_empty() {
            from
        } else {
            let (uri, schema) = self
                .schema
                .standard_referenced
                .get_key_value(&references::resolve(from.base, file)?)?;
            let root = schema.node();
            if root.get("$id").is_some_and(|id| id.as_str() != Some(uri)) {
                return None;
            }
            // Without a draft of its own, the oldest one in play proves the least.
            Document {
                root,
                base: uri,
                draft: keywords::draft_of(root, from.draft.min(self.home.draft)),
            }
        };
        if !pointer.is_empty() && !pointer.starts_with('/') {
            return None;
        }
        Some((document, json::pointer::follow(document.root, pointer)?))
    }
}

/// `unevaluatedProperties`, where no other keyword could evaluate a key.
fn unevaluated_keys<'s>(document: Document<'s>, schema: Node<'s>) -> Option<Node<'s>> {
    let in_place = [
        "$ref",
        "$dynamicRef",
        "$recursiveRef",
        "allOf",
        "anyOf",
        "oneOf",
        "if",
        "dependentSchemas",
        "dependencies",
    ];
    if document.draft < Draft::Draft201909
        || in_place.iter().any(|keyword| schema.get(keyword).is_some())
    {
        return None;
    }
    schema.get("unevaluatedProperties")
}

fn allows_type(schema: Node<'_>, name: &str, kind: Kind) -> bool {
    let is_named = |node: Node<'_>| node.as_str() == Some(name);
    schema
        .get("type")
        .is_none_or(|types| is_named(types) || types.children().any(is_named))
        && schema
            .get("enum")
            .is_none_or(|values| values.children().any(|value| value.kind() == kind))
}
