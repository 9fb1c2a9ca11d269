//! Runs from a Rust program, whose guard may have rules that no store can hold.

use std::fs;
use std::path::Path;

use guard_core::Guard;
use guard_core::rules::{Findings, Rule, RuleOptions, Subject};
use providers::Environment;
use reports::export::{Format, to_file};
use reports::summary::Summary;
use store::Store;
use suites::import::{ImportOptions, import};
use suites::run::{RunOptions, Runner};
use suites::suite::{Overrides, Suite};
use suites::{Error, revalidate};

struct NotThirteen;

impl Rule for NotThirteen {
    fn check(&self, subject: &Subject<'_>, found: &mut Findings<'_>) {
        if subject.reply().as_text() == Some("13") {
            found.report(subject.reply(), "It is 13", "");
        }
    }
}

fn with_rule(revision: u32) -> Guard {
    Guard::none().with_rule(RuleOptions::new("not_thirteen", revision), NotThirteen)
}

fn under(guard: Guard) -> Overrides {
    Overrides {
        guard: Some(guard),
        ..Overrides::default()
    }
}

async fn finish(runner: Runner) -> Summary {
    let options = RunOptions {
        concurrency: 2,
        cache: false,
    };
    runner
        .finish(&options, std::future::pending(), |_| ())
        .await
        .unwrap()
        .summary
}

/// A suite of two cases, with a reply to the first.
fn suite_in(folder: &Path) -> Suite {
    fs::write(
        folder.join("s.yaml"),
        "{model: 'replay:r.jsonl', cases: [{id: a, input: a}, {id: b, input: b}]}",
    )
    .unwrap();
    fs::write(folder.join("r.jsonl"), r#"{"case_id": "a", "reply": "12"}"#).unwrap();
    Suite::load(folder.join("s.yaml"), &under(with_rule(1))).unwrap()
}

#[tokio::test]
async fn a_guard_with_rust_rules_is_refused_and_never_weakened() {
    let folder = tempfile::tempdir().unwrap();
    let open = || Store::open(folder.path().join("runs.db"));
    let environment = Environment::default();
    let started = finish(Runner::start(open, suite_in(folder.path()), &environment).unwrap()).await;
    assert_eq!(started.execution_errors, 1);

    fs::write(
        folder.path().join("r.jsonl"),
        r#"{"case_id": "b", "reply": "13"}"#,
    )
    .unwrap();
    let resume = |overrides| Runner::resume(open().unwrap(), "latest", &overrides, &environment);
    assert!(matches!(
        resume(Overrides::default()),
        Err(Error::Store(store::Error::Guard(_)))
    ));
    assert!(matches!(resume(under(with_rule(2))), Err(Error::Usage(_))));
    let resumed = finish(resume(under(with_rule(1))).unwrap()).await;
    assert_eq!(resumed.conditions[0].codes.get("not_thirteen"), Some(&1));

    let mut store = open().unwrap();
    let run = store.find("latest").unwrap();
    let refusal = revalidate(&mut store, &run, None, None, |_| ())
        .unwrap_err()
        .to_string();
    assert!(refusal.contains("rules written in Rust"), "{refusal}");

    // Its export keeps its verdicts, and is refused in the same way.
    let file = folder.path().join("all.json");
    to_file(&file, |out| Format::default().write(&store, &run, out)).unwrap();
    let imported = import(&mut store, &file, ImportOptions::default(), |_| ()).unwrap();
    assert_eq!(imported.summary.conditions[0].after_repair.passed, 1);
    assert!(revalidate(&mut store, &imported.run, None, None, |_| ()).is_err());
    let (_, again) =
        revalidate(&mut store, &imported.run, Some(with_rule(1)), None, |_| ()).unwrap();
    assert_eq!(
        (
            again.conditions[0].after_repair.passed,
            again.conditions[0].changed
        ),
        (1, 0)
    );
}

#[tokio::test]
async fn a_temporary_store_takes_a_run() {
    let folder = tempfile::tempdir().unwrap();
    let runner = Runner::start(
        Store::temporary,
        suite_in(folder.path()),
        &Environment::default(),
    );
    assert_eq!(
        finish(runner.unwrap()).await.conditions[0]
            .after_repair
            .passed,
        1
    );
}
