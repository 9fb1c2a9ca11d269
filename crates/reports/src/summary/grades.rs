//! The figures that come of grading and of the other checks.

use evaluators::{Measure, Minimum};
use indexmap::IndexMap;
use json::Map;
use serde::{Deserialize, Serialize};
use store::Outcome;
use words::clip;

use super::classes::{Classification, ConfusionTally};
use super::counter::{REPORTED_NAMES, bounded_entry};
use super::near_misses::{NearMissTally, NearMisses};
use super::retrieval::{Retrieval, Totals, share};
use crate::wording::percent;

const REPORTED_FIELDS: usize = 4 * REPORTED_NAMES;

/// The figures of one field or list, over the replies that were graded.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FieldFigures {
    /// The replies that have no fault in it.
    pub passed: u64,
    /// The replies whose expected answer has it.
    pub judged: u64,
    /// Over its values that are not `null`, or a list's items.
    #[serde(flatten)]
    pub retrieval: Retrieval,
}

/// The figures of one check, over the usable replies.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CheckFigures {
    /// Those that pass it.
    pub passed: u64,
    /// Those on which it was made.
    pub judged: u64,
    /// Those on which it could not be.
    pub errors: u64,
    /// Its mean score.
    pub score: Option<f64>,
    /// Whether it fails no reply.
    pub only_warns: bool,
}

/// Where a field stands against its `min_accuracy` or its `min_recall`.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Standing {
    /// What it must reach.
    #[serde(flatten)]
    pub minimum: Minimum,
    /// For `min_recall`, the class with the lowest recall.
    pub label: Option<String>,
    /// The replies that have it right.
    pub passed: u64,
    /// Those that should, blocked and refused ones included; and those that invent it.
    pub judged: u64,
    /// Whether that is enough. With nothing judged, it is not.
    pub reached: bool,
}

impl std::fmt::Display for Standing {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self {
            minimum,
            label,
            passed,
            judged,
            reached,
        } = self;
        let class = label
            .as_ref()
            .map(|label| format!(" for '{}'", clip(label)))
            .unwrap_or_default();
        let relation = if *reached { "reaches" } else { "is under" };
        write!(
            out,
            "{} at {passed}/{judged}{class} {relation} {}, which is {}",
            clip(&minimum.field),
            minimum.measure,
            percent(minimum.share)
        )
    }
}

/// The figures that come of grading and of the other checks.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct GradeFigures {
    /// The mean score of the results that have an expected answer. A blocked or refused reply scores 0.
    pub score: Option<f64>,
    /// The wrong answers that differ only in form.
    pub near_misses: NearMisses,
    /// Each field and list, worst first.
    pub field_accuracy: Map<FieldFigures>,
    /// The judged replies that `field_accuracy` leaves out: blocked, refused, or not graded by field.
    pub not_in_field_accuracy: u64,
    /// Each field that is read as a class.
    pub classes: Map<Classification>,
    /// Each check, by its id.
    pub checks: Map<CheckFigures>,
    /// Each `min_accuracy` and `min_recall`.
    pub minimums: Vec<Standing>,
}

#[derive(Default)]
struct FieldTally {
    passed: u64,
    judged: u64,
    /// The replies that should have had it, and were blocked or refused; and those that have it, and should not.
    other_faults: u64,
    totals: Totals,
}

#[derive(Default)]
pub(super) struct GradeTally {
    score_sum: f64,
    scored: u64,
    near_misses: NearMissTally,
    fields: IndexMap<String, FieldTally>,
    without_fields: u64,
    classes: IndexMap<String, ConfusionTally>,
    /// Each with the sum of its scores.
    checks: IndexMap<String, (CheckFigures, f64)>,
}

impl GradeTally {
    pub(super) fn add(&mut self, outcome: &Outcome) {
        for (id, check) in outcome.checks.iter() {
            if let Some((figures, score_sum)) = bounded_entry(&mut self.checks, id) {
                figures.only_warns = check.only_warns
                    && (figures.only_warns || figures.judged + figures.errors == 0);
                figures.passed += u64::from(check.passed == Some(true));
                figures.judged += u64::from(check.passed.is_some());
                figures.errors += u64::from(check.passed.is_none());
                *score_sum += check.score().unwrap_or(0.0);
            }
        }
        if !outcome.is_judged() {
            return;
        }
        if let Some(score) = outcome.score {
            self.score_sum += score;
            self.scored += 1;
        }
        if outcome.is_near_miss() {
            self.near_misses.add(&outcome.forgiven_by);
        }
        for class in &outcome.classes {
            if let Some(confusion) = bounded_entry(&mut self.classes, &class.field) {
                confusion.add(class);
            }
        }
        self.without_fields += u64::from(outcome.unanswered || outcome.graded_fields.is_empty());
        self.add_fields(outcome);
    }

    fn add_fields(&mut self, outcome: &Outcome) {
        for (name, field) in outcome.graded_fields.iter() {
            let Some(tally) = bounded_entry(&mut self.fields, name) else {
                continue;
            };
            if outcome.unanswered {
                tally.other_faults += 1;
                continue;
            }
            let grade = field.grade();
            tally.passed += u64::from(grade.right == Some(true));
            tally.judged += u64::from(grade.right.is_some());
            tally.other_faults += u64::from(grade.right.is_none());
            if let Some(counts) = grade.counts {
                tally.totals.hits += u64::from(counts.hits);
                tally.totals.expected += u64::from(counts.expected);
                tally.totals.given += u64::from(counts.given);
            }
        }
    }

    /// The figures, and how many fields they leave out.
    pub(super) fn finish(self, minimums: &[Minimum]) -> (GradeFigures, usize) {
        let classes: Map<_> = self
            .classes
            .into_iter()
            .map(|(field, confusion)| (field, confusion.finish()))
            .collect();
        let minimums = minimums
            .iter()
            .map(|minimum| standing(minimum, &self.fields, &classes))
            .collect();
        let mut fields: Vec<_> = self
            .fields
            .into_iter()
            .filter(|(_, tally)| tally.judged > 0)
            .collect();
        fields.sort_by(|(_, one), (_, other)| {
            (one.passed * other.judged).cmp(&(other.passed * one.judged))
        });
        let unlisted = fields.len().saturating_sub(REPORTED_FIELDS);
        let of_field = |(name, tally): (String, FieldTally)| {
            (
                name,
                FieldFigures {
                    passed: tally.passed,
                    judged: tally.judged,
                    retrieval: tally.totals.retrieval(),
                },
            )
        };
        let of_check = |(id, (figures, score_sum)): (String, (CheckFigures, f64))| {
            let score = (figures.judged > 0).then(|| score_sum / figures.judged as f64);
            (id, CheckFigures { score, ..figures })
        };
        let figures = GradeFigures {
            score: (self.scored > 0).then(|| self.score_sum / self.scored as f64),
            near_misses: self.near_misses.finish(),
            field_accuracy: fields
                .into_iter()
                .take(REPORTED_FIELDS)
                .map(of_field)
                .collect(),
            not_in_field_accuracy: self.without_fields,
            classes,
            checks: self.checks.into_iter().map(of_check).collect(),
            minimums,
        };
        (figures, unlisted)
    }
}

fn standing(
    minimum: &Minimum,
    fields: &IndexMap<String, FieldTally>,
    classes: &Map<Classification>,
) -> Standing {
    let (label, passed, judged) = match minimum.measure {
        Measure::MinAccuracy => match fields.get(&minimum.field) {
            Some(field) => (None, field.passed, field.judged + field.other_faults),
            None => (None, 0, 0),
        },
        Measure::MinRecall => match classes
            .get(&minimum.field)
            .and_then(|classes| classes.labels.iter().next())
        {
            Some((label, worst)) => (Some(label.clone()), worst.hits, worst.support),
            None => (None, 0, 0),
        },
    };
    Standing {
        minimum: minimum.clone(),
        label,
        passed,
        judged,
        reached: share(passed, judged) >= Some(minimum.share),
    }
}
