//! A review's counts.

use std::collections::BTreeMap;
use std::io;

use reports::review::ReviewReport;
use words::{count, listed};

use crate::screen::{FAINT, PLAIN, STRONG, Screen, span};

pub(crate) fn review(screen: &mut Screen, report: &ReviewReport) -> io::Result<()> {
    screen.styled(
        STRONG,
        format!("Run {}, rubric {}", report.run_id, report.rubric),
    )?;
    screen.text(format!(
        "{} in first replies: {} to read, {} skipped by the patterns.",
        count(report.sentences, "sentence"),
        report.candidates,
        report.skipped
    ))?;
    for (reviewer, counts) in &report.reviewers {
        screen.text("")?;
        screen.styled(
            STRONG,
            format!("{} read, {reviewer}", count(counts.read, "sentence")),
        )?;
        let heading = std::iter::once("")
            .chain(report.labels.iter().map(String::as_str))
            .map(|label| span(FAINT, label))
            .collect();
        let row = |(name, counts): (&str, &BTreeMap<String, u64>)| {
            std::iter::once(span(FAINT, name))
                .chain(
                    report
                        .labels
                        .iter()
                        .map(|label| span(PLAIN, counts.get(label).unwrap_or(&0))),
                )
                .collect()
        };
        let parts = counts
            .by_field
            .iter()
            .chain(&counts.by_condition)
            .map(|(name, counts)| (name.as_str(), counts));
        screen.table(
            "  ",
            &[heading]
                .into_iter()
                .chain([("all", &counts.labels)].into_iter().chain(parts).map(row))
                .collect::<Vec<_>>(),
        )?;
    }
    if report.reviewers.is_empty() {
        screen.text(format!(
            "No labels yet. Write a sheet with -o FILE.csv, or ask a model with --model M. The labels: {}.",
            listed(&report.labels)
        ))?;
    }
    if report.outdated_labels > 0 {
        let labels = count(report.outdated_labels, "label");
        screen.text(format!(
            "Not counted: {labels} from before this rubric's labels or their meanings were edited."
        ))?;
    }
    if !report.other_rubrics.is_empty() {
        screen.text(format!(
            "It also has labels under {}; give that --rubric to count them.",
            listed(&report.other_rubrics)
        ))?;
    }
    Ok(())
}
