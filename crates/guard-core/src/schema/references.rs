//! Resolves `$ref` to other files and to named schemas, and never to the network.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use json::files::Folder;
use json::{Invalid, Kind, Node, ObjectBuilder, Value};
use jsonschema::Uri;

use super::lint::Lint;
use super::subschemas::decoded;
use super::{Author, Named, Setting, dialects, for_engine, patterns};

/// Every schema has this address, so that no fingerprint or stored guard depends on where its files lie.
/// The `_` folders are there for `../` to climb.
pub(super) const ROOT_URI: &str = "schema:///_/_/_/_/_/_/_/_/_";

/// Hands the engine the schemas that it asks for, and notes which.
pub(super) struct Library {
    folder: Folder,
    named: Named,
    author: Author,
    asserts_formats: bool,
    /// The folder of the root's own `$id`. A name relative to it is a file beside the root too.
    home: Option<String>,
    state: Mutex<(Named, Option<Invalid>)>,
}

pub(super) struct Shared(pub Arc<Library>);

impl Library {
    /// `own_files` are those that the schema brings along.
    pub(super) fn new(setting: &Setting<'_>, own_files: Named, root: Node<'_>) -> Self {
        let home = root
            .get("$id")
            .and_then(Node::as_str)
            .and_then(|id| Some(id[..=id.rfind('/')?].to_owned()));
        let by_uri = |(name, schema): (&String, &Value)| {
            (resolve(ROOT_URI, name).unwrap_or_default(), schema.clone())
        };
        let mut named: Named = setting.named.iter().map(by_uri).collect();
        // A guard holds the files that its own schema read. They are not the files beside another schema.
        named.retain(|uri, _| !setting.named.contains_key(uri) || !is_file_in(setting.folder, uri));
        named.extend(own_files);
        Self {
            folder: setting.folder.clone(),
            named,
            author: setting.author,
            asserts_formats: setting.formats,
            home,
            state: Mutex::default(),
        }
    }

    fn state(&self) -> MutexGuard<'_, (Named, Option<Invalid>)> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn used(&self) -> Named {
        self.state().0.clone()
    }

    /// Why a schema could not be handed over, in our own words.
    pub(super) fn failure(&self) -> Option<Invalid> {
        self.state().1.take()
    }

    fn find(&self, uri: &str) -> Result<Value, Invalid> {
        if let Some(schema) = self.named.get(uri) {
            self.lint(schema).map_err(|slip| {
                Invalid::new(format!(
                    "in '{}': {slip}",
                    file_name(uri).as_deref().unwrap_or(uri)
                ))
            })?;
            return Ok(schema.clone());
        }
        let beside_root = self
            .home
            .as_ref()
            .and_then(|home| uri.strip_prefix(home))
            .map(decoded);
        let Some(name) = file_name(uri).or(beside_root) else {
            return Err(Invalid::new(format!(
                "'{uri}' is not fetched: a schema may refer to a file, never to the network"
            )));
        };
        let source = self.folder.source(&name)?;
        self.lint(source.value())
            .map_err(|slip| source.explain(slip))?;
        Ok(source.value().clone())
    }

    fn lint(&self, schema: &Value) -> Result<(), Invalid> {
        match self.author {
            Author::User => Lint {
                root: schema.node(),
                asserts_formats: self.asserts_formats,
            }
            .keywords(),
            Author::Data => Ok(()),
        }
    }
}

impl jsonschema::Retrieve for Shared {
    fn retrieve(
        &self,
        uri: &Uri<String>,
    ) -> Result<serde_json::Value, Box<dyn std::error::Error + Send + Sync>> {
        let found = self.0.find(uri.as_str()).and_then(|schema| {
            self.0
                .state()
                .0
                .insert(uri.as_str().to_owned(), schema.clone());
            for_engine(&patterns::set_apart(&dialects::standardise(&schema)?)?)
        });
        found.map_err(|error| {
            self.0
                .state()
                .1
                .insert(Invalid::at("$ref", error))
                .clone()
                .into()
        })
    }
}

/// The file that an address under [`ROOT_URI`] stands for, from the root's folder.
fn file_name(uri: &str) -> Option<String> {
    let path = uri.strip_prefix("schema://")?;
    let inside = path.trim_start_matches("/_");
    if inside == path {
        return Some(decoded(path));
    }
    let climbed = ROOT_URI.matches("/_").count() - 1 - (path.len() - inside.len()).min(16) / 2;
    Some("../".repeat(climbed) + &decoded(inside.get(1..).unwrap_or_default()))
}

fn is_file_in(folder: &Folder, uri: &str) -> bool {
    file_name(uri).is_some_and(|name| folder.text(&name).is_ok())
}

pub(super) fn resolve(base: &str, reference: &str) -> Option<String> {
    let base = jsonschema::uri::from_str(base).ok()?;
    Some(
        jsonschema::uri::resolve_against(&base.borrow(), reference)
            .ok()?
            .as_str()
            .to_owned(),
    )
}

/// One document with the referenced schemas under `$defs`, for a prompt or a provider. Nothing is judged by it, since
/// it loses each file's own draft. `jsonschema::bundle` would keep those, but it sorts the keys, whose order is the order
/// in which a model writes them, and it leaves each `$ref` as an address, which no API follows.
pub(super) fn embed(root: &Value, referenced: &Named) -> Value {
    if referenced.is_empty() || root.node().kind() != Kind::Object {
        return root.clone();
    }
    let name = |position: usize| format!("external_{}", position + 1);
    let root_uri = root
        .node()
        .get("$id")
        .and_then(Node::as_str)
        .unwrap_or(ROOT_URI);
    let mut homes: HashMap<_, _> = referenced
        .keys()
        .enumerate()
        .map(|(at, uri)| (uri.as_str(), format!("#/$defs/{}", name(at))))
        .collect();
    homes.insert(root_uri, "#".to_owned());
    let embedded = || {
        let mut definitions = ObjectBuilder::new();
        for own in root
            .node()
            .get("$defs")
            .into_iter()
            .flat_map(Node::children)
        {
            definitions = definitions.with(own.key(), localised(own, root_uri, &homes)?);
        }
        for (position, (uri, schema)) in referenced.iter().enumerate() {
            definitions = definitions.with(&name(position), localised(schema.node(), uri, &homes)?);
        }
        let mut whole = ObjectBuilder::new();
        for keyword in root
            .node()
            .children()
            .filter(|keyword| keyword.key() != "$defs")
        {
            whole = whole.with(keyword.key(), localised(keyword, root_uri, &homes)?);
        }
        whole.with("$defs", definitions).build()
    };
    embedded().unwrap_or_else(|_: Invalid| root.clone())
}

/// A part of the schema at `base`, with each `$ref` pointing to where `homes` say that its schema now stands.
fn localised(node: Node<'_>, base: &str, homes: &HashMap<&str, String>) -> Result<Value, Invalid> {
    match node.kind() {
        Kind::Object => {
            let mut object = ObjectBuilder::new();
            for member in node.children() {
                let is_address =
                    matches!(member.key(), "$id" | "$schema") && member.kind() == Kind::String;
                if !is_address {
                    object = object.with(member.key(), localised(member, base, homes)?);
                }
            }
            object.build()
        }
        Kind::Array => {
            let items = node.children().map(|item| localised(item, base, homes));
            Value::of(&items.collect::<Result<Vec<_>, _>>()?)
        }
        _ => match local_reference(node, base, homes) {
            Some(reference) => Value::string(&reference),
            None => Value::of(&node),
        },
    }
}

fn local_reference(node: Node<'_>, base: &str, homes: &HashMap<&str, String>) -> Option<String> {
    let reference = node.as_str().filter(|_| node.key() == "$ref")?;
    let (document, fragment) = reference.split_once('#').unwrap_or((reference, ""));
    let home = homes.get(resolve(base, document)?.as_str())?;
    if fragment.is_empty() || fragment.starts_with('/') {
        Some(format!("{home}{fragment}"))
    } else {
        Some(format!("#{fragment}"))
    }
}
