//! Tells whether the numbers, dates and times in a text come from some documents. It knows nothing of replies or guard files.
//!
//! It is right before it is thorough. Each step narrows what may support a claim only as far as the sentence plainly
//! says, and a claim that it cannot read stands.
//!
//! `tokens`, `lexicon`, `numbers`, `dates` and `reading` find the claims. `indexing` reads the documents once. `binding`, `stance`
//! and `scope` tell what a claim is about, and `support` and `sentence` judge it.

mod binding;
mod dates;
mod finder;
mod index;
mod indexing;
mod lexicon;
mod meaning;
mod numbers;
mod reading;
mod scope;
mod sentence;
mod sentence_ends;
mod stance;
mod support;
mod terms;
mod tokens;

pub use finder::Finder;
pub use index::{DocumentPlace, Index};
pub use indexing::{extend, index};
pub use scope::CitedRecords;
pub use sentence::{Finding, Problem};
pub use sentence_ends::sentence_ranges;

/// What a pass of this layer does not mean. Reports say it wherever the layer has run.
pub const BLIND_SPOTS: &str = "The claims layer checks numbers, dates and units only. It cannot see a wrong cause, a wrong label, or a wrong sentence that has no number.";
