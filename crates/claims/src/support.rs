//! Looks for a quantity in the documents. When it cannot tell, the quantity stands.

use std::ops::Range;

use itertools::Itertools;

use crate::binding::{Binding, Days};
use crate::dates::Date;
use crate::index::{DocumentPlace, Fact, FactOrigin, FactsInUnit};
use crate::meaning::{Unit, WordRole};
use crate::numbers::{Numeral, Quantity, Words};
use crate::scope::CitedRecords;
use crate::stance::{Hedge, Stance};
use crate::terms::Mention;
use crate::tokens::{Class, Token};

/// How many facts are looked at for one claim. Among more, one is likely to fit, and the work must stay linear.
pub(crate) const MOST_CANDIDATES: usize = 2000;
/// What "about" forgives, as a share of the value.
const ABOUT: f64 = 0.06;
/// A bare number up to this may count something that we cannot see.
const SMALL_COUNT: f64 = 3.0;

pub(crate) enum Support<'i> {
    /// It is supported, by this fact if by any one; or we cannot tell.
    Stands(Option<&'i Fact>),
    Unsupported,
    WrongUnit(&'i Fact, Unit),
}

pub(crate) struct Claim<'s> {
    pub words: Words<'s>,
    pub tokens: Range<usize>,
    pub quantity: Quantity,
    pub stance: Stance,
    pub binding: Binding<'s>,
    pub cited: Option<&'s CitedRecords>,
    /// The facts that the sentence's other numbers stand on. With those stated, this one may be about something unnamed.
    pub stated: &'s [&'s Fact],
}

impl<'s> Claim<'s> {
    fn unit(&self) -> Option<Unit> {
        self.quantity.unit.filter(Unit::is_telling)
    }

    pub(crate) fn judge(&self) -> Support<'s> {
        let Stance {
            is_change,
            is_denied,
            is_advice,
            ..
        } = self.stance;
        let number = self.quantity.number;
        // Data often leaves a field out where it would be zero.
        if is_change
            || number.value == 0.0
            || self.is_count_of_records()
            || (number.in_words
                && self.unit().is_none()
                && (number.value < 11.0 || number.value % 100.0 == 0.0))
        {
            return Support::Stands(None);
        }
        let (low, high) = self.interval(if self.stance.hedge == Hedge::About {
            Hedge::About
        } else {
            Hedge::Exact
        });
        if let Some(support) = self.find(low, high) {
            return support;
        }
        if self.relates_stated_values(low, high) {
            return Support::Stands(None);
        }
        let is_about_one_day = self.binding.own_days().any(Days::is_one_day);
        // "A 30-day average" names a method, not a value.
        let is_method =
            self.quantity.is_adjective && self.unit().is_some_and(|unit| unit.measures == "time");
        let is_period = self.unit().is_some_and(|unit| unit.days().is_some());
        let is_statement =
            !is_denied && !is_method && (!is_advice || (is_about_one_day && !is_period));
        // In advice, a number is held to a field's unit only if the field is named.
        if let Some((fact, unit)) = self
            .in_other_unit()
            .filter(|(fact, _)| !is_advice || self.names_field_of(fact))
        {
            return Support::WrongUnit(fact, unit);
        }
        let (low, high) = self.interval(self.stance.hedge);
        if !is_statement
            || self.is_derived(low, high)
            || self.is_from_times(low, high)
            || self.is_subtotal(low, high)
            || self.is_ratio_of_fields()
            || (self.stance.hedge != Hedge::Exact && self.find(low, high).is_some())
        {
            return Support::Stands(None);
        }
        Support::Unsupported
    }

    /// "3 of the 7 days", "two readings", "over 4 months": which records it counts, we cannot tell.
    fn is_count_of_records(&self) -> bool {
        let (index, Numeral { value, .. }) = (self.binding.index, self.quantity.number);
        let fits_a_list =
            value.fract() == 0.0 && (0.0..=index.longest_list as f64).contains(&value);
        match self.quantity.unit {
            Some(unit) if unit.days().is_some() => {
                (value - 0.5) * unit.days().unwrap_or(1.0)
                    <= index.days_spanned().max(index.longest_list as f64)
            }
            Some(unit) if unit.measures == "count" => fits_a_list,
            Some(unit) if unit.is_telling() => unit.name == "h" && value % 24.0 == 0.0,
            _ => {
                fits_a_list
                    && (value <= SMALL_COUNT
                        || self.words.written(self.tokens.end) == "of"
                        || self.quantity.unit.is_some_and(|unit| unit.is_tally()))
            }
        }
    }

    /// The values that the number may stand for.
    fn interval(&self, hedge: Hedge) -> (f64, f64) {
        let Numeral { value, step, .. } = self.quantity.number;
        let size = value.abs();
        // 8,200 may be 8,240 rounded, but 60 is taken for 58 only with a hedge.
        let zeros = [1e6, 1e5, 1e4, 1e3, 100.0, 10.0]
            .into_iter()
            .find(|place| size >= *place && size % place == 0.0 && step >= 1.0)
            .unwrap_or(step);
        let is_loose_end = self.stance.is_range_end && size % 5.0 == 0.0;
        let (below, above) = match hedge {
            Hedge::Over => return (value - step / 2.0, f64::INFINITY),
            Hedge::Under => return (f64::NEG_INFINITY, value + step / 2.0),
            _ if hedge == Hedge::About || is_loose_end => {
                let margin = (size * ABOUT).max(step).max((zeros / 2.0).min(size * 0.15));
                (margin, margin)
            }
            _ if size >= 1000.0 && zeros > step => (
                (zeros / 2.0).min(size * 0.05),
                (zeros / 2.0).min(size * 0.05),
            ),
            // A value may be cut short as well as rounded.
            _ => (step / 2.0, step * 0.999),
        };
        let noise = size * 1e-12;
        if value < 0.0 {
            (value - above - noise, value + below + noise)
        } else {
            (value - below - noise, value + above + noise)
        }
    }

    /// The claim's interval in each way that one unit's numbers may be meant.
    fn intervals_on(
        &self,
        in_unit: &FactsInUnit,
        low: f64,
        high: f64,
    ) -> impl Iterator<Item = (f64, f64)> {
        let scale = self.quantity.number.scale;
        let (converted, factors): (_, &[f64]) = match (self.unit(), in_unit.unit) {
            (Some(own), Some(theirs)) => (
                own.convert(low, &theirs).zip(own.convert(high, &theirs)),
                if own.measures == "share" && own == theirs {
                    &[0.01]
                } else {
                    &[]
                },
            ),
            // Some number of no known unit lies beyond almost any bound.
            (Some(own), None)
                if (high - low).is_infinite()
                    && self
                        .binding
                        .index
                        .all_facts()
                        .any(|other| other.unit == Some(own) && !other.is_guess) =>
            {
                (None, &[])
            }
            (Some(own), None) if own.measures == "share" => (None, &[1.0, 0.01]),
            // A duration of no known unit is likely in seconds or minutes.
            (Some(own), None) if self.tokens.len() > 3 && own.name == "min" => {
                (None, &[1.0, 60.0, 1.0 / 60.0])
            }
            _ => (None, &[1.0]),
        };
        // "5 below zero" is -5, and the documents may count in millions already.
        let others = [
            (low > 0.0).then_some((-high, -low)),
            (scale > 1.0).then_some((low / scale, high / scale)),
        ];
        let others = others
            .into_iter()
            .flatten()
            .filter(move |_| !factors.is_empty() || converted.is_some());
        converted
            .into_iter()
            .chain(
                factors
                    .iter()
                    .map(move |factor| (low * factor, high * factor)),
            )
            .chain(others)
    }

    /// What in the documents has a value in this range, if anything does.
    fn find(&self, low: f64, high: f64) -> Option<Support<'s>> {
        let index = self.binding.index;
        let candidates = index.all_facts().flat_map(|in_unit| {
            self.intervals_on(in_unit, low, high)
                .flat_map(move |(low, high)| {
                    in_unit
                        .between(low, high)
                        .iter()
                        .map(move |fact| (in_unit, fact))
                })
        });
        let mut derived = None;
        for (looked_at, (in_unit, fact)) in candidates.enumerate() {
            match self.admits(fact, in_unit.unit.is_some() && self.unit().is_some()) {
                true if fact.origin == FactOrigin::Field => {
                    return Some(Support::Stands(Some(fact)));
                }
                true => derived = Some(Support::Stands(None)),
                false if looked_at >= MOST_CANDIDATES => return Some(Support::Stands(None)),
                false => {}
            }
        }
        let year =
            Date::of_year(self.quantity.number.value).filter(|_| self.quantity.unit.is_none());
        derived.or_else(|| {
            index
                .dates_like(year?)
                .next()
                .map(|_| Support::Stands(None))
        })
    }

    /// A field with this very number, in a unit that the claim's is not.
    fn in_other_unit(&self) -> Option<(&'s Fact, Unit)> {
        let Numeral { value, step, .. } = self.quantity.number;
        let own = self.unit()?;
        let low = value - step / 2.0;
        let high = value + step / 2.0;
        let others = self
            .binding
            .index
            .all_facts()
            .filter(|in_unit| !in_unit.is_guess)
            .filter_map(|in_unit| Some((in_unit, in_unit.unit.filter(|unit| *unit != own)?)));
        let mut candidates = others
            .flat_map(|(in_unit, unit)| {
                in_unit
                    .between(low, high)
                    .iter()
                    .map(move |fact| (fact, unit))
            })
            .take(MOST_CANDIDATES);
        candidates.find(|(fact, _)| {
            matches!(fact.origin, FactOrigin::Field | FactOrigin::Mean) && self.admits(fact, true)
        })
    }

    fn names_field_of(&self, fact: &Fact) -> bool {
        self.binding
            .index
            .field(fact)
            .terms
            .iter()
            .any(|term| self.binding.names(*term))
    }

    fn is_in_clause(&self, tokens: &Range<usize>) -> bool {
        self.words.clause(&self.tokens).contains(&tokens.start)
    }

    /// Whether the sentence can be about this fact. `has_its_unit` says that the claim's unit is known to be the fact's.
    pub(crate) fn admits(&self, fact: &Fact, has_its_unit: bool) -> bool {
        if self.cited.is_some_and(|cited| !cited.holds_fact(fact)) {
            return false;
        }
        fact.origin == FactOrigin::Text
            || (self.admits_subject(fact, has_its_unit)
                && self.admits_day(fact)
                && (has_its_unit || self.admits_column(fact)))
    }

    /// "22 parcels" is not about a row's weight, if the rows have a column of parcels.
    fn admits_column(&self, fact: &Fact) -> bool {
        let index = self.binding.index;
        let field = self.binding.index.field(fact);
        let at = self.tokens.end - usize::from(self.quantity.unit.is_some());
        let is_noun = |token: &Token| {
            token.class == Class::Word && !token.is(WordRole::Stop) && !token.is(WordRole::Clause)
        };
        if fact.origin == FactOrigin::Count
            || self.quantity.is_adjective
            || !self.words.at(at).is_some_and(is_noun)
        {
            return true;
        }
        let noun = self.words.written(at);
        let columns = &index.field_at(field.parent).columns;
        field.is_called(noun)
            || !columns
                .iter()
                .any(|column| index.field_at(*column).is_called(noun))
    }

    fn admits_subject(&self, fact: &Fact, has_its_unit: bool) -> bool {
        let index = self.binding.index;
        let record = self.binding.index.record(fact);
        // The named thing has its number already, so this one may be another's.
        let is_stated = |term| {
            self.stated.iter().any(|stated| {
                index.field(stated).own_term == Some(term)
                    || (stated.field == fact.field
                        && index
                            .record(stated)
                            .labels
                            .iter()
                            .any(|(_, label)| *label == term))
            })
        };
        if let Some(rival) = self.binding.rival(record) {
            return is_stated(rival.term)
                || self.stance.is_compared
                || (has_its_unit && !self.is_in_clause(&rival.tokens));
        }
        let is_named = || {
            self.names_field_of(fact)
                || record
                    .labels
                    .iter()
                    .any(|(_, term)| self.binding.names(*term))
        };
        // That the clause names something else is too weak a sign, unless citations narrow things too.
        if self.cited.is_none() || has_its_unit || !index.field(fact).in_list || is_named() {
            return true;
        }
        let is_subject = |mention: &&Mention| {
            let term = index.terms.get(mention.term);
            term.is_measure || !term.labels.is_empty()
        };
        !self
            .binding
            .mentions
            .iter()
            .filter(is_subject)
            .any(|mention| self.is_in_clause(&mention.tokens) && !is_stated(mention.term))
    }

    fn admits_day(&self, fact: &Fact) -> bool {
        let index = self.binding.index;
        let record = self.binding.index.record(fact);
        // The named day has its value of this thing already, so this one may be another day's.
        let is_stated = |stated: &&Fact| {
            let stated_of = index.record(stated);
            stated_of.labels == record.labels
                && (stated.field == fact.field
                    || (record.date.is_none() && stated_of.date.is_some()))
                && self.binding.admits_day(stated_of)
        };
        let may_be_another_days = || {
            (self.stance.is_compared || self.stated.iter().any(is_stated))
                && !((record.date.is_some() || fact.origin != FactOrigin::Field)
                    && self.binding.is_pinned_to_a_day())
        };
        if self.binding.own_days().next().is_none() || may_be_another_days() {
            return true;
        }
        let is_about_one_day = self.binding.own_days().all(Days::is_one_day);
        match fact.origin {
            FactOrigin::Sum => self.stance.is_total || !is_about_one_day,
            FactOrigin::Mean => self.stance.is_mean || !is_about_one_day,
            FactOrigin::Count => !is_about_one_day,
            // "X on Monday was 44" is about X's series, not about another field of X that happens to be 44.
            _ if record.date.is_none() && record.weekdays == 0 => {
                let is_named_here = |(_, term): &(u32, u32)| {
                    self.binding
                        .mentions
                        .iter()
                        .any(|mention| mention.term == *term && self.is_in_clause(&mention.tokens))
                };
                let has_days = || {
                    index
                        .all_series()
                        .take(MOST_CANDIDATES)
                        .map(|series| index.record(&series.facts[0]))
                        .any(|other| other.date.is_some() && other.labels == record.labels)
                };
                let is_counted = self
                    .unit()
                    .is_some_and(|unit| unit.measures == "count" || unit.days().is_some());
                let names_own_key = index
                    .field(fact)
                    .terms
                    .iter()
                    .take(2)
                    .any(|term| self.binding.names(*term));
                let is_about_series =
                    is_about_one_day && record.labels.iter().any(is_named_here) && has_days();
                !is_about_series || names_own_key || is_counted || self.stance.is_mean
            }
            _ => self.binding.admits_day(record),
        }
    }

    /// "From 340 to 371, adding 31": the difference of two values that the sentence gives, or that as a percentage.
    fn relates_stated_values(&self, low: f64, high: f64) -> bool {
        let is_share = self.unit().is_some_and(|unit| unit.measures == "share");
        self.stated
            .iter()
            .tuple_combinations()
            .filter(|(one, other)| one.field == other.field)
            .any(|(one, other)| {
                let apart = (one.value - other.value).abs();
                let is_percentage_of =
                    |base: f64| (low..=high).contains(&(100.0 * apart / base.abs()));
                (low..=high).contains(&apart)
                    || (is_share && (is_percentage_of(one.value) || is_percentage_of(other.value)))
            })
    }

    /// The time between two times of day in one record, or a bare hour as in "open 9-5".
    fn is_from_times(&self, low: f64, high: f64) -> bool {
        const MOST_TIMES: usize = 100;
        let times = self.binding.index.all_times().take(MOST_TIMES);
        let Some(unit) = self.unit() else {
            let hour = self.quantity.number.value;
            return self.stance.is_range_end
                && hour <= 24.0
                && times
                    .into_iter()
                    .any(|time| (time.value - hour * 60.0) % 720.0 == 0.0);
        };
        let is_one_record = |one: DocumentPlace, other: DocumentPlace| {
            (one.document, one.parent) == (other.document, other.parent)
        };
        unit.measures == "time"
            && times
                .tuple_combinations()
                .filter(|(one, other)| is_one_record(one.place, other.place))
                .any(|(earlier, later)| {
                    let minutes = later.value - earlier.value;
                    [minutes, 1440.0 - minutes]
                        .iter()
                        .any(|minutes| (low..=high).contains(&(minutes * 60.0 / unit.factor)))
                })
    }

    /// The sum or the mean of the rows that share a value which the sentence names, such as one person's.
    fn is_subtotal(&self, low: f64, high: f64) -> bool {
        let index = self.binding.index;
        let is_group = |mention: &&Mention| index.terms.get(mention.term).is_group;
        self.binding.mentions.iter().filter(is_group).any(|group| {
            self.is_sum_or_mean(low, high, |fact| {
                index.record(fact).groups.contains(&group.term)
            })
        })
    }

    /// "Revenue per employee": one field divided by another.
    fn is_ratio_of_fields(&self) -> bool {
        self.binding.mentions.iter().any(|mention| {
            self.binding.index.terms.get(mention.term).is_measure
                && mention
                    .tokens
                    .start
                    .checked_sub(1)
                    .is_some_and(|before| self.words.written(before) == "per")
                && self.is_in_clause(&mention.tokens)
        })
    }

    /// A sum or a mean over part of a series, or one value as a share of another.
    fn is_derived(&self, low: f64, high: f64) -> bool {
        let index = self.binding.index;
        if self.unit().is_some_and(|unit| unit.measures == "share") {
            let counts = 1..=index.longest_list.min(12);
            return counts
                .flat_map(|whole| (0..=whole).map(move |part| (part, whole)))
                .any(|(part, whole)| {
                    whole == index.longest_list
                        && (low..=high).contains(&(100.0 * part as f64 / whole as f64))
                });
        }
        if !self.stance.is_total && !self.stance.is_mean {
            return false;
        }
        self.words
            .has(self.words.clause(&self.tokens), WordRole::Part)
            || self.is_sum_or_mean(low, high, |_| true)
    }

    /// Whether the chosen values of some series add up to the claim, or average it. With too many, we cannot tell.
    fn is_sum_or_mean(&self, low: f64, high: f64, is_chosen: impl Fn(&Fact) -> bool) -> bool {
        let index = self.binding.index;
        if index
            .all_series()
            .take(MOST_CANDIDATES + 1)
            .map(|series| series.facts.len())
            .sum::<usize>()
            > MOST_CANDIDATES
        {
            return true;
        }
        index.all_series().any(|series| {
            let chosen = series
                .facts
                .iter()
                .filter(|fact| is_chosen(fact) && self.admits(fact, false));
            let (sum, count) = chosen.fold((0.0, 0.0), |(sum, count), fact| {
                (sum + fact.value, count + 1.0)
            });
            let in_own_unit = |value| {
                series
                    .unit
                    .zip(self.unit())
                    .map_or(Some(value), |(theirs, own)| theirs.convert(value, &own))
            };
            count > 1.0
                && [sum, sum / count]
                    .into_iter()
                    .filter_map(in_own_unit)
                    .any(|value| (low..=high).contains(&value))
        })
    }

    /// The real value that is closest to the claim, among those that the sentence can be about, or else among any.
    pub(crate) fn nearest(&self) -> Option<(&'s Fact, Option<Unit>)> {
        let value = self.quantity.number.value;
        let near = |in_unit: &'s FactsInUnit| {
            let converted = self
                .unit()
                .zip(in_unit.unit)
                .map(|(own, theirs)| own.convert(value, &theirs));
            let target = converted.flatten().unwrap_or(value);
            let middle = in_unit.facts.partition_point(|fact| fact.value < target);
            let window = &in_unit.facts[middle.saturating_sub(MOST_CANDIDATES / 20)
                ..in_unit.facts.len().min(middle + MOST_CANDIDATES / 20)];
            window.iter().map(move |fact| {
                let is_out_of_scope = self.cited.is_some_and(|cited| !cited.holds_fact(fact));
                let is_derived = fact.origin != FactOrigin::Field
                    && !(fact.origin == FactOrigin::Mean && self.stance.is_mean)
                    && !(fact.origin == FactOrigin::Sum && self.stance.is_total);
                let rank = (
                    is_out_of_scope,
                    !self.admits(fact, false),
                    is_derived,
                    converted == Some(None),
                );
                (
                    rank,
                    (fact.value - target).abs() / target.abs().max(1.0),
                    fact,
                    in_unit.unit,
                )
            })
        };
        let candidates = self
            .binding
            .index
            .all_facts()
            .filter(|in_unit| !in_unit.is_guess)
            .flat_map(near);
        candidates
            .min_by(|one, other| one.0.cmp(&other.0).then(one.1.total_cmp(&other.1)))
            .map(|(.., fact, unit)| (fact, unit))
    }
}
