//! Builds guards, and gives each its fingerprint.

use std::path::Path;
use std::sync::Arc;

use itertools::Itertools;
use json::files::{Folder, Source};
use json::{Invalid, Kind, LoadError, Node, Value, Within};
use sha2::{Digest, Sha256};

use crate::claims_layer::Claims;
use crate::definition::GuardDefinition;
use crate::evidence::Evidence;
use crate::rules::{Entry, RealDocuments, Rule, RuleOptions};
use crate::schema::{Author, Named, Schema, Setting};
use crate::tools::Tools;
use crate::{Guard, GuardId, builtin, schema_of, selections};

/// The name of a guard that is only a schema.
const BARE_SCHEMA: &str = "schema";

impl Guard {
    /// Loads a built-in guard such as `insight@2`, or a guard file. A bare built-in name means its newest version.
    pub fn load(name_or_path: impl AsRef<Path>) -> Result<Self, LoadError> {
        Self::load_in(
            &name_or_path.as_ref().to_string_lossy(),
            &Folder::Disk("".into()),
        )
    }

    /// [`Guard::load`] for a name that is relative to a folder.
    pub fn load_in(name: &str, folder: &Folder) -> Result<Self, LoadError> {
        let (name, folder) = match builtin::file_name(name) {
            Some(file) => (file, &builtin::FOLDER),
            None if !name.contains(['.', '/', '\\']) && folder.text(name).is_err() => {
                return Err(LoadError::new(
                    name,
                    format!(
                        "no such file, and {}",
                        words::unknown("built-in guard", name, builtin::names())
                    ),
                ));
            }
            None => (name, folder),
        };
        let source = folder.source(name)?;
        let root = source.value().node();
        if root.get("name").is_none()
            && ["type", "properties", "$defs"]
                .iter()
                .any(|key| root.get(key).is_some())
        {
            return Err(source.explain(Invalid::new(
                "this is a JSON Schema, not a guard file; give it as a schema",
            )));
        }
        Self::from_definition(source.to()?, &folder.holding(name))
            .map_err(|error| source.explain(error))
    }

    /// A guard that parses and applies a JSON Schema or a shorthand schema. A `$ref` cannot name a file.
    pub fn from_schema(schema: &Value) -> Result<Self, Invalid> {
        let none = Self::none();
        Ok(none.replace_schema(Schema::compile(
            schema,
            none.setting(&Folder::Nowhere, Author::User),
        )?))
    }

    /// A guard that parses and applies the schema in a file. A `$ref` may name other files.
    pub fn from_schema_file(path: impl AsRef<Path>) -> Result<Self, LoadError> {
        let source = Source::read(path.as_ref())?;
        let folder = Folder::of(path.as_ref());
        let setting = Setting {
            folder: &folder,
            named: &Named::new(),
            formats: true,
            author: Author::User,
        };
        let schema = Schema::compile(source.value(), setting);
        Ok(Self::none().replace_schema(schema.map_err(|error| source.explain(error))?))
    }

    /// A guard for the schema of a Rust type. [`GuardrailResult::output`](crate::GuardrailResult::output) reads it back.
    pub fn for_type<T: schemars::JsonSchema>() -> Result<Self, Invalid> {
        Self::from_schema(&schema_of::<T>()?)
    }

    /// Builds a guard from a definition. The files that it names are looked up in `folder`.
    pub fn from_definition(definition: GuardDefinition, folder: &Folder) -> Result<Self, Invalid> {
        let guard = Self::build(definition, folder, Author::User)?;
        selections::refuse_unreachable(&guard)?;
        Ok(guard)
    }

    /// Builds a guard again from its [`Guard::definition`], as a store, an export or a pickle holds it. It has judged
    /// replies already, so it is not refused for a slip.
    pub fn restore(definition: GuardDefinition) -> Result<Self, Invalid> {
        Ok(Self::build(definition, &Folder::Nowhere, Author::Data)?.for_varied_documents())
    }

    fn build(
        mut definition: GuardDefinition,
        folder: &Folder,
        author: Author,
    ) -> Result<Self, Invalid> {
        if definition.name.trim().is_empty() {
            return Err(Invalid::at("name", "a guard needs a name"));
        }
        for (name, schema) in &mut definition.schemas {
            if let Some(file) = schema.node().as_str() {
                *schema = folder
                    .source(file)
                    .map_err(Invalid::from)
                    .within(name.as_str())
                    .within("schemas")?
                    .value()
                    .clone();
            }
        }
        let setting = Setting {
            folder,
            named: &definition.schemas,
            formats: definition.formats,
            author,
        };
        let resolve = |given| Schema::resolve(given, setting);
        let schema = definition
            .schema
            .as_ref()
            .map(resolve)
            .transpose()
            .within("schema")?;
        let evidence = definition
            .evidence
            .as_ref()
            .map(Evidence::compile)
            .transpose()
            .within("evidence")?;
        let rules = Entry::compile_all(&definition.rules, evidence.is_some())?;
        let claims = definition
            .claims
            .as_ref()
            .map(|claims| Claims::compile(claims, evidence.is_some()))
            .transpose()
            .within("claims")?;
        let tools = Arc::new(Tools::compile(&mut definition, folder, author).within("tools")?);
        if let Some(schema) = &schema {
            definition.schema = Some(schema.given.clone());
            definition.schemas.extend(schema.referenced.clone());
        }
        Ok(Self {
            folder: folder.clone(),
            schema: schema.map(Arc::new),
            evidence: evidence.map(Arc::new),
            rules,
            claims: claims.map(Arc::new),
            tools,
            ..Self::bare(definition)
        })
    }

    /// A guard with this definition's identity and none of its layers but `parse`.
    pub(crate) fn bare(definition: GuardDefinition) -> Self {
        let id = GuardId {
            name: definition.name.clone(),
            version: definition.version,
            fingerprint: fingerprint(&definition, &[], None),
        };
        let in_examples = definition
            .examples
            .iter()
            .flat_map(|example| example.documents.keys());
        Self {
            real_documents: RealDocuments::Named(in_examples.unique().cloned().collect()),
            id: Arc::new(id),
            definition: Arc::new(definition),
            folder: Folder::Nowhere,
            schema: None,
            earlier_schema: None,
            evidence: None,
            rules: Vec::new(),
            claims: None,
            tools: Arc::default(),
            parses: true,
        }
    }

    /// This guard for a case or a record that has a schema of its own, and so with another fingerprint. That schema
    /// replaces a named guard's. A guard that is only a schema would be lost that way, so there both must hold.
    ///
    /// The schema is data: unknown keywords are ignored, as the standard says, and a `$ref` cannot name a file.
    pub fn with_schema(&self, schema: &Value) -> Result<Self, Invalid> {
        let schema = Schema::compile(schema, self.setting(&Folder::Nowhere, Author::Data))?;
        let keeps_own = !self.is_named() || schema.is_mere_data();
        let earlier_schema = if keeps_own { self.schema.clone() } else { None };
        Ok(Self {
            earlier_schema,
            ..self.clone()
        }
        .replace_schema(schema))
    }

    /// Turns a schema that a user's file gives, which may be a file's name and may refer to files, into one that
    /// [`Guard::with_schema`] takes.
    pub fn standalone_schema(&self, schema: &Value, folder: &Folder) -> Result<Value, Invalid> {
        Schema::resolve(schema, self.setting(folder, Author::User))?.with_own_files()
    }

    fn setting<'a>(&'a self, folder: &'a Folder, author: Author) -> Setting<'a> {
        Setting {
            folder,
            named: &self.definition.schemas,
            formats: self.definition.formats,
            author,
        }
    }

    fn replace_schema(&self, schema: Schema) -> Self {
        let mut definition = if self.is_none() {
            GuardDefinition::new(BARE_SCHEMA, 1)
        } else {
            self.definition()
        };
        definition.schema = Some(schema.given.clone());
        definition.schemas.extend(schema.referenced.clone());
        Self {
            definition: Arc::new(definition),
            schema: Some(Arc::new(schema)),
            parses: true,
            ..self.clone()
        }
        .identified()
    }

    /// This guard with one more rule, written in Rust.
    #[must_use]
    pub fn with_rule(mut self, options: RuleOptions, rule: impl Rule) -> Self {
        self.rules.push(Entry::custom(options, rule));
        Self {
            parses: true,
            ..self
        }
        .identified()
    }

    fn identified(self) -> Self {
        let GuardDefinition {
            name,
            version,
            rules,
            ..
        } = &*self.definition;
        let fingerprint = fingerprint(
            &self.definition,
            &self.rules[rules.len()..],
            self.earlier_schema.as_deref(),
        );
        Self {
            id: Arc::new(GuardId {
                name: name.clone(),
                version: *version,
                fingerprint,
            }),
            ..self
        }
    }

    /// The guard as one definition that names no file, without its examples and its Rust rules. Built again with
    /// [`Guard::restore`], it has the same fingerprint.
    pub fn definition(&self) -> GuardDefinition {
        GuardDefinition {
            examples: Vec::new(),
            ..(*self.definition).clone()
        }
    }

    /// Whether the guard has a name and a version of its own, as a bare schema has not.
    pub fn is_named(&self) -> bool {
        !self.is_none() && self.id.name != BARE_SCHEMA
    }
}

/// Covers everything that decides a verdict, and nothing else: no name, version, example, comment or order of keys.
fn fingerprint(
    definition: &GuardDefinition,
    rust_rules: &[Entry],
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
        node.children()
            .sorted_by_key(|member| member.key())
            .for_each(|member| absorb(member, hash));
    } else {
        node.children().for_each(|child| absorb(child, hash));
    }
}
