//! Settles each condition's options from the suite's, its own and the flags, and checks them.

use std::path::{Path, PathBuf};

use json::files::Folder;
use json::{Invalid, Value, Within};
use providers::ModelKind;
use store::PlannedCondition;
use templates::Template;

use super::definition::{Options, SuiteDefinition};
use crate::error::Error;

/// Refuses a bad flag under its own name, so that the suite is not blamed for it.
pub(crate) fn check_flags(flags: &Options) -> Result<(), Error> {
    let Err(Invalid { location, cause }) = resolve(flags.clone(), &Folder::Nowhere) else {
        return Ok(());
    };
    Err(Error::Usage(format!(
        "--{}: {cause}",
        location.as_key().replace('_', "-")
    )))
}

pub(super) fn conditions(
    definition: &SuiteDefinition,
    suite: &Path,
    folder: &Path,
    flags: &Options,
) -> Result<Vec<Condition>, Invalid> {
    let defaults = resolve(definition.options(), &Folder::of(suite))?;
    let condition = |name: &str, own: Options| Condition {
        name: name.to_owned(),
        options: own.or(&defaults),
        folder: folder.to_owned(),
    };
    let mut conditions = Vec::new();
    for (name, own) in &definition.conditions {
        let own = resolve(own.clone().unwrap_or_default(), &Folder::of(suite));
        conditions.push(condition(
            name,
            own.within(name.as_str()).within("conditions")?,
        ));
    }
    if conditions.is_empty() {
        conditions.push(condition(
            PlannedCondition::DEFAULT_NAME,
            Options::default(),
        ));
    }
    if let Some(models) = &definition.models {
        let crossed =
            crossed(&conditions, models, !definition.conditions.is_empty()).within("models")?;
        // A flag names the one model for all.
        if flags.model.is_none() {
            conditions = crossed;
        }
    }
    conditions
        .into_iter()
        .map(|condition| condition.overridden(flags))
        .collect()
}

/// Each condition with each model, as `CONDITION/MODEL`, or as `MODEL` if the suite names no conditions.
fn crossed(
    conditions: &[Condition],
    models: &[String],
    are_named: bool,
) -> Result<Vec<Condition>, Invalid> {
    if models.is_empty() {
        return Err(Invalid::new("this needs at least one model"));
    }
    let mut crossed = Vec::new();
    for condition in conditions {
        if condition.options.model.is_some() {
            return Err(Invalid::new(
                "give 'models', or 'model' in the suite or its conditions, but not both",
            ));
        }
        for (position, model) in models.iter().enumerate() {
            ModelKind::of(model).map_err(|error| Invalid::at(position, error))?;
            if models[..position].contains(model) {
                return Err(Invalid::at(position, "this model is named twice"));
            }
            let mut with_model = condition.clone();
            with_model.name = if are_named {
                format!("{}/{model}", condition.name)
            } else {
                model.clone()
            };
            with_model.options.model = Some(model.clone());
            crossed.push(with_model);
        }
    }
    Ok(crossed)
}

/// One way of asking: a model, a prompt and their settings.
#[derive(Debug, Clone)]
pub(crate) struct Condition {
    pub name: String,
    /// With the suite's defaults and the flags applied, and prompt files read in.
    pub options: Options,
    /// What a replay file's name is relative to, and where an `exec:` agent runs.
    pub folder: PathBuf,
}

impl Condition {
    /// A stored condition. One with an option that this version does not know cannot be obeyed, and is refused.
    pub(crate) fn of(planned: &PlannedCondition) -> Result<Self, Error> {
        let unknown = |cause| {
            Error::Usage(format!(
                "the condition '{}' needs a newer replyguard: {cause}",
                planned.name
            ))
        };
        Ok(Self {
            name: planned.name.clone(),
            options: planned.options.to().map_err(unknown)?,
            folder: planned.folder.clone(),
        })
    }

    pub(crate) fn planned(self) -> Result<PlannedCondition, Invalid> {
        Ok(PlannedCondition {
            name: self.name,
            options: Value::of(&self.options)?,
            folder: self.folder,
        })
    }

    pub(super) fn calls_an_agent(&self) -> bool {
        self.options.model_kind().is_some_and(ModelKind::is_agent)
    }

    pub(crate) fn repairs(&self) -> u32 {
        self.options.repairs.unwrap_or(1)
    }
    /// This condition under the flags. A replay file that a flag names is relative to where the command runs.
    pub(crate) fn overridden(self, flags: &Options) -> Result<Self, Invalid> {
        let names_replay = matches!(flags.model_kind(), Some(ModelKind::Replay(_)));
        let folder = if names_replay {
            std::env::current_dir().map_err(Invalid::new)?
        } else {
            self.folder
        };
        Ok(Self {
            options: resolve(flags.clone(), &Folder::Nowhere)?.or(&self.options),
            folder,
            ..self
        })
    }
}

/// Reads the prompt files in, and checks each option where it stands.
fn resolve(mut options: Options, folder: &Folder) -> Result<Options, Invalid> {
    let Options {
        system,
        system_file,
        prompt,
        prompt_file,
        ..
    } = &mut options;
    for (key, text, file) in [
        ("system", system, system_file.take()),
        ("prompt", prompt, prompt_file.take()),
    ] {
        let given_at = if file.is_some() {
            format!("{key}_file")
        } else {
            key.to_owned()
        };
        if let Some(file) = file {
            let (_, content) = folder
                .text(&file)
                .map_err(Invalid::from)
                .within(&*given_at)?;
            if text.replace(content.replace("\r\n", "\n")).is_some() {
                return Err(Invalid::at(
                    &*given_at,
                    format!("give '{key}' or '{given_at}', not both"),
                ));
            }
        }
        text.as_deref()
            .map(check_template)
            .transpose()
            .within(&*given_at)?;
    }
    let positive = [
        ("timeout", options.timeout),
        ("rpm", options.rpm),
        ("max_tokens", options.max_tokens.map(f64::from)),
    ];
    if let Some((key, _)) = positive
        .iter()
        .find(|(_, value)| value.is_some_and(|value| !(value > 0.0 && value < 1e9)))
    {
        return Err(Invalid::at(*key, "must be a number greater than 0"));
    }
    if options
        .temperature
        .is_some_and(|temperature| !(0.0..f64::INFINITY).contains(&temperature))
    {
        return Err(Invalid::at("temperature", "must be a number, 0 or more"));
    }
    if options
        .extra_body
        .as_ref()
        .and_then(|body| body.get("stream"))
        .is_some_and(|on| on.node().source() == "true")
    {
        return Err(
            Invalid::at("stream", "a streamed answer cannot be read; leave this out")
                .within("extra_body"),
        );
    }
    if options.price.is_some_and(|price| {
        price
            .input
            .min(price.output)
            .min(price.cached_input.unwrap_or(0.0))
            < 0.0
    }) {
        return Err(Invalid::at("price", "a price cannot be negative"));
    }
    if let Some(model) = &options.model {
        ModelKind::of(model).map_err(|error| Invalid::at("model", error))?;
    }
    Ok(options)
}

pub(super) fn chosen(
    mut conditions: Vec<Condition>,
    names: &[String],
) -> Result<Vec<Condition>, Error> {
    if let Some(name) = names
        .iter()
        .find(|name| !conditions.iter().any(|condition| condition.name == **name))
    {
        return Err(Error::Usage(words::unknown(
            "condition",
            name,
            conditions.iter().map(|condition| condition.name.as_str()),
        )));
    }
    conditions.retain(|condition| names.is_empty() || names.contains(&condition.name));
    Ok(conditions)
}

/// Refuses a template that does not compile, or that reads the answer.
fn check_template(template: &str) -> Result<(), Invalid> {
    if Template::compile(template)?
        .variables()
        .contains("expected")
    {
        return Err(Invalid::new(
            "a prompt never sees 'expected': the model would be told the answer",
        ));
    }
    Ok(())
}
