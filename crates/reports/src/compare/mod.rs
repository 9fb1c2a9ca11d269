//! Whether B really beats A, case by case.

mod side;
mod table;

use itertools::Itertools;
use serde::Serialize;
use words::count;

use crate::error::Error;
use crate::stats::Paired;
use crate::summary::{Figures, PassRate, Status};
use side::CaseCounts;

pub use side::Side;
pub use table::table;

const SIGNIFICANCE: f64 = 0.05;
/// While the interval reaches beyond this many points either way, "no difference" would say more than is known.
const SMALL_DIFFERENCE: f64 = 0.1;

/// B minus A over the cases that both judged, as shares of 1.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct RateDifference {
    /// The mean over the cases.
    pub difference: f64,
    /// Its 95% interval.
    pub interval: [f64; 2],
    /// The paired test's two-sided p-value.
    pub p_value: f64,
}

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
    /// Whether B is worse, with p under 0.05: as a whole, or under any one condition.
    pub regression: bool,
    /// Whether either side is of a run that is incomplete.
    pub incomplete: bool,
    /// The finding in one sentence.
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
            "With no reply on one side, and left out",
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
            conclusion(cases.after_repair.cases(), &first_reply)
        ));
    }

    let worse = conditions
        .iter()
        .filter(|paired| paired.regression)
        .collect_vec();
    let under = |paired: &&ConditionComparison| {
        format!(
            "Under '{}', {}",
            paired.condition,
            conclusion(paired.cases, &paired.after_repair)
        )
    };
    Ok(Comparison {
        cases: cases.after_repair.cases(),
        regression: after_repair.is_regression() || !worse.is_empty(),
        incomplete: a.incompleteness().or(b.incompleteness()).is_some(),
        conclusion: if worse.is_empty() {
            conclusion(cases.after_repair.cases(), &after_repair)
        } else {
            worse.iter().map(under).join(" ")
        },
        after_repair,
        first_reply,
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
            guard: a.summary.guard,
            figures: a.figures,
        },
        b: SideFigures {
            name: b.name,
            guard: b.summary.guard,
            figures: b.figures,
        },
    })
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
        let rate = |side: &Side| {
            Some(
                side.summary
                    .conditions
                    .iter()
                    .find(|figures| figures.condition == condition)?
                    .after_repair,
            )
        };
        let after_repair = RateDifference::of(paired);
        Some(Self {
            condition: condition.to_owned(),
            cases: paired.cases(),
            regression: after_repair.is_regression(),
            after_repair,
            a: rate(a)?,
            b: rate(b)?,
        })
    }
}

fn notes(a: &Side, b: &Side) -> Vec<String> {
    let mut notes = Vec::new();
    let guard = |side: &Side| {
        side.summary.guard.as_ref().map_or_else(
            || "no guard".to_owned(),
            |guard| format!("{guard} ({})", guard.fingerprint),
        )
    };
    if guard(a) != guard(b) {
        notes.push(format!(
            "The guards differ: A has {}, B has {}. Revalidate one side to compare the replies alone.",
            guard(a),
            guard(b)
        ));
    }
    if a.summary.engines != b.summary.engines || a.summary.engines.len() > 1 {
        notes.push(format!(
        "The engines differ: revision {} judged A, and {} judged B, so one guard may have given one reply two verdicts. \
         Revalidate the older side to compare the replies alone.",
        a.summary.engines.iter().join(" and "),
        b.summary.engines.iter().join(" and ")
    ));
    }
    for (letter, side, other) in [("A", a, b), ("B", b, a)] {
        let errors = side.figures.no_reply + side.figures.repair_failed;
        if errors > 0 {
            notes.push(format!(
                "{letter} has {}; a result with no reply is left out.",
                count(errors, "execution error")
            ));
        }
        if side.summary.is_partial() || side.summary.status == Status::Running {
            notes.push(format!("{letter} is not finished."));
        }
        if side.figures.unchecked > 0 {
            notes.push(format!(
                "{letter} has {} that nothing judged; they are left out.",
                count(side.figures.unchecked, "reply")
            ));
        }
        let inherited = side.figures.passed_by_inherited_repair;
        if inherited > 0 {
            let results = count(inherited, "passed result");
            notes.push(format!(
                "{letter} owes {results} to repairs that another guard asked for; they count as failed."
            ));
        }
        let unpaired = side
            .conditions
            .iter()
            .filter(|name| !other.conditions.contains(name))
            .collect_vec();
        if side.conditions.len() > 1 && !unpaired.is_empty() {
            notes.push(format!(
                "Conditions only in {letter}, and left out of the differences: {}.",
                words::listed(unpaired)
            ));
        }
    }
    notes
}

fn conclusion(cases: usize, found: &RateDifference) -> String {
    let RateDifference {
        difference,
        interval: [low, high],
        p_value,
    } = *found;
    let size = format!("{:.1} points", 100.0 * difference.abs());
    let cases = count(cases, "case");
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
        format!(
            "No difference shows on {cases}: B is likely within {} points of A.",
            found.range_text()
        )
    }
}

impl RateDifference {
    fn of(paired: &Paired) -> Self {
        Self {
            difference: paired.difference(),
            interval: paired.interval(),
            p_value: paired.p_value(),
        }
    }

    fn is_regression(&self) -> bool {
        self.p_value < SIGNIFICANCE && self.difference < 0.0
    }
    /// `+12.5`, in percentage points.
    pub(crate) fn points_text(&self) -> String {
        format!("{:+.1}", 100.0 * self.difference)
    }

    /// `-3.0 to +28.1`.
    pub(crate) fn range_text(&self) -> String {
        format!(
            "{:+.1} to {:+.1}",
            100.0 * self.interval[0],
            100.0 * self.interval[1]
        )
    }

    /// `p = 0.031`.
    pub(crate) fn p_text(&self) -> String {
        if self.p_value < 0.001 {
            "p < 0.001".to_owned()
        } else {
            format!("p = {:.3}", self.p_value)
        }
    }
}
