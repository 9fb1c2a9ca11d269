//! One condition's figures in words, the same in a terminal and in Markdown.

use itertools::Itertools;
use words::{clip_to, count};

use super::classes::{Classification, ConfusionCell};
use super::figures::{Figures, PassRate, Share};
use super::retrieval::Retrieval;
use crate::wording::{cost_text, grouped, percent, score_text, tokens_text};

/// How many entries of a list get a line each, and how many share one.
pub(super) const LISTED_NAMES: usize = 5;
const NAMES_IN_A_LINE: usize = 8;
const LISTED_CHECKS: usize = 50;
/// With more labels than this, the commonest confusions take the matrix's place.
const MATRIX_LABELS: usize = 8;

/// The first few of a list's entries, and how many more it has, with those that it holds no longer.
pub(super) fn first_few(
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

#[derive(Default)]
struct Lines(Vec<[String; 2]>);

/// One condition's figures as lines, each with its label. A line that goes on from the one above has an empty label.
pub fn labelled_lines(figures: &Figures) -> Vec<[String; 2]> {
    let mut lines = Lines::default();
    lines.rates(figures);
    lines.failures(figures);
    lines.fields(figures);
    lines.classes(figures);
    lines.checks(figures);
    lines.slices(figures);
    lines.spending(figures);
    lines.0
}

/// The headings, and then a row for each expected label. `None` if there are too many labels to show so.
pub fn confusion_matrix(classes: &Classification) -> Option<Vec<Vec<String>>> {
    if classes.labels.len() > MATRIX_LABELS {
        return None;
    }
    let labels = |of: fn(&ConfusionCell) -> &Option<String>| {
        let none = classes
            .confusion
            .iter()
            .any(|cell| of(cell).is_none())
            .then_some(None);
        classes
            .labels
            .keys()
            .sorted()
            .map(Some)
            .chain(none)
            .collect_vec()
    };
    let given = labels(|cell| &cell.given);
    let mut rows = vec![
        ["expected \\ given".to_owned()]
            .into_iter()
            .chain(given.iter().map(|label| label_text(*label)))
            .collect_vec(),
    ];
    for expected in labels(|cell| &cell.expected) {
        let in_row = classes
            .confusion
            .iter()
            .filter(|cell| cell.expected.as_ref() == expected)
            .collect_vec();
        let count = |given| {
            in_row
                .iter()
                .find(|cell| cell.given.as_ref() == given)
                .map_or(0, |cell| cell.count)
        };
        if !in_row.is_empty() {
            rows.push(
                [label_text(expected)]
                    .into_iter()
                    .chain(given.iter().map(|label| grouped(count(*label))))
                    .collect(),
            );
        }
    }
    Some(rows)
}

fn label_text(label: Option<&String>) -> String {
    label
        .map_or("(none)".into(), |label| clip_to(label, 50))
        .into_owned()
}

impl Lines {
    /// A label with one line for each value. With no value, nothing is added.
    fn add(&mut self, label: &str, values: impl IntoIterator<Item = String>) {
        let labels = std::iter::once(label).chain(std::iter::repeat(""));
        self.0.extend(
            labels
                .zip(values.into_iter().filter(|value| !value.is_empty()))
                .map(|(label, value)| [label.to_owned(), value]),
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
        if !figures.grades.field_accuracy.is_empty() {
            self.add("mean score", figures.grades.score.map(score_text));
        }
        self.count(
            "near misses",
            figures.grades.near_misses.count,
            ", wrong only in form",
        );
        self.count(
            "passed by an earlier repair",
            figures.passed_by_inherited_repair,
            ", which another guard asked for; not counted above",
        );
        self.count("no reply", figures.no_reply, ", left out of the rates");
        self.count("unchecked", figures.unchecked, ", left out of the rates");
        self.count(
            "a check broke",
            figures.check_errors,
            ", left out of the rates unless otherwise wrong",
        );
        self.count("repair call failed", figures.repair_failed, "");
        self.count("blocked, repair not tried", figures.repair_not_tried, "");
        self.count(
            "cut at the token limit",
            figures.cut,
            ", and so not repaired",
        );
        let of_cases = |share: Share| {
            format!(
                "{}/{} cases = {}",
                share.passed,
                share.judged,
                percent(share.passed as f64 / share.judged as f64)
            )
        };
        self.add("pass every time", figures.pass_every_time.map(of_cases));
        self.add(
            "pass at least once",
            figures.pass_at_least_once.map(of_cases),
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
        // The reasons name the fields of wrong answers already.
        if !figures.codes.is_empty() {
            self.add(
                "fields at fault",
                first_few(
                    figures.fields.iter().map(ranked),
                    LISTED_NAMES,
                    unlisted.fields,
                ),
            );
        }
        self.add(
            "failures after repair",
            in_one_line(figures.failure_types.iter().map(pair), 0),
        );
        self.add(
            "warnings",
            in_one_line(figures.warnings.iter().map(pair), unlisted.warnings),
        );
    }

    fn fields(&mut self, figures: &Figures) {
        let fields = &figures.grades.field_accuracy;
        let accuracy = fields.iter().map(|(field, share)| {
            format!("{} {}/{}", clip_to(field, 60), share.passed, share.judged)
        });
        let accuracy = in_one_line(accuracy, figures.unlisted.field_accuracy);
        self.add(
            "accuracy per field",
            accuracy.into_iter().chain(figures.field_accuracy_remark()),
        );

        let mut retrievals = Vec::new();
        for (name, field) in fields.iter() {
            let Retrieval {
                precision,
                recall,
                f1,
            } = field.retrieval;
            // For a field that always has one value, these only repeat its accuracy.
            if f1.is_some_and(|f1| {
                precision != recall || (f1 - field.passed as f64 / field.judged as f64).abs() > 1e-9
            }) {
                let [precision, recall, f1] = [precision, recall, f1]
                    .map(|share| share.map_or_else(|| "–".to_owned(), percent));
                retrievals.push(format!("{} {precision}, {recall}, {f1}", clip_to(name, 60)));
            }
        }
        self.add(
            "precision, recall, F1",
            first_few(retrievals.into_iter(), NAMES_IN_A_LINE, 0),
        );
        self.add(
            "minimums",
            first_few(
                figures.grades.minimums.iter().map(ToString::to_string),
                NAMES_IN_A_LINE,
                0,
            ),
        );
    }

    fn classes(&mut self, figures: &Figures) {
        for (field, classes) in figures.grades.classes.iter() {
            let macro_f1 = format!(
                "macro F1 {} over {}",
                score_text(classes.macro_f1),
                count(classes.labels.len(), "label")
            );
            self.add(&format!("classes of {}", clip_to(field, 40)), [macro_f1]);
            let expected = classes.labels.iter().filter(|(_, label)| label.support > 0);
            let recalls = expected.map(|(name, label)| {
                format!("{} {}/{}", clip_to(name, 50), label.hits, label.support)
            });
            self.add(
                "recall, lowest first",
                in_one_line(recalls.collect_vec().into_iter(), 0),
            );
            if classes.labels.len() > MATRIX_LABELS {
                let confusion = |cell: &ConfusionCell| {
                    format!(
                        "{} × {} taken for {}",
                        grouped(cell.count),
                        label_text(cell.expected.as_ref()),
                        label_text(cell.given.as_ref())
                    )
                };
                let confusions = classes
                    .confusion
                    .iter()
                    .filter(|cell| cell.expected != cell.given)
                    .map(confusion);
                self.add(
                    "commonest confusions",
                    first_few(confusions.collect_vec().into_iter(), LISTED_NAMES, 0),
                );
            }
        }
    }

    fn checks(&mut self, figures: &Figures) {
        let checks = &figures.grades.checks;
        for (id, check) in checks.iter().take(LISTED_CHECKS) {
            let mut line = format!("{}/{}", grouped(check.passed), grouped(check.judged));
            if let Some(score) = check
                .score
                .filter(|score| (score * check.judged as f64 - check.passed as f64).abs() > 1e-6)
            {
                line += &format!(", mean score {}", score_text(score));
            }
            if check.errors > 0 {
                line += &format!(", and {} not made", grouped(check.errors));
            }
            if check.only_warns {
                line += " (only warns)";
            }
            self.add(&format!("check {}", clip_to(id, 40)), [line]);
        }
        self.count(
            "more checks",
            checks.len().saturating_sub(LISTED_CHECKS) as u64,
            "",
        );
    }

    fn slices(&mut self, figures: &Figures) {
        let slice = |(name, rate): (&String, &PassRate)| {
            format!("{} {}", clip_to(name, 40), rate.fraction())
        };
        if figures.task_types.len() > 1 {
            self.add(
                "by task_type",
                in_one_line(
                    figures.task_types.iter().map(slice),
                    figures.unlisted.task_types,
                ),
            );
        }
        self.add(
            "by tag",
            in_one_line(figures.tags.iter().map(slice), figures.unlisted.tags),
        );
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
