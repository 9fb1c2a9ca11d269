//! The `schema` layer: JSON Schema, drafts 4 to 2020-12, run by `jsonschema` on our own tree.

mod alternatives;
mod budget;
mod dialects;
mod engine;
mod explain;
mod formats;
mod keywords;
mod lint;
mod lookalike;
mod patterns;
mod reach;
mod references;
mod shorthand;
mod subschemas;

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use itertools::Itertools;
use json::files::Folder;
use json::path::Move;
use json::{Invalid, Kind, Location, Node, ObjectBuilder, PathStep, Value, Within};
use jsonschema::error::ValidationErrorKind;

use crate::fault::Fault;
use crate::limits;
use crate::listing::Listing;
use engine::OurTree;
use references::Library;

/// Schemas that a `$ref` may name, by URI.
pub(crate) type Named = BTreeMap<String, Value>;

/// The keyword under which a stored schema brings along the files that it refers to.
const OWN_FILES: &str = "x-replyguard-files";

/// Where a schema or a guard comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Author {
    /// A user who can mend it. A slip that would turn a check off is refused.
    User,
    /// A record, a request or a store. It means what it says.
    Data,
}

/// What a schema is compiled in.
#[derive(Clone, Copy)]
pub(crate) struct Setting<'a> {
    /// Where the files are that it names.
    pub folder: &'a Folder,
    pub named: &'a Named,
    pub formats: bool,
    pub author: Author,
}

#[derive(Debug)]
pub(crate) struct Schema {
    /// As the user wrote it, so that a stored guard compiles to the same thing.
    pub given: Value,
    /// Every other schema that it refers to.
    pub referenced: Named,
    /// With the shorthand and other tools' dialects translated.
    standard: Value,
    standard_referenced: Named,
    standalone: OnceLock<Value>,
    validator: jsonschema::Validator<OurTree>,
}

impl Schema {
    /// Compiles a schema, or the file that a string names. `$ref` finds other files beside the one that it stands in.
    pub(crate) fn resolve(given: &Value, setting: Setting<'_>) -> Result<Self, Invalid> {
        let Some(name) = given.node().as_str() else {
            return Self::compile(given, setting);
        };
        let source = setting.folder.source(name)?;
        let beside_file = Setting {
            folder: &setting.folder.holding(name),
            ..setting
        };
        Ok(Self::compile(source.value(), beside_file).map_err(|error| source.explain(error))?)
    }

    pub(crate) fn compile(given: &Value, setting: Setting<'_>) -> Result<Self, Invalid> {
        if !matches!(given.node().kind(), Kind::Object | Kind::Bool) {
            return Err(Invalid::new(format!(
                "a schema must be an object, not a {}",
                given.node().type_name()
            )));
        }
        refuse_oversize(given)?;
        let (given, own_files) = take_own_files(given)?;
        lookalike::refuse(given.node())?;
        if setting.author == Author::User {
            lint::Lint {
                root: given.node(),
                asserts_formats: setting.formats,
            }
            .whole_schema()?;
        }
        let standard = dialects::standardise(
            &shorthand::translate(given.node())?.unwrap_or_else(|| given.clone()),
        )?;
        let library = Arc::new(Library::new(&setting, own_files, standard.node()));
        let mut validator = build(&standard, &library, setting.formats, None)?;
        let referenced = library.used();
        let mut standard_referenced = Named::new();
        for (uri, schema) in &referenced {
            standard_referenced.insert(uri.clone(), dialects::standardise(schema)?);
        }
        if standard_referenced
            .values()
            .chain([&standard])
            .any(|schema| patterns::has_costly_keys(schema.node()))
        {
            validator = build(
                &standard,
                &library,
                setting.formats,
                Some(patterns::KEY_BACKTRACK_LIMIT),
            )?;
        }
        Ok(Self {
            given,
            referenced,
            standard,
            standard_referenced,
            standalone: OnceLock::new(),
            validator,
        })
    }

    /// The schema as one standard document, for a prompt or a provider.
    pub(crate) fn standalone(&self) -> &Value {
        self.standalone
            .get_or_init(|| references::embed(&self.standard, &self.standard_referenced))
    }

    /// The schema as one value that compiles to the same thing with no file at hand.
    pub(crate) fn with_own_files(&self) -> Result<Value, Invalid> {
        if self.referenced.is_empty() {
            return Ok(self.given.clone());
        }
        let mut keywords = subschemas::members(&self.given);
        keywords.insert(OWN_FILES.to_owned(), Value::of(&self.referenced)?);
        Value::of(&keywords)
    }

    /// Whether it is an object with no key that checks anything: a log's "none", or data that is only named `schema`.
    pub(crate) fn is_mere_data(&self) -> bool {
        self.given.node().kind() == Kind::Object && !keywords::checks_anything(self.given.node())
    }

    /// Why these moves select nothing in any value that fits, if that can be proved.
    pub(crate) fn why_never(&self, moves: &[Move<'_>]) -> Option<String> {
        reach::why_never(self, moves)
    }

    /// Checks `value`, which is `root` or lies inside it.
    #[inline]
    pub(crate) fn check(&self, root: Node<'_>, value: Node<'_>, found: &mut Listing<'_>) {
        match budget::within(value, || self.validator.is_valid(value)) {
            Ok(true) if !budget::has_enough_errors() => {}
            Ok(_) => self.explain(root, value, found),
            Err(budget::Spent) => {
                let location = root.locate(value);
                found.add(
                    Fault::TooCostly {
                        key: location.as_key(),
                    }
                    .at(&location),
                );
            }
        }
    }

    /// Adds at least one violation.
    #[cold]
    fn explain(&self, root: Node<'_>, value: Node<'_>, found: &mut Listing<'_>) {
        let explainer = explain::Explainer {
            root,
            value,
            schema: self.standard.node(),
        };
        let explain::Explanation {
            mut faults,
            unworded,
            is_whole,
        } = explainer.explain(&self.validator);
        // The engine's order is not fixed. Ours is that of the reply, or of the shorthand's list.
        match shorthand::listed_keys(self.given.node()) {
            Some(keys) => faults.sort_by_key(|found| {
                keys.get(&found.top_key(root, value))
                    .map_or(usize::MAX, Node::offset)
            }),
            None => faults.sort_by_key(|found| found.offset),
        }
        let is_explained = is_whole && !faults.is_empty();
        let violations = faults
            .into_iter()
            .map(|found| found.fault.at(&found.location));
        if violations.len() == 1 {
            found.extend(violations);
        } else {
            found.extend(
                violations
                    .unique_by(|violation| (violation.path.clone(), violation.message.clone())),
            );
        }
        found.count_more(unworded);
        if !is_explained {
            let location = root.locate(value);
            found.add(
                Fault::Unexplained {
                    key: location.as_key(),
                }
                .at(&location),
            );
        }
    }
}

fn take_own_files(schema: &Value) -> Result<(Value, Named), Invalid> {
    let Some(files) = schema.get(OWN_FILES) else {
        return Ok((schema.clone(), Named::new()));
    };
    let mut keywords = subschemas::members(schema);
    keywords.shift_remove(OWN_FILES);
    Ok((Value::of(&keywords)?, files.to().within(OWN_FILES)?))
}

fn build(
    standard: &Value,
    library: &Arc<Library>,
    asserts_formats: bool,
    backtrack_limit: Option<usize>,
) -> Result<jsonschema::Validator<OurTree>, Invalid> {
    let mut options = jsonschema::options_for::<OurTree>()
        .with_base_uri(references::ROOT_URI)
        .with_retriever(references::Shared(Arc::clone(library)))
        .with_keyword(patterns::KEYWORD, patterns::compile)
        .should_validate_formats(asserts_formats);
    for (name, check) in formats::LATER {
        options = options.with_format(name, check);
    }
    for name in formats::UUID_NAMES {
        options = options.with_format(name, jsonschema::formats::is_valid_uuid);
    }
    if let Some(limit) = backtrack_limit {
        options = options
            .with_pattern_options(jsonschema::PatternOptions::fancy_regex().backtrack_limit(limit));
    }
    options
        .build(&for_engine(&patterns::set_apart(standard)?)?)
        .map_err(|error| {
            library
                .failure()
                .unwrap_or_else(|| explain_schema_error(&error, standard.node()))
        })
}

fn refuse_oversize(schema: &Value) -> Result<(), Invalid> {
    if schema.node().span().len() > limits::SCHEMA_BYTES {
        return Err(Invalid::new(format!(
            "the schema is larger than the limit of {} MiB",
            limits::SCHEMA_BYTES >> 20
        )));
    }
    Ok(())
}

/// The engine holds a schema as a `serde_json::Value`, which would round a long `const` or `enum` integer.
fn for_engine(schema: &Value) -> Result<serde_json::Value, Invalid> {
    refuse_oversize(schema)?;
    let schema = schema.node();
    let mut rounded = None;
    schema.walk(&mut |keyword| {
        if matches!(keyword.key(), "const" | "enum") {
            keyword.walk(&mut |node| {
                if node.as_number().is_some_and(|number| number.is_integer()) {
                    let as_engine_holds_it = serde_json::Value::from(node);
                    if node != as_engine_holds_it {
                        rounded.get_or_insert(node);
                    }
                }
            });
        }
    });
    match rounded {
        None => Ok(serde_json::Value::from(schema)),
        Some(number) => Err(Invalid {
            location: schema.locate(number),
            cause: format!(
                "the integer {} is too long to compare exactly; make it a string",
                number.preview()
            ),
        }),
    }
}

fn explain_schema_error(error: &jsonschema::ValidationError<'_>, schema: Node<'_>) -> Invalid {
    let Some(node) = json::pointer::follow(schema, error.instance_path().as_str()) else {
        return Invalid::new(format!(
            "not a valid schema: {}",
            words::clip_to(&error.to_string(), 300)
        ));
    };
    let cause = match (error.kind(), node.as_str()) {
        (ValidationErrorKind::Referencing(error), _) => {
            error.to_string().replace(references::ROOT_URI, "")
        }
        (_, Some(name)) if node.key() == "type" => words::unknown("type", name, shorthand::TYPES),
        _ => words::clip_to(&error.to_string(), 300).into_owned(),
    };
    Invalid {
        location: schema.locate(node),
        cause: format!("not a valid schema: {cause}"),
    }
}

/// The JSON Schema of a Rust type, with its properties in the order of its fields, which is the order in which a model
/// then writes them. Optional fields come last.
pub fn schema_of<T: schemars::JsonSchema>() -> Result<Value, Invalid> {
    fn in_field_order(node: Node<'_>, required: Option<Node<'_>>) -> Result<Value, Invalid> {
        if node.kind() == Kind::Array {
            let items = node.children().map(|item| in_field_order(item, None));
            return Value::of(&items.collect::<Result<Vec<_>, _>>()?);
        }
        if node.kind() != Kind::Object {
            return Value::of(&node);
        }
        let position = |member: &Node<'_>| {
            required?
                .children()
                .position(|name| name.as_str() == Some(member.key()))
        };
        let mut object = ObjectBuilder::new();
        for member in node
            .children()
            .sorted_by_key(|member| position(member).unwrap_or(usize::MAX))
        {
            let order = node
                .get("required")
                .filter(|_| member.key() == "properties");
            object = object.with(member.key(), in_field_order(member, order)?);
        }
        object.build()
    }
    in_field_order(Value::of(&schemars::schema_for!(T))?.node(), None)
}

/// A fault with its place, before it is worded.
struct Found {
    fault: Fault,
    location: Location,
    /// Where the value starts in the reply; for a missing key, where its object does.
    offset: usize,
}

impl Found {
    /// The key of `value` that this is in or under.
    fn top_key(&self, root: Node<'_>, value: Node<'_>) -> String {
        match self.location.0.get(root.descent(value).count() - 1) {
            Some(PathStep::Key(key)) => key.clone(),
            _ => String::new(),
        }
    }
}
