//! `compare`.

use std::ops::Range;

use serde_json::{Value, json};

use crate::{Done, Sandbox};

const RIGHT: &str = r#"{"answer": 1}"#;
const WRONG: &str = r#"{"answer": 2}"#;

impl Sandbox {
    /// Runs the numbered cases on these replay lines, and returns the run's id.
    fn replayed(
        &self,
        cases: Range<u32>,
        more: &str,
        lines: impl IntoIterator<Item = Value>,
    ) -> String {
        let case = |id| json!({"id": id, "input": "?", "expected": {"answer": 1}, "output_schema": {"type": "object"}});
        self.write_lines("cases.jsonl", cases.map(case))
            .write_lines("replies.jsonl", lines);
        self.write(
            "suite.yaml",
            format!("cases: cases.jsonl\nmodel: replay:replies.jsonl\n{more}"),
        );
        self.run("run suite.yaml --json").json()["run_id"]
            .as_str()
            .unwrap()
            .to_owned()
    }

    fn wrong_on(&self, cases: u32, wrong: Range<u32>, more: &str) -> String {
        self.replayed(
            0..cases,
            more,
            (0..cases).map(|id| line(id, if wrong.contains(&id) { WRONG } else { RIGHT })),
        )
    }
}

fn line(id: u32, reply: &str) -> Value {
    json!({"case_id": id.to_string(), "reply": reply})
}

fn last_line(done: &Done) -> &str {
    done.out.lines().last().unwrap()
}

#[test]
fn two_runs_are_paired_by_case_and_tested_exactly() {
    let sandbox = Sandbox::new();
    let a = sandbox.wrong_on(40, 0..11, "");
    let b = sandbox.wrong_on(40, 10..12, "");
    let found = sandbox
        .run(&format!("compare {a} {b} --json"))
        .exits(0)
        .json();
    assert_eq!(
        (&found["cases"], &found["difference"]),
        (&json!(40), &json!(0.225))
    );
    assert_eq!(
        (found["fixed"].as_array().unwrap().len(), &found["broken"]),
        (10, &json!(["11"]))
    );
    // McNemar: at most one of eleven fair coins, on either side.
    assert!((found["p_value"].as_f64().unwrap() - 2.0 * 12.0 / 2048.0).abs() < 1e-12);
    let done = sandbox
        .run(&format!("compare {a} {b} --fail-on-regression"))
        .exits(0);
    assert_eq!(
        last_line(&done),
        "B is better than A, by 22.5 points on 40 cases (p = 0.012)."
    );
}

#[test]
fn only_a_significant_regression_against_an_exported_baseline_fails() {
    let earlier = Sandbox::new();
    let sandbox = Sandbox::new();
    earlier.wrong_on(40, 0..0, "");
    sandbox.write("baseline.json", earlier.run("export latest").out);
    for (broken, status) in [(5, 0), (6, 1)] {
        sandbox.wrong_on(40, 0..broken, "");
        sandbox
            .run("compare baseline.json latest --fail-on-regression")
            .exits(status);
    }
    let done = sandbox.run("compare baseline.json latest").exits(0);
    assert_eq!(
        last_line(&done),
        "B is worse than A, by 15.0 points on 40 cases (p = 0.031)."
    );
    assert!(!done.out.contains("Note:"), "{}", done.out);
    assert_eq!(
        sandbox.run("list --json").json().as_array().unwrap().len(),
        2
    );
}

#[test]
fn two_conditions_on_two_cases_are_too_few_however_often_they_repeat() {
    let sandbox = Sandbox::new();
    sandbox.wrong_on(2, 0..0, "repeat: 3\nconditions: {one: {}, two: {}}");
    let done = sandbox.run("compare latest:one latest:two").exits(0);
    assert!(
        done.out.contains("6/6") && last_line(&done).starts_with("There are too few cases to tell"),
        "{}",
        done.out
    );
    assert!(
        sandbox
            .run("compare latest latest:two")
            .exits(2)
            .err
            .contains("choose one")
    );
    assert!(
        sandbox
            .run("compare latest:one latest:twoo")
            .exits(2)
            .err
            .contains("'two'")
    );
}

#[test]
fn many_cases_that_agree_show_no_difference() {
    let sandbox = Sandbox::new();
    sandbox.wrong_on(100, 0..9, "");
    assert!(
        last_line(&sandbox.run("compare latest latest").exits(0))
            .starts_with("No difference shows on 100 cases")
    );
}

#[test]
fn a_regression_that_repair_hides_is_stated() {
    let sandbox = Sandbox::new();
    let a = sandbox.wrong_on(10, 0..0, "");
    let mended = |id: u32| {
        [
            line(id, "Sure!"),
            json!({"case_id": id.to_string(), "attempt": 1, "reply": RIGHT}),
        ]
    };
    sandbox.replayed(0..10, "", (0..10).flat_map(mended));
    let done = sandbox
        .run(&format!("compare {a} latest --fail-on-regression"))
        .exits(0);
    assert!(
        done.out
            .contains("Note: Before any repair, B is worse than A, by 100.0 points"),
        "{}",
        done.out
    );
}

#[test]
fn whatever_makes_the_sides_unlike_is_stated() {
    let sandbox = Sandbox::new();
    let a = sandbox.wrong_on(5, 0..0, "");
    let lines = [2, 3, 4, 5]
        .map(|id| line(id, RIGHT))
        .into_iter()
        .chain([json!({"case_id": "1", "error": "down"})]);
    sandbox.replayed(1..6, "guard: {name: g, version: 2}", lines);
    sandbox.write(
        "cases.jsonl",
        sandbox
            .read("cases.jsonl")
            .replace(r#"1},"id":2"#, r#"7},"id":2"#),
    );
    sandbox.run("run suite.yaml").exits(3);
    let found = sandbox
        .run(&format!("compare {a} latest --json"))
        .exits(0)
        .json();
    assert_eq!(
        json!(
            [
                "cases",
                "only_in_a",
                "only_in_b",
                "without_reply",
                "expected_differs"
            ]
            .map(|key| &found[key])
        ),
        json!([3, ["0"], ["5"], ["1"], ["2"]])
    );
    let text = sandbox.run(&format!("compare {a} latest")).out;
    for note in [
        "Only in A",
        "Only in B",
        "B has 1 execution error",
        "another expected value",
        "The guards differ",
    ] {
        assert!(text.contains(note), "{note}: {text}");
    }
    sandbox.replayed(9..10, "", [line(9, RIGHT)]);
    assert!(
        sandbox
            .run(&format!("compare {a} latest"))
            .exits(2)
            .err
            .contains("nothing to compare")
    );
}
