//! Makes the checks that wait for a command, on a reply that is stored already.

use std::sync::Arc;

use json::Value;
use runner::{Attempt, Called, Case, Due, History, Host, Step, drive};
use store::CaseData;

use crate::check_command;
use crate::error::Error;

struct NoModel<'c>(&'c CaseData);

impl Host for NoModel<'_> {
    type Error = Error;

    async fn call(&mut self, _: Attempt) -> Result<Called, Error> {
        Ok(Called::Postponed)
    }

    async fn consult(&mut self, _: &str, question: &Value) -> Result<Option<String>, Error> {
        Ok(Some(
            check_command::respond(self.0, question, &crate::run::environment()?, None).await?,
        ))
    }

    /// Each core has a batch of its own already.
    async fn judge(&mut self, work: impl FnOnce() -> Step + Send + 'static) -> Result<Step, Error> {
        Ok(work())
    }
}

pub(super) fn finish(data: &CaseData, case: Case, history: &mut History) -> Result<(), Error> {
    let runs_commands = data.checks.iter().any(|check| check.command().is_some());
    let is_open =
        matches!(history.next(), Due::Check { .. }) || history.with_broken_check().is_some();
    if !runs_commands || !is_open {
        return Ok(());
    }
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .map_err(reports::Error::from)?;
    runtime.block_on(drive(&Arc::new(case), history, &mut NoModel(data)))
}
