//! What makes the two sides of a comparison less than alike.

use itertools::Itertools;
use words::count;

use super::observations::MOST_NAMES;
use super::side::Side;

pub(super) fn notes(a: &Side, b: &Side) -> Vec<String> {
    let mut notes = Vec::new();
    let guard = |side: &Side| {
        side.run.guard.as_ref().map_or_else(
            || "no guard".to_owned(),
            |guard| format!("{guard} ({})", guard.fingerprint),
        )
    };
    if guard(a) != guard(b) {
        notes.push(format!(
            "The guards differ: A has {}, B has {}. Revalidate one side to compare the replies alone.",
            guard(a),
            guard(b)
        ));
    }
    if a.run.engines != b.run.engines || a.run.engines.len() > 1 {
        notes.push(format!(
        "The engines differ: revision {} judged A, and {} judged B, so one guard may have given one reply two verdicts. \
         Revalidate the older side to compare the replies alone.",
        a.run.engines.iter().join(" and "),
        b.run.engines.iter().join(" and ")
    ));
    }
    for (letter, side, other) in [("A", a, b), ("B", b, a)] {
        let errors = side.figures.execution_errors();
        if errors > 0 {
            notes.push(format!(
                "{letter} has {}; a result with no reply, or with a check that broke, is left out.",
                count(errors, "execution error")
            ));
        }
        if side.run.is_partial || side.run.is_running {
            notes.push(format!("{letter} is not finished."));
        }
        if side.figures.unchecked > 0 {
            notes.push(format!(
                "{letter} has {} that nothing judged; they are left out.",
                count(side.figures.unchecked, "reply")
            ));
        }
        if side.observations.lacks_scores {
            notes.push(format!("{letter} was graded before scores were kept, so its fields are not compared. Revalidate it."));
        }
        if side.observations.overflows {
            notes.push(format!("{letter} has more than {MOST_NAMES} fields or checks; only the first {MOST_NAMES} of each are compared."));
        }
        let inherited = side.figures.passed_by_inherited_repair;
        if inherited > 0 {
            let results = count(inherited, "passed result");
            notes.push(format!(
                "{letter} owes {results} to repairs that another guard asked for; they count as failed."
            ));
        }
        let unpaired = side
            .conditions
            .iter()
            .filter(|name| !other.conditions.contains(name))
            .collect_vec();
        if side.conditions.len() > 1 && !unpaired.is_empty() {
            notes.push(format!(
                "Conditions only in {letter}, and left out of the differences: {}.",
                words::listed(unpaired)
            ));
        }
    }
    notes
}
