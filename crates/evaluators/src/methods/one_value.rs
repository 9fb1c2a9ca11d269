//! `exact` and `number`: the reply's text is one value.

use json::{Invalid, Kind, Node, Value};
use words::clip;

use super::expectation::{Expectation, Extract};
use crate::answer::{AnswerKey, ExpectedForm};
use crate::check::{Evaluator, Submission};
use crate::findings::FieldFindings;
use crate::grade::{Evaluation, Grade, Mark};
use crate::near_miss::forgiving_entries;
use crate::one_of;
use crate::reading::{Reading, Spelling};

#[derive(Debug)]
pub(super) struct OneValue {
    pub key: AnswerKey,
    extract: Extract,
}

pub(super) fn exact(expectation: Expectation<'_>) -> Result<OneValue, Invalid> {
    if one_of::each(expectation.expected.node())
        .into_iter()
        .any(Node::is_container)
    {
        return Err(expectation.needs("text"));
    }
    compile(expectation, Spelling::Letter)
}

pub(super) fn number(expectation: Expectation<'_>) -> Result<OneValue, Invalid> {
    let has_reading = expectation
        .terms
        .entries
        .iter()
        .any(|entry| entry.options.read_as.is_some());
    let is_number = |answer: &Node<'_>| {
        (has_reading && answer.kind() == Kind::String)
            || Reading::exactly(Spelling::JsonNumber)
                .read(*answer)
                .is_some()
    };
    if !one_of::each(expectation.expected.node())
        .iter()
        .all(is_number)
    {
        return Err(expectation.needs("a number"));
    }
    compile(expectation, Spelling::JsonNumber)
}

fn compile(expectation: Expectation<'_>, spelling: Spelling) -> Result<OneValue, Invalid> {
    let Expectation {
        expected,
        mut terms,
        extract,
        ..
    } = expectation;
    terms.usual.spelling = spelling;
    terms.ignore.clear();
    let key = if expected.node().is_null() {
        AnswerKey::compile(&Value::string("null")?, terms)?
    } else {
        AnswerKey::compile(expected, terms)?
    };
    Ok(OneValue { key, extract })
}

impl OneValue {
    fn reading(&self) -> &Reading {
        let mut position = self.key.readings.len() - 1;
        self.key.root.walk(&mut |place| {
            if let ExpectedForm::Leaf(leaf) = &place.form {
                position = leaf.reading;
            }
        });
        &self.key.readings[position]
    }

    fn reason(&self, answer: &str) -> String {
        let expected = self.key.value.node();
        let reading = self.reading();
        if let (Spelling::JsonNumber | Spelling::Number(_), Some(number)) =
            (reading.spelling, expected.as_text())
        {
            let margin = reading
                .margin
                .as_ref()
                .map(|margin| format!(" ± {margin}"))
                .unwrap_or_default();
            return format!(
                "Expected the number {}{margin}, but got '{}'",
                clip(number),
                clip(answer)
            );
        }
        let mut reason = format!(
            "Expected {}, but got '{}'",
            one_of::in_words(expected),
            clip(answer)
        );
        if expected.as_text().map(str::trim) == Some(answer.trim()) {
            reason += " (they differ only in white space)";
        }
        reason
    }

    /// The one field is worth a line of a summary only if the user has said something about it.
    fn grade(&self, findings: FieldFindings<'_>, mark: Mark) -> Grade {
        let mut grade = findings.into_grade(mark);
        grade.differences.clear();
        if !self
            .key
            .terms
            .entries
            .iter()
            .any(|entry| entry.path.as_str() == "$")
        {
            grade.fields = json::Map::default();
        }
        grade
    }
}

impl Evaluator for OneValue {
    fn evaluate(&self, submission: &Submission<'_>) -> Evaluation {
        let answer = match self.extract.answer_in(submission.text()) {
            Ok(answer) => answer,
            Err(reason) => {
                return Evaluation::Graded(
                    self.grade(FieldFindings::of_nothing(&self.key), Mark::Wrong(reason)),
                );
            }
        };
        // A guard may have asked for a JSON string, whose quotes a reading does not see.
        let has_reading = !matches!(
            self.reading().spelling,
            Spelling::Letter | Spelling::JsonNumber
        );
        let parsed = submission.value.filter(|value| {
            has_reading && self.extract.takes_all() && !value.node().is_container()
        });
        let given = match parsed.cloned().map_or_else(|| Value::string(&answer), Ok) {
            Ok(given) => given,
            Err(cause) => return Evaluation::Broken(cause.to_string()),
        };
        let findings = FieldFindings::of(&self.key, &given, &[]);
        if findings.total.faults == 0 {
            return Evaluation::Graded(self.grade(findings, Mark::Right));
        }
        let forgiven_by = forgiving_entries(&self.key, &findings, &given, &[]);
        Evaluation::Graded(Grade {
            forgiven_by,
            ..self.grade(findings, Mark::Wrong(self.reason(&answer)))
        })
    }

    fn unanswered(&self) -> Grade {
        self.grade(
            FieldFindings::of_nothing(&self.key),
            Mark::Wrong(String::new()),
        )
    }
}
