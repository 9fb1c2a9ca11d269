//! One case under one condition in one round: the loop's host in a run.

use std::sync::{Arc, OnceLock};

use guard_core::Guard;
use json::Value;
use providers::{CallLabel, Environment, ErrorKind, Slot};
use runner::{Attempt, Called, History, Host, Purpose, Step, drive};
use store::{AttemptKey, Entry, Outcome, Place, Plan, Run, Writer};
use tokio_util::sync::CancellationToken;

use super::cache::{ReplyCache, RequestHash, request_hash};
use super::caller::{Caller, PreparedCase};
use super::pace::Pace;
use crate::check_command;
use crate::error::Error;

/// What all jobs of a run share.
pub(super) struct RunContext {
    pub run: Arc<Run>,
    pub guard: Guard,
    pub callers: Vec<Caller>,
    pub environment: Environment,
    pub writer: Writer,
    pub cache: Option<ReplyCache>,
    pub pace: Arc<Pace>,
    pub stop: CancellationToken,
    /// The first reason to stop.
    pub stopped: OnceLock<String>,
}

impl RunContext {
    pub(super) fn stop_with(&self, reason: String) {
        self.stopped.get_or_init(|| reason);
        self.stop.cancel();
    }
}

/// A result that has something due.
pub(super) struct Job {
    pub prepared: Arc<PreparedCase>,
    /// The condition's position.
    pub rank: usize,
    pub place: Place,
    pub history: History,
    pub attempt_keys: Vec<AttemptKey>,
}

impl Job {
    /// Returns the outcome, if anything was stored. `slot` is held until the last attempt is, so that a crash loses no
    /// more calls than the gate is wide.
    pub(super) async fn run(mut self, context: Arc<RunContext>, slot: Slot) -> Option<Outcome> {
        let mut host = JobHost {
            context: &context,
            prepared: &self.prepared,
            rank: self.rank,
            place: &self.place,
            slot,
            attempt_keys: self.attempt_keys,
            new_request: None,
            reply_bytes: None,
            outcome: None,
        };
        if let Err(error) = drive(&self.prepared.case, &mut self.history, &mut host).await {
            context.stop_with(format!("The run stopped: {error}."));
        }
        host.outcome
    }
}

struct JobHost<'j> {
    context: &'j RunContext,
    prepared: &'j PreparedCase,
    rank: usize,
    place: &'j Place,
    slot: Slot,
    /// Of the attempts that are stored, which are all but the one under way.
    attempt_keys: Vec<AttemptKey>,
    /// The hash of the request that was just answered, for a later `--cache`.
    new_request: Option<RequestHash>,
    /// The size of the reply that this job was last given.
    reply_bytes: Option<usize>,
    outcome: Option<Outcome>,
}

impl JobHost<'_> {
    fn made(&mut self, attempt: Attempt) -> Called {
        let mut bytes = attempt.reply.as_deref().map_or(0, str::len);
        for call in &attempt.tool_calls {
            bytes += call.arguments.len();
        }
        self.reply_bytes = Some(bytes);
        Called::Made(attempt)
    }
}

impl Host for JobHost<'_> {
    type Error = Error;

    async fn call(&mut self, mut attempt: Attempt) -> Result<Called, Error> {
        let RunContext {
            run,
            callers,
            cache,
            stop,
            ..
        } = self.context;
        if stop.is_cancelled() {
            return Ok(Called::Postponed);
        }
        let model = &callers[self.rank].model;
        let Place {
            position,
            condition,
            repeat,
            ..
        } = self.place;
        attempt.id = format!(
            "{}-{position}.{}.{repeat}.{}",
            run.id,
            self.rank,
            self.attempt_keys.len()
        );
        attempt.model = Some(model.name().to_owned());
        attempt.api_schema.clone_from(&self.prepared.api_schema);

        let label = CallLabel {
            case_id: &self.prepared.data.id,
            condition,
            repeat: *repeat,
            attempt: attempt.number,
        };
        let request = self.prepared.request(&attempt.messages, label);
        let hash = request_hash(model, &request);
        if let (Some(cache), Some(hash)) = (cache, &hash)
            && let Some(answered) = cache.answer(hash, &attempt)?
        {
            return Ok(self.made(answered));
        }
        let Some(call) = model
            .call_until(&request, &mut self.slot, stop.cancelled())
            .await
        else {
            return Ok(Called::Postponed);
        };
        match &call.outcome {
            Ok(_) => self.new_request = hash,
            Err(error)
                if error.kind == ErrorKind::NotRecorded && attempt.purpose != Purpose::First =>
            {
                return Ok(Called::Withheld);
            }
            Err(error) => {
                if let Some(advice) = &error.advice {
                    self.context
                        .stop_with(format!("The run stopped: {error}\n{advice}"));
                }
            }
        }
        Ok(self.made(attempt.answered(call)))
    }

    async fn consult(&mut self, _: &str, question: &Value) -> Result<Option<String>, Error> {
        let RunContext {
            callers,
            environment,
            stop,
            ..
        } = self.context;
        if stop.is_cancelled() {
            return Ok(None);
        }
        let timeout = callers[self.rank].condition.options.timeout;
        Ok(Some(
            check_command::respond(&self.prepared.data, question, environment, timeout).await?,
        ))
    }

    async fn judge(&mut self, work: impl FnOnce() -> Step + Send + 'static) -> Result<Step, Error> {
        Ok(self.context.pace.judge(self.reply_bytes, work).await)
    }

    async fn save(&mut self, history: &History) -> Result<(), Error> {
        let outcome = Outcome::of(&self.prepared.data, history);
        let make_entry = {
            let place = self.place.clone();
            let history = history.clone();
            let outcome = outcome.clone();
            let stored = std::mem::take(&mut self.attempt_keys);
            let request = self.new_request.take();
            move |plan: &Plan| {
                let mut entry = Entry::new(plan, place, &history, &stored, &outcome)?;
                entry.request = request;
                Ok(vec![entry])
            }
        };
        self.attempt_keys = self
            .context
            .writer
            .commit(&self.context.run, make_entry)
            .await?
            .concat();
        self.outcome = Some(outcome);
        Ok(())
    }
}
