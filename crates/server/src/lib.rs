//! replyguard over HTTP: the [`dashboard`], which only reads the store, and the [`service`], which judges replies.
//!
//! Handlers translate between HTTP and the other crates. No verdict is decided here.
//!
//! ```
//! use suites::records::Checker;
//! use server::service::{Service, ServiceOptions};
//!
//! # tokio::runtime::Runtime::new()?.block_on(async {
//! let checker = Checker::new(vec![guard_core::Guard::load("insight")?], Default::default(), Default::default());
//! let service = Service::bind(checker, ServiceOptions::on("127.0.0.1:0".parse()?)).await?;
//! println!("POST to http://{}/v1/check", service.address());
//! service.serve(async { /* it stops when this completes */ }).await?;
//! # Ok::<(), Box<dyn std::error::Error>>(()) })?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod dashboard;
mod listen;
pub mod service;

/// Why a server cannot start or go on.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The address cannot be listened on.
    #[error("cannot listen on {address}: {cause}; choose another with --port")]
    Listen {
        /// The address.
        address: std::net::SocketAddr,
        /// Why not.
        cause: std::io::Error,
    },
    /// The options would leave the service or a key open to strangers.
    #[error("{0}")]
    Unsafe(&'static str),
    /// The upstream's address cannot be used.
    #[error("--upstream: {0}")]
    Upstream(#[from] providers::ConfigError),
    /// The store cannot be used.
    #[error(transparent)]
    Store(#[from] store::Error),
    /// The traffic cannot be recorded.
    #[error(transparent)]
    Record(#[from] suites::Error),
}
