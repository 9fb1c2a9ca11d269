//! The guard, as a library and as a command.

use std::io::{BufRead, BufReader, BufWriter, Write};
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use serde_json::Value;

use super::process::{Usage, figure, measure, median_of};
use super::{Bench, INPUTS, Input, LARGE, TINY, USUAL, build, script, table};

pub(super) const WITH_DOCUMENTS: &str = "--doc summary=summary.json --doc context=context.json";

fn ajv(bench: &Bench, folder: &Path) -> Result<Command> {
    let mut node = Command::new("node");
    node.current_dir(bench.npm("ajv", "ajv@8")?)
        .arg(script("guard_ajv.mjs"))
        .arg(folder);
    Ok(node)
}

pub(super) fn pydantic(bench: &Bench, folder: &Path) -> Result<f64> {
    figure(
        Command::new(bench.python("guard-peer", &["pydantic"])?)
            .arg(script("guard_pydantic.py"))
            .arg(folder),
    )
}

pub(super) fn library(bench: &Bench) -> Result<()> {
    let timer = build(&[
        "bench",
        "--package",
        "guard-core",
        "--bench",
        "check",
        "--no-run",
    ])?;
    let ours = |folder: &Path, subject| figure(Command::new(&timer).arg(folder).arg(subject));
    table(
        "The library: µs a reply, on one core",
        &[
            "Replies",
            "Floor",
            "Four layers",
            "ajv",
            "pydantic",
            "Against ajv",
            "Five layers",
        ],
    );
    for input in INPUTS {
        let folder = bench.replies(input)?;
        // In turns, so that a busy moment of the machine does not fall on one side.
        let mut four = f64::INFINITY;
        let mut peer = f64::INFINITY;
        for _ in 0..3 {
            four = four.min(ours(&folder, "insight@2")?);
            peer = peer.min(figure(&mut ajv(bench, &folder)?)?);
        }
        let floor = ours(&folder, "floor")?;
        let python = pydantic(bench, &folder)?;
        let ratio = peer / four;
        let five = ours(&folder, "insight@3")?;
        println!(
            "| {} | {floor:.2} | {four:.2} | {peer:.2} | {python:.1} | {ratio:.1}x | {five:.1} |",
            input.name
        );
    }
    println!(
        "\nBuilding `insight@2` takes {:.0} µs.",
        ours(&bench.replies(USUAL)?, "build")?
    );
    Ok(())
}

/// Writes `replies.jsonl` again, `times` over, with `extra` members in each line.
pub(super) fn rewrite(folder: &Path, times: usize, extra: &str) -> Result<()> {
    let file = folder.join("replies.jsonl");
    let copy = folder.join("once.jsonl");
    std::fs::rename(&file, &copy)?;
    let mut out = BufWriter::new(std::fs::File::create(file)?);
    let mut id = 0..;
    for _ in 0..times {
        for (line, id) in BufReader::new(std::fs::File::open(&copy)?)
            .lines()
            .zip(&mut id)
        {
            writeln!(
                out,
                "{{\"id\": {id},{extra}{}",
                line?.split_once(',').unwrap_or_default().1
            )?;
        }
    }
    Ok(out.flush()?)
}

pub(super) fn command(bench: &Bench) -> Result<()> {
    table(
        "`check --lines`: CPU µs a line, and peak memory",
        &[
            "Replies",
            "Lines",
            "replyguard",
            "ajv",
            "Against ajv",
            "replyguard MB",
            "ajv MB",
        ],
    );
    let printed = bench.work.join("verdicts.jsonl");
    let lines = |folder: &Path| {
        median_of(3, || {
            measure(
                &mut bench.replyguard(
                    folder,
                    &format!("check --lines replies.jsonl --guard insight@2 {WITH_DOCUMENTS}"),
                ),
                &printed,
                &[0, 1],
            )
        })
    };
    let each = |usage: Usage, count: usize| usage.cpu * 1e6 / count as f64;
    for (input, times) in [
        (USUAL, 10),
        (USUAL, 100),
        (INPUTS[2], 10),
        (TINY, 20),
        (LARGE, 10),
    ] {
        let folder = bench.replies(input)?;
        let count = input.count * times;
        rewrite(&folder, times, "")?;
        let ours = lines(&folder)?;
        let our_layers = layers(&printed)?;
        let peer = median_of(3, || {
            measure(ajv(bench, &folder)?.arg("--lines"), &printed, &[0])
        })?;
        ensure!(
            our_layers == layers(&printed)?,
            "the two disagree on a verdict"
        );
        let speeds = format!(
            "{:.1} | {:.1} | {:.1}x",
            each(ours, count),
            each(peer, count),
            peer.cpu / ours.cpu
        );
        println!(
            "| {} | {count} | {speeds} | {:.0} | {:.0} |",
            input.name, ours.peak_mb, peer.peak_mb
        );
    }
    for what in ["a schema", "documents"] {
        let folder = bench.replies(USUAL)?;
        let read = |name: &str| json::files::read_document(&folder.join(format!("{name}.json")));
        let extra = match what {
            "a schema" => format!(r#""schema":{},"#, read("insight.schema")?),
            _ => format!(
                r#""documents":{{"summary":{},"context":{}}},"#,
                read("summary")?,
                read("context")?
            ),
        };
        rewrite(&folder, 10, &extra)?;
        let ours = lines(&folder)?;
        println!(
            "| usual, with {what} in each line | {} | {:.1} | | | {:.0} | |",
            USUAL.count * 10,
            each(ours, USUAL.count * 10),
            ours.peak_mb
        );
    }
    one_reply(bench)
}

/// A hash of each verdict's layer, in order.
fn layers(verdicts: &Path) -> Result<u64> {
    use std::hash::{Hash, Hasher};
    let mut hash = std::hash::DefaultHasher::new();
    for line in BufReader::new(std::fs::File::open(verdicts)?).lines() {
        json::Value::parse(&line?)?
            .node()
            .get("layer")
            .hash(&mut hash);
    }
    Ok(hash.finish())
}

fn one_reply(bench: &Bench) -> Result<()> {
    let folder = bench.replies(Input {
        count: 1,
        bad: 0.0,
        ..USUAL
    })?;
    let line: Value =
        serde_json::from_str(&std::fs::read_to_string(folder.join("replies.jsonl"))?)?;
    std::fs::write(
        folder.join("reply.json"),
        line["reply"].as_str().unwrap_or_default(),
    )?;
    let printed = bench.work.join("verdict.txt");
    let ours = |arguments: &str| {
        median_of(21, || {
            measure(&mut bench.replyguard(&folder, arguments), &printed, &[0])
        })
    };
    let start = ours("--version")?;
    let check = ours(&format!(
        "check reply.json --guard insight {WITH_DOCUMENTS}"
    ))?;
    let peer = median_of(5, || {
        measure(ajv(bench, &folder)?.arg("--lines"), &printed, &[0])
    })?;
    println!(
        "\nAs a process: start-up {:.1} ms; `check` of one reply {:.1} ms; ajv {:.0} ms.",
        start.wall * 1e3,
        check.wall * 1e3,
        peer.wall * 1e3
    );
    Ok(())
}
