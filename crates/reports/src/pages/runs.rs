//! The list of runs, and the pass rate across the runs of each suite.

use indexmap::IndexMap;
use minijinja::{Value, context};
use store::{Run, Store};

use super::render::{Page, Paging, data, query, rate, render};
use crate::summary::{Status, Summary, summarise};

/// How many trends are drawn, and how many runs each.
const TRENDS: usize = 6;
const TREND_RUNS: usize = 20;

/// The list of runs.
pub fn page(store: &Store, parameters: &str) -> Page {
    let paging = query::<Paging>(parameters)?;
    let all = store.runs()?;
    let has_more = all.len() > paging.skip() + Paging::SIZE;
    let (shown, unreadable) = summarise(
        store,
        all.into_iter().skip(paging.skip()).take(Paging::SIZE),
    )?;
    let row = |(_, summary): &(Run, Summary)| {
        let conditions = summary.conditions.iter().map(|figures| context! { name => &figures.condition, model => figures.model.as_deref(), rate => rate(figures.after_repair) });
        context! { summary => data(summary), conditions => Value::from_iter(conditions) }
    };
    let trends = trends(&shown);
    render(
        "runs.html",
        context! {
            runs => Value::from_iter(shown.iter().map(row)),
            trends => Value::from_iter(trends.iter().take(TRENDS).cloned()),
            more_trends => trends.len().saturating_sub(TRENDS),
            is_live => shown.is_empty() || shown.iter().any(|(_, summary)| summary.status == Status::Running),
            page => paging.number(),
            has_more,
            unreadable => Value::from_iter(unreadable.iter().map(ToString::to_string)),
            store => store.path().display().to_string(),
        },
    )
}

/// One line for each suite, condition and guard. Runs under different fingerprints never share one.
fn trends(runs: &[(Run, Summary)]) -> Vec<Value> {
    let mut lines = IndexMap::<_, Vec<_>>::new();
    // A rate over a part of a run is no point on a line of whole ones.
    for (run, summary) in runs.iter().filter(|(_, summary)| !summary.is_partial()) {
        for figures in summary
            .conditions
            .iter()
            .filter(|figures| figures.after_repair.judged > 0)
        {
            let point = context! { run_id => &summary.run_id, created => &summary.created, after => rate(figures.after_repair), first => rate(figures.first_reply) };
            lines
                .entry((
                    &run.plan.origin,
                    &summary.suite,
                    &figures.condition,
                    &summary.guard,
                ))
                .or_default()
                .push(point);
        }
    }
    let line = |((_, suite, condition, guard), points): ((_, &String, &String, _), Vec<_>)| {
        context! { suite, condition, guard => data(guard), more => points.len().saturating_sub(TREND_RUNS), points => Value::from_iter(points.into_iter().take(TREND_RUNS).rev()) }
    };
    lines
        .into_iter()
        .filter(|(_, points)| points.len() > 1)
        .map(line)
        .collect()
}
