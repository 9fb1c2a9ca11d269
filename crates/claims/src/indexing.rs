//! Builds the [`Index`] in one walk of the documents.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use indexmap::IndexMap;
use itertools::Itertools;
use json::{Kind, Node};

use crate::dates::Date;
use crate::index::{
    DocumentPlace, Fact, FactOrigin, FactsInUnit, Index, IndexedField, RecordTraits, Series,
};
use crate::lexicon::read;
use crate::meaning::{Unit, WordRole};
use crate::numbers::Words;
use crate::reading::{Item, Said};
use crate::terms::{Terms, name_tokens, spaced};
use crate::tokens::Token;

/// How many keys and labels above a value are kept with it.
const KEPT_NAMES: usize = 8;
/// Seconds from 2001 to 2033.
const TIMESTAMPS: std::ops::Range<f64> = 1e9..2e9;

/// What holds for everything inside a node.
#[derive(Clone, Copy)]
struct Context {
    document: u32,
    field: u32,
    record: u32,
    /// From a `unit` field here or above.
    unit: Option<Unit>,
    /// From a table of units that lists this key or one above.
    listed_unit: Option<Unit>,
    /// The innermost list, and the record that it lies in.
    list: Option<(DocumentPlace, u32)>,
}

/// What a key says of its value.
#[derive(Clone, Copy, Default)]
struct KeyFacts {
    unit: Option<Unit>,
    is_generic: bool,
    is_unit: bool,
    date: Option<Date>,
    weekdays: u8,
}

struct Indexer<'d> {
    index: Index,
    field_ids: HashMap<(u32, &'d str), u32>,
    keys: Vec<KeyFacts>,
    terms: Terms,
    /// By the list, the record round it, and the field.
    series: IndexMap<(u32, u32, u32), (DocumentPlace, u32, Series)>,
    tokens: Vec<Token>,
    items: Vec<Item>,
}

/// Indexes documents, each with its name. They are numbered in order, from 0.
pub fn index(documents: &[(&str, Node<'_>)], aliases: &BTreeMap<String, Vec<String>>) -> Index {
    add_documents(Index::default(), Terms::new(aliases), documents)
}

/// An index of `base`'s documents and then these. The work does not grow with `base`, which is shared.
pub fn extend(base: &Arc<Index>, documents: &[(&str, Node<'_>)]) -> Index {
    add_documents(Index::over(base), Terms::over(&base.terms), documents)
}

fn add_documents(mut index: Index, terms: Terms, documents: &[(&str, Node<'_>)]) -> Index {
    let Index {
        first_field,
        first_record,
        ..
    } = index;
    index.fields.push(IndexedField::default());
    index.records.push(RecordTraits::default());
    let mut indexer = Indexer {
        index,
        terms,
        field_ids: HashMap::new(),
        keys: vec![KeyFacts::default()],
        series: IndexMap::new(),
        tokens: Vec::new(),
        items: Vec::new(),
    };
    for &(name, root) in documents {
        let context = Context {
            document: indexer.index.documents,
            field: indexer.field(first_field, name, false),
            record: first_record,
            unit: None,
            listed_unit: None,
            list: None,
        };
        indexer.visit(root, root, context);
        indexer.index.documents += 1;
    }
    indexer.finish()
}

fn place(context: Context, node: Node<'_>, parent: Node<'_>) -> DocumentPlace {
    DocumentPlace {
        document: context.document,
        node: node.id() as u32,
        parent: parent.id() as u32,
    }
}

/// `netPts` and `net_pts` are "net" and "pts".
fn key_words(key: &str) -> Vec<String> {
    let spaced = spaced(key).to_lowercase();
    spaced
        .split(|letter: char| !letter.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_owned)
        .collect()
}

/// The texts that may tell a record from its siblings: its own, and those of an object inside it, such as `player.name`.
fn label_candidates(record: Node<'_>) -> impl Iterator<Item = ((&str, &str), &str)> {
    let members = record
        .children()
        .filter(move |_| record.kind() == Kind::Object);
    let inner = members
        .clone()
        .filter(|member| member.kind() == Kind::Object)
        .filter_map(|member| Some(((member.key(), "name"), member.get("name")?.as_str()?)));
    members
        .filter_map(|member| Some(((member.key(), ""), member.as_str()?)))
        .chain(inner)
}

/// Whether an object is a table stored column by column, `{"column": {"0": …, "1": …}}`, as data frames write it.
fn is_columns(object: Node<'_>) -> bool {
    let is_column = |column: Node<'_>| {
        column.kind() == Kind::Object
            && column.child_count() > 1
            && column
                .children()
                .all(|cell| !cell.is_container() && cell.key().parse::<u32>().is_ok())
    };
    object.child_count() > 1 && object.children().all(is_column)
}

impl<'d> Indexer<'d> {
    fn key(&self, field: u32) -> KeyFacts {
        self.keys[(field - self.index.first_field) as usize]
    }

    /// The field for a key under another field. The items of a list have the key `[]`.
    fn field(&mut self, parent: u32, key: &'d str, is_named: bool) -> u32 {
        if let Some(known) = self.field_ids.get(&(parent, key)) {
            return *known;
        }
        let own_term = is_named.then(|| self.terms.term(key)).flatten();
        let above = self.index.field_at(parent);
        let terms = own_term
            .into_iter()
            .chain(above.terms.iter().copied())
            .take(KEPT_NAMES)
            .collect();
        let own_term = if key == "[]" {
            above.own_term
        } else {
            own_term
        };
        let in_list = above.in_list || key == "[]";
        let words = if in_list { key_words(key) } else { Vec::new() };
        self.index.fields.push(IndexedField {
            terms,
            own_term,
            in_list,
            parent,
            words,
            columns: Vec::new(),
        });
        let facts = if key == "[]" {
            self.key(parent)
        } else {
            self.key_facts(key)
        };
        self.keys.push(facts);
        *self
            .field_ids
            .entry((parent, key))
            .or_insert(self.index.first_field + self.keys.len() as u32 - 1)
    }

    fn key_facts(&mut self, key: &str) -> KeyFacts {
        let tokens = name_tokens(key);
        let Some(last) = tokens.last() else {
            return KeyFacts::default();
        };
        let is_generic = last.is(WordRole::Generic);
        let is_rate = tokens.iter().any(|token| token.is(WordRole::ScaleName));
        KeyFacts {
            unit: last
                .meaning
                .unit
                .filter(|unit| unit.is_telling() && !is_rate && last.end - last.start > 1),
            is_generic,
            is_unit: last.is(WordRole::UnitKey),
            date: self.whole_date(key),
            weekdays: if tokens.len() == 1 && last.meaning.weekdays.count_ones() == 1 {
                last.meaning.weekdays
            } else {
                0
            },
        }
    }

    fn read(&mut self, text: &str) {
        read(text, &mut self.tokens);
        Words {
            text,
            tokens: &self.tokens,
        }
        .items(None, &mut self.items);
    }

    /// The date that a short text starts with.
    fn whole_date(&mut self, text: &str) -> Option<Date> {
        if text.len() > 40 || !text.contains(|digit: char| digit.is_ascii_digit()) {
            return None;
        }
        self.read(text);
        match self
            .items
            .first()
            .filter(|item| item.tokens.start == 0)?
            .said
        {
            Said::Date(written)
                if written.or.is_none_or(|other| other == written.date)
                    && written.date.year.is_some() =>
            {
                Some(written.date)
            }
            Said::Quantity(year) if text.len() == 4 => Date::of_year(year.number.value),
            _ => None,
        }
    }

    fn visit(&mut self, node: Node<'d>, parent: Node<'d>, context: Context) {
        match node.kind() {
            Kind::Object if is_columns(node) => self.columns(node, parent, context),
            Kind::Object => self.object(node, context),
            Kind::Array => self.list(node, parent, context),
            Kind::Number => self.number(
                node.as_number().map_or(0.0, |number| number.as_f64()),
                None,
                place(context, node, parent),
                context,
            ),
            Kind::String => self.text(
                node.as_str().unwrap_or_default(),
                place(context, node, parent),
                context,
            ),
            _ => {}
        }
    }

    fn object(&mut self, object: Node<'d>, mut context: Context) {
        let fields = object
            .children()
            .map(|member| self.field(context.field, member.key(), true))
            .collect_vec();
        if let Some((member, _)) = object
            .children()
            .zip(&fields)
            .find(|(_, field)| self.key(**field).is_unit)
        {
            let unit = |name: Node<'_>| {
                name.as_str()
                    .and_then(Words::unit_named)
                    .filter(Unit::is_telling)
            };
            context.unit = unit(member);
            self.index.listed_units.extend(
                member
                    .children()
                    .filter_map(|listed| Some((listed.key().to_owned(), unit(listed)?))),
            );
        }
        for (member, field) in object.children().zip(fields) {
            let KeyFacts { date, weekdays, .. } = self.key(field);
            let listed_unit = self
                .index
                .listed_units
                .get(member.key())
                .copied()
                .or(context.listed_unit);
            let mut inner = Context {
                field,
                listed_unit,
                ..context
            };
            if date.is_some() || weekdays != 0 {
                inner.record = self.record(context.record, |record| {
                    record.date = date;
                    record.weekdays = weekdays | date.map_or(0, Date::weekday);
                });
            }
            if member.key().contains(|digit: char| digit.is_ascii_digit()) {
                self.loose_text(member.key(), place(context, member, object), inner);
            }
            self.visit(member, object, inner);
        }
    }

    fn record(&mut self, around: u32, fill: impl FnOnce(&mut RecordTraits)) -> u32 {
        let mut record = self.index.record_at(around).clone();
        fill(&mut record);
        record
            .labels
            .drain(..record.labels.len().saturating_sub(KEPT_NAMES));
        self.index.records.push(record);
        self.index.first_record + self.index.records.len() as u32 - 1
    }

    fn list(&mut self, list: Node<'d>, parent: Node<'d>, context: Context) {
        self.index.longest_list = self.index.longest_list.max(list.child_count());
        let inner = Context {
            field: self.field(context.field, "[]", false),
            list: Some((place(context, list, parent), context.record)),
            ..context
        };
        let rows = list
            .children()
            .map(|item| label_candidates(item).collect())
            .collect_vec();
        for (item, record) in list.children().zip(self.rows(&rows, inner)) {
            self.visit(item, list, Context { record, ..inner });
        }
    }

    fn columns(&mut self, table: Node<'d>, parent: Node<'d>, context: Context) {
        let mut rows = IndexMap::<&str, Vec<_>>::new();
        for (column, cell) in table
            .children()
            .flat_map(|column| column.children().map(move |cell| (column, cell)))
        {
            rows.entry(cell.key())
                .or_default()
                .extend(cell.as_str().map(|text| ((column.key(), ""), text)));
        }
        self.index.longest_list = self.index.longest_list.max(rows.len());
        let inner = Context {
            field: self.field(context.field, "[]", false),
            list: Some((place(context, table, parent), context.record)),
            ..context
        };
        let records = self.rows(&rows.values().cloned().collect_vec(), inner);
        for column in table.children() {
            let field = self.field(inner.field, column.key(), true);
            for (cell, row) in column
                .children()
                .filter_map(|cell| Some((cell, rows.get_index_of(cell.key())?)))
            {
                self.visit(
                    cell,
                    column,
                    Context {
                        field,
                        record: records[row],
                        ..inner
                    },
                );
            }
        }
    }

    /// A record for each row of a list. A text field labels the rows if most of its values differ.
    fn rows(&mut self, rows: &[Vec<((&'d str, &'d str), &'d str)>], context: Context) -> Vec<u32> {
        let mut values = HashMap::<_, HashSet<&str>>::new();
        for (key, text) in rows.iter().flatten() {
            _ = values.entry(*key).or_default().insert(text);
        }

        let record_of = |row: &Vec<((&'d str, &'d str), &'d str)>| {
            let mut labels = Vec::new();
            let mut groups = Vec::new();
            let mut date = None;
            for (key, text) in row.iter().filter(|(key, _)| values[key].len() > 1) {
                let field = self.field(context.field, key.0, true);
                if let Some(found) = self.whole_date(text) {
                    date.get_or_insert(found);
                } else if values[key].len() * 4 > rows.len() * 3
                    && !self.key(field).is_unit
                    && labels.len() < KEPT_NAMES
                {
                    labels.extend(self.label(field, text));
                } else if groups.len() < KEPT_NAMES && !self.key(field).is_unit {
                    groups.extend(self.group(text));
                }
            }
            if labels.is_empty() && groups.is_empty() && date.is_none() {
                return context.record;
            }
            self.record(context.record, |record| {
                record.labels.extend(labels);
                record.groups = groups;
                if let Some(date) = date {
                    record.date = Some(date);
                    record.weekdays = date.weekday();
                }
            })
        };
        rows.iter().map(record_of).collect()
    }

    fn label(&mut self, field: u32, text: &str) -> Option<(u32, u32)> {
        if !text.starts_with(char::is_alphabetic) {
            return None;
        }
        let term = self.terms.term(text)?;
        let labels = &mut self.terms.get_mut(term).labels;
        if !labels.contains(&field) && labels.len() < KEPT_NAMES {
            labels.push(field);
            self.terms.spell_parts(text, term);
        }
        Some((field, term))
    }

    fn group(&mut self, text: &str) -> Option<u32> {
        if !text.starts_with(char::is_alphabetic) {
            return None;
        }
        let term = self.terms.term(text)?;
        self.terms.get_mut(term).is_group = true;
        Some(term)
    }

    fn add_fact(&mut self, fact: Fact, unit: Option<Unit>, is_guess: bool) {
        let by_unit = &mut self.index.by_unit;
        match by_unit
            .iter_mut()
            .find(|in_unit| (in_unit.unit, in_unit.is_guess) == (unit, is_guess))
        {
            Some(in_unit) => in_unit.facts.push(fact),
            None => by_unit.push(FactsInUnit {
                unit,
                is_guess,
                facts: vec![fact],
            }),
        }
    }

    /// `written` is the unit that stood with the number in its own text.
    fn number(
        &mut self,
        value: f64,
        written: Option<Unit>,
        place: DocumentPlace,
        context: Context,
    ) {
        let fact = Fact {
            value,
            place,
            origin: FactOrigin::Field,
            field: context.field,
            record: context.record,
        };
        let key = self.key(context.field);
        // `min` and `hr` end many keys that are not about time.
        let is_doubtful = |unit: &Unit| key.is_generic || unit.name == "h";
        let sure = written
            .or(key.unit.filter(|unit| !is_doubtful(unit)))
            .or(context.listed_unit)
            .or(context.unit.filter(|_| key.is_generic));
        self.add_fact(fact, sure, false);
        let guess = key.unit.or(context.unit).filter(|_| sure.is_none());
        if let Some(unit) = guess {
            self.add_fact(fact, Some(unit), true);
        }
        if let Some((list, around)) = context.list {
            let series = self.series.entry((list.document, list.node, context.field));
            series
                .or_insert_with(|| {
                    (
                        list,
                        around,
                        Series {
                            unit: sure,
                            facts: Vec::new(),
                        },
                    )
                })
                .2
                .facts
                .push(fact);
            if let Some(term) = self.index.field_at(context.field).own_term {
                self.terms.get_mut(term).is_measure = true;
            }
        }
        if let Some(seconds) = [value, value / 1000.0]
            .into_iter()
            .find(|seconds| TIMESTAMPS.contains(seconds))
        {
            self.index.has_timestamps = true;
            // The date depends on the time zone.
            self.index.dates.extend(
                [-43_200.0, 50_400.0]
                    .into_iter()
                    .filter_map(|zone| Some((Date::of_timestamp(seconds + zone)?, place))),
            );
        }
    }

    fn text(&mut self, text: &str, place: DocumentPlace, context: Context) {
        self.read(text);
        match &self.items[..] {
            [
                Item {
                    said: Said::Quantity(only),
                    tokens,
                },
            ] if tokens.len() == self.tokens.len() && !only.number.in_words => {
                self.number(
                    only.number.value,
                    only.unit.filter(Unit::is_telling),
                    place,
                    context,
                );
            }
            _ => self.loose_text(text, place, context),
        }
    }

    /// Every reading of every run of digits supports a claim, since we cannot tell what a text means by it.
    fn loose_text(&mut self, text: &str, place: DocumentPlace, context: Context) {
        self.read(text);
        let fact = |value| Fact {
            value,
            place,
            origin: FactOrigin::Text,
            field: context.field,
            record: context.record,
        };
        let is_only_dates = self
            .items
            .iter()
            .all(|item| !matches!(item.said, Said::Quantity(_)))
            && text.len() <= 40;
        let words = Words {
            text,
            tokens: &self.tokens,
        };
        let mut numbers = (0..self.tokens.len())
            .filter(|_| !is_only_dates)
            .filter_map(|at| Some((words.digits(at)?.0, None)))
            .collect_vec();
        for item in &self.items {
            match item.said {
                Said::Quantity(quantity) => numbers.extend(
                    [None, quantity.unit.filter(Unit::is_telling)]
                        .into_iter()
                        .dedup()
                        .map(|unit| (quantity.number.value, unit)),
                ),
                Said::Date(written) => self.index.dates.extend(
                    [Some(written.date), written.or]
                        .into_iter()
                        .flatten()
                        .map(|date| (date, place)),
                ),
                Said::Time(time) => self.index.times.push(fact(time.minutes.into())),
                Said::Weekdays(_) => {}
            }
        }
        for (value, unit) in numbers {
            self.add_fact(fact(value), unit, unit.is_some());
        }
    }

    fn note_column(&mut self, field: u32) {
        const MOST_COLUMNS: usize = 40;
        let IndexedField { parent, words, .. } = self.index.field_at(field);
        let parent = *parent as usize;
        let is_plain = words.len() == 1 && !self.key(field).is_generic;
        let columns = &mut self.index.fields[parent - self.index.first_field as usize].columns;
        if is_plain && columns.len() < MOST_COLUMNS && !columns.contains(&field) {
            columns.push(field);
        }
    }

    fn finish(mut self) -> Index {
        for (list, record, series) in std::mem::take(&mut self.series)
            .into_values()
            .filter(|(.., series)| series.facts.len() > 1)
        {
            self.note_column(series.facts[0].field);
            let derived = |value, origin| Fact {
                value,
                place: list,
                origin,
                record,
                field: series.facts[0].field,
            };
            let sorted = series
                .facts
                .iter()
                .map(|fact| fact.value)
                .sorted_by(f64::total_cmp)
                .collect_vec();
            let sum = sorted.iter().sum::<f64>();
            let count = sorted.len();
            let median = f64::midpoint(sorted[(count - 1) / 2], sorted[count / 2]);
            for fact in [
                derived(sum, FactOrigin::Sum),
                derived(sum / count as f64, FactOrigin::Mean),
                derived(median, FactOrigin::Mean),
            ] {
                self.add_fact(fact, series.unit, false);
            }
            self.add_fact(derived(count as f64, FactOrigin::Count), None, false);
            self.index.series.push(series);
        }
        let mut index = self.index;
        index.terms = Arc::new(self.terms);
        for in_unit in index.by_unit.iter_mut() {
            in_unit
                .facts
                .sort_by(|one, other| one.value.total_cmp(&other.value));
        }
        index
            .times
            .sort_by(|one, other| one.value.total_cmp(&other.value));
        index.dates.sort_by_key(|(date, _)| *date);
        for (position, (date, _)) in (0..).zip(&index.dates) {
            let Date { year, month, day } = *date;
            let parts = [
                (year, month, day),
                (None, month, day),
                (year, month, None),
                (None, month, None),
                (year, None, None),
                (None, None, day),
            ];
            for (year, month, day) in parts.into_iter().unique() {
                index
                    .dates_by_part
                    .entry(Date { year, month, day })
                    .or_default()
                    .push(position);
            }
        }
        let ordinals = index
            .dates
            .iter()
            .filter(|(date, _)| date.year.is_some())
            .map(|(date, _)| date.ordinal(0));
        let earlier = index
            .day_range
            .into_iter()
            .flat_map(|(first, last)| [first, last]);
        index.day_range = ordinals.chain(earlier).minmax().into_option();
        index
    }
}
