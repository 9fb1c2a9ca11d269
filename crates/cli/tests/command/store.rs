//! A store that an earlier version wrote stays readable, and a store that cannot be used says why.

use std::io::Read;
use std::process::Stdio;

use serde_json::json;

use crate::dashboard::Dashboard;
use crate::{Sandbox, column, workspace};

const STORE: &str = ".replyguard/runs.db";

/// Never write the fixture again: a new format gets a file of its own beside it.
fn with_format_1() -> Sandbox {
    let sandbox = Sandbox::new();
    std::fs::create_dir(sandbox.path(".replyguard")).unwrap();
    sandbox.write(
        STORE,
        std::fs::read(workspace().join("fixtures/store/format-1.db")).unwrap(),
    );
    sandbox
}

#[test]
fn a_store_of_format_1_is_read_whole() {
    let sandbox = with_format_1();
    let runs = sandbox
        .run("list --json")
        .exits(0)
        .json()
        .as_array()
        .unwrap()
        .clone();
    assert_eq!(
        column(&runs, "/kind"),
        json!(["revalidation", "run", "run"])
    );
    assert_eq!(
        column(&runs, "/conditions/0/first_reply/passed"),
        json!([4, 2, 1])
    );
    let dashboard = Dashboard::of(&sandbox);
    for (run, (results, attempts)) in runs.iter().zip([(8, 11), (8, 11), (4, 6)]) {
        let id = run["run_id"].as_str().unwrap();
        let found = sandbox.results(id);
        let calls: usize = found
            .iter()
            .map(|result| result["attempts"].as_array().unwrap().len())
            .sum();
        assert_eq!((found.len(), calls), (results, attempts));
        for format in ["json", "csv", "junit", "html", "replay"] {
            let export = sandbox
                .run(&format!("export {id} --format {format}"))
                .exits(0)
                .out;
            assert!(
                found
                    .iter()
                    .all(|result| export.contains(result["case_id"].as_str().unwrap())),
                "{format}"
            );
        }
        assert_eq!(
            dashboard
                .page(&format!("/runs/{id}"))
                .matches("<a class=\"row\"")
                .count(),
            results
        );
    }
    let labels = sandbox.run("review latest --json").exits(0).json();
    assert_eq!(
        labels["reviewers"]["model-labelled by replay:labels.jsonl"]["read"],
        25
    );
    let case = dashboard.page("/runs/latest/cases/0");
    assert!(
        case.contains("<mark class=\"label\">The phone counted")
            && case.contains("model-labelled by"),
        "{case}"
    );
    let again = sandbox.run(&format!(
        "revalidate {} --guard insight@2 --json",
        runs[1]["run_id"].as_str().unwrap()
    ));
    assert_eq!(again.exits(0).json()["harmful_repairs"], 3);
}

#[test]
fn a_store_that_was_cut_short_is_reported_and_left_as_it_is() {
    let sandbox = with_format_1();
    let mut bytes = std::fs::read(sandbox.path(STORE)).unwrap();
    bytes.truncate(bytes.len() / 2);
    for command in [
        "list",
        "export latest",
        "revalidate latest",
        "compare latest latest",
        "review latest",
    ] {
        let done = sandbox.write(STORE, &bytes).run(command).exits(2);
        assert!(
            done.err.contains("runs.db") && done.err.contains("is damaged"),
            "{}",
            done.err
        );
        assert!(
            std::fs::read(sandbox.path(STORE)).unwrap() == bytes,
            "{command}"
        );
    }
}

#[cfg(unix)]
#[test]
fn a_store_in_a_read_only_folder_is_read_but_not_written() {
    use std::os::unix::fs::MetadataExt;
    use std::os::unix::process::CommandExt;

    let sandbox = with_format_1();
    // Permissions do not bind root, so root runs a copy of the program as `nobody`.
    let is_root = sandbox.path(STORE).metadata().unwrap().uid() == 0;
    sandbox
        .shell("cp \"$(command -v replyguard)\" . && chmod -R a+rX . && chmod -R a-w .replyguard")
        .exits(0);
    let run = |script: &str| {
        let mut shell = sandbox.program("sh");
        if is_root {
            shell.uid(65534).gid(65534);
        }
        crate::Done::of(shell.args(["-c", script]))
    };
    let read = run("./replyguard export latest --format jsonl");
    let written = run("./replyguard revalidate latest");
    sandbox.shell("chmod -R u+w .replyguard").exits(0);
    assert_eq!(read.exits(0).lines().len(), 8);
    let refusal = written.exits(2).err;
    assert!(
        refusal.contains("runs.db") && refusal.contains("--store"),
        "{refusal}"
    );
}

#[test]
fn a_closed_pipe_ends_an_export_with_one_line() {
    let sandbox = Sandbox::with_blocked_replies(&[&"long ".repeat(100_000)]);
    for format in ["json", "jsonl", "csv", "junit", "html", "replay"] {
        let mut export = sandbox.command(&format!("export latest --format {format}"));
        let mut child = export
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
        let done = child.wait_with_output().unwrap();
        assert_eq!(
            (done.status.code(), &*String::from_utf8_lossy(&done.stderr)),
            (
                Some(2),
                "error: the output was closed before everything was written\n"
            ),
            "{format}"
        );
    }
}
