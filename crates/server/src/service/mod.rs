//! The guard as a service: `/v1/check`, and with an upstream, a guarded `/v1/chat/completions`.

mod access;
mod chat;
mod check;
mod completion;
mod events;
mod metrics;
mod proxy;
mod refusal;
mod relay;
mod task;
mod work;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::State;
use axum::routing::{get, post};
use providers::Upstream;
use store::Store;
use suites::records::Checker;
use suites::{Exchange, TrafficRecorder};
use tokio::sync::{Semaphore, oneshot};

use crate::Error;
use crate::listen::Socket;
use metrics::Metrics;
use refusal::Refusal;

/// The largest request body, in bytes.
pub const BODY_BYTES: usize = 32 << 20;

/// How the service is set up.
#[derive(Clone)]
pub struct ServiceOptions {
    /// Where it listens. Anywhere but loopback needs a token.
    pub address: SocketAddr,
    /// What callers must send as `Authorization: Bearer`.
    pub token: Option<String>,
    /// The base URL of an OpenAI-compatible API to stand before.
    pub upstream: Option<String>,
    /// A key of the service's own for the upstream. It needs a token.
    pub upstream_key: Option<String>,
    /// How many times the proxy may repair a reply.
    pub repairs: u32,
    /// The time limit of one request, repairs included.
    pub timeout: Duration,
    /// How many requests may be worked on at once. More get a 503.
    pub max_requests: usize,
    /// The store that keeps the traffic. Without one, no reply is kept or logged.
    pub record: Option<PathBuf>,
}

impl ServiceOptions {
    /// The defaults, on this address.
    pub fn on(address: SocketAddr) -> Self {
        Self {
            address,
            token: None,
            upstream: None,
            upstream_key: None,
            repairs: 1,
            timeout: Duration::from_secs(300),
            max_requests: 256,
            record: None,
        }
    }
}

/// What the handlers share.
struct Shared {
    checker: Checker,
    options: ServiceOptions,
    upstream: Option<Upstream>,
    metrics: Metrics,
    recorder: Option<TrafficRecorder>,
    places: Arc<Semaphore>,
    workplace: Arc<work::Workplace>,
}

impl Shared {
    /// Stores exchanges, even if nobody waits. A failure is the caller's error, so that no traffic is lost unseen.
    fn record(
        &self,
        exchanges: Vec<Exchange>,
    ) -> impl Future<Output = Result<(), Refusal>> + use<> {
        let stored = self
            .recorder
            .as_ref()
            .map(|recorder| recorder.record(exchanges));
        async {
            let Some(stored) = stored else { return Ok(()) };
            stored.await.map_err(|error| {
                Refusal::internal(format!("the reply could not be recorded: {error}"))
            })
        }
    }
}

/// A service that listens, and is ready to serve.
pub struct Service {
    socket: Socket,
    shared: Arc<Shared>,
}

impl Service {
    /// Checks the options, and starts to listen.
    pub async fn bind(checker: Checker, options: ServiceOptions) -> Result<Self, Error> {
        let has_token = options.token.as_ref().map(|token| !token.trim().is_empty());
        if has_token == Some(false) {
            return Err(Error::Unsafe("the token is empty"));
        }
        if has_token.is_none() && !options.address.ip().is_loopback() {
            return Err(Error::Unsafe(
                "listening beyond loopback needs a token: set REPLYGUARD_TOKEN",
            ));
        }
        if has_token.is_none() && options.upstream_key.is_some() {
            return Err(Error::Unsafe(
                "a key of the service's own is lent only to callers with a token: set REPLYGUARD_TOKEN",
            ));
        }
        let upstream = options
            .upstream
            .as_ref()
            .map(|base| Upstream::new(base, options.upstream_key.clone()))
            .transpose()?;
        let socket = Socket::bind(options.address).await?;
        let recorder = match &options.record {
            Some(store) => Some(TrafficRecorder::start(
                Store::open(store)?,
                checker.guards(),
            )?),
            None => None,
        };
        let places = Arc::new(Semaphore::new(
            options.max_requests.clamp(1, Semaphore::MAX_PERMITS),
        ));
        Ok(Self {
            socket,
            shared: Arc::new(Shared {
                checker,
                options,
                upstream,
                metrics: Metrics::new(),
                recorder,
                places,
                workplace: work::Workplace::new(),
            }),
        })
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.socket.address
    }

    /// The ids of the runs that keep the traffic: one for each guard.
    pub fn recorded_runs(&self) -> Vec<String> {
        self.shared
            .recorder
            .as_ref()
            .map(TrafficRecorder::run_ids)
            .unwrap_or_default()
    }

    /// Serves until `stop` completes. Requests in flight are finished, and what is to be recorded is stored.
    pub async fn serve(self, stop: impl Future<Output = ()> + Send + 'static) -> Result<(), Error> {
        let router = Router::new()
            .route("/v1/check", post(|State(shared), request| access::admit(shared, request, check::check)))
            .route(
                "/v1/chat/completions",
                post(|State(shared), request| access::admit(shared, request, proxy::complete)),
            )
            .route("/metrics", get(metrics_page))
            .route("/healthz", get(async || "ok\n"))
            .fallback(async || {
                Refusal::not_found(
                    "there is no such endpoint; the service has /v1/check, /v1/chat/completions, /metrics and /healthz",
                )
            })
            .with_state(Arc::clone(&self.shared));
        let (stopping, stopped) = oneshot::channel();
        let stop = async move {
            stop.await;
            drop::<oneshot::Sender<()>>(stopping);
        };
        // A client that stalls in its headers, or never reads its answer, would otherwise be waited for without end.
        let out_of_patience = async {
            let _ = stopped.await;
            tokio::time::sleep(access::longest_request(self.shared.options.timeout)).await;
        };
        tokio::select! {
            served = self.socket.serve(router, stop) => served?,
            () = out_of_patience => {}
        }
        match &self.shared.recorder {
            Some(recorder) => Ok(recorder.finish().await?),
            None => Ok(()),
        }
    }
}

/// It takes none of the places for requests, so that a service at its limit can still be watched.
async fn metrics_page(
    State(shared): State<Arc<Shared>>,
    mut headers: axum::http::HeaderMap,
) -> Result<axum::response::Response, Refusal> {
    access::authorise(shared.options.token.as_deref(), &mut headers)?;
    shared.metrics.page()
}
