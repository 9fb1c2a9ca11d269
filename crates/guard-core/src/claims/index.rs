//! What the documents say: every number, date and time, with what it is about. Made once for a set of documents.

use std::collections::HashMap;

use super::dates::Date;
use super::lexicon::Unit;
use super::terms::{TermId, Terms};

/// A place in the documents.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Place {
    pub document: u32,
    pub node: u32,
    /// The object or list that holds it.
    pub parent: u32,
}

/// Where a number comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    /// It is a field's value.
    Field,
    /// It stands inside a text or a key, where we cannot tell what it is about.
    Text,
    /// It is worked out from a series. Its place is the list.
    Sum,
    Mean,
    Count,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Fact {
    /// A number, or a time of day in minutes.
    pub value: f64,
    pub place: Place,
    pub origin: Origin,
    pub field: u32,
    pub record: u32,
}

/// A path with its list positions folded.
#[derive(Debug, Default)]
pub(super) struct Field {
    /// Its own key, and the nearest keys above it.
    pub terms: Vec<TermId>,
    pub own_term: Option<TermId>,
    /// Whether a list lies on its path.
    pub in_list: bool,
    pub parent: u32,
    /// The words of its key, in lower case.
    pub words: Vec<String>,
    /// Its first few fields that hold the numbers of a list's rows, and whose keys are one word.
    pub columns: Vec<u32>,
}

impl Field {
    /// Whether a word of its key is this noun, or is short for it as `qty` is for "quantity".
    pub(super) fn is_called(&self, noun: &str) -> bool {
        self.words.iter().any(|word| {
            let mut letters = noun
                .bytes()
                .map(|letter| letter.to_ascii_lowercase())
                .peekable();
            let is_short = (3..=4).contains(&word.len())
                && letters.peek() == word.as_bytes().first()
                && word
                    .bytes()
                    .all(|wanted| letters.any(|letter| letter == wanted));
            is_short
                || word
                    .trim_end_matches('s')
                    .eq_ignore_ascii_case(noun.trim_end_matches('s'))
        })
    }
}

/// What is known of everything inside one object.
#[derive(Debug, Clone, Default)]
pub(super) struct Record {
    /// What tells it and the records round it from their siblings: a field, and its value there.
    pub labels: Vec<(u32, TermId)>,
    /// The values that it may share with some of its siblings.
    pub groups: Vec<TermId>,
    /// Its date, if its siblings have others.
    pub date: Option<Date>,
    pub weekdays: u8,
}

/// The numbers that have one unit, or no known one, in order.
#[derive(Debug)]
pub(super) struct Shelf {
    pub unit: Option<Unit>,
    /// Whether the unit only stands nearby, and may be another field's.
    pub is_guess: bool,
    pub facts: Vec<Fact>,
}

impl Shelf {
    pub(super) fn between(&self, low: f64, high: f64) -> &[Fact] {
        let rest = &self.facts[self.facts.partition_point(|fact| fact.value < low)..];
        &rest[..rest.partition_point(|fact| fact.value <= high)]
    }
}

/// The values of one field down one list.
#[derive(Debug)]
pub(super) struct Series {
    pub unit: Option<Unit>,
    pub facts: Vec<Fact>,
}

#[derive(Debug, Default)]
pub(super) struct Index {
    pub terms: Terms,
    pub fields: Vec<Field>,
    pub records: Vec<Record>,
    pub shelves: Vec<Shelf>,
    pub series: Vec<Series>,
    /// Each date that the documents hold, in order.
    pub dates: Vec<(Date, Place)>,
    /// Positions in `dates`, under every partial date that fits them.
    pub dates_by_part: HashMap<Date, Vec<u32>>,
    pub times: Vec<Fact>,
    /// Whether a number looks like a Unix time, whose time of day depends on a zone that we do not know.
    pub has_timestamps: bool,
    pub longest_list: usize,
    /// How many days the dates span.
    pub days_spanned: f64,
}

impl Index {
    /// The places of the documents' dates that agree with this one in every part that both have.
    pub(super) fn dates_like(&self, date: Date) -> impl Iterator<Item = Place> {
        let fitting = self
            .dates_by_part
            .get(&date)
            .into_iter()
            .flatten()
            .map(|position| &self.dates[*position as usize]);
        let without_year = date
            .year
            .and(date.month)
            .and_then(|_| self.dates_by_part.get(&Date { year: None, ..date }));
        let yearless = without_year
            .into_iter()
            .flatten()
            .take(1)
            .map(|position| &self.dates[*position as usize])
            .filter(|(known, _)| known.year.is_none());
        fitting.chain(yearless).map(|(_, place)| *place)
    }

    /// Whether a date that the documents lack may still be fair to name. A series may skip days, and a long one's ends
    /// are often rounded to a month's.
    pub(super) fn may_leave_out(&self, date: Date) -> bool {
        const ROUNDED_SHARE: f64 = 0.05;
        let Some(((first, _), (last, _))) = self.dates.first().zip(self.dates.last()) else {
            return false;
        };
        let is_near = |end: &Date| {
            (date.ordinal(end.year.unwrap_or(0)) - end.ordinal(0)).abs()
                <= self.days_spanned * ROUNDED_SHARE
        };
        let is_month_unclear = date.year.is_none()
            && date.month.is_none()
            && (first.year, first.month) != (last.year, last.month);
        is_month_unclear
            || (date.compare(*first).is_ge() && date.compare(*last).is_le())
            || is_near(first)
            || is_near(last)
    }

    pub(super) fn record(&self, fact: &Fact) -> &Record {
        &self.records[fact.record as usize]
    }

    pub(super) fn field(&self, fact: &Fact) -> &Field {
        &self.fields[fact.field as usize]
    }
}
