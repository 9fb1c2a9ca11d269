//! Sets a model up from the options that name it.

use std::path::Path;
use std::time::Duration;

use json::{Invalid, Value, files};
use providers::{Environment, Model, ModelKind, Settings};

use crate::error::Error;
use crate::records::{FieldMap, lines_of};
use crate::suite::Options;

/// Sets up the model that `options` name. A replay file and an agent are found from `folder`.
pub fn model_for(
    options: &Options,
    folder: &Path,
    environment: &Environment,
) -> Result<Model, Error> {
    let name = options.model.as_deref().ok_or_else(|| {
        Error::Usage("no model is named: give the suite a `model`, or pass --model".to_owned())
    })?;
    if let ModelKind::Replay(file) = ModelKind::of(name)? {
        let mut replay = providers::Replay::default();
        lines_of(&files::join(folder, file), |line| {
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
            .transpose()
            .map_err(Invalid::new)?,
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
    let tool_calls = FieldMap::default().tool_calls(line.node())?;
    Ok(providers::ReplayLine {
        tool_calls,
        ..line.to()?
    })
}
