//! JUnit XML: a test suite for each condition, and a test case for each result.

use std::fmt;
use std::io::Write;

use itertools::Itertools;
use store::{Record, Run, Store};

use crate::error::Error;
use crate::result::CaseResult;
use crate::summary::{Figures, Summary};

/// Text inside an element or an attribute. What XML 1.0 cannot hold at all is spelled as an escape.
struct Xml<'a>(&'a str);

impl fmt::Display for Xml<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_special =
            |character: char| character.is_control() || "<>&\"\u{fffe}\u{ffff}".contains(character);
        self.0.split_inclusive(is_special).try_for_each(|piece| {
            let Some((end, special)) = piece
                .char_indices()
                .next_back()
                .filter(|(_, last)| is_special(*last))
            else {
                return out.write_str(piece);
            };
            match special {
                '<' | '>' | '&' | '"' | '\t' | '\n' | '\r' => {
                    write!(out, "{}&#{};", &piece[..end], u32::from(special))
                }
                _ => write!(out, "{}\\u{:04x}", &piece[..end], u32::from(special)),
            }
        })
    }
}

pub(super) fn write(store: &Store, run: &Run, out: &mut dyn Write) -> Result<(), Error> {
    let summary = Summary::of(store, run)?;
    let failures = |figures: &Figures| figures.after_repair.judged - figures.after_repair.passed;
    let errors =
        |figures: &Figures| figures.results - figures.after_repair.judged - figures.unchecked;
    // Calls that failed are errors of their own tests already.
    let unfinished =
        u64::from(summary.is_partial() && (summary.missing > 0 || summary.total(errors) == 0));
    let minimums = summary.total(|figures| figures.grades.minimums.len() as u64);
    let missed = |figures: &Figures| {
        figures
            .grades
            .minimums
            .iter()
            .filter(|standing| !standing.reached)
            .count() as u64
    };
    let counts = |tests, failures, errors| {
        format!(r#"tests="{tests}" failures="{failures}" errors="{errors}""#)
    };
    let all = counts(
        summary.total(|figures| figures.results) + minimums + unfinished,
        summary.total(failures) + summary.total(missed),
        summary.total(errors) + unfinished,
    );
    writeln!(
        out,
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"{}\" {all}>",
        Xml(&summary.suite)
    )?;
    for figures in &summary.conditions {
        writeln!(
            out,
            "  <testsuite name=\"{}\" {}>",
            Xml(&figures.condition),
            counts(
                figures.results + figures.grades.minimums.len() as u64,
                failures(figures) + missed(figures),
                errors(figures)
            )
        )?;
        for row in store
            .rows(run)
            .filter_ok(|row| row.place.condition == figures.condition)
        {
            test_case(run, &store.record(run, row?)?, out)?;
        }
        for standing in &figures.grades.minimums {
            let name = format!("{} of {}", standing.minimum.measure, standing.minimum.field);
            write!(
                out,
                r#"    <testcase name="{}" classname="{}">"#,
                Xml(&name),
                Xml(&figures.condition)
            )?;
            if !standing.reached {
                write!(
                    out,
                    r#"<failure message="{}"/>"#,
                    Xml(&standing.to_string())
                )?;
            }
            writeln!(out, "</testcase>")?;
        }
        writeln!(out, "  </testsuite>")?;
    }
    // Without this, an interrupted run whose finished cases all passed would show green.
    if unfinished > 0 {
        let message = match summary.missing {
            0 => "the run is incomplete".to_owned(),
            missing => format!("{missing} results still lack a call"),
        };
        let error = format!(r#"<error type="incomplete" message="{message}"/>"#);
        writeln!(
            out,
            r#"  <testsuite name="run" {}><testcase name="is complete" classname="run">{error}</testcase></testsuite>"#,
            counts(1, 0, 1)
        )?;
    }
    Ok(writeln!(out, "</testsuites>")?)
}

fn test_case(run: &Run, record: &Record, out: &mut dyn Write) -> Result<(), Error> {
    let result = CaseResult::without_attempts(record);
    let round = if run.plan.repeat > 1 || result.repeat > 1 {
        format!(" #{}", result.repeat)
    } else {
        String::new()
    };
    let seconds = record
        .outcome
        .latencies_ms
        .iter()
        .map(|milliseconds| *milliseconds as f64 / 1000.0)
        .fold(0.0, |sum, one| sum + one);
    write!(
        out,
        r#"    <testcase name="{}{round}" classname="{}" time="{seconds:.3}""#,
        Xml(result.case_id),
        Xml(result.condition)
    )?;
    if record.outcome.unchecked {
        return Ok(writeln!(
            out,
            r#"><skipped message="no guard, schema or expected answer"/></testcase>"#
        )?);
    }
    if record.outcome.passed_under_this_guard() {
        return Ok(writeln!(out, "/>")?);
    }
    let Some(failure) = record.outcome.reason() else {
        return Ok(writeln!(
            out,
            r#"><failure message="passed only by another guard's repair"/></testcase>"#
        )?);
    };
    let element = if record.outcome.is_judged() {
        "failure"
    } else {
        "error"
    };
    let detail = Xml(result.actual.or(result.error).unwrap_or_default());
    Ok(writeln!(
        out,
        r#"><{element} type="{}" message="{}">{detail}</{element}></testcase>"#,
        failure.failure_type,
        Xml(&failure.failure_reason)
    )?)
}
