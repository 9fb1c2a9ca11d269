//! One case, from its first call to its last check.
//!
//! [`History::next`] says what is due, and [`drive`] has a [`Host`] do it. A run, a resume, [`Ask`] and the proxy are all
//! hosts. Nothing here touches a file or a database, edits a reply, or decides whether one is valid.

mod ask;
mod attempt;
mod case;
mod driver;
mod history;
mod judgement;
mod step;

pub use ask::{Answer, Ask, AskError};
pub use attempt::{Attempt, Purpose};
pub use case::Case;
pub use chat::{Part, Role, ToolCall};
pub use driver::{Called, Host, drive, on_another_thread};
pub use history::{Due, History};
pub use judgement::{CheckResult, Judged, Judgement};
pub use step::{Responses, Step};

/// Has `cargo test` compile and run the manual's Rust.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/library.md")]
struct LibraryPage;
