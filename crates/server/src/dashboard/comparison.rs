//! Two runs or conditions, compared.

use minijinja::{Value, context};
use runner::compare::{Comparison, Side, compare};
use runner::summary::Summary;
use runner::{Run, Store};

use super::pages::{Paging, data, query_string, render};
use super::{Page, query};

/// How many fixed or broken cases are listed.
const LISTED_CASES: usize = 200;

#[derive(serde::Deserialize)]
struct Sides {
    a: Option<String>,
    b: Option<String>,
}

pub(super) fn page(store: &Store, parameters: &str) -> Page {
    let Sides { a, b } = query(parameters)?;
    let compared = a
        .as_deref()
        .zip(b.as_deref())
        .map(|(a, b)| both(store, a, b).and_then(|(a, b)| compare(a, b)));
    let (found, problem) = match compared {
        Some(Ok(comparison)) => (Some(findings(&comparison)), None),
        Some(Err(error @ (runner::Error::Usage(_) | runner::Error::NotFound(_)))) => {
            (None, Some(error.to_string()))
        }
        other => (other.transpose().map(|_| None)?, None),
    };
    let runs = store.runs()?;
    let choices = choices(store, &runs)?;
    let more_runs = runs.len().saturating_sub(Paging::SIZE);
    render(
        "compare.html",
        context! { a, b, choices, more_runs, found, problem },
    )
}

/// The two sides are read at the same time.
fn both(store: &Store, a: &str, b: &str) -> Result<(Side, Side), runner::Error> {
    let path = store.path();
    std::thread::scope(|scope| {
        let other = scope.spawn(move || Side::stored(&Store::read_only(path)?, b));
        Ok((
            Side::stored(store, a)?,
            other
                .join()
                .map_err(|_| std::io::Error::other("side B could not be read"))??,
        ))
    })
}

fn choices(store: &Store, runs: &[Run]) -> Result<Value, runner::Error> {
    let mut choices = Vec::new();
    for run in runs.iter().take(Paging::SIZE) {
        let (summary, about) = (
            Summary::of(store, run)?,
            format!("{} · {} · {}", run.id, run.plan.suite, run.plan.kind),
        );
        choices.push(context! { value => &run.id, label => &about });
        let conditions = summary
            .conditions
            .iter()
            .filter(|_| summary.conditions.len() > 1)
            .map(|figures| &figures.condition);
        choices.extend(
            conditions
                .map(|name| context! { value => format!("{}:{name}", run.id), label => format!("{about} · {name}") }),
        );
    }
    Ok(choices.into_iter().collect())
}

fn findings(comparison: &Comparison) -> Value {
    let link = |side: &str, id: &str| {
        let (run, condition) = side
            .split_once(':')
            .map_or((side, None), |(run, condition)| (run, Some(condition)));
        format!(
            "/runs/{run}{}#results",
            query_string([("case", Some(id)), ("condition", condition)])
        )
    };
    let cases = |ids: &[String]| {
        let listed = ids
            .iter()
            .take(LISTED_CASES)
            .map(|id| context! { id, in_a => link(&comparison.a.name, id), in_b => link(&comparison.b.name, id) });
        context! { count => ids.len(), listed => Value::from_iter(listed) }
    };
    // The axis is as short as the intervals allow, or a large run's would be a dot.
    let ends = [
        comparison.first_reply.interval,
        comparison.after_repair.interval,
    ];
    let holds_all = |points: &u32| {
        ends.as_flattened()
            .iter()
            .all(|end| 100.0 * end.abs() <= f64::from(*points))
    };
    context! {
        reach => [2, 4, 10, 20, 40, 60].into_iter().find(holds_all).unwrap_or(100),
        conclusion => &comparison.conclusion,
        is_regression => comparison.regression,
        notes => data(&comparison.notes),
        differences => data([("First reply", &comparison.first_reply), ("After repair", &comparison.after_repair)]),
        table => data(comparison.table()),
        names => data([&comparison.a.name, &comparison.b.name]),
        fixed => cases(&comparison.fixed),
        broken => cases(&comparison.broken),
    }
}
