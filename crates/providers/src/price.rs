//! What a call cost.

use std::sync::atomic::{AtomicBool, Ordering};

use genai_prices::{PriceRequest, UsageKey};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::call::Usage;

/// A price in US dollars for a million tokens.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Price {
    /// For input.
    pub input: f64,
    /// For output, reasoning included.
    pub output: f64,
    /// For input that is read from the provider's cache. The default is the input price.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cached_input: Option<f64>,
}

impl Price {
    pub(crate) fn of(&self, usage: &Usage) -> f64 {
        let cached = usage.cache_read_tokens.unwrap_or(0).min(usage.input_tokens);
        let input = (usage.input_tokens - cached) as f64 * self.input
            + cached as f64 * self.cached_input.unwrap_or(self.input);
        (input + usage.output_tokens as f64 * self.output) / 1e6
    }
}

/// One model's entry in the `genai-prices` table.
pub(crate) struct PriceListing {
    pub model: String,
    url: String,
    /// Whose table applies if the address is not one that the table knows, as a proxy's is not.
    provider: &'static str,
    /// Set after the first miss, since a miss searches the whole table.
    unlisted: AtomicBool,
}

impl PriceListing {
    pub(crate) fn new(model: &str, url: &str, provider: &'static str) -> Self {
        Self {
            model: model.to_owned(),
            url: url.to_owned(),
            provider,
            unlisted: false.into(),
        }
    }

    pub(crate) fn of(&self, usage: &Usage) -> Option<f64> {
        if self.unlisted.load(Ordering::Relaxed) {
            return None;
        }
        let mut tokens = genai_prices::Usage::new();
        for (key, count) in [
            (UsageKey::INPUT_TOKENS, Some(usage.input_tokens)),
            (UsageKey::OUTPUT_TOKENS, Some(usage.output_tokens)),
            (UsageKey::CACHE_READ_TOKENS, usage.cache_read_tokens),
            (UsageKey::CACHE_WRITE_TOKENS, usage.cache_write_tokens),
        ] {
            if let Some(count) = count {
                tokens.insert(key, count as f64);
            }
        }
        let request = || PriceRequest::new(&self.model, &tokens);
        let price = genai_prices::calculate(&request().with_provider_api_url(&self.url))
            .or_else(|_| genai_prices::calculate(&request().with_provider_id(self.provider)));
        self.unlisted.store(
            price
                .as_ref()
                .is_err_and(|error| error.kind() == genai_prices::ErrorKind::ModelNotFound),
            Ordering::Relaxed,
        );
        price.ok().map(|price| price.total_price)
    }
}
