//! Expression rules.

use guard_core::FaultKind;
use json::quote;

use crate::{check, guard, try_guard};

/// `Some(true)` if the rule holds, `Some(false)` if it does not, and `None` if it cannot be evaluated.
fn holds(requirement: &str, reply: &str) -> Option<bool> {
    let verdict = check(
        &guard(&format!(
            "rules: [{{id: rule, require: {}}}]",
            quote(requirement)
        )),
        reply,
    );
    match verdict.violations.first().and_then(|found| found.kind) {
        Some(FaultKind::UnevaluatedRule) => None,
        kind => Some(kind.is_none()),
    }
}

#[test]
fn expressions_mean_what_jinja_says() {
    let reply = r#"{"n": 3, "x": 1.5, "name": "a\"b", "tags": ["p", "q"], "none": null, "ship-to": {"city": "台北"}}"#;
    for requirement in [
        "this.n * 2 + 1 == 7 and -this.n < 0 and this.x * 2 == this.n and 7 // 2 == 3",
        "1 < this.n <= 3 and not 1 < this.n < 3",
        r#"this.name == 'a"b' and this['ship-to'].city == '台北'"#,
        "'p' in this.tags and 'z' not in this.tags and this.tags[-1] == 'q' and this.tags[:1] == ['p']",
        "this.none is none and this.none == null and this.absent is not defined and this.absent | default(2) == 2",
        "this.tags | select('eq', 'p') | list | length == 1 and reply.n is odd",
        "this.n > 5 if this.none",
        "this.n != true and {'a': 1}.a == 1 and this.n in (1, 3)",
        "near(0.1 + 0.2, 0.3) and not near(100.00, 100.01) and near(100.00, 100.01, 0.01)",
    ] {
        assert_eq!(holds(requirement, reply), Some(true), "{requirement}");
    }
}

#[test]
fn a_rule_that_cannot_be_evaluated_never_passes() {
    let reply = r#"{"total": null, "text": "9", "lines": [{"amount": 1}, {}]}"#;
    for requirement in [
        "this.absent",
        "not this.absent",
        "this.absent != 1",
        "this.total < 100",
        "this.text > 5",
        "this.lines | map(attribute='amount') | sum >= 0",
        "this.total | sum == 0",
        "near(this.text, 9)",
        "1 / 0 > 0",
        "range(100000) | map('string') | map('int') | list | length * (range(100000) | list * 100) | sum > 0",
    ] {
        assert_eq!(holds(requirement, reply), None, "{requirement}");
    }
}

#[test]
fn correct_invoices_add_up_and_a_cent_off_does_not() {
    let mut random = fastrand::Rng::with_seed(3);
    let guard = guard("rules: [{id: sum, require: 'this.total == this.lines | sum'}]");
    let money = |cents: u64| format!("{}.{:02}", cents / 100, cents % 100);
    for _ in 0..2000 {
        let cents: Vec<_> = (0..5).map(|_| random.u64(..10_000_000)).collect();
        let lines = cents
            .iter()
            .map(|line| money(*line))
            .collect::<Vec<_>>()
            .join(",");
        let passes = |total| {
            check(
                &guard,
                &format!(r#"{{"total": {}, "lines": [{lines}]}}"#, money(total)),
            )
            .passed
        };
        assert!(
            passes(cents.iter().sum()) && !passes(cents.iter().sum::<u64>() + 1),
            "{lines}"
        );
    }
}

#[test]
fn long_integers_stay_apart() {
    assert_eq!(
        holds(
            "this[0] != this[1]",
            "[12345678901234567890123, 12345678901234567890124]"
        ),
        Some(true)
    );
}

#[test]
fn a_rule_may_warn_or_forbid_repair() {
    let warned = check(
        &guard("rules: [{id: tidy, non_empty: $, on_fail: warn, message: Say more}]"),
        "[]",
    );
    assert!(warned.passed && warned.warnings[0].message == "Say more");
    let blocked = check(
        &guard("rules: [{id: a, non_empty: $}, {id: b, require: 'false', repair: false}]"),
        "[]",
    );
    assert_eq!(
        (blocked.violations.len(), blocked.repair_prompt()),
        (2, None)
    );
}

#[test]
fn every_way_to_compare_is_as_strict_as_the_operators() {
    let reply = r#"{"yes": true, "text": "3", "flags": [{"on": true}], "lines": [{"n": 1}, {}], "some": [null, 1], "all": [{"n": 2}, {"n": 1.5}]}"#;
    for (requirement, verdict) in [
        ("this.yes in [1, 2]", Some(false)),
        ("this.flags == [{'on': 1}]", Some(false)),
        (
            "this.flags == [{'on': true}] and [1.0] == [1] and 2.0 in [2] and 'yes' in this and '3' in this.text",
            Some(true),
        ),
        (
            "1 < 2 not in [3] and 'no' not in this and null in this.some",
            Some(true),
        ),
        (
            "this.all | map(attribute='n') | max == 2 and (this.all | min(attribute='n')).n == 1.5",
            Some(true),
        ),
        (
            "this.all | selectattr('n', 'gt', 1.5) | list | length == 1",
            Some(true),
        ),
        ("3 in this.text", None),
        ("this.absent not in [1]", None),
        ("1 not in this.absent", None),
        ("this.text is gt 5", None),
        ("this.absent is not none", None),
        ("this.some | select('lt', 5) | list | length == 2", None),
        (
            "this.lines | selectattr('n', '>', 5) | list | length == 0",
            None,
        ),
        ("this.some | max < 5", None),
        ("(this.lines | max(attribute='n')).n < 5", None),
    ] {
        assert_eq!(holds(requirement, reply), verdict, "{requirement}");
    }
}

#[test]
fn a_misspelled_name_in_a_filters_argument_stops_the_load() {
    for (filter, cause) in [
        ("select('od')", "unknown test 'od'"),
        ("rejectattr('n', 'equal', 1)", "unknown test 'equal'"),
        ("map('uper')", "unknown filter 'uper'"),
    ] {
        let error = try_guard(&format!(
            r#"rules: [{{id: rule, require: "this | {filter}"}}]"#
        ))
        .unwrap_err();
        assert!(error.to_string().ends_with(cause), "{error}");
    }
}
