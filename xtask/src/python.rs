//! Builds the wheel, and tries it as a user would: in a clean virtual environment outside the checkout.

use std::process::Command;

use anyhow::Result;

use crate::program::step;
use crate::root;

/// The linters are pinned, since each release brings new findings.
const TEST_PACKAGES: [&str; 5] = [
    "mypy==2.5.*",
    "openai",
    "pydantic>=2",
    "pytest",
    "ruff==0.17.*",
];
const SPARK_PACKAGES: [&str; 3] = ["pandas", "pyarrow", "pyspark"];

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Also run the Spark example, which needs Java 17 or newer
    #[arg(long)]
    spark: bool,
    /// Also send the `openai` package through the proxy to this server. Its key, if any, goes in UPSTREAM_API_KEY
    #[arg(long, value_name = "URL", requires = "model")]
    upstream: Option<String>,
    /// The model to ask there
    #[arg(long, requires = "upstream")]
    model: Option<String>,
}

pub(crate) fn run(arguments: &Arguments) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let folder = scratch.path();
    let package = root().join("crates/python");
    let program = |name: &str| {
        let mut command = Command::new(
            folder
                .join(if cfg!(windows) {
                    "env/Scripts"
                } else {
                    "env/bin"
                })
                .join(name),
        );
        command
            .current_dir(folder)
            .env_remove("PYTHONPATH")
            .env("PYTHONDONTWRITEBYTECODE", "1");
        command
    };
    let install = || {
        let mut pip = program("pip");
        pip.args(["install", "--quiet", "--disable-pip-version-check"]);
        pip
    };
    step(
        Command::new("python3")
            .args(["-m", "venv"])
            .arg(folder.join("env")),
    )?;
    step(install().arg("maturin>=1.9.4,<2"))?;
    let build = ["build", "--profile", "dev", "--out"];
    step(
        program("maturin")
            .current_dir(&package)
            .args(build)
            .arg(folder.join("wheels")),
    )?;

    // Before anything else is installed, which shows that the wheel needs nothing.
    step(install().args(["--no-index", "--find-links", "wheels", "replyguard"]))?;
    step(
        program("replyguard")
            .arg("run")
            .arg(root().join("cases/quickstart.yaml")),
    )?;

    step(
        install()
            .args(TEST_PACKAGES)
            .args(SPARK_PACKAGES.iter().filter(|_| arguments.spark)),
    )?;
    let mut pytest = program("pytest");
    pytest
        .arg(package.join("tests"))
        .args(["-q", "-p", "no:cacheprovider"])
        .args(arguments.spark.then_some("--spark"));
    if let Some((upstream, model)) = arguments.upstream.as_ref().zip(arguments.model.as_ref()) {
        pytest.args([format!("--upstream={upstream}"), format!("--model={model}")]);
    }
    step(&mut pytest)?;
    step(program("python").args(["-m", "mypy.stubtest", "replyguard._native"]))?;
    for task in [&["check"][..], &["format", "--check"]] {
        step(program("ruff").current_dir(root()).args(task).args([
            "--no-cache",
            "crates/python",
            "xtask/bench",
        ]))?;
    }
    step(
        program("mypy")
            .current_dir(root())
            .arg("--cache-dir")
            .arg(folder.join("mypy")),
    )
}
