//! Walks the dashboard in real Chromium, as a user would, and saves screenshots.

mod driver;
mod orders;

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use driver::{Browser, start_server};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Where the screenshots go [default: target/screenshots]
    #[arg(long, value_name = "FOLDER")]
    screenshots: Option<PathBuf>,
    /// Use this replyguard, and build none
    #[arg(long, value_name = "FILE")]
    binary: Option<PathBuf>,
}

pub(crate) fn run(arguments: Arguments) -> Result<()> {
    let build = || crate::bench::build(&["build", "--package", "cli"]);
    let binary = arguments
        .binary
        .map_or_else(build, |file| file.canonicalize().context("--binary"))?;
    let screenshots = arguments
        .screenshots
        .unwrap_or_else(|| crate::root().join("target/screenshots"));
    std::fs::create_dir_all(&screenshots)?;
    let folder = tempfile::tempdir()?;
    let address = |line: &str| {
        line.split(' ')
            .find(|word| word.starts_with("http://"))
            .map(str::to_owned)
    };
    let (_dashboard, url) = start_server(
        replyguard(&binary, folder.path()).args(["view", "--port", "0"]),
        address,
    )?;
    let walk = Walk {
        browser: Browser::start()?,
        binary,
        folder: folder.path(),
        url,
        screenshots,
    };
    walk.starting_empty()?;
    walk.to_a_repair()?;
    walk.to_a_script_tag()?;
    walk.to_a_comparison()?;
    walk.to_a_harmful_repair()?;
    walk.through_the_report()?;
    println!(
        "The walk passed with no console errors. Screenshots: {}",
        walk.screenshots.display()
    );
    Ok(())
}

fn replyguard(binary: &Path, folder: &Path) -> Command {
    let mut command = Command::new(binary);
    command.current_dir(folder).env_remove("REPLYGUARD_STORE");
    command
}

struct Walk<'a> {
    browser: Browser,
    binary: PathBuf,
    folder: &'a Path,
    url: String,
    screenshots: PathBuf,
}

impl Walk<'_> {
    fn command(&self, arguments: &[&str]) -> Result<()> {
        let done = replyguard(&self.binary, self.folder)
            .args(arguments)
            .output()?;
        ensure!(
            done.status.success(),
            "replyguard {arguments:?} failed: {}",
            String::from_utf8_lossy(&done.stderr)
        );
        Ok(())
    }

    /// Checks the page as it stands, and saves it narrow, dark and light.
    fn look(&self, name: &str) -> Result<()> {
        for (width, scheme, suffix) in [
            (390, "light", "-narrow"),
            (1400, "dark", "-dark"),
            (1400, "light", ""),
        ] {
            self.browser.window(width, 1100, scheme)?;
            self.browser
                .screenshot(&self.screenshots.join(format!("{name}{suffix}.png")))?;
            let fits = self
                .browser
                .evaluate("document.documentElement.scrollWidth <= innerWidth")?;
            ensure!(
                fits == true,
                "the page '{name}' is wider than a window of {width} pixels"
            );
        }
        ensure!(
            self.browser.evaluate("document.title")? != "ran",
            "a reply ran as a script on the page '{name}'"
        );
        let console = self.browser.console()?;
        ensure!(
            console.is_empty(),
            "the console of the page '{name}' says:\n{}",
            console.join("\n")
        );
        Ok(())
    }

    fn open_newest(&self, row: &str) -> Result<()> {
        self.browser.open(&self.url)?;
        self.browser.click("a.row", row)?;
        self.browser.find("h1", row).map(drop)
    }

    fn starting_empty(&self) -> Result<()> {
        self.browser.open(&self.url)?;
        self.browser.find("h2", "No runs here yet")?;
        self.look("empty")?;
        self.browser.evaluate("console.error('on purpose')")?;
        ensure!(
            self.browser.console()?.len() == 1,
            "the console cannot be read, so its silence would prove nothing"
        );
        self.command(&[
            "run",
            &crate::root()
                .join("cases/wrong-rule.yaml")
                .to_string_lossy(),
        ])?;
        // Nothing is reloaded here: the page has to notice by itself.
        self.browser.find("a.row", "wrong-rule.yaml")?;
        self.command(&["revalidate", "latest", "--guard", "insight@2"])?;
        for round in 0..3 {
            orders::write(self.folder, round)?;
            self.command(&["run", "orders.yaml"])?;
        }
        self.browser.open(&self.url)?;
        self.browser.find(".trends", "with_format")?;
        self.look("runs")
    }

    fn to_a_repair(&self) -> Result<()> {
        self.open_newest("orders.yaml")?;
        self.look("run")?;
        self.browser.click("a.bar", "$.sources[*]")?;
        self.browser.find(".chip", "$.sources[*]")?;
        self.look("filtered")?;
        self.browser.press("j\n")?;
        self.browser.find("h1", "訂單-02")?;
        self.browser.find("mark.bad", "$.lines[0].prices")?;
        self.browser.find("mark.warn", "913")?;
        self.browser.find(".diff del", "$.lines[0].prices")?;
        self.browser.find(".diff ins", "$.lines[0].price\"")?;
        self.look("repair-chinese")?;
        self.browser.press("]")?;
        self.browser.find("h1", "order-03")?;
        self.look("wrong-answer")
    }

    fn to_a_script_tag(&self) -> Result<()> {
        self.open_newest("orders.yaml")?;
        self.browser.press("/<script>\n")?;
        self.browser.find(".filters a", "Clear")?;
        self.browser.click("a.row", "order-07")?;
        self.browser.find("pre.reply", orders::SCRIPT)?;
        self.look("script-tag")
    }

    fn to_a_comparison(&self) -> Result<()> {
        self.open_newest("orders.yaml")?;
        self.browser
            .click("a", "Compare the first two conditions")?;
        self.browser.find(".conclusion", "on 60 cases")?;
        self.look("comparison")?;
        self.browser.click(".cases a", "in B")?;
        self.browser.find(".chip", "case: ").map(drop)
    }

    fn to_a_harmful_repair(&self) -> Result<()> {
        self.browser.open(&self.url)?;
        self.browser.click("a.row", "revalidation")?;
        self.browser.find(".tile", "harmful")?;
        self.look("revalidation")?;
        self.browser.click(".tile", "harmful")?;
        self.browser.find(".filters a", "Clear")?;
        self.browser.click("a.row", "harmful repair")?;
        self.browser.find(".diff ins", "data_note")?;
        self.look("harmful-repair")
    }

    fn through_the_report(&self) -> Result<()> {
        self.command(&["export", "latest", "-o", "report.html"])?;
        let file = reqwest::Url::from_file_path(self.folder.join("report.html"))
            .ok()
            .context("a relative folder")?;
        self.browser.open(file.as_str())?;
        self.browser.click("summary.row", "order-07")?;
        self.browser.find("pre.reply", orders::SCRIPT)?;
        self.look("report")
    }
}
