//! `view` and `serve`.

use std::io::Write;
use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Context, Result};
use guard_core::Guard;
use itertools::Itertools;
use server::dashboard::Dashboard;
use server::service::{Service, ServiceOptions};
use suites::records::{Checker, FieldMap};
use tokio::runtime::Runtime;

use crate::Exit;
use crate::args::{Common, ServeArgs};
use crate::screen::Screen;

pub(super) fn view(port: u16, common: &Common, screen: &mut Screen) -> Result<Exit> {
    start_log();
    Runtime::new()?.block_on(async {
        let stop = super::termination();
        let dashboard = Dashboard::bind(&common.store, port).await?;
        announce("The dashboard", dashboard.address(), &[], common, screen)?;
        dashboard.serve(stop).await?;
        Ok(Exit::Passed)
    })
}

pub(super) fn serve(arguments: &ServeArgs, common: &Common, screen: &mut Screen) -> Result<Exit> {
    let mut guards = arguments
        .guard
        .iter()
        .map(Guard::load)
        .collect::<Result<Vec<_>, _>>()?;
    if let Some(twin) = guards
        .iter()
        .map(|guard| guard.id().to_string())
        .duplicates()
        .next()
    {
        anyhow::bail!(
            "two of the guards are both {twin}, so a request could not choose between them"
        );
    }
    if guards.is_empty() {
        guards.push(Guard::none());
    }
    let environment = suites::run::environment()?;
    let key = |variable: &String| {
        environment
            .get(variable)
            .context("the variable that --api-key-env names is not set")
    };
    let options = ServiceOptions {
        address: SocketAddr::new(arguments.host, arguments.port),
        token: arguments
            .token
            .clone()
            .or_else(|| environment.get("REPLYGUARD_TOKEN")),
        upstream: arguments.upstream.clone(),
        upstream_key: arguments.api_key_env.as_ref().map(key).transpose()?,
        repairs: arguments.repairs,
        timeout: Duration::try_from_secs_f64(arguments.timeout).context("--timeout")?,
        max_requests: arguments.max_requests.get(),
        record: arguments.record.then(|| common.store.clone()),
    };
    let checker = Checker::new(guards, arguments.documents.load()?, FieldMap::default());
    start_log();
    let runtime = Runtime::new()?;
    let served = runtime.block_on(async {
        let stop = super::termination();
        let service = Service::bind(checker, options).await?;
        announce(
            "The service",
            service.address(),
            &service.recorded_runs(),
            common,
            screen,
        )?;
        service.serve(stop).await?;
        Ok(Exit::Passed)
    });
    // Work for a request that has timed out must not hold up the exit.
    runtime.shutdown_background();
    served
}

fn announce(
    what: &str,
    address: SocketAddr,
    recorded_runs: &[String],
    common: &Common,
    screen: &mut Screen,
) -> std::io::Result<()> {
    if common.json {
        writeln!(
            screen,
            "{}",
            serde_json::json!({"url": format!("http://{address}"), "recorded_runs": recorded_runs})
        )?;
    } else {
        screen.text(format!("{what} is at http://{address} (Ctrl-C stops it)"))?;
        for run in recorded_runs.iter() {
            screen.text(format!("Recording to run {run}"))?;
        }
    }
    screen.flush()
}

/// Failures go to standard error. A program that runs this command inside itself may have a log already, which stands.
fn start_log() {
    let log = tracing_subscriber::fmt()
        .with_writer(std::io::stderr)
        .with_max_level(tracing::Level::WARN)
        .with_target(false);
    let _ = log.try_init();
}
