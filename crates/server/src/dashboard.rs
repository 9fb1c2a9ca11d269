//! The failure dashboard: read-only, on loopback, and with nothing fetched from the network.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path as FilePath, PathBuf};
use std::sync::Arc;

use axum::Router;
use axum::extract::{Path, RawQuery, Request, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::get;
use reports::pages;
use store::Store;

use crate::Error;
use crate::listen::{Socket, is_addressed_to_loopback};

/// Even if a reply were ever taken for markup, it could run no script and fetch nothing.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src data:; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

type Page = Result<String, reports::Error>;

/// A dashboard that listens, and is ready to serve.
pub struct Dashboard {
    socket: Socket,
    store: Arc<PathBuf>,
}

impl Dashboard {
    /// Listens on loopback. Port 0 takes a free one. The store need not exist yet.
    pub async fn bind(store: &FilePath, port: u16) -> Result<Self, Error> {
        Store::read_only(store)?;
        Ok(Self {
            socket: Socket::bind((Ipv4Addr::LOCALHOST, port).into()).await?,
            store: Arc::new(store.to_owned()),
        })
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.socket.address
    }

    /// Serves until `stop` completes.
    pub async fn serve(self, stop: impl Future<Output = ()> + Send + 'static) -> Result<(), Error> {
        let run = |State(store), Path(id): Path<String>, RawQuery(query)| {
            page(store, move |store| {
                pages::run_page(store, &id, &query.unwrap_or_default())
            })
        };
        let case = |State(store), Path((id, position)): Path<(String, String)>, RawQuery(query)| {
            page(store, move |store| {
                pages::case_page(store, &id, &position, &query.unwrap_or_default())
            })
        };
        let router = Router::new()
            .route(
                "/",
                get(|State(store), RawQuery(query)| {
                    page(store, move |store| {
                        pages::runs_page(store, &query.unwrap_or_default())
                    })
                }),
            )
            .route("/runs/{id}", get(run))
            .route("/runs/{id}/cases/{position}", get(case))
            .route(
                "/compare",
                get(|State(store), RawQuery(query)| {
                    page(store, move |store| {
                        pages::comparison_page(store, &query.unwrap_or_default())
                    })
                }),
            )
            .route(
                "/style.css",
                get(async || ([(header::CONTENT_TYPE, "text/css")], pages::STYLE)),
            )
            .route(
                "/script.js",
                get(async || ([(header::CONTENT_TYPE, "text/javascript")], pages::SCRIPT)),
            )
            .fallback(async || {
                failure(&reports::Error::NotFound(
                    "there is no such page".to_owned(),
                ))
            })
            .layer(middleware::from_fn(guard_request))
            .with_state(self.store);
        self.socket.serve(router, stop).await
    }
}

async fn guard_request(request: Request, next: Next) -> Response {
    if !is_addressed_to_loopback(request.headers()) {
        return (
            StatusCode::FORBIDDEN,
            "The dashboard answers only at localhost or 127.0.0.1.\n",
        )
            .into_response();
    }
    let mut response = next.run(request).await;
    for (name, value) in [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CACHE_CONTROL, "no-store"),
    ] {
        response
            .headers_mut()
            .insert(name, HeaderValue::from_static(value));
    }
    response
}

/// The store is opened for each page, so that one made after the dashboard started is seen.
async fn page(store: Arc<PathBuf>, make: impl FnOnce(&Store) -> Page + Send + 'static) -> Response {
    let made = tokio::task::spawn_blocking(move || make(&Store::read_only(&*store)?)).await;
    made.unwrap_or_else(|error| Err(reports::Error::Io(error.into())))
        .map_or_else(|error| failure(&error), |html| Html(html).into_response())
}

fn failure(error: &reports::Error) -> Response {
    let status = if error.is_not_found() {
        StatusCode::NOT_FOUND
    } else if error.is_usage() {
        StatusCode::BAD_REQUEST
    } else {
        tracing::error!(cause = ?error.to_string(), "a page failed");
        StatusCode::INTERNAL_SERVER_ERROR
    };
    let page = pages::error_page(
        status.canonical_reason().unwrap_or_default(),
        &error.to_string(),
    );
    (status, Html(page)).into_response()
}
