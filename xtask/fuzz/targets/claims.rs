//! Any text, in a sentence or in a document, is judged, and each finding's span lies inside the sentence.

#![no_main]

use std::sync::LazyLock;

use guard_core::{Documents, Guard};
use json::Value;
use serde_json::json;

static GUARD: LazyLock<Guard> = LazyLock::new(|| Guard::load("insight@3").unwrap());

libfuzzer_sys::fuzz_target!(|input: &str| {
    let (text, note) = input.split_once('|').unwrap_or((input, ""));
    let daily = json!([{"date": "2026-09-21", "value": 425, "at": "17:00"}, {"date": "2026-09-22", "value": 0.42}]);
    let summary = json!({"metrics": [{"name": "sleep", "unit": "min", "daily": daily, "note": note, note: 3}]});
    let documents =
        Documents::from_iter([("summary", Value::parse(&summary.to_string()).unwrap())]);
    let evidence =
        json!([{"document": "summary", "path": "$.metrics[0].daily", "kind": "observation"}]);
    let insight = json!({"observation": text, "evidence": evidence, "interpretation": "", "uncertainty": "", "next_step": null});
    let verdict = GUARD
        .check(&*json!({"insights": [insight]}).to_string(), &documents)
        .unwrap();
    for [start, end] in verdict.warnings.iter().filter_map(|finding| finding.span) {
        assert!(start < end && end <= text.chars().count());
    }
    for bytes in claims::sentence_ranges(text) {
        assert!(text.get(bytes).is_some());
    }
});
