//! What a run would send, found out with no call.

use std::collections::BTreeSet;
use std::sync::Arc;

use chat::Message;
use itertools::{Itertools, iproduct};
use json::{Invalid, Value};
use providers::{CallLabel, Environment};
use serde::Serialize;

use super::caller::Caller;
use crate::error::Error;
use crate::suite::Suite;

/// How many changes to schemas are described.
const LISTED_NOTES: usize = 20;

/// A first request, as `--dry-run` shows it.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct PlannedRequest {
    /// The case's id.
    pub case_id: String,
    /// The condition's name.
    pub condition: String,
    /// The model.
    pub model: String,
    /// Where the request would go.
    pub address: String,
    /// Its messages.
    pub messages: Vec<Message>,
    /// The JSON that would be sent.
    pub body: Value,
}

/// Each case's first request under each condition, and what the schema modes change. Nothing is called or stored.
pub fn dry_run(
    suite: &Suite,
    environment: &Environment,
) -> Result<(Vec<PlannedRequest>, Vec<String>), Error> {
    let callers = Caller::all(&suite.plan, environment)?;
    let mut requests = Vec::new();
    for (case, caller) in iproduct!(&suite.cases, &callers) {
        let prepared = caller.prepare(&Arc::new(case.clone()), &suite.guard)?;
        let messages = prepared.case.messages.clone();
        let label = CallLabel {
            case_id: &case.id,
            condition: &caller.condition.name,
            repeat: 1,
            attempt: 0,
        };
        let body = caller
            .model
            .body(&prepared.request(&messages, label))
            .map_err(Invalid::new)?;
        requests.push(PlannedRequest {
            case_id: case.id.clone(),
            condition: caller.condition.name.clone(),
            model: caller.model.name().to_owned(),
            address: caller.model.address().to_owned(),
            body: Value::parse_envelope(&String::from_utf8_lossy(&body)).map_err(Invalid::new)?,
            messages,
        });
    }
    Ok((requests, schema_notes(suite, &callers)?))
}

pub(super) fn schema_notes(suite: &Suite, callers: &[Caller]) -> Result<Vec<String>, Error> {
    let mut notes = BTreeSet::new();
    for (caller, case) in iproduct!(
        callers.iter().filter(|caller| caller.uses_schema_mode()),
        &suite.cases
    ) {
        let changes = match case.under(&suite.guard)?.guard().schema() {
            Some(schema) => caller.model.adapt_schema(schema).notes.clone(),
            None => vec!["a case has no schema, so none is sent for it".to_owned()],
        };
        for change in changes {
            notes.insert(format!(
                "The schema for {} ({}): {change}.",
                caller.condition.name,
                caller.model.name()
            ));
        }
    }
    let more = notes.len().saturating_sub(LISTED_NOTES);
    let mut listed = notes.into_iter().take(LISTED_NOTES).collect_vec();
    if more > 0 {
        listed.push(format!(
            "There are {more} more changes to schemas; --dry-run shows what is sent."
        ));
    }
    Ok(listed)
}
