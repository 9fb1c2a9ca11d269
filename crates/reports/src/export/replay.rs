//! `replay`: one reply a line, for the `replay:` model.

use std::io::Write;

use json::Value;
use providers::{Finish, ReplayLine};
use runner::Attempt;
use store::{PlannedCondition, Record, Run, Store};

use crate::error::Error;
use crate::streamed::write_line;
use crate::summary::Summary;

pub(super) fn write(store: &Store, run: &Run, out: &mut dyn Write) -> Result<(), Error> {
    let is_partial = Summary::of(store, run)?.is_partial();
    for record in store.records(run) {
        let record = record?;
        // A failed call that a later one replaced is left out.
        let last_failure = record
            .history
            .steps
            .last()
            .filter(|step| step.attempt.error.is_some());
        for step in record.history.answered().chain(last_failure) {
            write_line(&line(&record, &step.attempt), is_partial, out)?;
        }
    }
    Ok(())
}

fn line(record: &Record, attempt: &Attempt) -> ReplayLine {
    let condition = &record.place.condition;
    ReplayLine {
        case_id: record.case.id.clone(),
        condition: (condition != PlannedCondition::DEFAULT_NAME).then(|| condition.clone()),
        repeat: Some(record.place.repeat),
        attempt: attempt.number,
        reply: attempt
            .error
            .is_none()
            .then(|| attempt.reply.as_deref().map(str::to_owned)),
        error: attempt.error.clone(),
        finish_reason: finish_word(attempt),
        refusal: attempt.refusal.clone(),
        tool_calls: attempt.tool_calls.clone(),
        usage: attempt.usage,
    }
}

/// The provider's own word if it reads back as the same reason, and otherwise ours.
fn finish_word(attempt: &Attempt) -> Option<String> {
    match (attempt.finish_reason?, &attempt.raw_finish_reason) {
        (Finish::Stop, _) => None,
        (finish, Some(word)) if Finish::from_word(word) == finish => Some(word.clone()),
        (finish, _) => Value::of(&finish).ok()?.to().ok(),
    }
}
