//! The store: one SQLite file that several processes may write to and read at once.
//!
//! What is on disk is said in `format/` alone, by types that nothing else is built from. Nothing here knows how a summary
//! reads.

mod blobs;
mod database;
mod entry;
mod error;
mod format;
mod lock;
mod migrate;
mod privacy;
mod record;
mod rows;
mod store;
mod writer;

pub use entry::Entry;
pub use error::Error;
pub use format::{
    CaseData, Change, ChatDemands, CheckOutcome, ClassOutcome, Failure, FieldOutcome, Label,
    LayerSet, Outcome, Plan, PlannedCondition, RunKind, Spend, State,
};
pub use lock::RunLock;
pub use record::{AttemptKey, Place, Record, Row, Run};
pub use store::{Search, Store, StoredCase};
pub use writer::Writer;
