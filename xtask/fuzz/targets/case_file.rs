//! Any bytes, read as each kind of case file, load or are refused in a message that names the file.

#![no_main]

use std::sync::LazyLock;

use suites::suite::{Options, Overrides, Suite};

static FOLDER: LazyLock<tempfile::TempDir> = LazyLock::new(|| tempfile::tempdir().unwrap());

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for extension in ["csv", "json", "jsonl", "yaml"] {
        let file = FOLDER.path().join("cases").with_extension(extension);
        std::fs::write(&file, bytes).unwrap();
        let options = Options {
            model: Some("openai:unused".to_owned()),
            ..Options::default()
        };
        let overrides = Overrides {
            options,
            ..Overrides::default()
        };
        if let Err(error) = Suite::load(&file, &overrides) {
            assert!(
                error
                    .to_string()
                    .contains(&*FOLDER.path().to_string_lossy()),
                "{error}"
            );
        }
    }
});
