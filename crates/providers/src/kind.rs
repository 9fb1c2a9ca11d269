//! What a model's name says.

use itertools::Itertools;

use crate::error::ConfigError;
use crate::wire::{APIS, Api, api_named};

/// What a model's name stands for.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum ModelKind<'a> {
    /// An API, and the model that it is asked for.
    Api(&'static Api, &'a str),
    /// `replay:FILE`.
    Replay(&'a str),
    /// `exec:COMMAND`.
    Exec(&'a str),
    /// `http:URL`.
    Http(&'a str),
}

impl<'a> ModelKind<'a> {
    /// Reads a name, without setting anything up.
    pub fn of(name: &'a str) -> Result<Self, ConfigError> {
        let unknown = || {
            let apis = APIS
                .iter()
                .map(|api| format!("{}:NAME", api.scheme))
                .join(", ");
            ConfigError(format!(
                "'{name}' is not a model; write {apis}, replay:FILE, exec:COMMAND or http:URL"
            ))
        };
        let (scheme, rest) = name.split_once(':').ok_or_else(unknown)?;
        match (scheme, rest.trim()) {
            (_, "") => Err(unknown()),
            ("replay", _) => Ok(Self::Replay(rest)),
            ("exec", command) => Ok(Self::Exec(command)),
            ("http" | "https", url) if url.starts_with("//") => Ok(Self::Http(name)),
            ("http" | "https", url) => Ok(Self::Http(url)),
            (_, model) => Ok(Self::Api(api_named(scheme).ok_or_else(unknown)?, model)),
        }
    }

    /// Whether it is a user's own agent.
    pub fn is_agent(self) -> bool {
        matches!(self, Self::Exec(_) | Self::Http(_))
    }
}
