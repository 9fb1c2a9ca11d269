//! Near misses, classes, minimums, slices, and the gate on fields.

use itertools::Itertools;
use serde_json::{Value, json};

use crate::{Sandbox, column};

impl Sandbox {
    /// A replay file with one reply for each case, whose ids count from 0.
    fn write_replies(&self, name: &str, replies: impl IntoIterator<Item = Value>) -> &Self {
        let line = |(id, reply): (usize, Value)| json!({"case_id": id.to_string(), "reply": reply.to_string()});
        self.write_lines(name, replies.into_iter().enumerate().map(line))
    }

    fn write_answers(&self, answers: impl IntoIterator<Item = Value>) -> &Self {
        let case = |(id, answer): (usize, Value)| json!({"id": id, "input": id, "expected": answer, "tags": [(["even", "odd"][id % 2])]});
        self.write_lines("cases.jsonl", answers.into_iter().enumerate().map(case))
    }
}

const TWO_MODELS: &str =
    "cases: cases.jsonl\nmodels: [replay:a, replay:b]\nmin_pass_rate: 0\nrepairs: 0\n";

#[test]
fn a_swapped_day_and_month_is_no_near_miss() {
    let sandbox = Sandbox::new();
    let day = |id: usize| id % 6 + 7;
    let right = |id| json!({"date": format!("2018-05-{:02}", day(id))});
    let swapped = |id| json!({"date": format!("2018-{:02}-05", day(id))});
    let answer = |id| json!({"date": format!("{}/05/2018", day(id))});
    sandbox
        .write_answers((0..40).map(answer))
        .write("s.yaml", TWO_MODELS);
    sandbox.write_replies(
        "a",
        (0..40).map(|id| if id < 25 { right(id) } else { swapped(id) }),
    );
    sandbox.write_replies(
        "b",
        (0..40).map(|id| {
            if id < 25 {
                answer(id)
            } else {
                json!({"date": "none"})
            }
        }),
    );
    let printed = sandbox.run("run s.yaml").exits(0).out;
    assert!(
        printed.contains("25 of 55 wrong answers differ only in form")
            && printed.contains("order: dmy"),
        "{printed}"
    );
    let compared = sandbox
        .run("compare latest:replay:a latest:replay:b --json")
        .json();
    assert_eq!(compared["with_near_misses"]["p_value"], 1.0, "{compared}");

    // With as many for each order, nothing shows which are right.
    sandbox.write_replies(
        "a",
        (0..40).map(|id| if id < 20 { right(id) } else { swapped(id) }),
    );
    let printed = sandbox.run("run s.yaml").exits(0).out;
    assert!(!printed.contains("only in form"), "{printed}");
}

#[test]
fn near_misses_are_named_can_turn_a_comparison_and_pass_under_what_is_printed() {
    let sandbox = Sandbox::new();
    let answer =
        |id: usize| json!({"date": format!("{}/05/2018", id % 28 + 1), "sum paid": "14.90"});
    sandbox
        .write_answers((0..40).map(answer))
        .write("s.yaml", TWO_MODELS);
    sandbox.write_replies(
        "a",
        (0..40).map(|id| if id < 20 { answer(id) } else { answer(id + 1) }),
    );
    sandbox.write_replies(
        "b",
        (0..40).map(|id| json!({"date": format!("2018-05-{:02}", id % 28 + 1), "sum paid": 14.9})),
    );
    let printed = sandbox.run("run s.yaml").exits(0).out;
    assert!(
        printed.contains("40 of 60 wrong answers differ only in form")
            && printed.contains("40 × $.date differs"),
        "{printed}"
    );
    let conclusion = sandbox
        .run("compare latest:replay:a latest:replay:b --json")
        .json()["conclusion"]
        .to_string();
    assert!(
        conclusion.starts_with("\"B is worse")
            && conclusion.contains("changes the verdict: B is better"),
        "{conclusion}"
    );

    let pasted = printed
        .lines()
        .skip_while(|line| *line != "  fields:")
        .take(3)
        .join("\n");
    sandbox.write("s.yaml", format!("{TWO_MODELS}grading:\n{pasted}"));
    let regraded = sandbox
        .run("revalidate latest --suite s.yaml --json")
        .exits(0)
        .json();
    assert_eq!(
        column(
            regraded["conditions"].as_array().unwrap(),
            "/after_repair/passed"
        ),
        json!([20, 40])
    );
}

#[test]
fn a_class_that_is_never_found_fails_its_minimum_and_so_does_a_field_that_blocked_replies_lack() {
    let sandbox = Sandbox::new();
    sandbox
        .write_answers((0..25).map(|id| json!({"label": if id < 2 { "fraud" } else { "other" }})));
    sandbox.write_replies("a", (0..25).map(|_| json!({"label": "other"})));
    sandbox.write_replies(
        "b",
        (0..25).map(|id| {
            if id < 5 {
                json!({"label": if id < 2 { "fraud" } else { "other" }})
            } else {
                json!(1)
            }
        }),
    );
    let run = |options: &str, flags: &str| {
        let suite = format!(
            "{TWO_MODELS}guard: {{name: g, version: 1, schema: {{type: object}}}}\ngrading: {{fields: {{$.label: {options}}}}}"
        );
        sandbox
            .write("s.yaml", suite)
            .run(&format!("run s.yaml {flags}"))
    };
    let figures = &run("{as: class}", "--json").exits(0).json()["conditions"][0];
    assert_eq!(
        figures["classes"]["$.label"]["macro_f1"],
        json!(46.0 / 48.0 / 2.0)
    );
    assert_eq!(
        figures["classes"]["$.label"]["confusion"][1],
        json!({"expected": "fraud", "given": "other", "count": 2})
    );
    let failed = run(
        "{as: class, min_recall: 0.8}",
        "--condition replay:a -o r.xml",
    )
    .exits(1)
    .out;
    assert!(
        failed.ends_with("Failed: $.label at 0/2 for 'fraud' is under min_recall, which is 80%.\n"),
        "{failed}"
    );
    assert!(
        sandbox
            .read("r.xml")
            .contains(r#"<testcase name="min_recall of $.label" classname="replay:a"><failure"#)
    );
    run("{min_accuracy: 0.9}", "--condition replay:a").exits(0);
    assert!(
        run("{min_accuracy: 0.9}", "--condition replay:b")
            .exits(1)
            .out
            .contains("5/25 is under min_accuracy")
    );
    sandbox.run("revalidate latest").exits(1);
}

/// Every case fails on both sides, and in B `total` is wrong too in 40 of 100.
fn with_a_fallen_field() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write_answers((0..100).map(|_| json!({"name": "Secret Ltd", "total": 5, "a|@b": 1})));
    sandbox.write_replies(
        "a",
        (0..100).map(|_| json!({"name": "x", "total": 5, "a|@b": 1})),
    );
    sandbox.write_replies("b", (0..100).map(|id| json!({"name": "x", "total": if id < 40 { 6 } else { 5 }, "a|@b": u8::from(id > 0)})));
    sandbox
        .write("s.yaml", TWO_MODELS)
        .run("run s.yaml")
        .exits(0);
    sandbox
}

#[test]
fn a_field_that_falls_on_cases_that_failed_already_is_a_regression() {
    let sandbox = with_a_fallen_field();
    let compared = sandbox
        .run("compare latest:replay:a latest:replay:b --fail-on-regression --json -o r.md")
        .exits(1)
        .json();
    let metrics = compared["metrics"].as_array().unwrap();
    assert_eq!(
        column(metrics, "/name"),
        json!(["score", "$['a|@b']", "$.name", "$.total"])
    );
    assert_eq!(
        column(metrics, "/regression"),
        json!([true, false, false, true])
    );
    assert_eq!(
        json!([compared["difference"], metrics[3]["a"], metrics[3]["b"]]),
        json!([0.0, 1.0, 0.6])
    );
    let id = compared["a"]["name"].as_str().unwrap()[..10].to_owned();
    insta::assert_snapshot!(sandbox.read("r.md").replace(&id, "RUN"));
    sandbox
        .run("compare latest:replay:b latest:replay:a --fail-on-regression")
        .exits(0);
}

#[test]
fn a_baseline_compares_as_its_run_does_and_holds_none_of_its_words() {
    let sandbox = with_a_fallen_field();
    sandbox
        .run("export latest --format baseline -o base.json")
        .exits(0);
    assert!(!sandbox.read("base.json").contains("Secret"));
    let [of_file, of_run] = ["base.json", "latest"].map(|a| {
        sandbox
            .run(&format!("compare {a}:replay:a latest:replay:b --json"))
            .json()
    });
    for pointer in [
        "/metrics",
        "/conclusion",
        "/notes",
        "/cases",
        "/a/after_repair",
        "/a/field_accuracy",
        "/a/spend",
    ] {
        assert_eq!(
            of_file.pointer(pointer).unwrap(),
            of_run.pointer(pointer).unwrap(),
            "{pointer}"
        );
    }
    assert!(
        sandbox
            .run("import base.json")
            .exits(2)
            .err
            .contains("holds no replies")
    );
    let shorter = sandbox
        .read("base.json")
        .lines()
        .filter(|line| !line.contains(r#""case_id":"7""#))
        .join("\n");
    sandbox
        .write("base.json", shorter)
        .run("compare base.json latest")
        .exits(2);
}

#[test]
fn a_drop_or_a_broken_case_can_be_limited_whatever_p_is() {
    let sandbox = Sandbox::new();
    sandbox
        .write_answers((0..20).map(|_| json!([1])))
        .write("s.yaml", TWO_MODELS);
    sandbox.write_replies("a", (0..20).map(|id| json!([u8::from(id != 0)])));
    sandbox.write_replies(
        "b",
        (0..20).map(|id| json!([u8::from(!(1..=3).contains(&id))])),
    );
    sandbox.run("run s.yaml").exits(0);
    for (flag, status) in [
        ("--fail-on-regression", 0),
        ("--max-drop 10", 0),
        ("--max-drop 9.9", 1),
        ("--max-broken 3", 0),
        ("--max-broken 2", 1),
        ("--max-drop 200", 2),
    ] {
        sandbox
            .run(&format!("compare latest:replay:a latest:replay:b {flag}"))
            .exits(status);
    }

    let run = sandbox.run("show latest --json").json()["run_id"]
        .as_str()
        .unwrap()
        .to_owned();
    for (flags, ids) in [
        (
            format!("--failed-in {run} --condition replay:a"),
            json!(["0"]),
        ),
        (
            format!("--failed-in {run}:replay:b --condition replay:a"),
            json!(["1", "2", "3"]),
        ),
        (
            format!("--failed-in {run} --tag even"),
            json!(["0", "0", "2", "2"]),
        ),
    ] {
        sandbox.run(&format!("run s.yaml {flags}")).exits(0);
        assert_eq!(
            column(&sandbox.results("latest"), "/case_id"),
            ids,
            "{flags}"
        );
    }
    sandbox
        .run(&format!("compare {run} latest --max-broken 0"))
        .exits(3);
    assert!(
        sandbox
            .run("run s.yaml --tag evne")
            .exits(2)
            .err
            .contains("did you mean 'even'")
    );
}

#[test]
fn more_than_two_conditions_are_ranked_and_repeats_are_counted_by_case() {
    let sandbox = Sandbox::new();
    sandbox.write_answers((0..4).map(|_| json!([1])));
    sandbox.write_replies("a", (0..4).map(|id| json!([id % 2])));
    let line = |(id, repeat): (u8, u8)| json!({"case_id": id.to_string(), "repeat": repeat, "reply": format!("[{}]", u8::from(id >= repeat))});
    sandbox.write_lines("b", (0..4).cartesian_product(1..=2).map(line));
    let suite =
        format!("{TWO_MODELS}repeat: 2\nconditions: {{plain: {{}}, terse: {{system: Be brief.}}}}");
    let printed = sandbox
        .write("s.yaml", suite)
        .run("run s.yaml")
        .exits(0)
        .out;
    let ranks = printed
        .lines()
        .skip_while(|line| !line.starts_with("  #"))
        .skip(1)
        .take(4);
    let ranks = ranks
        .map(|line| line.split_whitespace().take(3).join(" "))
        .collect_vec();
    assert_eq!(
        ranks,
        [
            "1 plain/replay:b 5/8",
            "1 terse/replay:b 5/8",
            "3 plain/replay:a 4/8",
            "3 terse/replay:a 4/8"
        ]
    );
    assert!(!printed.contains("passed after repair"));
    let figures = sandbox
        .run("show latest:plain/replay:b --json")
        .exits(0)
        .json();
    assert_eq!(
        json!([
            figures["pass_every_time"]["passed"],
            figures["pass_at_least_once"]["passed"],
            figures["tags"]["odd"]["passed"]
        ]),
        json!([2, 3, 3])
    );
}

#[test]
fn ids_from_content_outlast_sorting_and_corrected_answers() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "s.yaml",
        "cases: [a.csv, b.jsonl]\nmodel: openai:m\ncolumns: {expected: ideal}",
    );
    let ids = |table: &str| {
        sandbox
            .write("a.csv", table)
            .write("b.jsonl", r#"{"input": "two", "ideal": 2}"#);
        let requests = sandbox.run("run s.yaml --dry-run --json").exits(0).json();
        requests
            .as_array()
            .unwrap()
            .iter()
            .map(|request| request["case_id"].as_str().unwrap().to_owned())
            .collect_vec()
    };
    let before = ids("Input,Ideal\none,1\ntwo,2");
    assert_eq!(before[2], format!("{}-2", before[1]));
    assert_eq!(
        ids("Cases\nideal,input\n22,two\n1,one")[..2],
        [before[1].clone(), before[0].clone()]
    );
}

#[test]
fn a_template_may_still_have_variables_called_tags_and_texts() {
    let sandbox = Sandbox::new();
    let suite = "model: openai:m\nprompt: '{{ tags }} {{ texts }} {{ text }}'\ncases: [{id: a, tags: {x: 1}, texts: [p], text: t, expected: y}]";
    let printed = sandbox
        .write("s.yaml", suite)
        .run("run s.yaml --dry-run")
        .exits(0)
        .out;
    assert!(printed.contains(r#"{"x":1} ["p"] t"#), "{printed}");
}

#[test]
fn a_field_that_replies_invent_counts_against_its_minimum() {
    let sandbox = Sandbox::new();
    sandbox.write_answers((0..4).map(|id| if id == 0 { json!({"d": 1}) } else { json!({}) }));
    sandbox.write_replies("a", (0..4).map(|_| json!({"d": 1})));
    let suite = "cases: cases.jsonl\nmodel: replay:a\nmin_pass_rate: 0\ngrading: {fields: {$.d: {min_accuracy: 0.5}}}";
    assert!(
        sandbox
            .write("s.yaml", suite)
            .run("run s.yaml")
            .exits(1)
            .out
            .contains("$.d at 1/4 is under")
    );
}
