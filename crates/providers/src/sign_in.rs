//! Which key a model is sent, and which keys must never be stored.

use crate::environment::{Environment, is_variable_name};
use crate::error::ConfigError;
use crate::http::Endpoint;
use crate::kind::ModelKind;
use crate::secrets::Secrets;
use crate::settings::Settings;
use crate::wire::{Api, is_foreign_key};

pub(crate) struct SignIn<'a> {
    /// Where the key may be. The first that is set wins.
    variables: Vec<&'a str>,
    pub key: Option<String>,
    /// The key, and whatever else in the environment is named like a secret.
    pub secrets: Secrets,
}

impl<'a> SignIn<'a> {
    pub(crate) fn new(
        kind: ModelKind<'_>,
        settings: &'a Settings,
        environment: &Environment,
    ) -> Result<Self, ConfigError> {
        let variables = match (&settings.api_key_env, kind) {
            (Some(variable), _) => vec![variable.as_str()],
            // An address from a suite must not be sent the user's usual key.
            (None, ModelKind::Api(api, _)) if settings.base_url.is_none() => {
                api.key_variables.to_vec()
            }
            (None, _) => Vec::new(),
        };
        if !variables
            .iter()
            .all(|variable| is_variable_name(variable) || environment.get(variable).is_some())
        {
            return Err(ConfigError(
                "`api_key_env` takes the name of an environment variable, not the key itself"
                    .to_owned(),
            ));
        }
        let key = variables
            .iter()
            .find_map(|variable| environment.get(variable));
        let secrets = environment.secrets(key.as_deref());
        let agent = match kind {
            ModelKind::Exec(address) | ModelKind::Http(address) => Some(address),
            _ => None,
        };
        let stored = [
            agent,
            settings.base_url.as_deref(),
            settings.extra_body.as_deref(),
        ];
        if stored
            .into_iter()
            .flatten()
            .any(|setting| secrets.are_in(setting))
        {
            return Err(ConfigError(
                "`model`, `base_url` or `extra_body` spells out a key, and they are stored; name its variable in \
                 `api_key_env`, or let an agent read it from its environment".to_owned(),
            ));
        }
        Ok(Self {
            variables,
            key,
            secrets,
        })
    }

    pub(crate) fn refuse_foreign_key(&self, api: &Api, model: &str) -> Result<(), ConfigError> {
        match self
            .variables
            .iter()
            .find(|variable| is_foreign_key(api, variable))
        {
            Some(variable) => Err(ConfigError(format!(
                "{model} would be sent another provider's key, {variable}; change `api_key_env`, or leave it out"
            ))),
            None => Ok(()),
        }
    }

    pub(crate) fn add_key(
        &self,
        endpoint: Endpoint,
        (header, prefix): (&'static str, &str),
    ) -> Result<Endpoint, ConfigError> {
        match &self.key {
            Some(key) => endpoint.with_header(header, &format!("{prefix}{key}")),
            None => Ok(endpoint),
        }
    }

    /// Where the key came from or should come from, for advice.
    pub(crate) fn source(&self) -> String {
        if self.variables.is_empty() {
            "a variable that `api_key_env` names".to_owned()
        } else {
            self.variables.join(" or ")
        }
    }
}
