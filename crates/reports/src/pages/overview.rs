//! One run: its figures as charts, and its results. Every bar and count is a link to the results behind it.

use json::Map;
use minijinja::{Value, context};
use store::{Record, Run, Store};
use strum::IntoEnumIterator;
use words::clip_to;

use super::case::place_query;
use super::render::{Page, Paging, data, query, query_string, rate, render};
use crate::browse::{Filter, Show};
use crate::summary::{Figures, Status, Summary};
use crate::wording::{self, cost_text, tokens_text};

/// How many bars a chart has at most.
const BARS: usize = 6;
const CELL_CHARACTERS: usize = 160;

/// One run's figures and results.
pub fn page(store: &Store, id: &str, parameters: &str) -> Page {
    let run = store.find(id)?;
    let filter = query::<Filter>(parameters)?;
    let paging = query::<Paging>(parameters)?;
    let summary = Summary::of(store, &run)?;
    let (records, has_more) = filter.page(store, &run, paging.skip(), Paging::SIZE)?;
    let parts: Vec<(String, String)> =
        serde_urlencoded::from_str(query_string(&filter).trim_start_matches('?'))
            .unwrap_or_default();
    let without = |(name, value): &(String, String)| context! { name, value, href => query_string(parts.iter().filter(|(other, _)| other != name).collect::<Vec<_>>()) };
    let to_page = |page: usize| {
        query_string(
            parts
                .iter()
                .cloned()
                .chain([("page".to_owned(), page.to_string())])
                .collect::<Vec<_>>(),
        )
    };
    render(
        "run.html",
        context! {
            rows => Value::from_iter(records.iter().map(|record| row(&run, record))),
            filter => data(&filter),
            filters => Value::from_iter(parts.iter().map(without)),
            shows => Value::from_iter(Show::iter().map(<&str>::from)),
            first_row => paging.skip() + 1,
            previous => (paging.number() > 1).then(|| to_page(paging.number() - 1)),
            next => has_more.then(|| to_page(paging.number() + 1)),
            compare_link => summary.conditions.get(..2).map(|two| query_string([("a", &two[0]), ("b", &two[1])].map(|(side, figures)| (side, format!("{}:{}", run.id, figures.condition))))),
            is_live => summary.status == Status::Running,
            ..overview(&summary)
        },
    )
}

pub(crate) fn overview(summary: &Summary) -> Value {
    let revalidation = context! {
        changed => summary.total(|figures| figures.changed),
        needless => summary.total(|figures| figures.needless_repairs),
        harmful => summary.total(|figures| figures.harmful_repairs),
    };
    context! { summary => data(summary), revalidation, conditions => Value::from_iter(summary.conditions.iter().map(condition)) }
}

pub(crate) fn row(run: &Run, record: &Record) -> Value {
    let Record {
        place,
        case,
        history,
        outcome,
        ..
    } = record;
    let cell = |text: &str| clip_to(text, CELL_CHARACTERS).into_owned();
    context! {
        position => place.position,
        link => place_query(place),
        case_id => &case.id,
        condition => &place.condition,
        repeat => (run.plan.repeat > 1 || place.repeat > 1).then_some(place.repeat),
        word => wording::outcome_word(outcome),
        expected => case.expected.as_ref().map(|expected| cell(&expected.node().to_plain())),
        actual => history.answer().and_then(|step| step.attempt.reply.as_deref()).map(cell),
        reason => history.error().filter(|_| !outcome.has_reply()).or(outcome.reason().map(|failure| &*failure.failure_reason)).map(cell),
        code => outcome.reason().and_then(|failure| failure.code.as_deref()),
        note => history.note().or((outcome.harmful_repairs > 0).then_some("harmful repair")).or((outcome.needless_repairs > 0).then_some("needless repair")),
        was => outcome.changes.first().map(|change| change.before.as_ref().map_or_else(|| "passed".to_owned(), |failure| cell(&failure.failure_reason))),
        warnings => outcome.warnings.len(),
    }
}

/// Makes the bars and links of one condition.
struct Charts<'f>(&'f Figures);

impl Charts<'_> {
    fn link(&self, filter: Filter) -> String {
        query_string(Filter {
            condition: Some(self.0.condition.clone()),
            ..filter
        }) + "#results"
    }

    fn showing(&self, show: Show) -> String {
        self.link(Filter {
            show: Some(show),
            ..Filter::default()
        })
    }

    fn bar(&self, label: impl ToString, count: u64, of: u64, href: String) -> Value {
        context! { label => label.to_string(), count, of, share => count as f64 / of.max(1) as f64, href }
    }

    fn counted(&self, counts: &Map<u64>, filter: fn(Option<String>) -> Filter) -> Value {
        counts
            .iter()
            .take(BARS)
            .map(|(name, count)| {
                self.bar(
                    name,
                    *count,
                    self.0.first_reply.judged,
                    self.link(filter(Some(name.clone()))),
                )
            })
            .collect()
    }

    /// How many first replies are left after each layer, and then after grading.
    fn funnel(&self) -> Value {
        let Figures {
            first_reply,
            stopped_by_layer,
            first_failure_types,
            ..
        } = self.0;
        let mut left = first_reply.judged
            - first_failure_types
                .get(&guard_core::FailureType::Refusal)
                .copied()
                .unwrap_or(0);
        let mut stages = vec![self.bar(
            "replies",
            first_reply.judged,
            first_reply.judged,
            self.showing(Show::Answered),
        )];
        for (layer, stopped) in stopped_by_layer {
            left -= stopped;
            let stage = self.bar(
                layer,
                left,
                first_reply.judged,
                self.link(Filter {
                    past: Some(*layer),
                    ..Filter::default()
                }),
            );
            stages.push(context! { lost => stopped, lost_href => self.link(Filter { layer: Some(*layer), ..Filter::default() }), ..stage });
        }
        let stage = self.bar(
            "passed",
            first_reply.passed,
            first_reply.judged,
            self.showing(Show::PassedFirst),
        );
        let wrong = self.link(Filter {
            first_type: Some(guard_core::FailureType::ValueError),
            ..Filter::default()
        });
        stages.push(context! { lost => left - first_reply.passed, lost_href => wrong, ..stage });
        stages.into_iter().collect()
    }

    fn counts(&self) -> Value {
        let figures = self.0;
        let counts = [
            (
                "No reply (not in the rates)",
                figures.no_reply,
                Show::NoReply,
            ),
            (
                "Unchecked (not in the rates)",
                figures.unchecked,
                Show::Unchecked,
            ),
            ("A check broke", figures.check_errors, Show::CheckBroke),
            (
                "Wrong only in form",
                figures.grades.near_misses.count,
                Show::NearMiss,
            ),
            (
                "Repair calls",
                figures.repair_spend.calls,
                Show::RepairCalled,
            ),
            (
                "Transport retries",
                figures.spend.transport_retries,
                Show::Retried,
            ),
            ("Cut at the token limit", figures.cut, Show::Cut),
            (
                "Repair not tried",
                figures.repair_not_tried,
                Show::RepairNotTried,
            ),
            (
                "Owed to another guard's repair",
                figures.passed_by_inherited_repair,
                Show::InheritedRepair,
            ),
        ];
        counts
            .into_iter()
            .filter(|(_, count, _)| *count > 0)
            .map(|(label, count, show)| self.bar(label, count, 0, self.showing(show)))
            .collect()
    }
}

fn condition(figures: &Figures) -> Value {
    let charts = Charts(figures);
    let none = Filter::default;
    let by_type = figures.failure_types.iter().map(|(kind, count)| {
        charts.bar(
            kind,
            *count,
            figures.results,
            charts.link(Filter {
                failure_type: Some(*kind),
                ..none()
            }),
        )
    });
    let by_task = figures
        .task_types
        .iter()
        .take(2 * BARS)
        .map(|(name, rate)| {
            charts.bar(
                name,
                rate.passed,
                rate.judged,
                charts.link(Filter {
                    task_type: Some(name.clone()),
                    ..none()
                }),
            )
        });
    let accuracy = figures
        .grades
        .field_accuracy
        .iter()
        .take(BARS)
        .map(|(field, share)| {
            // A field that is never wrong has no failures to lead to.
            let wrong_field = (share.passed < share.judged).then(|| field.clone());
            charts.bar(
                field,
                share.passed,
                share.judged,
                charts.link(Filter {
                    wrong_field,
                    ..none()
                }),
            )
        });
    let unsteady = figures.unsteady_cases.iter().take(BARS).map(|(id, share)| {
        charts.bar(
            id,
            share.passed,
            share.judged,
            charts.link(Filter {
                case: Some(id.clone()),
                ..none()
            }),
        )
    });
    let reasons = charts.counted(&figures.reasons, |reason| Filter {
        reason,
        ..Filter::default()
    });
    let unlisted = figures.unlisted;
    // A chart says how many bars it leaves out.
    let group = |title: &str, tone: &str, bars: Value, all: usize| {
        context! { title, tone, more => all.saturating_sub(bars.len().unwrap_or(0)), bars }
    };
    let fields = charts.counted(&figures.fields, |field| Filter {
        field,
        ..Filter::default()
    });
    let warnings = charts.counted(&figures.warnings, |warning| Filter {
        warning,
        ..Filter::default()
    });
    let groups = [
        context! { is_wide => true, ..group("Why first replies failed", "bad", reasons, figures.reasons.len() + unlisted.reasons) },
        group("Failures after repair", "bad", by_type.collect(), 0),
        group(
            "Fields at fault",
            "bad",
            fields,
            figures.fields.len() + unlisted.fields,
        ),
        group(
            "Warnings",
            "warn",
            warnings,
            figures.warnings.len() + unlisted.warnings,
        ),
        group(
            "Passed, by task_type",
            "good",
            by_task.collect(),
            figures.task_types.len() + unlisted.task_types,
        ),
        context! {
            remark => figures.field_accuracy_remark(),
            ..group("Accuracy per field", "good", accuracy.collect(), figures.grades.field_accuracy.len() + unlisted.field_accuracy)
        },
        group(
            "Cases that pass only some repeats",
            "warn",
            unsteady.collect(),
            figures.unsteady_count as usize,
        ),
    ];
    context! {
        name => &figures.condition,
        model => figures.model.as_deref(),
        first => context! { href => charts.showing(Show::PassedFirst), ..rate(figures.first_reply) },
        after => context! { href => charts.showing(Show::Passed), ..rate(figures.after_repair) },
        funnel => charts.funnel(),
        counts => charts.counts(),
        groups => Value::from_iter(groups),
        tokens => tokens_text(&figures.spend),
        cost => cost_text(&figures.spend),
        latency => figures.latency_ms.map(|latency| latency.to_string()),
        repairs => (figures.repair_spend.calls > 0 && figures.spend.tokens().is_some()).then(|| tokens_text(&figures.repair_spend)),
        repair_cost => (figures.repair_spend.calls > 0 && figures.cost.is_some()).then(|| cost_text(&figures.repair_spend)),
    }
}
