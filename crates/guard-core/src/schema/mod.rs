//! The `schema` layer: JSON Schema, drafts 4 to 2020-12, run by `jsonschema` on our own tree.

mod alternatives;
mod engine;
mod explain;
mod lookalike;
mod references;
mod shorthand;

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use itertools::Itertools;
use jsonschema::error::ValidationErrorKind;

use crate::files::Folder;
use crate::json::{Kind, Location, Node, Step, Value, quote};
use crate::{Invalid, Violation, limits, words};
use engine::OurTree;
use references::Library;

/// Schemas that a `$ref` may name, by URI.
pub(crate) type Named = BTreeMap<String, Value>;

#[derive(Debug)]
pub(crate) struct Schema {
    /// As the user wrote it, so that a stored guard compiles to the same thing.
    pub given: Value,
    /// Every other schema that it refers to.
    pub referenced: Named,
    /// With the shorthand translated.
    standard: Value,
    standalone: OnceLock<Value>,
    validator: jsonschema::Validator<OurTree>,
}

impl Schema {
    /// Compiles a schema, or the file that a string names. `$ref` finds other files beside the one that it stands in.
    pub(crate) fn resolve(given: &Value, folder: &Folder, named: &Named, formats: bool) -> Result<Self, Invalid> {
        let Some(name) = given.node().as_str() else { return Self::compile(given, folder, named, formats) };
        let source = folder.source(name)?;
        Ok(Self::compile(source.value(), &folder.holding(name), named, formats)
            .map_err(|error| source.explain(error))?)
    }

    pub(crate) fn compile(given: &Value, folder: &Folder, named: &Named, formats: bool) -> Result<Self, Invalid> {
        if !matches!(given.node().kind(), Kind::Object | Kind::Bool) {
            return Err(Invalid::new(format!("a schema must be an object, not a {}", given.node().type_name())));
        }
        lookalike::refuse(given.node())?;
        let standard = shorthand::translate(given.node())?.unwrap_or_else(|| given.clone());
        let library = Arc::new(Library::new(folder, named, standard.node()));
        let validator = jsonschema::options_for::<OurTree>()
            .with_base_uri(references::ROOT_URI)
            .with_retriever(references::Shared(Arc::clone(&library)))
            .should_validate_formats(formats)
            .build(&for_engine(standard.node())?)
            .map_err(|error| library.failure().unwrap_or_else(|| explain_schema_error(&error, standard.node())))?;
        Ok(Self { given: given.clone(), referenced: library.used(), standard, standalone: OnceLock::new(), validator })
    }

    /// The schema as one standard document, for a prompt or a provider.
    pub(crate) fn standalone(&self) -> &Value {
        self.standalone.get_or_init(|| references::embed(&self.standard, &self.referenced))
    }

    /// The schema in a form that names no file: as it was given, if it names none.
    pub(crate) fn without_files(&self) -> &Value {
        if self.referenced.is_empty() { &self.given } else { self.standalone() }
    }

    /// Checks `value`, which is `root` or lies inside it.
    #[inline]
    pub(crate) fn check(&self, root: Node<'_>, value: Node<'_>, found: &mut Vec<Violation>) {
        if !self.validator.is_valid(value) {
            found.extend(self.violations(root, value));
        }
    }

    #[cold]
    fn violations(&self, root: Node<'_>, value: Node<'_>) -> Vec<Violation> {
        let explainer = explain::Explainer { root, value, schema: self.standard.node() };
        let mut faults = explainer.explain(&self.validator);
        // The engine's order is not fixed. Ours is that of the reply, or of the shorthand's list.
        match shorthand::listed_keys(self.given.node()) {
            Some(keys) => {
                faults.sort_by_key(|found| keys.get(&found.top_key(root, value)).map_or(usize::MAX, Node::offset))
            }
            None => faults.sort_by_key(|found| found.offset),
        }
        let violations = faults.into_iter().map(|found| found.fault.at(&found.location));
        if violations.len() == 1 {
            return violations.collect();
        }
        violations.unique_by(|violation| (violation.path.clone(), violation.message.clone())).collect()
    }
}

/// The engine holds a schema as a `serde_json::Value`, which would round a long `const` or `enum` integer.
fn for_engine(schema: Node<'_>) -> Result<serde_json::Value, Invalid> {
    if schema.span().len() > limits::SCHEMA_BYTES {
        return Err(Invalid::new(format!("the schema is larger than the limit of {} MiB", limits::SCHEMA_BYTES >> 20)));
    }
    let mut rounded = None;
    schema.walk(&mut |keyword| {
        if matches!(keyword.key(), "const" | "enum") {
            keyword.walk(&mut |node| {
                if node.as_number().is_some_and(|number| number.is_integer()) && !node.equals_serde(&node.to_serde()) {
                    rounded.get_or_insert(node);
                }
            });
        }
    });
    match rounded {
        None => Ok(schema.to_serde()),
        Some(number) => Err(Invalid {
            location: schema.locate(number),
            cause: format!("the integer {} is too long to compare exactly; make it a string", number.preview()),
        }),
    }
}

fn explain_schema_error(error: &jsonschema::ValidationError<'_>, schema: Node<'_>) -> Invalid {
    let Some(node) = follow_pointer(schema, error.instance_path().as_str()) else {
        return Invalid::new(format!("not a valid schema: {}", words::clip_to(&error.to_string(), 300)));
    };
    let cause = match (error.kind(), node.as_str()) {
        (ValidationErrorKind::Referencing(error), _) => error.to_string().replace(references::ROOT_URI, ""),
        (_, Some(name)) if node.key() == "type" => words::unknown("type", name, shorthand::TYPES),
        _ => words::clip_to(&error.to_string(), 300).into_owned(),
    };
    Invalid { location: schema.locate(node), cause: format!("not a valid schema: {cause}") }
}

/// The node at a JSON Pointer.
fn follow_pointer<'a>(root: Node<'a>, pointer: &str) -> Option<Node<'a>> {
    pointer.split('/').skip(1).try_fold(root, |node, token| match node.kind() {
        Kind::Array => node.child(token.parse().ok()?),
        _ => node.get(&token.replace("~1", "/").replace("~0", "~")),
    })
}

/// The JSON Schema of a Rust type, with its properties in the order of its fields, which is the order in which a model
/// then writes them. Optional fields come last.
pub fn schema_of<T: schemars::JsonSchema>() -> Result<Value, Invalid> {
    fn write(node: Node<'_>, required: Option<Node<'_>>) -> String {
        let position = |member: &Node<'_>| required?.children().position(|name| name.as_str() == Some(member.key()));
        match node.kind() {
            Kind::Object => {
                let member = |member: Node<'_>| {
                    let order = node.get("required").filter(|_| member.key() == "properties");
                    format!("{}:{}", quote(member.key()), write(member, order))
                };
                let members = node.children().sorted_by_key(|member| position(member).unwrap_or(usize::MAX));
                format!("{{{}}}", members.map(member).join(","))
            }
            Kind::Array => format!("[{}]", node.children().map(|item| write(item, None)).join(",")),
            _ => node.to_string(),
        }
    }
    Value::parse(&write(Value::of(&schemars::schema_for!(T))?.node(), None)).map_err(Invalid::new)
}

/// A fault with its place, before it is worded.
struct Found {
    fault: crate::fault::Fault,
    location: Location,
    /// Where the value starts in the reply; for a missing key, where its object does.
    offset: usize,
}

impl Found {
    /// The key of `value` that this is in or under.
    fn top_key(&self, root: Node<'_>, value: Node<'_>) -> String {
        match self.location.0.get(root.descent(value).count() - 1) {
            Some(Step::Key(key)) => key.clone(),
            _ => String::new(),
        }
    }
}
