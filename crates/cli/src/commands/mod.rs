//! One function for each command.

mod check;
mod export;
mod guards;
mod init;
mod judge_again;
mod run;
mod show;

use std::io::Write;

use anyhow::Result;
use clap::CommandFactory;
use runner::summary::Status;

use crate::Exit;
use crate::args::{Arguments, Command};
use crate::screen::Screen;

pub(crate) fn run(Arguments { command, common }: Arguments, screen: &mut Screen) -> Result<Exit> {
    match command {
        Command::Check(arguments) => check::check(&arguments, &common, screen),
        Command::Run(arguments) => run::run(&arguments, &common, screen),
        Command::List => show::list(&common, screen),
        Command::Show { run, case } => show::show(&run, case.as_deref(), &common, screen),
        Command::Export(arguments) => export::export(&arguments, &common, screen),
        Command::Import(arguments) => judge_again::import(&arguments, &common, screen),
        Command::Revalidate(arguments) => judge_again::revalidate(&arguments, &common, screen),
        Command::Test { guard, documents } => guards::test(&guard, &documents.load()?, &common, screen),
        Command::Init { folder, guard } => init::init(&folder, guard.as_deref(), &common, screen),
        Command::Completions { shell } => {
            // The generator panics if a write fails, so it does not get the screen itself.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "replyguard", &mut script);
            screen.write_all(&script)?;
            Ok(Exit::Passed)
        }
    }
}

impl From<Status> for Exit {
    fn from(status: Status) -> Self {
        match status {
            Status::Passed | Status::Complete => Self::Passed,
            Status::Failed => Self::Failed,
            Status::Incomplete | Status::Running => Self::Incomplete,
        }
    }
}

/// Completes on Ctrl-C or SIGTERM.
async fn termination() {
    #[cfg(unix)]
    if let Ok(mut terminate) = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate()) {
        tokio::select! {
            Ok(()) = tokio::signal::ctrl_c() => return,
            _ = terminate.recv() => return,
        }
    }
    if tokio::signal::ctrl_c().await.is_err() {
        std::future::pending().await
    }
}
