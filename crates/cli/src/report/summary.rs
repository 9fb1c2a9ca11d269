//! A run's summary.

use anyhow::Result;
use itertools::Itertools;
use reports::summary::{Figures, PassRate, Status, Summary};
use reports::wording::{cost_text, grouped, percent, tokens_text};
use store::{Row, Run, RunKind, Store};
use words::{clip_to, count};

use super::{outcome_word, revalidation};
use crate::screen::{BAD, FAINT, GOOD, NOTE, PLAIN, STRONG, Screen, Span, span};

/// A run of up to this many results lists them all. A larger one lists this many of its failures.
const LISTED_RESULTS: usize = 16;
/// How many entries of a list get a line each, and how many share one.
const LISTED_NAMES: usize = 5;
const NAMES_IN_A_LINE: usize = 8;

pub(crate) fn summary(
    screen: &mut Screen,
    store: &Store,
    run: &Run,
    summary: &Summary,
) -> Result<()> {
    report(
        screen,
        store,
        run,
        summary,
        summary.kind == RunKind::Revalidation,
    )
}

/// After calls were made, their results matter, and not what an earlier revalidation changed.
pub(crate) fn summary_of_calls(
    screen: &mut Screen,
    store: &Store,
    run: &Run,
    summary: &Summary,
) -> Result<()> {
    report(screen, store, run, summary, false)
}

fn report(
    screen: &mut Screen,
    store: &Store,
    run: &Run,
    summary: &Summary,
    lists_changes: bool,
) -> Result<()> {
    let guard = summary
        .guard
        .as_ref()
        .map(|guard| format!(", guard {guard} ({})", guard.fingerprint))
        .unwrap_or_default();
    let parent = summary
        .parent
        .as_ref()
        .map(|parent| format!(", revalidating {parent}"))
        .unwrap_or_default();
    screen.line(&[
        span(STRONG, format!("Run {}", run.id)),
        span(PLAIN, format!(": {}{guard}{parent}", summary.suite)),
    ])?;
    screen.text("")?;
    if lists_changes {
        revalidation::changes(screen, store, run, summary)?;
    } else {
        results(screen, store, run, summary)?;
    }
    if summary.kind == RunKind::Revalidation {
        revalidation::repair_counts(screen, summary)?;
    }
    for figures in &summary.conditions {
        screen.line(&[
            span(STRONG, &figures.condition),
            span(
                PLAIN,
                figures
                    .model
                    .as_ref()
                    .map(|model| format!(": {model}"))
                    .unwrap_or_default(),
            ),
        ])?;
        let mut lines = Lines::default();
        lines.rates(figures);
        lines.failures(figures);
        lines.spending(figures);
        screen.table("  ", &lines.0)?;
        screen.text("")?;
    }
    for note in summary.notes.iter() {
        screen.line(&[span(NOTE, "Note: "), span(PLAIN, note)])?;
    }
    Ok(screen.line(&[conclusion(summary)])?)
}

fn results(screen: &mut Screen, store: &Store, run: &Run, summary: &Summary) -> Result<()> {
    let lists_all = summary.total(|figures| figures.results) <= LISTED_RESULTS as u64;
    let rows = store
        .rows(run)
        .filter_ok(|row| lists_all || row.outcome.failure.is_some());
    let listed: Vec<_> = rows.take(LISTED_RESULTS).try_collect()?;
    let has_rounds = run.plan.repeat > 1 || listed.iter().any(|row| row.place.repeat > 1);
    let cells = |Row { place, outcome, .. }: &Row| -> Result<Vec<Span>> {
        let mut cells = vec![
            outcome_word(outcome),
            span(PLAIN, clip_to(&outcome.case_id, 40)),
        ];
        if summary.conditions.len() > 1 {
            cells.push(span(FAINT, &place.condition));
        }
        if has_rounds {
            cells.push(span(FAINT, format!("#{}", place.repeat)));
        }
        let error = if outcome.has_reply() {
            None
        } else {
            store
                .record_at(run, place)?
                .history
                .error()
                .map(str::to_owned)
        };
        let reason = error
            .or(outcome.reason().map(ToString::to_string))
            .unwrap_or_default();
        cells.push(span(
            if outcome.passed() { FAINT } else { PLAIN },
            clip_to(&reason, 160),
        ));
        Ok(cells)
    };
    screen.table("  ", &listed.iter().map(cells).collect::<Result<Vec<_>>>()?)?;
    let unlisted = summary
        .total(|figures| figures.failure_types.values().sum())
        .saturating_sub(listed.len() as u64);
    if !lists_all && unlisted > 0 {
        screen.styled(
            FAINT,
            format!("  … and {} more that failed", grouped(unlisted)),
        )?;
    }
    if !listed.is_empty() {
        screen.text("")?;
    }
    Ok(())
}

fn conclusion(summary: &Summary) -> Span {
    let minimum = percent(summary.min_pass_rate);
    let lacks = format!(
        "{} and {}",
        count(summary.missing, "missing result"),
        count(summary.execution_errors, "execution error")
    );
    match summary.status {
        Status::Passed => span(GOOD, format!("Passed: min_pass_rate is {minimum}.")),
        Status::Failed => span(
            BAD,
            format!("Failed: under min_pass_rate, which is {minimum}."),
        ),
        Status::Complete => span(
            PLAIN,
            format!("See a case with: replyguard show {} CASE", summary.run_id),
        ),
        Status::Running => span(NOTE, "Still running."),
        Status::Incomplete if !summary.can_resume => {
            span(BAD, "Incomplete: it was cut short. Make it again.")
        }
        Status::Incomplete => span(
            BAD,
            format!(
                "Incomplete: {lacks}. Go on with: replyguard run --resume {}",
                summary.run_id
            ),
        ),
    }
}

/// The first few of a list's entries, and how many more it has, with those that it holds no longer.
fn first_few(
    entries: impl ExactSizeIterator<Item = String>,
    few: usize,
    unlisted: usize,
) -> Vec<String> {
    let more = entries.len().saturating_sub(few) + unlisted;
    let mut listed = entries.take(few).collect_vec();
    if more > 0 {
        listed.push(format!("and {} more", grouped(more as u64)));
    }
    listed
}

fn in_one_line(entries: impl ExactSizeIterator<Item = String>, unlisted: usize) -> [String; 1] {
    [first_few(entries, NAMES_IN_A_LINE, unlisted).join(", ")]
}

/// Labelled lines about one condition.
#[derive(Default)]
struct Lines(Vec<Vec<Span>>);

impl Lines {
    /// A label with one line for each value. With no value, nothing is added.
    fn add(&mut self, label: &str, values: impl IntoIterator<Item = String>) {
        let labels = std::iter::once(label).chain(std::iter::repeat(""));
        self.0.extend(
            labels
                .zip(values.into_iter().filter(|value| !value.is_empty()))
                .map(|(label, value)| vec![span(FAINT, label), span(PLAIN, value)]),
        );
    }

    fn count(&mut self, label: &str, number: u64, remark: &str) {
        self.add(
            label,
            (number > 0).then(|| format!("{}{remark}", grouped(number))),
        );
    }

    fn rates(&mut self, figures: &Figures) {
        let rate = |rate: &PassRate| match rate.rate {
            Some(_) => format!(
                "{} = {} (95% interval {})",
                rate.fraction(),
                rate.percent(),
                rate.range()
            ),
            None => "no reply was judged".to_owned(),
        };
        self.add("passed on the first reply", [rate(&figures.first_reply)]);
        self.add("passed after repair", [rate(&figures.after_repair)]);
        self.count(
            "passed by an earlier repair",
            figures.passed_by_inherited_repair,
            ", which another guard asked for; not counted above",
        );
        self.count("no reply", figures.no_reply, ", left out of the rates");
        self.count("unchecked", figures.unchecked, ", left out of the rates");
        self.count("repair call failed", figures.repair_failed, "");
        self.count("blocked, repair not tried", figures.repair_not_tried, "");
        self.count(
            "cut at the token limit",
            figures.cut,
            ", and so not repaired",
        );
        let unsteady = figures
            .unsteady_cases
            .iter()
            .map(|(id, share)| format!("{} {}/{}", clip_to(id, 40), share.passed, share.judged));
        let unsteady = first_few(
            unsteady,
            LISTED_NAMES,
            figures.unsteady_count as usize - figures.unsteady_cases.len(),
        );
        self.count(
            "pass only some repeats",
            figures.unsteady_count,
            &format!(": {}", unsteady.join(", ")),
        );
    }

    fn failures(&mut self, figures: &Figures) {
        fn pair((name, number): (impl std::fmt::Display, &u64)) -> String {
            format!("{name} {}", grouped(*number))
        }
        let ranked = |(name, number): (&String, &u64)| {
            format!("{} × {}", grouped(*number), clip_to(name, 120))
        };
        let unlisted = figures.unlisted;
        self.add(
            "first replies stopped by",
            in_one_line(figures.stopped_by_layer.iter().map(pair), 0),
        );
        self.add(
            "by code",
            in_one_line(figures.codes.iter().map(pair), unlisted.codes),
        );
        self.add(
            "commonest reasons",
            first_few(
                figures.reasons.iter().map(ranked),
                LISTED_NAMES,
                unlisted.reasons,
            ),
        );
        self.add(
            "fields at fault",
            first_few(
                figures.fields.iter().map(ranked),
                LISTED_NAMES,
                unlisted.fields,
            ),
        );
        self.add(
            "failures after repair",
            in_one_line(figures.failure_types.iter().map(pair), 0),
        );
        self.add(
            "warnings",
            in_one_line(figures.warnings.iter().map(pair), unlisted.warnings),
        );
        let accuracy = figures.field_accuracy.iter().map(|(field, share)| {
            format!("{} {}/{}", clip_to(field, 60), share.passed, share.judged)
        });
        self.add(
            "accuracy per field",
            in_one_line(accuracy, unlisted.field_accuracy)
                .into_iter()
                .chain(figures.field_accuracy_remark()),
        );
        if figures.task_types.len() > 1 {
            let task_types = figures
                .task_types
                .iter()
                .map(|(name, rate)| format!("{} {}", clip_to(name, 40), rate.fraction()));
            self.add("by task_type", in_one_line(task_types, unlisted.task_types));
        }
    }

    fn spending(&mut self, figures: &Figures) {
        let all = figures.spend;
        let repairs = figures.repair_spend;
        let with_share = |whole: String, part: String| {
            [if repairs.calls > 0 && whole != "unknown" {
                format!("{whole} (repairs: {part})")
            } else {
                whole
            }]
        };
        let hits = if all.cache_hits > 0 {
            format!(", {}", count(all.cache_hits, "cache hit"))
        } else {
            String::new()
        };
        let calls = [
            count(all.calls - repairs.calls, "first call"),
            count(repairs.calls, "repair call"),
            count(all.transport_retries, "transport retry"),
        ];
        self.add("calls", [calls.join(", ") + &hits]);
        self.add(
            "tokens",
            with_share(tokens_text(&all), tokens_text(&repairs)),
        );
        self.add("cost", with_share(cost_text(&all), cost_text(&repairs)));
        if let Some(latency) = figures.latency_ms {
            self.add(
                "latency",
                with_share(
                    latency.to_string(),
                    figures
                        .repair_latency_ms
                        .map_or_else(|| "unknown".to_owned(), |latency| latency.to_string()),
                ),
            );
        }
    }
}
