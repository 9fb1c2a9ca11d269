//! Builds guards.

use std::path::Path;
use std::sync::{Arc, LazyLock};

use itertools::Itertools;
use json::files::{Folder, Source};
use json::{Cache, Invalid, LoadError, Node, Value, Within};

use super::coverage::refuse_unreachable;
use super::fingerprint::fingerprint;
use crate::builtin;
use crate::claims_layer::Claims;
use crate::definition::GuardDefinition;
use crate::evidence::Evidence;
use crate::guard::Guard;
use crate::guard_id::{BARE_SCHEMA, GuardId};
use crate::rules::{GuardRule, RealDocuments, Rule, RuleOptions, compile_all};
use crate::schema::{Author, Named, Schema, Setting, schema_of};
use crate::tools::Tools;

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
        Self::from_definition(source.value(), &folder.holding(name))
            .map_err(|error| source.explain(error))
    }

    /// A guard that parses and applies a JSON Schema or a shorthand schema. A `$ref` cannot name a file.
    pub fn from_schema(schema: &Value) -> Result<Self, Invalid> {
        static COMPILED: LazyLock<Cache<Guard>> = LazyLock::new(Cache::default);
        COMPILED.get_or_make(schema.node().source(), || {
            let none = Self::none();
            let compiled = Schema::compile(
                &schema.detached(),
                none.setting(&Folder::Nowhere, Author::User),
            )?;
            Ok(none.replace_schema(compiled))
        })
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

    /// A guard for the schema of a Rust type. [`GuardrailResult::output`](crate::verdict::GuardrailResult::output) reads it back.
    pub fn for_type<T: schemars::JsonSchema>() -> Result<Self, Invalid> {
        Self::from_schema(&schema_of::<T>()?)
    }

    /// Builds a guard from the content of a guard file. The files that it names are looked up in `folder`.
    pub fn from_definition(definition: &Value, folder: &Folder) -> Result<Self, Invalid> {
        let guard = Self::build(definition.to()?, folder, Author::User)?;
        refuse_unreachable(&guard)?;
        Ok(guard)
    }

    pub(super) fn build(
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
        let rules = compile_all(
            &definition.rules,
            definition
                .evidence
                .as_ref()
                .map(|evidence| evidence.each.as_str()),
        )?;
        let claims = definition
            .claims
            .as_ref()
            .map(|claims| Claims::compile(claims, evidence.is_some()))
            .transpose()
            .within("claims")?;
        let tools = Arc::new(Tools::compile(&mut definition.tools, setting).within("tools")?);
        if let Some(schema) = &schema {
            definition.schema = Some(schema.given.clone());
            definition.schemas.extend(schema.referenced.clone());
        }
        Ok(Self {
            folder: folder.clone(),
            schema: schema.map(Arc::new),
            evidence: evidence.map(Arc::new),
            rules: rules.into(),
            claims: claims.map(Arc::new),
            tools,
            ..Self::bare(definition)
        })
    }

    /// A guard with this definition's identity and none of its layers but `parse`.
    pub(crate) fn bare(definition: GuardDefinition) -> Self {
        let id = GuardId::new(
            &definition.name,
            definition.version,
            fingerprint(&definition, &[], None),
        );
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
            rules: Arc::default(),
            claims: None,
            tools: Arc::default(),
            parses: true,
            with_schemas: Arc::default(),
        }
    }

    /// This guard for a case or a record that has a schema of its own, and so with another fingerprint. That schema
    /// replaces a named guard's. A guard that is only a schema would be lost that way, so there both must hold.
    ///
    /// The schema is data: unknown keywords are ignored, as the standard says, and a `$ref` cannot name a file. Those that
    /// were used lately are not compiled again.
    pub fn with_schema(&self, schema: &Value) -> Result<Self, Invalid> {
        self.with_schemas.get_or_make(schema.node().source(), || {
            let schema = Schema::compile(
                &schema.detached(),
                self.setting(&Folder::Nowhere, Author::Data),
            )?;
            let keeps_own = !self.id.is_named() || schema.is_mere_data();
            let earlier_schema = if keeps_own { self.schema.clone() } else { None };
            Ok(Self {
                earlier_schema,
                ..self.clone()
            }
            .replace_schema(schema))
        })
    }

    /// Whether [`Guard::with_schema`] has this schema compiled already.
    pub fn has_compiled(&self, schema: Node<'_>) -> bool {
        self.with_schemas.get(schema.source()).is_some()
    }

    /// This guard for many cases, each of which may lack a document that a `cited` table names and another case has.
    #[must_use]
    pub fn for_varied_documents(&self) -> Self {
        Self {
            real_documents: RealDocuments::Any,
            with_schemas: Arc::default(),
            ..self.clone()
        }
    }

    fn identified(self) -> Self {
        let definition = &self.definition;
        let rust_rules = &self.rules[definition.rules.len()..];
        let fingerprint = fingerprint(definition, rust_rules, self.earlier_schema.as_deref());
        Self {
            id: Arc::new(GuardId::new(
                &definition.name,
                definition.version,
                fingerprint,
            )),
            with_schemas: Arc::default(),
            ..self
        }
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
            (*self.definition).clone()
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
    pub fn with_rule(self, options: RuleOptions, rule: impl Rule) -> Self {
        let rules = self
            .rules
            .iter()
            .cloned()
            .chain([GuardRule::new(options, rule)])
            .collect();
        Self {
            rules,
            parses: true,
            ..self
        }
        .identified()
    }
}
