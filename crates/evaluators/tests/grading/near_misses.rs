//! Which wrong answers differ only in form.

use serde_json::json;

use crate::grade;

#[test]
fn a_near_miss_names_the_entries_under_which_it_passes() {
    for (yaml, expected, reply, entries) in [
        (
            "{}",
            json!({"d": "10 MAY 2018", "c": "FY EAGLE", "t": "14.90"}),
            json!({"d": "2018-05-10", "c": "FY Eagle", "t": 14.9}),
            json!({"$.d": {"as": "date"}, "$.c": {"as": "text"}, "$.t": {"as": "number"}}),
        ),
        (
            "{}",
            json!({"d": "25/12/2018"}),
            json!({"d": "2018-12-25"}),
            json!({"$.d": {"as": "date", "order": "dmy"}}),
        ),
        (
            "{}",
            json!({"t": "14,90"}),
            json!({"t": 14.9}),
            json!({"$.t": {"as": "number", "decimal": ","}}),
        ),
        (
            "{}",
            json!({"p": ["Ana", "Ben"]}),
            json!({"p": ["Ben", "Ana"]}),
            json!({"$.p": {"unordered": true}}),
        ),
        (
            "{}",
            json!([{"n": "a", "q": 1}, {"n": "b", "q": 2}]),
            json!([{"n": "B", "q": 2}, {"n": "A", "q": 1}]),
            json!({"$": {"unordered": true}, "$[*].n": {"as": "text"}}),
        ),
        (
            "{}",
            json!(["a", "b"]),
            json!(["A", "B"]),
            json!({"$[*]": {"as": "text"}}),
        ),
        (
            "fields: {$.t: {tolerance: 0.5, min_accuracy: 1}}",
            json!({"t": 5}),
            json!({"t": "$5"}),
            json!({"$.t": {"as": "number", "tolerance": 0.5, "min_accuracy": 1.0}}),
        ),
        (
            "{}",
            json!(["Fig", "Kiwi"]),
            json!(["kiwi", "fig"]),
            json!({"$": {"unordered": true}, "$[*]": {"as": "text"}}),
        ),
    ] {
        let missed = grade(yaml, &expected.to_string(), &reply.to_string());
        assert_eq!(json!(missed.forgiven_by), entries, "{expected} {reply}");
        let pasted = json!({"fields": missed.forgiven_by}).to_string();
        assert_eq!(
            grade(&pasted, &expected.to_string(), &reply.to_string()).failure_reason(),
            None
        );
    }
    assert_eq!(
        json!(grade("{}", r#""Paris""#, "paris.\n").forgiven_by),
        json!({"$": {"as": "text"}})
    );
    assert_eq!(
        json!(grade("method: number", "3000", "3,000").forgiven_by),
        json!({"$": {"as": "number"}})
    );
}

#[test]
fn a_wrong_value_is_no_near_miss() {
    for (yaml, expected, reply) in [
        (
            "{}",
            json!({"c": "ACME", "t": 14.9}),
            json!({"c": "Acme", "t": 14.8}),
        ),
        ("{}", json!({"c": "ACME"}), json!({"c": "Acme", "extra": 1})),
        ("{}", json!({"t": "(5)"}), json!({"t": "5"})),
        ("{}", json!({"t": null}), json!({"t": ""})),
        ("{}", json!({"d": "05/10/2018"}), json!({"d": "10/05/2018"})),
        ("{}", json!([1, 2, 2]), json!([2, 1, 1])),
        ("{}", json!(["USD 5"]), json!(["JPY 5"])),
        (
            "fields: {$.c: {as: class}}",
            json!({"c": "a"}),
            json!({"c": "A"}),
        ),
    ] {
        let grade = grade(yaml, &expected.to_string(), &reply.to_string());
        assert!(
            grade.failure_reason().is_some() && grade.forgiven_by.is_empty(),
            "{expected} {reply}"
        );
    }
}
