//! A case as a suite or a log gives it, with every file that it names read in.

use std::path::PathBuf;
use std::sync::Arc;

use evaluators::{CaseFacts, Check, CheckDefinition, Grading, Method, Minimum};
use guard_core::{Documents, Guard};
use json::{Invalid, Map, Value, Within};
use runner::Case;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The data of one case. Under a guard it makes a [`Case`], and under a condition's templates, that case's messages.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct CaseData {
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
    /// The suite's checks, and then its own. Each has an id.
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    pub checks: Arc<[CheckDefinition]>,
    /// Where the commands of its checks run. Only a suite gives this, so no command of an imported file is ever run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command_folder: Option<PathBuf>,
    /// Any number of labels.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<String>,
    /// A label to group results by.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task_type: Option<String>,
    /// The case's other keys. Templates may read them.
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub variables: Map<Value>,
    /// For an exchange through the proxy, what it was judged by beside the guard.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub chat: Option<Box<ChatDemands>>,
    /// What the reply may cite. Each is a blob.
    #[serde(skip)]
    pub documents: Documents,
}

/// What a chat request adds to a guard.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ChatDemands {
    /// The schema that the request asked for. The reply must fit it too.
    pub schema: Option<Value>,
    /// The tool's name, for each call that was made earlier in the same task.
    pub earlier_calls: Vec<String>,
}

impl CaseData {
    /// The grading method, if the case has an expected answer.
    pub fn grading_method(&self) -> Option<Method> {
        Some(
            self.grading
                .as_deref()
                .unwrap_or(&Grading::default())
                .method_for(self.expected.as_ref()?),
        )
    }

    /// What its replies are held to under this guard. Live and stored replies both come here, so they are judged alike.
    pub fn under(&self, guard: &Guard) -> Result<Case, Invalid> {
        let guard = match &self.output_schema {
            Some(schema) => guard.with_schema(schema).within("output_schema")?,
            None => guard.clone(),
        };
        let mut case = Case::new(guard, self.documents.clone()).map_err(Invalid::new)?;
        if let Some(chat) = &self.chat {
            case.second_guard = chat
                .schema
                .as_ref()
                .map(|schema| Guard::none().with_schema(schema))
                .transpose()?;
            case.earlier_calls.clone_from(&chat.earlier_calls);
        }
        case.checks.extend(self.expected_check()?);
        let facts = CaseFacts {
            input: self.input.as_ref(),
            expected: self.expected.as_ref(),
            documents: &self.documents,
        };
        for (position, check) in self.checks.iter().enumerate() {
            case.checks
                .push(check.check(facts).within(position).within("checks")?);
        }
        Ok(case)
    }

    /// Adds what its grading sets for its fields, if `known` lacks it.
    pub fn add_minimums(&self, known: &mut Vec<Minimum>) {
        if let (Some(grading), Some(expected)) = (&self.grading, &self.expected) {
            grading.add_minimums(expected, known);
        }
    }

    /// The comparison with its expected answer, if it has one.
    pub(crate) fn expected_check(&self) -> Result<Option<Check>, Invalid> {
        let usual = Grading::default();
        let grading = self.grading.as_deref().unwrap_or(&usual);
        self.expected
            .as_ref()
            .map(|expected| grading.check(expected))
            .transpose()
    }
}
