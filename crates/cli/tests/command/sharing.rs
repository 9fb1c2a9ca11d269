//! What many cases share is held once, and every export reads back.

use itertools::Itertools;
use serde_json::{Value, json};

use crate::{Sandbox, column};

const CASES: usize = 30;

/// About 250 kB.
fn catalogue() -> Value {
    json!({"rows": (0..5000).map(|row| json!({"id": row, "name": format!("Product number {row}"), "sales": row * 7})).collect_vec()})
}

/// Each case has the catalogue, an order of its own, and a prompt that quotes both.
fn with_run() -> Sandbox {
    let sandbox = Sandbox::new();
    let case = |id| json!({"id": id, "input": "q", "documents": {"catalogue": "catalogue.json", "order": {"number": id}}});
    let reply = |id: usize| json!({"case_id": id.to_string(), "reply": json!({"cites": [{"document": "catalogue", "path": format!("$.rows[{}]", id * 200)}]}).to_string()});
    let suite = json!({
        "model": "replay:replies.jsonl", "cases": "cases.jsonl", "min_pass_rate": 0.5,
        "prompt": "Order {{ documents.order }} from {{ documents.catalogue }}. Again: {{ documents.order }}",
        "guard": {"name": "shop", "version": 1, "evidence": {"each": "$.cites[*]"}},
    });
    sandbox
        .write("catalogue.json", catalogue().to_string())
        .write("suite.json", suite.to_string());
    sandbox
        .write_lines("cases.jsonl", (0..CASES).map(case))
        .write_lines("replies.jsonl", (0..CASES).map(reply));
    sandbox.run("run suite.json").exits(0);
    sandbox
}

#[test]
fn a_document_is_stored_once_even_where_each_prompt_quotes_it() {
    let sandbox = with_run();
    sandbox.run("revalidate latest").exits(0);
    let stored = sandbox
        .path(".replyguard/runs.db")
        .metadata()
        .unwrap()
        .len() as usize;
    assert!(stored < 8 * catalogue().to_string().len(), "{stored} bytes");

    let shown = &sandbox.run("show latest 17 --json").exits(0).json()[0];
    assert_eq!(
        shown["documents"],
        json!({"catalogue": catalogue(), "order": {"number": 17}})
    );
    let prompt = format!(
        r#"Order {{"number":17}} from {}. Again: {{"number":17}}"#,
        catalogue()
    );
    assert!(shown["attempts"][0]["messages"][0]["content"] == prompt);
    let dashboard = crate::dashboard::Dashboard::of(&sandbox);
    let found = dashboard.page("/runs/latest?q=again%3A+%7B%22number%22%3A17%7D");
    assert_eq!(found.matches("<a class=\"row\"").count(), 1);
}

#[test]
fn an_export_has_a_large_document_once_and_reads_back_whole() {
    let sandbox = with_run();
    let results = sandbox.results("latest");
    let holders = results
        .iter()
        .filter(|result| !result["documents"]["catalogue"].is_null());
    assert_eq!(
        (holders.count(), &results[5]["documents"]["order"]),
        (1, &json!({"number": 5}))
    );

    let run = sandbox.run("show latest --json").json()["run_id"]
        .as_str()
        .unwrap()
        .to_owned();
    sandbox.write(
        "guard.json",
        r#"{"name": "shop", "version": 1, "evidence": {"each": "$.cites[*]"}}"#,
    );
    for file in ["all.json", "all.jsonl"] {
        sandbox.run(&format!("export {run} -o {file}")).exits(0);
        // Judged again, so each result needs the document itself.
        sandbox
            .run(&format!(
                "import {file} --guard guard.json --store {file}.db"
            ))
            .exits(0);
        let again = sandbox
            .run(&format!("export latest --format jsonl --store {file}.db"))
            .lines();
        for pointer in ["/passed", "/documents", "/document_hashes", "/attempts"] {
            assert!(
                column(&again, pointer) == column(&results, pointer),
                "{file} {pointer}"
            );
        }
    }

    sandbox.write_lines("later.jsonl", results[1..3].to_vec());
    let refusal = sandbox
        .run("import later.jsonl --guard guard.json")
        .exits(2)
        .err;
    assert!(
        refusal.contains("later.jsonl:1:1: documents.catalogue") && refusal.contains("--doc"),
        "{refusal}"
    );
    sandbox
        .run("import later.jsonl --guard guard.json --doc catalogue=catalogue.json")
        .exits(0);
    assert_eq!(
        column(&sandbox.results("latest"), "/passed"),
        json!([true, true])
    );
}

#[test]
fn neither_the_placeholder_of_a_document_nor_another_document_is_judged_by() {
    let sandbox = with_run();
    sandbox
        .write_lines("later.jsonl", sandbox.results("latest")[1..3].to_vec())
        .write("other.json", r#"{"rows": []}"#)
        .write(
            "guard.json",
            r#"{"name": "shop", "version": 1, "evidence": {"each": "$.cites[*]"}}"#,
        );
    for command in [
        "check --lines later.jsonl --map reply=actual",
        "import later.jsonl --map reply=actual",
        "import later.jsonl",
    ] {
        for documents in ["", " --doc catalogue=other.json"] {
            let done = sandbox
                .run(&format!("{command} --guard guard.json{documents}"))
                .exits(2);
            assert!(
                (done.out + &done.err).contains("that very document"),
                "{command}{documents}"
            );
        }
        let done = sandbox
            .run(&format!(
                "{command} --guard guard.json --doc catalogue=catalogue.json"
            ))
            .exits(0);
        assert!(!done.out.contains("path_not_found"), "{command}");
    }
}

#[test]
fn results_are_read_in_order_and_once_however_they_are_spread_over_ids() {
    let mut random = fastrand::Rng::with_seed(5);
    for ids in [1, 7, 900] {
        let sandbox = Sandbox::new();
        let log = (0..1300).map(|line| json!({"id": random.u32(..ids), "condition": random.choice(["b", "a"]), "input": line, "reply": line.to_string()})).collect_vec();
        sandbox
            .write_lines("log.jsonl", log)
            .write("any.json", "true");
        sandbox.run("import log.jsonl --schema any.json").exits(0);
        sandbox.run("revalidate latest").exits(0);
        let results = sandbox.results("latest");
        let lines = results
            .iter()
            .map(|result| result["input"].as_u64().unwrap());
        assert!(lines.sorted().eq(0..1300), "{ids} ids");
        assert!(
            results
                .iter()
                .all(|result| result["actual"].as_str() == Some(&result["input"].to_string()))
        );
        assert!(
            results
                .iter()
                .map(|result| &result["case_id"])
                .dedup()
                .all_unique(),
            "{ids} ids"
        );
    }
}

#[test]
fn a_json_export_is_read_wherever_its_guard_stands_and_not_at_all_if_it_is_cut_short() {
    let sandbox = Sandbox::with_examples();
    sandbox
        .run("run cases/wrong-rule.yaml -o base.json")
        .exits(0);
    let mut export: Value = serde_json::from_str(&sandbox.read("base.json")).unwrap();
    let results = export.as_object_mut().unwrap().remove("results").unwrap();
    let reordered = format!(
        "\u{feff}{{\"results\": {results:#},\r\n{}",
        &export.to_string()[1..]
    );
    let imported = sandbox
        .write("other.json", &reordered)
        .run("import other.json --json")
        .exits(0)
        .json();
    assert_eq!(imported["guard"], export["guard"]);

    sandbox
        .write("cut.json", &reordered[..reordered.len() / 2])
        .run("import cut.json --store cut.db")
        .exits(2);
    assert_eq!(sandbox.run("list --json --store cut.db").json(), json!([]));
}
