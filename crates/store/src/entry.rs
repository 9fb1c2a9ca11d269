//! A result, ready to be written. It is made on any thread, so that a commit does little else.

use runner::History;
use rusqlite::{Connection, OptionalExtension, params};

use crate::blobs::NewBlobs;
use crate::error::{Error, Stored};
use crate::format::{
    CaseData, Outcome, Plan, PlannedCondition, State, StoredAttempt, StoredHistory,
};
use crate::record::{AttemptKey, Place, Run};
use crate::rows::{CaseRow, insert_row};

/// A result, ready to be written.
#[derive(Debug)]
pub struct Entry {
    destination: Destination,
    outcome: String,
    steps: String,
    /// The first attempts, which the store has already.
    stored_attempts: Vec<AttemptKey>,
    new_attempts: Vec<String>,
    blobs: NewBlobs,
    /// The hash of the newest attempt's request, if its reply may serve `--cache`.
    pub request: Option<[u8; 32]>,
}

#[derive(Debug)]
enum Destination {
    /// Its case is stored already.
    At(Place),
    /// It brings its case. A repeated id is one more round of the same case.
    Logged {
        case: CaseRow,
        condition: String,
        repeat: Option<u32>,
    },
}

impl Entry {
    /// A result of a stored case, in a run with this plan. `stored` are the keys of its first attempts.
    pub fn new(
        plan: &Plan,
        place: Place,
        history: &History,
        stored: &[AttemptKey],
        outcome: &Outcome,
    ) -> Result<Self, Error> {
        Self::to(Destination::At(place), plan, history, stored, outcome).map_err(unwritable)
    }

    /// A reply that exists already, with its case. No repair is due for it afterwards, since there is no model to call.
    pub fn logged(
        plan: &Plan,
        case: &CaseData,
        condition: Option<String>,
        repeat: Option<u32>,
        mut history: History,
    ) -> Result<Self, Error> {
        history.repair_not_tried |= State::of(&history) == State::RepairDue;
        let destination = Destination::Logged {
            case: CaseRow::new(case).map_err(unwritable)?,
            condition: condition.unwrap_or_else(|| PlannedCondition::DEFAULT_NAME.to_owned()),
            repeat,
        };
        Self::to(
            destination,
            plan,
            &history,
            &[],
            &Outcome::of(case, &history),
        )
        .map_err(unwritable)
    }

    fn to(
        destination: Destination,
        plan: &Plan,
        history: &History,
        stored: &[AttemptKey],
        outcome: &Outcome,
    ) -> serde_json::Result<Self> {
        let mut blobs = NewBlobs::default();
        let mut new_attempts = Vec::new();
        for step in history.steps.iter().skip(stored.len()) {
            new_attempts.push(serde_json::to_string(&StoredAttempt::new(
                &step.attempt,
                &mut blobs,
            ))?);
        }
        let steps = serde_json::to_string(&StoredHistory::new(
            history,
            plan.guard_id.as_ref(),
            &mut blobs,
        ))?;
        Ok(Self {
            destination,
            outcome: serde_json::to_string(outcome)?,
            steps,
            stored_attempts: stored.to_vec(),
            new_attempts,
            blobs,
            request: None,
        })
    }

    /// Returns the keys of all its attempts.
    pub(crate) fn write(&self, connection: &Connection, run: &Run) -> Stored<Vec<AttemptKey>> {
        let place = match &self.destination {
            Destination::At(place) => place.clone(),
            Destination::Logged {
                case,
                condition,
                repeat,
            } => {
                let place = next_place(connection, run, &case.id, condition, *repeat)?;
                case.write(connection, run.row, place.position, place.variant)?;
                place
            }
        };
        self.blobs.write(connection)?;
        let mut keys = self.stored_attempts.clone();
        for json in &self.new_attempts {
            keys.push(AttemptKey(insert_row(
                connection,
                "INSERT INTO attempts (json) VALUES (?)",
                [json],
            )?));
        }
        if let (Some(hash), Some(AttemptKey(newest))) = (self.request, keys.last()) {
            insert_row(
                connection,
                "INSERT INTO requests VALUES (?, ?)",
                params![newest, hash],
            )?;
        }
        insert_row(
            connection,
            "INSERT INTO results (run, position, condition, repeat, variant, outcome, attempts, steps)
                VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            params![run.row, place.position, place.condition, place.repeat, place.variant, self.outcome, serde_json::to_string(&keys)?, self.steps],
        )?;
        Ok(keys)
    }
}

fn unwritable(error: serde_json::Error) -> Error {
    Error::Unwritable(error.to_string())
}

/// Where a logged result goes.
fn next_place(
    connection: &Connection,
    run: &Run,
    case_id: &str,
    condition: &str,
    repeat: Option<u32>,
) -> Stored<Place> {
    let mut select = connection.prepare_cached("SELECT position, variant FROM cases WHERE run = ? AND id = ? ORDER BY variant DESC LIMIT 1")?;
    let earlier = select
        .query_row(params![run.row, case_id], |row| <(u64, u32)>::try_from(row))
        .optional()?;
    let repeat = repeat.unwrap_or(1).max(1);
    let Some((position, variant)) = earlier else {
        let mut select = connection
            .prepare_cached("SELECT coalesce(max(position) + 1, 0) FROM cases WHERE run = ?")?;
        return Ok(Place::new(
            select.query_row([run.row], |row| row.get(0))?,
            condition.to_owned(),
            repeat,
        ));
    };
    let mut select = connection.prepare_cached("SELECT coalesce(max(repeat), 0) FROM results WHERE run = ? AND position = ? AND condition = ?")?;
    let last: u32 = select.query_row(params![run.row, position, condition], |row| row.get(0))?;
    Ok(Place {
        position,
        condition: condition.to_owned(),
        repeat: repeat.max(last.saturating_add(1)),
        variant: variant + 1,
    })
}
