//! Signs that a log was not read as its owner meant, though each record could be read.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use guard_core::json::Node;
use guard_core::words::count;

use crate::records::{Field, FieldMap};

pub(super) struct Doubts {
    /// For each of the map's expected paths, whether some record has it.
    found: Vec<AtomicBool>,
    /// Lines of a replay file that answer a repair.
    repairs: AtomicU64,
}

impl Doubts {
    pub(super) fn new(map: &FieldMap) -> Self {
        Self { found: map.expected_paths().map(|_| AtomicBool::new(false)).collect(), repairs: AtomicU64::new(0) }
    }

    pub(super) fn see(&self, map: &FieldMap, record: Node<'_>) {
        for (path, found) in map.expected_paths().zip(&self.found) {
            if !found.load(Relaxed) && !path.select(record).is_empty() {
                found.store(true, Relaxed);
            }
        }
        let attempt = record.get("attempt").and_then(|attempt| attempt.as_number()?.as_i128());
        if attempt > Some(0) && record.get("case_id").is_some() && !map.is_mapped(Field::Reply) {
            self.repairs.fetch_add(1, Relaxed);
        }
    }

    pub(super) fn notes(&self, map: &FieldMap) -> Vec<String> {
        let absent = map.expected_paths().zip(&self.found).filter(|(_, found)| !found.load(Relaxed));
        let mut notes: Vec<_> = absent
            .map(|(path, _)| format!("No record has anything at {}, which --map names.", path.as_str()))
            .collect();
        let repairs = self.repairs.load(Relaxed);
        notes.extend((repairs > 0).then(|| {
            format!(
                "`attempt` is above 0 in {}, but each line counts as a first reply. To keep repairs as repairs, import a json export, or run the suite with --model replay:FILE.",
                count(repairs, "line")
            )
        }));
        notes
    }
}
