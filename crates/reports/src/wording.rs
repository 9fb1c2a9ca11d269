//! Figures in words, the same in the terminal and on a page. What is unknown is never written as zero.

use store::{Outcome, Plan, Spend};
use words::count;

/// A share as a percentage that never rounds to 0% or 100% unless it is that.
pub fn percent(share: f64) -> String {
    match 100.0 * share {
        almost_all if share < 1.0 && almost_all > 99.9 => ">99.9%".to_owned(),
        almost_none if share > 0.0 && almost_none < 0.1 => "<0.1%".to_owned(),
        percent => format!("{}%", format!("{percent:.1}").trim_end_matches(".0")),
    }
}

/// A score to three decimals, which never rounds to 1 unless it is that.
pub fn score_text(score: f64) -> String {
    format!("{:.3}", if score < 1.0 { score.min(0.999) } else { score })
}

/// `1,234,567`.
pub fn grouped(number: u64) -> String {
    if number < 1000 {
        number.to_string()
    } else {
        format!("{},{:03}", grouped(number / 1000), number % 1000)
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

/// `1,200 in, 340 out`.
pub fn tokens_text(spend: &Spend) -> String {
    let counted = format!(
        "{} in, {} out",
        grouped(spend.input_tokens),
        grouped(spend.output_tokens)
    );
    let text = match (spend.tokens(), spend.uncounted) {
        (None, _) => "unknown".to_owned(),
        (_, 0) => counted,
        (_, uncounted) => format!("{counted}, and {} not counted", count(uncounted, "reply")),
    };
    with_cache_hits(spend, text)
}

/// `$0.0123`.
pub fn cost_text(spend: &Spend) -> String {
    with_cache_hits(
        spend,
        match spend.cost() {
            Some(known) => dollars(known),
            None if spend.known_cost > 0.0 => format!("at least {}", dollars(spend.known_cost)),
            None => "unknown".to_owned(),
        },
    )
}

/// An amount, and what it leaves out. A cache hit was paid for in another run, and is no saving of this one's.
pub(crate) fn with_cache_hits(spend: &Spend, amount: String) -> String {
    match spend.cache_hits {
        0 => amount,
        hits => format!("{amount}, without {}", count(hits, "cache hit")),
    }
}

/// One word for a list: `passed`, `repaired`, `wrong`, `blocked`, `refused`, `error` or `unchecked`.
pub fn outcome_word(outcome: &Outcome) -> &'static str {
    use guard_core::FailureType::*;
    match outcome.failure.as_ref().map(|failure| failure.failure_type) {
        None if outcome.unchecked => "unchecked",
        None if outcome.first_failure.is_some() => "repaired",
        None => "passed",
        Some(FormatError | RuleError) => "blocked",
        Some(ValueError) => "wrong",
        Some(Refusal) => "refused",
        Some(ExecutionError) => "error",
    }
}

/// Names the cases' keys that nothing reads, if there are any.
pub fn unread_keys(plan: &Plan) -> Option<String> {
    let keys = words::listed(&plan.unread_keys);
    (!keys.is_empty())
        .then(|| format!("Nothing reads these keys of the cases, which are only kept: {keys}."))
}
