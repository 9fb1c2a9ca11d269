//! A condition, set up to make requests.

use std::sync::Arc;

use chat::Message;
use guard_core::Guard;
use json::Value;
use providers::{AdaptedSchema, CallLabel, Environment, Model, Request};
use runner::Case;
use store::{CaseData, Plan};

use super::models::model_for;
use crate::error::Error;
use crate::suite::{Condition, Prompt};

pub(super) struct Caller {
    pub condition: Condition,
    pub model: Model,
    prompt: Prompt,
}

/// A case under one condition. Its rounds share it.
pub(super) struct PreparedCase {
    pub data: Arc<CaseData>,
    pub case: Arc<Case>,
    schema: Option<Arc<AdaptedSchema>>,
    /// The schema, for each attempt's record, if it goes to an API's schema mode.
    pub api_schema: Option<Value>,
}

impl PreparedCase {
    pub(super) fn request<'a>(
        &'a self,
        messages: &'a [Message],
        label: CallLabel<'a>,
    ) -> Request<'a> {
        Request {
            messages,
            schema: self.schema.as_deref(),
            input: self.data.input.as_ref(),
            label,
        }
    }
}

impl Caller {
    pub(super) fn all(plan: &Plan, environment: &Environment) -> Result<Vec<Self>, Error> {
        let mut callers: Vec<Self> = Vec::new();
        for planned in &plan.conditions {
            let condition = Condition::of(planned)?;
            let mut model = model_for(&condition.options, &condition.folder, environment)?;
            model.check_extra_body(condition.options.api_schema == Some(true))?;
            for earlier in &callers {
                model.share_pace_with(&earlier.model);
            }
            callers.push(Self {
                prompt: Prompt::new(&condition)?,
                condition,
                model,
            });
        }
        Ok(callers)
    }

    pub(super) fn uses_schema_mode(&self) -> bool {
        self.condition.options.api_schema == Some(true)
    }

    pub(super) fn prepare(
        &self,
        data: &Arc<CaseData>,
        guard: &Guard,
    ) -> Result<PreparedCase, Error> {
        let mut case = data.under(guard)?;
        case.messages = self.prompt.render(data, case.guard())?;
        let mut schema = None;
        if self.uses_schema_mode() || self.model.is_agent() {
            schema = case
                .guard()
                .schema()
                .map(|schema| self.model.adapt_schema(schema));
        }
        let api_schema = match &schema {
            Some(schema) if self.uses_schema_mode() && !self.model.is_replay() => {
                schema.sent.clone()
            }
            _ => None,
        };
        Ok(PreparedCase {
            data: Arc::clone(data),
            case: Arc::new(case),
            schema,
            api_schema,
        })
    }
}
