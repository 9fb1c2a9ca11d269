//! The dashboard's pages, on large runs.

use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result};
use serde_json::Value;

use super::Bench;
use super::process::{Server, output};

/// The table's rows for a store that holds an import of so many results, and its revalidation.
pub(super) fn rows(bench: &Bench, store: &Path, results: usize) -> Result<Vec<String>> {
    let runs: Value = serde_json::from_str(&output(
        bench
            .replyguard(&bench.work, "list --json --store")
            .arg(store),
    )?)?;
    let id = |position: usize| {
        runs[position]["run_id"]
            .as_str()
            .context("the store lacks a run")
    };
    let revalidated = id(0)?;
    let imported = id(1)?;
    let server = Server::start(bench.replyguard(&bench.work, "view --store").arg(store))?;
    let mut rows = Vec::new();
    for (name, path) in [
        ("runs", "/".to_owned()),
        ("a run", format!("/runs/{imported}")),
        ("a revalidation", format!("/runs/{revalidated}")),
        (
            "a run, last page",
            format!("/runs/{imported}?page={}", results / 50),
        ),
        (
            "filtered by code",
            format!("/runs/{imported}?code=path_not_found"),
        ),
        (
            "a search that finds nothing",
            format!("/runs/{imported}?q=zebra"),
        ),
        ("a case", format!("/runs/{imported}/cases/{}", results / 2)),
        (
            "a comparison",
            format!("/compare?a={imported}&b={revalidated}"),
        ),
    ] {
        let timed = |_| {
            let start = Instant::now();
            server.get(&path).map(|_| start.elapsed().as_millis())
        };
        let mut times = (0..3).map(timed).collect::<Result<Vec<_>>>()?;
        let first = times[0];
        times.sort_unstable();
        rows.push(format!("| {name} | {results} | {first} | {} |", times[1]));
    }
    Ok(rows)
}
