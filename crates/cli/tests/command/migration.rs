//! Stores of each format open whole, and a run that cannot be read spoils no other.

use std::fs::File;
use std::time::Duration;

use itertools::Itertools;
use rusqlite::Connection;
use serde_json::{Value, json};

use crate::dashboard::Dashboard;
use crate::{Sandbox, column, workspace};

const STORE: &str = ".replyguard/runs.db";

/// Never write a fixture again: a new format gets a file of its own beside it.
fn with_fixture(name: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    std::fs::create_dir(sandbox.path(".replyguard")).unwrap();
    std::fs::copy(
        workspace().join(format!("fixtures/store/{name}.db")),
        sandbox.path(STORE),
    )
    .unwrap();
    sandbox
}

/// Each run, newest first, as the version that wrote the fixture exported it.
fn exports_of(name: &str) -> Vec<Value> {
    let lines =
        std::fs::read_to_string(workspace().join(format!("fixtures/store/{name}.exports.jsonl")))
            .unwrap();
    lines
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

impl Sandbox {
    fn database(&self) -> Connection {
        Connection::open(self.path(STORE)).unwrap()
    }

    fn format(&self) -> u32 {
        self.database()
            .query_row("PRAGMA user_version", [], |row| row.get(0))
            .unwrap()
    }
}

/// Later versions may add keys, and nothing else.
#[track_caller]
fn assert_holds_all_of(now: &Value, then: &Value, place: &str) {
    match (now, then) {
        (Value::Object(_), Value::Object(members)) => {
            for (key, member) in members {
                assert_holds_all_of(&now[key], member, &format!("{place}.{key}"));
            }
        }
        (Value::Array(now), Value::Array(then)) if now.len() == then.len() => {
            for (position, (now, then)) in now.iter().zip(then).enumerate() {
                assert_holds_all_of(now, then, &format!("{place}[{position}]"));
            }
        }
        _ => assert_eq!(now, then, "at {place}"),
    }
}

#[test]
fn every_run_of_each_fixture_reads_as_it_did_when_it_was_written() {
    for fixture in ["format-1-rich", "format-2"] {
        let sandbox = with_fixture(fixture);
        let exports = exports_of(fixture);
        assert_eq!(
            column(&exports, "/kind"),
            json!(["run", "traffic", "run", "import", "revalidation", "run"])
        );
        for then in &exports {
            let id = then["run_id"].as_str().unwrap();
            let now = sandbox.run(&format!("export {id}")).exits(0).json();
            for key in [
                "results",
                "status",
                "conditions",
                "guard",
                "guard_definition",
                "created",
                "parent",
                "missing",
            ] {
                assert_holds_all_of(&now[key], &then[key], &format!("{fixture} {id} {key}"));
            }

            // The export of that time reads back too.
            sandbox
                .write("then.json", then.to_string())
                .run("import then.json --store other.db");
            let imported = sandbox
                .run("export latest --store other.db")
                .exits(0)
                .json();
            for pointer in [
                "/passed",
                "/failure_reason",
                "/documents",
                "/attempts/1/purpose",
                "/attempts/0/verdict",
            ] {
                let of = |export: &Value| {
                    column(export["results"].as_array().unwrap(), pointer)
                        .as_array()
                        .unwrap()
                        .iter()
                        .map(Value::to_string)
                        .sorted()
                        .collect_vec()
                };
                assert_eq!(of(&imported), of(&now), "{fixture} {id} {pointer}");
            }
        }
        assert_eq!(sandbox.format(), 2);
        let revalidation = exports[4]["run_id"].as_str().unwrap();
        let labels = sandbox
            .run(&format!("review {revalidation} --json"))
            .exits(0)
            .json();
        assert_eq!(
            labels["reviewers"]["labelled by fixture-script"]["labels"],
            json!({"ok": 12, "wrong": 2})
        );
    }
}

#[test]
fn a_run_that_format_1_left_unfinished_goes_on_with_its_repair() {
    let sandbox = with_fixture("format-1-rich");
    let line = |case: &str, attempt, sum| json!({"case_id": case, "attempt": attempt, "reply": json!({"sum": sum}).to_string()});
    sandbox.write_lines("rest.jsonl", [line("sum1", 1, 1), line("sum2", 0, 2)]);
    let resumed = sandbox
        .run("run --resume latest -m replay:rest.jsonl --json")
        .exits(0)
        .json();
    assert_eq!(resumed["engines"], json!([1, 2]));
    let results = sandbox.results("latest");
    assert_eq!(column(&results, "/retry_count"), json!([0, 1, 0]));
    assert_eq!(
        results[1]["attempts"][1]["purpose"],
        json!({"repair_of": 0})
    );
    assert_eq!(
        column(&results, "/attempts/0/verdict/guard/engine"),
        json!([1, 1, 2])
    );
}

#[test]
fn compare_says_when_the_engines_differ() {
    let sandbox = with_fixture("format-1-rich");
    let old = &exports_of("format-1-rich")[3];
    sandbox.write("old.json", old.to_string());
    let old = old["run_id"].as_str().unwrap();
    sandbox.run(&format!("revalidate {old}")).exits(0);
    let notes = |sides: &str| {
        sandbox
            .run(&format!("compare {sides} --json"))
            .exits(0)
            .json()["notes"]
            .to_string()
    };
    for side in [old, "old.json"] {
        let notes = notes(&format!("{side} latest"));
        assert!(
            notes.contains("revision 1 judged A, and 2 judged B")
                && !notes.contains("guards differ"),
            "{notes}"
        );
    }
    assert_eq!(notes(&format!("{old} old.json")), "[]");
}

#[test]
fn a_kill_in_the_middle_of_a_migration_loses_nothing() {
    let sandbox = with_fixture("format-1-rich");
    // Superseded rows make the migration long, and change no result.
    let lengthen = "WITH RECURSIVE copies(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n < 300)
        INSERT INTO results (run, position, condition, repeat, variant, outcome, history)
        SELECT run, position, condition, repeat, variant, outcome, history FROM copies, results ORDER BY n, results.row";
    sandbox.database().execute(lengthen, []).unwrap();
    let rows = || {
        sandbox
            .database()
            .query_row("SELECT count(*) FROM results", [], |row| {
                row.get::<_, u32>(0)
            })
            .unwrap()
    };
    let before = rows();

    let log = sandbox.path(&format!("{STORE}-wal"));
    let mut migrating = sandbox
        .command("list")
        .stdout(std::process::Stdio::null())
        .spawn()
        .unwrap();
    // Its pages spill into the log long before it commits.
    while log.metadata().map_or(0, |log| log.len()) < 1 << 20 {
        assert!(
            migrating.try_wait().unwrap().is_none(),
            "it ended before it could be killed"
        );
        std::thread::sleep(Duration::from_millis(1));
    }
    migrating.kill().unwrap();
    migrating.wait().unwrap();
    assert_eq!((sandbox.format(), rows()), (1, before));

    for then in exports_of("format-1-rich") {
        let now = sandbox
            .run(&format!("export {}", then["run_id"].as_str().unwrap()))
            .exits(0)
            .json();
        assert_holds_all_of(&now["results"], &then["results"], "results");
    }
    assert_eq!((sandbox.format(), rows()), (2, before));
}

#[test]
fn a_store_is_not_migrated_under_an_older_program_that_is_writing_to_it() {
    let sandbox = with_fixture("format-1-rich");
    std::fs::create_dir(sandbox.path(&format!("{STORE}-locks"))).unwrap();
    let lock = File::create(sandbox.path(&format!("{STORE}-locks/abc"))).unwrap();
    lock.lock().unwrap();
    assert_eq!(sandbox.results("latest").len(), 2);
    let refusal = sandbox.run("revalidate latest").exits(2).err;
    assert!(
        refusal.contains("an older replyguard is still writing run abc"),
        "{refusal}"
    );
    assert_eq!(sandbox.format(), 1);
}

#[test]
fn a_run_that_cannot_be_read_hides_no_other() {
    for (fixture, damage, cause) in [
        (
            "format-1-rich",
            "UPDATE plans SET json = '{' WHERE run = 3",
            "damaged",
        ),
        (
            "format-2",
            "UPDATE plans SET plan = json_set(plan, '$.kind', 'shadow') WHERE run = 3",
            "newer",
        ),
        (
            "format-2",
            "UPDATE plans SET plan = json_set(plan, '$.needs', json('[\"teleport\"]')) WHERE run = 3",
            "'teleport'",
        ),
        (
            "format-2",
            "UPDATE results SET outcome = '[' WHERE run = 3; DELETE FROM endings",
            "damaged",
        ),
    ] {
        let sandbox = with_fixture(fixture);
        sandbox.database().execute_batch(damage).unwrap();
        let exports = exports_of(fixture);
        let damaged = exports[3]["run_id"].as_str().unwrap();
        let listed = sandbox.run("list --json").exits(0);
        assert_eq!(listed.json().as_array().unwrap().len(), 5, "{damage}");
        assert!(
            listed
                .err
                .contains(&format!("run {damaged} cannot be read"))
                && listed.err.contains(cause),
            "{}",
            listed.err
        );
        sandbox.run(&format!("show {damaged}")).exits(2);
        let dashboard = Dashboard::of(&sandbox);
        let page = dashboard.page("/");
        assert!(
            exports
                .iter()
                .all(|run| page.contains(run["run_id"].as_str().unwrap())),
            "{page}"
        );
        dashboard.page("/compare");
    }
}

#[test]
fn an_option_from_a_newer_version_stops_only_a_resume() {
    let sandbox = with_fixture("format-2");
    let add = "UPDATE plans SET plan = json_set(plan, '$.conditions[0].options.top_p', 0.5, '$.commit', 'abc') WHERE run = 6";
    sandbox.database().execute(add, []).unwrap();
    assert_eq!(sandbox.results("latest").len(), 2);
    let refusal = sandbox.run("run --resume latest").exits(2).err;
    assert!(
        refusal.contains("newer replyguard") && refusal.contains("top_p"),
        "{refusal}"
    );
}

#[test]
fn a_migrated_store_has_the_tables_of_a_new_one() {
    let tables = |sandbox: &Sandbox| {
        let database = sandbox.database();
        let query = "SELECT schema.name || ' ' || coalesce(info.name || ' ' || info.type, '')
            FROM sqlite_schema AS schema LEFT JOIN pragma_table_info(schema.name) AS info ORDER BY 1";
        let mut select = database.prepare(query).unwrap();
        select
            .query_map([], |row| row.get(0))
            .unwrap()
            .map(Result::unwrap)
            .collect::<Vec<String>>()
    };
    let new = Sandbox::new();
    new.shell("replyguard init && replyguard run suite.yaml");
    let migrated = with_fixture("format-1");
    migrated.run("list").exits(0);
    assert_eq!(tables(&migrated), tables(&new));
    assert_eq!(tables(&with_fixture("format-2")), tables(&new));
}
