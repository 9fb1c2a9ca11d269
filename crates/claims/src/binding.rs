//! What a sentence says a number is about: which record, and which day.

use std::ops::Range;

use crate::dates::Date;
use crate::index::{Index, RecordTraits};
use crate::meaning::WordRole;
use crate::numbers::Words;
use crate::reading::{Item, Said};
use crate::terms::{Mention, TermId};
use crate::tokens::Class;

/// The days that a sentence names.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Days {
    Period(Date, Date),
    /// One bit for each day, from Monday.
    Weekdays(u8),
}

impl Days {
    /// Whether a record may be of these days. One with no date may.
    pub(crate) fn admit(self, record: &RecordTraits) -> bool {
        match self {
            Self::Period(first, last) => record
                .date
                .is_none_or(|date| date.compare(first).is_ge() && date.compare(last).is_le()),
            Self::Weekdays(days) => record.weekdays == 0 || record.weekdays & days != 0,
        }
    }

    pub(crate) fn is_one_day(self) -> bool {
        match self {
            Self::Period(first, last) => first == last && first.day.is_some(),
            Self::Weekdays(days) => days.count_ones() == 1,
        }
    }
}

/// The days that an item names, if it is a weekday, or a date or a year that the documents have.
fn days_of(item: &Item, index: &Index) -> Option<Days> {
    let readings = match item.said {
        Said::Weekdays(named) => return Some(Days::Weekdays(named)),
        Said::Date(written) => [Some(written.date), written.or],
        Said::Quantity(year) if year.unit.is_none() => [Date::of_year(year.number.value), None],
        _ => return None,
    };
    let date = readings
        .into_iter()
        .flatten()
        .find(|date| index.dates_like(*date).next().is_some())?;
    Some(Days::Period(date, date))
}

/// The days that a sentence binds its numbers to, each with its first token. A date that only bounds a period binds
/// nothing, and then neither do the others; nor does a date that the documents lack.
pub(crate) fn named_days(
    words: &Words<'_>,
    items: &[Item],
    index: &Index,
    days: &mut Vec<(usize, Days)>,
) {
    days.clear();

    let mut rest = items.iter().peekable();
    while let Some(item) = rest.next() {
        let Some(first) = days_of(item, index) else {
            if matches!(item.said, Said::Date(_)) {
                return days.clear();
            }
            continue;
        };
        let opener = words.tokens[..item.tokens.start]
            .iter()
            .rev()
            .find(|token| !token.is(WordRole::Filler) && !token.is_mark("-"));
        let opens = |role| opener.is_some_and(|token| token.is(role));
        let is_joined = words.is(item.tokens.end, WordRole::Range)
            || (words.is(item.tokens.end, WordRole::And)
                && (opens(WordRole::Between)
                    || words
                        .tokens
                        .iter()
                        .any(|token| token.first == '間' || token.first == '间')));
        let last = rest
            .peek()
            .filter(|next| is_joined && next.tokens.start <= item.tokens.end + 2)
            .and_then(|next| days_of(next, index));
        let named = match (first, last) {
            (Days::Period(first, _), Some(Days::Period(_, last)))
                if first.compare(last).is_le() =>
            {
                Days::Period(first, last)
            }
            (Days::Weekdays(first), Some(Days::Weekdays(last))) => {
                Days::Weekdays(run_of_weekdays(first, last))
            }
            (_, Some(_)) => return days.clear(),
            // In 從9月21日的58 the preposition is the value's.
            _ if words.written(item.tokens.end) == "的"
                && words.numeral(item.tokens.end + 1).is_some() =>
            {
                first
            }
            _ if opens(WordRole::LooseDate)
                || words.is(item.tokens.end, WordRole::LooseDateAfter) =>
            {
                return days.clear();
            }
            _ => first,
        };
        rest.next_if(|_| last.is_some());
        // In "Monday, September 21" the date says it all.
        let is_glossed = |date: &Item| {
            matches!(date.said, Said::Date(_))
                && (date.tokens.start.abs_diff(item.tokens.end) <= 1
                    || date.tokens.end.abs_diff(item.tokens.start) <= 1)
        };
        if matches!(named, Days::Period(..)) || !items.iter().any(is_glossed) {
            days.push((item.tokens.start, named));
        }
    }
}

/// From one day of the week to another, round the week's end if need be.
fn run_of_weekdays(first: u8, last: u8) -> u8 {
    let first = first.trailing_zeros();
    let last = 7 - last.leading_zeros();
    (0..=(last + 7 - first) % 7).fold(0, |days, step| days | 1 << ((first + step) % 7))
}

/// The tokens in which the names for the value at `value` stand.
///
/// Where names and values take turns, as in "A was 1, B was 2", each value has its own. Anywhere else it has all of the
/// sentence's, since we cannot tell.
pub(crate) fn reach(
    value: usize,
    values: impl Iterator<Item = usize> + Clone,
    names: impl Iterator<Item = usize> + Clone,
) -> Range<usize> {
    let everything = 0..usize::MAX;
    let (Some(first_name), Some(last_name)) = (names.clone().next(), names.clone().last()) else {
        return everything;
    };
    let first_value = values.clone().next().unwrap_or(value);
    let last_value = values.clone().last().unwrap_or(value);
    let value_before = |name: usize| {
        values
            .clone()
            .filter(|other| *other < name)
            .last()
            .map_or(0, |other| other + 1)
    };
    let value_after = |name: usize| {
        values
            .clone()
            .find(|other| *other > name)
            .unwrap_or(usize::MAX)
    };
    let own = match (first_name < first_value, last_name < last_value) {
        (true, true) => names.filter(|name| *name < value).last(),
        (false, false) => names.clone().find(|name| *name > value),
        _ => None,
    };
    own.map_or(everything, |name| value_before(name)..value_after(name))
}

/// What one value is said to be about.
pub(crate) struct Binding<'s> {
    pub words: Words<'s>,
    pub index: &'s Index,
    pub mentions: &'s [Mention],
    pub days: &'s [(usize, Days)],
    /// The first token of each value in the sentence, and of this one.
    pub values: &'s [usize],
    pub value: usize,
    /// The token after this value.
    pub end: usize,
}

impl Binding<'_> {
    pub(crate) fn own_days(&self) -> impl Iterator<Item = Days> + Clone {
        let reach = reach(
            self.value,
            self.values.iter().copied(),
            self.days.iter().map(|(at, _)| *at),
        );
        // Days that open the sentence hold for all of it, and others only up to the next "and" or "but".
        let is_list = |at: usize| {
            self.days
                .iter()
                .any(|(day, _)| (at + 1..=at + 2).contains(day))
        };
        let is_cut_off = move |day: usize| {
            let between = if day < self.value {
                day..self.value
            } else {
                self.end..day
            };
            (day > 2 || day > self.value)
                && between
                    .into_iter()
                    .any(|at| self.words.is(at, WordRole::Conjunction) && !is_list(at))
        };
        let is_opened = self
            .days
            .first()
            .is_some_and(|(first, _)| *first <= 2 && reach.contains(first));
        self.days
            .iter()
            .filter(move |(at, _)| reach.contains(at) && (is_opened || !is_cut_off(*at)))
            .map(|(_, days)| *days)
    }

    /// Whether a day stands right by the value, as in "58 on Monday", "58 (Monday)" or 週一的58.
    pub(crate) fn is_pinned_to_a_day(&self) -> bool {
        let words = &self.words;
        let has_day_in = |tokens: Range<usize>| self.days.iter().any(|(at, _)| tokens.contains(at));
        let leads_to_day = matches!(words.written(self.end), "on" | "in")
            || words.at(self.end).is_some_and(|next| next.is_mark("(（"));
        let follows_day = words
            .before(self.value)
            .is_some_and(|before| before.first == '的')
            && words.before(self.value - 1).is_some_and(|last| {
                last.is(WordRole::DayMark)
                    || last.meaning.weekdays != 0
                    || last.class == Class::Digits
            });
        follows_day
            || (leads_to_day
                && has_day_in(
                    self.end + 1..self.end + 2 + usize::from(words.written(self.end + 1) == "the"),
                ))
    }

    pub(crate) fn admits_day(&self, record: &RecordTraits) -> bool {
        self.own_days().next().is_none() || self.own_days().any(|days| days.admit(record))
    }

    pub(crate) fn names(&self, term: TermId) -> bool {
        self.mentions.iter().any(|mention| mention.term == term)
    }

    /// A mention of one of the record's siblings, if the sentence names those and not the record.
    pub(crate) fn rival(&self, record: &RecordTraits) -> Option<&Mention> {
        let of_field = |field: u32| {
            self.mentions
                .iter()
                .filter(move |mention| self.index.terms.get(mention.term).labels.contains(&field))
        };
        let own_mentions = |field| {
            let reach = reach(
                self.value,
                self.values.iter().copied(),
                of_field(field).map(|mention| mention.tokens.start),
            );
            of_field(field).filter(move |mention| reach.contains(&mention.tokens.start))
        };
        if record
            .labels
            .iter()
            .any(|(field, term)| own_mentions(*field).any(|mention| mention.term == *term))
        {
            return None;
        }
        record
            .labels
            .iter()
            .flat_map(|(field, _)| own_mentions(*field))
            .min_by_key(|mention| mention.tokens.start.abs_diff(self.value))
    }
}
