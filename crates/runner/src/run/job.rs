//! One case under one condition in one round, from its first call to its last repair.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use providers::{CallLabel, ErrorKind, Request, Slot};
use sha2::{Digest, Sha256};
use tokio_util::sync::CancellationToken;

use super::caller::Caller;
use super::commits::Commits;
use crate::case::Guards;
use crate::store::Entry;
use crate::{Attempt, Case, Error, History, Outcome, Place, Store};

/// What all jobs of a run share.
pub(super) struct Shared {
    pub run_id: String,
    pub callers: Vec<Caller>,
    pub guards: Guards,
    pub commits: Commits,
    pub cache: Option<Cache>,
    pub stop: CancellationToken,
    /// The first reason to stop.
    pub stopped: OnceLock<String>,
}

impl Shared {
    pub(super) fn stop_with(&self, reason: String) {
        self.stopped.get_or_init(|| reason);
        self.stop.cancel();
    }
}

/// The replies that the store held when the run began, by request.
pub(super) struct Cache {
    attempts: HashMap<[u8; 32], i64>,
    store: Mutex<Store>,
}

impl Cache {
    pub(super) fn open(path: &Path) -> Result<Self, Error> {
        let store = Store::read_only(path)?;
        Ok(Self {
            attempts: store.answered_requests()?,
            store: Mutex::new(store),
        })
    }

    fn find(&self, request: &[u8; 32]) -> Result<Option<Attempt>, Error> {
        self.attempts
            .get(request)
            .map(|row| {
                self.store
                    .lock()
                    .unwrap_or_else(PoisonError::into_inner)
                    .attempt(*row)
            })
            .transpose()
    }
}

pub(super) struct Job {
    pub shared: Arc<Shared>,
    pub case: Arc<Case>,
    /// The condition's position.
    pub rank: usize,
    pub place: Place,
    pub history: History,
}

impl Job {
    /// `slot` is held until the last attempt is stored, so that a crash loses no more calls than the gate is wide.
    pub(super) async fn run(mut self, mut slot: Slot) -> Option<Outcome> {
        self.work(&mut slot)
            .await
            .map_err(|error| self.shared.stop_with(format!("The run stopped: {error}.")))
            .ok()
            .flatten()
    }

    async fn work(&mut self, slot: &mut Slot) -> Result<Option<Outcome>, Error> {
        let Self {
            shared,
            case,
            rank,
            place,
            history,
        } = self;
        let caller = &shared.callers[*rank];
        let judge = case.judge(&shared.guards).map_err(Error::usage)?;
        let opening = caller.opening(case, judge.guard())?;
        let mut latest = None;
        while let Some(turn) = history.next_turn().filter(|_| !shared.stop.is_cancelled()) {
            let sent = Attempt {
                id: format!(
                    "{}-{}.{}.{}.{}",
                    shared.run_id,
                    place.position,
                    rank,
                    place.repeat,
                    history.steps.len()
                ),
                api_schema: opening.schema.stored.clone(),
                ..turn.attempt(&opening.messages)
            };
            let request = opening.request(
                &sent.messages,
                CallLabel {
                    case_id: &case.id,
                    condition: &place.condition,
                    repeat: place.repeat,
                    attempt: sent.number,
                },
            );
            let hash = request_hash(caller, &request);
            let attempt = match shared
                .cache
                .as_ref()
                .zip(hash)
                .map(|(cache, hash)| cache.find(&hash))
                .transpose()?
                .flatten()
            {
                Some(stored) => Some(from_cache(sent, stored)),
                None => {
                    let Some(call) = caller
                        .model
                        .call_until(&request, slot, shared.stop.cancelled())
                        .await
                    else {
                        break;
                    };
                    let failure = call.outcome.as_ref().err();
                    if let Some((error, advice)) =
                        failure.and_then(|error| Some((error, error.advice.as_ref()?)))
                    {
                        shared.stop_with(format!("The run stopped: {error}\n{advice}"));
                    }
                    let is_unrecorded_repair = sent.number > 0
                        && failure.is_some_and(|error| error.kind == ErrorKind::NotRecorded);
                    (!is_unrecorded_repair).then(|| sent.answered_by(&caller.model, call))
                }
            };
            let is_new_reply = attempt
                .as_ref()
                .is_some_and(|attempt| attempt.error.is_none() && !attempt.cached);
            history.repair_not_tried = attempt.is_none();
            history
                .steps
                .extend(attempt.map(|attempt| judge.judge(attempt)));
            let outcome = Outcome::of(case, history);
            let mut entry = Entry::new(history, &outcome)?;
            entry.request = hash.filter(|_| is_new_reply);
            let row = shared.commits.commit(place.clone(), entry).await?;
            history
                .steps
                .last_mut()
                .into_iter()
                .for_each(|step| step.row = row);
            latest = Some(outcome);
            // A failed call is left for `--resume`.
            if history.error().is_some() {
                break;
            }
        }
        Ok(latest)
    }
}

/// What makes two requests identical. The round is part of it, so that repeats stay separate samples.
///
/// An agent's reply depends on its code and its data, which we cannot see, so its requests have no hash.
fn request_hash(caller: &Caller, request: &Request<'_>) -> Option<[u8; 32]> {
    if caller.model.is_replay() || caller.model.is_agent() {
        return None;
    }
    let body = caller.model.body(request).ok()?;
    // The stored hashes have this form.
    let which = format!(
        "{}\nNone\n{}.{}\n",
        caller.model.address(),
        request.label.repeat,
        request.label.attempt
    );
    Some(
        Sha256::new()
            .chain_update(which)
            .chain_update(body)
            .finalize()
            .into(),
    )
}

fn from_cache(sent: Attempt, stored: Attempt) -> Attempt {
    let Attempt {
        id, triggered_by, ..
    } = sent;
    Attempt {
        id,
        triggered_by,
        cached: true,
        cost: Some(0.0),
        usage: None,
        transport_retries: Vec::new(),
        ..stored
    }
}
