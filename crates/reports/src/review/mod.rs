//! Sentence-by-sentence labels, for what no program can decide. A label never changes a verdict.

mod report;
mod rubric;
mod sheet;

use std::collections::BTreeSet;

use claims::sentence_ranges;
use guard_core::Guard;
use itertools::Itertools;
use json::{JsonPath, Location, Node, Value};
use serde::Serialize;
use store::{AttemptKey, Label, Record, Run, Store};

use crate::error::Error;
use crate::result::guard_to_show;

pub use crate::spreadsheet::unescape_cell;
pub use report::{ReviewReport, ReviewerCounts};
pub use rubric::{Rubric, RubricDefinition};
pub use sheet::write_sheet;

/// How many cited values are shown beside a sentence.
const SHOWN_CITATIONS: usize = 20;

/// One sentence of a first reply.
#[derive(Debug, Clone, Serialize)]
pub struct Sentence {
    /// The attempt's id, the field and the span.
    pub id: String,
    /// The case's id.
    pub case_id: String,
    /// The condition's name.
    pub condition: String,
    /// The round.
    pub repeat: u32,
    /// The text field, as JSONPath.
    pub path: String,
    /// Its start and end in that text, in code points.
    pub span: [usize; 2],
    /// The sentence.
    pub text: String,
    /// Each value that its part of the reply cites, one a line.
    pub cited: String,
    /// The object that holds the field, since a sibling such as `kind` may bear on it.
    pub context: String,
    /// Whether the rubric's patterns pick it.
    pub is_candidate: bool,
    /// Its labels under this rubric.
    pub labels: Vec<Label>,
    #[serde(skip)]
    attempt: AttemptKey,
}

impl Sentence {
    /// A label for it, ready to be stored.
    pub fn label(
        &self,
        rubric: &Rubric,
        label: String,
        by: String,
        model_labelled: bool,
        note: Option<String>,
    ) -> (AttemptKey, Label) {
        (
            self.attempt,
            Label {
                rubric: rubric.name().to_owned(),
                rubric_fingerprint: Some(rubric.fingerprint().to_owned()),
                path: self.path.clone(),
                span: self.span,
                label,
                by,
                model_labelled,
                note,
            },
        )
    }
}

/// A run under a rubric.
pub struct Review {
    /// What is looked for.
    pub rubric: Rubric,
    /// The run's id.
    pub run_id: String,
    /// Every sentence of the fields that the rubric names.
    pub sentences: Vec<Sentence>,
    /// The other rubrics that this run has labels under.
    other_rubrics: BTreeSet<String>,
    /// How many labels were given under this rubric's name when its labels or their meanings were others.
    outdated_labels: usize,
}

impl Review {
    /// Splits the run's first replies into sentences, with the labels that they have so far.
    pub fn open(store: &Store, run: &Run, rubric: Rubric) -> Result<Self, Error> {
        let guard = guard_to_show(run);
        let mut review = Self {
            rubric,
            run_id: run.id.clone(),
            sentences: Vec::new(),
            other_rubrics: BTreeSet::new(),
            outdated_labels: 0,
        };
        for record in store.records(run) {
            review.add(store, &guard, &record?)?;
        }
        Ok(review)
    }

    /// What a sheet's `rubric` column holds.
    pub fn rubric_cell(&self) -> String {
        format!("{} ({})", self.rubric.name(), self.rubric.fingerprint())
    }

    /// The sentences that are to be read.
    pub fn candidates(&self) -> impl Iterator<Item = &Sentence> {
        self.sentences
            .iter()
            .filter(|sentence| sentence.is_candidate)
    }

    fn add(&mut self, store: &Store, guard: &Guard, record: &Record) -> Result<(), Error> {
        let Some((step, key)) = record
            .steps()
            .find(|(step, _)| step.attempt.error.is_none())
        else {
            return Ok(());
        };
        let Some(reply) = &step.attempt.reply else {
            return Ok(());
        };
        let (labels, others): (Vec<_>, Vec<_>) = store
            .labels(key)?
            .into_iter()
            .partition(|label| label.rubric == self.rubric.name());
        self.other_rubrics
            .extend(others.into_iter().map(|label| label.rubric));
        let (labels, outdated): (Vec<_>, Vec<_>) = labels
            .into_iter()
            .partition(|label| self.rubric.is_source_of(label));
        let labels = Label::newest(labels);
        self.outdated_labels += Label::newest(outdated).len();
        for TextField {
            path,
            text,
            cited,
            context,
        } in text_fields(&self.rubric, guard, record, reply)
        {
            let mut byte = 0;
            let mut code_point = 0;
            for bytes in sentence_ranges(&text) {
                let start = code_point + text[byte..bytes.start].chars().count();
                byte = bytes.end;
                code_point = start + text[bytes.clone()].chars().count();
                let span = [start, code_point];
                self.sentences.push(Sentence {
                    id: format!("{} {path} {start}-{code_point}", step.attempt.id),
                    case_id: record.case.id.clone(),
                    condition: record.place.condition.clone(),
                    repeat: record.place.repeat,
                    is_candidate: self.rubric.picks(&text[bytes.clone()]),
                    text: text[bytes].to_owned(),
                    labels: labels
                        .iter()
                        .filter(|label| label.path == path && label.span == span)
                        .cloned()
                        .collect(),
                    path: path.clone(),
                    span,
                    cited: cited.clone(),
                    context: context.clone(),
                    attempt: key,
                });
            }
        }
        Ok(())
    }
}

struct TextField {
    path: String,
    text: String,
    cited: String,
    context: String,
}

/// A reply that is not JSON is one text.
fn text_fields(rubric: &Rubric, guard: &Guard, record: &Record, reply: &str) -> Vec<TextField> {
    let Some(value) = Guard::read_leniently(reply) else {
        return vec![TextField {
            path: "$".to_owned(),
            text: reply.to_owned(),
            cited: String::new(),
            context: String::new(),
        }];
    };
    let root = value.node();
    let citations = guard
        .citations(&value, &record.case.documents)
        .into_iter()
        .map(|cited| {
            (
                JsonPath::location(&cited.citation).unwrap_or_default(),
                cited,
            )
        })
        .collect_vec();
    let field = |node: Node<'_>| {
        let location = root.locate(node);
        let above = |depth: usize| Location(location.0[..depth].to_vec());
        // Its part of the reply is the smallest that has citations, short of a list, whose other items are other parts.
        let parts = (0..location.0.len()).rev().map(above).take_while(|part| {
            root.nearest(part).0.kind() == json::Kind::Object
                || part.0.len() + 1 == location.0.len()
        });
        let part = parts.into_iter().find(|part| {
            citations
                .iter()
                .any(|(citation, _)| part.contains(citation))
        });
        let own = citations
            .iter()
            .filter(|(citation, _)| part.as_ref().is_some_and(|part| part.contains(citation)));
        let line = |(_, cited): &(_, guard_core::Citation)| {
            format!(
                "{} {} = {}",
                cited.document,
                cited.path,
                clipped(&cited.value)
            )
        };
        let mut lines = own.clone().take(SHOWN_CITATIONS).map(line).collect_vec();
        let unlisted = own.count() - lines.len();
        if unlisted > 0 {
            lines.push(format!("and {unlisted} more"));
        }
        let context = location.0.len().checked_sub(1).map(|depth| {
            words::clip_to(&root.nearest(&above(depth)).0.to_string(), 2000).into_owned()
        });
        Some(TextField {
            path: location.to_string(),
            text: node.as_str()?.to_owned(),
            cited: lines.join("\n"),
            context: context.unwrap_or_default(),
        })
    };
    rubric.texts(root).into_iter().filter_map(field).collect()
}

fn clipped(value: &Value) -> String {
    words::clip_to(&value.to_string(), 600).into_owned()
}
