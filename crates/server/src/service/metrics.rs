//! `/metrics`, in Prometheus's text format. No label holds anything that a caller or a model wrote.

use std::sync::{Mutex, PoisonError};

use axum::http::header;
use axum::response::IntoResponse;
use guard_core::{GuardId, GuardrailResult};
use itertools::Itertools;
use prometheus_client::encoding::prometheus_text;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::registry::Registry;

use super::refusal::Refusal;

type Counters = Family<Vec<(&'static str, String)>, Counter>;

pub(super) struct Metrics {
    registry: Registry,
    checks: Counters,
    violations: Counters,
    warnings: Counters,
    repairs: Counters,
    /// Those of each guard that has judged, so that a usual reply is counted with no label being made.
    guards: Mutex<Vec<GuardCounters>>,
}

struct GuardCounters {
    name: String,
    version: u32,
    passed: Counter,
    blocked: Counter,
    repairs: Counter,
}

impl Metrics {
    pub(super) fn new() -> Self {
        let mut registry = Registry::with_prefix("replyguard");
        let mut register = |name, help| {
            let counters = Counters::default();
            registry.register(name, help, counters.clone());
            counters
        };
        Self {
            checks: register("checks", "Replies judged"),
            violations: register(
                "violations",
                "Replies with a violation of this layer and code",
            ),
            warnings: register("warnings", "Replies with a warning of this layer and code"),
            repairs: register("repairs", "Repair calls that the proxy made"),
            registry,
            guards: Mutex::default(),
        }
    }

    pub(super) fn count(&self, verdict: &GuardrailResult) {
        let guard = &verdict.guard;
        self.increase(guard, |counters| {
            if verdict.passed {
                &counters.passed
            } else {
                &counters.blocked
            }
        });
        for (findings, counters) in [
            (&verdict.violations, &self.violations),
            (&verdict.warnings, &self.warnings),
        ] {
            for (layer, code) in findings
                .iter()
                .map(|found| (found.layer, &found.code))
                .unique()
            {
                counters
                    .get_or_create(&vec![
                        ("guard", guard.to_string()),
                        ("layer", layer.to_string()),
                        ("code", code.clone()),
                    ])
                    .inc();
            }
        }
    }

    /// `guard` is the one that asked for the repair.
    pub(super) fn count_repair(&self, guard: &GuardId) {
        self.increase(guard, |counters| &counters.repairs);
    }

    fn increase(&self, guard: &GuardId, which: impl Fn(&GuardCounters) -> &Counter) {
        let mut guards = self.guards.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = guards
            .iter()
            .find(|known| known.name == guard.name && known.version == guard.version)
        {
            which(known).inc();
            return;
        }
        let label = ("guard", guard.to_string());
        let checks = |result: &str| {
            self.checks
                .get_or_create_owned(&vec![label.clone(), ("result", result.to_owned())])
        };
        let new = GuardCounters {
            name: guard.name.clone(),
            version: guard.version,
            passed: checks("passed"),
            blocked: checks("blocked"),
            repairs: self.repairs.get_or_create_owned(&vec![label.clone()]),
        };
        which(&new).inc();
        guards.push(new);
    }

    pub(super) fn page(&self) -> Result<axum::response::Response, Refusal> {
        let mut text = String::new();
        prometheus_text::encode(&mut text, &self.registry).map_err(Refusal::internal)?;
        Ok((
            [(header::CONTENT_TYPE, prometheus_text::CONTENT_TYPE)],
            text,
        )
            .into_response())
    }
}
