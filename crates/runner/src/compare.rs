//! Whether B really beats A, case by case.

use std::collections::BTreeSet;
use std::path::Path;

use guard_core::words::{self, count};
use indexmap::IndexMap;
use itertools::Itertools;
use serde::Serialize;

use crate::import::{ImportOptions, import};
use crate::stats::Paired;
use crate::summary::{Figures, Status, Summary, Tally};
use crate::{Error, Row, Run, Store};

const SIGNIFICANCE: f64 = 0.05;
/// While the interval reaches beyond this many points either way, "no difference" would say more than is known.
const SMALL_DIFFERENCE: f64 = 0.1;

/// One side of a comparison, read and counted.
#[derive(Debug)]
pub struct Side {
    name: String,
    summary: Summary,
    conditions: Vec<String>,
    figures: Figures,
    cases: IndexMap<String, CaseCounts>,
}

#[derive(Debug, Clone, Copy, Default)]
struct CaseCounts {
    passed: u32,
    first_passed: u32,
    judged: u32,
    expectation: u32,
}

impl Side {
    /// Reads `RUN`, `RUN:CONDITION`, or an exported file with or without `:CONDITION`.
    pub fn named(store: &Path, name: &str) -> Result<Self, Error> {
        let cuts = name.match_indices(':').map(|(at, _)| (&name[..at], Some(&name[at + 1..])));
        let is_file = |(file, _): &(&str, _)| matches!(&*guard_core::files::extension(file), "json" | "jsonl");
        let Some((file, condition)) = [(name, None)].into_iter().chain(cuts).find(is_file) else {
            return Self::stored(&Store::read_only(store)?, name);
        };
        let mut store = Store::in_memory()?;
        let imported = import(&mut store, Path::new(file), ImportOptions::default(), |_| ())?;
        match imported.faults.into_iter().next() {
            Some(fault) => Err(fault.into()),
            None => Self::of(&store, &imported.run, condition, file),
        }
    }

    /// Reads `RUN` or `RUN:CONDITION`. It never opens a file.
    pub fn stored(store: &Store, name: &str) -> Result<Self, Error> {
        let (run, condition) = name.split_once(':').map_or((name, None), |(run, condition)| (run, Some(condition)));
        let run = store.find(run)?;
        Self::of(store, &run, condition, &run.id)
    }

    fn of(store: &Store, run: &Run, condition: Option<&str>, name: &str) -> Result<Self, Error> {
        let summary = Summary::of(store, run)?;
        let known = summary.conditions.iter().map(|figures| figures.condition.as_str());
        if let Some(unknown) = condition.filter(|wanted| !known.clone().contains(wanted)) {
            return Err(Error::NotFound(format!("{name}: {}", words::unknown("condition", unknown, known))));
        }
        let conditions = known
            .filter(|name| condition.is_none_or(|wanted| wanted == *name))
            .map(str::to_owned)
            .sorted()
            .collect_vec();
        // The summary has each condition's figures; only several together must be counted.
        let own = summary.conditions.iter().find(|figures| conditions == [figures.condition.as_str()]).cloned();
        let mut tally = Tally::default();
        let mut cases = IndexMap::<String, CaseCounts>::with_capacity(store.case_count(run)? as usize);
        store.scan(run, |Row { place, outcome, .. }| {
            if condition.is_none_or(|wanted| wanted == place.condition) {
                if own.is_none() {
                    tally.add(place.position, &outcome);
                }
                let (passed, first_passed, judged) =
                    (outcome.passed_under_this_guard(), outcome.first_failure.is_none(), outcome.has_reply());
                let counts = cases.entry(outcome.case_id).or_default();
                counts.passed += u32::from(passed);
                counts.first_passed += u32::from(first_passed);
                counts.judged += u32::from(judged);
                counts.expectation = outcome.expectation;
            }
        })?;
        let name = condition.map_or_else(|| name.to_owned(), |condition| format!("{name}:{condition}"));
        Ok(Self {
            name,
            figures: own.unwrap_or_else(|| tally.finish(conditions.join(" + "))),
            summary,
            conditions,
            cases,
        })
    }
}

/// B minus A over the cases that both judged, as shares of 1.
#[derive(Debug, Clone, Serialize)]
pub struct Difference {
    /// The mean over the cases.
    pub difference: f64,
    /// Its 95% interval.
    pub interval: [f64; 2],
    /// The paired test's two-sided p-value.
    pub p_value: f64,
}

/// One side's own figures, over all of its results.
#[derive(Debug, Clone, Serialize)]
pub struct SideFigures {
    /// What it was called.
    pub name: String,
    /// Its guard.
    pub guard: Option<guard_core::GuardId>,
    /// Its figures.
    #[serde(flatten)]
    pub figures: Figures,
}

/// What a comparison found.
#[derive(Debug, Clone, Serialize)]
pub struct Comparison {
    /// The cases that both sides judged.
    pub cases: usize,
    /// The difference after repair.
    #[serde(flatten)]
    pub after_repair: Difference,
    /// The difference on first replies.
    pub first_reply: Difference,
    /// The cases that B passes more often.
    pub fixed: Vec<String>,
    /// The cases that B passes less often.
    pub broken: Vec<String>,
    /// The cases that only A has.
    pub only_in_a: Vec<String>,
    /// The cases that only B has.
    pub only_in_b: Vec<String>,
    /// The cases that got no reply on one side or both.
    pub without_reply: Vec<String>,
    /// The paired cases whose expected answer or grading differs.
    pub expected_differs: Vec<String>,
    /// What makes the two sides less than alike.
    pub notes: Vec<String>,
    /// Whether B is worse, with p under 0.05.
    pub regression: bool,
    /// The finding in one sentence.
    pub conclusion: String,
    /// Side A.
    pub a: SideFigures,
    /// Side B.
    pub b: SideFigures,
}

/// Pairs two sides by case.
pub fn compare(a: Side, b: Side) -> Result<Comparison, Error> {
    if let Some(many) = [&a, &b].into_iter().find(|side| side.conditions.len() > 1 && a.conditions != b.conditions) {
        return Err(Error::Usage(format!(
            "{0} has the conditions {1}; choose one, as in {0}:{2}",
            many.name,
            words::listed(&many.conditions),
            many.conditions[0]
        )));
    }
    let only_in =
        |one: &Side, other: &Side| one.cases.keys().filter(|id| !other.cases.contains_key(*id)).cloned().collect_vec();
    let (mut after_repair, mut first_reply) = (Paired::default(), Paired::default());
    let [mut fixed, mut broken, mut without_reply, mut expected_differs] = [const { Vec::new() }; 4];
    for (id, before, after) in a.cases.iter().filter_map(|(id, before)| Some((id, before, b.cases.get(id)?))) {
        if before.judged == 0 || after.judged == 0 {
            without_reply.push(id.clone());
            continue;
        }
        let share = |passed: u32, counts: &CaseCounts| f64::from(passed) / f64::from(counts.judged);
        let (share_a, share_b) = (share(before.passed, before), share(after.passed, after));
        after_repair.add_case(share_a, share_b);
        first_reply.add_case(share(before.first_passed, before), share(after.first_passed, after));
        fixed.extend((share_b > share_a).then(|| id.clone()));
        broken.extend((share_b < share_a).then(|| id.clone()));
        expected_differs.extend((before.expectation != after.expectation).then(|| id.clone()));
    }
    if after_repair.cases() == 0 {
        return Err(Error::Usage(format!(
            "{} and {} have no case with a reply in common, so there is nothing to compare",
            a.name, b.name
        )));
    }
    let difference = |paired: &Paired| Difference {
        difference: paired.difference(),
        interval: paired.interval(),
        p_value: paired.p_value(),
    };
    let (cases, after_repair, (only_in_a, only_in_b)) =
        (after_repair.cases(), difference(&after_repair), (only_in(&a, &b), only_in(&b, &a)));
    let lists = [
        (&only_in_a, "Only in A, and left out"),
        (&only_in_b, "Only in B, and left out"),
        (&without_reply, "With no reply on one side, and left out"),
        (&expected_differs, "With another expected value or grading in B"),
    ];
    let listed = lists
        .into_iter()
        .filter(|(ids, _)| !ids.is_empty())
        .map(|(ids, what)| format!("{what}: {} ({}).", count(ids.len(), "case"), words::listed(ids)));
    let first_reply = difference(&first_reply);
    // Repair can hide a change that the first replies show.
    let hidden = (first_reply.p_value < SIGNIFICANCE && after_repair.p_value >= SIGNIFICANCE)
        .then(|| format!("Before any repair, {}", conclusion(cases, &first_reply)));
    let figures = |side: &Side| SideFigures {
        name: side.name.clone(),
        guard: side.summary.guard.clone(),
        figures: side.figures.clone(),
    };
    Ok(Comparison {
        notes: listed.chain(notes(&a, &b)).chain(hidden).collect(),
        regression: after_repair.p_value < SIGNIFICANCE && after_repair.difference < 0.0,
        conclusion: conclusion(cases, &after_repair),
        first_reply,
        a: figures(&a),
        b: figures(&b),
        cases,
        after_repair,
        fixed,
        broken,
        only_in_a,
        only_in_b,
        without_reply,
        expected_differs,
    })
}

fn notes(a: &Side, b: &Side) -> Vec<String> {
    let mut notes = Vec::new();
    let guard = |side: &Side| {
        side.summary
            .guard
            .as_ref()
            .map_or_else(|| "no guard".to_owned(), |guard| format!("{guard} ({})", guard.fingerprint))
    };
    if a.summary.guard != b.summary.guard {
        notes.push(format!(
            "The guards differ: A has {}, B has {}. Revalidate one side to compare the replies alone.",
            guard(a),
            guard(b)
        ));
    }
    for (letter, side) in [("A", a), ("B", b)] {
        let (errors, inherited) =
            (side.figures.no_reply + side.figures.repair_failed, side.figures.passed_by_inherited_repair);
        notes.extend((errors > 0).then(|| {
            format!("{letter} has {}; a result with no reply is left out.", count(errors, "execution error"))
        }));
        notes.extend(
            (side.summary.missing > 0 || side.summary.status == Status::Running)
                .then(|| format!("{letter} is not finished.")),
        );
        notes.extend((inherited > 0).then(|| {
            format!(
                "{letter} owes {} to repairs that another guard asked for; they count as failed.",
                count(inherited, "passed result")
            )
        }));
    }
    notes.extend((a.conditions.len() > 1).then(|| {
        format!(
            "Each case is averaged over the conditions {}; compare RUN:CONDITION for one.",
            words::listed(&a.conditions)
        )
    }));
    notes
}

fn conclusion(cases: usize, found: &Difference) -> String {
    let Difference { difference, interval: [low, high], p_value } = *found;
    let (size, cases) = (format!("{:.1} points", 100.0 * difference.abs()), count(cases, "case"));
    if p_value < SIGNIFICANCE {
        format!(
            "B is {} than A, by {size} on {cases} ({}).",
            if difference > 0.0 { "better" } else { "worse" },
            found.p_text()
        )
    } else if high.max(-low) > SMALL_DIFFERENCE {
        format!(
            "There are too few cases to tell: on {cases}, B may be anywhere from {} points against A.",
            found.range_text()
        )
    } else {
        format!("No difference shows on {cases}: B is likely within {} points of A.", found.range_text())
    }
}

impl Difference {
    /// `+12.5`, in percentage points.
    pub fn points_text(&self) -> String {
        format!("{:+.1}", 100.0 * self.difference)
    }

    /// `-3.0 to +28.1`.
    pub fn range_text(&self) -> String {
        format!("{:+.1} to {:+.1}", 100.0 * self.interval[0], 100.0 * self.interval[1])
    }

    /// `p = 0.031`.
    pub fn p_text(&self) -> String {
        if self.p_value < 0.001 { "p < 0.001".to_owned() } else { format!("p = {:.3}", self.p_value) }
    }
}

impl Comparison {
    /// The two sides beside each other, in words: a label, A, B, and the change.
    pub fn table(&self) -> Vec<[String; 4]> {
        let (a, b) = (&self.a.figures, &self.b.figures);
        let rate = |label: &str, a: crate::summary::PassRate, b: crate::summary::PassRate, paired: &Difference| {
            let [a, b] = [a, b].map(|rate| format!("{} = {} ({})", rate.fraction(), rate.percent(), rate.range()));
            [
                label.to_owned(),
                a,
                b,
                format!("{} points ({}), {}", paired.points_text(), paired.range_text(), paired.p_text()),
            ]
        };
        let measure = |label: &str, of: &dyn Fn(&Figures) -> Option<f64>, text: fn(f64) -> String| {
            let change =
                of(a).zip(of(b)).map(|(a, b)| format!("{}{}", if b < a { "-" } else { "+" }, text((b - a).abs())));
            let [a, b] = [a, b].map(|side| of(side).map_or_else(|| "unknown".to_owned(), text));
            [label.to_owned(), a, b, change.unwrap_or_default()]
        };
        let whole = |number: f64| crate::summary::wording::grouped(number.round() as u64);
        let mut rows = vec![
            rate("passed on the first reply", a.first_reply, b.first_reply, &self.first_reply),
            rate("passed after repair", a.after_repair, b.after_repair, &self.after_repair),
        ];
        let kinds: BTreeSet<_> = a.failure_types.keys().chain(b.failure_types.keys()).collect();
        rows.extend(kinds.into_iter().map(|kind| {
            measure(&kind.to_string(), &|side| Some(side.failure_types.get(kind).copied().unwrap_or(0) as f64), whole)
        }));
        rows.extend([
            measure("repair calls", &|side| Some(side.repair_spend.calls as f64), whole),
            measure("tokens", &|side| side.spend.tokens().map(|tokens| tokens as f64), whole),
            measure("cost", &|side| side.cost, crate::summary::wording::dollars),
            measure("median latency, ms", &|side| side.latency_ms.map(|latency| latency.median as f64), whole),
            measure("p95 latency, ms", &|side| side.latency_ms.map(|latency| latency.p95 as f64), whole),
        ]);
        rows
    }
}
