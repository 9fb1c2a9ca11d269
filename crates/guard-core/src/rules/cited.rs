//! The `cited` rule: what a citation's field must say, by where the citation lands.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use itertools::Itertools;
use json::{Invalid, JsonPath, Location, Node, Value, Within};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::guard_rule::{Draft, GuardRule};
use super::rule::{Findings, Rule, Subject};
use crate::documents::{Documents, NamedDocument};
use crate::evidence::{CitedPlace, field_location};
use crate::fault::Fault;
use crate::selection::{Origin, Selection};

/// A table of what a citation's field must say.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct CitedDefinition {
    /// The citation's field.
    pub field: String,
    /// The first row that matches where a citation lands decides.
    pub table: Vec<RowDefinition>,
}

/// A row of a `cited` table. It has exactly one of `at` and `under`.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct RowDefinition {
    /// The document that the row is about. The default is every document.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub document: Option<String>,
    /// A JSONPath to the places that the row matches.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub at: Option<String>,
    /// A JSONPath to places that the row matches, with everything inside them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub under: Option<String>,
    /// What the field must be. Without it, anything goes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub must_be: Option<Value>,
}

pub(crate) struct CitedTable {
    pub field: String,
    pub rows: Vec<CompiledRow>,
    /// The documents that its rows name, each once.
    named_documents: Vec<String>,
    /// Tells this table's [`RowMap`]s from another's.
    key: u64,
}

pub(crate) struct CompiledRow {
    pub definition: RowDefinition,
    places: JsonPath,
}

/// The deciding row of every place in one document, worked out once, so that a citation costs one look-up and its
/// spelling cannot matter.
pub(crate) struct RowMap {
    /// The id of the first node inside the root. The root's own row is last.
    first_id: usize,
    rows: Vec<Option<u16>>,
}

impl RowMap {
    fn new(rows: &[CompiledRow], document: &NamedDocument) -> Self {
        let root = document.value().node();
        let mut map = Self {
            first_id: root.inner_ids().start,
            rows: vec![None; root.inner_ids().len() + 1],
        };
        let applies = |(_, row): &(usize, &CompiledRow)| {
            row.definition
                .document
                .as_ref()
                .is_none_or(|name| *name == document.name)
        };
        // Backwards, so that the first matching row is written last.
        for (number, row) in rows.iter().enumerate().rev().filter(applies) {
            row.places.for_each(root, |place| {
                let inside = if row.definition.under.is_some() {
                    place.inner_ids()
                } else {
                    0..0
                };
                for id in inside.chain([place.id()]) {
                    let slot = map.slot(id);
                    map.rows[slot] = Some(number as u16);
                }
            });
        }
        map
    }

    #[inline]
    fn slot(&self, id: usize) -> usize {
        (id - self.first_id).min(self.rows.len() - 1)
    }

    #[inline]
    pub(crate) fn row_of(&self, place: Node<'_>) -> Option<usize> {
        self.rows[self.slot(place.id())].map(usize::from)
    }
}

pub(super) fn compile(
    definition: &CitedDefinition,
    draft: &Draft<'_>,
) -> Result<GuardRule, Invalid> {
    let Some(citations) = draft.citations else {
        return Err(Invalid::at(
            draft.key,
            "this rule reads citations, so the guard needs 'evidence'",
        ));
    };
    let table = CitedTable::compile(definition).within(draft.key)?;
    let at = Location::default().join(draft.key);
    let mut selections = Vec::from_iter(Selection::of_citations(
        at.clone().join("field"),
        citations,
        &table.field,
    ));
    for (position, row) in table.rows.iter().enumerate() {
        let name = format!("row {} of {}", position + 1, draft.name());
        if let Some(selection) = Selection::new(at.clone(), &name, row.places.as_str()) {
            selections.push(Selection {
                origin: Origin::Document(row.definition.document.clone()),
                ..selection
            });
        }
    }
    Ok(GuardRule {
        selections,
        reads_documents: true,
        ..draft.finish(table, &[])?
    })
}

impl CitedTable {
    fn compile(definition: &CitedDefinition) -> Result<Self, Invalid> {
        if !(1..=usize::from(u16::MAX)).contains(&definition.table.len()) {
            return Err(Invalid::at(
                "table",
                format!("a table has from 1 to {} rows", u16::MAX),
            ));
        }
        let compile = |row: &RowDefinition| {
            let places = match (&row.at, &row.under) {
                (Some(at), None) => JsonPath::parse(at).map_err(Invalid::from).within("at")?,
                (None, Some(under)) => JsonPath::parse(under)
                    .map_err(Invalid::from)
                    .within("under")?,
                _ => return Err(Invalid::new("a row needs exactly one of 'at' and 'under'")),
            };
            Ok(CompiledRow {
                definition: row.clone(),
                places,
            })
        };
        let rows = definition
            .table
            .iter()
            .enumerate()
            .map(|(position, row)| compile(row).within(position));
        let mut hasher = DefaultHasher::new();
        for row in definition.table.iter() {
            (&row.document, &row.at, &row.under).hash(&mut hasher);
        }
        Ok(Self {
            field: definition.field.clone(),
            rows: rows.collect::<Result<_, _>>().within("table")?,
            named_documents: definition
                .table
                .iter()
                .filter_map(|row| row.document.clone())
                .unique()
                .collect(),
            key: hasher.finish(),
        })
    }

    /// A document that a row names, that is not among those `given`, and that may be one of them under a wrong name.
    ///
    /// A table may serve cases with different documents. So a row's document may be absent if it is known to be real, or
    /// if each given one has rows of its own; but never if a given one has nearly its name.
    #[inline]
    pub(crate) fn missing_document<'d>(
        &self,
        given: impl Iterator<Item = &'d str> + Clone,
        real: &RealDocuments,
    ) -> Option<&str> {
        let has_rows = |name: &str| self.named_documents.iter().any(|named| named == name);
        for name in &self.named_documents {
            if given.clone().any(|other| other == name) {
                continue;
            }
            let may_be_absent = real.contains(name) || given.clone().all(has_rows);
            if !may_be_absent || given.clone().any(|other| is_slip(name, other)) {
                return Some(name);
            }
        }
        None
    }

    fn map(&self, document: &NamedDocument) -> Arc<RowMap> {
        // All names that no row has give the same map.
        let named = self
            .named_documents
            .iter()
            .position(|name| *name == document.name);
        let key = self
            .key
            .wrapping_add(named.map_or(0, |position| position as u64 + 1));
        Arc::clone(
            document
                .content
                .derived(key, || Arc::new(RowMap::new(&self.rows, document))),
        )
    }

    /// One map for each document.
    #[inline]
    pub(crate) fn maps<'d>(&self, documents: &'d Documents) -> &'d [Arc<RowMap>] {
        let derive = || {
            documents
                .list()
                .iter()
                .map(|document| self.map(document))
                .collect_vec()
        };
        documents
            .derived(self.key, derive)
            .map_or(&[], Vec::as_slice)
    }

    #[inline]
    fn demand(&self, maps: &[Arc<RowMap>], cited_place: &CitedPlace<'_>) -> Option<Node<'_>> {
        self.rows[maps[cited_place.document].row_of(cited_place.place)?]
            .definition
            .must_be
            .as_ref()
            .map(Value::node)
    }
}

/// The names that a row's document may have though it is not given.
#[derive(Debug, Clone)]
pub(crate) enum RealDocuments {
    /// Those that the guard's examples have.
    Named(Arc<[String]>),
    /// Any: the cases differ in their documents, and are looked at together elsewhere.
    Any,
}

impl RealDocuments {
    fn contains(&self, name: &str) -> bool {
        match self {
            Self::Named(names) => names.iter().any(|real| real == name),
            Self::Any => true,
        }
    }
}

/// Names that differ in a number or in a lone letter, as `q1` and `q2` or `plan_a` and `plan_b` do, are meant to differ.
fn is_slip(name: &str, other: &str) -> bool {
    let stem = |text: &str| {
        let words = text
            .split(|character: char| !character.is_alphabetic())
            .filter(|word| word.len() > 1);
        words.collect::<String>()
    };
    // Most differ at once, and this runs for each reply.
    let may_be_close = name.len().abs_diff(other.len()) <= 2
        && name
            .bytes()
            .filter(|byte| !other.as_bytes().contains(byte))
            .count()
            <= 2;
    name.eq_ignore_ascii_case(other)
        || (may_be_close && stem(name) != stem(other) && words::slip_for(name, [other]).is_some())
}

impl Rule for CitedTable {
    fn check(&self, subject: &Subject<'_>, found: &mut Findings<'_>) {
        let maps = self.maps(subject.documents);
        for cited_places in subject
            .cited_places
            .chunk_by(|one, next| one.citation.offset() == next.citation.offset())
        {
            let citation = cited_places[0].citation;
            let said = citation.get(&self.field);
            let mut demands = cited_places
                .iter()
                .filter_map(|cited_place| Some((cited_place, self.demand(maps, cited_place)?)));
            let Some((cited_place, wanted)) =
                demands.clone().find(|(_, wanted)| Some(*wanted) != said)
            else {
                continue;
            };
            let mixed = demands.any(|(_, other)| other != wanted);
            let place = cited_place.describe(subject.reply(), subject.documents);
            found.push(
                &field_location(found.root, citation, &self.field),
                |key, rule| Fault::WrongLabel {
                    key,
                    rule,
                    wanted: wanted.preview(),
                    found: said.map_or_else(|| "(absent)".to_owned(), Node::preview),
                    cited: format!("{} {}", place.document, place.path),
                    mixed,
                },
            );
        }
    }
}
