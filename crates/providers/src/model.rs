//! A model, set up from its name and ready to be called.

use std::sync::{Arc, Mutex, PoisonError};

use json::{Cache, Value};

use crate::agent;
use crate::call::{Call, Reply, Request, Usage};
use crate::dialect::AdaptedSchema;
use crate::environment::Environment;
use crate::error::{CallError, ConfigError, ErrorKind};
use crate::gate::Slot;
use crate::http::Endpoint;
use crate::kind::ModelKind;
use crate::pacer::Pacer;
use crate::price::PriceListing;
use crate::replay::Replay;
use crate::retry::Transport;
use crate::secrets::Secrets;
use crate::settings::Settings;
use crate::shell::ShellCommand;
use crate::sign_in::SignIn;
use crate::wire::{Api, Target};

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
    adapted: Cache<Arc<AdaptedSchema>>,
}

enum Backend {
    Api {
        api: &'static Api,
        endpoint: Endpoint,
        listing: PriceListing,
    },
    HttpAgent(Endpoint),
    Exec(ShellCommand),
    Replay(Replay),
}

impl Model {
    /// Sets up `openai:NAME`, `gemini:NAME`, `anthropic:NAME`, `exec:COMMAND` or `http:URL`. Nothing is called yet.
    pub fn new(
        name: &str,
        settings: Settings,
        environment: &Environment,
    ) -> Result<Self, ConfigError> {
        let kind = ModelKind::of(name)?;
        let sign_in = SignIn::new(kind, &settings, environment)?;
        let mut needs_key = settings.api_key_env.is_some();
        let backend = match kind {
            ModelKind::Api(api, model) => {
                let base = settings
                    .base_url
                    .clone()
                    .or_else(|| environment.get(api.base_variable));
                if base.is_none() {
                    needs_key = true;
                    sign_in.refuse_foreign_key(api, name)?;
                }
                let endpoint = (api.endpoint)(
                    base.as_deref().unwrap_or(api.default_base),
                    model,
                    environment,
                )?;
                let listing = PriceListing::new(model, endpoint.url(), api.price_id);
                Backend::Api {
                    api,
                    endpoint: sign_in.add_key(endpoint, api.key_header)?,
                    listing,
                }
            }
            ModelKind::Exec(line) => Backend::Exec(ShellCommand::new(
                line,
                settings.folder.clone(),
                environment,
            )),
            ModelKind::Http(url) => Backend::HttpAgent(
                sign_in.add_key(Endpoint::new(url, "")?, ("authorization", "Bearer "))?,
            ),
            ModelKind::Replay(_) => {
                return Err(ConfigError(format!(
                    "'{name}' names a file, which is not read here; use Model::replay"
                )));
            }
        };
        // A server knows no secret but its key. Any other match, with `SORT_KEY` say, is an honest answer.
        let keys_in_use = match backend {
            Backend::Exec(_) => environment.credentials(sign_in.key.as_deref()),
            _ => Secrets::new(sign_in.key.clone()),
        };
        let model = Self {
            reply_secrets: keys_in_use.without_placeholders(),
            key_source: sign_in.source(),
            missing_key: needs_key && sign_in.key.is_none(),
            secrets: sign_in.secrets,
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
        let target = Target {
            model: &listing.model,
            host: endpoint.host(),
            settings: &self.settings,
        };
        match api.replaced_field(&target, uses_schema_mode) {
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
            adapted: Cache::default(),
        }
    }

    /// A model that answers from stored lines.
    pub fn replay(name: &str, replay: Replay) -> Self {
        Self::with_backend(name, Backend::Replay(replay), Settings::default())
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

    /// Fits a schema to this model's API. It is done once for each text, since the order of a schema's keys is the order in
    /// which a model writes them.
    pub fn adapt_schema(&self, schema: &Value) -> Arc<AdaptedSchema> {
        let text = schema.node().source();
        if let Some(adapted) = self.adapted.get(text) {
            return adapted;
        }
        let adapted = match self.backend {
            Backend::Api { api, .. } => AdaptedSchema::new(api.dialect, schema),
            _ => AdaptedSchema::unchanged(schema),
        };
        self.adapted.keep(text, Arc::new(adapted), text.len())
    }

    /// What a call cost in US dollars, if the price is known.
    pub fn cost(&self, usage: &Usage) -> Option<f64> {
        match (&self.settings.price, &self.backend) {
            (Some(price), _) => Some(price.of(usage)),
            (None, Backend::Api { listing, .. }) => listing.of(usage),
            _ => None,
        }
    }

    /// The JSON that a request is sent as. It holds no key.
    pub fn body(&self, request: &Request<'_>) -> Result<Vec<u8>, CallError> {
        let body = match &self.backend {
            Backend::Api {
                api,
                endpoint,
                listing,
            } => api.body(
                &Target {
                    model: &listing.model,
                    host: endpoint.host(),
                    settings: &self.settings,
                },
                request,
            ),
            _ => agent::body(request),
        };
        body.map_err(|error| {
            CallError::new(
                ErrorKind::BadRequest,
                format!("cannot write the request: {error}"),
            )
        })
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
        let at_once = |outcome| Some(Call::new(outcome, None));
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
        if !stderr.is_empty() {
            call.stderr = Some(String::from_utf8_lossy(&stderr).into_owned());
        }
        if let Some(text) = &mut call.stderr {
            self.secrets.hide_in_excerpt(text);
        }
        match &mut call.outcome {
            Ok(reply) => {
                self.hide_keys(reply);
                call.cost = reply.usage.and_then(|usage| self.cost(&usage));
            }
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
                Box::pin(agent::run(command, body, &self.secrets, stderr)).await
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
