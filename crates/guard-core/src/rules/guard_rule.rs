//! A rule as a guard holds it.

use std::any::Any;
use std::sync::Arc;

use json::{Invalid, Location, Node};

use super::rule::{Findings, Rule, RuleOptions, Subject};
use crate::selection::Selection;
use crate::verdict::GuardrailResult;

/// What a guard file says of a rule, beside the key that gives its kind.
pub(super) struct Draft<'d> {
    /// The key that gives its kind.
    pub key: &'static str,
    pub options: RuleOptions,
    pub each: Option<&'d str>,
    pub message: Option<&'d str>,
    /// The path to the reply's citations, if the guard has `evidence`.
    pub citations: Option<&'d str>,
}

impl Draft<'_> {
    /// The rule, with the file's fixed message if it has one. `paths` are those by which it chooses places in the reply.
    pub(super) fn finish(&self, rule: impl Rule, paths: &[&str]) -> Result<GuardRule, Invalid> {
        if self.each.is_some() {
            return Err(Invalid::at(
                "each",
                "only a rule with 'require' takes 'each'",
            ));
        }
        Ok(GuardRule {
            message: self.message.map(str::to_owned),
            selections: paths
                .iter()
                .filter_map(|path| self.selection(self.key, path))
                .collect(),
            ..GuardRule::new(self.options.clone(), rule)
        })
    }

    /// A path that stands under this key of the rule.
    pub(super) fn selection(&self, key: &str, path: &str) -> Option<Selection> {
        Selection::new(Location::default().join(key), &self.name(), path)
    }

    pub(super) fn name(&self) -> String {
        format!("the rule '{}'", self.options.id)
    }
}

#[derive(Clone)]
pub(crate) struct GuardRule {
    pub options: RuleOptions,
    /// A fixed message in place of the catalogue's.
    pub(super) message: Option<String>,
    pub(super) rule: Arc<dyn AnyRule>,
    /// Its paths, placed from the rule's own object in the guard file.
    pub selections: Vec<Selection>,
    pub reads_documents: bool,
}

pub(super) trait AnyRule: Rule + Any {}

impl<R: Rule> AnyRule for R {}

impl GuardRule {
    pub(crate) fn new(options: RuleOptions, rule: impl Rule) -> Self {
        Self {
            options,
            message: None,
            rule: Arc::new(rule),
            selections: Vec::new(),
            reads_documents: false,
        }
    }

    /// The rule itself, if it is of this kind.
    #[inline]
    pub(crate) fn of_kind<R: Rule>(&self) -> Option<&R> {
        (&*self.rule as &dyn Any).downcast_ref()
    }

    /// `root` is what places are reported from: the subject's reply, or something that holds it.
    #[inline]
    pub(crate) fn check(
        &self,
        root: Node<'_>,
        subject: &Subject<'_>,
        verdict: &mut GuardrailResult,
    ) {
        let mut found = Findings {
            options: &self.options,
            message: self.message.as_deref(),
            root,
            list: verdict.listing(self.options.on_fail),
        };
        self.rule.check(subject, &mut found);
    }
}
