//! Signs that a log was not read as its owner meant, though each record could be read.

use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use json::Node;

use super::{Field, FieldMap};

/// Keys under which a log is likely to hold the right answer.
const ANSWER_KEYS: [&str; 6] = [
    "expected",
    "expected_output",
    "ideal",
    "target",
    "ground_truth",
    "correct_answer",
];

pub(crate) struct Doubts {
    /// For each of the map's paths, whether some record has it.
    found: Vec<AtomicBool>,
    /// A key that looks like the answer, in a record that has none otherwise.
    answer_key: OnceLock<&'static str>,
    /// Whether a record says that it is of an incomplete run.
    incomplete: AtomicBool,
}

impl Doubts {
    pub(crate) fn new(map: &FieldMap) -> Self {
        let found = map.paths().map(|_| AtomicBool::new(false)).collect();
        Self {
            found,
            answer_key: OnceLock::new(),
            incomplete: AtomicBool::new(false),
        }
    }

    pub(crate) fn see_paths(&self, map: &FieldMap, record: Node<'_>) {
        for (path, found) in map.paths().zip(&self.found) {
            if !found.load(Relaxed) && !path.select(record).is_empty() {
                found.store(true, Relaxed);
            }
        }
    }

    /// For a record that is to be graded and stored.
    pub(crate) fn see(&self, map: &FieldMap, record: Node<'_>) {
        self.see_paths(map, record);
        if record.get("run_incomplete").and_then(Node::as_bool) == Some(true) {
            self.incomplete.store(true, Relaxed);
        }
        if !map.is_mapped(Field::Expected) && map.get(Field::Expected, record).is_none() {
            let has = |key: &&str| record.get(key).is_some_and(|answer| !answer.is_null());
            if let Some(key) = ANSWER_KEYS.into_iter().find(has) {
                self.answer_key.get_or_init(|| key);
            }
        }
    }

    pub(crate) fn is_of_incomplete_run(&self) -> bool {
        self.incomplete.load(Relaxed)
    }

    pub(crate) fn notes(&self, map: &FieldMap) -> Vec<String> {
        let mut notes = Vec::new();
        for (path, found) in map.paths().zip(&self.found) {
            if !found.load(Relaxed) {
                notes.push(format!(
                    "No record has anything at {}, which --map names.",
                    path.as_str()
                ));
            }
        }
        if let Some(key) = self.answer_key.get() {
            notes.push(format!(
                "The records' key '{key}' was not read. To grade by it, pass --map expected={key}."
            ));
        }
        notes
    }
}
