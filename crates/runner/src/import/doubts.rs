//! Signs that a log was not read as its owner meant, though each record could be read.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use crate::records::FieldMap;
use guard_core::json::Node;

pub(super) struct Doubts {
    /// For each of the map's expected paths, whether some record has it.
    found: Vec<AtomicBool>,
    /// Whether a record says that it is of an incomplete run.
    incomplete: AtomicBool,
}

impl Doubts {
    pub(super) fn new(map: &FieldMap) -> Self {
        Self {
            found: map.expected_paths().map(|_| AtomicBool::new(false)).collect(),
            incomplete: AtomicBool::new(false),
        }
    }

    pub(super) fn see(&self, map: &FieldMap, record: Node<'_>) {
        for (path, found) in map.expected_paths().zip(&self.found) {
            if !found.load(Relaxed) && !path.select(record).is_empty() {
                found.store(true, Relaxed);
            }
        }
        if record.get("run_incomplete").and_then(Node::as_bool) == Some(true) {
            self.incomplete.store(true, Relaxed);
        }
    }

    pub(super) fn is_of_incomplete_run(&self) -> bool {
        self.incomplete.load(Relaxed)
    }

    pub(super) fn notes(&self, map: &FieldMap) -> Vec<String> {
        let absent = map.expected_paths().zip(&self.found).filter(|(_, found)| !found.load(Relaxed));
        absent.map(|(path, _)| format!("No record has anything at {}, which --map names.", path.as_str())).collect()
    }
}
