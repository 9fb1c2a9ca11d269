//! Whether B really beats A, case by case.

mod baseline;
mod difference;
mod gate;
mod metrics;
mod notes;
mod observations;
mod report;
mod side;
mod table;

use itertools::Itertools;
use serde::Serialize;
use words::count;

use crate::error::Error;
use crate::stats::Paired;
use crate::summary::{Figures, PassRate};
use difference::{SIGNIFICANCE, p_text};
use notes::notes;
use side::CaseCounts;

pub use baseline::is_baseline;
pub(crate) use baseline::write as write_baseline;
pub use difference::RateDifference;
pub use gate::Limits;
pub use metrics::MetricComparison;
pub use observations::MetricKind;
pub use report::write_markdown;
pub use side::Side;
pub use table::table;

/// One side's own figures, over all of its results.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct SideFigures {
    /// What it was called.
    pub name: String,
    /// Its guard.
    pub guard: Option<guard_core::GuardId>,
    /// Its figures.
    #[serde(flatten)]
    pub figures: Figures,
}

/// One condition of A against the one of that name in B.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct ConditionComparison {
    /// Its name.
    pub condition: String,
    /// The cases that both sides judged under it.
    pub cases: usize,
    /// The difference after repair.
    #[serde(flatten)]
    pub after_repair: RateDifference,
    /// Whether B is worse, with p under 0.05.
    pub regression: bool,
    /// A's pass rate after repair.
    pub a: PassRate,
    /// B's.
    pub b: PassRate,
}

/// What a comparison found.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Comparison {
    /// The cases that both sides judged.
    pub cases: usize,
    /// The difference after repair.
    #[serde(flatten)]
    pub after_repair: RateDifference,
    /// The difference on first replies.
    pub first_reply: RateDifference,
    /// The difference after repair if near misses passed, if there are any.
    pub with_near_misses: Option<RateDifference>,
    /// The score, each field and each check.
    pub metrics: Vec<MetricComparison>,
    /// Each condition alone, if several were paired. The differences above are then means over them.
    pub conditions: Vec<ConditionComparison>,
    /// The cases that B passes more often, under some condition.
    pub fixed: Vec<String>,
    /// The cases that B passes less often, under some condition.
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
    /// Whether B is worse, with p under 0.05: as a whole, under any one condition, or in any of the metrics.
    pub regression: bool,
    /// Whether either side is of a run that is incomplete.
    pub incomplete: bool,
    /// The finding, in a sentence or a few.
    pub conclusion: String,
    /// Side A.
    pub a: SideFigures,
    /// Side B.
    pub b: SideFigures,
}

/// Pairs two sides by case, and their conditions by name.
pub fn compare(a: Side, b: Side) -> Result<Comparison, Error> {
    let pairs = paired_conditions(&a, &b)?;
    let cases = PairedCases::of(&a, &b, &pairs);
    if cases.after_repair.cases() == 0 {
        return Err(Error::Usage(format!(
            "{} and {} have no case with a reply in common that was judged, so there is nothing to compare",
            a.name, b.name
        )));
    }
    let after_repair = RateDifference::of(&cases.after_repair);
    let first_reply = RateDifference::of(&cases.first_reply);
    let mut conditions = Vec::new();
    if pairs.len() > 1 {
        for (&(in_a, _), paired) in pairs.iter().zip(&cases.by_condition) {
            conditions.extend(ConditionComparison::of(&a.conditions[in_a], paired, &a, &b));
        }
    }

    let only_in_a = a.cases.difference(&b.cases).cloned().collect_vec();
    let only_in_b = b.cases.difference(&a.cases).cloned().collect_vec();
    let mut all_notes = Vec::new();
    for (ids, what) in [
        (&only_in_a, "Only in A, and left out"),
        (&only_in_b, "Only in B, and left out"),
        (
            &cases.without_reply,
            "With no judged reply on one side, and left out",
        ),
        (
            &cases.expected_differs,
            "With another expected value or grading in B",
        ),
    ] {
        if !ids.is_empty() {
            all_notes.push(format!(
                "{what}: {} ({}).",
                count(ids.len(), "case"),
                words::listed(ids)
            ));
        }
    }
    all_notes.extend(notes(&a, &b));
    if pairs.len() > 1 {
        let names = words::listed(conditions.iter().map(|paired| &paired.condition));
        all_notes.push(format!(
            "The first two rows average each case over the conditions {names}; each is also tested alone."
        ));
    }
    // Repair can hide a change that the first replies show.
    if first_reply.p_value < SIGNIFICANCE && after_repair.p_value >= SIGNIFICANCE {
        all_notes.push(format!(
            "Before any repair, {}",
            first_reply.conclusion(cases.after_repair.cases())
        ));
    }

    let metrics = metrics::compare_metrics(&a, &b, &pairs);
    let has_near_misses =
        a.figures.grades.near_misses.count + b.figures.grades.near_misses.count > 0;
    let with_near_misses = has_near_misses.then(|| RateDifference::of(&cases.with_near_misses));
    let paired = cases.after_repair.cases();
    let mut sentences = Vec::new();
    for worse in conditions.iter().filter(|paired| paired.regression) {
        sentences.push(format!(
            "Under '{}', {}",
            worse.condition,
            worse.after_repair.conclusion(worse.cases)
        ));
    }
    if sentences.is_empty() {
        sentences.push(after_repair.conclusion(paired));
    }
    if let Some(worse) = worse_metrics(&metrics) {
        // Bad news comes first.
        if after_repair.finding().is_eq() {
            sentences.insert(0, worse + " As for the pass rate:");
        } else {
            sentences.push(worse);
        }
    }
    if let Some(forgiving) = with_near_misses
        .as_ref()
        .filter(|forgiving| forgiving.finding() != after_repair.finding())
    {
        sentences.push(format!(
            "But that rests on near misses, {} in A and {} in B, which are wrong only in form. Forgiving them changes the verdict: {}",
            a.figures.grades.near_misses.count,
            b.figures.grades.near_misses.count,
            forgiving.conclusion(paired)
        ));
    }
    Ok(Comparison {
        cases: paired,
        regression: after_repair.finding().is_lt()
            || conditions.iter().any(|paired| paired.regression)
            || metrics.iter().any(|metric| metric.regression),
        incomplete: a.incompleteness().or(b.incompleteness()).is_some(),
        conclusion: sentences.join(" "),
        after_repair,
        first_reply,
        with_near_misses,
        metrics,
        conditions,
        fixed: cases.fixed,
        broken: cases.broken,
        only_in_a,
        only_in_b,
        without_reply: cases.without_reply,
        expected_differs: cases.expected_differs,
        notes: all_notes,
        a: SideFigures {
            name: a.name,
            guard: a.run.guard,
            figures: a.figures,
        },
        b: SideFigures {
            name: b.name,
            guard: b.run.guard,
            figures: b.figures,
        },
    })
}

/// A field can fall on cases that failed already, and leave the pass rate as it was.
fn worse_metrics(metrics: &[MetricComparison]) -> Option<String> {
    const NAMED: usize = 3;
    let mut worse = metrics
        .iter()
        .filter(|metric| metric.regression)
        .collect_vec();
    worse.sort_by(|one, other| one.change.difference.total_cmp(&other.change.difference));
    let describe = |metric: &&MetricComparison| {
        format!(
            "{} ({:+.1} points, adjusted {})",
            metric.label(),
            100.0 * metric.change.difference,
            p_text(metric.adjusted_p_value)
        )
    };
    let mut named = worse.iter().take(NAMED).map(describe).join(", ");
    if worse.len() > NAMED {
        named += &format!(" and {} more", worse.len() - NAMED);
    }
    (!worse.is_empty()).then(|| format!("B is worse in {named}."))
}

/// The positions of the conditions to hold against each other. Two lone ones pair whatever their names.
fn paired_conditions(a: &Side, b: &Side) -> Result<Vec<(usize, usize)>, Error> {
    let Some(many) = [a, b].into_iter().find(|side| side.conditions.len() > 1) else {
        return Ok(if a.conditions.is_empty() || b.conditions.is_empty() {
            Vec::new()
        } else {
            vec![(0, 0)]
        });
    };
    let in_both = |(in_a, name)| Some((in_a, b.conditions.binary_search(name).ok()?));
    let pairs = a
        .conditions
        .iter()
        .enumerate()
        .filter_map(in_both)
        .collect_vec();
    if pairs.is_empty() || a.is_narrowed || b.is_narrowed {
        return Err(Error::Usage(format!(
            "{0} has the conditions {1}; choose one, as in {0}:{2}",
            many.name,
            words::listed(&many.conditions),
            many.conditions[0]
        )));
    }
    Ok(pairs)
}

/// What the cases that both sides have show.
#[derive(Default)]
struct PairedCases {
    after_repair: Paired,
    first_reply: Paired,
    with_near_misses: Paired,
    /// After repair, for each pair of conditions.
    by_condition: Vec<Paired>,
    fixed: Vec<String>,
    broken: Vec<String>,
    without_reply: Vec<String>,
    expected_differs: Vec<String>,
}

impl PairedCases {
    fn of(a: &Side, b: &Side, conditions: &[(usize, usize)]) -> Self {
        let mut all = Self {
            by_condition: vec![Paired::default(); conditions.len()],
            ..Self::default()
        };
        for (in_a, id) in a.cases.iter().enumerate() {
            if let Some(in_b) = b.cases.get_index_of(id) {
                all.add(
                    id,
                    conditions
                        .iter()
                        .map(|&(of_a, of_b)| (a.counts(in_a, of_a), b.counts(in_b, of_b))),
                );
            }
        }
        all
    }

    /// `counts` are A's and B's, for each pair of conditions.
    fn add(&mut self, id: &str, counts: impl Iterator<Item = (CaseCounts, CaseCounts)>) {
        let share = |passed: u32, of: CaseCounts| f64::from(passed) / f64::from(of.judged);
        let mut judged_conditions = 0.0;
        let mut gain = 0.0;
        let mut first_gain = 0.0;
        let mut forgiving_gain = 0.0;
        let mut is_fixed = false;
        let mut is_broken = false;
        let mut expected_differs = false;
        for ((a, b), paired) in counts.zip(&mut self.by_condition) {
            if a.judged == 0 || b.judged == 0 {
                continue;
            }
            let before = share(a.passed, a);
            let after = share(b.passed, b);
            paired.add_case(before, after);
            judged_conditions += 1.0;
            gain += after - before;
            first_gain += share(b.first_passed, b) - share(a.first_passed, a);
            forgiving_gain +=
                share(b.passed + b.near_misses, b) - share(a.passed + a.near_misses, a);
            is_fixed |= after > before;
            is_broken |= after < before;
            expected_differs |= a.expectation != b.expectation;
        }
        if judged_conditions == 0.0 {
            return self.without_reply.push(id.to_owned());
        }
        self.after_repair.add_case(0.0, gain / judged_conditions);
        self.first_reply
            .add_case(0.0, first_gain / judged_conditions);
        self.with_near_misses
            .add_case(0.0, forgiving_gain / judged_conditions);
        for (list, belongs) in [
            (&mut self.fixed, is_fixed),
            (&mut self.broken, is_broken),
            (&mut self.expected_differs, expected_differs),
        ] {
            if belongs {
                list.push(id.to_owned());
            }
        }
    }
}

impl ConditionComparison {
    fn of(condition: &str, paired: &Paired, a: &Side, b: &Side) -> Option<Self> {
        let rate = |side: &Side| side.run.conditions.get(condition).copied();
        let after_repair = RateDifference::of(paired);
        Some(Self {
            condition: condition.to_owned(),
            cases: paired.cases(),
            regression: after_repair.finding().is_lt(),
            after_repair,
            a: rate(a)?,
            b: rate(b)?,
        })
    }
}
