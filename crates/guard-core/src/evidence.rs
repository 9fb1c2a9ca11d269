//! The `evidence` layer: each citation selects something in the document that it names, and each quote occurs there.

use itertools::Itertools;
use json::path::{self, TooCostly, Work};
use json::{Invalid, JsonPath, Kind, Location, Node, Value, Within};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use words::{clip, count};

use crate::documents::{Documents, NamedDocument};
use crate::fault::{Fault, Violation};
use crate::listing::Listing;
use crate::quotes::{Occurrence, Plain, Quote};

/// Where a reply's citations are.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct EvidenceDefinition {
    /// A JSONPath to the citations: objects with `document` and `path`, or bare path strings.
    pub each: String,
    /// The document, for citations that name none.
    #[serde(default, rename = "in", skip_serializing_if = "Option::is_none")]
    pub document: Option<String>,
    /// The citation's field that must occur, as literal text, in what is cited.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub quote: Option<String>,
}

/// How many bytes of a document may be searched for a quote for one unit of a reply's allowance.
const QUOTE_BYTES_PER_WORK: usize = 1024;

#[derive(Debug)]
pub(crate) struct Evidence {
    each: JsonPath,
    /// The document, for citations that name none.
    pub document: Option<String>,
    quote_field: Option<String>,
}

/// One place that one citation selects.
#[derive(Debug, Clone, Copy)]
pub(crate) struct CitedPlace<'a> {
    /// The citation, in the reply.
    pub citation: Node<'a>,
    /// The document's position among the documents.
    pub document: usize,
    pub place: Node<'a>,
}

/// A citation beside one value that it points to.
#[derive(Debug, Clone, serde::Serialize)]
#[non_exhaustive]
pub struct Citation {
    /// Where the citation stands in the reply, as JSONPath.
    pub citation: String,
    /// The document's name.
    pub document: String,
    /// Where the citation lands, as JSONPath.
    pub path: String,
    /// What is there.
    pub value: Value,
}

impl CitedPlace<'_> {
    pub(crate) fn describe(&self, reply: Node<'_>, documents: &Documents) -> Citation {
        let NamedDocument { name, content } = &documents.list()[self.document];
        let value = content.value();
        let path = value.node().locate(self.place).to_string();
        Citation {
            citation: reply.locate(self.citation).to_string(),
            document: name.clone(),
            path,
            value: value.part(self.place),
        }
    }
}

impl Evidence {
    pub(crate) fn compile(definition: &EvidenceDefinition) -> Result<Self, Invalid> {
        let each = JsonPath::parse(&definition.each)
            .map_err(Invalid::from)
            .within("each")?;
        Ok(Self {
            each,
            document: definition.document.clone(),
            quote_field: definition.quote.clone(),
        })
    }

    /// Returns where the sound citations land, in the order of the reply.
    #[inline]
    pub(crate) fn check<'a>(
        &self,
        reply: Node<'a>,
        documents: &'a Documents,
        found: &mut Listing<'_>,
    ) -> Vec<CitedPlace<'a>> {
        let mut check = Check {
            evidence: self,
            reply,
            documents,
            work: Work::limited_to(crate::limits::CITATION_WORK),
            cited_places: Vec::with_capacity(16),
        };
        self.each.for_each(reply, |citation| {
            if let Err(violation) = check.citation(citation) {
                found.add(*violation);
            }
        });
        check.cited_places
    }
}

struct Check<'e, 'a> {
    evidence: &'e Evidence,
    reply: Node<'a>,
    documents: &'a Documents,
    work: Work,
    cited_places: Vec<CitedPlace<'a>>,
}

type Checked<T> = Result<T, Box<Violation>>;

impl<'a> Check<'_, 'a> {
    #[inline]
    fn citation(&mut self, citation: Node<'a>) -> Checked<()> {
        let position = self.document_of(citation)?;
        let document = &self.documents.list()[position];
        let given = if citation.kind() == Kind::Object {
            citation.get("path")
        } else {
            Some(citation)
        };
        let text = match given.and_then(Node::as_str) {
            Some(text) => text,
            None if self.evidence.quote_field.is_some() && given.is_none_or(Node::is_null) => "$",
            None => return Err(self.fail(citation, "path", |key| Fault::NoPath { key })),
        };
        let first = self.cited_places.len();
        match path::follow(text, document.value().node()) {
            Some(place) => self.cited_places.push(CitedPlace {
                citation,
                document: position,
                place,
            }),
            None => self.select(citation, position, text)?,
        }
        match &self.evidence.quote_field {
            Some(field) => self.quote(citation, field, text, first),
            None => Ok(()),
        }
    }

    #[inline]
    fn document_of(&self, citation: Node<'a>) -> Checked<usize> {
        let named = citation.get("document").filter(|name| !name.is_null());
        let name = named
            .map(|name| name.as_text().unwrap_or_default())
            .or(self.evidence.document.as_deref());
        let known = || self.documents.names();
        match name {
            Some(name) => self.documents.position(name).ok_or_else(|| {
                self.fail(citation, "document", |key| Fault::UnknownDocument {
                    key,
                    name: clip(name).into(),
                    known: known(),
                })
            }),
            None if self.documents.list().len() == 1 => Ok(0),
            None => Err(self.fail(citation, "document", |key| Fault::NoDocument {
                key,
                known: known(),
            })),
        }
    }

    /// For a path that is more than names and indexes, or that leads nowhere.
    #[inline(never)]
    fn select(&mut self, citation: Node<'a>, position: usize, text: &str) -> Checked<()> {
        let document = &self.documents.list()[position];
        let root = document.value().node();
        let path = JsonPath::parse(text).map_err(|error| {
            self.fail(citation, "path", |key| Fault::BadPath {
                key,
                path: error.path,
                cause: error.cause,
                meant: error.meant,
            })
        })?;
        let first = self.cited_places.len();
        let mut land = |place| {
            self.cited_places.push(CitedPlace {
                citation,
                document: position,
                place,
            })
        };
        if let Err(TooCostly) = path.run(root, document.content.paths(), &mut self.work, &mut land)
        {
            self.cited_places.truncate(first);
            return Err(self.too_costly(citation, "path", text));
        }
        if self.cited_places.len() > first {
            return Ok(());
        }
        let (reached, wanted) = path.dead_end(root, &mut self.work);
        let keys = reached
            .children()
            .map(Node::key)
            .filter(|_| reached.kind() == Kind::Object);
        let fault = Fault::PathNotFound {
            document: document.name.clone(),
            path: words::clip_to(text, 200).into(),
            reached: root.locate(reached).to_string(),
            holds: what_it_holds(reached),
            meant: wanted
                .and_then(|name| words::nearest(name, keys.take(reached.child_count().min(100))))
                .map(str::to_owned),
        };
        Err(self.fail(citation, "path", |_| fault))
    }

    /// `first` is the citation's first cited place.
    fn quote(&mut self, citation: Node<'a>, field: &str, path: &str, first: usize) -> Checked<()> {
        let document = &self.documents.list()[self.cited_places[first].document];
        let cited = || {
            if path == "$" {
                document.name.clone()
            } else {
                format!("{} {}", document.name, clip(path))
            }
        };
        let written = citation
            .get(field)
            .and_then(Node::as_str)
            .unwrap_or_default();
        let plain = Plain::of_quote(written);
        let Some(quote) = Quote::new(&plain) else {
            return Err(self.fail(citation, field, |key| Fault::NoQuote {
                key,
                cited: cited(),
            }));
        };
        let mut best = Occurrence::Nowhere;
        for place in self.cited_places[first..]
            .iter()
            .map(|cited_place| cited_place.place)
        {
            let work = place.inner_ids().len() / 16
                + place.as_text().map_or(0, str::len) / QUOTE_BYTES_PER_WORK;
            match self
                .work
                .spend(work as u64)
                .and_then(|()| document.content.find(place, &quote, &mut self.work))
            {
                Ok(Occurrence::Whole) => return Ok(()),
                Ok(occurrence) => best = best.max(occurrence),
                Err(TooCostly) => return Err(self.too_costly(citation, field, path)),
            }
        }
        let quote = clip(&written.split_whitespace().join(" ")).into_owned();
        Err(self.fail(citation, field, |key| match best {
            Occurrence::InsideWord => Fault::QuoteCutsWord {
                key,
                cited: cited(),
                quote,
            },
            _ => Fault::QuoteNotFound {
                key,
                cited: cited(),
                quote,
            },
        }))
    }

    fn too_costly(&self, citation: Node<'_>, field: &str, path: &str) -> Box<Violation> {
        self.fail(citation, field, |key| Fault::CostlyPath {
            key,
            path: clip(path).into(),
        })
    }

    /// A fault in a citation's field, or in the citation itself if it is a bare string.
    #[cold]
    fn fail(
        &self,
        citation: Node<'_>,
        field: &str,
        fault: impl FnOnce(String) -> Fault,
    ) -> Box<Violation> {
        let location = field_location(self.reply, citation, field);
        Box::new(fault(location.as_key()).at(&location))
    }
}

pub(crate) fn field_location(reply: Node<'_>, citation: Node<'_>, field: &str) -> Location {
    let location = reply.locate(citation);
    if citation.kind() == Kind::Object {
        location.join(field)
    } else {
        location
    }
}

fn what_it_holds(node: Node<'_>) -> String {
    match (node.kind(), node.child_count()) {
        (Kind::Object | Kind::Array, 0) => "is empty".to_owned(),
        (Kind::Object, _) => format!(
            "has the keys {}",
            words::listed(node.children().map(Node::key))
        ),
        (Kind::Array, items) => format!(
            "is a list of {}, [0] to [{}]",
            count(items, "item"),
            items - 1
        ),
        _ => format!("is the plain value '{}'", node.preview()),
    }
}
