//! `run` against a mock model, beside other runners. A strict runner passes nine cases in ten.

use std::fmt::Write;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::process::{Server, Usage, measure, median_of, output};
use super::{Bench, script, table};

const SCHEMA: &str = "{type: object, required: [answer], properties: {answer: {type: number}}}";
const PEERS: [&str; 3] = ["promptfoo", "Inspect", "pydantic-evals"];
/// No peer may report home.
const QUIET: [&str; 6] = [
    "DO_NOT_TRACK",
    "PYDANTIC_AI_NO_BANNER",
    "PROMPTFOO_DISABLE_TELEMETRY",
    "PROMPTFOO_DISABLE_UPDATE",
    "PROMPTFOO_DISABLE_SHARING",
    "PROMPTFOO_DISABLE_REMOTE_GENERATION",
];

pub(super) fn mock(options: &[&str]) -> Result<Server> {
    Server::start(Command::new("node").arg(script("mock.mjs")).args(options))
}

pub(super) fn run(bench: &Bench) -> Result<()> {
    table(
        "`run`: 32 calls in flight, against a mock with no latency",
        &[
            "Runner",
            "Cases",
            "429s",
            "Wall s",
            "CPU µs a case",
            "Peak MB",
        ],
    );
    let row = |runner: &str, cases: usize, limited: bool| {
        let server = mock(if limited {
            &["--rate-limit", "0.2"]
        } else {
            &[]
        })?;
        let usage = median_of(if runner == "replyguard" { 5 } else { 1 }, || {
            once(bench, runner, cases, &server)
        })?;
        let share = if limited { "20%" } else { "none" };
        println!(
            "| {runner} | {cases} | {share} | {:.2} | {:.0} | {:.0} |",
            usage.wall,
            usage.cpu * 1e6 / cases as f64,
            usage.peak_mb
        );
        anyhow::Ok(usage)
    };
    let ours = row("replyguard", 5000, false)?;
    let peers = PEERS
        .iter()
        .map(|peer| row(peer, 5000, false))
        .collect::<Result<Vec<_>>>()?;
    row("replyguard", 50_000, false)?;
    let limited = row("replyguard", 1000, true)?;
    let inspect = row("Inspect", 1000, true)?;
    let fastest = peers
        .iter()
        .map(|peer| peer.cpu)
        .fold(f64::INFINITY, f64::min);
    println!(
        "\nThe fastest peer takes {:.0}x the CPU time. With 429s, Inspect takes {:.1}x as long.",
        fastest / ours.cpu,
        inspect.wall / limited.wall
    );
    Ok(())
}

fn once(bench: &Bench, runner: &str, cases: usize, server: &Server) -> Result<Usage> {
    let folder = bench.scratch("run")?;
    let url = format!("{}/v1", server.url());
    write_suites(&folder, cases, &url)?;
    let python = |environment, packages: &[&str], file| {
        let mut command =
            Command::new(bench.python(environment, &[packages, &["jsonschema==4.26.0"]].concat())?);
        command.arg(script(file)).arg(&url);
        anyhow::Ok(command)
    };
    let mut command = match runner {
        "replyguard" => bench.replyguard(&folder, "run suite.yaml -j 32 --json"),
        "Inspect" => python(
            "inspect",
            &["inspect-ai==0.3.299", "openai==3.77.0"],
            "run_inspect.py",
        )?,
        "pydantic-evals" => python(
            "pydantic",
            &["pydantic-evals==2.85.0", "pydantic-ai-slim[openai]==2.85.0"],
            "run_pydantic_evals.py",
        )?,
        _ => {
            let mut command = Command::new(
                bench
                    .npm("promptfoo", "promptfoo@0.126.0")?
                    .join("node_modules/.bin/promptfoo"),
            );
            command.args(
                "eval -c promptfoo.yaml -j 32 --no-cache --no-share --no-table --no-progress-bar"
                    .split(' '),
            );
            ensure!(
                output(Command::new("node").arg("--version"))?.as_str() >= "v22.22",
                "promptfoo needs Node.js 22.22 or newer on PATH"
            );
            command
        }
    };
    command
        .current_dir(&folder)
        .env("HOME", &folder)
        .envs(QUIET.map(|name| (name, "1")));
    let printed = folder.join("printed.txt");
    let usage = measure(&mut command, &printed, &[0, 1, 100])?;
    let printed = std::fs::read_to_string(printed)?.replace(',', "");
    let passed = cases * 9 / 10;
    ensure!(
        printed.contains(&format!("{passed} passed"))
            || printed.contains(&format!("\"passed\": {passed}")),
        "{runner} did not pass {passed}:\n{printed}"
    );
    let seen: Value = serde_json::from_str(&server.get("/reset")?)?;
    ensure!(
        seen["accepted"] == cases && seen["earlyRetries"] == 0,
        "{runner} did other work than the rest: {seen}"
    );
    Ok(usage)
}

fn write_suites(folder: &Path, cases: usize, url: &str) -> Result<()> {
    let mut plain = String::new();
    let mut promptfoo = String::new();
    for id in 0..cases {
        let a = id * 7 % 1000;
        let b = id * 13 % 1000;
        let input = format!("case {id}: what is {a} + {b}?");
        let expected = json!({"answer": a + b});
        writeln!(
            plain,
            "{}",
            json!({"id": id, "input": input, "expected": expected})
        )?;
        writeln!(
            promptfoo,
            "{}",
            json!({"vars": {"input": input}, "assert": [{"type": "equals", "value": expected}]})
        )?;
    }
    let ours = format!(
        "cases: cases.jsonl\nmodel: openai:mock\nbase_url: {url}\nrepairs: 0\nguard: {{name: sum, version: 1, schema: {SCHEMA}}}\n"
    );
    let theirs = format!(
        "prompts: ['{{{{input}}}}']\nproviders: [{{id: 'openai:chat:mock', config: {{apiBaseUrl: '{url}', apiKey: unused}}}}]\n\
         defaultTest: {{assert: [{{type: is-json, value: {SCHEMA}}}]}}\ntests: file://promptfoo.jsonl\n"
    );
    let files = [
        ("cases.jsonl", plain),
        ("promptfoo.jsonl", promptfoo),
        ("suite.yaml", ours),
        ("promptfoo.yaml", theirs),
    ];
    Ok(files
        .iter()
        .try_for_each(|(name, text)| std::fs::write(folder.join(name), text))?)
}
