//! A model, set up from its name and ready to be called.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use serde_json::value::RawValue;

use crate::Secrets;
use crate::environment::is_variable_name;
use crate::pacer::Pacer;
use crate::price::Listing;
use crate::retry::Transport;
use crate::{
    Api, ApiSchema, Call, CallError, ConfigError, Endpoint, Environment, ErrorKind, Replay, Reply,
    Request, Settings, Slot, Usage, agent, dialect,
};

/// The later version refuses every sampling setting.
const ANTHROPIC_VERSION: &str = "2023-06-01";

const FORMS: &str =
    "openai:NAME, gemini:NAME, anthropic:NAME, replay:FILE, exec:COMMAND or http:URL";

/// A model or an agent. Tasks can share it.
pub struct Model {
    name: String,
    backend: Backend,
    settings: Settings,
    pacer: Arc<Pacer>,
    secrets: Secrets,
    /// Those that a reply could repeat.
    reply_secrets: Secrets,
    /// Where the key came from or should come from, for advice.
    key_source: String,
    missing_key: bool,
}

enum Backend {
    Api {
        api: Api,
        endpoint: Endpoint,
        listing: Listing,
    },
    HttpAgent(Endpoint),
    Exec(agent::Command),
    Replay(Replay),
}

impl Model {
    /// Sets up `openai:NAME`, `gemini:NAME`, `anthropic:NAME`, `exec:COMMAND` or `http:URL`. Nothing is called yet.
    pub fn new(
        name: &str,
        settings: Settings,
        environment: &Environment,
    ) -> Result<Self, ConfigError> {
        let (api, scheme, rest) = split(name)?;
        // An address from a suite must not be sent the user's usual key.
        let usual = api
            .filter(|_| settings.base_url.is_none())
            .map(|api| api.facts().key_variables)
            .unwrap_or_default();
        let variables = settings
            .api_key_env
            .as_deref()
            .map_or_else(|| usual.to_vec(), |variable| vec![variable]);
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
        let stored = [
            Some(rest).filter(|_| api.is_none()),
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
                 `api_key_env`, or let an agent read it from its environment"
                    .to_owned(),
            ));
        }
        let with_key = |endpoint: Endpoint, (header, prefix)| {
            key.iter().try_fold(endpoint, |endpoint, key| {
                endpoint.with_header(header, &format!("{prefix}{key}"))
            })
        };
        let mut needs_key = settings.api_key_env.is_some();
        let backend = match api {
            Some(api) => {
                let facts = api.facts();
                let base = settings
                    .base_url
                    .clone()
                    .or_else(|| environment.get(facts.base_variable));
                needs_key |= base.is_none();
                if let Some(variable) = variables
                    .iter()
                    .find(|variable| base.is_none() && api.is_foreign_key(variable))
                {
                    return Err(ConfigError(format!(
                        "{name} would be sent another provider's key, {variable}; change `api_key_env`, or leave it out"
                    )));
                }
                let endpoint = with_key(
                    api_endpoint(
                        api,
                        base.as_deref().unwrap_or(facts.default_base),
                        rest,
                        environment,
                    )?,
                    facts.key_header,
                )?;
                let listing = Listing {
                    model: rest.to_owned(),
                    url: endpoint.url().to_owned(),
                    provider: facts.price_id,
                    unlisted: false.into(),
                };
                Backend::Api {
                    api,
                    endpoint,
                    listing,
                }
            }
            None if scheme == "exec" => Backend::Exec(agent::Command {
                line: rest.to_owned(),
                variables: environment.additions(),
            }),
            None => Backend::HttpAgent(with_key(
                Endpoint::new(if rest.starts_with("//") { name } else { rest }, "")?,
                ("authorization", "Bearer "),
            )?),
        };
        // A server knows no secret but its key. Any other match, with `SORT_KEY` say, is an honest answer.
        let keys_in_use = match backend {
            Backend::Exec(_) => environment.credentials(key.as_deref()),
            _ => Secrets::new(key.clone()),
        };
        let model = Self {
            reply_secrets: keys_in_use.without_placeholders(),
            secrets,
            key_source: if variables.is_empty() {
                "a variable that `api_key_env` names".to_owned()
            } else {
                variables.join(" or ")
            },
            missing_key: needs_key && key.is_none(),
            ..Self::with_backend(name, backend, settings)
        };
        model.check_extra_body(false)?;
        Ok(model)
    }

    /// Refuses an `extra_body` that would replace the messages or a setting, which are recorded as sent.
    pub fn check_extra_body(&self, uses_schema_mode: bool) -> Result<(), ConfigError> {
        let Backend::Api {
            api,
            endpoint,
            listing,
        } = &self.backend
        else {
            return Ok(());
        };
        match api.replaced_field(
            &listing.model,
            endpoint.host(),
            &self.settings,
            uses_schema_mode,
        ) {
            Some(field) => Err(ConfigError(format!(
                "`extra_body` may add to a request, but its '{field}' would change what the record shows as sent; \
             leave it out, and use the suite's own key for that"
            ))),
            None => Ok(()),
        }
    }

    fn with_backend(name: &str, backend: Backend, settings: Settings) -> Self {
        let pacer = Arc::new(Pacer::new(settings.rpm));
        Self {
            name: name.to_owned(),
            backend,
            settings,
            pacer,
            secrets: Secrets::default(),
            reply_secrets: Secrets::default(),
            key_source: String::new(),
            missing_key: false,
        }
    }

    /// A model that answers from stored lines.
    pub fn replay(name: &str, replay: Replay) -> Self {
        Self::with_backend(name, Backend::Replay(replay), Settings::default())
    }

    /// Refuses a name that [`Model::new`] does not know, without setting anything up.
    pub fn check_name(name: &str) -> Result<(), ConfigError> {
        split(name).map(drop)
    }

    /// Whether this is the name of a user's own agent.
    pub fn names_an_agent(name: &str) -> bool {
        matches!(split(name), Ok((None, ..)))
    }

    /// The name that it was set up from.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Where calls go: a URL, a command, or a replay's name.
    pub fn address(&self) -> &str {
        match &self.backend {
            Backend::Api { endpoint, .. } | Backend::HttpAgent(endpoint) => endpoint.url(),
            Backend::Exec(_) | Backend::Replay(_) => &self.name,
        }
    }

    /// Whether it answers from stored lines.
    pub fn is_replay(&self) -> bool {
        matches!(self.backend, Backend::Replay(_))
    }

    /// Whether it is the user's own agent, which is always told the schema.
    pub fn is_agent(&self) -> bool {
        matches!(self.backend, Backend::Exec(_) | Backend::HttpAgent(_))
    }

    /// Fails if calls would go out without a key that they need.
    pub fn require_key(&self) -> Result<(), ConfigError> {
        if self.missing_key {
            Err(ConfigError(format!(
                "{} needs a key: set {} in the environment or in .env",
                self.name, self.key_source
            )))
        } else {
            Ok(())
        }
    }

    /// Takes `other`'s pace if it is the same model under the same `rpm`, so that the two share one ceiling.
    pub fn share_pace_with(&mut self, other: &Self) {
        if (self.name(), self.address(), self.settings.rpm)
            == (other.name(), other.address(), other.settings.rpm)
        {
            self.pacer = Arc::clone(&other.pacer);
        }
    }

    /// Fits a schema to this model's API. Returns what to send, if anything, and what had to be dropped or changed.
    pub fn adapt_schema(&self, schema: &RawValue) -> (Option<ApiSchema>, Vec<String>) {
        match self.backend {
            Backend::Api { api, .. } => dialect::adapt(api, schema),
            _ => (
                Some(ApiSchema {
                    schema: schema.to_owned(),
                    strict: false,
                }),
                Vec::new(),
            ),
        }
    }

    /// The JSON that a request is sent as. It holds no key.
    pub fn body(&self, request: &Request<'_>) -> Result<Vec<u8>, CallError> {
        let body = match &self.backend {
            Backend::Api {
                api,
                endpoint,
                listing,
            } => api.body(&listing.model, endpoint.host(), &self.settings, request),
            _ => agent::body(request),
        };
        body.map_err(|error| {
            CallError::new(
                ErrorKind::BadRequest,
                format!("cannot write the request: {error}"),
            )
        })
    }

    /// What a call cost in US dollars, if the price is known.
    pub fn cost(&self, usage: &Usage) -> Option<f64> {
        match (&self.settings.price, &self.backend) {
            (Some(price), _) => Some(price.of(usage)),
            (None, Backend::Api { listing, .. }) => listing.of(usage),
            _ => None,
        }
    }

    /// Makes one call, with transport retries. While it waits to retry, it gives `slot` up to other calls.
    pub async fn call(&self, request: &Request<'_>, slot: &mut Slot) -> Call {
        self.call_until(request, slot, std::future::pending())
            .await
            .expect("a call that nothing stops is made")
    }

    /// [`Model::call`], which sends nothing more once `stop` completes. A try that is in flight is finished, since it is
    /// paid for. `None` if nothing was sent.
    pub async fn call_until(
        &self,
        request: &Request<'_>,
        slot: &mut Slot,
        stop: impl Future<Output = ()>,
    ) -> Option<Call> {
        let at_once = |outcome| {
            Some(Call {
                outcome,
                retries: Vec::new(),
                latency: Duration::ZERO,
                stderr: None,
            })
        };
        let body = match (&self.backend, self.body(request)) {
            (Backend::Replay(replay), _) => return at_once(replay.answer(request.label)),
            (_, Err(error)) => return at_once(Err(error)),
            (_, Ok(body)) => body,
        };
        let stderr = Mutex::default();
        let transport = Transport {
            settings: &self.settings,
            pacer: &self.pacer,
            secrets: &self.secrets,
        };
        let mut call = transport
            .send(slot, stop, || self.try_once(&body, &stderr))
            .await?;
        let stderr = stderr.into_inner().unwrap_or_else(PoisonError::into_inner);
        call.stderr =
            Some(String::from_utf8_lossy(&stderr).into_owned()).filter(|text| !text.is_empty());
        if let Some(text) = &mut call.stderr {
            self.secrets.hide_in_excerpt(text);
        }
        match &mut call.outcome {
            Ok(reply) => self.hide_keys(reply),
            Err(error) => error.advice = error.advice.take().or_else(|| self.advice(error)),
        }
        Some(call)
    }

    /// What is judged loses only the keys in use. The rest may lose anything that is named like a secret.
    fn hide_keys(&self, reply: &mut Reply) {
        let of_calls = reply.tool_calls.iter_mut().flat_map(|call| {
            [
                Some(&mut call.name),
                Some(&mut call.arguments),
                call.result.as_mut(),
            ]
        });
        for judged in of_calls.chain([reply.text.as_mut()]).flatten() {
            reply.key_hidden |= self.reply_secrets.hide(judged);
        }
        let others = if self.is_agent() {
            &self.secrets
        } else {
            &self.reply_secrets
        };
        for unjudged in [
            &mut reply.reasoning,
            &mut reply.refusal,
            &mut reply.raw_finish,
        ]
        .into_iter()
        .flatten()
        {
            others.hide(unjudged);
        }
        if let Some(trace) = &mut reply.trace {
            others.hide_in_json(trace);
        }
    }

    async fn try_once(&self, body: &[u8], stderr: &Mutex<Vec<u8>>) -> Result<Reply, CallError> {
        match &self.backend {
            Backend::Api { api, endpoint, .. } => {
                api.read(&endpoint.post(body.to_vec(), Default::default()).await?)
            }
            Backend::HttpAgent(endpoint) => {
                agent::read_response(&endpoint.post(body.to_vec(), Default::default()).await?)
            }
            Backend::Exec(command) => {
                Box::pin(command.run(body, &self.settings, &self.secrets, stderr)).await
            }
            Backend::Replay(_) => Err(CallError::new(
                ErrorKind::NotRecorded,
                "a replay sends nothing",
            )),
        }
    }

    fn advice(&self, error: &CallError) -> Option<String> {
        let is_relayed = matches!(self.backend, Backend::Exec(_)) && error.status.is_some();
        Some(match error.kind {
            ErrorKind::Auth | ErrorKind::NotFound if is_relayed => {
                "Check the key and the model that the agent uses. If only this case is at fault, let it leave out `status`."
                    .to_owned()
            }
            ErrorKind::Auth => format!("The key was refused. Put a valid one in {}.", self.key_source),
            ErrorKind::Quota => "The quota or credit is spent. Add credit, or wait until it resets.".to_owned(),
            ErrorKind::NotFound if self.is_agent() => {
                "The agent was not found. Check its command or address.".to_owned()
            }
            ErrorKind::NotFound => {
                format!("Check the model's name, {}, and the address, {}.", self.name, self.address())
            }
            ErrorKind::Unreachable => {
                format!("Nothing answers at {}. Start the server, or correct the address.", self.address())
            }
            _ => return None,
        })
    }
}

/// A model's name as its API, if it has one, its scheme and the rest.
fn split(name: &str) -> Result<(Option<Api>, &str, &str), ConfigError> {
    let (scheme, rest) = name
        .split_once(':')
        .filter(|(_, rest)| !rest.trim().is_empty())
        .unwrap_or_default();
    let api = match scheme {
        "openai" => Some(Api::OpenAi),
        "gemini" => Some(Api::Gemini),
        "anthropic" => Some(Api::Anthropic),
        "exec" | "http" | "https" => None,
        _ => {
            return Err(ConfigError(format!(
                "'{name}' is not a model; write {FORMS}"
            )));
        }
    };
    Ok((api, scheme, rest.trim()))
}

fn api_endpoint(
    api: Api,
    base: &str,
    model: &str,
    environment: &Environment,
) -> Result<Endpoint, ConfigError> {
    match api {
        Api::OpenAi => Endpoint::new(base, "chat/completions"),
        Api::Gemini => {
            let version = environment
                .get("GOOGLE_GENAI_API_VERSION")
                .unwrap_or_else(|| "v1beta".to_owned());
            Endpoint::new(
                base,
                &format!(
                    "{version}/models/{}:generateContent",
                    model.trim_start_matches("models/")
                ),
            )
        }
        Api::Anthropic => {
            let version = environment
                .get("ANTHROPIC_VERSION")
                .unwrap_or_else(|| ANTHROPIC_VERSION.to_owned());
            Endpoint::new(base, "v1/messages")?.with_header("anthropic-version", &version)
        }
    }
}
