//! The loop's one piece of state. What is due is derived from the attempts alone, so a resumed run goes on exactly where a
//! broken one stopped.

use guard_core::GuardrailResult;

use crate::attempt::Purpose;
use crate::judgement::{CheckResult, Judgement};
use crate::step::Step;

/// Every attempt at one case, under one condition, in one round.
#[derive(Debug, Clone, Default)]
pub struct History {
    /// In the order of the calls. A failed call stays, and the call that replaces it follows.
    pub steps: Vec<Step>,
    /// How many times a blocked reply may be repaired.
    pub repairs_allowed: u32,
    /// How many times the model may go on from its tools' results.
    pub tool_rounds_allowed: u32,
    /// Set when a repair is due but must not be made: the replay has no line for it, or the reply was judged afterwards.
    pub repair_not_tried: bool,
}

/// What has to happen next. A `step` is a position in [`History::steps`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs, reason = "the fields are positions")]
pub enum Due {
    /// A call to the model.
    Call(Purpose),
    /// The result of one of a step's tool calls.
    Tool { step: usize, call: usize },
    /// The call that one of a step's checks needs.
    Check { step: usize, check: usize },
    /// Nothing.
    Done,
}

impl History {
    /// No attempts yet.
    pub fn new(repairs_allowed: u32) -> Self {
        Self {
            repairs_allowed,
            ..Self::default()
        }
    }

    /// What is due.
    pub fn next(&self) -> Due {
        let Some(position) = self.standing() else {
            return Due::Call(Purpose::First);
        };
        let step = &self.steps[position];
        match &step.judgement {
            Judgement::Blocked(_) | Judgement::NotJson(..) if self.may_repair(step) => {
                Due::Call(Purpose::RepairOf(position))
            }
            Judgement::CallsTools(_) if self.may_go_on() => match step.responses.tools.len() {
                call if call < step.attempt.tool_calls.len() => Due::Tool {
                    step: position,
                    call,
                },
                _ => Due::Call(Purpose::AfterToolsOf(position)),
            },
            Judgement::Usable(_, checks) => match checks.iter().position(CheckResult::is_due) {
                Some(check) => Due::Check {
                    step: position,
                    check,
                },
                None => Due::Done,
            },
            _ => Due::Done,
        }
    }

    /// The position of the step that stands, if a check on it broke. Nothing is due for that until it is driven again.
    pub fn with_broken_check(&self) -> Option<usize> {
        let has_one = |step: &Step| {
            step.judgement
                .checks()
                .iter()
                .any(|check| check.error().is_some())
        };
        self.standing()
            .filter(|position| has_one(&self.steps[*position]))
    }

    fn may_repair(&self, step: &Step) -> bool {
        // A reply that was cut at the token limit would only be cut again.
        step.blocked().is_some_and(GuardrailResult::is_repairable)
            && step.attempt.number < self.repairs_allowed
            && !self.repair_not_tried
            && !step.attempt.is_cut()
    }

    fn may_go_on(&self) -> bool {
        let rounds = self
            .answered()
            .filter(|step| matches!(step.attempt.purpose, Purpose::AfterToolsOf(_)));
        rounds.count() < self.tool_rounds_allowed as usize
    }

    fn standing(&self) -> Option<usize> {
        let usable = self.steps.iter().position(Step::is_usable);
        usable.or_else(|| self.steps.iter().rposition(is_answered))
    }

    /// The steps whose call did not fail.
    pub fn answered(&self) -> impl Iterator<Item = &Step> + Clone {
        self.steps.iter().filter(|step| is_answered(step))
    }

    /// The step that stands: the first usable one, or else the last that got an answer.
    pub fn answer(&self) -> Option<&Step> {
        self.standing().map(|position| &self.steps[position])
    }

    /// The step that a repair was to mend, if this one is a repair that got an answer.
    pub fn mended_by(&self, step: &Step) -> Option<&Step> {
        match step.attempt.purpose {
            Purpose::RepairOf(position) if is_answered(step) => self.steps.get(position),
            _ => None,
        }
    }

    /// Each repair, after the step that it was to mend.
    pub fn repairs(&self) -> impl Iterator<Item = (&Step, &Step)> {
        self.steps
            .iter()
            .filter_map(|step| Some((self.mended_by(step)?, step)))
    }

    /// Why the last call failed, if it did.
    pub fn error(&self) -> Option<&str> {
        self.steps.last()?.attempt.error.as_deref()
    }

    /// Why a blocked reply was not repaired, where that is not plain.
    pub fn note(&self) -> Option<&'static str> {
        let answer = self.answer()?;
        if answer.attempt.is_cut() {
            Some("cut at the token limit; raise max_tokens")
        } else if !answer.blocked()?.is_repairable() {
            Some("blocked by a rule that forbids repair")
        } else if self.repair_not_tried {
            Some("blocked, repair not tried")
        } else if self.next() == Due::Done {
            None
        } else if self.error().is_some() {
            Some("blocked, and the repair call failed")
        } else {
            Some("blocked, repair still due")
        }
    }

    /// The steps whose tool results the model had seen when it made an attempt with this purpose, oldest first.
    pub(crate) fn tool_steps_before(&self, mut purpose: Purpose) -> Vec<&Step> {
        let mut before = Vec::new();
        // Each step may only refer to an earlier one, whatever an imported history says.
        let mut earlier = self.steps.as_slice();
        while let Some(position) = purpose.follows()
            && let Some(step) = earlier.get(position)
        {
            if matches!(purpose, Purpose::AfterToolsOf(_)) {
                before.push(step);
            }
            purpose = step.attempt.purpose;
            earlier = &earlier[..position];
        }
        before.reverse();
        before
    }
}

fn is_answered(step: &Step) -> bool {
    !matches!(step.judgement, Judgement::CallFailed)
}
