//! `check`.

use std::io::{self, IsTerminal, Read};

use anyhow::{Context, Result};
use guard_core::{Coverage, Guard, limits};
use suites::records::{Checker, LineCounts, check_lines};

use crate::args::{CheckArgs, Common, field_map};
use crate::screen::{BAD, NOTE, STRONG, Screen};
use crate::{Exit, report};

pub(super) fn check(arguments: &CheckArgs, common: &Common, screen: &mut Screen) -> Result<Exit> {
    let guard = arguments.judge.load()?.unwrap_or_else(Guard::none);
    let documents = arguments.documents.load()?;
    let (name, input): (_, Box<dyn Read + Send>) = match arguments
        .file
        .as_ref()
        .filter(|file| file.as_os_str() != "-")
    {
        Some(file) => (
            file.display().to_string(),
            Box::new(std::fs::File::open(file).with_context(|| file.display().to_string())?),
        ),
        None => ("standard input".to_owned(), Box::new(io::stdin())),
    };
    if arguments.lines {
        let checker = Checker::new(vec![guard], documents, field_map(&arguments.map)?);
        return Ok(conclude(
            &check_lines(&checker, input, screen).context(name.clone())?,
            &name,
        ));
    }
    guard
        .require(&documents)
        .map_err(|missing| anyhow::anyhow!("{missing}; pass each as --doc NAME=FILE"))?;
    let reply = read_reply(input).context(name.clone())?;
    let verdict = guard.check(&*reply, &documents)?;
    if common.json {
        screen.json(&verdict)?;
        return Ok(Exit::unless(verdict.passed));
    }
    if verdict.passed {
        let mut coverage = Coverage::of(&guard);
        coverage.pass_over_absent(&documents);
        coverage.see(Some(&reply), &[], &documents);
        for check in coverage.idle_checks() {
            screen.styled(NOTE, format!("note: {check} selected nothing"))?;
        }
    }
    report::verdict(screen, &name, &reply, &verdict)?;
    Ok(Exit::unless(verdict.passed))
}

/// Reads just past the limit, which is enough for the guard to refuse a reply that is too long.
fn read_reply(input: impl Read) -> Result<String> {
    let mut bytes = Vec::new();
    input
        .take(limits::REPLY_BYTES as u64 + 1)
        .read_to_end(&mut bytes)?;
    if bytes.len() > limits::REPLY_BYTES {
        return Ok(String::from_utf8_lossy(&bytes).into_owned());
    }
    String::from_utf8(bytes).map_err(|error| {
        anyhow::anyhow!(
            "byte {} is not UTF-8 text; save the reply as UTF-8",
            error.utf8_error().valid_up_to() + 1
        )
    })
}

fn conclude(counts: &LineCounts, name: &str) -> Exit {
    if io::stderr().is_terminal() {
        Screen::tell(STRONG, "checked", &report::line_counts(counts));
    }
    for note in &counts.notes {
        Screen::tell(NOTE, "note", note);
    }
    if counts.unchecked > 0 {
        let lines = words::count(counts.unchecked, "line");
        Screen::tell(
            NOTE,
            "note",
            &format!("nothing was checked in {lines}: give --schema or --guard"),
        );
    }
    match &counts.first_error {
        Some((line, cause)) => {
            Screen::tell(
                BAD,
                "error",
                &format!(
                    "{name}:{line}: {cause} ({} in all could not be judged)",
                    words::count(counts.errors, "line")
                ),
            );
            Exit::BadInput
        }
        None if counts.passed == 0 && counts.blocked.is_empty() => {
            Screen::tell(BAD, "error", &format!("{name}: there are no records"));
            Exit::BadInput
        }
        None => Exit::unless(counts.blocked.is_empty()),
    }
}
