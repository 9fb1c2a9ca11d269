//! The `claims` layer: the numbers, dates and times in a reply's sentences come from the documents.
//!
//! It is right before it is thorough. Each step narrows what may support a claim only as far as the sentence plainly
//! says, and a claim that it cannot read stands.
//!
//! `tokens`, `numbers`, `dates` and `reading` find the claims. `indexing` reads the documents once. `binding`, `stance`
//! and `scope` tell what a claim is about, and `support` and `sentence` judge it.

mod binding;
mod dates;
mod index;
mod indexing;
mod lexicon;
mod numbers;
mod reading;
mod scope;
mod sentence;
mod stance;
mod support;
mod terms;
mod tokens;

use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use json::{Invalid, JsonPath, Node, Within};
use words::clip;

use crate::definition::{Against, ClaimsDefinition, OnFail};
use crate::evidence::Landing;
use crate::fault::Fault;
use crate::rules::Subject;
use crate::{GuardrailResult, Violation};
use numbers::Words;
use scope::Cited;
use sentence::{Finding, Problem, Scratch};

pub use tokens::sentence_ranges;

/// What a pass of this layer does not mean. Reports say it wherever the layer has run.
pub const BLIND_SPOTS: &str = "The claims layer checks numbers, dates and units only. It cannot see a wrong cause, a wrong label, or a wrong sentence that has no number.";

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

    pub(crate) fn check(&self, subject: &Subject<'_>, verdict: &mut GuardrailResult) {
        let Some(index) = subject.documents.derived(self.key, || {
            indexing::index(subject.documents, &self.aliases)
        }) else {
            return;
        };
        let mut list = verdict.listing(self.on_fail);
        let mut landings = if self.against == Against::Cited {
            subject.landings.to_vec()
        } else {
            Vec::new()
        };
        landings.sort_by_key(|landing| landing.citation.id());
        let (mut tokens, mut scratch, mut found) =
            (Vec::with_capacity(128), Scratch::default(), Vec::new());
        self.each.for_each(subject.reply(), |this| {
            let cited = (self.against == Against::Cited)
                .then(|| Cited::new(&inside(&landings, this), subject.documents));
            let mut check_text = |node: Node<'_>| {
                let Some(text) = node.as_str() else { return };
                tokens::read(text, &mut tokens);
                for tokens in tokens::sentences(&tokens) {
                    sentence::judge(
                        Words { text, tokens },
                        index,
                        cited.as_ref(),
                        &mut scratch,
                        &mut found,
                    );
                }
                if !found.is_empty() {
                    list.extend(self.violations(subject, node, found.drain(..)));
                }
            };
            self.texts
                .iter()
                .for_each(|path| path.for_each(this, |field| field.walk(&mut check_text)));
        });
    }

    #[cold]
    fn violations(
        &self,
        subject: &Subject<'_>,
        node: Node<'_>,
        findings: impl Iterator<Item = Finding>,
    ) -> impl Iterator<Item = Violation> {
        let (text, location) = (
            node.as_str().unwrap_or_default(),
            subject.reply().locate(node),
        );
        let source = if self.against == Against::Cited {
            "the cited records"
        } else {
            "the documents"
        };
        // Findings come in order, so code points are counted on from the last one.
        let (mut byte, mut code_point) = (0, 0);
        findings.map(
            move |Finding {
                      bytes,
                      problem,
                      nearest,
                  }| {
                code_point += text[byte..bytes.start].chars().count();
                byte = bytes.start;
                let nearest = nearest.map(|(value, place)| {
                    let document = &subject.documents.list()[place.document as usize];
                    format!(
                        "{value} at {} {}",
                        document.name,
                        document
                            .value
                            .node()
                            .locate(document.value.by_id(place.node as usize))
                    )
                });
                let (key, said) = (location.as_key(), clip(&text[bytes.clone()]).into_owned());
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

/// The landings of the citations at or inside a node. `landings` are in the order of their citations' ids.
fn inside<'a>(landings: &[Landing<'a>], node: Node<'_>) -> Vec<Landing<'a>> {
    let from = |id: usize| landings.partition_point(|landing| landing.citation.id() < id);
    [node.inner_ids(), node.id()..node.id() + 1]
        .into_iter()
        .flat_map(|ids| &landings[from(ids.start)..from(ids.end)])
        .copied()
        .collect()
}
