//! The dashboard's pages, as HTML. Each takes its address's query.

pub(crate) mod case;
mod comparison;
mod marks;
pub(crate) mod overview;
pub(crate) mod render;
mod runs;

pub use case::page as case_page;
pub use comparison::page as comparison_page;
pub use overview::page as run_page;
pub use render::{SCRIPT, STYLE, error_page};
pub use runs::page as runs_page;
