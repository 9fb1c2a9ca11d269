//! Nothing that was paid for is lost or paid for twice.

use std::process::{Child, Stdio};

use serde_json::{Value, json};

use crate::mock::{Mock, echo};
use crate::{Sandbox, column};

fn spawn(sandbox: &Sandbox, arguments: &str) -> Child {
    sandbox
        .command(arguments)
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap()
}

/// A run's figures and results, less what differs between any two runs.
fn essence(sandbox: &Sandbox) -> (Value, Vec<Value>) {
    let mut figures = sandbox.run("show latest --json").json()["conditions"][0].clone();
    figures
        .as_object_mut()
        .unwrap()
        .retain(|key, _| !key.contains("latency"));
    let brief = |result: &Value| {
        json!([
            result["case_id"],
            result["passed"],
            result["actual"],
            result["initial_actual"],
            column(result["attempts"].as_array().unwrap(), "/messages")
        ])
    };
    (
        figures,
        sandbox.results("latest").iter().map(brief).collect(),
    )
}

#[test]
fn a_run_killed_at_several_moments_and_resumed_equals_an_unbroken_one() {
    let unbroken = Sandbox::new();
    let mock = Mock::start(|seen| echo(seen).after(5));
    unbroken
        .echo_suite(&mock, 100, "")
        .run("run suite.yaml")
        .exits(0);
    let broken = Sandbox::new();
    let mock = Mock::start(|seen| echo(seen).after(5));
    broken.echo_suite(&mock, 100, "");
    let moments = [1, 23, 60, 110];
    for moment in moments {
        let mut child = spawn(
            &broken,
            if moment == 1 {
                "run suite.yaml -j 4"
            } else {
                "run --resume latest -j 4"
            },
        );
        mock.wait_for(moment);
        child.kill().and_then(|()| child.wait()).unwrap();
        let _ = std::fs::remove_file(broken.path("cases.jsonl"));
    }
    broken.run("run --resume latest").exits(0);
    assert_eq!(essence(&broken), essence(&unbroken));
    let paid = mock.seen().len();
    assert!(paid <= 120 + 4 * moments.len(), "{paid} calls");
    broken.run("run --resume latest").exits(0);
    assert_eq!(mock.seen().len(), paid);
}

#[cfg(unix)]
#[test]
fn an_interruption_keeps_the_calls_in_flight_and_no_run_is_resumed_twice_at_once() {
    let sandbox = Sandbox::new();
    let mock = Mock::start(|seen| echo(seen).after(100));
    let mut child = spawn(sandbox.echo_suite(&mock, 1000, ""), "run suite.yaml -j 4");
    mock.wait_for(6);
    assert!(
        sandbox
            .run("run --resume latest")
            .exits(2)
            .err
            .contains("already being run")
    );
    assert_eq!(sandbox.run("list --json").json()[0]["status"], "running");
    sandbox.shell(&format!("kill -INT {}", child.id())).exits(0);
    assert_eq!(child.wait().unwrap().code(), Some(3));
    let summary = sandbox.run("show latest --json").json();
    assert_eq!(
        (
            &summary["status"],
            &summary["conditions"][0]["spend"]["calls"]
        ),
        (&json!("incomplete"), &json!(mock.seen().len()))
    );
}

#[test]
fn two_runs_share_a_new_store_while_a_third_process_reads_it() {
    let sandbox = Sandbox::new();
    let mock = Mock::start(|seen| echo(seen).after(2));
    sandbox.echo_suite(&mock, 150, "");
    let mut runs = [
        spawn(&sandbox, "run suite.yaml"),
        spawn(&sandbox, "run suite.yaml"),
    ];
    while runs.iter_mut().any(|run| run.try_wait().unwrap().is_none()) {
        sandbox.run("list").exits(0);
    }
    assert_eq!(
        column(
            sandbox.run("list --json").json().as_array().unwrap(),
            "/conditions/0/after_repair/passed"
        ),
        json!([135, 135])
    );
}

/// A limit on the size of files stands in for the full disk.
#[cfg(unix)]
#[test]
fn a_full_disk_stops_the_run_and_loses_nothing() {
    let sandbox = Sandbox::new();
    let mock = Mock::start(echo);
    let stopped = sandbox
        .echo_suite(&mock, 300, "")
        .shell("trap '' XFSZ; ulimit -f 1200; replyguard run suite.yaml -j 4")
        .exits(3);
    assert!(
        stopped.err.contains("the disk may be full"),
        "{}",
        stopped.err
    );
    assert_eq!(
        sandbox.run("run --resume latest --json").exits(0).json()["conditions"][0]["after_repair"]
            ["passed"],
        270
    );
    assert!(mock.seen().len() <= 364);
}

#[test]
fn a_store_that_is_not_ours_or_too_new_is_refused_and_left_as_it_is() {
    let sandbox = Sandbox::with_examples();
    sandbox
        .write("junk.db", "not a database, but someone's notes".repeat(50))
        .run("run cases/quickstart.yaml --store new.db")
        .exits(0);
    let sql = |file, statement| {
        rusqlite::Connection::open(sandbox.path(file))
            .unwrap()
            .execute_batch(statement)
            .unwrap()
    };
    sql("new.db", "PRAGMA user_version = 99");
    sql("other.db", "CREATE TABLE theirs (x)");
    for (file, cause) in [
        ("junk.db", "not a replyguard store"),
        ("new.db", "newer replyguard"),
        ("other.db", "another program"),
    ] {
        let before = sandbox.read(file);
        for command in ["list", "run cases/quickstart.yaml"] {
            let done = sandbox.run(&format!("{command} --store {file}")).exits(2);
            assert!(
                done.err.contains(file) && done.err.contains(cause),
                "{}",
                done.err
            );
        }
        assert_eq!(sandbox.read(file), before);
    }
}
