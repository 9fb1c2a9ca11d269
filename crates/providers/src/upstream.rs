//! An API that a proxy stands before. The request is the caller's own, and is sent once.

use std::sync::Arc;
use std::time::Instant;

use json::Cache;

use crate::call::{Call, Usage};
use crate::environment::Environment;
use crate::error::ConfigError;
use crate::http::{self, Endpoint, Response};
use crate::price::PriceListing;
use crate::secrets::Secrets;
use crate::wire::Api;

/// The headers in which a caller sends a key.
const KEY_HEADERS: [&str; 2] = ["authorization", "api-key"];

/// An OpenAI-compatible API.
pub struct Upstream {
    api: &'static Api,
    endpoint: Endpoint,
    own_key: Option<String>,
    listings: Cache<Arc<PriceListing>>,
}

/// What came of one request, with no key left in it.
#[derive(Debug)]
#[non_exhaustive]
pub struct Forwarded {
    /// The answer, if one came.
    pub response: Option<Response>,
    /// One for each choice, or one that failed.
    pub calls: Vec<Call>,
}

impl Upstream {
    /// `own_key` is sent for callers who bring none.
    pub fn new(base: &str, own_key: Option<String>) -> Result<Self, ConfigError> {
        let api = &crate::wire::CHAT_COMPLETIONS;
        let mut endpoint = (api.endpoint)(base, "", &Environment::default())?;
        if let Some(key) = &own_key {
            let (header, prefix) = api.key_header;
            endpoint = endpoint.with_header(header, &format!("{prefix}{key}"))?;
        }
        Ok(Self {
            api,
            endpoint,
            own_key,
            listings: Cache::default(),
        })
    }

    /// Sends a body with these headers. Keys are hidden before anything reads the answer, so that what is judged, stored
    /// and sent on is one text.
    pub async fn forward(&self, body: Vec<u8>, headers: &[(&str, &[u8])]) -> Forwarded {
        let keys = self.keys(headers);
        let headers = headers
            .iter()
            .filter_map(|(name, value)| http::header(name, value))
            .collect();
        let start = Instant::now();
        let posted = self.endpoint.post(body, headers).await;
        let latency = Some(start.elapsed());

        let (response, choices) = match posted {
            Ok(mut response) => {
                let key_hidden = hide_keys(&keys, &mut response);
                let mut choices = self.api.read_choices(&response);
                for reply in choices.iter_mut().flatten() {
                    reply.key_hidden = key_hidden;
                }
                (Some(response), choices)
            }
            Err(error) => (None, Err(error)),
        };
        let calls = match choices {
            Ok(replies) => replies
                .into_iter()
                .map(|reply| Call::new(Ok(reply), latency))
                .collect(),
            Err(mut error) => {
                keys.hide(&mut error.message);
                vec![Call::new(Err(error), latency)]
            }
        };
        Forwarded { response, calls }
    }

    /// What a call to this model cost in US dollars, if the price is known.
    pub fn cost(&self, model: &str, usage: &Usage) -> Option<f64> {
        let listing = self.listings.get(model).unwrap_or_else(|| {
            let listing = PriceListing::new(model, self.endpoint.url(), self.api.price_id);
            self.listings.keep(model, Arc::new(listing), model.len())
        });
        listing.of(usage)
    }

    fn keys(&self, headers: &[(&str, &[u8])]) -> Secrets {
        let mut keys = Vec::from_iter(self.own_key.clone());
        for (_, value) in headers
            .iter()
            .filter(|(name, _)| KEY_HEADERS.contains(name))
        {
            keys.extend(
                String::from_utf8_lossy(value)
                    .rsplit(' ')
                    .next()
                    .map(str::to_owned),
            );
        }
        Secrets::new(keys)
    }
}

/// Tells whether the body had any.
fn hide_keys(keys: &Secrets, response: &mut Response) -> bool {
    if response.status < 400 {
        return keys
            .clone()
            .without_placeholders()
            .hide_in_json(&mut response.body);
    }
    // Only an error's headers are passed on.
    let holds_key = |value: &[u8]| keys.hide(&mut String::from_utf8_lossy(value).into_owned());
    let harmless = response.headers().filter(|(_, value)| !holds_key(value));
    response.headers = harmless
        .filter_map(|(name, value)| http::header(name, value))
        .collect();
    keys.hide_in_json(&mut response.body)
}
