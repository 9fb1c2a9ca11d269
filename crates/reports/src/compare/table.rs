//! A comparison in words.

use std::collections::BTreeSet;

use itertools::Itertools;
use words::count;

use super::Comparison;
use super::difference::{RateDifference, p_text};
use super::observations::MetricKind;
use crate::summary::Figures;
use crate::wording::{percent, with_cache_hits};

/// How many of the fields and checks that changed get a row.
const LISTED_METRICS: usize = 10;

/// The two sides beside each other, in words: a label, A, B, and the change.
pub fn table(comparison: &Comparison) -> Vec<[String; 4]> {
    let a = &comparison.a.figures;
    let b = &comparison.b.figures;
    let rate = |label: &str,
                a: crate::summary::PassRate,
                b: crate::summary::PassRate,
                paired: &RateDifference| {
        let [a, b] = [a, b].map(|rate| {
            format!(
                "{} = {} ({})",
                rate.fraction(),
                rate.percent(),
                rate.range()
            )
        });
        [
            label.to_owned(),
            a,
            b,
            format!("{}, {}", paired.points_text(), p_text(paired.p_value)),
        ]
    };
    let measure = |label: &str, of: &dyn Fn(&Figures) -> Option<f64>, text: fn(f64) -> String| {
        let change = of(a)
            .zip(of(b))
            .map(|(a, b)| format!("{}{}", if b < a { "-" } else { "+" }, text((b - a).abs())));
        let [a, b] = [a, b].map(|side| of(side).map_or_else(|| "unknown".to_owned(), text));
        [label.to_owned(), a, b, change.unwrap_or_default()]
    };
    let whole = |number: f64| crate::wording::grouped(number.round() as u64);
    let mut rows = vec![
        rate(
            "passed on the first reply",
            a.first_reply,
            b.first_reply,
            &comparison.first_reply,
        ),
        rate(
            "passed after repair",
            a.after_repair,
            b.after_repair,
            &comparison.after_repair,
        ),
    ];
    for paired in &comparison.conditions {
        let label = format!("after repair, {}", paired.condition);
        rows.push(rate(&label, paired.a, paired.b, &paired.after_repair));
    }
    rows.extend(metric_rows(comparison));
    let kinds: BTreeSet<_> = a
        .failure_types
        .keys()
        .chain(b.failure_types.keys())
        .collect();
    rows.extend(kinds.into_iter().map(|kind| {
        measure(
            &kind.to_string(),
            &|side| Some(side.failure_types.get(kind).copied().unwrap_or(0) as f64),
            whole,
        )
    }));
    // A cache hit was paid for elsewhere, so the totals of a side that has some say nothing of a saving.
    let spending = |[label, in_a, in_b, change]: [String; 4]| {
        let hits = a.spend.cache_hits + b.spend.cache_hits;
        let change = if hits > 0 {
            format!("not compared: {}", count(hits, "cache hit"))
        } else {
            change
        };
        [
            label,
            with_cache_hits(&a.spend, in_a),
            with_cache_hits(&b.spend, in_b),
            change,
        ]
    };
    rows.extend([
        measure(
            "repair calls",
            &|side| Some((side.repair_spend.calls + side.repair_spend.cache_hits) as f64),
            whole,
        ),
        spending(measure(
            "tokens",
            &|side| side.spend.tokens().map(|tokens| tokens as f64),
            whole,
        )),
        spending(measure("cost", &|side| side.cost, crate::wording::dollars)),
        measure(
            "median latency, ms",
            &|side| side.latency_ms.map(|latency| latency.median as f64),
            whole,
        ),
        measure(
            "p95 latency, ms",
            &|side| side.latency_ms.map(|latency| latency.p95 as f64),
            whole,
        ),
    ]);
    rows
}

/// The score, and then the fields and checks that changed, with the surest change first.
fn metric_rows(comparison: &Comparison) -> Vec<[String; 4]> {
    let (scores, mut changed): (Vec<_>, Vec<_>) = comparison
        .metrics
        .iter()
        .partition(|metric| metric.kind == MetricKind::Score);
    changed.retain(|metric| metric.change.difference != 0.0);
    changed.sort_by(|one, other| {
        other
            .regression
            .cmp(&one.regression)
            .then(one.change.p_value.total_cmp(&other.change.p_value))
    });
    let unlisted = changed.split_off(changed.len().min(LISTED_METRICS)).len();
    let mut rows = scores
        .into_iter()
        .chain(changed)
        .map(|metric| {
            let change = format!(
                "{}, adjusted {}",
                metric.change.points_text(),
                p_text(metric.adjusted_p_value)
            );
            [metric.label(), percent(metric.a), percent(metric.b), change]
        })
        .collect_vec();
    if unlisted > 0 {
        rows.push([
            format!("and {unlisted} more that changed"),
            String::new(),
            String::new(),
            String::new(),
        ]);
    }
    rows
}
