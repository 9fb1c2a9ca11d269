//! Reads cases from JSON, JSON Lines, YAML or a table, and checks each as it is read.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use evaluators::{CheckDefinition, Grading, GradingAudit, Method};
use guard_core::{DocumentPool, Documents, Guard};
use itertools::Itertools;
use json::files::{self, Folder, Source};
use json::{Cache, Invalid, Kind, LoadError, Map, Node, Value, Within};
use store::CaseData;

use super::definition::CaseDefinition;
use super::ids::CaseIds;
use super::table::is_table;
use super::{Prompt, SuiteDefinition, cells, columns, other_keys};

/// Whether a file is one JSON or YAML value, and not lines or a table.
pub(super) fn is_whole_file(path: &Path) -> bool {
    !is_table(path) && !matches!(&*files::extension(path), "jsonl" | "ndjson")
}

/// What was read of all a suite's files.
#[derive(Default)]
pub(super) struct ReadCases {
    pub cases: Vec<CaseData>,
    /// The keys that some case has and nothing reads.
    pub unread_keys: BTreeSet<String>,
    pub notes: Vec<String>,
}

pub(super) struct CaseReader<'s> {
    suite: &'s SuiteDefinition,
    guard: &'s Guard,
    prompts: &'s [Prompt],
    /// The suite's checks, each with its id.
    checks: Arc<[CheckDefinition]>,
    /// The suite's folder.
    command_folder: PathBuf,
    read: ReadCases,
    ids: CaseIds,
    pool: DocumentPool,
    /// What earlier cases have read and built, by the JSON that named it, so that cases share it.
    documents: Cache<Documents>,
    schemas: HashMap<String, Value>,
    last_grading: Option<Arc<Grading>>,
}

impl<'s> CaseReader<'s> {
    pub(super) fn new(
        suite: &'s SuiteDefinition,
        guard: &'s Guard,
        prompts: &'s [Prompt],
        command_folder: PathBuf,
    ) -> Result<Self, Invalid> {
        let checks = CheckDefinition::joined(&[], suite.checks.clone()).within("checks")?;
        require_sound(&checks)?;
        Ok(Self {
            suite,
            guard,
            prompts,
            checks: checks.into(),
            command_folder,
            read: ReadCases::default(),
            ids: CaseIds::default(),
            pool: DocumentPool::default(),
            documents: Cache::default(),
            schemas: HashMap::new(),
            last_grading: None,
        })
    }

    pub(super) fn finish(self) -> ReadCases {
        self.read
    }

    pub(super) fn read_file(&mut self, path: &Path) -> Result<(), LoadError> {
        let folder = Folder::of(path);
        match &*files::extension(path) {
            _ if is_table(path) => {
                let variables = self
                    .prompts
                    .iter()
                    .flat_map(|prompt| &prompt.variables)
                    .map(String::as_str)
                    .collect();
                let sheet = cells::Sheet {
                    suite: self.suite,
                    guard: self.guard,
                    variables,
                    folder: &folder,
                };
                let notes = sheet.read(path, |case, has_answers| {
                    self.add(case, has_answers, &folder)
                })?;
                self.read.notes.extend(notes);
                Ok(())
            }
            "jsonl" | "ndjson" => {
                crate::records::lines_of(path, |case| self.add_object(case, &folder))
            }
            _ => {
                let source = Source::read(path)?;
                self.read_list(&source, source.value().node(), &folder)
            }
        }
    }

    pub(super) fn read_list(
        &mut self,
        source: &Source,
        list: Node<'_>,
        folder: &Folder,
    ) -> Result<(), LoadError> {
        if list.kind() != Kind::Array {
            return Err(explain_within(
                source,
                list,
                Invalid::new(format!(
                    "expected a list of cases, but found a {}",
                    list.type_name()
                )),
            ));
        }
        for case in list.children() {
            self.add_object(&source.value().part(case), folder)
                .map_err(|invalid| explain_within(source, case, invalid))?;
        }
        Ok(())
    }

    fn is_read(&self, key: &str) -> bool {
        self.prompts
            .iter()
            .any(|prompt| prompt.variables.contains(key))
    }

    fn add_object(&mut self, given: &Value, folder: &Folder) -> Result<(), Invalid> {
        let case = columns::rename(given, &self.suite.columns, |key| self.is_read(key))?;
        self.add(&case, case.node().get("expected").is_some(), folder)
    }

    fn add(&mut self, given: &Value, has_answers: bool, folder: &Folder) -> Result<(), Invalid> {
        let variables = self.variables(given, has_answers)?;
        let CaseDefinition {
            id,
            input,
            expected,
            output_schema,
            grading_method,
            grading,
            task_type,
            documents,
            texts,
            tags,
            checks,
        } = given.to()?;
        let id = self.ids.next(id, given.node())?;
        let texts = self.shared_key("texts", texts, texts_of)?;
        let tags = self.shared_key("tags", tags, tags_of)?;
        let checks = self.checks_with(self.shared_key("checks", checks, |checks| checks.to())?)?;
        let can_fail = expected.is_some()
            || output_schema.is_some()
            || checks.iter().any(|check| !check.only_warns());
        if !can_fail && self.guard.is_none() {
            return Err(Invalid::new(format!(
                "the case '{id}' has nothing to check: give it 'expected', 'checks' or 'output_schema', or give the suite a 'guard'"
            )));
        }
        // A schema alone is enough for a JSON method to have something to hold the reply to.
        let has_schema = output_schema.is_some() || self.guard.schema().is_some();
        let needs_answer = |method: &Method| {
            !has_schema || !matches!(method, Method::JsonExact | Method::JsonSubset)
        };
        if let Some(method) =
            grading_method.filter(|method| expected.is_none() && needs_answer(method))
        {
            return Err(Invalid::at(
                "grading_method",
                format!("'{method}' needs 'expected'"),
            ));
        }
        let own_grading = grading.unwrap_or_default();
        let mut audit = GradingAudit::of(&own_grading)?;
        let grading = own_grading
            .with_method(grading_method)
            .or(&self.suite.grading);
        if let Some(expected) = &expected {
            audit.see(&grading, expected);
        }
        let runs_commands = checks.iter().any(|check| check.command().is_some());
        let case = CaseData {
            id,
            input,
            expected,
            output_schema: output_schema
                .map(|schema| self.schema(&schema, folder))
                .transpose()
                .within("output_schema")?,
            grading: self.shared_grading(grading),
            task_type,
            tags,
            checks,
            command_folder: runs_commands.then(|| self.command_folder.clone()),
            variables,
            documents: self.with_texts(
                self.documents(&documents.unwrap_or_default(), folder)
                    .within("documents")?,
                texts,
            )?,
            chat: None,
        };
        let under_guard = case.under(self.guard)?;
        audit.finish()?;
        for prompt in self.prompts {
            prompt.refuse_single_braces(&case)?;
            prompt.render(&case, under_guard.guard())?;
        }
        self.read.cases.push(case);
        Ok(())
    }

    /// Reads one of [`CaseDefinition::SHARED_KEYS`]. What a template reads, and has not our form, is only its variable.
    fn shared_key<T: Default>(
        &self,
        key: &str,
        given: Option<Value>,
        read: impl Fn(&Value) -> Result<T, Invalid>,
    ) -> Result<T, Invalid> {
        match given.as_ref().map(read) {
            Some(Err(_)) if self.is_read(key) => Ok(T::default()),
            Some(read) => read.within(key),
            None => Ok(T::default()),
        }
    }

    fn checks_with(&self, own: Vec<CheckDefinition>) -> Result<Arc<[CheckDefinition]>, Invalid> {
        if own.is_empty() {
            return Ok(Arc::clone(&self.checks));
        }
        let all = CheckDefinition::joined(&self.checks, own).within("checks")?;
        require_sound(&all[self.checks.len()..])?;
        Ok(all.into())
    }

    fn with_texts(&self, documents: Documents, texts: Documents) -> Result<Documents, Invalid> {
        if texts.is_empty() {
            return Ok(documents);
        }
        if let Some((name, _)) = texts.iter().find(|(name, _)| documents.get(name).is_some()) {
            return Err(Invalid::at(name, "'documents' has one of this name too").within("texts"));
        }
        Ok(self.pool.share(texts).over(&documents))
    }

    /// A case's other keys.
    fn variables(&mut self, case: &Value, has_answers: bool) -> Result<Map<Value>, Invalid> {
        let root = case.node();
        let mut variables = Map::default();
        for member in root.children() {
            let key = member.key();
            let is_shared = CaseDefinition::SHARED_KEYS.contains(&key) && self.is_read(key);
            if root.kind() != Kind::Object || (CaseDefinition::KEYS.contains(&key) && !is_shared) {
                continue;
            }
            if !has_answers {
                let is_mentioned = |word: &str| {
                    let uses = [
                        format!(".{word}"),
                        format!("'{word}'"),
                        format!("\"{word}\"]"),
                    ];
                    self.prompts
                        .iter()
                        .any(|prompt| uses.iter().any(|written| prompt.mentions(written)))
                };
                other_keys::refuse_wrapped_answer(member, is_mentioned)?;
            }
            if !self.is_read(key) {
                let schema = root
                    .get("output_schema")
                    .or(self.guard.schema().map(Value::node));
                other_keys::refuse_if_meant(case, member, has_answers, schema)?;
                if !self.read.unread_keys.contains(key) {
                    self.read.unread_keys.insert(key.to_owned());
                }
            }
            variables.insert(key.to_owned(), case.part(member).detached());
        }
        Ok(variables)
    }

    /// The schema as it is stored: with no reference to a file.
    fn schema(&mut self, given: &Value, folder: &Folder) -> Result<Value, Invalid> {
        let text = given.node().source();
        if !self.schemas.contains_key(text) {
            self.schemas.insert(
                text.to_owned(),
                self.guard.standalone_schema(given, folder)?,
            );
        }
        Ok(self.schemas[text].clone())
    }

    fn documents(&self, given: &Map<Value>, folder: &Folder) -> Result<Documents, Invalid> {
        if given.is_empty() {
            return Ok(Documents::new());
        }
        let key = serde_json::to_string(given).map_err(Invalid::new)?;
        self.documents
            .get_or_make(&key, || self.pool.read(given, folder))
    }

    fn shared_grading(&mut self, grading: Grading) -> Option<Arc<Grading>> {
        if self.last_grading.as_deref() != Some(&grading) {
            self.last_grading = (grading != Grading::default()).then(|| Arc::new(grading));
        }
        self.last_grading.clone()
    }
}

/// Refuses a check that does not compile, at its place in the list where it was written.
fn require_sound(checks: &[CheckDefinition]) -> Result<(), Invalid> {
    let facts = evaluators::CaseFacts {
        input: None,
        expected: None,
        documents: &Documents::new(),
    };
    for (position, check) in checks.iter().enumerate() {
        check.check(facts).within(position).within("checks")?;
    }
    Ok(())
}

fn texts_of(given: &Value) -> Result<Documents, Invalid> {
    let mut texts = Vec::new();
    for (name, text) in given.to::<Map<String>>()?.iter() {
        texts.push((name.clone(), Value::string(text)?));
    }
    Ok(texts.into_iter().collect())
}

fn tags_of(given: &Value) -> Result<Vec<String>, Invalid> {
    let written: Vec<String> = match given.node().as_text() {
        Some(text) => text.split([',', ';']).map(str::to_owned).collect(),
        None => given.to()?,
    };
    Ok(written
        .iter()
        .map(|tag| tag.trim().to_owned())
        .filter(|tag| !tag.is_empty())
        .unique()
        .collect())
}

/// Places a fault that was found inside `inner` in the whole of `source`.
fn explain_within(source: &Source, inner: Node<'_>, mut invalid: Invalid) -> LoadError {
    invalid
        .location
        .0
        .splice(0..0, source.value().node().locate(inner).0);
    source.explain(invalid)
}
