//! Two runs or conditions, compared.

use minijinja::{Value, context};
use store::{Run, Store};

use super::render::{Page, Paging, data, query, query_string, render};
use crate::compare::{Comparison, Side, compare, table};
use crate::error::Error;
use crate::summary::Summary;

/// How many fixed or broken cases are listed.
const LISTED_CASES: usize = 200;

#[derive(serde::Deserialize)]
struct Sides {
    a: Option<String>,
    b: Option<String>,
}

/// Two runs or conditions, compared.
pub fn page(store: &Store, parameters: &str) -> Page {
    let Sides { a, b } = query(parameters)?;
    let mut found = None;
    let mut problem = None;
    if let (Some(a), Some(b)) = (&a, &b) {
        match both(store, a, b).and_then(|(a, b)| compare(a, b)) {
            Ok(comparison) => found = Some(findings(&comparison)),
            Err(error) if error.is_usage() || error.is_not_found() => {
                problem = Some(error.to_string())
            }
            Err(error) => return Err(error),
        }
    }
    let runs: Vec<_> = store.runs()?.into_iter().flatten().collect();
    let choices = choices(store, &runs);
    let more_runs = runs.len().saturating_sub(Paging::SIZE);
    render(
        "compare.html",
        context! { a, b, choices, more_runs, found, problem },
    )
}

/// The two sides are read at the same time.
fn both(store: &Store, a: &str, b: &str) -> Result<(Side, Side), Error> {
    let reader = store.reader()?;
    std::thread::scope(|scope| {
        let other = scope.spawn(move || Side::stored(&reader, b));
        Ok((
            Side::stored(store, a)?,
            other
                .join()
                .map_err(|_| std::io::Error::other("side B could not be read"))??,
        ))
    })
}

fn choices(store: &Store, runs: &[Run]) -> Value {
    let mut choices = Vec::new();
    for run in runs.iter().take(Paging::SIZE) {
        // The list of runs says why one cannot be read.
        let Ok(summary) = Summary::of(store, run) else {
            continue;
        };
        let about = format!("{} · {} · {}", run.id, run.plan.suite, run.plan.kind);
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
    choices.into_iter().collect()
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
        table => data(table(comparison)),
        names => data([&comparison.a.name, &comparison.b.name]),
        fixed => cases(&comparison.fixed),
        broken => cases(&comparison.broken),
    }
}
