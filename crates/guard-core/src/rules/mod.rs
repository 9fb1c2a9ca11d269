//! The `rules` layer: checks that span fields. Guard files name the built-in kinds; [`Rule`] is for your own.

mod cited;
mod expression;
mod guard_rule;
mod kinds;
mod non_empty;
mod rule;

pub use crate::layer::OnFail;
pub(crate) use cited::{CitedTable, RealDocuments};
pub(crate) use guard_rule::GuardRule;
pub(crate) use kinds::{RuleDefinition, compile_all};
pub use rule::{Findings, Rule, RuleOptions, Subject};
