//! Finds the entries of `fields` under which a wrong answer would pass, if it differs only in form.

use json::{JsonPath, Map, Node, Value};

use crate::answer::{AnswerKey, Expected, ExpectedForm, FieldEntry};
use crate::findings::FieldFindings;
use crate::options::{DateOrder, DecimalMark, FieldOptions, ReadAs};
use crate::reading::{Reading, Spelling, shown_order};

/// A round frees the order of one level of lists, or adds readings.
const ROUNDS: usize = 5;
/// Nobody pastes more entries than this.
const MOST_ENTRIES: usize = 100;
/// How many unpaired values of the reply are held against an unpaired one of the answer.
const UNPAIRED_TRIED: usize = 100;

/// Empty if there are none. Those that are returned were tried: the reply passes under them.
pub(crate) fn forgiving_entries(
    key: &AnswerKey,
    findings: &FieldFindings<'_>,
    reply: &Value,
    forced_keys: &[String],
) -> Map<FieldOptions> {
    let passes = |entries: &[(String, FieldOptions)]| {
        with_entries(key, entries)
            .is_some_and(|key| FieldFindings::of(&key, reply, forced_keys).total.faults == 0)
    };
    let mut entries = Vec::new();
    let mut next = suggestions(key, findings);
    for _ in 0..ROUNDS {
        if next.is_empty() {
            break;
        }
        entries.append(&mut next);
        let Some(forgiving) = with_entries(key, &entries) else {
            break;
        };
        let findings = FieldFindings::of(&forgiving, reply, forced_keys);
        if findings.total.faults > 0 {
            next = suggestions(&forgiving, &findings);
            continue;
        }
        // A list may have looked shuffled only because its values had another form.
        for position in (0..entries.len()).rev() {
            let without = [&entries[..position], &entries[position + 1..]].concat();
            if entries[position].1.is_for_lists() && !without.is_empty() && passes(&without) {
                entries = without;
            }
        }
        return entries.into_iter().collect();
    }
    Map::default()
}

fn with_entries(key: &AnswerKey, entries: &[(String, FieldOptions)]) -> Option<AnswerKey> {
    let mut terms = key.terms.clone();
    for (path, options) in entries {
        terms.entries.push(FieldEntry {
            path: JsonPath::parse(path).ok()?,
            options: options.clone(),
            is_for_whole: false,
        });
    }
    AnswerKey::compile(&key.value, terms).ok()
}

/// A reading for each field that differs; or else, if only ordered lists are in the way, that their order not count.
fn suggestions(key: &AnswerKey, findings: &FieldFindings<'_>) -> Vec<(String, FieldOptions)> {
    let mut by_field: Vec<(usize, FieldOptions)> = Vec::new();
    let mut needs_another_order = false;
    // Items of a list that have no value in common are not paired, though one may be the other in another form.
    let unpaired = findings
        .differences
        .iter()
        .filter(|difference| difference.before.is_none());
    let unpaired: Vec<_> = unpaired
        .filter_map(|difference| difference.after.as_ref())
        .collect();
    let omitted = findings
        .differences
        .iter()
        .filter(|difference| difference.after.is_none())
        .count();
    for (difference, site) in findings.differences.iter().zip(&findings.sites) {
        if by_field.len() > MOST_ENTRIES {
            return Vec::new();
        }
        let forgives = |expected: &Expected, given: &Value| {
            Some((
                expected.field,
                forgiving_reading(key, expected, given.node())?,
            ))
        };
        let found = match (site.expected, &difference.after) {
            (Some(expected), Some(given)) => forgives(expected, given),
            _ if omitted != unpaired.len() || site.is_in_ordered_list => None,
            (Some(expected), None) => unpaired
                .iter()
                .take(UNPAIRED_TRIED)
                .find_map(|given| forgives(expected, given)),
            (None, _) => continue,
        };
        match found {
            Some((field, options)) => {
                match by_field.iter_mut().find(|(known, _)| *known == field) {
                    Some((_, known)) if options.covers(known) => *known = options,
                    Some(_) => {}
                    None => by_field.push((field, options)),
                }
            }
            None if site.is_in_ordered_list => needs_another_order = true,
            None => return Vec::new(),
        }
    }
    if needs_another_order {
        by_field.clear();
        for field in &findings.maybe_shuffled {
            if by_field.len() < MOST_ENTRIES && by_field.iter().all(|(known, _)| known != field) {
                by_field.push((
                    *field,
                    FieldOptions {
                        unordered: Some(true),
                        ..FieldOptions::default()
                    },
                ));
            }
        }
    }
    let mut entries = Vec::new();
    for (field, mut options) in by_field {
        let field = &key.fields[field];
        // The new entry takes the place of the one that decides now, so it must say all that that one says.
        if let Some(entry) = field.entry {
            options = options.or_each_key(&key.terms.entries[entry].options);
        }
        if options.check().is_err() {
            return Vec::new();
        }
        entries.push((field.name.clone(), options));
    }
    entries
}

/// Only for a value that is read strictly. Where the user has chosen a reading, it stands.
fn forgiving_reading(
    key: &AnswerKey,
    expected: &Expected,
    given: Node<'_>,
) -> Option<FieldOptions> {
    let current = match &expected.form {
        ExpectedForm::OneOf(choices) => {
            return choices
                .iter()
                .find_map(|choice| forgiving_reading(key, choice, given));
        }
        ExpectedForm::Leaf(leaf) if leaf.canonical.is_some() => &key.readings[leaf.reading],
        _ => return None,
    };
    if !matches!(
        current.spelling,
        Spelling::Json | Spelling::Letter | Spelling::JsonNumber
    ) {
        return None;
    }
    let expected = key.node(expected);
    let read_as = |read_as| FieldOptions {
        read_as: Some(read_as),
        ..FieldOptions::default()
    };
    let is_read = |options: &FieldOptions, node| {
        Reading::of(options, current).is_ok_and(|reading| reading.read(node).is_some())
    };
    let forgives = |options: &FieldOptions| {
        let reading = Reading::of(options, current).ok()?;
        Some(reading.are_equal(&reading.read(expected)?, &reading.read(given)?))
    };

    // `as: number` does not compare currencies, but another currency is more than another form.
    let currency = |node: Node<'_>| {
        let is_of_number = |character: char| {
            character.is_numeric() || character.is_whitespace() || ".,'()+-−".contains(character)
        };
        node.as_str()
            .unwrap_or_default()
            .replace(is_of_number, "")
            .to_lowercase()
    };
    let [of_expected, of_given] = [expected, given].map(currency);
    let has_other_currency =
        !of_expected.is_empty() && !of_given.is_empty() && of_expected != of_given;

    let mut number = read_as(ReadAs::Number);
    if !is_read(&number, expected) || !is_read(&number, given) {
        number.decimal = Some(DecimalMark::Comma);
    }
    let are_numbers = forgives(&number).is_some();
    let mut candidates = Vec::from_iter((!has_other_currency).then_some(number));
    let shown = [expected, given]
        .into_iter()
        .find_map(|node| shown_order(node.as_text()?));
    for order in [shown, Some(DateOrder::Dmy), Some(DateOrder::Mdy)] {
        candidates.push(FieldOptions {
            order,
            ..read_as(ReadAs::Date)
        });
    }
    // Two numbers that differ are not the same text either, whatever brackets or signs they have.
    if !are_numbers {
        candidates.push(read_as(ReadAs::Text));
    }
    candidates
        .into_iter()
        .find(|options| forgives(options) == Some(true))
}
