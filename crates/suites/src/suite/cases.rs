//! Reads cases from JSON, JSON Lines, YAML or a table, and checks each as it is read.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use evaluators::{Grading, Method};
use guard_core::{DocumentPool, Documents, Guard};
use json::files::{self, Folder, Source};
use json::{Cache, Invalid, Kind, LoadError, Map, Node, Value, Within};
use store::CaseData;

use super::definition::CaseDefinition;
use super::{Prompt, SuiteDefinition, cells, columns, other_keys};

/// Whether a file is one JSON or YAML value, and not lines or a table.
pub(super) fn is_whole_file(path: &Path) -> bool {
    !matches!(
        &*files::extension(path),
        "jsonl" | "ndjson" | "csv" | "tsv" | "xlsx" | "xls" | "ods"
    )
}

/// Refuses a `tolerance` if the cases that it is for are graded, but none by the one method that reads it.
pub(super) fn check_tolerance(methods: impl IntoIterator<Item = Method>) -> Result<(), Invalid> {
    let mut methods = methods.into_iter().peekable();
    match methods.peek().copied() {
        Some(first) if methods.all(|method| method != Method::Number) => Err(Invalid::at(
            "tolerance",
            format!("only the method 'number' has a tolerance, and '{first}' would ignore it"),
        )
        .within("grading")),
        _ => Ok(()),
    }
}

pub(super) struct CaseReader<'s> {
    suite: &'s SuiteDefinition,
    guard: &'s Guard,
    prompts: &'s [Prompt],
    cases: Vec<CaseData>,
    ids: HashSet<String>,
    /// The keys that some case has and nothing reads.
    unread_keys: BTreeSet<String>,
    pool: DocumentPool,
    /// What earlier cases have read and built, by the JSON that named it, so that cases share it.
    documents: Cache<Documents>,
    schemas: HashMap<String, Value>,
    last_grading: Option<Arc<Grading>>,
}

impl<'s> CaseReader<'s> {
    pub(super) fn new(suite: &'s SuiteDefinition, guard: &'s Guard, prompts: &'s [Prompt]) -> Self {
        Self {
            suite,
            guard,
            prompts,
            cases: Vec::new(),
            ids: HashSet::new(),
            unread_keys: BTreeSet::new(),
            pool: DocumentPool::default(),
            documents: Cache::default(),
            schemas: HashMap::new(),
            last_grading: None,
        }
    }

    /// The cases, and those of their keys that nothing reads.
    pub(super) fn finish(self) -> (Vec<CaseData>, BTreeSet<String>) {
        (self.cases, self.unread_keys)
    }

    pub(super) fn read_file(&mut self, path: &Path) -> Result<(), LoadError> {
        let folder = Folder::of(path);
        match &*files::extension(path) {
            "csv" | "tsv" => {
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
                sheet.read(path, |case, has_answers| {
                    self.add(case, has_answers, &folder)
                })
            }
            "xlsx" | "xls" | "ods" => Err(LoadError::new(
                path.display(),
                "a workbook cannot be read; save the sheet as CSV",
            )),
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
        } = given.to()?;
        if id.trim().is_empty() {
            return Err(Invalid::at("id", "a case needs an id"));
        }
        if !self.ids.insert(id.clone()) {
            return Err(Invalid::at(
                "id",
                format!(
                    "the id '{}' is used by an earlier case too",
                    words::clip(&id)
                ),
            ));
        }
        if expected.is_none() && output_schema.is_none() && self.guard.is_none() {
            return Err(Invalid::new(format!(
                "the case '{id}' has nothing to check: give it 'expected' or 'output_schema', or give the suite a 'guard'"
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
        let has_own_tolerance = grading.as_ref().is_some_and(|own| own.tolerance.is_some());
        let grading = Grading {
            method: grading_method,
            ..Grading::default()
        }
        .or(&grading.unwrap_or_default())
        .or(&self.suite.grading);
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
            variables,
            documents: self
                .documents(&documents.unwrap_or_default(), folder)
                .within("documents")?,
            chat: None,
        };
        if has_own_tolerance {
            check_tolerance(case.grading_method())?;
        }
        let under_guard = case.under(self.guard)?;
        for prompt in self.prompts {
            prompt.refuse_single_braces(&case)?;
            prompt.render(&case, under_guard.guard())?;
        }
        self.cases.push(case);
        Ok(())
    }

    /// A case's other keys.
    fn variables(&mut self, case: &Value, has_answers: bool) -> Result<Map<Value>, Invalid> {
        let root = case.node();
        let mut variables = Map::default();
        for member in root.children() {
            let key = member.key();
            if root.kind() != Kind::Object || CaseDefinition::KEYS.contains(&key) {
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
                if !self.unread_keys.contains(key) {
                    self.unread_keys.insert(key.to_owned());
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

/// Places a fault that was found inside `inner` in the whole of `source`.
fn explain_within(source: &Source, inner: Node<'_>, mut invalid: Invalid) -> LoadError {
    invalid
        .location
        .0
        .splice(0..0, source.value().node().locate(inner).0);
    source.explain(invalid)
}
