//! One guarded call from a Rust program: the runner's own repair loop, with no suite and no store.

use std::sync::Arc;

use guard_core::{Documents, Guard, MissingDocuments};
use providers::{AdaptedSchema, CallError, CallLabel, Gate, Message, Model, Request, Slot};
use serde::de::DeserializeOwned;

use crate::attempt::Attempt;
use crate::case::Case;
use crate::driver::{Called, Host, drive};
use crate::history::History;
use crate::judgement::Judgement;
use crate::step::Step;

/// Asks a model, guards its reply, repairs it, and reads it as a type.
///
/// ```
/// use guard_core::Guard;
/// use providers::{Message, Model, Replay, ReplayLine};
///
/// #[derive(serde::Deserialize, schemars::JsonSchema)]
/// struct Sum {
///     answer: i64,
/// }
///
/// # tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
/// # let mut replay = Replay::default();
/// # replay.add(ReplayLine::new("", r#"{"answer": "15"}"#))?;
/// # replay.add(ReplayLine { attempt: 1, ..ReplayLine::new("", r#"{"answer": 15}"#) })?;
/// # let model = Model::replay("replay:example", replay);
/// let guard = Guard::for_type::<Sum>()?;
/// let sum = runner::Ask::new(&model, &guard).send::<Sum>(&[Message::user("10 + 5, as JSON")]).await?;
/// assert_eq!((sum.value.answer, sum.attempts.len()), (15, 2));
/// # Ok::<(), Box<dyn std::error::Error>>(()) })?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Ask<'a> {
    /// The model.
    pub model: &'a Model,
    /// What its reply must pass.
    pub guard: &'a Guard,
    /// What the reply may cite. The model sees only the messages, so put the documents there too.
    pub documents: Documents,
    /// How many times a blocked reply may be repaired. The default is 1.
    pub repairs: u32,
    /// Whether the API's own schema mode is used as well.
    pub api_schema: bool,
    /// What a replay file is searched for, and an agent is told.
    pub case_id: &'a str,
}

/// A reply that passed.
#[derive(Debug)]
#[non_exhaustive]
pub struct Answer<T> {
    /// Its value.
    pub value: T,
    /// Every call that it took, with its verdict.
    pub attempts: Vec<Step>,
}

/// Why there is no answer.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum AskError {
    /// No call was made.
    #[error(transparent)]
    Documents(#[from] MissingDocuments),
    /// A call failed.
    #[error("the call failed: {error}")]
    Call {
        /// Why.
        error: providers::CallError,
        /// Every call, this one included.
        attempts: Vec<Step>,
    },
    /// The last reply was blocked, refused, or not of the type.
    #[error("no reply could be used: {reason}")]
    Unusable {
        /// Its first message.
        reason: String,
        /// Every call, with its verdict.
        attempts: Vec<Step>,
    },
}

impl<'a> Ask<'a> {
    /// With no documents and one repair. Change the fields for anything else.
    pub fn new(model: &'a Model, guard: &'a Guard) -> Self {
        Self {
            model,
            guard,
            documents: Documents::new(),
            repairs: 1,
            api_schema: false,
            case_id: "",
        }
    }

    /// Makes the call, and the repairs that it needs.
    pub async fn send<T: DeserializeOwned>(
        &self,
        messages: &[Message],
    ) -> Result<Answer<T>, AskError> {
        let mut case = Case::new(self.guard.clone(), self.documents.clone())?;
        case.messages = messages.to_vec();
        let schema = self
            .guard
            .schema()
            .filter(|_| self.api_schema || self.model.is_agent());
        let mut host = OneModel {
            ask: self,
            schema: schema.map(|schema| self.model.adapt_schema(schema)),
            slot: Gate::new(1).enter().await,
            failure: None,
        };
        let mut history = History::new(self.repairs);
        let Ok(()) = drive(&Arc::new(case), &mut history, &mut host).await;

        if let Some(error) = host.failure {
            return Err(AskError::Call {
                error,
                attempts: history.steps,
            });
        }
        let reason = match history.answer() {
            // Its value would be the calls, which the reply's schema has never seen.
            Some(step) if step.is_usable() && !step.attempt.tool_calls.is_empty() => {
                "The model called tools, and has given no answer".to_owned()
            }
            Some(Step {
                judgement: Judgement::Usable(judged, _),
                ..
            }) => match judged.verdict.output() {
                Ok(value) => {
                    return Ok(Answer {
                        value,
                        attempts: history.steps,
                    });
                }
                Err(not_of_the_type) => not_of_the_type.to_string(),
            },
            unusable => unusable
                .and_then(Step::failure)
                .map(|(_, reason)| reason)
                .unwrap_or_default(),
        };
        Err(AskError::Unusable {
            reason,
            attempts: history.steps,
        })
    }
}

/// Makes the calls of one [`Ask::send`].
struct OneModel<'a> {
    ask: &'a Ask<'a>,
    schema: Option<Arc<AdaptedSchema>>,
    slot: Slot,
    failure: Option<CallError>,
}

impl Host for OneModel<'_> {
    type Error = std::convert::Infallible;

    async fn call(&mut self, mut attempt: Attempt) -> Result<Called, Self::Error> {
        let Ask { model, case_id, .. } = self.ask;
        let label = CallLabel {
            case_id,
            repeat: 1,
            attempt: attempt.number,
            ..CallLabel::default()
        };
        let request = Request {
            schema: self.schema.as_deref(),
            label,
            ..Request::new(&attempt.messages)
        };
        let call = model.call(&request, &mut self.slot).await;
        self.failure = call.outcome.as_ref().err().cloned();
        attempt.model = Some(model.name().to_owned());
        Ok(Called::Made(attempt.answered(call)))
    }
}
