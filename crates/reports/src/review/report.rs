//! LabelCounts a run's labels.

use std::collections::{BTreeMap, BTreeSet};

use json::JsonPath;
use serde::Serialize;

use super::Review;

/// How many times each label was given.
type LabelCounts = BTreeMap<String, u64>;

/// What has been read and labelled.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct ReviewReport {
    /// The run's id.
    pub run_id: String,
    /// The rubric's name.
    pub rubric: String,
    /// The labels that it allows.
    pub labels: Vec<String>,
    /// The sentences in the fields that it names.
    pub sentences: usize,
    /// Those that its patterns pick, and so are to be read.
    pub candidates: usize,
    /// Those that its patterns skip. Nobody reads them.
    pub skipped: usize,
    /// Each reviewer's labels. A person's and a model's are never added together.
    pub reviewers: BTreeMap<String, ReviewerCounts>,
    /// Labels that were given before the rubric's labels or their meanings were edited. They are not counted.
    pub outdated_labels: usize,
    /// The other rubrics that this run has labels under.
    pub other_rubrics: BTreeSet<String>,
}

/// One reviewer's labels.
#[derive(Debug, Default, Serialize)]
#[non_exhaustive]
pub struct ReviewerCounts {
    /// Whether the reviewer is a model.
    pub model_labelled: bool,
    /// How many sentences they read.
    pub read: u64,
    /// In all.
    pub labels: LabelCounts,
    /// By field, with list positions folded.
    pub by_field: BTreeMap<String, LabelCounts>,
    /// By condition.
    pub by_condition: BTreeMap<String, LabelCounts>,
}

impl Review {
    /// LabelCounts the labels.
    pub fn report(&self) -> ReviewReport {
        let mut reviewers = BTreeMap::<_, ReviewerCounts>::new();
        for (sentence, label) in self
            .sentences
            .iter()
            .flat_map(|sentence| sentence.labels.iter().map(move |label| (sentence, label)))
        {
            let ReviewerCounts {
                model_labelled,
                read,
                labels,
                by_field,
                by_condition,
            } = reviewers.entry(label.reviewer()).or_default();
            *model_labelled = label.model_labelled;
            *read += 1;
            let field = JsonPath::location(&sentence.path)
                .unwrap_or_default()
                .folded();
            for counts in [
                labels,
                by_field.entry(field).or_default(),
                by_condition.entry(sentence.condition.clone()).or_default(),
            ] {
                *counts.entry(label.label.clone()).or_default() += 1;
            }
        }
        let candidates = self.candidates().count();
        ReviewReport {
            run_id: self.run_id.clone(),
            rubric: self.rubric.name().to_owned(),
            labels: self.rubric.labels().keys().cloned().collect(),
            sentences: self.sentences.len(),
            candidates,
            skipped: self.sentences.len() - candidates,
            reviewers,
            outdated_labels: self.outdated_labels,
            other_rubrics: self.other_rubrics.clone(),
        }
    }
}
