//! What calls took.

use runner::Attempt;
use serde::{Deserialize, Serialize};

/// What some calls took.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Spend {
    /// Calls that were made, failed ones included.
    pub calls: u64,
    /// Replies that came from the store. They are not calls, and cost nothing.
    #[serde(skip_serializing_if = "super::is_default")]
    pub cache_hits: u64,
    /// Tries that were sent again.
    #[serde(skip_serializing_if = "super::is_default")]
    pub transport_retries: u64,
    /// Input tokens.
    pub input_tokens: u64,
    /// Output tokens.
    pub output_tokens: u64,
    /// Replies whose tokens are not known.
    #[serde(skip_serializing_if = "super::is_default")]
    pub uncounted: u64,
    /// Replies whose cost is not known.
    #[serde(skip_serializing_if = "super::is_default")]
    pub unpriced: u64,
    /// US dollars for the others.
    #[serde(skip_serializing_if = "super::is_default")]
    pub known_cost: f64,
}

impl Spend {
    pub(super) fn of(attempt: &Attempt) -> Self {
        if attempt.cached {
            return Self {
                cache_hits: 1,
                ..Self::default()
            };
        }
        let usage = attempt.usage.unwrap_or_default();
        let answered = attempt.error.is_none();
        Self {
            calls: 1,
            cache_hits: 0,
            transport_retries: attempt.transport_retries.len() as u64,
            input_tokens: usage.input_tokens,
            output_tokens: usage.output_tokens,
            uncounted: u64::from(answered && attempt.usage.is_none()),
            unpriced: u64::from(answered && attempt.cost.is_none()),
            known_cost: attempt.cost.unwrap_or(0.0),
        }
    }

    /// US dollars, unless the price of any reply is unknown.
    pub fn cost(&self) -> Option<f64> {
        (self.unpriced == 0).then_some(self.known_cost)
    }

    /// All tokens, unless none of the replies was counted.
    pub fn tokens(&self) -> Option<u64> {
        let tokens = self.input_tokens.saturating_add(self.output_tokens);
        (tokens > 0 || self.uncounted == 0).then_some(tokens)
    }
}

impl std::ops::Add for Spend {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            calls: self.calls + other.calls,
            cache_hits: self.cache_hits + other.cache_hits,
            transport_retries: self.transport_retries + other.transport_retries,
            input_tokens: self.input_tokens.saturating_add(other.input_tokens),
            output_tokens: self.output_tokens.saturating_add(other.output_tokens),
            uncounted: self.uncounted + other.uncounted,
            unpriced: self.unpriced + other.unpriced,
            known_cost: self.known_cost + other.known_cost,
        }
    }
}
