//! A model's settings. Each is sent only if it is set.

use std::time::Duration;

use crate::price::Price;

/// How to call a model.
#[derive(Debug, Clone, Default)]
pub struct Settings {
    /// The sampling temperature.
    pub temperature: Option<f64>,
    /// The most tokens that a reply may take, reasoning included.
    pub max_tokens: Option<u32>,
    /// The request field for `max_tokens` on an `openai:` server, where the default is wrong for it.
    pub max_tokens_field: Option<String>,
    /// The sampling seed. Anthropic has none.
    pub seed: Option<i64>,
    /// More fields for the request's body, as the text of a JSON object.
    pub extra_body: Option<String>,
    /// The API's address. It gets no key but the one that `api_key_env` names.
    pub base_url: Option<String>,
    /// The environment variable that holds the key.
    pub api_key_env: Option<String>,
    /// The time limit of one try. The default is five minutes.
    pub timeout: Option<Duration>,
    /// The most transport retries of one call. The default is 10 for a rate limit, and 3 for anything else.
    pub retries: Option<u32>,
    /// The most requests a minute.
    pub rpm: Option<f64>,
    /// Overrides the price table.
    pub price: Option<Price>,
    /// Where an `exec:` agent runs.
    pub folder: Option<std::path::PathBuf>,
}

impl Settings {
    pub(crate) fn time_limit(&self) -> Duration {
        self.timeout.unwrap_or(Duration::from_secs(300))
    }
}
