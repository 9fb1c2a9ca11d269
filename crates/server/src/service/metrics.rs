//! `/metrics`, in Prometheus's text format. No label holds anything that a caller or a model wrote.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::{Arc, Mutex, PoisonError};

use axum::extract::State;
use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Response};
use guard_core::{GuardId, GuardrailResult, Layer};
use itertools::Itertools;

use super::access::authorise;
use super::{Refusal, Shared};

#[derive(Default)]
pub(super) struct Metrics(Mutex<Vec<GuardCounts>>);

#[derive(Default)]
struct GuardCounts {
    name: String,
    version: u32,
    passed: u64,
    blocked: u64,
    repairs: u64,
    violations: BTreeMap<(Layer, String), u64>,
    warnings: BTreeMap<(Layer, String), u64>,
}

impl Metrics {
    fn of_guard(&self, guard: &GuardId, update: impl FnOnce(&mut GuardCounts)) {
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let position = all
            .iter()
            .position(|counts| (&counts.name, counts.version) == (&guard.name, guard.version))
            .unwrap_or_else(|| {
                all.push(GuardCounts {
                    name: guard.name.clone(),
                    version: guard.version,
                    ..GuardCounts::default()
                });
                all.len() - 1
            });
        update(&mut all[position]);
    }

    pub(super) fn count(&self, verdict: &GuardrailResult) {
        self.of_guard(&verdict.guard, |counts| {
            *if verdict.passed {
                &mut counts.passed
            } else {
                &mut counts.blocked
            } += 1;
            for (findings, counted) in [
                (&verdict.violations, &mut counts.violations),
                (&verdict.warnings, &mut counts.warnings),
            ] {
                for (layer, code) in findings
                    .iter()
                    .map(|found| (found.layer, &found.code))
                    .unique()
                {
                    *counted.entry((layer, code.clone())).or_default() += 1;
                }
            }
        });
    }

    /// `verdict` is the one that asked for the repair.
    pub(super) fn count_repair(&self, guard: &GuardId) {
        self.of_guard(guard, |counts| counts.repairs += 1);
    }
}

fn label(text: &str) -> String {
    text.replace('\\', "\\\\")
        .replace('"', "\\\"")
        .replace('\n', "\\n")
}

/// It takes none of the places for requests, so that a service at its limit can still be watched.
pub(super) async fn page(
    State(shared): State<Arc<Shared>>,
    mut headers: HeaderMap,
) -> Result<Response, Refusal> {
    authorise(shared.options.token.as_deref(), &mut headers)?;
    type Series = fn(&GuardCounts) -> Vec<(String, u64)>;
    fn by_code(counted: &BTreeMap<(Layer, String), u64>) -> Vec<(String, u64)> {
        counted
            .iter()
            .map(|((layer, code), count)| {
                (
                    format!(r#",layer="{layer}",code="{}""#, label(code)),
                    *count,
                )
            })
            .collect()
    }
    let families: [(&str, &str, Series); 4] = [
        ("checks", "Replies judged.", |counts| {
            vec![
                (r#",result="passed""#.to_owned(), counts.passed),
                (r#",result="blocked""#.to_owned(), counts.blocked),
            ]
        }),
        (
            "violations",
            "Replies with a violation of this layer and code.",
            |counts| by_code(&counts.violations),
        ),
        (
            "warnings",
            "Replies with a warning of this layer and code.",
            |counts| by_code(&counts.warnings),
        ),
        ("repairs", "Repair calls that the proxy made.", |counts| {
            vec![(String::new(), counts.repairs)]
        }),
    ];
    let (all, mut text) = (
        shared
            .metrics
            .0
            .lock()
            .unwrap_or_else(PoisonError::into_inner),
        String::new(),
    );
    for (name, help, series) in families {
        let _ = writeln!(
            text,
            "# HELP replyguard_{name}_total {help}\n# TYPE replyguard_{name}_total counter"
        );
        for (counts, (labels, count)) in all
            .iter()
            .flat_map(|counts| series(counts).into_iter().map(move |one| (counts, one)))
        {
            let _ = writeln!(
                text,
                r#"replyguard_{name}_total{{guard="{}@{}"{labels}}} {count}"#,
                label(&counts.name),
                counts.version
            );
        }
    }
    Ok(([(header::CONTENT_TYPE, "text/plain; version=0.0.4")], text).into_response())
}
