//! The `claims` layer: the numbers, dates and times in a reply's sentences come from the documents.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use claims::{CitedRecords, Finder, Finding, Index, Problem};
use json::{Invalid, JsonPath, Node, Within};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use words::clip;

use crate::documents::{Documents, NamedDocument};
use crate::evidence::CitedPlace;
use crate::fault::{Fault, Violation};
use crate::layer::OnFail;
use crate::rules::Subject;
use crate::verdict::GuardrailResult;

/// Which sentences' numbers, dates and units are held to the documents.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ClaimsDefinition {
    /// A JSONPath to each part of the reply that has texts and citations of its own. The default is `$`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub each: Option<String>,
    /// JSONPaths to the texts, from each such part.
    pub text: Vec<String>,
    /// What may support a claim.
    #[serde(default)]
    pub against: Against,
    /// Whether a finding warns, which is the default, or blocks.
    #[serde(default = "warn")]
    pub on_fail: OnFail,
    /// Other names for the documents' keys and values, in any language.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub aliases: BTreeMap<String, Vec<String>>,
}

fn warn() -> OnFail {
    OnFail::Warn
}

/// What may support a claim.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Against {
    /// Anything in the documents.
    #[default]
    Documents,
    /// Only the records that the same part of the reply cites.
    Cited,
}

#[derive(Debug)]
pub(crate) struct Claims {
    each: JsonPath,
    texts: Vec<JsonPath>,
    against: Against,
    on_fail: OnFail,
    aliases: BTreeMap<String, Vec<String>>,
    /// Tells the index for these aliases from another's.
    key: u64,
}

/// A smaller document is indexed again for each set of documents that has it.
const LARGE_DOCUMENT_BYTES: usize = 32 << 10;

struct IndexedDocuments {
    index: Arc<Index>,
    /// For each document of the index, its position among the documents.
    positions: Vec<usize>,
}

impl IndexedDocuments {
    fn cited_records(
        &self,
        cited_places: &[CitedPlace<'_>],
        documents: &Documents,
    ) -> CitedRecords {
        CitedRecords::new(cited_places.iter().filter_map(|cited_place| {
            let number = self
                .positions
                .iter()
                .position(|position| *position == cited_place.document)?;
            Some((
                number as u32,
                documents.list()[cited_place.document].value().node(),
                cited_place.place,
            ))
        }))
    }
}

impl Claims {
    pub(crate) fn compile(
        definition: &ClaimsDefinition,
        has_evidence: bool,
    ) -> Result<Self, Invalid> {
        if definition.against == Against::Cited && !has_evidence {
            return Err(Invalid::at(
                "against",
                "'cited' reads citations, so the guard needs 'evidence'",
            ));
        }
        if definition.text.is_empty() {
            return Err(Invalid::at("text", "name at least one field"));
        }
        let compile = |(position, path): (usize, &String)| {
            JsonPath::parse(path)
                .map_err(Invalid::from)
                .within(position)
        };
        Ok(Self {
            each: JsonPath::parse(definition.each.as_deref().unwrap_or("$"))
                .map_err(Invalid::from)
                .within("each")?,
            texts: definition
                .text
                .iter()
                .enumerate()
                .map(compile)
                .collect::<Result<_, _>>()
                .within("text")?,
            against: definition.against,
            on_fail: definition.on_fail,
            aliases: definition.aliases.clone(),
            key: BuildHasherDefault::<DefaultHasher>::default().hash_one(&definition.aliases),
        })
    }

    /// Large documents come first, each in a layer of its own that stays with it for the next case that has it.
    fn index(&self, documents: &Documents) -> IndexedDocuments {
        let list = documents.list();
        let size = |position: usize| list[position].value().node().least_bytes();
        let (mut positions, small): (Vec<_>, Vec<_>) =
            (0..list.len()).partition(|position| size(*position) >= LARGE_DOCUMENT_BYTES);
        positions.sort_by_key(|position| std::cmp::Reverse(size(*position)));

        let layer = |base: Option<&Arc<Index>>, positions: &[usize]| {
            let named = |position: &usize| {
                (
                    list[*position].name.as_str(),
                    list[*position].value().node(),
                )
            };
            let documents: Vec<_> = positions.iter().map(named).collect();
            Arc::new(match base {
                Some(base) => claims::extend(base, &documents),
                None => claims::index(&documents, &self.aliases),
            })
        };
        let mut base = None;
        let mut key = DefaultHasher::new();
        self.key.hash(&mut key);
        for &position in &positions {
            let NamedDocument { name, content } = &list[position];
            (name, content.serial()).hash(&mut key);
            base = Some(content.index(key.finish(), || layer(base.as_ref(), &[position])));
        }
        let index = match base {
            Some(base) if small.is_empty() => base,
            base => layer(base.as_ref(), &small),
        };
        positions.extend(small);
        IndexedDocuments { index, positions }
    }

    pub(crate) fn check(&self, subject: &Subject<'_>, verdict: &mut GuardrailResult) {
        let Some(indexed) = subject
            .documents
            .derived(self.key, || self.index(subject.documents))
        else {
            return;
        };
        let mut list = verdict.listing(self.on_fail);
        let mut cited_places = if self.against == Against::Cited {
            subject.cited_places.to_vec()
        } else {
            Vec::new()
        };
        cited_places.sort_by_key(|cited_place| cited_place.citation.id());
        let mut finder = Finder::default();
        self.each.for_each(subject.reply(), |this| {
            let cited = (self.against == Against::Cited)
                .then(|| indexed.cited_records(&inside(&cited_places, this), subject.documents));
            let mut check_text = |node: Node<'_>| {
                let Some(text) = node.as_str() else { return };
                let found = finder.find(text, &indexed.index, cited.as_ref());
                if !found.is_empty() {
                    list.extend(self.violations(subject, indexed, node, found.into_iter()));
                }
            };
            for path in self.texts.iter() {
                path.for_each(this, |field| field.walk(&mut check_text));
            }
        });
    }

    #[cold]
    fn violations(
        &self,
        subject: &Subject<'_>,
        indexed: &IndexedDocuments,
        node: Node<'_>,
        findings: impl Iterator<Item = Finding>,
    ) -> impl Iterator<Item = Violation> {
        let text = node.as_str().unwrap_or_default();
        let location = subject.reply().locate(node);
        let source = if self.against == Against::Cited {
            "the cited records"
        } else {
            "the documents"
        };
        // Findings come in order, so code points are counted on from the last one.
        let mut byte = 0;
        let mut code_point = 0;
        findings.map(
            move |Finding {
                      bytes,
                      problem,
                      nearest,
                      ..
                  }| {
                code_point += text[byte..bytes.start].chars().count();
                byte = bytes.start;
                let nearest = nearest.map(|(value, place)| {
                    let document =
                        &subject.documents.list()[indexed.positions[place.document as usize]];
                    format!(
                        "{value} at {} {}",
                        document.name,
                        document
                            .value()
                            .node()
                            .locate(document.value().by_id(place.node as usize))
                    )
                });
                let key = location.as_key();
                let said = clip(&text[bytes.clone()]).into_owned();
                let fault = match problem {
                    Problem::Number => Fault::UnsupportedNumber {
                        key,
                        said,
                        among: source,
                        nearest,
                    },
                    Problem::Date => Fault::UnsupportedDate {
                        key,
                        said,
                        among: source,
                        nearest,
                    },
                    Problem::Unit => Fault::WrongUnit {
                        key,
                        said,
                        real: nearest.unwrap_or_default(),
                    },
                };
                Violation {
                    span: Some([code_point, code_point + text[bytes].chars().count()]),
                    ..fault.at(&location)
                }
            },
        )
    }
}

/// The cited_places of the citations at or inside a node. `cited places` are in the order of their citations' ids.
fn inside<'a>(cited_places: &[CitedPlace<'a>], node: Node<'_>) -> Vec<CitedPlace<'a>> {
    let from =
        |id: usize| cited_places.partition_point(|cited_place| cited_place.citation.id() < id);
    [node.inner_ids(), node.id()..node.id() + 1]
        .into_iter()
        .flat_map(|ids| &cited_places[from(ids.start)..from(ids.end)])
        .copied()
        .collect()
}
