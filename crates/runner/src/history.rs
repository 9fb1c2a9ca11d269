//! The repair loop. It makes no call itself: it says which call is due, and derives that from the attempts alone, so
//! that a resumed run goes on exactly where a broken one stopped.

use evaluators::{Grade, Grader};
use guard_core::{Documents, Guard, GuardrailResult, GuardrailType, MissingDocuments};
use json::{Node, Value};
use providers::Message;

use crate::{Attempt, State};

/// A guard with its documents, and the grader if there is a right answer.
#[derive(Debug, Clone)]
pub struct Judge {
    guard: Guard,
    documents: Documents,
    grader: Option<Grader>,
    /// A second guard that a reply must pass too.
    also: Option<Guard>,
    /// The names of the tools that were called earlier in the same task.
    earlier_tools: Vec<String>,
}

impl Judge {
    /// Fails now, before any call is paid for, if the guard lacks documents.
    pub fn new(guard: Guard, documents: Documents) -> Result<Self, MissingDocuments> {
        guard.require_for_messages(&documents)?;
        Ok(Self {
            guard,
            documents,
            grader: None,
            also: None,
            earlier_tools: Vec::new(),
        })
    }

    /// For a chat under way: a second guard for the reply's text, and the tools that were called already.
    #[must_use]
    pub fn in_chat(self, also: Option<Guard>, earlier_tools: Vec<String>) -> Self {
        Self {
            also,
            earlier_tools,
            ..self
        }
    }

    fn verdict(&self, attempt: &Attempt) -> Result<GuardrailResult, MissingDocuments> {
        let calls = &attempt.tool_calls;
        let reply = attempt.reply.as_deref();
        let verdict =
            self.guard
                .check_message(reply, calls, &self.earlier_tools, &self.documents)?;
        let has_text = calls.is_empty() || reply.is_some_and(|text| !text.trim().is_empty());
        let Some(second_guard) = self.also.as_ref().filter(|_| verdict.passed && has_text) else {
            return Ok(verdict);
        };
        // A wrapper that the first guard forgave is left out of the answer, so the second does not see it either.
        let second = second_guard.check(
            reply.map(|reply| verdict.judged_text(reply)),
            &self.documents,
        )?;
        Ok(
            if !second.passed || verdict.guardrail_type == GuardrailType::None {
                second
            } else {
                verdict
            },
        )
    }

    fn grade(&self, attempt: &Attempt, verdict: &GuardrailResult) -> Option<Grade> {
        let grader = self.grader.as_ref().filter(|_| verdict.passed)?;
        let forced_keys = match (&attempt.api_schema, self.guard.schema()) {
            (Some(sent), Some(own)) => forced_keys(sent, own),
            _ => Vec::new(),
        };
        let judged_text = attempt
            .reply
            .as_deref()
            .map(|reply| verdict.judged_text(reply));
        Some(grader.grade_with_forced_keys(
            judged_text,
            verdict.parsed_output.as_ref(),
            &forced_keys,
        ))
    }

    pub(crate) fn with_grader(self, grader: Option<Grader>) -> Self {
        Self { grader, ..self }
    }

    /// The guard.
    pub fn guard(&self) -> &Guard {
        &self.guard
    }

    /// Guards an attempt's reply, and grades it if it passes. A failed call or a refusal has nothing to judge.
    pub fn judge(&self, attempt: Attempt) -> Step {
        let has_reply = attempt.error.is_none() && !attempt.is_refusal();
        let verdict = if has_reply {
            self.verdict(&attempt).ok()
        } else {
            None
        };
        let grade = verdict
            .as_ref()
            .and_then(|verdict| self.grade(&attempt, verdict));
        Step {
            attempt,
            verdict,
            grade,
            row: None,
        }
    }
}

/// The optional keys that the schema which an API was sent requires.
fn forced_keys(sent: &Value, own: &Value) -> Vec<String> {
    let required = |schema: &Value| {
        let mut names = Vec::new();
        schema.node().walk(&mut |node| {
            if node.key() == "required" {
                names.extend(node.children().filter_map(Node::as_str).map(str::to_owned));
            }
        });
        names
    };
    let mut forced = required(sent);
    for name in required(own) {
        if let Some(position) = forced.iter().position(|forced| *forced == name) {
            forced.swap_remove(position);
        }
    }
    forced
}

/// An attempt with what was said of it.
#[derive(Debug, Clone)]
pub struct Step {
    /// The call.
    pub attempt: Attempt,
    /// The guard's verdict, unless the call failed or was refused.
    pub verdict: Option<GuardrailResult>,
    /// The evaluator's, if the guard let the reply through and there is an expected answer.
    pub grade: Option<Grade>,
    /// The attempt's row in the store, once it has one.
    pub(crate) row: Option<i64>,
}

impl Step {
    /// An attempt that a guard has judged already.
    pub fn judged(attempt: Attempt, verdict: GuardrailResult) -> Self {
        Self {
            verdict: if attempt.is_refusal() {
                None
            } else {
                Some(verdict)
            },
            attempt,
            grade: None,
            row: None,
        }
    }

    /// The verdict that blocks the reply: the guard's, or a JSON method's on text that is not JSON.
    pub fn blocked(&self) -> Option<&GuardrailResult> {
        self.verdict
            .as_ref()
            .filter(|verdict| !verdict.passed)
            .or_else(|| self.grade.as_ref()?.not_json.as_deref())
    }

    /// Whether a program may use the reply, right or wrong.
    pub fn is_usable(&self) -> bool {
        self.verdict.is_some() && self.blocked().is_none()
    }
}

/// Every attempt at one case, under one condition, in one round.
#[derive(Debug, Clone, Default)]
pub struct History {
    /// In the order of the calls. A failed call stays, and the call that replaces it follows.
    pub steps: Vec<Step>,
    /// How many repairs may be made.
    pub repairs_allowed: u32,
    /// Set when a repair is due but must not be made: the replay has no line for it, or the reply was judged afterwards.
    pub repair_not_tried: bool,
}

/// A call that is due.
#[derive(Debug, Clone)]
pub struct Turn<'h> {
    /// 0 for the first call, and then the repair's number.
    pub number: u32,
    /// For a repair: the blocked attempt and its verdict.
    pub mends: Option<(&'h Attempt, &'h GuardrailResult)>,
}

impl Turn<'_> {
    /// What a repair adds to the first request: the blocked reply, and what is wrong with it.
    pub fn follow_up(&self) -> Vec<Message> {
        let turns = |(attempt, verdict): (&Attempt, &GuardrailResult)| {
            // Told as text: an API wants a result for each real tool call, and these were never run.
            let calls = attempt
                .tool_calls
                .iter()
                .map(|call| format!("(Called {} with {})", call.name, call.arguments));
            let said = attempt
                .reply
                .clone()
                .filter(|text| !text.is_empty())
                .into_iter()
                .chain(calls)
                .collect::<Vec<_>>()
                .join("\n");
            vec![
                Message::assistant(said),
                Message::user(verdict.repair_prompt().unwrap_or_default()),
            ]
        };
        self.mends.map(turns).unwrap_or_default()
    }

    /// The attempt for this turn, ready to be sent.
    pub fn attempt(&self, first_request: &[Message]) -> Attempt {
        Attempt {
            number: self.number,
            messages: [first_request, &self.follow_up()].concat(),
            triggered_by: self.mends.map(|(_, verdict)| verdict.guard.clone()),
            ..Attempt::default()
        }
    }
}

impl History {
    /// No attempts yet.
    pub fn new(repairs_allowed: u32) -> Self {
        Self {
            repairs_allowed,
            ..Self::default()
        }
    }

    /// The steps whose call did not fail.
    pub fn answered(&self) -> impl Iterator<Item = &Step> + Clone {
        self.steps
            .iter()
            .filter(|step| step.attempt.error.is_none())
    }

    /// The step that stands: the first usable one, or else the last that got an answer.
    pub fn answer(&self) -> Option<&Step> {
        self.answered()
            .find(|step| step.is_usable())
            .or_else(|| self.answered().last())
    }

    /// The call that is due, if any.
    pub fn next_turn(&self) -> Option<Turn<'_>> {
        let Some(answer) = self.answer() else {
            return Some(Turn {
                number: 0,
                mends: None,
            });
        };
        let verdict = answer.blocked().filter(|verdict| verdict.is_repairable())?;
        // A reply that was cut at the token limit would only be cut again.
        let is_due = answer.attempt.number < self.repairs_allowed
            && !self.repair_not_tried
            && !answer.attempt.is_cut();
        is_due.then(|| Turn {
            number: answer.attempt.number + 1,
            mends: Some((&answer.attempt, verdict)),
        })
    }

    /// How far it has come.
    pub fn state(&self) -> State {
        match self.next_turn() {
            None => State::Done,
            Some(Turn { number: 0, .. }) => State::NoReply,
            Some(_) if self.error().is_some() => State::RepairFailed,
            Some(_) => State::RepairDue,
        }
    }

    /// Why the last call failed, if it did.
    pub fn error(&self) -> Option<&str> {
        self.steps.last()?.attempt.error.as_deref()
    }

    /// Each repair, after the step that it was to mend.
    pub fn repairs(&self) -> impl Iterator<Item = (&Step, &Step)> {
        self.answered().zip(self.answered().skip(1))
    }

    /// Why a blocked reply was not repaired, where that is not plain.
    pub fn note(&self) -> Option<&'static str> {
        let answer = self.answer()?;
        if answer.attempt.is_cut() {
            return Some("cut at the token limit; raise max_tokens");
        }
        match (answer.blocked()?.is_repairable(), self.state()) {
            (false, _) => Some("blocked by a rule that forbids repair"),
            _ if self.repair_not_tried => Some("blocked, repair not tried"),
            (_, State::RepairDue) => Some("blocked, repair still due"),
            (_, State::RepairFailed) => Some("blocked, and the repair call failed"),
            _ => None,
        }
    }
}
