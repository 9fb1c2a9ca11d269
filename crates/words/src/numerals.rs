//! Where a number in running text starts and ends. Its sign, its separators and its scale belong to it.

use crate::scripts::is_unspaced;

const CURRENCY_SIGNS: [char; 5] = ['$', '€', '£', '¥', '₹'];
/// Between two digits, these are always a part of the number.
const JOINERS: [char; 5] = ['.', '\'', '．', '٫', '/'];
const SCALE_LETTERS: [&str; 6] = ["k", "K", "M", "B", "bn", "mn"];
const SCALE_CHARACTERS: [char; 6] = ['百', '千', '萬', '万', '億', '亿'];
/// How far from a comma other commas are looked for.
const NUMBER_BYTES: usize = 32;

/// Whether the place between two texts lies inside a number.
pub fn cuts_number(before: &str, after: &str) -> bool {
    if ends_in_digit(before) {
        return starts_with_digit(after) || goes_on(before, after);
    }
    if starts_amount(after) && ends_in_minus(before) {
        return true;
    }
    if !starts_with_digit(after) {
        return false;
    }
    if let Some(rest) = before.strip_suffix(',') {
        return ends_in_digit(rest) && is_comma_in_number(rest, after);
    }
    let follows_bare_point = before
        .strip_suffix('.')
        .is_some_and(|rest| rest.is_empty() || rest.ends_with([' ', '$']));
    follows_bare_point
        || before.strip_suffix(JOINERS).is_some_and(ends_in_digit)
        || ends_in_minus(without_currency(before))
}

/// Whether the text starts with a number, which may have a currency before it.
pub fn starts_amount(text: &str) -> bool {
    let code_length = text
        .bytes()
        .take(3)
        .take_while(u8::is_ascii_uppercase)
        .count();
    starts_with_digit(text[code_length..].trim_start_matches(CURRENCY_SIGNS))
}

fn without_currency(text: &str) -> &str {
    let text = text.strip_suffix(CURRENCY_SIGNS).unwrap_or(text);
    &text[..text.len()
        - text
            .bytes()
            .rev()
            .take(3)
            .take_while(u8::is_ascii_uppercase)
            .count()]
}

fn starts_with_digit(text: &str) -> bool {
    text.starts_with(char::is_numeric)
}

fn ends_in_digit(text: &str) -> bool {
    text.ends_with(char::is_numeric)
}

/// Whether the text ends in a dash that is a sign, and not a range's, a name's or a rule's.
fn ends_in_minus(text: &str) -> bool {
    let joins =
        |last: char| (last.is_alphanumeric() && !is_unspaced(last)) || matches!(last, '%' | '-');
    text.strip_suffix(['-', '−'])
        .is_some_and(|rest| !rest.ends_with(joins))
}

/// Whether what follows some digits changes their value.
fn goes_on(digits: &str, after: &str) -> bool {
    if let Some(rest) = after.strip_prefix(',') {
        return starts_with_digit(rest) && is_comma_in_number(digits, rest);
    }
    let exponent = after
        .strip_prefix(['e', 'E'])
        .map(|rest| rest.trim_start_matches(['-', '+']));
    let is_scale = |letters: &&str| {
        after
            .strip_prefix(letters)
            .is_some_and(|rest| !rest.starts_with(char::is_alphanumeric))
    };
    // After a space, only a group that could not stand alone is known to belong to the number.
    let is_group = after
        .strip_prefix(" 0")
        .is_some_and(|rest| leading_digits(rest) == 2);
    after
        .strip_prefix(JOINERS)
        .or(exponent)
        .is_some_and(starts_with_digit)
        || SCALE_LETTERS.iter().any(is_scale)
        || after.starts_with(SCALE_CHARACTERS)
        || is_group
}

fn leading_digits(text: &str) -> usize {
    text.bytes()
        .take(NUMBER_BYTES)
        .take_while(u8::is_ascii_digit)
        .count()
}

/// Whether a comma between digits marks thousands or decimals, and not the cells of a row such as `lamp,30,45`.
fn is_comma_in_number(before: &str, after: &str) -> bool {
    let digits_after = leading_digits(after);
    let digits_before = before
        .bytes()
        .rev()
        .take(NUMBER_BYTES)
        .take_while(u8::is_ascii_digit)
        .count();
    let earlier = &before[..before.len() - digits_before];
    let next_group = after[digits_after..]
        .strip_prefix(',')
        .map_or(0, leading_digits);
    // India groups by two, but for the last three.
    let marks_thousands = digits_after == 3 || (digits_after == 2 && next_group == 3);
    marks_thousands || (!earlier.ends_with(',') && next_group == 0)
}
