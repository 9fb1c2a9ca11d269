//! From format 1 to format 2.
//!
//! Attempts, outcomes and labels of format 1 are valid in format 2, and are not touched. A row that cannot be read is
//! carried over as it is, so that it spoils only its own run.

use evaluators::Check;
use json::{Map, ObjectBuilder, Value};
use rusqlite::{Connection, params};
use serde::Deserialize;

use crate::blobs::NewBlobs;
use crate::error::{StoreFault, Stored};
use crate::format::{
    FieldOutcome, SCHEMA, StoredCheck, StoredDifference, StoredHistory, StoredJudgement,
    StoredPurpose, StoredStep, StoredVerdict,
};
use crate::rows::read_attempt;

/// The tables that change are set aside, and are filled again from there. Their columns' names change too, so a program
/// of format 1 that still has the file open fails, and writes nothing in the old form.
const SET_ASIDE: &str = "
    DROP INDEX plans_by_run; DROP INDEX cases_by_id; DROP INDEX results_by_place;
    ALTER TABLE runs RENAME TO old_runs;
    ALTER TABLE plans RENAME TO old_plans;
    ALTER TABLE cases RENAME TO old_cases;
    ALTER TABLE results RENAME TO old_results;
    CREATE TABLE document_sets (hash BLOB PRIMARY KEY, documents TEXT NOT NULL);";

const COPY: &str = "
    INSERT INTO runs (row, id, created) SELECT row, id, created FROM old_runs;
    INSERT INTO cases (run, position, variant, id, documents, json)
        SELECT run, position, variant, id,
            CASE WHEN old_cases.documents IS NOT NULL THEN coalesce(document_sets.documents, 'lost') END, json
        FROM old_cases LEFT JOIN document_sets ON hash = old_cases.documents;
    DROP TABLE old_runs; DROP TABLE old_cases; DROP TABLE document_sets;";

/// How the notes started that are about a run's guard, and so do not pass to a revalidation under another.
const GUARD_NOTES: [&str; 2] = [
    "The guard has changed but kept its version",
    "The guard checks less than it says",
];

#[derive(Deserialize)]
struct OldHistory {
    repairs_allowed: u32,
    #[serde(default)]
    repair_not_tried: bool,
    /// Each attempt's row, with what was said of it.
    steps: Vec<(i64, Option<StoredVerdict>, Option<OldGrade>)>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct OldGrade {
    failure_reason: Option<String>,
    differences: Vec<StoredDifference>,
    fields: Map<FieldOutcome>,
    not_json: Option<Box<StoredVerdict>>,
}

/// Runs inside the caller's transaction.
pub(crate) fn from_format_1(connection: &Connection) -> Stored<()> {
    connection.execute_batch(SET_ASIDE)?;
    connection.execute_batch(SCHEMA)?;
    documents(connection)?;
    connection.execute_batch(COPY)?;
    plans(connection)?;
    results(connection)
}

/// Format 1 kept each case's documents together, under one hash.
fn documents(connection: &Connection) -> Stored<()> {
    let mut select = connection.prepare("SELECT hash, json FROM documents")?;
    for row in select.query_map([], |row| <([u8; 32], String)>::try_from(row))? {
        let (hash, json) = row?;
        let mut blobs = NewBlobs::default();
        let column = match serde_json::from_str(&json) {
            Ok(documents) => blobs
                .add_documents(&documents)?
                .unwrap_or_else(|| "{}".to_owned()),
            Err(_) => json,
        };
        blobs.write(connection)?;
        connection
            .prepare_cached("INSERT INTO document_sets VALUES (?, ?)")?
            .execute(params![hash, column])?;
    }
    Ok(connection.execute_batch("DROP TABLE documents")?)
}

fn plans(connection: &Connection) -> Stored<()> {
    let mut select = connection.prepare("SELECT row, run, json FROM old_plans")?;
    for row in select.query_map([], |row| <(i64, i64, String)>::try_from(row))? {
        let (row, run, json) = row?;
        connection.execute(
            "INSERT INTO plans VALUES (?, ?, ?)",
            params![row, run, plan(&json).unwrap_or(json)],
        )?;
    }
    Ok(connection.execute_batch("DROP TABLE old_plans")?)
}

fn plan(json: &str) -> Option<String> {
    let old = Value::parse_envelope(json).ok()?;
    let notes: Vec<String> = old.get("notes")?.to().ok()?;
    let is_of_guard = |note: &String| GUARD_NOTES.iter().any(|start| note.starts_with(start));
    let (guard_notes, notes): (Vec<_>, Vec<_>) = notes.into_iter().partition(is_of_guard);
    let mut new = ObjectBuilder::new();
    for member in old.node().children() {
        new = new.with(member.key(), member);
    }
    new.with("notes", notes)
        .with("guard_notes", guard_notes)
        .with("engines", [1])
        .to_json()
        .ok()
}

fn results(connection: &Connection) -> Stored<()> {
    let mut insert = connection.prepare(
        "INSERT INTO results SELECT row, run, position, condition, repeat, variant, outcome, ?, ? FROM old_results WHERE row = ?",
    )?;
    let mut select = connection.prepare("SELECT row, history FROM old_results")?;
    for row in select.query_map([], |row| <(i64, String)>::try_from(row))? {
        let (row, json) = row?;
        match history(connection, &json) {
            Ok((attempts, steps)) => insert.execute(params![attempts, steps, row])?,
            Err(StoreFault::Json(_) | StoreFault::Missing(_)) => {
                insert.execute(params!["[]", json, row])?
            }
            Err(fault) => return Err(fault),
        };
    }
    Ok(connection.execute_batch("DROP TABLE old_results")?)
}

/// The `attempts` and the `steps` column.
fn history(connection: &Connection, json: &str) -> Stored<(String, String)> {
    let old: OldHistory = serde_json::from_str(json)?;
    let mut attempts = Vec::new();
    let mut steps = Vec::new();
    // In format 1, whatever follows a reply is a repair of it.
    let mut last_answered = None;
    for (position, (row, verdict, grade)) in old.steps.into_iter().enumerate() {
        let purpose = last_answered.map_or(StoredPurpose::First, StoredPurpose::RepairOf);
        let judgement = match verdict {
            Some(verdict) => judgement(verdict, grade),
            None if read_attempt(connection, row)?.error.is_some() => StoredJudgement::CallFailed,
            None => StoredJudgement::Refused,
        };
        if !matches!(judgement, StoredJudgement::CallFailed) {
            last_answered = Some(position);
        }
        attempts.push(row);
        steps.push(StoredStep {
            purpose,
            judgement,
            tool_results: Vec::new(),
            check_responses: Map::default(),
        });
    }
    let new = StoredHistory {
        repairs_allowed: old.repairs_allowed,
        tool_rounds_allowed: 0,
        repair_not_tried: old.repair_not_tried,
        steps,
    };
    Ok((
        serde_json::to_string(&attempts)?,
        serde_json::to_string(&new)?,
    ))
}

fn judgement(verdict: StoredVerdict, grade: Option<OldGrade>) -> StoredJudgement {
    match grade {
        _ if !verdict.passed => StoredJudgement::Blocked(verdict),
        None => StoredJudgement::Usable(verdict, Vec::new()),
        Some(OldGrade {
            not_json: Some(parsed),
            ..
        }) => StoredJudgement::NotJson(verdict, parsed),
        Some(OldGrade {
            failure_reason,
            differences,
            fields,
            ..
        }) => {
            let check = StoredCheck {
                id: Check::EXPECTED.into(),
                passed: failure_reason.is_none(),
                failure_reason,
                differences,
                fields,
                ..StoredCheck::default()
            };
            StoredJudgement::Usable(verdict, vec![check])
        }
    }
}
