//! What a repair changed.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use evaluators::{Difference, diff};
use guard_core::{Guard, Violation};
use json::Location;
use runner::Step;
use serde::Serialize;
use similar::{ChangeTag, TextDiff};
use store::{AttemptKey, Record, Run, Store};

use crate::error::Error;

/// The difference between a repair and the reply before it.
#[derive(Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum RepairDiff {
    /// Field by field. A fence or a reasoning block round the JSON is looked through.
    Fields(Vec<FieldChange>),
    /// Line by line, where one side does not parse.
    Text(Vec<TextLine>),
}

/// A field that a repair changed.
#[derive(Debug, Serialize)]
pub struct FieldChange {
    /// The place, with its value before and after.
    #[serde(flatten)]
    pub difference: Difference,
    /// Whether the repair was asked to change it.
    pub named_by_violation: bool,
}

/// A line of a text diff.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct TextLine {
    /// `-` for a line that went, `+` for one that came, and a space for one that stayed.
    pub sign: char,
    /// The line, without its end.
    pub text: String,
}

impl RepairDiff {
    /// `asked` holds the violations that the repair was sent.
    fn new(before: &Step, after: &Step, asked: &[Violation]) -> Self {
        let [old, new] =
            [before, after].map(|step| step.attempt.reply.as_deref().unwrap_or_default());
        let (Some(old), Some(new)) = (Guard::read_leniently(old), Guard::read_leniently(new))
        else {
            return Self::Text(text_diff(old, new));
        };
        let named: BTreeSet<_> = asked
            .iter()
            .filter(|violation| violation.line.is_none())
            .map(Violation::location)
            .collect();
        let is_named = |place: &Location| {
            let inside_named = (0..=place.0.len())
                .any(|length| named.contains(&Location(place.0[..length].to_vec())));
            inside_named
                || named
                    .range(place..)
                    .next()
                    .is_some_and(|inner| place.contains(inner))
        };
        let change = |difference: Difference| FieldChange {
            named_by_violation: is_named(&difference.location()),
            difference,
        };
        Self::Fields(diff(&old, &new).into_iter().map(change).collect())
    }
}

fn text_diff(old: &str, new: &str) -> Vec<TextLine> {
    let (old, new): (Vec<_>, Vec<_>) = (old.lines().collect(), new.lines().collect());
    let diff = TextDiff::configure()
        .timeout(Duration::from_millis(200))
        .diff_slices(&old, &new);
    let operations = diff.grouped_ops(2).into_iter().flatten();
    let line = |change: similar::Change<&str>| {
        let sign = match change.tag() {
            ChangeTag::Delete => '-',
            ChangeTag::Insert => '+',
            ChangeTag::Equal => ' ',
        };
        TextLine {
            sign,
            text: change.value().to_owned(),
        }
    };
    operations
        .flat_map(|operation| diff.iter_changes(&operation))
        .map(line)
        .collect()
}

/// What each repair of a result changed, in the order of [`History::repairs`](runner::History::repairs).
pub fn repair_diffs(store: &Store, run: &Run, record: &Record) -> Result<Vec<RepairDiff>, Error> {
    if record.history.repairs().next().is_none() {
        return Ok(Vec::new());
    }
    // In a revalidation, a repair was sent the violations of the oldest run that has it.
    let mut asked = HashMap::new();
    note_violations(record, &mut asked);
    let mut parent = run.plan.parent.clone();
    while let Some(id) = parent {
        let older = store.find(&id)?;
        match store.record_at(&older, &record.place) {
            Ok(same_result) => note_violations(&same_result, &mut asked),
            Err(store::Error::NotFound(_)) => break,
            Err(error) => return Err(error.into()),
        }
        parent = older.plan.parent;
    }
    let mut diffs = Vec::new();
    for (repair, key) in record.steps() {
        if let Some(before) = record.history.mended_by(repair) {
            diffs.push(RepairDiff::new(before, repair, &asked[&key]));
        }
    }
    Ok(diffs)
}

/// For each repair, what this run says is wrong with the reply before it.
fn note_violations(record: &Record, asked: &mut HashMap<AttemptKey, Vec<Violation>>) {
    for (repair, key) in record.steps() {
        if let Some(before) = record.history.mended_by(repair) {
            asked.insert(
                key,
                before
                    .blocked()
                    .map(|verdict| verdict.violations.clone())
                    .unwrap_or_default(),
            );
        }
    }
}
