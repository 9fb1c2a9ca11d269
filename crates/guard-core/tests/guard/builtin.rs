//! The built-in guards.

use std::collections::BTreeSet;

use guard_core::{DocumentPool, Documents, Guard, builtin};
use json::files::Folder;
use json::{Map, Value};

#[test]
fn their_examples_hold_and_reach_every_rule_and_row() {
    for name in builtin::names() {
        let report = Guard::load(name).unwrap().test(&Documents::new()).unwrap();
        assert!(
            report.passed && report.unreached_rules.is_empty() && report.unreached_rows.is_empty(),
            "{report:#?}"
        );
    }
}

#[test]
fn their_passing_examples_cite_every_real_path() {
    for name in builtin::names() {
        #[derive(serde::Deserialize)]
        struct Examples {
            examples: Vec<Example>,
        }
        #[derive(serde::Deserialize)]
        struct Example {
            reply: Option<Value>,
            documents: Map<Value>,
            expect: String,
        }
        let definition: Examples = Folder::Disk("guards".into())
            .source(builtin::files(name).unwrap()[0].0)
            .unwrap()
            .to()
            .unwrap();
        let mut real = BTreeSet::new();
        let mut cited = BTreeSet::new();
        for example in definition
            .examples
            .iter()
            .filter(|example| example.expect == "passed")
        {
            let documents = DocumentPool::default()
                .read(&example.documents, &Folder::Disk("guards".into()))
                .unwrap();
            let file = |document: &str| example.documents.get(document).unwrap().to_string();
            for (document, value) in documents.iter() {
                value.node().walk(&mut |place| {
                    _ = real.insert((file(document), value.node().locate(place).to_string()))
                });
            }
            cited.extend(
                Guard::load(name)
                    .unwrap()
                    .citations(example.reply.as_ref().unwrap(), &documents)
                    .into_iter()
                    .map(|place| (file(&place.document), place.path)),
            );
        }
        assert!(real.len() > 200);
        assert_eq!(cited, real, "{name}");
    }
}

/// A released version must keep its verdicts. If this fails, add a version in place of changing one.
#[test]
fn what_each_demands_of_the_shipped_week_is_locked() {
    let read = |name| {
        (
            name,
            Folder::Disk("guards".into())
                .document(&format!("examples/{name}.json"))
                .unwrap(),
        )
    };
    let documents = Documents::from_iter(["summary", "context"].map(read));
    for name in builtin::names() {
        let report = Guard::load(name).unwrap().test(&documents).unwrap();
        let line = |demand: &guard_core::Demand| {
            let path = json::JsonPath::location(&demand.path).unwrap().folded();
            Some(format!(
                "{} {path}: {} ({})\n",
                demand.document,
                demand.must_be.as_ref()?,
                demand.rule
            ))
        };
        let lines: BTreeSet<_> = report.demands.iter().filter_map(line).collect();
        insta::assert_snapshot!(
            name,
            format!(
                "fingerprint {}\n{}",
                report.guard.fingerprint,
                String::from_iter(lines)
            )
        );
    }
}

#[test]
fn a_bare_name_is_the_newest_version() {
    assert_eq!(
        Guard::load("insight").unwrap().id().to_string(),
        builtin::names().last().unwrap()
    );
    assert!(
        Guard::load("insight@99")
            .unwrap_err()
            .to_string()
            .contains("unknown built-in guard")
    );
}
