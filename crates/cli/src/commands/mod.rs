//! One function for each command.

mod check;
mod compare;
mod export;
mod guards;
mod init;
mod judge_again;
mod review;
mod run;
mod servers;
mod show;

use std::io::Write;

use anyhow::Result;
use clap::CommandFactory;
use reports::summary::Status;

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
        Command::Test { guard, documents } => {
            guards::test(&guard, &documents.load()?, &common, screen)
        }
        Command::Init { folder, guard } => init::init(&folder, guard.as_deref(), &common, screen),
        Command::Compare(arguments) => compare::compare(&arguments, &common, screen),
        Command::Review(arguments) => review::review(&arguments, &common, screen),
        Command::View { port } => servers::view(port, &common, screen),
        Command::Serve(arguments) => servers::serve(&arguments, &common, screen),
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

/// Calls are mostly waiting, so one thread serves them with the least overhead.
fn runtime() -> std::io::Result<tokio::runtime::Runtime> {
    tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
}

/// Completes on Ctrl-C or SIGTERM. It listens from this call on, which must be made inside a runtime.
#[cfg(unix)]
fn termination() -> impl Future<Output = ()> + Send {
    use tokio::signal::unix::{SignalKind, signal};
    let signals = signal(SignalKind::interrupt())
        .and_then(|interrupt| Ok((interrupt, signal(SignalKind::terminate())?)));
    async move {
        let Ok((mut interrupt, mut terminate)) = signals else {
            return std::future::pending().await;
        };
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    }
}

/// Completes on Ctrl-C.
#[cfg(not(unix))]
async fn termination() {
    if tokio::signal::ctrl_c().await.is_err() {
        std::future::pending().await
    }
}
