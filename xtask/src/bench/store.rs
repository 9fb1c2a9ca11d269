//! Importing, revalidating, exporting and viewing many replies.

use anyhow::{Result, ensure};

use super::guard::{WITH_DOCUMENTS, rewrite};
use super::process::measure;
use super::{Bench, USUAL, pages, table};

pub(super) fn run(bench: &Bench) -> Result<()> {
    table(
        "The store: usual replies a second, and peak memory",
        &["Command", "Replies", "Wall s", "A second", "Peak MB"],
    );
    let mut page_rows = Vec::new();
    for times in [50, 500] {
        let folder = bench.replies(USUAL)?;
        let count = USUAL.count * times;
        rewrite(&folder, times, "")?;
        let store = bench.scratch("store")?.join("runs.db");
        let import = format!("import replies.jsonl --guard insight@1 {WITH_DOCUMENTS} --json");
        let exports = ["json", "csv", "junit", "html"]
            .map(|format| format!("export latest --format {format}"));
        for arguments in [
            import,
            "revalidate latest --guard insight@2".to_owned(),
            "show latest".to_owned(),
        ]
        .iter()
        .chain(&exports)
        {
            let is_export = arguments.starts_with("export");
            let printed = if is_export {
                "/dev/null".into()
            } else {
                bench.work.join("printed.txt")
            };
            let usage = measure(
                bench
                    .replyguard(&folder, arguments)
                    .arg("--store")
                    .arg(&store),
                &printed,
                &[0],
            )?;
            ensure!(
                is_export
                    || std::fs::read_to_string(printed)?
                        .replace(',', "")
                        .contains(&count.to_string()),
                "{arguments} lost replies"
            );
            let name = if is_export {
                arguments.replace(" latest", "")
            } else {
                arguments.split(' ').next().unwrap_or_default().to_owned()
            };
            println!(
                "| `{name}` | {count} | {:.2} | {:.0} | {:.0} |",
                usage.wall,
                count as f64 / usage.wall,
                usage.peak_mb
            );
        }
        page_rows.extend(pages::rows(bench, &store, count)?);
    }
    table(
        "The dashboard: ms a page",
        &["Page", "Results in the run", "First visit", "Median of 3"],
    );
    println!("{}", page_rows.join("\n"));
    bench.scratch("store").and(bench.scratch("input")).map(drop)
}
