//! The `parse` layer: the reply is exactly one JSON value. When it is not, this names what the model did instead.
//!
//! Nothing is searched for or mended. Even `unwrap` only removes a wrapper round the whole reply.

use jiter::{Jiter, JiterResult, Peek};
use json::{Location, PathStep, SyntaxCause, SyntaxError, Value};

use crate::fault::{Fault, Violation};
use crate::limits;
use crate::verdict::GuardrailResult;
use crate::wrapper::{REASONING_TAGS, first_visible, unwrapped};

#[inline]
pub(crate) fn check(
    reply: Option<&str>,
    unwrap: bool,
    verdict: &mut GuardrailResult,
) -> Option<Value> {
    let Some(reply) = reply else {
        verdict.violations.push(violation(Fault::NoReply, "", 0));
        return None;
    };
    if reply.len() > limits::REPLY_BYTES {
        verdict.violations.push(violation(
            Fault::OverLimit(SyntaxCause::TooLong(limits::REPLY_BYTES)),
            reply,
            0,
        ));
        return None;
    }
    let mut body = 0..reply.len();
    if unwrap {
        body = unwrapped(reply, |wrapper, offset| {
            verdict.warnings.push(violation(wrapper, reply, offset))
        });
    }
    let text = &reply[body.clone()];
    let failed = |error| {
        let (fault, offset) = diagnose(text, error);
        let is_repeated_key = matches!(fault, Fault::DuplicateKey(_));
        let mut found = violation(fault, reply, body.start + offset);
        if is_repeated_key {
            found.path = member_at(text, offset).to_string();
        }
        verdict.violations.push(found);
    };
    Value::parse(text).map_err(failed).ok()
}

#[cold]
fn violation(fault: Fault, reply: &str, offset: usize) -> Violation {
    let (line, column) = words::line_and_column(reply, offset);
    Violation {
        line: Some(line),
        column: Some(column),
        ..fault.at(&Location::default())
    }
}

/// The place of the first member whose value starts at or after `offset`. The text is sound JSON up to there.
#[cold]
fn member_at(text: &str, offset: usize) -> Location {
    fn search(
        tokens: &mut Jiter<'_>,
        first: Peek,
        offset: usize,
        steps: &mut Vec<PathStep>,
    ) -> JiterResult<bool> {
        if tokens.current_index() >= offset {
            return Ok(true);
        }
        match first {
            Peek::Object => {
                let mut next = tokens.known_object()?.map(PathStep::from);
                while let Some(key) = next {
                    steps.push(key);
                    let first = tokens.peek()?;
                    if search(tokens, first, offset, steps)? {
                        return Ok(true);
                    }
                    steps.pop();
                    next = tokens.next_key()?.map(PathStep::from);
                }
            }
            Peek::Array => {
                let mut next = tokens.known_array()?;
                for position in 0.. {
                    let Some(first) = next else { break };
                    steps.push(PathStep::Index(position));
                    if search(tokens, first, offset, steps)? {
                        return Ok(true);
                    }
                    steps.pop();
                    next = tokens.array_step()?;
                }
            }
            _ => tokens.known_skip(first)?,
        }
        Ok(false)
    }
    let mut tokens = Jiter::new(text.as_bytes());
    let mut steps = Vec::new();
    match tokens
        .peek()
        .and_then(|first| search(&mut tokens, first, offset, &mut steps))
    {
        Ok(true) => Location(steps),
        _ => Location::default(),
    }
}

#[cold]
fn diagnose(text: &str, SyntaxError { cause, offset }: SyntaxError) -> (Fault, usize) {
    let start = first_visible(text);
    let visible = &text[start..];
    let starts_value = match visible.as_bytes() {
        [b'{' | b'[' | b'"' | b'0'..=b'9', ..] | [b'-', b'0'..=b'9', ..] => true,
        // Prose can begin with a whole word such as `null`, or with its letters: `nullable`.
        _ => cause == SyntaxCause::ExtraData && !text[..offset].ends_with(char::is_alphabetic),
    };
    if !starts_value {
        return (what_came_instead(visible), start);
    }
    let fault = match cause {
        SyntaxCause::ExtraData => Fault::TextAfter,
        SyntaxCause::Truncated => Fault::Truncated,
        SyntaxCause::DuplicateKey(_) => Fault::DuplicateKey(cause),
        SyntaxCause::TooDeep | SyntaxCause::TooLong(_) => Fault::OverLimit(cause),
        _ => Fault::InvalidJson(cause),
    };
    (fault, offset)
}

fn what_came_instead(text: &str) -> Fault {
    if text.is_empty() {
        Fault::EmptyReply
    } else if text.starts_with("```") || text.starts_with("~~~") {
        Fault::CodeFence
    } else if REASONING_TAGS
        .iter()
        .any(|(open, close)| text.starts_with(open) || text.contains(close))
    {
        Fault::ReasoningPrefix
    } else if text.contains(['{', '[']) {
        Fault::TextBefore
    } else {
        Fault::InvalidJson(SyntaxCause::ExpectingValue)
    }
}
