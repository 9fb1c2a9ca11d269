//! A case's keys that are not ours. They are kept, unless one was plainly meant to check or to set something.

use evaluators::Method;
use json::{Invalid, Node, Value};

use super::definition::CaseDefinition;
use super::table::normal;

/// What other tools and data sets call the right answer.
const ANSWER_KEYS: [&str; 24] = [
    "gt",
    "answer",
    "answers",
    "answer_key",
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
const ANSWER_SUFFIXES: [&str; 2] = ["_answer", "_solution"];
/// Where other tools keep a case's fields, and the names that cannot mean anything but the answer there.
const WRAPPER_KEYS: [&str; 4] = ["item", "vars", "metadata", "sample"];
const WRAPPED_ANSWER_KEYS: [&str; 5] = [
    "ideal",
    "target",
    "answer",
    "ground_truth",
    "correct_answer",
];
const ANSWER_PREFIXES: [&str; 5] = [
    "gold_",
    "golden_",
    "ideal_",
    "reference_answer",
    "reference_output",
];

/// What other tools call a check on the reply.
const ASSERTION_KEYS: [&str; 28] = [
    "assert",
    "assertion",
    "assertions",
    "asserts",
    "check",
    "checks",
    "require",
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

/// A key with its letter case and its spacing taken away, in camel case too.
fn name_of(key: &str) -> String {
    let mut spaced = String::new();
    for character in key.chars() {
        if character.is_uppercase() && spaced.ends_with(char::is_lowercase) {
            spaced.push(' ');
        }
        spaced.push(character);
    }
    normal(&spaced)
}

fn unmapped_answer(key: &str, path: &str) -> Invalid {
    let cause = format!(
        "unknown key '{path}', which no template uses; did you mean 'expected'? If it is the right answer, give the suite \
         `columns: {{expected: {path}}}`. If it is only a note, call it '{}'",
        as_note(&name_of(path.rsplit('.').next().unwrap_or(path)))
    );
    Invalid::at(key, cause)
}

/// In a case with no `expected`, refuses an answer one level down, as in OpenAI's `item` or promptfoo's `vars`.
/// `is_mentioned` tells whether a template has a word.
pub(super) fn refuse_wrapped_answer(
    member: Node<'_>,
    is_mentioned: impl Fn(&str) -> bool,
) -> Result<(), Invalid> {
    if !WRAPPER_KEYS.contains(&member.key()) {
        return Ok(());
    }
    for inner in member.children() {
        let name = name_of(inner.key());
        if (WRAPPED_ANSWER_KEYS.contains(&&*name) || name.starts_with("expected"))
            && !is_mentioned(inner.key())
        {
            return Err(unmapped_answer(
                member.key(),
                &format!("{}.{}", member.key(), inner.key()),
            ));
        }
    }
    Ok(())
}

/// Refuses a key that no template reads, if passing over it could let a wrong reply pass. `has_answers` tells whether
/// the case has `expected`, or its table a column for that. `schema` is the one that its reply must fit.
pub(super) fn refuse_if_meant(
    case: &Value,
    member: Node<'_>,
    has_answers: bool,
    schema: Option<Node<'_>>,
) -> Result<(), Invalid> {
    let key = member.key();
    let name = name_of(key);
    let absent = || {
        CaseDefinition::KEYS
            .into_iter()
            // `text` and `tag` are no slips for these.
            .filter(|known| !CaseDefinition::SHARED_KEYS.contains(known))
            .filter(|known| case.node().get(known).is_none())
    };
    let refuse = |cause: String| Err(Invalid::at(key, cause));
    let synonym = absent().find(|known| {
        matches!(
            (*known, key),
            (
                "output_schema",
                "schema" | "json_schema" | "response_format"
            ) | ("id", "case_id")
        )
    });
    let meant = words::nearest(
        key,
        absent().filter(|known| !has_answers || *known != "expected"),
    );
    if let Some(meant) = meant.or(synonym) {
        return refuse(format!(
            "unknown key '{key}', which no template uses; did you mean '{meant}'?"
        ));
    }
    let is_expectation = name == "expect"
        || name.starts_with("expected")
        || name.starts_with("expect_")
        || name.starts_with("expectation");
    let lists_it = |keyword| {
        schema
            .and_then(|schema| schema.get(keyword)?.get(key))
            .is_some()
    };
    let is_answer = ANSWER_KEYS.contains(&&*name)
        || ANSWER_PREFIXES
            .iter()
            .any(|prefix| name.starts_with(prefix))
        || ANSWER_SUFFIXES.iter().any(|suffix| name.ends_with(suffix))
        || lists_it("properties")
        || lists_it("required");
    if !has_answers && (is_answer || is_expectation) && !name.starts_with("note_") {
        return Err(unmapped_answer(key, key));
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
        || ASSERTION_PREFIXES
            .iter()
            .any(|prefix| positive.starts_with(prefix))
    {
        return refuse(format!(
            "'{key}' looks like a check, but it would not be made. Put it under 'checks', as in `checks: [{{contains: 30 days}}]`, or say it as \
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
    value.is_null()
        || value.as_str() == Some("")
        || (value.is_container() && value.child_count() == 0)
}

/// Where a setting belongs that would have no effect as a key of a case.
fn misplaced(case: &Value, member: Node<'_>) -> Option<&'static str> {
    match member.key() {
        "guard" | "repairs" => Some("it is a key of the suite"),
        "rules" | "evidence" | "claims" if is_of_a_guard(member) => {
            Some("it is a key of the suite's guard")
        }
        "tolerance" | "missing_is_null" | "min_accuracy" | "min_recall" => {
            Some("put it under 'grading'")
        }
        "method" if case.part(member).to::<Method>().is_ok() => {
            Some("did you mean 'grading_method'?")
        }
        _ => None,
    }
}

fn is_of_a_guard(value: Node<'_>) -> bool {
    let first = value.item(0).unwrap_or(value);
    ["require", "non_empty", "cited", "each"]
        .iter()
        .any(|key| first.get(key).is_some())
}
