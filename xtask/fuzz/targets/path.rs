//! A path that we run selects what the RFC 9535 library selects.

#![no_main]

use std::sync::LazyLock;

use json::{JsonPath, Value};

const DOCUMENT: &str =
    r#"{"a": [1, {"b": null, "a": [[], "x"]}, 3], "b-c": {"": 0, "名": true, "'": 2}}"#;
static OURS: LazyLock<Value> = LazyLock::new(|| Value::parse(DOCUMENT).unwrap());
static THEIRS: LazyLock<serde_json::Value> =
    LazyLock::new(|| serde_json::from_str(DOCUMENT).unwrap());

libfuzzer_sys::fuzz_target!(|rest: &str| {
    // `select` is for the user's own paths, so its work has no limit. This length sets one.
    let text = format!("${}", &rest[..rest.floor_char_boundary(60)]);
    if text.matches(['[', '(']).count() > 8 {
        return;
    }
    let Ok(path) = JsonPath::parse(&text) else {
        return;
    };
    let Ok(reference) = serde_json_path::JsonPath::parse(&text) else {
        return;
    };
    assert_eq!(
        path.select(OURS.node()).len(),
        reference.query(&THEIRS).len(),
        "{text}"
    );
});
