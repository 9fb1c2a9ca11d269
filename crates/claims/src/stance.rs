//! How a sentence means a number: exactly, roughly, as a bound, or not as a statement about the data at all.

use std::ops::Range;

use crate::meaning::WordRole;
use crate::numbers::Words;
use crate::tokens::{Class, Token};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Hedge {
    Exact,
    About,
    Over,
    Under,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Stance {
    pub hedge: Hedge,
    /// It is a difference between values.
    pub is_change: bool,
    pub is_denied: bool,
    /// It stands in advice or a supposition.
    pub is_advice: bool,
    /// It is set against another value, and may belong to another day.
    pub is_compared: bool,
    pub is_total: bool,
    pub is_mean: bool,
    /// It is an end of a range.
    pub is_range_end: bool,
}

impl Words<'_> {
    /// The tokens of the clause that holds these.
    pub(crate) fn clause(&self, tokens: &Range<usize>) -> Range<usize> {
        let start = self.tokens[..tokens.start]
            .iter()
            .rposition(|token| token.is(WordRole::Clause))
            .map_or(0, |mark| mark + 1);
        start
            ..self.tokens[tokens.end..]
                .iter()
                .position(|token| token.is(WordRole::Clause))
                .map_or(self.tokens.len(), |mark| tokens.end + mark)
    }

    pub(crate) fn has(&self, tokens: Range<usize>, role: WordRole) -> bool {
        self.tokens[tokens].iter().any(|token| token.is(role))
    }

    pub(crate) fn stance(&self, tokens: &Range<usize>) -> Stance {
        let clause = self.clause(tokens);
        let is_filler = |token: &Token| token.is(WordRole::Filler) || token.is_mark("$€£¥*\"'「");
        let leading = || {
            self.tokens[clause.start..tokens.start]
                .iter()
                .rev()
                .filter(|token| !is_filler(token))
        };
        let before = |role| leading().next().is_some_and(|token| token.is(role));
        let after = |role| self.is(tokens.end, role);
        // In "about 60 to 70" the hedge is the second number's too.
        let is_in_rough_range = || {
            before(WordRole::Range)
                && self.has(
                    tokens.start.saturating_sub(4)..tokens.start,
                    WordRole::About,
                )
        };
        let hedge = if before(WordRole::Over) || after(WordRole::OverAfter) {
            Hedge::Over
        } else if before(WordRole::Under) || after(WordRole::UnderAfter) {
            Hedge::Under
        } else if before(WordRole::About) || is_in_rough_range() || after(WordRole::AboutAfter) {
            Hedge::About
        } else {
            Hedge::Exact
        };
        let is_hedge = |token: &&Token| {
            token.is(WordRole::About) || token.is(WordRole::Over) || token.is(WordRole::Under)
        };
        let is_number =
            |token: Option<&Token>| token.is_some_and(|token| token.class == Class::Digits);
        // "from 44 to 50" tells of two readings, where "44-50" and "between 44 and 50" may only frame them.
        let is_dash = |token: &Token| token.is(WordRole::Range) && token.class == Class::Mark;
        let starts_range = self.at(tokens.end).is_some_and(is_dash) || before(WordRole::Between);
        let ends_range = self.before(tokens.start).is_some_and(|joint| {
            (is_dash(joint) && is_number(self.before(tokens.start - 1)))
                || self.has(
                    tokens.start.saturating_sub(5)..tokens.start,
                    WordRole::Between,
                )
        });
        let is_worked_out = self
            .before(tokens.start)
            .is_some_and(|sign| sign.is_mark("=") && is_number(self.before(tokens.start - 1)));
        let first_word = self.tokens.iter().find(|token| token.class != Class::Mark);
        let is_modal = |token: &Token| {
            token.is(WordRole::Advice)
                && !(token.meaning.month.is_some() && token.first.is_uppercase())
        };
        Stance {
            hedge,
            is_change: leading()
                .find(|token| !is_hedge(token))
                .is_some_and(|token| token.is(WordRole::Change))
                || after(WordRole::ChangeAfter)
                || is_worked_out,
            is_denied: self.has(clause.start..tokens.start, WordRole::Not),
            is_advice: self.tokens[..tokens.start].iter().any(is_modal)
                || first_word.is_some_and(|word| word.is(WordRole::Imperative)),
            is_compared: self.has(clause.clone(), WordRole::Compare) || before(WordRole::From),
            is_total: self.has(clause.clone(), WordRole::Total),
            is_mean: self.has(clause, WordRole::Mean),
            is_range_end: starts_range || ends_range,
        }
    }
}
