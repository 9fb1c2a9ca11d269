//! `one_of`.

use json::{Invalid, Value};
use words::{clip, composed, listed};

use super::CaseFacts;
use super::subject::{CheckedPlace, Scope};
use crate::check::{Evaluator, Submission};
use crate::findings::diff;
use crate::grade::Evaluation;

#[derive(Debug)]
pub(super) struct Allowed {
    values: Vec<Value>,
    scope: Scope,
}

pub(super) fn compile(
    values: &[Value],
    scope: Scope,
    _: CaseFacts<'_>,
) -> Result<Allowed, Invalid> {
    if values.is_empty() {
        return Err(Invalid::new("an empty list allows no reply"));
    }
    Ok(Allowed {
        values: values.to_vec(),
        scope,
    })
}

fn is_at(allowed: &Value, place: &CheckedPlace<'_>) -> bool {
    let is_its_text = |text| allowed.node().as_text().map(composed) == Some(composed(text));
    place.whole.is_some_and(is_its_text)
        || place.parsed.is_some_and(|(root, node)| {
            node.kind() == allowed.node().kind() && diff(allowed, &root.part(node)).is_empty()
        })
}

impl Evaluator for Allowed {
    fn evaluate(&self, submission: &Submission<'_>) -> Evaluation {
        self.scope.evaluate(submission, |place| {
            if self.values.iter().any(|allowed| is_at(allowed, place)) {
                return None;
            }
            let text = place.text();
            let allowed = listed(self.values.iter().map(|value| value.node().preview()));
            let mut reason = format!(
                "Expected {} to be one of {allowed}, but got '{}'",
                place.name(),
                clip(&text)
            );
            if self
                .values
                .iter()
                .any(|value| value.node().as_text() == Some(&text))
            {
                reason += " (of another type)";
            }
            Some(reason)
        })
    }

    fn reads_json(&self) -> bool {
        self.scope.reads_json() || self.values.iter().all(|value| value.node().is_container())
    }
}
