//! Figures in words, the same in the terminal and on a page. What is unknown is never written as zero.

use words::count;

use crate::summary::{Figures, Latency, PassRate};
use crate::{Outcome, Spend};

/// A share as a percentage that never rounds to 0% or 100% unless it is that.
pub fn percent(share: f64) -> String {
    match 100.0 * share {
        almost_all if share < 1.0 && almost_all > 99.9 => ">99.9%".to_owned(),
        almost_none if share > 0.0 && almost_none < 0.1 => "<0.1%".to_owned(),
        percent => format!("{}%", format!("{percent:.1}").trim_end_matches(".0")),
    }
}

/// `1,234,567`.
pub fn grouped(number: u64) -> String {
    if number < 1000 {
        number.to_string()
    } else {
        format!("{},{:03}", grouped(number / 1000), number % 1000)
    }
}

impl PassRate {
    /// `3/4`.
    pub fn fraction(&self) -> String {
        format!("{}/{}", grouped(self.passed), grouped(self.judged))
    }

    /// `75%`.
    pub fn percent(&self) -> String {
        self.rate.map_or_else(|| "–".to_owned(), percent)
    }

    /// `30.1% to 95.4%`.
    pub fn range(&self) -> String {
        self.interval.map_or_else(
            || "unknown".to_owned(),
            |[low, high]| format!("{} to {}", percent(low), percent(high)),
        )
    }
}

impl Figures {
    /// What `field_accuracy` leaves out, if anything.
    pub fn field_accuracy_remark(&self) -> Option<String> {
        let left_out = self.not_in_field_accuracy;
        (left_out > 0 && !self.field_accuracy.is_empty()).then(|| {
            format!(
                "leaves out {} with no graded fields",
                count(left_out, "reply")
            )
        })
    }
}

impl Spend {
    /// `1,200 in, 340 out`.
    pub fn tokens_text(&self) -> String {
        let counted = format!(
            "{} in, {} out",
            grouped(self.input_tokens),
            grouped(self.output_tokens)
        );
        let text = match (self.tokens(), self.uncounted) {
            (None, _) => "unknown".to_owned(),
            (_, 0) => counted,
            (_, uncounted) => format!("{counted}, and {} not counted", count(uncounted, "reply")),
        };
        self.with_cache_hits(text)
    }

    /// `$0.0123`.
    pub fn cost_text(&self) -> String {
        self.with_cache_hits(match self.cost() {
            Some(known) => dollars(known),
            None if self.known_cost > 0.0 => format!("at least {}", dollars(self.known_cost)),
            None => "unknown".to_owned(),
        })
    }

    /// An amount, and what it leaves out. A cache hit was paid for in another run, and is no saving of this one's.
    pub(crate) fn with_cache_hits(&self, amount: String) -> String {
        match self.cache_hits {
            0 => amount,
            hits => format!("{amount}, without {}", count(hits, "cache hit")),
        }
    }
}

/// US dollars, with enough decimals that a small sum does not read as nothing.
pub fn dollars(sum: f64) -> String {
    let decimals = if sum == 0.0 {
        2
    } else {
        (2.0 - sum.abs().log10().floor()).clamp(2.0, 9.0) as usize
    };
    format!("${sum:.decimals$}")
}

impl std::fmt::Display for Latency {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            out,
            "median {} ms, p95 {} ms",
            grouped(self.median),
            grouped(self.p95)
        )
    }
}

impl Outcome {
    /// One word for a list: `passed`, `repaired`, `wrong`, `blocked`, `refused`, `error` or `unchecked`.
    pub fn word(&self) -> &'static str {
        use guard_core::FailureType::*;
        match self.failure.as_ref().map(|failure| failure.failure_type) {
            None if self.unchecked => "unchecked",
            None if self.first_failure.is_some() => "repaired",
            None => "passed",
            Some(FormatError | RuleError) => "blocked",
            Some(ValueError) => "wrong",
            Some(Refusal) => "refused",
            Some(ExecutionError) => "error",
        }
    }

    /// Why it fails, or else why its first reply did.
    pub fn reason(&self) -> Option<&crate::Failure> {
        self.failure.as_ref().or(self.first_failure.as_ref())
    }
}

impl std::fmt::Display for crate::Failure {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&self.failure_reason)?;
        self.code
            .iter()
            .try_for_each(|code| write!(out, " [{code}]"))
    }
}
