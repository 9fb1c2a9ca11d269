//! `check --lines`: a verdict for each line, in order, on all cores.

use std::collections::BTreeMap;
use std::io::{self, Read, Write};

use guard_core::GuardrailResult;
use json::{Node, ObjectBuilder};

use super::lines::Batch;
use super::{Checker, Doubts, Field, Line, batches};
use crate::parallel::map_in_order;

/// What became of the lines.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct LineCounts {
    /// Replies that passed.
    pub passed: u64,
    /// Those of them that no guard and no schema judged.
    pub unchecked: u64,
    /// Replies that did not pass, by the code of their first violation, or as `refusal`.
    pub blocked: BTreeMap<String, u64>,
    /// Signs that the lines were not read as meant.
    pub notes: Vec<String>,
    /// Lines that could not be judged.
    pub errors: u64,
    /// The first of those: its number and why.
    pub first_error: Option<(u64, String)>,
}

/// Writes one line of JSON for each line that is not blank: its verdict with its `id`, or `{line, error}`.
pub fn check_lines(
    checker: &Checker,
    input: impl Read + Send,
    mut output: impl Write,
) -> io::Result<LineCounts> {
    let mut total = LineCounts::default();
    let doubts = Doubts::new(&checker.map);
    let judge = |batch: io::Result<Batch>| judge_batch(checker, &doubts, &batch?);
    map_in_order(batches(input, json::limits::LINE_BYTES), judge, |judged| {
        let (text, counts) = judged?;
        total.passed += counts.passed;
        total.unchecked += counts.unchecked;
        total.errors += counts.errors;
        total.first_error = total.first_error.take().or(counts.first_error);
        for (code, count) in counts.blocked {
            *total.blocked.entry(code).or_default() += count;
        }
        output.write_all(&text).and_then(|()| output.flush())
    })?;
    Ok(LineCounts {
        notes: doubts.notes(&checker.map),
        ..total
    })
}

fn judge_batch(
    checker: &Checker,
    doubts: &Doubts,
    batch: &Batch,
) -> io::Result<(Vec<u8>, LineCounts)> {
    let mut text = Vec::with_capacity(batch.len() / 4);
    let mut counts = LineCounts::default();
    let mut writer = VerdictWriter::default();
    let no_guard = std::sync::Arc::new(guard_core::Guard::none().id().clone());
    for Line { number, record } in batch.lines() {
        if let Ok(record) = &record {
            doubts.see_paths(&checker.map, record.node());
        }
        let id = record
            .as_ref()
            .ok()
            .and_then(|record| checker.map.get(Field::Id, record.node()));
        match record
            .as_ref()
            .map_err(Clone::clone)
            .and_then(|record| checker.read(record)?.check())
        {
            Ok(verdict) => {
                if verdict.passed {
                    counts.passed += 1;
                    counts.unchecked += u64::from(verdict.guard == no_guard);
                } else {
                    let code = verdict
                        .violations
                        .first()
                        .map_or("refusal", |first| &first.code);
                    *counts.blocked.entry(code.to_owned()).or_default() += 1;
                }
                writer.write(id, verdict, &mut text)?;
            }
            Err(error) => {
                let line = ObjectBuilder::new()
                    .with("line", number)
                    .with("error", error.to_string())
                    .with_some("id", id);
                serde_json::to_writer(&mut text, &line)?;
                text.push(b'\n');
                counts.errors += 1;
                counts
                    .first_error
                    .get_or_insert_with(|| (number, error.to_string()));
            }
        }
    }
    Ok((text, counts))
}

/// Most verdicts are the same clean pass, so its JSON is made once.
#[derive(Default)]
struct VerdictWriter {
    last: Option<GuardrailResult>,
    json: Vec<u8>,
}

impl VerdictWriter {
    fn write(
        &mut self,
        id: Option<Node<'_>>,
        verdict: GuardrailResult,
        out: &mut Vec<u8>,
    ) -> io::Result<()> {
        let is_clean = |verdict: &GuardrailResult| verdict.passed && verdict.warnings.is_empty();
        let is_same = |last: &GuardrailResult| {
            is_clean(last)
                && is_clean(&verdict)
                && (&last.guard, last.layers, last.guardrail_type)
                    == (&verdict.guard, verdict.layers, verdict.guardrail_type)
        };
        if !self.last.as_ref().is_some_and(is_same) {
            self.json.clear();
            serde_json::to_writer(&mut self.json, &verdict.brief())?;
            self.last = Some(verdict);
        }
        out.extend_from_slice(b"{\"id\":");
        serde_json::to_writer(&mut *out, &id)?;
        out.push(b',');
        out.extend_from_slice(&self.json[1..]);
        out.push(b'\n');
        Ok(())
    }
}
