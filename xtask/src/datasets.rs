//! Grades public data sets, whose answers people labelled.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use serde_json::{Value, json};

use crate::bench::{build, output, python_with, script};
use crate::program::step;
use crate::root;

const GSM8K_MODELS: [&str; 4] = [
    "6b_finetuning",
    "6b_verification",
    "175b_finetuning",
    "175b_verification",
];
const RECEIPTS: usize = 60;
const QUESTIONS: usize = 150;
const RECEIPT_FIELDS: &str = "grading: {fields: {$.company: {as: text}, $.date: {as: date, order: dmy}, $.total: {as: number}}}\n";

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Holds gsm8k-solutions.jsonl, receipts/receipts.jsonl and banking77.csv
    folder: PathBuf,
    /// Also have this model read receipts and class questions, such as openai:NAME. Its replies are cached
    #[arg(long)]
    model: Option<String>,
    /// Where the suites and the store are kept [default: target/datasets]
    #[arg(long)]
    work: Option<PathBuf>,
}

struct Workshop {
    program: PathBuf,
    folder: PathBuf,
}

impl Workshop {
    fn replyguard(&self, arguments: &str) -> Command {
        let mut command = Command::new(&self.program);
        command
            .current_dir(&self.folder)
            .args(arguments.split(' '))
            .env("REPLYGUARD_STORE", "runs.db");
        command
    }

    fn write(&self, name: &str, content: impl ToString) -> Result<()> {
        fs::write(self.folder.join(name), content.to_string()).context(name.to_owned())
    }

    fn write_lines(&self, name: &str, mut lines: impl Iterator<Item = Value>) -> Result<()> {
        self.write(name, lines.join("\n"))
    }

    /// Copies one of our suites in, and returns its text.
    fn suite(&self, name: &str) -> Result<String> {
        let text = fs::read_to_string(root().join("xtask/suites").join(name))?;
        self.write(name, &text)?;
        Ok(text)
    }

    fn results(&self) -> Result<Vec<Value>> {
        json_lines(&output(
            &mut self.replyguard("export latest --format jsonl"),
        )?)
    }
}

fn json_lines(text: &str) -> Result<Vec<Value>> {
    Ok(text.lines().map(serde_json::from_str).try_collect()?)
}

fn read(file: &Path) -> Result<String> {
    fs::read_to_string(file).with_context(|| file.display().to_string())
}

pub(crate) fn run(arguments: &Arguments) -> Result<()> {
    let folder = std::path::absolute(
        arguments
            .work
            .clone()
            .unwrap_or_else(|| root().join("target/datasets")),
    )?;
    fs::create_dir_all(&folder)?;
    let workshop = Workshop {
        program: build(&["build", "--package", "cli"])?,
        folder,
    };
    gsm8k(&workshop, &arguments.folder)?;
    if let Some(model) = &arguments.model {
        receipts(&workshop, &arguments.folder, model)?;
        banking(&workshop, &arguments.folder, model)?;
    }
    Ok(())
}

fn gsm8k(workshop: &Workshop, data: &Path) -> Result<()> {
    let sums = json_lines(&read(&data.join("gsm8k-solutions.jsonl"))?)?;
    let case = |(id, sum): (usize, &Value)| {
        let answer = sum["ground_truth"]
            .as_str()
            .and_then(|worked| worked.rsplit("A: ").next());
        json!({"id": id, "input": sum["question"], "expected": answer})
    };
    workshop.write_lines("gsm8k.jsonl", sums.iter().enumerate().map(case))?;
    for model in GSM8K_MODELS {
        let reply = |(id, sum): (usize, &Value)| json!({"case_id": id.to_string(), "reply": sum[model]["solution"]});
        workshop.write_lines(model, sums.iter().enumerate().map(reply))?;
    }
    let models = GSM8K_MODELS.map(|model| format!("replay:{model}"));
    let grading = json!({"extract": "A: (.*)", "as": "number"});
    workshop.write(
        "gsm8k.json",
        json!({"cases": "gsm8k.jsonl", "models": models, "grading": grading, "min_pass_rate": 0}),
    )?;
    step(&mut workshop.replyguard("run gsm8k.json -j 64"))?;

    let results = workshop.results()?;
    let marks = sums
        .iter()
        .flat_map(|sum| GSM8K_MODELS.map(|model| &sum[model]["is_correct"]))
        .collect_vec();
    ensure!(
        results.len() == marks.len(),
        "there are {} results for {} answers",
        results.len(),
        marks.len()
    );
    let differing = results
        .iter()
        .zip(&marks)
        .filter(|(result, mark)| result["passed"] != ***mark)
        .collect_vec();
    for (result, mark) in &differing {
        println!(
            "{} {}: marked {mark}; {}",
            result["case_id"], result["condition"], result["failure_reason"]
        );
    }
    println!(
        "\n{} of {} GSM8K answers get their published marks.\n",
        marks.len() - differing.len(),
        marks.len()
    );
    ensure!(differing.is_empty(), "some marks differ");
    Ok(())
}

/// Strictly, and then under `fields`. Each verdict is printed, to be read.
fn receipts(workshop: &Workshop, data: &Path, model: &str) -> Result<()> {
    let all = json_lines(&read(&data.join("receipts/receipts.jsonl"))?)?;
    workshop.write_lines("receipts.jsonl", all.into_iter().take(RECEIPTS))?;
    workshop.write(
        "receipts.fields.yaml",
        workshop.suite("receipts.yaml")? + RECEIPT_FIELDS,
    )?;
    step(
        workshop
            .replyguard("run receipts.yaml -j 1 --cache --model")
            .arg(model),
    )?;
    output(&mut workshop.replyguard("revalidate latest --suite receipts.fields.yaml --json"))?;
    for result in workshop.results()? {
        let reply = result["attempts"][0]["verdict"]["parsed_output"].to_string();
        let wrong = result["differences"]
            .as_array()
            .into_iter()
            .flatten()
            .map(|difference| &difference["path"])
            .join(" ");
        println!(
            "{} passed: {} {wrong}\n  {}\n  {reply}",
            result["case_id"], result["passed"], result["expected"]
        );
    }
    step(&mut workshop.replyguard("show latest:default"))
}

fn banking(workshop: &Workshop, data: &Path, model: &str) -> Result<()> {
    let text = read(&data.join("banking77.csv"))?;
    let rows: Vec<(String, String)> = csv::Reader::from_reader(text.as_bytes())
        .deserialize()
        .try_collect()?;
    ensure!(rows.len() >= QUESTIONS, "banking77.csv has too few rows");
    // The file is sorted by class, so even steps meet nearly every class twice.
    let sample = (0..QUESTIONS).map(|number| &rows[number * rows.len() / QUESTIONS]);
    workshop.write_lines(
        "banking.jsonl",
        sample.map(|(text, category)| json!({"text": text, "category": category})),
    )?;
    let classes: BTreeSet<_> = rows.iter().map(|(_, category)| category).collect();
    let properties = json!({"category": {"type": "string", "enum": classes}});
    let schema = json!({"type": "object", "additionalProperties": false, "required": ["category"], "properties": properties});
    workshop.write("banking.schema.json", schema)?;
    workshop.suite("banking.yaml")?;
    step(
        workshop
            .replyguard("run banking.yaml -j 1 --cache -o banking.export.json --model")
            .arg(model),
    )?;
    let python = python_with(&workshop.folder.join("sklearn"), &["scikit-learn"])?;
    step(
        Command::new(python)
            .arg(script("classes_sklearn.py"))
            .arg(workshop.folder.join("banking.export.json")),
    )
}
