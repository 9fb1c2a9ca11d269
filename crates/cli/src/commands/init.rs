//! `init`.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use guard_core::builtin;

use crate::Exit;
use crate::args::Common;
use crate::screen::Screen;

const STARTER: [(&str, &str); 2] = [
    ("suite.yaml", include_str!("../../starter/suite.yaml")),
    ("replies.jsonl", include_str!("../../starter/replies.jsonl")),
];

pub(super) fn init(
    folder: &Path,
    guard: Option<&str>,
    common: &Common,
    screen: &mut Screen,
) -> Result<Exit> {
    let files = match guard {
        Some(name) => builtin::files(name)
            .with_context(|| words::unknown("built-in guard", name, builtin::names()))?,
        None => STARTER.to_vec(),
    };
    let folder = folder.strip_prefix(".").unwrap_or(folder);
    let files: Vec<_> = files
        .into_iter()
        .map(|(name, text)| (folder.join(name), text))
        .collect();
    for (path, text) in &files {
        ensure!(
            !path.exists() || fs::read(path).is_ok_and(|own| own == text.as_bytes()),
            "{} exists already, so nothing was written; give `init` another folder",
            path.display()
        );
    }
    for (path, text) in &files {
        path.parent()
            .map_or(Ok(()), fs::create_dir_all)
            .and_then(|()| fs::write(path, text))
            .with_context(|| path.display().to_string())?;
    }
    let names: Vec<_> = files
        .iter()
        .map(|(path, _)| path.display().to_string())
        .collect();
    if common.json {
        screen.json(&serde_json::json!({"files": names}))?;
    } else {
        screen.text(format!("Wrote {}.", names.join(", ")))?;
        screen.text(format!(
            "Next: replyguard {} {}",
            if guard.is_some() { "test" } else { "run" },
            names[0]
        ))?;
    }
    Ok(Exit::Passed)
}
