//! The chat APIs: how a request is written and an answer is read. A new one is a file here, and an entry of [`APIS`].

mod anthropic;
mod api;
mod failure;
mod gemini;
mod lenient;
mod openai;

pub use api::Api;
pub(crate) use api::Target;
pub(crate) use failure::from_response as failure;
pub(crate) use openai::API as CHAT_COMPLETIONS;

pub(crate) static APIS: &[&Api] = &[&openai::API, &gemini::API, &anthropic::API];

/// The API that a model's name starts with, such as `openai`.
pub fn api_named(scheme: &str) -> Option<&'static Api> {
    APIS.iter().copied().find(|api| api.scheme == scheme)
}

/// Whether a variable has the prefix of one that gives some API its key or its address, as `OPENAI_` is.
pub fn is_variable_of_an_api(name: &str) -> bool {
    let mut variables = APIS
        .iter()
        .flat_map(|api| api.key_variables.iter().chain([&api.base_variable]));
    variables.any(|variable| {
        variable
            .split_inclusive('_')
            .next()
            .is_some_and(|prefix| name.starts_with(prefix))
    })
}

/// Whether this variable holds the key of other APIs than this one.
pub(crate) fn is_foreign_key(api: &Api, variable: &str) -> bool {
    let is_key_of = |api: &Api| api.key_variables.contains(&variable);
    !is_key_of(api) && APIS.iter().any(|other| is_key_of(other))
}
