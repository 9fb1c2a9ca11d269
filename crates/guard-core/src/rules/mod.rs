//! The `rules` layer: checks that span fields. Guard files name the built-in kinds; [`Rule`] is for your own.

mod cited;
mod expression;
mod non_empty;

use std::sync::Arc;

use json::{Invalid, Location, Node, Value, Within};

use crate::definition::{OnFail, RuleDefinition};
use crate::evidence::CitedPlace;
use crate::fault::Fault;
use crate::listing::Listing;
use crate::{Documents, GuardrailResult, Violation};

pub(crate) use cited::{CitedTable, RealDocuments};
pub(crate) use expression::VARIABLES;

/// A cross-field check, run on replies that passed the schema and the evidence layers.
///
/// ```
/// use guard_core::rules::{Findings, Rule, RuleOptions, Subject};
/// use guard_core::{Documents, Guard, json::Value};
///
/// struct EndsAfterStart;
///
/// impl Rule for EndsAfterStart {
///     fn check(&self, subject: &Subject<'_>, found: &mut Findings<'_>) {
///         let (Some(start), Some(end)) = (subject.reply().get("start"), subject.reply().get("end")) else { return };
///         if end.as_str() < start.as_str() {
///             found.report(end, "The end lies before the start", "Check both dates against the input.");
///         }
///     }
/// }
///
/// let schema = Value::parse(r#"{"type": "object", "required": {"start": "string", "end": "string"}}"#)?;
/// let guard = Guard::from_schema(&schema)?.with_rule(RuleOptions::new("ends_after_start", 1), EndsAfterStart);
/// let verdict = guard.check(r#"{"start": "2026-05-02", "end": "2026-05-01"}"#, &Documents::new())?;
/// assert_eq!((&*verdict.violations[0].code, &*verdict.violations[0].path), ("ends_after_start", "$.end"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub trait Rule: Send + Sync + 'static {
    /// Reports everything that is wrong. The same subject must always give the same findings.
    fn check(&self, subject: &Subject<'_>, found: &mut Findings<'_>);
}

/// How a [`Rule`] of your own is named and treated.
#[derive(Debug, Clone, serde::Serialize)]
pub struct RuleOptions {
    /// The code of its violations.
    pub id: String,
    /// Stands for the rule's logic in the guard's fingerprint. Raise it when the logic changes.
    pub revision: u32,
    /// Whether it blocks or warns.
    pub on_fail: OnFail,
    /// Whether the model may be asked to mend what it blocks.
    pub repair: bool,
}

impl RuleOptions {
    /// A rule that blocks, and may be repaired.
    pub fn new(id: impl Into<String>, revision: u32) -> Self {
        Self {
            id: id.into(),
            revision,
            on_fail: OnFail::Block,
            repair: true,
        }
    }
}

/// What a rule reads.
pub struct Subject<'a> {
    pub(crate) reply: &'a Value,
    pub(crate) documents: &'a Documents,
    pub(crate) cited_places: &'a [CitedPlace<'a>],
}

impl<'a> Subject<'a> {
    /// The reply.
    pub fn reply(&self) -> Node<'a> {
        self.reply.node()
    }

    /// The documents.
    pub fn documents(&self) -> &'a Documents {
        self.documents
    }

    /// Each citation in the reply, with the name of its document and a place that it selects there.
    pub fn citations(&self) -> impl Iterator<Item = (Node<'a>, &'a str, Node<'a>)> + use<'a> {
        let documents = self.documents.list();
        self.cited_places.iter().map(|cited_place| {
            (
                cited_place.citation,
                documents[cited_place.document].name.as_str(),
                cited_place.place,
            )
        })
    }
}

/// Where a rule puts what it finds.
pub struct Findings<'a> {
    rule: &'a Entry,
    /// What places are reported from.
    root: Node<'a>,
    list: Listing<'a>,
}

impl Findings<'_> {
    /// Reports a fault at a node of the reply. The message and the hint go to the model in a repair.
    pub fn report(&mut self, at: Node<'_>, message: impl Into<String>, hint: impl Into<String>) {
        let hint = Some(hint.into()).filter(|hint| !hint.is_empty());
        self.push(&self.root.locate(at), |_, rule| Fault::BrokenRule {
            rule,
            message: message.into(),
            hint,
        });
    }

    /// `fault` gets the place as a key, and the rule's id.
    #[cold]
    fn push(&mut self, location: &Location, fault: impl FnOnce(String, String) -> Fault) {
        let violation = fault(location.as_key(), self.rule.options.id.clone()).at(location);
        let message = self.rule.message.clone().unwrap_or(violation.message);
        self.list.add(Violation {
            repair: self.rule.options.repair,
            message,
            ..violation
        });
    }
}

/// A rule in a guard.
#[derive(Clone)]
pub(crate) struct Entry {
    pub options: RuleOptions,
    /// A fixed message in place of the catalogue's.
    message: Option<String>,
    rule: Arc<dyn Rule>,
    /// The rule again, if it is a `cited` table, for `replyguard test` to look into.
    pub table: Option<Arc<CitedTable>>,
    pub reads_documents: bool,
}

impl Entry {
    pub(crate) fn custom(options: RuleOptions, rule: impl Rule) -> Self {
        Self {
            options,
            message: None,
            rule: Arc::new(rule),
            table: None,
            reads_documents: false,
        }
    }

    pub(crate) fn compile_all(
        definitions: &[RuleDefinition],
        has_evidence: bool,
    ) -> Result<Vec<Self>, Invalid> {
        let compile = |(position, definition): (usize, &RuleDefinition)| {
            if definitions[..position]
                .iter()
                .any(|earlier| earlier.id == definition.id)
            {
                return Err(Invalid::at(
                    "id",
                    format!("an earlier rule has the id '{}' too", definition.id),
                )
                .within(position));
            }
            Self::compile(definition, has_evidence).within(position)
        };
        definitions
            .iter()
            .enumerate()
            .map(compile)
            .collect::<Result<_, _>>()
            .within("rules")
    }

    fn compile(definition: &RuleDefinition, has_evidence: bool) -> Result<Self, Invalid> {
        let RuleDefinition {
            id,
            on_fail,
            repair,
            message,
            ..
        } = definition.clone();
        let options = RuleOptions {
            id,
            revision: 0,
            on_fail,
            repair,
        };
        match (
            &definition.non_empty,
            &definition.cited,
            &definition.require,
        ) {
            (_, _, None) if definition.each.is_some() => Err(Invalid::at(
                "each",
                "only a rule with 'require' takes 'each'",
            )),
            (Some(places), None, None) => Ok(Self {
                message,
                ..Self::custom(
                    options,
                    non_empty::NonEmpty::compile(places).within("non_empty")?,
                )
            }),
            (None, Some(_), None) if !has_evidence => Err(Invalid::at(
                "cited",
                "this rule reads citations, so the guard needs 'evidence'",
            )),
            (None, Some(table), None) => {
                let table = Arc::new(CitedTable::compile(table).within("cited")?);
                Ok(Self {
                    options,
                    message,
                    rule: table.clone(),
                    table: Some(table),
                    reads_documents: true,
                })
            }
            (None, None, Some(requirement)) => {
                let rule = expression::Expression::compile(
                    requirement,
                    definition.each.as_deref(),
                    message.as_deref(),
                )?;
                Ok(Self {
                    reads_documents: rule.reads_documents,
                    ..Self::custom(options, rule)
                })
            }
            _ => Err(Invalid::new(
                "a rule needs exactly one of 'non_empty', 'cited' and 'require'",
            )),
        }
    }

    /// `root` is what places are reported from: the subject's reply, or something that holds it.
    #[inline]
    pub(crate) fn check(
        &self,
        root: Node<'_>,
        subject: &Subject<'_>,
        verdict: &mut GuardrailResult,
    ) {
        let list = verdict.listing(self.options.on_fail);
        self.rule.check(
            subject,
            &mut Findings {
                rule: self,
                root,
                list,
            },
        );
    }
}
