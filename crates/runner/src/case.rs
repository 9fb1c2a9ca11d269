//! A case, with every file that it names read into it.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock, PoisonError, RwLock};

use evaluators::{Grader, Grading, Method};
use guard_core::{Documents, Guard};
use indexmap::IndexMap;
use json::{Invalid, Node, Value, Within};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::Judge;

/// How many compiled schemas are kept. A stream with a new one on each line must not grow without end.
const KEPT_SCHEMAS: usize = 1024;

/// One test case.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Case {
    /// Unique in its suite.
    pub id: String,
    /// What the prompt is made of.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input: Option<Value>,
    /// The right answer, which may be `null`. No model sees it.
    #[serde(
        deserialize_with = "json::present",
        skip_serializing_if = "Option::is_none"
    )]
    pub expected: Option<Value>,
    /// Replaces the guard's schema for this case.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_schema: Option<Value>,
    /// How the reply is compared with `expected`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub grading: Option<Arc<Grading>>,
    /// A label to group results by.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task_type: Option<String>,
    /// The case's other keys. Templates may read them.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub variables: IndexMap<String, Value>,
    /// For an exchange through the proxy, what it was judged by beside the guard.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub chat: Option<Box<ChatDemands>>,
    /// The store keeps these apart, once for all the cases that share them.
    #[serde(skip)]
    pub(crate) inputs: Option<Arc<Inputs>>,
}

/// What a chat request adds to a guard.
#[derive(Debug, Clone, Default, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(default)]
pub struct ChatDemands {
    /// The schema that the request asked for. The reply must fit it too.
    pub schema: Option<Value>,
    /// The tool's name, for each call that was made earlier in the same task.
    pub earlier_calls: Vec<String>,
}

/// Documents with the hash that they are stored under.
#[derive(Debug)]
pub(crate) struct Inputs {
    pub hash: [u8; 32],
    pub documents: Documents,
}

impl Inputs {
    pub(crate) fn new(documents: Documents) -> Option<Arc<Self>> {
        let mut hash = Sha256::new();
        for part in documents
            .iter()
            .flat_map(|(name, value)| [name, value.node().source()])
        {
            hash.update((part.len() as u64).to_le_bytes());
            hash.update(part);
        }
        (!documents.is_empty()).then(|| {
            Arc::new(Self {
                hash: hash.finalize().into(),
                documents,
            })
        })
    }
}

impl Case {
    /// A case for a reply that exists already.
    pub fn new(id: impl Into<String>, output_schema: Option<Value>, documents: Documents) -> Self {
        Self {
            id: id.into(),
            output_schema,
            inputs: Inputs::new(documents),
            ..Self::default()
        }
    }

    /// What the reply may cite.
    pub fn documents(&self) -> Documents {
        self.inputs
            .as_ref()
            .map(|inputs| inputs.documents.clone())
            .unwrap_or_default()
    }

    /// The grading method, if the case has an expected answer.
    pub fn grading_method(&self) -> Option<Method> {
        Some(
            self.grading
                .as_deref()
                .unwrap_or(&Grading::default())
                .method_for(self.expected.as_ref()?),
        )
    }

    /// What judges this case's replies.
    pub(crate) fn judge(&self, guards: &Guards) -> Result<Judge, Invalid> {
        let grader = |expected| {
            Grader::new(
                self.grading.as_deref().unwrap_or(&Grading::default()),
                expected,
            )
        };
        let guard = guards
            .with_schema(self.output_schema.as_ref())
            .within("output_schema")?;
        let mut judge = Judge::new(guard, self.documents()).map_err(Invalid::new)?;
        if let Some(chat) = &self.chat {
            let requested = chat
                .schema
                .as_ref()
                .map(|schema| guards.of_schema_alone(schema))
                .transpose()?;
            judge = judge.in_chat(requested, chat.earlier_calls.clone());
        }
        Ok(judge.with_grader(self.expected.as_ref().map(grader).transpose()?))
    }
}

/// One guard, and its variants with the schemas that cases or records bring. Each is compiled once.
#[derive(Debug)]
pub(crate) struct Guards {
    pub base: Guard,
    variants: RwLock<HashMap<String, Guard>>,
    /// Those of schemas that stand beside the guard.
    alone: OnceLock<Box<Guards>>,
}

impl Guards {
    pub(crate) fn new(base: Guard) -> Self {
        Self {
            base,
            variants: RwLock::default(),
            alone: OnceLock::new(),
        }
    }

    fn of_schema_alone(&self, schema: &Value) -> Result<Guard, Invalid> {
        self.alone
            .get_or_init(|| Box::new(Self::new(Guard::none())))
            .with_schema(Some(schema))
    }

    /// Whether this schema is compiled already.
    pub(crate) fn knows(&self, schema: Node<'_>) -> bool {
        self.variants
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .contains_key(schema.source())
    }

    pub(crate) fn with_schema(&self, schema: Option<&Value>) -> Result<Guard, Invalid> {
        let Some(schema) = schema else {
            return Ok(self.base.clone());
        };
        let text = schema.node().source();
        if let Some(guard) = self
            .variants
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .get(text)
        {
            return Ok(guard.clone());
        }
        // Parsed apart, so that the kept guard does not hold on to the whole record.
        let guard = self
            .base
            .with_schema(&Value::parse(text).map_err(Invalid::new)?)?;
        let mut variants = self
            .variants
            .write()
            .unwrap_or_else(PoisonError::into_inner);
        if variants.len() >= KEPT_SCHEMAS
            || variants.keys().map(String::len).sum::<usize>() > guard_core::limits::SCHEMA_BYTES
        {
            variants.clear();
        }
        variants.insert(text.to_owned(), guard.clone());
        Ok(guard)
    }
}
