//! What a guard's examples showed.

use std::io;

use guard_core::{Demand, ExampleOutcome, TestReport};
use itertools::Itertools;

use crate::screen::{BAD, FAINT, GOOD, NOTE, PLAIN, STRONG, Screen, span};

pub(crate) fn guard_test(screen: &mut Screen, report: &TestReport) -> io::Result<()> {
    screen.line(&[
        span(STRONG, &report.guard),
        span(FAINT, format!(" ({})", report.guard.fingerprint)),
    ])?;
    screen.table("  ", &report.examples.iter().map(example).collect_vec())?;
    for rule in &report.unreached_rules {
        screen.styled(NOTE, format!("  no example breaks the rule {rule}"))?;
    }
    for check in &report.idle_checks {
        screen.styled(NOTE, format!("  {check} selects nothing in any example"))?;
    }
    for row in &report.unreached_rows {
        screen.styled(
            NOTE,
            format!(
                "  no example reaches row {} of {}: {}",
                row.row, row.rule, row.definition
            ),
        )?;
    }
    for demands in report
        .demands
        .chunk_by(|one, next| (&one.rule, &one.document) == (&next.rule, &next.document))
    {
        let Demand {
            rule,
            field,
            document,
            ..
        } = &demands[0];
        screen.text("")?;
        screen.styled(
            STRONG,
            format!("What {rule} demands of '{field}' in {document}"),
        )?;
        let row = |demand: &Demand| {
            let wanted = demand.must_be.as_ref().map_or_else(
                || span(FAINT, "anything"),
                |wanted| span(PLAIN, wanted.node().to_plain()),
            );
            vec![
                span(PLAIN, &demand.path),
                wanted,
                span(
                    FAINT,
                    demand
                        .row
                        .map_or_else(|| "no row".to_owned(), |row| format!("row {row}")),
                ),
            ]
        };
        screen.table("  ", &demands.iter().map(row).collect_vec())?;
    }
    let passed = report
        .examples
        .iter()
        .filter(|example| example.passed)
        .count();
    screen.text("")?;
    screen.styled(
        if report.passed { GOOD } else { BAD },
        format!("{passed} of {} examples hold.", report.examples.len()),
    )
}

fn example(example: &ExampleOutcome) -> Vec<crate::screen::Span> {
    let got = example.verdict.violations.first().map_or_else(
        || "the reply passed".to_owned(),
        |found| format!("got {}: {}", found.code, found.message),
    );
    match example.passed {
        true => vec![
            span(GOOD, "ok"),
            span(PLAIN, &example.name),
            span(FAINT, &example.expect),
        ],
        false => vec![
            span(BAD, "FAILED"),
            span(PLAIN, &example.name),
            span(PLAIN, format!("expected {}, but {got}", example.expect)),
        ],
    }
}
