//! What the documents say: every number, date and time, with what it is about.

use std::collections::HashMap;
use std::sync::Arc;

use itertools::Itertools;

use crate::dates::Date;
use crate::meaning::Unit;
use crate::terms::{TermId, Terms};

/// A place in the documents.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct DocumentPlace {
    /// The document's number in the index.
    pub document: u32,
    /// The [`json::Node::id`] there.
    pub node: u32,
    /// The object or list that holds it.
    pub(crate) parent: u32,
}

/// Where a number comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum FactOrigin {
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
pub(crate) struct Fact {
    /// A number, or a time of day in minutes.
    pub value: f64,
    pub place: DocumentPlace,
    pub origin: FactOrigin,
    pub field: u32,
    pub record: u32,
}

/// A path with its list positions folded.
#[derive(Debug, Default)]
pub(crate) struct IndexedField {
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

impl IndexedField {
    /// Whether a word of its key is this noun, or is short for it as `qty` is for "quantity".
    pub(crate) fn is_called(&self, noun: &str) -> bool {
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
pub(crate) struct RecordTraits {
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
pub(crate) struct FactsInUnit {
    pub unit: Option<Unit>,
    /// Whether the unit only stands nearby, and may be another field's.
    pub is_guess: bool,
    pub facts: Vec<Fact>,
}

impl FactsInUnit {
    pub(crate) fn between(&self, low: f64, high: f64) -> &[Fact] {
        let rest = &self.facts[self.facts.partition_point(|fact| fact.value < low)..];
        &rest[..rest.partition_point(|fact| fact.value <= high)]
    }
}

/// The values of one field down one list.
#[derive(Debug)]
pub(crate) struct Series {
    pub unit: Option<Unit>,
    pub facts: Vec<Fact>,
}

/// What some documents say. It may lie over the index of others, so that a document which many cases share is read once.
#[derive(Debug, Default)]
pub struct Index {
    base: Option<Arc<Index>>,
    /// How many documents it covers, with those of `base`.
    pub(crate) documents: u32,
    /// The ids of the first of `fields` and of `records`. Lower ones are those of `base`.
    pub(crate) first_field: u32,
    pub(crate) first_record: u32,
    /// From objects such as `"units": {"wind": "m/s"}`.
    pub(crate) listed_units: HashMap<String, Unit>,
    pub(crate) terms: Arc<Terms>,
    pub(crate) fields: Vec<IndexedField>,
    pub(crate) records: Vec<RecordTraits>,
    pub(crate) by_unit: Vec<FactsInUnit>,
    pub(crate) series: Vec<Series>,
    /// Each date that the documents hold, in order.
    pub(crate) dates: Vec<(Date, DocumentPlace)>,
    /// Positions in `dates`, under every partial date that fits them.
    pub(crate) dates_by_part: HashMap<Date, Vec<u32>>,
    pub(crate) times: Vec<Fact>,
    /// Whether a number looks like a Unix time, whose time of day depends on a zone that we do not know.
    pub(crate) has_timestamps: bool,
    pub(crate) longest_list: usize,
    /// The ordinals of the first and the last day.
    pub(crate) day_range: Option<(f64, f64)>,
}

impl Index {
    pub(crate) fn over(base: &Arc<Self>) -> Self {
        Self {
            base: Some(Arc::clone(base)),
            documents: base.documents,
            first_field: base.first_field + base.fields.len() as u32,
            first_record: base.first_record + base.records.len() as u32,
            listed_units: base.listed_units.clone(),
            has_timestamps: base.has_timestamps,
            longest_list: base.longest_list,
            day_range: base.day_range,
            ..Self::default()
        }
    }

    fn layers(&self) -> impl Iterator<Item = &Self> + Clone {
        std::iter::successors(Some(self), |index| index.base.as_deref())
    }

    pub(crate) fn all_facts(&self) -> impl Iterator<Item = &FactsInUnit> {
        self.layers().flat_map(|index| &index.by_unit)
    }

    pub(crate) fn all_series(&self) -> impl Iterator<Item = &Series> {
        self.layers().flat_map(|index| &index.series)
    }

    pub(crate) fn all_dates(&self) -> impl Iterator<Item = &(Date, DocumentPlace)> {
        self.layers().flat_map(|index| &index.dates)
    }

    pub(crate) fn all_times(&self) -> impl Iterator<Item = &Fact> + Clone {
        self.layers().flat_map(|index| &index.times)
    }

    pub(crate) fn time_count(&self) -> usize {
        self.layers().map(|index| index.times.len()).sum()
    }

    /// How many days the dates span.
    pub(crate) fn days_spanned(&self) -> f64 {
        self.day_range
            .map_or(0.0, |(first, last)| last - first + 1.0)
    }

    /// The places of the documents' dates that agree with this one in every part that both have.
    pub(crate) fn dates_like(&self, date: Date) -> impl Iterator<Item = DocumentPlace> {
        self.layers()
            .flat_map(move |index| index.own_dates_like(date))
    }

    fn own_dates_like(&self, date: Date) -> impl Iterator<Item = DocumentPlace> {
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
    pub(crate) fn may_leave_out(&self, date: Date) -> bool {
        const ROUNDED_SHARE: f64 = 0.05;
        let ends = self
            .layers()
            .flat_map(|index| index.dates.first().into_iter().chain(index.dates.last()));
        let Some((first, last)) = ends.map(|(date, _)| date).minmax().into_option() else {
            return false;
        };
        let is_near = |end: &Date| {
            (date.ordinal(end.year.unwrap_or(0)) - end.ordinal(0)).abs()
                <= self.days_spanned() * ROUNDED_SHARE
        };
        let is_month_unclear = date.year.is_none()
            && date.month.is_none()
            && (first.year, first.month) != (last.year, last.month);
        is_month_unclear
            || (date.compare(*first).is_ge() && date.compare(*last).is_le())
            || is_near(first)
            || is_near(last)
    }

    pub(crate) fn record(&self, fact: &Fact) -> &RecordTraits {
        self.record_at(fact.record)
    }

    pub(crate) fn record_at(&self, id: u32) -> &RecordTraits {
        match &self.base {
            Some(base) if id < self.first_record => base.record_at(id),
            _ => &self.records[(id - self.first_record) as usize],
        }
    }

    pub(crate) fn field(&self, fact: &Fact) -> &IndexedField {
        self.field_at(fact.field)
    }

    pub(crate) fn field_at(&self, id: u32) -> &IndexedField {
        match &self.base {
            Some(base) if id < self.first_field => base.field_at(id),
            _ => &self.fields[(id - self.first_field) as usize],
        }
    }
}
