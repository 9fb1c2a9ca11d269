//! The benchmark. Each section prints a Markdown table; docs/performance.md says how to read them.

mod grading;
mod guard;
mod pages;
mod process;
mod python;
mod runner;
mod service;
mod store;

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use clap::ValueEnum;

use crate::root;
pub(crate) use process::output;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// What to time [default: everything]
    sections: Vec<Section>,
    /// Where inputs and peers are kept [default: target/bench]
    #[arg(long)]
    work: Option<PathBuf>,
    /// The inputs' seed [default: a new one]
    #[arg(long)]
    seed: Option<u64>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Section {
    /// The library, beside ajv, pydantic and the floor
    Guard,
    /// `check` and `check --lines`, beside ajv
    Command,
    /// `run` against a mock, beside promptfoo, Inspect and pydantic-evals
    Runner,
    /// Grading lists, beside omni-extract-bench and Stickler
    Grading,
    /// `import`, `revalidate`, the exports and the dashboard
    Store,
    /// `/v1/check` and the proxy
    Service,
    /// The Python package, beside pydantic
    Python,
}

/// What the sections share.
struct Bench {
    work: PathBuf,
    seed: u64,
    program: PathBuf,
}

/// Generated replies of one size and quality.
#[derive(Clone, Copy)]
struct Input {
    name: &'static str,
    count: usize,
    insights: usize,
    bad: f64,
}

const USUAL: Input = Input {
    name: "usual, 10% blocked",
    count: 2000,
    insights: 4,
    bad: 0.1,
};
const TINY: Input = Input {
    name: "tiny",
    count: 5000,
    insights: 1,
    bad: 0.1,
};
const LARGE: Input = Input {
    name: "100 times larger",
    count: 40,
    insights: 400,
    bad: 0.1,
};
const INPUTS: [Input; 5] = [
    USUAL,
    Input {
        name: "usual, all valid",
        bad: 0.0,
        ..USUAL
    },
    Input {
        name: "usual, all blocked",
        bad: 1.0,
        ..USUAL
    },
    TINY,
    LARGE,
];

pub(crate) fn run(arguments: &Arguments) -> Result<()> {
    let work = std::path::absolute(
        arguments
            .work
            .clone()
            .unwrap_or_else(|| root().join("target/bench")),
    )?;
    std::fs::create_dir_all(&work)?;
    let seed = arguments
        .seed
        .unwrap_or(std::time::UNIX_EPOCH.elapsed()?.as_secs() % 100_000);
    let bench = Bench {
        work,
        seed,
        program: build(&["build", "--release", "--package", "cli"])?,
    };
    println!(
        "Seed {seed}, {} cores.",
        std::thread::available_parallelism()?
    );
    for section in if arguments.sections.is_empty() {
        Section::value_variants()
    } else {
        &arguments.sections
    } {
        match section {
            Section::Guard => guard::library(&bench),
            Section::Command => guard::command(&bench),
            Section::Runner => runner::run(&bench),
            Section::Grading => grading::run(&bench),
            Section::Store => store::run(&bench),

            Section::Service => service::run(&bench),
            Section::Python => python::run(&bench),
        }?;
    }
    Ok(())
}

/// Runs cargo, and returns the program that it built.
pub(crate) fn build(arguments: &[&str]) -> Result<PathBuf> {
    let messages = output(
        Command::new(env!("CARGO"))
            .current_dir(root())
            .args(arguments)
            .args(["--quiet", "--message-format=json-render-diagnostics"]),
    )?;
    let executable = |line: &str| {
        Some(PathBuf::from(
            serde_json::from_str::<serde_json::Value>(line).ok()?["executable"].as_str()?,
        ))
    };
    messages
        .lines()
        .rev()
        .find_map(executable)
        .context("cargo built no program")
}

/// The Python of a virtual environment with these packages, which are installed on first use.
pub(crate) fn python_with(folder: &std::path::Path, packages: &[&str]) -> Result<PathBuf> {
    if !folder.exists() {
        output(Command::new("python3").args(["-m", "venv"]).arg(folder))?;
        output(
            Command::new(folder.join("bin/pip"))
                .args(["install", "--quiet"])
                .args(packages),
        )?;
    }
    Ok(folder.join("bin/python"))
}

pub(crate) fn script(name: &str) -> PathBuf {
    root().join("xtask/bench").join(name)
}

fn table(title: &str, headings: &[&str]) {
    println!(
        "\n### {title}\n\n| {} |\n|{}",
        headings.join(" | "),
        "---|".repeat(headings.len())
    );
}

impl Bench {
    /// Writes the input's folder afresh, and returns it.
    fn replies(&self, input: Input) -> Result<PathBuf> {
        let folder = self.work.join("input");
        let options = format!(
            "--count {} --insights {} --bad {} --seed {}",
            input.count, input.insights, input.bad, self.seed
        );
        output(
            Command::new("python3")
                .arg(script("make_replies.py"))
                .arg(&folder)
                .args(options.split(' ')),
        )?;
        Ok(folder)
    }

    /// The command, in a folder.
    fn replyguard(&self, folder: &std::path::Path, arguments: &str) -> Command {
        let mut command = Command::new(&self.program);
        command
            .current_dir(folder)
            .args(arguments.split(' '))
            .env_remove("REPLYGUARD_STORE");
        command
    }

    /// An empty folder.
    fn scratch(&self, name: &str) -> Result<PathBuf> {
        let folder = self.work.join(name);
        if folder.exists() {
            std::fs::remove_dir_all(&folder)?;
        }
        std::fs::create_dir_all(&folder)?;
        Ok(folder)
    }

    fn python(&self, name: &str, packages: &[&str]) -> Result<PathBuf> {
        python_with(&self.work.join(name), packages)
    }

    /// A folder with this npm package, which is installed on first use.
    fn npm(&self, name: &str, package: &str) -> Result<PathBuf> {
        let folder = self.work.join(name);
        if !folder.join("node_modules").exists() {
            std::fs::create_dir_all(&folder)?;
            output(Command::new("npm").current_dir(&folder).args([
                "install",
                "--prefix",
                ".",
                "--ignore-scripts",
                "--no-audit",
                "--no-fund",
                package,
            ]))?;
        }
        Ok(folder)
    }
}
