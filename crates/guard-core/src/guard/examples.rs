//! Tests a guard: runs its examples, finds what they leave untried, and lays its tables out over real documents.

use std::collections::HashSet;

use chat::ToolCall;
use itertools::Itertools;
use json::{Invalid, Value, Within};
use serde::Serialize;

use crate::definition::Example;
use crate::documents::{DocumentPool, Documents};
use crate::guard::{Coverage, Guard};
use crate::guard_id::GuardId;
use crate::layer::Layer;
use crate::rules::CitedTable;
use crate::verdict::GuardrailResult;

/// What a guard's examples showed.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct TestReport {
    /// The guard.
    pub guard: GuardId,
    /// Whether every example got the verdict that it expects.
    pub passed: bool,
    /// Each example's outcome, in order.
    pub examples: Vec<ExampleOutcome>,
    /// The ids of the rules that no example breaks.
    pub unreached_rules: Vec<String>,
    /// The checks whose path selects nothing in any example.
    pub idle_checks: Vec<String>,
    /// The table rows that decide no example's citation.
    pub unreached_rows: Vec<UnreachedRow>,
    /// What the tables demand at each place of the documents that were given.
    pub demands: Vec<Demand>,
}

/// What became of one example.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct ExampleOutcome {
    /// Its name, or its number from 1.
    pub name: String,
    /// What it expects.
    pub expect: String,
    /// Whether that came true.
    pub passed: bool,
    /// What the guard said.
    pub verdict: GuardrailResult,
}

/// A row of a `cited` table.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct UnreachedRow {
    /// The rule's id.
    pub rule: String,
    /// The row's number, from 1.
    pub row: usize,
    /// The row as it was written.
    pub definition: Value,
}

/// What a `cited` table demands of a citation that lands on one real place.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Demand {
    /// The rule's id.
    pub rule: String,
    /// The citation's field.
    pub field: String,
    /// The document's name.
    pub document: String,
    /// The place, as JSONPath.
    pub path: String,
    /// The deciding row's number, from 1, if any row matches.
    pub row: Option<usize>,
    /// What the field must be, unless anything goes.
    pub must_be: Option<Value>,
}

impl Guard {
    /// Runs the guard's examples, and lists what its tables demand in `documents`.
    pub fn test(&self, documents: &Documents) -> Result<TestReport, Invalid> {
        let mut reached_rows = HashSet::new();
        let mut coverage = Coverage::of(self);
        coverage.see(None, &[], documents);
        let run = |(position, example): (usize, &Example)| {
            self.run_example(position, example, &mut reached_rows, &mut coverage)
                .within(position)
        };
        let examples: Vec<_> = self
            .definition
            .examples
            .iter()
            .enumerate()
            .map(run)
            .collect::<Result<_, _>>()
            .within("examples")?;
        let findings = examples.iter().flat_map(|example| {
            example
                .verdict
                .violations
                .iter()
                .chain(&example.verdict.warnings)
        });
        let broken: HashSet<_> = findings
            .filter(|found| found.layer == Layer::Rules)
            .map(|found| &found.code)
            .collect();
        let mut unreached_rows = Vec::new();
        for (rule, table) in self.tables() {
            for (number, row) in table
                .rows
                .iter()
                .enumerate()
                .filter(|(number, _)| !reached_rows.contains(&(rule, *number)))
            {
                unreached_rows.push(UnreachedRow {
                    rule: rule.to_owned(),
                    row: number + 1,
                    definition: Value::of(&row.definition)?,
                });
            }
        }
        Ok(TestReport {
            guard: self.id().clone(),
            passed: examples.iter().all(|example| example.passed),
            unreached_rules: self
                .rules
                .iter()
                .chain(self.tools.rules())
                .map(|rule| &rule.options.id)
                .filter(|id| !broken.contains(id))
                .cloned()
                .collect(),
            idle_checks: coverage.idle_checks(),
            unreached_rows,
            demands: self.demands(documents),
            examples,
        })
    }

    fn tables(&self) -> impl Iterator<Item = (&str, &crate::rules::CitedTable)> {
        self.rules
            .iter()
            .filter_map(|rule| Some((rule.options.id.as_str(), rule.of_kind::<CitedTable>()?)))
    }

    fn run_example<'g>(
        &'g self,
        position: usize,
        example: &Example,
        reached_rows: &mut HashSet<(&'g str, usize)>,
        coverage: &mut Coverage,
    ) -> Result<ExampleOutcome, Invalid> {
        let documents = DocumentPool::default()
            .read(&example.documents, &self.folder)
            .within("documents")?;
        let text = example.reply.as_ref().map(|reply| reply.node().to_plain());
        let calls = example
            .tool_calls
            .as_ref()
            .map(|calls| ToolCall::read_list(calls.node().source()))
            .transpose()
            .within("tool_calls")?;
        let calls = calls.unwrap_or_default();
        let verdict = self
            .check_message(text.as_deref(), &calls, &[], &documents)
            .map_err(Invalid::new)?;
        coverage.see(text.as_deref(), &calls, &documents);
        let rules_ran = verdict.layer.is_none_or(|layer| layer >= Layer::Rules);
        if let Some(reply) = text
            .filter(|_| rules_ran)
            .and_then(|text| Guard::read_leniently(&text))
        {
            for (cited_place, (rule, table)) in self
                .cited_places(&reply, &documents)
                .iter()
                .cartesian_product(self.tables().collect_vec())
            {
                reached_rows.extend(
                    table.maps(&documents)[cited_place.document]
                        .row_of(cited_place.place)
                        .map(|row| (rule, row)),
                );
            }
        }
        // A wrapper that `unwrap` forgave is not what an example with that code expects.
        let warnings = verdict
            .warnings
            .iter()
            .filter(|found| found.layer != Layer::Parse);
        let mut findings = verdict.violations.iter().chain(warnings);
        let passed = if example.expect == "passed" {
            verdict.passed
        } else {
            findings.any(|found| found.code == example.expect)
        };
        let name = example
            .name
            .clone()
            .unwrap_or_else(|| format!("example {}", position + 1));
        Ok(ExampleOutcome {
            name,
            expect: example.expect.clone(),
            passed,
            verdict,
        })
    }

    fn demands(&self, documents: &Documents) -> Vec<Demand> {
        let mut demands = Vec::new();
        for (rule, table) in self.tables() {
            for ((name, document), map) in documents.iter().zip(table.maps(documents)) {
                document.node().walk(&mut |place| {
                    let row = map.row_of(place);
                    demands.push(Demand {
                        rule: rule.to_owned(),
                        field: table.field.clone(),
                        document: name.to_owned(),
                        path: document.node().locate(place).to_string(),
                        row: row.map(|row| row + 1),
                        must_be: row.and_then(|row| table.rows[row].definition.must_be.clone()),
                    });
                });
            }
        }
        demands
    }
}
