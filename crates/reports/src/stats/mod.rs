//! Intervals and tests. The case is the unit throughout, since repeats of one case are not independent.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use statrs::distribution::{Binomial, ContinuousCDF, DiscreteCDF, Normal, StudentsT};

/// The normal quantile for a 95% interval.
const Z: f64 = 1.959_963_984_540_054;
/// Up to this many table cells the paired test is exact. Beyond it there are so many cases that the normal curve is as good.
const EXACT_TEST_CELLS: u64 = 20_000_000;

/// A pass rate, added up case by case.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Rate {
    /// Results that passed.
    pub passed: u64,
    /// Results that were judged.
    pub judged: u64,
    cases: u64,
    /// Over the cases: passed², passed × judged, and judged².
    products: [f64; 3],
}

impl Rate {
    /// Adds one case, of whose `judged` repeats `passed` passed.
    pub(crate) fn add_case(&mut self, passed: u64, judged: u64) {
        self.passed += passed;
        self.judged += judged;
        self.cases += u64::from(judged > 0);
        let passed = passed as f64;
        let judged = judged as f64;
        for (sum, product) in
            self.products
                .iter_mut()
                .zip([passed * passed, passed * judged, judged * judged])
        {
            *sum += product;
        }
    }

    /// The share that passed, if anything was judged.
    pub(crate) fn share(&self) -> Option<f64> {
        (self.judged > 0).then(|| self.passed as f64 / self.judged as f64)
    }

    /// Wilson's 95% interval, on the number of independent results that the repeats are worth.
    pub(crate) fn interval(&self) -> Option<[f64; 2]> {
        let share = self.share()?;
        let size = self.effective_size();
        let centre = (share + Z * Z / (2.0 * size)) / (1.0 + Z * Z / size);
        let margin = Z * (share * (1.0 - share) / size + Z * Z / (4.0 * size * size)).sqrt()
            / (1.0 + Z * Z / size);
        Some([
            (centre - margin).clamp(0.0, share),
            (centre + margin).clamp(share, 1.0),
        ])
    }

    /// From the spread between cases, with Korn and Graubard's allowance for estimating that spread from few of them.
    /// It is never less than if each case's repeats all agreed, which is also assumed when the data cannot tell.
    fn effective_size(&self) -> f64 {
        let cases = self.cases as f64;
        let judged = self.judged as f64;
        let share = self.share().unwrap_or(0.0);
        let [passed_squared, mixed, judged_squared] = self.products;
        let least = judged * judged / judged_squared;
        let Ok(student) = StudentsT::new(0.0, 1.0, cases - 1.0) else {
            return least;
        };
        if self.judged == self.cases || self.passed == 0 || self.passed == self.judged {
            return least;
        }
        let spread =
            (passed_squared - 2.0 * share * mixed + share * share * judged_squared).max(0.0);
        // A small sample often lacks the rare case that always fails, or always passes, so one of each is added.
        let unseen = judged_squared / cases * (share * share + (1.0 - share) * (1.0 - share));
        let variance = cases / (cases - 1.0) * (spread + unseen) / (judged * judged);
        ((share * (1.0 - share) / variance).min(judged) * (Z / student.inverse_cdf(0.975)).powi(2))
            .max(least)
    }
}

/// Each case's pass rate under B minus its rate under A.
#[derive(Debug, Clone, Default)]
pub(crate) struct Paired {
    differences: Vec<f64>,
}

impl Paired {
    /// Adds one case.
    pub(crate) fn add_case(&mut self, share_a: f64, share_b: f64) {
        self.differences.push(share_b - share_a);
    }

    /// How many cases there are.
    pub(crate) fn cases(&self) -> usize {
        self.differences.len()
    }

    /// The mean difference.
    pub(crate) fn difference(&self) -> f64 {
        self.differences.iter().fold(0.0, |sum, one| sum + one) / self.cases().max(1) as f64
    }

    /// Bonett and Price's 95% interval: one fixed and one broken case are added, so that it does not collapse when no
    /// case differs.
    pub(crate) fn interval(&self) -> [f64; 2] {
        let size = self.cases() as f64 + 2.0;
        let mean = self.differences.iter().sum::<f64>() / size;
        let mean_square = (self.differences.iter().map(|one| one * one).sum::<f64>() + 2.0) / size;
        let margin = Z * ((mean_square - mean * mean) / size).sqrt();
        [
            (mean - margin).clamp(-1.0, self.difference()),
            (mean + margin).clamp(self.difference(), 1.0),
        ]
    }

    /// The two-sided sign-flip test: if A and B are alike, each difference could as well have the other sign.
    /// With one repeat it is McNemar's exact test.
    pub(crate) fn p_value(&self) -> f64 {
        // Whole steps: 2520 is divided by every number of repeats up to ten.
        let steps: Vec<i64> = self
            .differences
            .iter()
            .map(|one| (one * 2520.0).round() as i64)
            .filter(|steps| *steps != 0)
            .collect();
        let unit = steps
            .iter()
            .fold(0, |unit, steps| {
                greatest_common_divisor(unit, steps.unsigned_abs())
            })
            .max(1);
        let mut sizes = BTreeMap::<u64, u64>::new();
        for steps in steps.iter() {
            *sizes.entry(steps.unsigned_abs() / unit).or_default() += 1;
        }
        let total: u64 = sizes.iter().map(|(size, count)| size * count).sum();
        let lesser_side = (total - steps.iter().sum::<i64>().unsigned_abs() / unit) / 2;
        let tail = if sizes.len() <= 1 {
            Binomial::new(0.5, total).map_or(1.0, |coin| coin.cdf(lesser_side))
        } else if lesser_side * steps.len() as u64 <= EXACT_TEST_CELLS {
            exact_tail(&sizes, lesser_side as usize)
        } else {
            let deviation = sizes
                .iter()
                .map(|(size, count)| (size * size * count) as f64)
                .sum::<f64>()
                .sqrt()
                / 2.0;
            Normal::standard().cdf((lesser_side as f64 + 0.5 - total as f64 / 2.0) / deviation)
        };
        (2.0 * tail).min(1.0)
    }
}

/// Holm's adjusted p-values, in the same order. If nothing differs, the chance that any is under a level is that level at most.
pub(crate) fn holm(p_values: &[f64]) -> Vec<f64> {
    let mut order: Vec<_> = (0..p_values.len()).collect();
    order.sort_by(|one, other| p_values[*one].total_cmp(&p_values[*other]));
    let mut adjusted = vec![1.0; p_values.len()];
    let mut highest = 0.0_f64;
    for (rank, position) in order.into_iter().enumerate() {
        highest = highest.max(p_values[position] * (p_values.len() - rank) as f64);
        adjusted[position] = highest.min(1.0);
    }
    adjusted
}

/// The chance that the sizes which a fair coin picks add up to `most` or less.
fn exact_tail(sizes: &BTreeMap<u64, u64>, most: usize) -> f64 {
    let mut chance = vec![0.0; most + 1];
    chance[0] = 1.0;
    for size in sizes
        .iter()
        .flat_map(|(size, count)| std::iter::repeat_n(*size as usize, *count as usize))
    {
        for sum in (0..=most).rev() {
            chance[sum] =
                (chance[sum] + sum.checked_sub(size).map_or(0.0, |before| chance[before])) / 2.0;
        }
    }
    chance.iter().sum()
}

fn greatest_common_divisor(one: u64, other: u64) -> u64 {
    if other == 0 {
        one
    } else {
        greatest_common_divisor(other, one % other)
    }
}

#[cfg(test)]
mod tests;
