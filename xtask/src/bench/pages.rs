//! The dashboard's pages, on large runs.

use std::time::Instant;

use anyhow::{Context, Result};
use serde_json::Value;

use super::guard::{WITH_DOCUMENTS, rewrite};
use super::process::{Server, output};
use super::{Bench, USUAL, table};

pub(super) fn run(bench: &Bench) -> Result<()> {
    let (folder, results) = (bench.replies(USUAL)?, USUAL.count * 50);
    rewrite(&folder, 50, "")?;
    let store = bench.scratch("store")?.join("runs.db");
    let replyguard = |arguments: &str| output(bench.replyguard(&folder, arguments).arg("--store").arg(&store));
    replyguard(&format!("import replies.jsonl --guard insight@1 {WITH_DOCUMENTS} --json"))?;
    replyguard("revalidate latest --guard insight@2 --json")?;
    let runs: Value = serde_json::from_str(&replyguard("list --json")?)?;
    let id = |position: usize| runs[position]["run_id"].as_str().context("the store lacks a run");
    let (revalidated, imported) = (id(0)?, id(1)?);
    let server = Server::start(bench.replyguard(&folder, "view").arg("--store").arg(&store))?;

    table(
        &format!("The dashboard: ms a page, with {results} results in a run"),
        &["Page", "First visit", "Median of 5"],
    );
    for (name, path) in [
        ("runs", "/".to_owned()),
        ("a run", format!("/runs/{imported}")),
        ("a revalidation", format!("/runs/{revalidated}")),
        ("a run, last page", format!("/runs/{imported}?page={}", results / 50)),
        ("filtered by code", format!("/runs/{imported}?code=path_not_found")),
        ("a search that finds nothing", format!("/runs/{imported}?q=zebra")),
        ("a case", format!("/runs/{imported}/cases/{}", results / 2)),
        ("a comparison", format!("/compare?a={imported}&b={revalidated}")),
    ] {
        let timed = |_| {
            let start = Instant::now();
            server.get(&path).map(|_| start.elapsed().as_millis())
        };
        let mut times = (0..5).map(timed).collect::<Result<Vec<_>>>()?;
        let first = times[0];
        times.sort_unstable();
        println!("| {name} | {first} | {} |", times[2]);
    }
    Ok(())
}
