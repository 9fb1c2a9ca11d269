//! What only all of a suite's cases together show about its grading: an option that does nothing, and the fields that have
//! a minimum to reach.

use json::{Invalid, Kind, Node, Value};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use crate::answer::{AnswerKey, Expected, ExpectedForm, FieldEntry};
use crate::grading::Grading;
use crate::one_of;

/// A figure that a field must reach.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Measure {
    /// The share of replies that have it right.
    MinAccuracy,
    /// The recall of each of its classes.
    MinRecall,
}

/// What one field must reach.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Minimum {
    /// The field, with list positions folded.
    pub field: String,
    /// Which figure.
    pub measure: Measure,
    /// The least that passes.
    pub share: f64,
}

impl Grading {
    /// The answer as its method compares it field by field, if it does.
    fn answer_key(&self, expected: &Value) -> Option<AnswerKey> {
        let method = self.method_for(expected);
        method.answer_key(self.expectation(method, expected).ok()?)
    }

    /// Adds what this grading sets for the fields of this answer, if `known` lacks it.
    pub fn add_minimums(&self, expected: &Value, known: &mut Vec<Minimum>) {
        let mut options = self
            .fields
            .iter()
            .flat_map(|fields| fields.iter().map(|(_, options)| options));
        let has_any = self.min_accuracy.or(self.min_recall).is_some()
            || options.any(|options| options.min_accuracy.or(options.min_recall).is_some());
        let Some(key) = has_any.then(|| self.answer_key(expected)).flatten() else {
            return;
        };
        for entry in &key.terms.entries {
            let minimums = [
                (Measure::MinAccuracy, entry.options.min_accuracy),
                (Measure::MinRecall, entry.options.min_recall),
            ];
            for (measure, share) in minimums {
                let Some(share) = share else { continue };
                for place in selected(&key, entry) {
                    for field in measured_fields(place, measure) {
                        let minimum = Minimum {
                            field: key.fields[field].name.clone(),
                            measure,
                            share,
                        };
                        if !known.contains(&minimum) {
                            known.push(minimum);
                        }
                    }
                }
            }
        }
    }
}

/// The places that an entry selects, but for those that are ignored.
fn selected<'k>(key: &'k AnswerKey, entry: &FieldEntry) -> Vec<&'k Expected> {
    let nodes = entry
        .path
        .select_through(key.value.node(), one_of::alternatives);
    let ids: FxHashSet<_> = nodes.into_iter().map(Node::id).collect();
    let mut places = Vec::new();
    key.root.walk(&mut |place| {
        if ids.contains(&place.id) && !matches!(place.form, ExpectedForm::Ignored) {
            places.push(place);
        }
    });
    places
}

/// An object stands for its fields. A list has an accuracy of its own, and the classes of its items.
fn measured_fields(place: &Expected, measure: Measure) -> Vec<usize> {
    match (&place.form, measure) {
        (ExpectedForm::Leaf(_), _) | (ExpectedForm::List(_), Measure::MinAccuracy) => {
            vec![place.field]
        }
        _ => place
            .inner()
            .iter()
            .flat_map(|inner| measured_fields(inner, measure))
            .collect(),
    }
}

/// What some answer must have, or an option has no effect.
#[derive(Debug)]
enum Need {
    Place(FieldEntry),
    /// A place that no later entry selects too.
    Say(FieldEntry),
    List(FieldEntry),
    Number(FieldEntry),
    /// For the tolerance of every number.
    AnyNumber,
}

/// Finds the options of a `grading` that no answer gives an effect.
#[derive(Debug)]
pub struct GradingAudit {
    unmet: Vec<Need>,
    /// Of the first answer, for advice.
    some_fields: Vec<String>,
}

impl GradingAudit {
    /// `written` is the `grading` of a suite, or of one case.
    pub fn of(written: &Grading) -> Result<Self, Invalid> {
        let mut unmet = Vec::new();
        for entry in written.entries()? {
            unmet.push(Need::Place(entry.clone()));
            if !entry.options.is_only_a_minimum() {
                unmet.push(Need::Say(entry.clone()));
            }
            if entry.options.is_for_lists() {
                unmet.push(Need::List(entry.clone()));
            }
            if entry.options.tolerance.is_some() {
                unmet.push(Need::Number(entry));
            }
        }
        if written.tolerance.is_some() {
            unmet.push(Need::AnyNumber);
        }
        Ok(Self {
            unmet,
            some_fields: Vec::new(),
        })
    }

    /// Takes note of one case's answer, and of all the grading that it is under.
    pub fn see(&mut self, grading: &Grading, expected: &Value) {
        if self.unmet.is_empty() {
            return;
        }
        let Some(key) = grading.answer_key(expected) else {
            return;
        };
        if self.some_fields.is_empty() {
            self.some_fields = key
                .fields
                .iter()
                .skip(1)
                .map(|field| field.name.clone())
                .collect();
        }
        let is_list = |place: &&Expected| {
            one_of::each(key.node(place))
                .iter()
                .any(|node| node.kind() == Kind::Array)
        };
        self.unmet.retain(|need| match need {
            Need::Place(entry) => selected(&key, entry).is_empty(),
            Need::Say(entry) => {
                let is_it = |other: &FieldEntry| {
                    other.path.as_str() == entry.path.as_str()
                        && other.is_for_whole == entry.is_for_whole
                };
                !key.terms
                    .entries
                    .iter()
                    .position(is_it)
                    .is_some_and(|position| key.decides[position])
            }
            Need::List(entry) => !selected(&key, entry).iter().any(is_list),
            Need::Number(entry) => !selected(&key, entry).into_iter().any(holds_number),
            Need::AnyNumber => !holds_number(&key.root),
        });
    }

    /// Refuses the first option that has had no effect.
    pub fn finish(self) -> Result<(), Invalid> {
        let no_number = "no expected value there is read as a number, so this would do nothing; give `as: number`";
        Err(match self.unmet.first() {
            None => return Ok(()),
            Some(Need::Place(entry)) if entry.is_for_whole => entry.explain(Invalid::new(
                "'contains' and 'regex' take none of the options of a field",
            )),
            Some(Need::Place(entry)) => {
                let fields = || self.some_fields.iter().map(String::as_str);
                let advice = match words::nearest(entry.path.as_str(), fields()) {
                    Some(meant) if meant != entry.path.as_str() => {
                        format!("; did you mean '{meant}'?")
                    }
                    None if fields().len() > 0 => {
                        format!("; the first has {}", words::listed(fields()))
                    }
                    _ => String::new(),
                };
                entry.explain(Invalid::new(format!(
                    "this selects nothing that is graded in any expected answer{advice}"
                )))
            }
            Some(Need::Say(entry)) => entry.explain(Invalid::new(
                "a later entry selects all that this does, and the last one decides; put the wider entry first, or join them",
            )),
Some(Need::List(entry)) => {
                let option = if entry.options.key.is_some() {
                    "key"
                } else {
                    "unordered"
                };
                entry.explain(Invalid::at(
                    option,
                    "this is for a list, and no expected answer has one there",
                ))
            }
            Some(Need::Number(entry)) => entry.explain(Invalid::at("tolerance", no_number)),
            Some(Need::AnyNumber) => Invalid::at("tolerance", no_number).within("grading"),
        })
    }
}

fn holds_number(place: &Expected) -> bool {
    match &place.form {
        ExpectedForm::Leaf(leaf) => leaf
            .canonical
            .as_ref()
            .is_some_and(|value| value.kind == Kind::Number),
        _ => place.inner().iter().any(holds_number),
    }
}
