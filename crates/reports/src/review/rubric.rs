//! What a reviewer looks for, and where.

use std::collections::BTreeMap;

use itertools::Itertools;
use json::files::Source;
use json::{Invalid, JsonPath, LoadError, Map, Node, Within};
use schemars::JsonSchema;
use serde::Deserialize;
use sha2::{Digest, Sha256};
use store::Label;

/// Labels that every rubric has.
const STANDING_LABELS: [(&str, &str); 2] = [
    ("ok", "None of these faults."),
    ("ambiguous", "It can be read either way."),
];

/// Its pattern skips lone names and paths, such as `data_check`, which are not worth a reader's time or a call.
const GENERAL: &str = r"
name: general
labels: {wrong: It says something that the input does not support.}
patterns: ['\s|[^[:ascii:]]|[.!?]$']
";

/// A rubric file.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RubricDefinition {
    /// Labels are kept apart by this name.
    pub name: String,
    /// Each label with what it means. `ok` and `ambiguous` are always there too.
    pub labels: Map<String>,
    /// JSONPaths to the texts to read. The default is every text in the reply.
    #[serde(default)]
    pub fields: Vec<String>,
    /// Regular expressions. If there are any, only the sentences that one of them matches are read.
    #[serde(default)]
    pub patterns: Vec<String>,
}

/// A rubric, compiled.
#[derive(Debug)]
pub struct Rubric {
    definition: RubricDefinition,
    fingerprint: String,
    fields: Vec<JsonPath>,
    patterns: Vec<regex::Regex>,
}

impl Rubric {
    /// Loads a rubric file, or without one the general rubric, which reads all prose.
    pub fn load(file: Option<&std::path::Path>) -> Result<Self, LoadError> {
        let general = || Source::parse("general.yaml", GENERAL.to_owned());
        let source = file.map_or_else(general, Source::read)?;
        Self::compile(source.to()?).map_err(|invalid| source.explain(invalid))
    }

    fn compile(mut definition: RubricDefinition) -> Result<Self, Invalid> {
        for (label, meaning) in STANDING_LABELS {
            if definition.labels.get(label).is_none() {
                definition
                    .labels
                    .insert(label.to_owned(), meaning.to_owned());
            }
        }
        let fields = definition
            .fields
            .iter()
            .enumerate()
            .map(|(position, path)| {
                JsonPath::parse(path)
                    .map_err(Invalid::from)
                    .within(position)
            });
        let patterns = definition
            .patterns
            .iter()
            .enumerate()
            .map(|(position, pattern)| {
                regex::Regex::new(pattern).map_err(|error| Invalid::at(position, error))
            });
        let fields = fields.collect::<Result<_, _>>().within("fields")?;
        let patterns = patterns.collect::<Result<_, _>>().within("patterns")?;
        let meanings: BTreeMap<_, _> = definition
            .labels
            .iter()
            .map(|(label, meaning)| (label, meaning.split_whitespace().join(" ")))
            .collect();
        let hash = Sha256::digest(serde_json::to_vec(&meanings).map_err(Invalid::new)?);
        let fingerprint = hash[..8].iter().map(|byte| format!("{byte:02x}")).collect();
        Ok(Self {
            definition,
            fingerprint,
            fields,
            patterns,
        })
    }

    /// A hash of what its labels mean. Which sentences it picks changes no label's meaning, and so is left out.
    pub(crate) fn fingerprint(&self) -> &str {
        &self.fingerprint
    }

    /// Whether a label with this rubric's name was given under the rubric as it is now, as far as can be told.
    pub(super) fn is_source_of(&self, label: &Label) -> bool {
        match &label.rubric_fingerprint {
            Some(fingerprint) => *fingerprint == self.fingerprint,
            None => self.labels().get(&label.label).is_some(),
        }
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.definition.name
    }

    /// Each label with what it means.
    pub fn labels(&self) -> &Map<String> {
        &self.definition.labels
    }

    pub(super) fn picks(&self, sentence: &str) -> bool {
        self.patterns.is_empty()
            || self
                .patterns
                .iter()
                .any(|pattern| pattern.is_match(sentence))
    }

    /// The strings at or inside the fields, each once, in the order of the reply.
    pub(super) fn texts<'a>(&self, reply: Node<'a>) -> Vec<Node<'a>> {
        let mut texts = Vec::new();
        let fields = self
            .fields
            .iter()
            .flat_map(|path| path.select(reply))
            .chain(self.fields.is_empty().then_some(reply));
        for field in fields {
            field.walk(&mut |node| texts.extend(node.as_str().map(|_| node)));
        }
        texts
            .into_iter()
            .sorted_by_key(|text| text.offset())
            .dedup_by(|one, other| one.id() == other.id())
            .collect()
    }
}
