//! Results as a person reads them in a terminal.

mod case;
mod comparison;
mod guard_test;
mod revalidation;
mod review;
mod summary;
mod verdict;

use std::io;

use itertools::Itertools;
use reports::summary::Summary;
use reports::wording;
use store::Outcome;
use suites::records::LineCounts;
use suites::run::PlannedRequest;
use words::count;

use crate::screen::{BAD, FAINT, GOOD, NOTE, PLAIN, STRONG, Screen, Span, span};

pub(crate) use case::case;
pub(crate) use comparison::comparison;
pub(crate) use guard_test::guard_test;
pub(crate) use review::review;
pub(crate) use summary::{condition, summary, summary_of_calls};
pub(crate) use verdict::verdict;

fn outcome_word(outcome: &Outcome) -> Span {
    let style = match (outcome.passed(), &outcome.first_failure) {
        _ if outcome.unchecked => NOTE,
        (true, None) => GOOD,
        (true, Some(_)) => NOTE,
        (false, _) => BAD,
    };
    span(style, wording::outcome_word(outcome))
}

pub(crate) fn line_counts(counts: &LineCounts) -> String {
    let by_code = counts
        .blocked
        .iter()
        .sorted_by_key(|(_, count)| std::cmp::Reverse(**count))
        .take(10);
    let mut codes: String = by_code
        .map(|(code, count)| format!("\n{count:>9}  {code}"))
        .collect();
    if counts.blocked.len() > 10 {
        codes += &format!("\n{:9}  and {} more", "", counts.blocked.len() - 10);
    }
    format!(
        "{} passed, {} blocked, {} not judged{codes}",
        counts.passed,
        counts.blocked.values().sum::<u64>(),
        counts.errors
    )
}

pub(crate) fn runs(screen: &mut Screen, summaries: &[Summary]) -> io::Result<()> {
    if summaries.is_empty() {
        return screen.text("No runs yet. Make one with: replyguard run SUITE");
    }
    let mut rows = vec![
        [
            "run", "created", "kind", "suite", "guard", "status", "passed",
        ]
        .map(|heading| span(FAINT, heading))
        .to_vec(),
    ];
    for summary in summaries {
        let named = |name: &str| {
            if summary.conditions.len() > 1 {
                format!("{name} ")
            } else {
                String::new()
            }
        };
        let rates = summary
            .conditions
            .iter()
            .map(|figures| named(&figures.condition) + &figures.after_repair.fraction())
            .join(", ");
        let guard = summary.guard.as_ref().map_or_else(
            || "none".to_owned(),
            |guard| format!("{guard} {:.6}", guard.fingerprint),
        );
        let rest = [
            summary.created.clone(),
            summary.kind.to_string(),
            summary.suite.clone(),
            guard,
            summary.status.to_string(),
            rates,
        ];
        rows.push(
            [span(STRONG, &summary.run_id)]
                .into_iter()
                .chain(rest.map(|text| span(PLAIN, text)))
                .collect(),
        );
    }
    screen.table("", &rows)
}

pub(crate) fn requests(
    screen: &mut Screen,
    requests: &[PlannedRequest],
    rounds: u32,
) -> io::Result<()> {
    for request in requests {
        screen.line(&[
            span(STRONG, &request.case_id),
            span(PLAIN, format!("  {}  {}", request.condition, request.model)),
        ])?;
        for message in &request.messages {
            screen.styled(FAINT, format!("  {:?}", message.role).to_lowercase())?;
            screen.block("  │ ", &message.text())?;
        }
        if request.address != request.model {
            let is_setting = |key: &str| {
                !matches!(
                    key,
                    "messages" | "contents" | "system" | "systemInstruction" | "input"
                )
            };
            let settings = request
                .body
                .node()
                .children()
                .filter(|field| is_setting(field.key()))
                .map(|field| format!("{}: {field}", field.key()));
            screen.styled(
                FAINT,
                format!("  POST {}  {}", request.address, settings.format(", ")),
            )?;
        }
        screen.text("")?;
    }
    screen.text(format!(
        "A run would make {}, and repairs. Nothing was called.",
        count(requests.len() as u64 * u64::from(rounds), "first call")
    ))
}
