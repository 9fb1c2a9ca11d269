//! The official JSON Schema and JSONPath test suites, through our own parse and citation code.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use guard_core::{Documents, Guard, SavedGuard};
use itertools::Itertools;
use json::files::{Folder, read_document};
use json::{Kind, Node, ObjectBuilder, Value};

/// Each draft's folder, its `$schema`, and whether its required tests assert `format`.
const DRAFTS: [(&str, &str, bool); 5] = [
    ("draft4", "http://json-schema.org/draft-04/schema#", true),
    ("draft6", "http://json-schema.org/draft-06/schema#", true),
    ("draft7", "http://json-schema.org/draft-07/schema#", true),
    (
        "draft2019-09",
        "https://json-schema.org/draft/2019-09/schema",
        false,
    ),
    (
        "draft2020-12",
        "https://json-schema.org/draft/2020-12/schema",
        false,
    ),
];

#[derive(Default)]
struct Score {
    passed: usize,
    failed: Vec<String>,
}

impl Score {
    fn add(&mut self, passed: bool, name: impl FnOnce() -> String) {
        if passed {
            self.passed += 1
        } else {
            self.failed.push(name())
        }
    }

    fn print(&self, title: &str) {
        println!(
            "{title:22} {} of {}",
            self.passed,
            self.passed + self.failed.len()
        );
        for (count, name) in self.failed.iter().dedup_with_count() {
            println!("    {count} failed: {name}");
        }
    }
}

pub(crate) fn run(folder: &Path) -> Result<()> {
    let suite = folder.join("json-schema-test-suite");
    let remote = |file: PathBuf| {
        let name = file
            .strip_prefix(suite.join("remotes"))?
            .to_string_lossy()
            .replace('\\', "/");
        Ok((
            format!("http://localhost:1234/{name}"),
            read_document(&file)?,
        ))
    };
    let remotes = json_files(&suite.join("remotes"))?
        .into_iter()
        .map(remote)
        .collect::<Result<BTreeMap<_, _>>>()?;
    let mut failures = 0;
    for (draft, uri, asserts_formats) in DRAFTS {
        let mut required = Score::default();
        let mut optional = Score::default();
        for file in json_files(&suite.join("tests").join(draft))? {
            let is_optional = file.iter().any(|part| part == "optional");
            let formats = if is_optional {
                file.strip_prefix(&suite)?
                    .to_string_lossy()
                    .contains("format")
            } else {
                asserts_formats
            };
            let base = ObjectBuilder::new()
                .with("name", "conformance")
                .with("version", 1)
                .with("schemas", &remotes)
                .with("formats", formats);
            schema_tests(
                &file,
                uri,
                &base,
                if is_optional {
                    &mut optional
                } else {
                    &mut required
                },
            )?;
        }
        required.print(&format!("{draft} required"));
        optional.print(&format!("{draft} optional"));
        ensure!(required.passed > 0, "{draft} has no tests");
        failures += required.failed.len() + optional.failed.len();
    }
    let paths = path_tests(&folder.join("jsonpath-cts/cts.json"))?;
    paths.print("JSONPath");
    ensure!(
        failures + paths.failed.len() == 0,
        "{} tests failed",
        failures + paths.failed.len()
    );
    Ok(())
}

fn json_files(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in folder
        .read_dir()
        .with_context(|| folder.display().to_string())?
    {
        let path = entry?.path();
        if path.is_dir() {
            files.extend(json_files(&path)?)
        } else if path.extension().is_some_and(|end| end == "json") {
            files.push(path);
        }
    }
    files.sort();
    Ok(files)
}

fn field<'a>(node: Node<'a>, key: &str) -> Result<Node<'a>> {
    node.get(key)
        .with_context(|| format!("a test has no '{key}'"))
}

#[derive(serde::Deserialize)]
struct Group {
    description: String,
    schema: Value,
    tests: Vec<SchemaTest>,
}

/// The data stays text, since some of it is meant to be refused by a parser.
#[derive(serde::Deserialize)]
struct SchemaTest {
    data: Box<serde_json::value::RawValue>,
    valid: bool,
}

fn schema_tests(
    file: &Path,
    draft_uri: &str,
    base: &ObjectBuilder,
    score: &mut Score,
) -> Result<()> {
    for group in serde_json::from_str::<Vec<Group>>(&std::fs::read_to_string(file)?)
        .with_context(|| file.display().to_string())?
    {
        // A user says which draft a schema is in with `$schema`; the suite says it with the folder.
        let root = group.schema.node();

        let needs_draft = root.kind() == Kind::Object && root.get("$schema").is_none();
        let schema = if needs_draft {
            let mut schema = ObjectBuilder::new().with("$schema", draft_uri);
            for member in root.children() {
                schema = schema.with(member.key(), member);
            }
            schema.build()?
        } else {
            group.schema.clone()
        };
        // As data: some of the schemas have keywords that their draft ignores, which a user's own file may not.
        let guard = SavedGuard {
            definition: base.clone().with("schema", schema).build()?,
            fingerprint: None,
            known_documents: None,
        }
        .restore();
        for test in &group.tests {
            let passed = guard
                .as_ref()
                .ok()
                .map(|guard| guard.check(test.data.get(), &Documents::new()))
                .transpose()?
                .map(|verdict| verdict.passed);
            let refused = guard
                .as_ref()
                .err()
                .map(|error| format!(" (refused: {error})"))
                .unwrap_or_default();
            score.add(passed == Some(test.valid), || {
                format!(
                    "{}: {}{refused}",
                    file.file_name().unwrap_or_default().display(),
                    group.description
                )
            });
        }
    }
    Ok(())
}

/// Each selector is cited by a reply, so that it takes the way that a model's path takes.
fn path_tests(file: &Path) -> Result<Score> {
    let evidence = ObjectBuilder::new().with("each", "$[*]");
    let definition = ObjectBuilder::new()
        .with("name", "paths")
        .with("version", 1)
        .with("evidence", evidence);
    let guard = Guard::from_definition(&definition.build()?, &Folder::Nowhere)?;
    let suite = read_document(file)?;
    let mut score = Score::default();
    for test in field(suite.node(), "tests")?.children() {
        let reply = Value::of(&[field(test, "selector")?])?;
        let documents =
            Documents::from_iter([("document", suite.part(test.get("document").unwrap_or(test)))]);
        let code = guard
            .check(&*reply.to_string(), &documents)?
            .violations
            .pop()
            .map(|violation| violation.code);
        let cited = guard.citations(&reply, &documents);
        let matches = |result: Node<'_>| {
            let expected_code = (result.child_count() == 0).then_some("path_not_found");
            code.as_deref() == expected_code
                && result
                    .children()
                    .eq(cited.iter().map(|place| place.value.node()))
        };
        let passed = match (test.get("result"), test.get("results")) {
            (Some(result), _) => matches(result),
            (_, Some(orders)) => orders.children().any(matches),
            _ => code.as_deref() == Some("bad_path"),
        };
        score.add(passed, || {
            test.get("name").map(Node::preview).unwrap_or_default()
        });
    }
    Ok(score)
}
