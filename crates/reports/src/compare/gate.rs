//! What a comparison must show for a change to be let through.

use words::count;

use super::Comparison;

/// Limits on how much worse B may be. Each that is given must hold.
#[derive(Debug, Clone, Copy, Default)]
pub struct Limits {
    /// Whether a difference that the tests show fails it.
    pub no_regression: bool,
    /// How many points the pass rate after repair may fall under any condition, by chance or not.
    pub max_drop: Option<f64>,
    /// How many cases may pass less often.
    pub max_broken: Option<usize>,
}

impl Comparison {
    /// Why it says too little of B for a gate, if most of A's cases are not in B at all.
    pub fn lack_of_cases(&self) -> Option<String> {
        let lacking = self.only_in_a.len();
        let all = lacking + self.cases + self.without_reply.len();
        (2 * lacking > all).then(|| format!("B lacks {lacking} of A's {all} cases"))
    }
}

impl Limits {
    /// Whether any is given.
    pub fn are_set(&self) -> bool {
        self.no_regression || self.max_drop.is_some() || self.max_broken.is_some()
    }

    /// Each limit that a comparison breaks, in words.
    pub fn breaches(&self, comparison: &Comparison) -> Vec<String> {
        let mut breaches = Vec::new();
        if self.no_regression && comparison.regression {
            breaches.push("B is worse, with p under 0.05".to_owned());
        }
        let by_condition = comparison
            .conditions
            .iter()
            .map(|paired| paired.after_repair.difference);
        let drop = -100.0 * by_condition.fold(comparison.after_repair.difference, f64::min);
        // A drop of exactly the limit must not break it by rounding.
        if let Some(most) = self.max_drop.filter(|most| drop > most + 1e-9) {
            breaches.push(format!(
                "the pass rate fell by {drop:.1} points, and --max-drop is {most}"
            ));
        }
        if let Some(most) = self
            .max_broken
            .filter(|most| comparison.broken.len() > *most)
        {
            breaches.push(format!(
                "{} broke, and --max-broken is {most}",
                count(comparison.broken.len(), "case")
            ));
        }
        breaches
    }
}
