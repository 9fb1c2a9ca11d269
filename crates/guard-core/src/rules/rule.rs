//! What a rule reads and how it reports, for the kinds that guard files name and for rules in Rust alike.

use json::{Location, Node, Value};

use crate::documents::Documents;
use crate::evidence::CitedPlace;
use crate::fault::{Fault, Violation};
use crate::layer::OnFail;
use crate::listing::Listing;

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
    pub(super) options: &'a RuleOptions,
    /// A fixed message in place of the catalogue's.
    pub(super) message: Option<&'a str>,
    /// What places are reported from.
    pub(super) root: Node<'a>,
    pub(super) list: Listing<'a>,
}

impl Findings<'_> {
    /// Reports a fault at a node of the reply. The message and the hint go to the model in a repair.
    pub fn report(&mut self, at: Node<'_>, message: impl Into<String>, hint: impl Into<String>) {
        let hint: String = hint.into();
        let hint = (!hint.is_empty()).then_some(hint);
        self.push(&self.root.locate(at), |_, rule| Fault::BrokenRule {
            rule,
            message: message.into(),
            hint,
        });
    }

    /// `fault` gets the place as a key, and the rule's id.
    #[cold]
    pub(super) fn push(
        &mut self,
        location: &Location,
        fault: impl FnOnce(String, String) -> Fault,
    ) {
        let violation = fault(location.as_key(), self.options.id.clone()).at(location);
        let message = self.message.map_or(violation.message, str::to_owned);
        self.list.add(Violation {
            repair: self.options.repair,
            message,
            ..violation
        });
    }
}
