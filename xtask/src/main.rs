//! The project's own tools: `cargo xtask --help`.

mod bench;
mod browser;
mod claims;
mod conformance;
mod datasets;
mod generate;
mod program;
mod python;
#[cfg(test)]
mod tidy;
mod wire;

use std::path::{Path, PathBuf};

use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Rewrite the generated schemas and the catalogue of codes
    RegenSchema,
    /// Run the official JSON Schema and JSONPath suites through the guard
    Conformance {
        /// Holds json-schema-test-suite/ and jsonpath-cts/
        folder: PathBuf,
    },
    /// Read recorded provider responses, and compare with the folder's expected.json
    Wire {
        /// Holds expected.json and a folder for each API
        folder: PathBuf,
    },
    /// Score the claims layer on planted errors, and on errors that people marked
    Claims {
        /// Holds score.py and its sets
        folder: PathBuf,
    },
    /// Grade public data sets: GSM8K against its published marks, and with a model, receipts and Banking77
    Datasets(datasets::Arguments),
    /// Build the wheel, install it in a clean virtual environment, and run the Python tests and linters
    Python(python::Arguments),
    /// Time the product beside its peers, and print the table of docs/performance.md
    Bench(bench::Arguments),
    /// Walk the dashboard in Chromium, and save screenshots
    Browser(browser::Arguments),
}

/// The workspace's folder.
fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .parent()
        .expect("xtask lies inside the workspace")
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::RegenSchema => generate::write_all(),
        Task::Conformance { folder } => conformance::run(&folder),
        Task::Wire { folder } => wire::run(&folder),
        Task::Claims { folder } => claims::run(&folder),
        Task::Datasets(arguments) => datasets::run(&arguments),
        Task::Python(arguments) => python::run(&arguments),
        Task::Bench(arguments) => bench::run(&arguments),
        Task::Browser(arguments) => browser::run(arguments),
    }
}
