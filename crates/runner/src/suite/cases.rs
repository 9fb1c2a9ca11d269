//! Reads cases from JSON, JSON Lines, YAML or a table, and checks each as it is read.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use evaluators::{Grading, Method};
use guard_core::files::{self, Folder, Source};
use guard_core::json::{Kind, Node, Value};
use guard_core::{Documents, Invalid, LoadError, Within, words};
use indexmap::IndexMap;

use super::definition::CaseDefinition;
use super::{Prompt, SuiteDefinition, cells, explain_within};
use crate::Case;
use crate::case::{Guards, Inputs};

/// Whether a file is one JSON or YAML value, and not lines or a table.
pub(super) fn is_whole_file(path: &Path) -> bool {
    !matches!(&*files::extension(path), "jsonl" | "ndjson" | "csv" | "tsv" | "xlsx" | "xls" | "ods")
}

/// Where a setting belongs that would have no effect as a key of a case.
fn misplaced(case: &Value, member: Node<'_>) -> Option<&'static str> {
    match member.key() {
        _ if member.is_null() => None,
        "guard" | "repairs" => Some("it is a key of the suite"),
        "tolerance" | "missing_is_null" => Some("put it under 'grading'"),
        "method" if case.part(member).to::<Method>().is_ok() => Some("did you mean 'grading_method'?"),
        _ => None,
    }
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
    guards: &'s Guards,
    prompts: &'s [Prompt],
    cases: Vec<Case>,
    ids: HashSet<String>,
    /// What earlier cases have read and built, by the JSON that named it, so that cases share it.
    inputs: HashMap<String, Option<Arc<Inputs>>>,
    schemas: HashMap<String, Value>,
    last_grading: Option<Arc<Grading>>,
}

impl<'s> CaseReader<'s> {
    pub(super) fn new(suite: &'s SuiteDefinition, guards: &'s Guards, prompts: &'s [Prompt]) -> Self {
        Self {
            suite,
            guards,
            prompts,
            cases: Vec::new(),
            ids: HashSet::new(),
            inputs: HashMap::new(),
            schemas: HashMap::new(),
            last_grading: None,
        }
    }

    pub(super) fn finish(self) -> Vec<Case> {
        self.cases
    }

    pub(super) fn read_file(&mut self, path: &Path) -> Result<(), LoadError> {
        let folder = Folder::of(path);
        match &*files::extension(path) {
            "csv" | "tsv" => {
                let variables = self.prompts.iter().flat_map(|prompt| &prompt.variables).map(String::as_str).collect();
                let sheet = cells::Sheet { suite: self.suite, guards: self.guards, variables, folder: &folder };
                sheet.read(path, |case| self.add(case, &folder))
            }
            "xlsx" | "xls" | "ods" => {
                Err(LoadError::new(path.display(), "a workbook cannot be read; save the sheet as CSV"))
            }
            "jsonl" | "ndjson" => crate::records::lines_of(path, |case| self.add(case, &folder)),
            _ => {
                let source = Source::read(path)?;
                self.read_list(&source, source.value().node(), &folder)
            }
        }
    }

    pub(super) fn read_list(&mut self, source: &Source, list: Node<'_>, folder: &Folder) -> Result<(), LoadError> {
        if list.kind() != Kind::Array {
            return Err(explain_within(
                source,
                list,
                Invalid::new(format!("expected a list of cases, but found a {}", list.type_name())),
            ));
        }
        list.children().try_for_each(|case| {
            self.add(&source.value().part(case), folder).map_err(|invalid| explain_within(source, case, invalid))
        })
    }

    fn add(&mut self, given: &Value, folder: &Folder) -> Result<(), Invalid> {
        let variables = self.variables(given)?;
        let CaseDefinition { id, input, expected, output_schema, grading_method, grading, task_type, documents } =
            given.to()?;
        if id.trim().is_empty() {
            return Err(Invalid::at("id", "a case needs an id"));
        }
        if !self.ids.insert(id.clone()) {
            return Err(Invalid::at("id", format!("the id '{}' is used by an earlier case too", words::clip(&id))));
        }
        if expected.is_none() && output_schema.is_none() && self.guards.base.is_none() {
            return Err(Invalid::new(format!(
                "the case '{id}' has nothing to check: give it 'expected' or 'output_schema', or give the suite a 'guard'"
            )));
        }
        if let Some(method) = grading_method
            .filter(|_| expected.is_none() && output_schema.is_none() && self.guards.base.schema().is_none())
        {
            return Err(Invalid::at("grading_method", format!("'{method}' needs 'expected'")));
        }
        let has_own_tolerance = grading.as_ref().is_some_and(|own| own.tolerance.is_some());
        let grading = Grading { method: grading_method, ..Grading::default() }
            .or(&grading.unwrap_or_default())
            .or(&self.suite.grading);
        let case = Case {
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
            inputs: documents
                .map(|documents| self.inputs(&documents, folder))
                .transpose()
                .within("documents")?
                .flatten(),
        };
        if has_own_tolerance {
            check_tolerance(case.grading_method())?;
        }
        let judge = case.judge(self.guards)?;
        self.prompts.iter().try_for_each(|prompt| prompt.render(&case, judge.guard()).map(drop))?;
        self.cases.push(case);
        Ok(())
    }

    /// A case's extra keys that a template reads. One that none reads is a note, unless it looks like a slip.
    fn variables(&self, case: &Value) -> Result<IndexMap<String, Value>, Invalid> {
        let root = case.node();
        let mut variables = IndexMap::new();
        for extra in root
            .children()
            .filter(|member| root.kind() == Kind::Object && !CaseDefinition::KEYS.contains(&member.key()))
        {
            let key = extra.key();
            if self.prompts.iter().any(|prompt| prompt.variables.contains(key)) {
                variables.insert(key.to_owned(), case.part(extra));
                continue;
            }
            if let Some(advice) = misplaced(case, extra) {
                return Err(Invalid::at(key, format!("'{key}' has no effect in a case; {advice}")));
            }
            let absent = || CaseDefinition::KEYS.into_iter().filter(|known| root.get(known).is_none());
            let synonym = absent().find(|known| {
                matches!((*known, key), ("output_schema", "schema") | ("id", "case_id"))
                    || (*known == "expected" && key.starts_with(known))
            });
            if let Some(meant) = words::nearest(key, absent()).or(synonym) {
                return Err(Invalid::at(
                    key,
                    format!("unknown key '{key}', which no template uses; did you mean '{meant}'?"),
                ));
            }
        }
        Ok(variables)
    }

    /// The schema as it is stored: with no reference to a file.
    fn schema(&mut self, given: &Value, folder: &Folder) -> Result<Value, Invalid> {
        let text = given.node().source();
        if !self.schemas.contains_key(text) {
            let stands_alone = given.node().as_str().is_none() && self.guards.with_schema(Some(given)).is_ok();
            let schema =
                if stands_alone { given.clone() } else { self.guards.base.standalone_schema(given, folder)? };
            self.schemas.insert(text.to_owned(), schema);
        }
        Ok(self.schemas[text].clone())
    }

    fn inputs(&mut self, given: &IndexMap<String, Value>, folder: &Folder) -> Result<Option<Arc<Inputs>>, Invalid> {
        let key = serde_json::to_string(given).map_err(Invalid::new)?;
        if !self.inputs.contains_key(&key) {
            self.inputs.insert(key.clone(), Inputs::new(Documents::from_files(given, folder)?));
        }
        Ok(self.inputs[&key].clone())
    }

    fn shared_grading(&mut self, grading: Grading) -> Option<Arc<Grading>> {
        if self.last_grading.as_deref() != Some(&grading) {
            self.last_grading = (grading != Grading::default()).then(|| Arc::new(grading));
        }
        self.last_grading.clone()
    }
}
