//! `--cache`: stored replies in the place of calls.

use std::collections::HashMap;

use providers::{Model, Request};
use runner::Attempt;
use sha2::{Digest, Sha256};
use store::{AttemptKey, Store};

use crate::error::Error;

pub(super) type RequestHash = [u8; 32];

/// The replies that the store held when the run began, by request.
pub(super) struct ReplyCache {
    attempts: HashMap<RequestHash, AttemptKey>,
    store: Store,
}

impl ReplyCache {
    pub(super) fn new(store: Store) -> Result<Self, Error> {
        Ok(Self {
            attempts: store.answered_requests()?,
            store,
        })
    }

    /// The attempt with the stored reply to its request, if there is one.
    pub(super) fn answer(
        &self,
        request: &RequestHash,
        sent: &Attempt,
    ) -> Result<Option<Attempt>, Error> {
        let Some(key) = self.attempts.get(request) else {
            return Ok(None);
        };
        Ok(Some(Attempt {
            id: sent.id.clone(),
            purpose: sent.purpose,
            triggered_by: sent.triggered_by.clone(),
            cached: true,
            cost: Some(0.0),
            usage: None,
            transport_retries: Vec::new(),
            ..self.store.attempt(*key)?
        }))
    }
}

/// What makes two requests identical. The round is part of it, so that repeats stay separate samples.
///
/// An agent's reply depends on its code and its data, which we cannot see, so its requests have no hash.
pub(super) fn request_hash(model: &Model, request: &Request<'_>) -> Option<RequestHash> {
    if model.is_replay() || model.is_agent() {
        return None;
    }
    let body = model.body(request).ok()?;
    // The stored hashes have this form.
    let which = format!(
        "{}\nNone\n{}.{}\n",
        model.address(),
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
