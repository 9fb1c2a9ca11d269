//! Grading shuffled lists, as a library and as a whole run, beside omni-extract-bench and Stickler.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::process::{measure, median_of, output};
use super::{Bench, build, script, table};

/// How many lines a list has, and how many cases there are.
const SIZES: [(usize, usize); 3] = [(10, 5000), (100, 500), (1000, 50)];
const PEERS: [&str; 2] = ["omni-extract-bench==0.1.7", "stickler-eval==1.0.0"];
/// Stickler would take hours over all the cases.
const STICKLER_SECONDS: &str = "10";

/// Microseconds a case, and the mean score.
fn time_and_score(printed: &str) -> Result<(f64, f64)> {
    // Stickler prints warnings before them.
    let (time, score) = printed
        .lines()
        .last()
        .unwrap_or_default()
        .split_once(' ')
        .context("a timer printed no figures")?;
    Ok((time.parse()?, score.parse()?))
}

fn write_gradings(folder: &Path) -> Result<()> {
    let plain =
        json!({"fields": {"$.lines": {"unordered": true}, "$.lines[*].name": {"as": "text"}}});
    let mut loose = plain.clone();
    loose["fields"]["$.lines[*].name"]["similarity"] = json!(0.9);
    loose["fields"]["$.lines[*].price"] = json!({"tolerance": 0.01});
    let suite = json!({"cases": "cases.jsonl", "model": "replay:replies.jsonl", "min_pass_rate": 0, "grading": plain});
    for (name, content) in [
        ("plain.json", plain),
        ("loose.json", loose),
        ("suite.json", suite),
    ] {
        std::fs::write(folder.join(name), content.to_string())?;
    }
    Ok(())
}

pub(super) fn run(bench: &Bench) -> Result<()> {
    let timer = build(&[
        "bench",
        "--package",
        "evaluators",
        "--bench",
        "lists",
        "--no-run",
    ])?;
    let python = bench.python("grading-peers", &PEERS)?;
    table(
        "Grading a shuffled list: ms a case in the library",
        &[
            "Lines",
            "replyguard",
            "omni-extract-bench",
            "Stickler",
            "Against the faster",
            "With `tolerance` and `similarity`",
        ],
    );
    let mut whole_runs = Vec::new();
    for (lines, cases) in SIZES {
        let folder = bench.scratch("lists")?;
        let sizes = [lines as u64, cases as u64, bench.seed].map(|number| number.to_string());
        output(
            Command::new("python3")
                .arg(script("make_lists.py"))
                .arg(&folder)
                .args(sizes),
        )?;
        write_gradings(&folder)?;
        let peer = |name, seconds| {
            let mut command = Command::new(&python);
            command
                .arg(script("grade_peers.py"))
                .arg(&folder)
                .args([name, seconds]);
            command
        };
        let ours =
            |grading| time_and_score(&output(Command::new(&timer).arg(&folder).arg(grading))?);
        let printed = folder.join("printed.txt");

        let (plain, score) = ours("plain.json")?;
        let (loose, _) = ours("loose.json")?;
        let omni_run = measure(&mut peer("omni", "inf"), &printed, &[0])?;
        let (omni, omni_score) = time_and_score(&std::fs::read_to_string(&printed)?)?;
        ensure!(
            (score - omni_score).abs() < 1e-5,
            "omni-extract-bench scores {omni_score}, and we score {score}"
        );
        let (stickler, _) = time_and_score(&output(&mut peer("stickler", STICKLER_SECONDS))?)?;
        let [plain, loose, omni, stickler] =
            [plain, loose, omni, stickler].map(|microseconds| microseconds / 1000.0);
        println!(
            "| {lines} | {plain:.3} | {omni:.2} | {stickler:.0} | {:.0}x | {loose:.3} |",
            omni.min(stickler) / plain
        );

        let our_run = median_of(5, || {
            let store = bench.scratch("lists-store")?.join("runs.db");
            measure(
                bench
                    .replyguard(&folder, "run suite.json -j 32 --json --store")
                    .arg(store),
                &printed,
                &[0],
            )
        })?;
        let summary: Value = serde_json::from_str(&std::fs::read_to_string(&printed)?)?;
        let run_score = summary["conditions"][0]["score"]
            .as_f64()
            .context("the run has no score")?;
        ensure!(
            (run_score - score).abs() < 1e-5,
            "the run scores {run_score}, and the library {score}"
        );
        let ratio = omni_run.wall / our_run.wall;
        whole_runs.push(format!(
            "| {lines} | {cases} | {:.2} | {:.2} | {ratio:.0}x | {:.0} |",
            our_run.wall, omni_run.wall, our_run.peak_mb
        ));
    }
    table(
        "Grading shuffled lists as a whole run: wall seconds",
        &[
            "Lines",
            "Cases",
            "`run`",
            "omni-extract-bench",
            "Against it",
            "`run`, peak MB",
        ],
    );
    println!("{}", whole_runs.join("\n"));
    Ok(())
}
