//! A case's keys that are not ours. They are kept, unless one was plainly meant to check or to set something.

use evaluators::Method;
use guard_core::json::{Node, Value};
use guard_core::{Invalid, words};

use super::definition::CaseDefinition;
use super::table::normal;

/// What other tools and data sets call the right answer.
const ANSWER_KEYS: [&str; 24] = [
    "answer",
    "answers",
    "answer_key",
    "best_answer",
    "completion",
    "correct",
    "correct_answer",
    "gold",
    "golden",
    "ground_truth",
    "ground_truths",
    "groundtruth",
    "ideal",
    "label",
    "labels",
    "output",
    "outputs",
    "reference",
    "references",
    "solution",
    "target",
    "targets",
    "truth",
    "true_label",
];
const ANSWER_PREFIXES: [&str; 5] = ["gold_", "golden_", "ideal_", "reference_answer", "reference_output"];

/// What other tools call a check on the reply.
const ASSERTION_KEYS: [&str; 27] = [
    "assert",
    "assertion",
    "assertions",
    "asserts",
    "check",
    "checks",
    "contains",
    "criteria",
    "ends_with",
    "equals",
    "evaluator",
    "evaluators",
    "excludes",
    "forbidden",
    "grader",
    "graders",
    "icontains",
    "includes",
    "llm_rubric",
    "matches",
    "one_of",
    "regex",
    "rubric",
    "rubrics",
    "scorer",
    "scorers",
    "starts_with",
];
const ASSERTION_PREFIXES: [&str; 5] = ["must_", "should_", "contains_", "does_not_", "assert_"];

/// Refuses a key that no template reads, if passing over it could let a wrong reply pass. `has_answers` tells whether
/// the case has `expected`, or its table a column for that.
pub(super) fn refuse_if_meant(case: &Value, member: Node<'_>, has_answers: bool) -> Result<(), Invalid> {
    let key = member.key();
    let name = normal(key);
    let absent = || CaseDefinition::KEYS.into_iter().filter(|known| case.node().get(known).is_none());
    let refuse = |cause: String| Err(Invalid::at(key, cause));
    let synonym = absent().find(|known| matches!((*known, key), ("output_schema", "schema") | ("id", "case_id")));
    let meant = words::nearest(key, absent().filter(|known| !has_answers || *known != "expected"));
    if let Some(meant) = meant.or(synonym) {
        return refuse(format!("unknown key '{key}', which no template uses; did you mean '{meant}'?"));
    }
    let is_expectation = name == "expect"
        || name.starts_with("expected")
        || name.starts_with("expect_")
        || name.starts_with("expectation");
    let is_answer = ANSWER_KEYS.contains(&&*name) || ANSWER_PREFIXES.iter().any(|prefix| name.starts_with(prefix));
    if !has_answers && (is_answer || is_expectation) {
        return refuse(format!(
            "unknown key '{key}', which no template uses; did you mean 'expected'? If it is the right answer, give the \
             suite `columns: {{expected: {key}}}`. If it is only a note, call it '{}'",
            as_note(&name)
        ));
    }
    if is_blank(member) {
        return Ok(());
    }
    if let Some(advice) = misplaced(case, member) {
        return refuse(format!("'{key}' has no effect in a case; {advice}"));
    }
    let positive = name.strip_prefix("not_").unwrap_or(&name);
    if is_expectation
        || ASSERTION_KEYS.contains(&positive)
        || ASSERTION_PREFIXES.iter().any(|prefix| positive.starts_with(prefix))
    {
        return refuse(format!(
            "'{key}' looks like a check, but it would not be made. Say it with 'expected' and 'grading_method', or as \
             a rule of the guard. If it is only a note, call it '{}'",
            as_note(&name)
        ));
    }
    Ok(())
}

fn as_note(name: &str) -> String {
    format!("note_{name}")
}

fn is_blank(value: Node<'_>) -> bool {
    value.is_null() || value.as_str() == Some("") || (value.is_container() && value.child_count() == 0)
}

/// Where a setting belongs that would have no effect as a key of a case.
fn misplaced(case: &Value, member: Node<'_>) -> Option<&'static str> {
    match member.key() {
        "guard" | "repairs" => Some("it is a key of the suite"),
        "rules" | "evidence" | "claims" if is_of_a_guard(member) => Some("it is a key of the suite's guard"),
        "tolerance" | "missing_is_null" => Some("put it under 'grading'"),
        "method" if case.part(member).to::<Method>().is_ok() => Some("did you mean 'grading_method'?"),
        _ => None,
    }
}

fn is_of_a_guard(value: Node<'_>) -> bool {
    let first = value.item(0).unwrap_or(value);
    ["require", "non_empty", "cited", "each"].iter().any(|key| first.get(key).is_some())
}
