//! Joins each repair in a replay file to the reply that it repairs.

use runner::{History, Purpose, Step};
use store::{CaseData, Entry, Plan};

/// One line in a replay file's form, judged.
pub(super) struct ReplayedCall {
    pub case: CaseData,
    pub condition: Option<String>,
    pub repeat: Option<u32>,
    pub step: Step,
}

/// A result that a later line may add to.
pub(super) struct OpenResult {
    case: CaseData,
    condition: Option<String>,
    repeat: Option<u32>,
    history: History,
}

impl OpenResult {
    pub(super) fn start(
        ReplayedCall {
            case,
            condition,
            repeat,
            step,
        }: ReplayedCall,
    ) -> Self {
        Self {
            case,
            condition,
            repeat,
            history: History {
                steps: vec![step],
                ..History::default()
            },
        }
    }

    /// Whether this is the next repair of this result.
    pub(super) fn goes_on_with(&self, call: &ReplayedCall) -> bool {
        (&self.case.id, &self.condition, self.repeat)
            == (&call.case.id, &call.condition, call.repeat)
            && call.step.attempt.number as usize == self.history.steps.len()
    }

    pub(super) fn add(&mut self, call: ReplayedCall) {
        self.history.repairs_allowed += 1;
        let mut step = call.step;
        step.attempt.purpose = Purpose::RepairOf(self.history.steps.len() - 1);
        self.history.steps.push(step);
    }

    pub(super) fn close(self, plan: &Plan) -> Result<Entry, store::Error> {
        Entry::logged(plan, &self.case, self.condition, self.repeat, self.history)
    }
}
