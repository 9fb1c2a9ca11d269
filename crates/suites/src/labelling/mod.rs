//! Where a review's labels come from: a person's sheet, or a model.

mod by_model;
mod sheet;

pub use by_model::{Labelled, label_by_model};
pub use sheet::{is_sheet, read_sheet};
