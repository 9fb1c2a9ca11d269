//! Judges the claims of one sentence.

use std::ops::Range;

use crate::binding::{Binding, Days, named_days};
use crate::dates::{Date, Time, WrittenDate};
use crate::index::{DocumentPlace, Fact, FactOrigin, Index};
use crate::meaning::{Unit, WordRole};
use crate::numbers::{Numeral, Quantity, Words};
use crate::reading::{Item, Said};
use crate::scope::CitedRecords;
use crate::stance::Hedge;
use crate::support::{Claim, MOST_CANDIDATES, Support};
use crate::terms::Mention;

/// A claim that the documents do not bear out.
#[derive(Debug)]
#[non_exhaustive]
pub struct Finding {
    /// Its bytes in the text.
    pub bytes: Range<usize>,
    /// What is wrong.
    pub problem: Problem,
    /// The nearest real value, in words, and its place.
    pub nearest: Option<(String, DocumentPlace)>,
}

/// What is wrong with a claim.
#[derive(Debug)]
pub enum Problem {
    /// The documents lack the number.
    Number,
    /// They lack the date or the time.
    Date,
    /// They have the number in another unit.
    Unit,
}

/// Buffers that one sentence after another fills.
#[derive(Default)]
pub(crate) struct Scratch {
    items: Vec<Item>,
    mentions: Vec<Mention>,
    days: Vec<(usize, Days)>,
    values: Vec<usize>,
}

struct Sentence<'s> {
    words: Words<'s>,
    index: &'s Index,
    cited: Option<&'s CitedRecords>,
    scratch: &'s Scratch,
}

pub(crate) fn judge(
    words: Words<'_>,
    index: &Index,
    cited: Option<&CitedRecords>,
    scratch: &mut Scratch,
    found: &mut Vec<Finding>,
) {
    let Scratch {
        items,
        mentions,
        days,
        values,
    } = scratch;
    words.items(Some(&|date| index.dates_like(date).next().is_some()), items);
    if items.is_empty() {
        return;
    }
    index.terms.find(words.tokens, mentions);
    items.retain(|item| {
        !mentions.iter().any(|name| {
            name.tokens.len() > item.tokens.len() && name.tokens.contains(&item.tokens.start)
        })
    });
    share_units_over_ranges(&words, items);
    named_days(&words, items, index, days);
    let is_value = |item: &&Item| {
        matches!(item.said, Said::Quantity(_) | Said::Time(_))
            && days.iter().all(|(at, _)| *at != item.tokens.start)
    };
    values.clear();
    values.extend(items.iter().filter(is_value).map(|item| item.tokens.start));

    let sentence = Sentence {
        words,
        index,
        cited,
        scratch,
    };

    let mut stated = Vec::new();
    let mut doubted = Vec::new();
    for item in &sentence.scratch.items {
        if let Said::Quantity(quantity) = item.said {
            match sentence.claim(item, quantity, &[]).judge() {
                Support::Stands(fact) => stated.extend(fact),
                _ if sentence.restates(item, quantity) => {}
                _ => doubted.push(item.tokens.start),
            }
        }
    }
    found.extend(
        sentence
            .scratch
            .items
            .iter()
            .filter_map(|item| match item.said {
                Said::Quantity(quantity) if doubted.contains(&item.tokens.start) => {
                    sentence.quantity(item, quantity, &stated)
                }
                Said::Date(written) => {
                    let clause = words.clause(&item.tokens);
                    sentence.date(
                        item,
                        written,
                        !stated.is_empty()
                            && sentence
                                .scratch
                                .values
                                .iter()
                                .any(|value| clause.contains(value)),
                    )
                }
                Said::Time(time) => sentence.time(item, time),
                _ => None,
            }),
    );
}

/// In "38 to 46 ms" the first number has the second's unit.
fn share_units_over_ranges(words: &Words<'_>, items: &mut [Item]) {
    for at in (1..items.len()).rev() {
        let joint = items[at - 1].tokens.end;
        let second = items[at].clone();
        if let (Said::Quantity(first), Said::Quantity(other)) =
            (&mut items[at - 1].said, second.said)
            && first.unit.is_none()
            && second.tokens.start == joint + 1
            && (words.is(joint, WordRole::Range) || words.is(joint, WordRole::And))
            && second.tokens.len() == 2
            && Date::of_year(first.number.value).is_none()
        {
            first.unit = other.unit;
        }
    }
}

fn describe(fact: &Fact, unit: Option<Unit>) -> (String, DocumentPlace) {
    let how = match fact.origin {
        FactOrigin::Sum => "the sum ",
        FactOrigin::Mean => "the average ",
        FactOrigin::Count => "the count ",
        FactOrigin::Field | FactOrigin::Text => "",
    };
    let value = if how.is_empty() {
        fact.value
    } else {
        (fact.value * 100.0).round() / 100.0
    };
    let unit = unit.map(|unit| {
        if unit.measures == "count" {
            " observations".to_owned()
        } else {
            format!(" {}", unit.name)
        }
    });
    (
        format!("{how}{value}{}", unit.unwrap_or_default()),
        fact.place,
    )
}

impl<'s> Sentence<'s> {
    fn binding(&self, item: &Item) -> Binding<'s> {
        let Scratch {
            mentions,
            days,
            values,
            ..
        } = self.scratch;
        Binding {
            words: self.words,
            index: self.index,
            mentions,
            days,
            values,
            value: item.tokens.start,
            end: item.tokens.end,
        }
    }

    fn claim(&self, item: &Item, quantity: Quantity, stated: &'s [&'s Fact]) -> Claim<'s> {
        let stance = self.words.stance(&item.tokens);
        Claim {
            words: self.words,
            tokens: item.tokens.clone(),
            quantity,
            stance,
            binding: self.binding(item),
            cited: self.cited,
            stated,
        }
    }

    fn finding(
        &self,
        item: &Item,
        problem: Problem,
        nearest: Option<(String, DocumentPlace)>,
    ) -> Option<Finding> {
        let tokens = &self.words.tokens[item.tokens.clone()];
        Some(Finding {
            bytes: tokens.first()?.bytes().start..tokens.last()?.bytes().end,
            problem,
            nearest,
        })
    }

    fn quantity(&self, item: &Item, quantity: Quantity, stated: &'s [&'s Fact]) -> Option<Finding> {
        let claim = self.claim(item, quantity, stated);
        match claim.judge() {
            Support::Stands(_) => None,
            Support::WrongUnit(fact, unit) => {
                self.finding(item, Problem::Unit, Some(describe(fact, Some(unit))))
            }
            Support::Unsupported => self.finding(
                item,
                Problem::Number,
                claim.nearest().map(|(fact, unit)| describe(fact, unit)),
            ),
        }
    }

    /// In "13°C (55°F)" the second number is worked out from the first, which is the one to judge.
    fn restates(&self, item: &Item, quantity: Quantity) -> bool {
        let in_own_unit = |other: &Item| match other.said {
            Said::Quantity(first)
                if other.tokens.end + 1 == item.tokens.start && first.unit != quantity.unit =>
            {
                first.unit?.convert(first.number.value, &quantity.unit?)
            }
            _ => None,
        };
        let Numeral { value, step, .. } = quantity.number;
        self.scratch
            .items
            .iter()
            .find_map(in_own_unit)
            .is_some_and(|first| (first - value).abs() <= step)
    }

    fn is_in_scope(&self, place: DocumentPlace) -> bool {
        self.cited.is_none_or(|cited| cited.holds(place))
    }

    /// `tells_a_value` says that its clause states a real value, so that it is about the data even if it advises.
    fn date(&self, item: &Item, written: WrittenDate, tells_a_value: bool) -> Option<Finding> {
        let places = || {
            [Some(written.date), written.or]
                .into_iter()
                .flatten()
                .flat_map(|date| self.index.dates_like(date))
        };
        if places()
            .enumerate()
            .any(|(looked_at, place)| looked_at >= MOST_CANDIDATES || self.is_in_scope(place))
        {
            return None;
        }
        let stance = self.words.stance(&item.tokens);
        let clause = self.words.clause(&item.tokens);
        let is_about_absence = self.words.has(clause.clone(), WordRole::Not)
            && !self
                .scratch
                .values
                .iter()
                .any(|value| clause.contains(value));
        let is_in_gap = self.cited.is_none() && self.index.may_leave_out(written.date);
        if is_in_gap
            || (stance.is_advice && !tells_a_value)
            || is_about_absence
            || stance.hedge == Hedge::About
        {
            return None;
        }
        let in_scope = || {
            self.index
                .all_dates()
                .take(MOST_CANDIDATES)
                .filter(|(_, place)| self.is_in_scope(*place))
        };
        // A real date need not be cited if it only frames the sentence, or if what is cited has no dates.
        let is_bound = self
            .scratch
            .days
            .iter()
            .any(|(at, days)| *at == item.tokens.start && days.is_one_day());
        if places().next().is_some()
            && (!is_bound || stance.is_compared || in_scope().next().is_none())
        {
            return None;
        }
        let distance = |(date, _): &&(Date, DocumentPlace)| {
            (date.ordinal(0) - written.date.ordinal(date.year.unwrap_or(0))).abs() as u64
        };
        let nearest = in_scope().min_by_key(distance).or_else(|| {
            self.index
                .all_dates()
                .take(MOST_CANDIDATES)
                .min_by_key(distance)
        });
        self.finding(
            item,
            Problem::Date,
            nearest.map(|(date, place)| (date.to_string(), *place)),
        )
    }

    fn time(&self, item: &Item, time: Time) -> Option<Finding> {
        let stance = self.words.stance(&item.tokens);
        let binding = self.binding(item);
        let times = self.index.time_count();
        if stance.is_advice
            || stance.is_denied
            || matches!(stance.hedge, Hedge::Over | Hedge::Under)
            || (times == 0 && self.index.has_timestamps)
            || times > MOST_CANDIDATES
        {
            return None;
        }
        let distance = |fact: &Fact| {
            let cycle = if time.is_half_day { 720 } else { 1440 };
            let apart = (fact.value as u32).abs_diff(time.minutes) % cycle;
            apart.min(cycle - apart)
        };
        let fits =
            |fact: &&Fact| distance(fact) <= if stance.hedge == Hedge::About { 30 } else { 0 };
        let in_scope = || {
            self.index
                .all_times()
                .filter(|fact| self.is_in_scope(fact.place))
        };
        let weekdays_of = |fact: &Fact| {
            let record = self.index.record(fact);
            if record.date.is_none() {
                record.weekdays
            } else {
                0
            }
        };
        // A time that is said of several days of a weekly table must hold on each, unless the sentence says they vary.
        let is_plain = binding.own_days().count() < binding.days.len() || binding.values.len() <= 2;
        let named = binding.own_days().fold(0, |all, days| {
            all | if let Days::Weekdays(named) = days {
                named
            } else {
                0
            }
        });
        let named = if is_plain && !self.words.has(0..self.words.tokens.len(), WordRole::Varies) {
            named
        } else {
            0
        };
        let lacking = named
            & in_scope().fold(0, |all, fact| all | weekdays_of(fact))
            & !in_scope()
                .filter(fits)
                .fold(0, |all, fact| all | weekdays_of(fact));
        if (lacking == 0 && in_scope().any(|fact| fits(&fact))) || self.is_duration(item, time) {
            return None;
        }
        let nearest = in_scope()
            .filter(|fact| lacking == 0 || weekdays_of(fact) & lacking != 0)
            .min_by_key(|fact| distance(fact));
        self.finding(
            item,
            Problem::Date,
            nearest.map(|fact| {
                (
                    format!(
                        "{:02}:{:02}",
                        fact.value as u32 / 60,
                        fact.value as u32 % 60
                    ),
                    fact.place,
                )
            }),
        )
    }

    /// `7:05` may be hours and minutes, or minutes and seconds.
    fn is_duration(&self, item: &Item, time: Time) -> bool {
        let number = Numeral {
            value: time.minutes.into(),
            step: 1.0,
            scale: 1.0,
            in_words: false,
            end: time.end,
        };
        let stands = |unit| {
            matches!(
                self.claim(
                    item,
                    Quantity {
                        number,
                        unit: Words::unit_named(unit),
                        is_adjective: false
                    },
                    &[]
                )
                .judge(),
                Support::Stands(Some(_))
            )
        };
        item.tokens.len() == 3 && ["min", "s"].into_iter().any(stands)
    }
}
