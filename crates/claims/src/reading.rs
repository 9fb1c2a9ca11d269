//! Finds the quantities, dates and times in a sentence. Digits inside a name are none of them.

use std::ops::Range;

use crate::dates::{Date, Time, WrittenDate};
use crate::meaning::WordRole;
use crate::numbers::{Quantity, Words};
use crate::tokens::Class;

#[derive(Debug, Clone, Copy)]
pub(crate) enum Said {
    Quantity(Quantity),
    Date(WrittenDate),
    Time(Time),
    /// One bit for each day, from Monday.
    Weekdays(u8),
}

#[derive(Debug, Clone)]
pub(crate) struct Item {
    pub said: Said,
    pub tokens: Range<usize>,
}

impl Words<'_> {
    /// Replaces `items` with what these words say. `knows` tells whether the documents hold a date, which settles
    /// whether `9/21` is one. In data, it is `None`.
    pub(crate) fn items(&self, knows: Option<&dyn Fn(Date) -> bool>, items: &mut Vec<Item>) {
        items.clear();
        let mut at = 0;
        while let Some(token) = self.at(at) {
            let meaning = token.meaning;
            if meaning.weekdays != 0 {
                items.push(Item {
                    said: Said::Weekdays(meaning.weekdays),
                    tokens: at..at + 1,
                });
            }
            if token.class != Class::Digits
                && meaning.number.or(meaning.scale).is_none()
                && meaning.month.is_none()
            {
                at += 1;
            } else if knows.is_some() && self.is_in_name(at) {
                at = self.end_of_name(at);
            } else {
                at = self.read_at(at, knows, items);
            }
        }
    }

    /// Returns the token after what it read.
    fn read_at(
        &self,
        at: usize,
        knows: Option<&dyn Fn(Date) -> bool>,
        items: &mut Vec<Item>,
    ) -> usize {
        let mut push = |said, tokens: Range<usize>| {
            items.push(Item {
                said,
                tokens: tokens.clone(),
            });
            tokens.end
        };
        let is_date = |written: &WrittenDate| {
            written.is_sure
                || knows.is_none_or(|knows| knows(written.date) || written.or.is_some_and(knows))
        };
        let date = self.date(at);
        if let Some(written) = date.filter(is_date) {
            let end = push(Said::Date(written), at..written.end);
            return self.further_day(end, written.date).map_or(end, |further| {
                push(Said::Date(further), end + 1..further.end)
            });
        }
        if let Some(time) = self.time(at, knows.is_none()) {
            return push(Said::Time(time), at..time.end);
        }
        let Some(mut quantity) = self.quantity(at) else {
            return at + 1;
        };
        let end = quantity.number.end;
        // The first half of "5 to 9 PM", or of what may be a date that the documents lack.
        let starts_time_range = (self.is(end, WordRole::Range) || self.is(end, WordRole::And))
            && quantity.unit.is_none()
            && self.time(end + 1, false).is_some();
        if let Some(unsure) = date.filter(|_| self.has_glued(at + 1, "/")) {
            return unsure.end;
        }
        if starts_time_range || (knows.is_some() && self.names_something(at, &quantity)) {
            return end;
        }
        let is_negative = self.tokens[at].glued
            && self.before(at).is_some_and(|sign| {
                let follows_gap = !sign.glued
                    || self.before(at - 1).is_none_or(|before| {
                        before.is_mark("([:=,")
                            || (before.class == Class::Han && before.meaning.unit.is_none())
                    });
                sign.is_mark("-−") && follows_gap
            });
        quantity.number.value *= if is_negative { -1.0 } else { 1.0 };
        push(Said::Quantity(quantity), at - usize::from(is_negative)..end)
    }

    /// `SpO2`, `COVID-19`, `v1.2.3`, `items[0]`, `#3`.
    fn is_in_name(&self, at: usize) -> bool {
        let Some(before) = self
            .before(at)
            .filter(|_| self.tokens[at].glued && self.tokens[at].class == Class::Digits)
        else {
            return false;
        };
        let hangs_on_word = || {
            before.glued
                && self.before(at - 1).is_some_and(|word| {
                    word.class == Class::Word
                        && word.meaning.unit.is_none()
                        && !word.is(WordRole::Stop)
                        && !word.is(WordRole::LooseDate)
                })
        };
        // Chinese puts no space between a Latin name and its value: rmssd44毫秒.
        let is_value = || {
            self.written(at).len() > 1
                && self
                    .quantity(at)
                    .is_some_and(|quantity| quantity.unit.is_some_and(|unit| unit.is_telling()))
        };
        (before.class == Class::Word && !is_value())
            || (before.is_mark("-/.[=") && hangs_on_word())
            || (before.is_mark(".") && before.glued)
    }

    fn end_of_name(&self, at: usize) -> usize {
        at + 1
            + self.tokens[at + 1..]
                .iter()
                .take_while(|token| {
                    token.glued
                        && (matches!(token.class, Class::Word | Class::Digits)
                            || token.is_mark("-/"))
                })
                .count()
    }

    /// `5G`, `3rd`, `007`, `1.2.3`, `Android 13`, "out of 5", or the number of a list's item.
    fn names_something(&self, at: usize, quantity: &Quantity) -> bool {
        let end = quantity.number.end;
        let has_unit = quantity.unit.is_some_and(|unit| unit.is_telling());
        let has_suffix = self
            .at(end)
            .is_some_and(|next| next.glued && next.class == Class::Word)
            || (self.written(at + 1) == "s" && quantity.number.value % 10.0 == 0.0);
        let is_dotted = self.has_glued(end, ".")
            && self
                .at(end + 1)
                .is_some_and(|next| next.glued && next.class == Class::Digits);
        let is_padded =
            self.tokens[at].first == '0' && self.integer(at).is_some_and(|(_, digits)| digits > 1);
        let is_bullet = self.tokens[..at]
            .iter()
            .all(|token| token.class == Class::Mark)
            && self.has_glued(end, ".)）、")
            && end + 1 < self.tokens.len();
        let is_capital = |position: usize| {
            self.before(position).is_some_and(|before| {
                before.class == Class::Word
                    && before.first.is_uppercase()
                    && !before.is(WordRole::Stop)
            })
        };
        let is_scale = self
            .before(at)
            .is_some_and(|before| before.is(WordRole::ScaleName));
        has_suffix
            || is_dotted
            || is_padded
            || is_bullet
            || is_scale
            || (!has_unit
                && is_capital(at)
                && !self
                    .before(at)
                    .is_some_and(|before| before.meaning.is_phrase))
    }
}
