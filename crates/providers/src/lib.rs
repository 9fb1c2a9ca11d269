//! One call to a language model or an agent, with transport retries.
//!
//! Nothing here knows of guards or cases, and nothing judges a reply. A failed call is never dressed up as a reply.
//!
//! ```
//! use providers::{Gate, Message, Model, Replay, ReplayLine, Request};
//!
//! # tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
//! // For a real one: Model::new("openai:gpt-5-mini", Settings::default(), &Environment::default())
//! let mut replay = Replay::default();
//! replay.add(ReplayLine::new("", "Hello."))?;
//! let model = Model::replay("replay:example", replay);
//! let call = model.call(&Request::new(&[Message::user("Say hello.")]), &mut Gate::new(1).enter().await).await;
//! assert_eq!(call.outcome?.text.as_deref(), Some("Hello."));
//! # Ok::<(), Box<dyn std::error::Error>>(()) })?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod agent;
mod call;
mod dialect;
mod environment;
mod error;
mod gate;
mod http;
mod kind;
mod model;
mod pacer;
mod price;
mod replay;
mod retry;
mod secrets;
mod settings;
mod shell;
mod sign_in;
mod upstream;
mod wire;

pub use call::{Call, CallLabel, Finish, Reply, Request, TransportRetry, Usage};
pub use chat::Message;
pub use dialect::AdaptedSchema;
pub use environment::Environment;
pub use error::{CallError, ConfigError, ErrorKind, means_no_error};
pub use gate::{Gate, Slot};
pub use http::Response;
pub use kind::ModelKind;
pub use model::Model;
pub use price::Price;
pub use replay::{Replay, ReplayLine};
pub use settings::Settings;
pub use shell::ShellCommand;
pub use upstream::{Forwarded, Upstream};
pub use wire::{Api, api_named, is_variable_of_an_api};
