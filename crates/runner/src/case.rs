//! What a model is asked, and what its reply is held to.

use std::borrow::Cow;
use std::sync::Arc;

use chat::{Message, Part, Role, ToolResult};
use evaluators::{Check, Submission};
use guard_core::{Documents, Guard, GuardrailResult, GuardrailType, MissingDocuments};
use json::{Node, Value};

use crate::attempt::{Attempt, Purpose};
use crate::history::History;
use crate::judgement::{CheckResult, Judged, Judgement};
use crate::step::{Responses, Step};

/// What a model is asked, and what its reply is held to.
#[derive(Debug, Clone)]
pub struct Case {
    guard: Guard,
    documents: Documents,
    /// The first request.
    pub messages: Vec<Message>,
    /// They run on a reply that the guard lets through, and all must pass.
    pub checks: Vec<Check>,
    /// A second guard that a reply's text must pass, such as a schema that came with the request.
    pub second_guard: Option<Guard>,
    /// The name of each tool that was called in the same task before the first request.
    pub earlier_calls: Vec<String>,
    /// Whether tool calls get results, from which the model goes on. If not, the calls are the answer.
    pub answers_tools: bool,
}

impl Case {
    /// A case with no messages and no checks. It fails now, before any call is paid for, if the guard lacks documents.
    pub fn new(guard: Guard, documents: Documents) -> Result<Self, MissingDocuments> {
        guard.require_for_messages(&documents)?;
        Ok(Self {
            guard,
            documents,
            messages: Vec::new(),
            checks: Vec::new(),
            second_guard: None,
            earlier_calls: Vec::new(),
            answers_tools: false,
        })
    }

    /// Its guard.
    pub fn guard(&self) -> &Guard {
        &self.guard
    }

    /// The attempt to make for this purpose, ready to be sent.
    pub(crate) fn attempt(&self, history: &History, purpose: Purpose) -> Attempt {
        let mut attempt = Attempt {
            purpose,
            messages: self.messages.clone(),
            ..Attempt::default()
        };
        for step in history.tool_steps_before(purpose) {
            attempt.messages.extend(tool_turns(step));
        }
        if let Purpose::RepairOf(position) = purpose
            && let Some(verdict) = history.steps[position].blocked()
        {
            let blocked = &history.steps[position].attempt;
            attempt.number = blocked.number + 1;
            attempt.triggered_by = Some(Arc::clone(&verdict.guard));
            // Told as text: an API wants a result for each real tool call, and these were never run.
            attempt
                .messages
                .push(Message::assistant(blocked.said().text()));
            attempt
                .messages
                .push(Message::user(verdict.repair_prompt().unwrap_or_default()));
        }
        attempt
    }

    /// Judges an attempt that follows the steps of `history`, with what tools and checks have said since.
    pub fn judge(&self, history: &History, attempt: Attempt, responses: Responses) -> Step {
        self.judge_after(&self.calls_before(history, &attempt), attempt, responses)
    }

    pub(crate) fn calls_before(&self, history: &History, attempt: &Attempt) -> Vec<String> {
        let mut names = self.earlier_calls.clone();
        for step in history.tool_steps_before(attempt.purpose) {
            names.extend(step.attempt.tool_calls.iter().map(|call| call.name.clone()));
        }
        names
    }

    pub(crate) fn judge_after(
        &self,
        earlier_calls: &[String],
        attempt: Attempt,
        responses: Responses,
    ) -> Step {
        let judgement = Judgement::without_reply(&attempt).unwrap_or_else(|| {
            let verdict = self
                .verdict(earlier_calls, &attempt, &responses)
                .unwrap_or_else(|missing| self.guard.refusal(missing.to_string()));
            self.judgement(Judged::new(&attempt, verdict), &attempt, &responses)
        });
        Step {
            attempt,
            responses,
            judgement,
        }
    }

    fn verdict(
        &self,
        earlier_calls: &[String],
        attempt: &Attempt,
        responses: &Responses,
    ) -> Result<GuardrailResult, MissingDocuments> {
        let mut calls = Cow::from(&attempt.tool_calls);
        for (position, result) in responses.tools.iter().enumerate().take(calls.len()) {
            calls.to_mut()[position].result = Some(result.to_string());
        }
        let reply = attempt.reply.as_deref();
        let mut by_guard =
            self.guard
                .check_message(reply, &calls, earlier_calls, &self.documents)?;
        if attempt.is_cut() {
            by_guard = self.guard.after_cut(by_guard, &calls);
        }

        let has_text = calls.is_empty() || reply.is_some_and(|text| !text.trim().is_empty());
        let second_guard = match &self.second_guard {
            Some(second_guard) if by_guard.passed && has_text => second_guard,
            _ => return Ok(by_guard),
        };
        // A wrapper that the first guard forgave is left out of the answer, so the second does not see it either.
        let mut by_second = second_guard.check(
            reply.map(|reply| by_guard.judged_text(reply)),
            &self.documents,
        )?;
        if attempt.is_cut() {
            by_second = second_guard.after_cut(by_second, &[]);
        }
        if !by_second.passed || by_guard.guardrail_type == GuardrailType::None {
            Ok(by_second)
        } else {
            Ok(by_guard)
        }
    }

    fn judgement(&self, judged: Judged, attempt: &Attempt, responses: &Responses) -> Judgement {
        if !judged.is_allowed() {
            return Judgement::Blocked(judged);
        }
        if self.answers_tools && !attempt.tool_calls.is_empty() {
            return Judgement::CallsTools(judged);
        }
        let text = judged.text.as_deref();
        let mut value = judged.verdict.parsed_output.clone();
        if value.is_none() && self.checks.iter().any(Check::reads_json) {
            let parsed = Guard::parse_only(text);
            if !parsed.passed {
                return Judgement::NotJson(judged, Box::new(parsed));
            }
            value = parsed.parsed_output;
        }
        let forced_keys = match (&attempt.api_schema, self.guard.schema()) {
            (Some(sent), Some(own)) if !self.checks.is_empty() => forced_keys(sent, own),
            _ => Vec::new(),
        };
        let mut submission = Submission::new(text, value.as_ref());
        submission.forced_keys = &forced_keys;
        submission.latency_ms = attempt.latency_ms;
        submission.cost = attempt.cost;
        let mut results = Vec::new();
        for check in &self.checks {
            submission.response = responses.checks.get(check.id()).map(|response| &**response);
            results.push(CheckResult {
                id: Arc::clone(check.id()),
                evaluation: check.evaluate(&submission),
                only_warns: check.only_warns,
            });
        }
        Judgement::Usable(judged, results)
    }
}

/// The model's turn with its calls, and their results.
fn tool_turns(step: &Step) -> [Message; 2] {
    let mut results = Vec::new();
    for (call, text) in step.attempt.tool_calls.iter().zip(&step.responses.tools) {
        results.push(Part::ToolResult(ToolResult {
            call_id: call.id.clone(),
            name: call.name.clone(),
            text: Arc::clone(text),
        }));
    }
    [
        step.attempt.said(),
        Message {
            role: Role::Tool,
            parts: results,
        },
    ]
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
