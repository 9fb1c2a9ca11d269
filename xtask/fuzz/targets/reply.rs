//! Any text gets a verdict, and one that passes is JSON to serde_json as well.

#![no_main]

use std::sync::LazyLock;

use guard_core::{Documents, Guard};
use json::files::Folder;

static GUARDS: LazyLock<[Guard; 2]> = LazyLock::new(|| {
    [false, true].map(|unwrap| {
        let definition = json::ObjectBuilder::new()
            .with("name", "any")
            .with("version", 1)
            .with("unwrap", unwrap)
            .build()
            .unwrap();
        Guard::from_definition(&definition, &Folder::Nowhere).unwrap()
    })
});

libfuzzer_sys::fuzz_target!(|reply: &str| {
    let [strict, _] = GUARDS.each_ref().map(|guard| {
        let verdict = guard.check(reply, &Documents::new()).unwrap();
        assert_eq!(verdict.passed, verdict.repair_prompt().is_none());
        serde_json::to_string(&verdict).unwrap();
        verdict
    });
    assert!(!strict.passed || serde_json::from_str::<serde::de::IgnoredAny>(reply).is_ok());
    Guard::read_leniently(reply);
});
