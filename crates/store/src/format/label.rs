//! A reviewer's label on disk.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

/// What a reviewer said of one sentence.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Label {
    /// The rubric's name.
    pub rubric: String,
    /// A hash of the rubric's labels and their meanings, if it is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rubric_fingerprint: Option<String>,
    /// The text field, as JSONPath; `$` for a plain-text reply.
    pub path: String,
    /// The sentence's start and end, in code points of that text.
    pub span: [usize; 2],
    /// One of the rubric's labels, `ok` or `ambiguous`.
    pub label: String,
    /// The person's name, or the model's.
    pub by: String,
    /// Whether a model made it.
    pub model_labelled: bool,
    /// The reviewer's remark.
    pub note: Option<String>,
}

impl Label {
    /// Of labels that come newest first, each reviewer's newest for each sentence and rubric.
    pub fn newest(labels: Vec<Self>) -> Vec<Self> {
        labels
            .into_iter()
            .unique_by(|label| {
                (
                    label.rubric.clone(),
                    label.path.clone(),
                    label.span,
                    label.reviewer(),
                )
            })
            .collect()
    }
    /// Who made it, as reports say it.
    pub fn reviewer(&self) -> String {
        format!(
            "{} by {}",
            if self.model_labelled {
                "model-labelled"
            } else {
                "labelled"
            },
            self.by
        )
    }
}
