//! What each method forgives, and what it says.

use evaluators::{Grading, Mark, diff};
use json::{PathStep, Value};
use serde_json::{Value as Plain, json};

use crate::{grade, is_right};

#[test]
fn every_failure_reason_is_locked() {
    let failures = [
        ("{}", r#""Paris""#, "paris"),
        ("{}", "42", "42\n"),
        (
            r#"{"method": "contains"}"#,
            r#"["巴黎", "法國"]"#,
            "是巴黎。",
        ),
        (r#"{"method": "regex"}"#, r#""^\\d+$""#, "4 2"),
        (r#"{"method": "number", "tolerance": 0.01}"#, "0.3", "0.32"),
        (r#"{"method": "number"}"#, "15", "It is 15"),
        ("{}", r#"{"answer": 15}"#, r#"{"answer": 16}"#),
        ("{}", r#"{"answer": 15}"#, r#"{"answer": "15"}"#),
        (
            "{}",
            r#"{"ok": true, "id": 12345678901234567890}"#,
            r#"{"ok": 1, "id": 12345678901234567891}"#,
        ),
        (
            "{}",
            r#"{"a": null, "b": [{"c": 1}]}"#,
            r#"{"b": [{"c": 2}, 3], "d": null}"#,
        ),
        ("{}", "[1]", "{}"),
        (r#"{"extract": "A: (.*)"}"#, "4", "It is 4"),
        (
            r#"{"extract": "A: (.*)", "as": "number", "tolerance": "1%"}"#,
            "400",
            "A: 405",
        ),
        (r#"{"extract": "A: (.*)"}"#, "[1]", "A: one"),
        ("{}", r#"{"$one_of": ["a", "b"]}"#, "c"),
        ("{}", r#"{"x": {"$one_of": [1, null]}}"#, r#"{"x": 2}"#),
        (
            r#"{"method": "contains"}"#,
            r#"[{"$one_of": ["a", "b"]}]"#,
            "c",
        ),
        (r#"{"method": "regex"}"#, r#"{"$one_of": ["a", "b"]}"#, "c"),
        ("{}", "[1, 2, 3]", "[2, 3]"),
        (
            r#"{"method": "json_subset"}"#,
            r#"{"a": [1]}"#,
            r#"{"a": [1, 2]}"#,
        ),
    ];
    let describe = |(grading, expected, reply)| {
        let grade = grade(grading, expected, reply);
        let others: String = grade
            .differences
            .iter()
            .skip(1)
            .map(|difference| format!("\n  and: {}", difference.against_expected()))
            .collect();
        format!(
            "{expected} against {reply:?}\n  {}{others}\n",
            grade.failure_reason().unwrap()
        )
    };
    insta::assert_snapshot!(failures.map(describe).concat());
}

#[test]
fn each_method_forgives_what_the_docs_say() {
    for (grading, expected, reply) in [
        ("{}", "42", "42"),
        ("{}", r#"{"a": 15, "b": 1}"#, r#" {"b": 1, "a": 15.0} "#),
        (
            r#"{"method": "json_exact"}"#,
            r#""{\"a\": 1}""#,
            r#"{"a": 1}"#,
        ),
        (r#"{"method": "contains"}"#, r#""Paris""#, "It is Paris."),
        (r#"{"method": "regex"}"#, r#""(?i)paris""#, "PARIS!"),
        (
            r#"{"method": "number", "tolerance": 0.01}"#,
            "0.3",
            " 0.31\n",
        ),
        (
            r#"{"method": "json_subset"}"#,
            r#"{"a": [{"b": 1}]}"#,
            r#"{"a": [{"b": 1, "c": 2}], "d": 3}"#,
        ),
        (
            r#"{"ignore": ["$..quote"]}"#,
            r#"[{"quote": "x"}, {}]"#,
            r#"[{}, {"quote": "y"}]"#,
        ),
        (
            r#"{"missing_is_null": true}"#,
            r#"{"a": null}"#,
            r#"{"b": null}"#,
        ),
    ] {
        assert_eq!(
            grade(grading, expected, reply).failure_reason(),
            None,
            "{expected} against {reply}"
        );
    }
}

#[test]
fn accuracy_is_given_for_each_expected_field() {
    let grade = grade(
        r#"{"ignore": ["$.note"]}"#,
        r#"{"id": 1, "note": 1, "lines": [{"n": 1, "p": 2}, {"n": 3, "p": 4}]}"#,
        r#"{"id": 1, "x": 0, "lines": [{"n": 1, "p": 2}, {"n": 3, "p": 5}]}"#,
    );
    assert_eq!(
        Plain::from_iter(grade.fields.iter().map(|(name, field)| (name, field.right))),
        json!({"$.id": true, "$.x": null, "$.lines": false, "$.lines[*].n": true, "$.lines[*].p": false})
    );
    assert!(matches!(grade.mark, Mark::Wrong(_)));
}

#[test]
fn an_expected_answer_that_cannot_fail_or_be_used_is_refused() {
    for (method, expected) in [
        ("contains", r#""""#),
        ("contains", "[]"),
        ("regex", r#""(""#),
        ("number", r#""many""#),
        ("exact", "{}"),
    ] {
        let grading: Grading = Value::of(&json!({"method": method})).unwrap().to().unwrap();
        assert!(
            grading.check(&Value::parse(expected).unwrap()).is_err(),
            "{method} {expected}"
        );
    }
}

fn value(random: &mut fastrand::Rng, depth: usize) -> Plain {
    match random.u8(..if depth == 0 { 2 } else { 6 }) {
        0 => Plain::Null,
        1 => json!(random.u8(..3)),
        2 | 3 => (0..random.usize(..4))
            .map(|_| value(random, depth - 1))
            .collect(),
        _ => (0..random.usize(..4))
            .map(|_| {
                (
                    ["a", "b-c", "'"][random.usize(..3)],
                    value(random, depth - 1),
                )
            })
            .collect(),
    }
}

fn apply(target: &mut Plain, steps: &[PathStep], new: Option<Plain>) {
    match (steps, target, new) {
        ([], target, new) => *target = new.unwrap(),
        ([PathStep::Key(key)], Plain::Object(members), None) => drop(members.remove(key)),
        ([PathStep::Index(index)], Plain::Array(items), None) => items.truncate(*index),
        ([PathStep::Index(index)], Plain::Array(items), Some(new)) if *index == items.len() => {
            items.push(new)
        }
        ([PathStep::Key(key), rest @ ..], target, new) => apply(&mut target[key], rest, new),
        ([PathStep::Index(index), rest @ ..], target, new) => apply(&mut target[index], rest, new),
    }
}

#[test]
fn applying_a_diff_gives_the_other_side() {
    let mut random = fastrand::Rng::with_seed(4);
    for _ in 0..5000 {
        let mut before = value(&mut random, 3);
        let after = value(&mut random, 3);
        for difference in diff(&Value::of(&before).unwrap(), &Value::of(&after).unwrap()) {
            assert_ne!(difference.before, difference.after);
            apply(
                &mut before,
                &difference.location().0,
                difference
                    .after
                    .map(|value| serde_json::Value::from(value.node())),
            );
        }
        assert_eq!(before, after);
    }
}

#[test]
fn canonically_equivalent_spellings_are_equal() {
    for (expected, reply) in [("café", "cafe\u{301}"), ("cafe\u{301}", "café")] {
        for method in ["exact", "contains", "regex"] {
            assert!(
                is_right(
                    &format!(r#"{{"method": "{method}"}}"#),
                    json!(expected),
                    reply
                ),
                "{method}"
            );
        }
        assert!(is_right(
            "{}",
            json!({expected: [expected]}),
            &json!({reply: [reply]}).to_string()
        ));
        assert!(!is_right(
            "{}",
            json!({expected: 1}),
            &json!({expected: 1, reply: 2}).to_string()
        ));
    }
    assert!(!is_right(
        r#"{"method": "contains"}"#,
        json!("cafe"),
        "cafe\u{301}"
    ));
    assert!(!is_right("{}", json!(["２"]), r#"["2"]"#));
}

#[test]
fn contains_finds_no_piece_of_another_number() {
    let contains =
        |expected: &str, reply| is_right(r#"{"method": "contains"}"#, json!(expected), reply);
    for reply in ["150", "115", "15.5", "0.15", "It is -15.", "15,000"] {
        assert!(!contains("15", reply), "{reply}");
    }
    for reply in [
        "15",
        "Not 150, but 15.",
        "$15.00",
        "10-15 days",
        "15kg",
        "共15天",
    ] {
        assert!(contains("15", reply), "{reply}");
    }
    assert!(!contains("No.5", "Room No.50") && contains("No.5", "Room No.5"));
    assert!(
        contains("refund", "refunded")
            && contains("1.5", "1.50")
            && !contains("30 days", "130 days")
    );
}

#[test]
fn what_a_model_weighed_while_reasoning_is_not_its_answer() {
    for method in [r#"{"method": "contains"}"#, r#"{"method": "regex"}"#] {
        for reply in ["<think>Paris? No.</think>Lyon", "Paris? No.</think>Lyon"] {
            assert!(
                !is_right(method, json!("Paris"), reply) && is_right(method, json!("Lyon"), reply)
            );
        }
        for unanswered in [
            "<think>Maybe Paris, or",
            "<think>Hm.</think><think>Paris?</think>Lyon",
        ] {
            assert!(!is_right(method, json!("Paris"), unanswered));
        }
        assert!(is_right(
            method,
            json!("</think>"),
            "<think>Paris? No.</think>Lyon"
        ));
    }
}
