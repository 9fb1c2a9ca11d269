//! What a gate lets through, and what a figure leaves out.

use serde_json::{Value, json};

use crate::mock::{Answer, Mock};
use crate::{Sandbox, column};

/// Runs 100 cases under each condition, of which the first so many pass, and exports the run.
fn run_with_rates(sandbox: &Sandbox, export: &str, rates: &[(&str, usize)]) {
    let cases: Vec<_> = (0..100)
        .map(|id| json!({"id": id, "input": "x", "expected": "ok"}))
        .collect();
    let conditions: Value = rates.iter().map(|(name, _)| (*name, json!({}))).collect();
    let line = |name: &str, id: usize, passes: bool| json!({"case_id": id.to_string(), "condition": name, "reply": if passes { "ok" } else { "no" }});
    sandbox.write_lines(
        "r.jsonl",
        rates
            .iter()
            .flat_map(|(name, rate)| (0..100).map(move |id| line(name, id, id < *rate))),
    );
    let suite = json!({"cases": cases, "conditions": conditions, "model": "replay:r.jsonl", "min_pass_rate": 0});
    sandbox
        .write("s.json", suite.to_string())
        .run(&format!("run s.json -o {export}"))
        .exits(0);
}

#[test]
fn the_gate_pairs_conditions_by_name_and_fails_if_any_is_worse() {
    let sandbox = Sandbox::new();
    run_with_rates(&sandbox, "a.json", &[("prod", 90), ("trial", 60)]);
    run_with_rates(&sandbox, "swapped.json", &[("trial", 90), ("prod", 60)]);
    run_with_rates(
        &sandbox,
        "better.json",
        &[("trial", 90), ("prod", 90), ("new", 0)],
    );
    run_with_rates(&sandbox, "alone.json", &[("prod", 60)]);
    let found = sandbox
        .run("compare a.json swapped.json --fail-on-regression --json")
        .exits(1)
        .json();
    assert_eq!(
        column(found["conditions"].as_array().unwrap(), "/regression"),
        json!([true, false])
    );
    assert_eq!(
        (
            &found["difference"],
            found["broken"].as_array().unwrap().len()
        ),
        (&json!(0.0), 30)
    );
    assert!(
        found["conclusion"]
            .as_str()
            .unwrap()
            .starts_with("Under 'prod', B is worse than A, by 30.0 points")
    );
    assert!(
        sandbox
            .run("compare a.json better.json --fail-on-regression")
            .exits(0)
            .out
            .contains("Conditions only in B")
    );
    sandbox
        .run("compare a.json alone.json --fail-on-regression")
        .exits(1);
}

#[test]
fn what_is_made_from_an_incomplete_run_is_incomplete_and_passes_no_gate() {
    let sandbox = Sandbox::new();
    run_with_rates(&sandbox, "whole.json", &[("prod", 100)]);
    for answered in [2, 0] {
        sandbox.write_lines(
            "r.jsonl",
            (0..answered)
                .chain([999])
                .map(|id| json!({"case_id": id.to_string(), "reply": "ok"})),
        );
        sandbox
            .run("run s.json -o part.json -o part.jsonl")
            .exits(3);
        sandbox.run("revalidate latest").exits(3);
        for side in ["latest", "part.json", "part.jsonl"] {
            assert!(
                sandbox
                    .run(&format!("compare whole.json {side} --fail-on-regression"))
                    .exits(3)
                    .err
                    .contains("is incomplete")
            );
            sandbox
                .run(&format!("compare {side} whole.json --fail-on-regression"))
                .exits(3);
        }
        sandbox
            .run("export latest --format replay -o part.replay")
            .exits(0);
        for export in ["part.json", "part.jsonl", "part.replay"] {
            assert_eq!(
                sandbox
                    .run(&format!("import {export} --json"))
                    .exits(3)
                    .json()["status"],
                "incomplete"
            );
            assert!(
                sandbox
                    .run("revalidate latest")
                    .exits(3)
                    .out
                    .contains("a run that was incomplete")
            );
        }
    }
}

#[test]
fn a_cache_hit_keeps_its_latency_and_is_no_saving() {
    let sandbox = Sandbox::new();
    let mock = Mock::start(|_| Answer::reply(r#"{"answer": 0}"#).after(60));
    sandbox
        .echo_suite(&mock, 1, "price: {input: 1, output: 1}")
        .run("run suite.yaml -o paid.json")
        .exits(0);
    let paid = sandbox.results("latest")[0]["attempts"][0]["latency_ms"].clone();
    let summary = sandbox.run("run suite.yaml --cache --json").exits(0).json();
    assert_eq!(
        (
            mock.seen().len(),
            &summary["conditions"][0]["latency_ms"]["median"]
        ),
        (1, &paid)
    );
    assert!(paid.as_u64() >= Some(60));
    let table = sandbox.run("compare paid.json latest").exits(0).out;
    assert_eq!(
        table.matches("not compared: 1 cache hit").count(),
        2,
        "{table}"
    );
}

#[cfg(unix)]
#[test]
fn an_agent_is_never_answered_from_the_cache() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "s.yaml",
        "{model: 'exec:cat answer.json', cases: [{id: a, input: x, expected: ok}]}",
    );
    sandbox
        .write("answer.json", r#"{"reply": "ok"}"#)
        .run("run s.yaml --cache")
        .exits(0);
    let done = sandbox
        .write("answer.json", r#"{"reply": "broken"}"#)
        .run("run s.yaml --cache")
        .exits(1);
    assert!(done.err.contains("does not serve an agent"), "{}", done.err);
}

#[test]
fn a_list_that_is_cut_says_how_many_more_there_are() {
    let sandbox = Sandbox::new();
    let wrong = |number: usize| json!({"reply": "{}", "expected": {format!("field{number}"): 1}, "task_type": number});
    let blocked = json!({"reply": "oops", "expected": {"a": 1}});
    sandbox.write_lines("l.jsonl", (0..60).map(wrong).chain([blocked]));
    let text = sandbox.run("import l.jsonl").exits(0).out;
    // 61 reasons and 60 fields at fault, five of each shown; 60 expected fields and 60 labels, eight of each shown.
    for (words, times) in [
        ("and 56 more", 1),
        ("and 55 more", 1),
        // The fields come twice: by accuracy, and by precision and recall.
        ("and 52 more", 3),
        ("leaves out 1 reply", 1),
    ] {
        assert_eq!(text.matches(words).count(), times, "{words}\n{text}");
    }
    let page = sandbox.run("export latest --format html").exits(0).out;
    for words in [
        "And 55 more.",
        "And 54 more.",
        "And 48 more.",
        "leaves out 1 reply",
    ] {
        assert!(page.contains(words), "{words}");
    }
}

#[test]
fn an_edited_rubric_does_not_reuse_its_labels() {
    let sandbox = Sandbox::new();
    let mock = Mock::start(|_| Answer::reply(r#"{"reason": "Plain.", "label": "ok"}"#));
    sandbox
        .write_lines("l.jsonl", [json!({"reply": "It rained."})])
        .run("import l.jsonl")
        .exits(0);
    let review = |meaning: &str, flags: &str| {
        sandbox.write(
            "rubric.yaml",
            format!("{{name: tone, labels: {{rude: {meaning}}}}}"),
        );
        crate::Done::of(
            sandbox
                .command(&format!(
                    "review latest --rubric rubric.yaml --json {flags}"
                ))
                .env("OPENAI_BASE_URL", &mock.url),
        )
    };
    review("It insults.", "--model openai:m -o sheet.csv").exits(0);
    review("It insults.", "--model openai:m").exits(0);
    assert_eq!(mock.seen().len(), 1);
    let edited = review("It is curt.", "-j 1").exits(0).json();
    assert_eq!(
        (&edited["reviewers"], &edited["outdated_labels"]),
        (&json!({}), &json!(1))
    );
    review("It is curt.", "--model openai:m").exits(0);
    assert_eq!(mock.seen().len(), 2);

    sandbox.write(
        "sheet.csv",
        sandbox
            .read("sheet.csv")
            .replacen(r#"rained.","""#, r#"rained.","ok""#, 1),
    );
    assert!(
        review("It is curt.", "--labels sheet.csv --by me")
            .exits(2)
            .err
            .contains("was labelled under the rubric")
    );
    assert_eq!(
        review("It insults.", "--labels sheet.csv --by me")
            .exits(0)
            .json()["reviewers"]["labelled by me"]["read"],
        1
    );
}

#[test]
fn an_import_that_skipped_records_passes_no_gate() {
    let sandbox = Sandbox::new();
    sandbox
        .write(
            "l.jsonl",
            "{\"reply\": \"a\", \"expected\": \"a\"}\n{oops\n",
        )
        .run("import l.jsonl")
        .exits(2);
    assert!(
        sandbox
            .run("compare latest latest --fail-on-regression")
            .exits(3)
            .err
            .contains("1 unreadable record")
    );
}

#[test]
fn failed_in_takes_the_cases_that_a_run_never_came_to() {
    let answer = |seen: &crate::mock::Seen| {
        if seen.prompt() == "0" {
            crate::mock::echo(seen)
        } else {
            Answer::error(401, "no")
        }
    };
    let sandbox = Sandbox::new();
    let mock = Mock::start(answer);
    sandbox
        .echo_suite(&mock, 6, "")
        .run("run suite.yaml -j 1")
        .exits(3);
    let requests = sandbox
        .run("run suite.yaml --failed-in latest --dry-run --json")
        .exits(0)
        .json();
    assert_eq!(
        column(requests.as_array().unwrap(), "/case_id"),
        json!(["1", "2", "3", "4", "5"])
    );
}
