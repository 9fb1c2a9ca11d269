//! Runs the examples of the README and of docs/, each page from top to bottom in a folder of its own.
//!
//! A code block with `file=NAME` is written to that file. In a `console` block, each `$` line is run, and the lines under
//! it must appear in its output, in order. There `…` stands for any text, and one run's id for any other.

#![cfg(unix)]

use std::path::{Path, PathBuf};

use crate::{Sandbox, workspace};

fn is_run_id(word: &str) -> bool {
    word.len() == 10 && word.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn normal(line: &str) -> String {
    let words = line.split_inclusive(|character: char| !character.is_ascii_alphanumeric());
    let masked = words.map(|word| {
        if word.get(..10).is_some_and(is_run_id) && word.len() <= 11 {
            format!("RUN{}", &word[10..])
        } else {
            word.to_owned()
        }
    });
    masked
        .collect::<String>()
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
}

fn matches(pattern: &str, line: &str) -> bool {
    match pattern.split_once('…') {
        None => pattern == line,
        Some((start, rest)) => line.strip_prefix(start).is_some_and(|tail| {
            tail.char_indices()
                .map(|(at, _)| &tail[at..])
                .chain([""])
                .any(|end| matches(rest, end))
        }),
    }
}

/// Returns how many commands it ran.
fn run_page(page: &Path) -> usize {
    let sandbox = Sandbox::with_examples();
    let text = std::fs::read_to_string(page).unwrap();
    let mut commands = 0;
    let has_python = sandbox.shell("python3 --version").status == 0;
    for block in text.split("\n```").skip(1).step_by(2) {
        let (info, body) = block.split_once('\n').unwrap_or((block, ""));
        if let Some((_, name)) = info.split_once("file=") {
            sandbox.write(name, format!("{body}\n"));
        }
        for step in format!("\n{body}")
            .split("\n$ ")
            .skip(1)
            .filter(|step| info == "console" && (has_python || !step.contains("python")))
        {
            let (command, expected) = step.split_once('\n').unwrap_or((step, ""));
            let done = sandbox.shell(&format!(
                "({}) 2>&1",
                command.replace("cargo run -q --", "replyguard")
            ));
            assert!(
                done.status < 2 || expected.contains("error") || expected.contains("--resume"),
                "{}: {command}\n{}",
                page.display(),
                done.out
            );
            let mut output = done.out.lines().map(normal);
            for wanted in expected
                .lines()
                .map(normal)
                .filter(|line| !line.is_empty() && line != "…")
            {
                assert!(
                    output.any(|line| matches(&wanted, &line)),
                    "{}: `{command}` does not print\n{wanted}\n\n{}",
                    page.display(),
                    done.out
                );
            }
            commands += 1;
        }
    }
    commands
}

fn pages() -> impl Iterator<Item = PathBuf> {
    let manual = workspace()
        .join("docs")
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path());
    manual
        .filter(|path| path.extension().is_some_and(|end| end == "md"))
        .chain(["README.md", "fixtures/README.md"].map(|name| workspace().join(name)))
}

#[test]
fn every_example_prints_what_the_docs_show() {
    assert!(pages().map(|page| run_page(&page)).sum::<usize>() > 15);
}

#[test]
fn every_link_leads_to_a_file() {
    let mut broken = Vec::new();
    for page in pages() {
        let text = std::fs::read_to_string(&page).unwrap();
        let links = text
            .split("](")
            .skip(1)
            .filter_map(|rest| rest.split([')', '#']).next());
        let lost =
            links.filter(|link| !link.contains("://") && !page.with_file_name(link).exists());
        broken.extend(lost.map(|link| format!("{}: {link}", page.display())));
    }
    assert!(broken.is_empty(), "{broken:#?}");
}
