//! Bounds how many findings a verdict holds.

use crate::fault::Violation;
use crate::limits;

/// A verdict's violations or its warnings, to add to. It keeps the first few, and counts the rest.
pub(crate) struct Listing<'v> {
    listed: &'v mut Vec<Violation>,
    more: &'v mut usize,
    repair: bool,
}

impl<'v> Listing<'v> {
    #[inline]
    pub(crate) fn new(listed: &'v mut Vec<Violation>, more: &'v mut usize) -> Self {
        Self {
            listed,
            more,
            repair: true,
        }
    }

    /// For faults that the model cannot mend.
    pub(crate) fn without_repair(self) -> Self {
        Self {
            repair: false,
            ..self
        }
    }

    #[cold]
    pub(crate) fn add(&mut self, mut violation: Violation) {
        violation.repair &= self.repair;
        if self.listed.len() < limits::LISTED_VIOLATIONS {
            self.listed.push(violation);
            return;
        }
        *self.more += 1;
        // Programs match on codes, and one rule may forbid a repair. So a new kind takes the place of a repeated one.
        let has_alike = |listed: &[Violation], one: &Violation| {
            listed
                .iter()
                .rev()
                .any(|other| other.code == one.code && other.repair == one.repair)
        };
        if has_alike(self.listed, &violation) {
            return;
        }
        let repeated =
            (1..self.listed.len()).rfind(|&at| has_alike(&self.listed[..at], &self.listed[at]));
        if let Some(position) = repeated.or((!violation.repair).then_some(self.listed.len() - 1)) {
            self.listed.remove(position);
            self.listed.push(violation);
        }
    }

    pub(crate) fn extend(&mut self, violations: impl IntoIterator<Item = Violation>) {
        for violation in violations {
            self.add(violation);
        }
    }

    pub(crate) fn count_more(&mut self, count: usize) {
        *self.more += count;
    }
}
