//! A condition, set up to make requests.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use guard_core::Guard;
use json::{Invalid, Value, files};
use providers::{AdaptedSchema, CallLabel, Environment, Message, Model, Request, Settings};

use super::PlannedRequest;
use crate::case::Guards;
use crate::suite::{Options, Prompt};
use crate::{Case, Condition, Error, Plan, records};

/// A key of the user's own is allowed, unless it looks like a slip for one that the line lacks.
fn replay_line(line: &Value) -> Result<providers::ReplayLine, Invalid> {
    let known = providers::ReplayLine::KEYS;
    let is_slip = |key: &&str| {
        words::nearest(key, known).is_some_and(|meant| line.node().get(meant).is_none())
    };
    if let Some(slip) = line
        .node()
        .children()
        .map(|member| member.key())
        .find(is_slip)
    {
        return Err(Invalid::new(words::unknown("key", slip, known)));
    }
    let tool_calls = records::FieldMap::default().tool_calls(line.node())?;
    Ok(providers::ReplayLine {
        tool_calls,
        ..line.to()?
    })
}

/// Sets up the model that `options` name. A replay file and an agent are found from `folder`.
pub fn model_for(
    options: &Options,
    folder: &Path,
    environment: &Environment,
) -> Result<Model, Error> {
    let name = options.model.as_deref().ok_or_else(|| {
        Error::usage("no model is named: give the suite a `model`, or pass --model")
    })?;
    if let Some(file) = name.strip_prefix("replay:") {
        let mut replay = providers::Replay::default();
        records::lines_of(&files::join(folder, file), |line| {
            replay.add(replay_line(line)?).map_err(Invalid::new)
        })?;
        return Ok(Model::replay(name, replay));
    }
    let settings = Settings {
        temperature: options.temperature,
        max_tokens: options.max_tokens,
        max_tokens_field: options.max_tokens_field.clone(),
        seed: options.seed,
        extra_body: options
            .extra_body
            .as_ref()
            .map(serde_json::to_string)
            .transpose()?,
        base_url: options.base_url.clone(),
        api_key_env: options.api_key_env.clone(),
        timeout: options
            .timeout
            .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()),
        retries: options.transport_retries,
        rpm: options.rpm,
        price: options.price,
        folder: Some(folder.to_owned()),
    };
    Ok(Model::new(name, settings, environment)?)
}

pub(super) struct Caller {
    pub condition: Condition,
    pub model: Model,
    prompt: Prompt,
}

/// A schema as one model is sent it.
#[derive(Default)]
pub(super) struct Adapted {
    sent: Option<Arc<AdaptedSchema>>,
    /// The same, for the attempt's record, if it went to an API's schema mode.
    pub stored: Option<Value>,
    pub notes: Vec<String>,
}

/// What all requests for one case under one condition share.
pub(super) struct Opening {
    pub messages: Vec<Message>,
    pub schema: Arc<Adapted>,
    input: Option<Value>,
}

impl Opening {
    pub(super) fn request<'a>(
        &'a self,
        messages: &'a [Message],
        label: CallLabel<'a>,
    ) -> Request<'a> {
        Request {
            messages,
            schema: self.schema.sent.as_deref(),
            input: self.input.as_ref(),
            label,
        }
    }
}

impl Caller {
    pub(super) fn all(plan: &Plan, environment: &Environment) -> Result<Vec<Self>, Error> {
        let mut callers: Vec<Self> = Vec::new();
        for condition in &plan.conditions {
            let mut model = model_for(&condition.options, &condition.folder, environment)?;
            model.check_extra_body(condition.options.api_schema == Some(true))?;
            callers
                .iter()
                .for_each(|earlier| model.share_pace_with(&earlier.model));
            let prompt = Prompt::new(condition).map_err(Error::usage)?;
            callers.push(Self {
                condition: condition.clone(),
                model,
                prompt,
            });
        }
        Ok(callers)
    }

    pub(super) fn require_key(&self) -> Result<(), Error> {
        Ok(self.model.require_key()?)
    }

    pub(super) fn uses_schema_mode(&self) -> bool {
        self.condition.options.api_schema == Some(true)
    }

    pub(super) fn schema(&self, guard: &Guard) -> Arc<Adapted> {
        let adapt = || {
            let Some(schema) = guard.schema() else {
                return Adapted {
                    notes: vec!["a case has no schema, so none is sent for it".to_owned()],
                    ..Adapted::default()
                };
            };
            let adapted = self.model.adapt_schema(schema);
            let stored = adapted
                .sent
                .clone()
                .filter(|_| self.uses_schema_mode() && !self.model.is_replay());
            Adapted {
                stored,
                notes: adapted.notes.clone(),
                sent: Some(adapted),
            }
        };
        if !self.uses_schema_mode() && !self.model.is_agent() {
            return Arc::default();
        }
        Arc::new(adapt())
    }

    pub(super) fn opening(&self, case: &Case, guard: &Guard) -> Result<Opening, Error> {
        let input = case.input.clone().filter(|_| self.model.is_agent());
        Ok(Opening {
            messages: self.prompt.render(case, guard).map_err(Error::usage)?,
            schema: self.schema(guard),
            input,
        })
    }

    pub(super) fn plan(&self, case: &Case, guards: &Guards) -> Result<PlannedRequest, Error> {
        let opening = self.opening(
            case,
            &guards
                .with_schema(case.output_schema.as_ref())
                .map_err(Error::usage)?,
        )?;
        let label = CallLabel {
            case_id: &case.id,
            condition: &self.condition.name,
            repeat: 1,
            attempt: 0,
        };
        let body = self
            .model
            .body(&opening.request(&opening.messages, label))
            .map_err(Error::usage)?;
        Ok(PlannedRequest {
            case_id: case.id.clone(),
            condition: self.condition.name.clone(),
            model: self.model.name().to_owned(),
            address: self.model.address().to_owned(),
            body: Value::parse_envelope(&String::from_utf8_lossy(&body)).map_err(Error::usage)?,
            messages: opening.messages,
        })
    }
}
