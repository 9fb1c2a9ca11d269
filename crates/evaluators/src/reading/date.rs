//! A text that is one day of the calendar. A weekday and a time are passed over.

use std::sync::LazyLock;

use jiff::civil::Date;
use regex::Regex;

use crate::options::DateOrder;

/// No date is longer, whatever stands round it.
const MOST_BYTES: usize = 100;
const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] = [
    "monday",
    "tuesday",
    "wednesday",
    "thursday",
    "friday",
    "saturday",
    "sunday",
];
const FILLERS: [&str; 7] = ["st", "nd", "rd", "th", "of", "the", "at"];
const SEPARATORS: [char; 8] = ['/', '-', '.', ',', '–', '‐', '(', ')'];
const UNITS: [char; 7] = ['年', '月', '日', '號', '년', '월', '일'];

static TIME_OR_WEEKDAY: LazyLock<Regex> = LazyLock::new(|| {
    let half = r" ?[ap]\.?m\b\.?";
    let clock =
        format!(r"(?:^|[t ])[0-9]{{1,2}}(?:(?::[0-9]{{2}}){{1,2}}(?:\.[0-9]+)?(?:{half})?|{half})");
    let zone = r"(?: ?(?:z|utc|gmt)\b| [a-z]{2,3}t$)?(?: ?[+-][0-9]{2}:?[0-9]{2}\b)?";
    Regex::new(&format!(
        r"(?:{clock}|t[0-9]{{6}}){zone}|(?:星期|週|周)[一二三四五六日天]"
    ))
    .expect("the pattern is valid")
});

#[derive(Clone, Copy)]
enum Token<'t> {
    Digits(&'t str),
    Month(i8),
}

/// Without an order, a date that reads two ways is not read.
pub(super) fn read(written: &str, order: Option<DateOrder>) -> Option<Date> {
    let [day_first, month_first] = readings(written)?;
    match (order, day_first, month_first) {
        (Some(DateOrder::Dmy), ..) => day_first,
        (Some(DateOrder::Mdy), ..) => month_first,
        (None, Some(one), Some(other)) if one != other => None,
        (None, one, other) => one.or(other),
    }
}

/// The order that a date must be in, if only one gives a day.
pub(crate) fn shown_order(written: &str) -> Option<DateOrder> {
    match readings(written)? {
        [Some(_), None] => Some(DateOrder::Dmy),
        [None, Some(_)] => Some(DateOrder::Mdy),
        _ => None,
    }
}

/// The date with the day first, and with the month first.
fn readings(written: &str) -> Option<[Option<Date>; 2]> {
    use Token::{Digits, Month};
    if written.len() > MOST_BYTES {
        return None;
    }
    let text = words::usual_width(written.trim()).to_lowercase();
    let text = &*TIME_OR_WEEKDAY.replace_all(&text, " ");
    let either_order = |one: &str, other: &str, year| {
        Some([
            date(year, one_or_two(other)?, one),
            date(year, one_or_two(one)?, other),
        ])
    };
    let only = match tokens(text)?[..] {
        [Digits(year), Digits(month), Digits(day)] if year.len() == 4 || text.contains(UNITS) => {
            date(year, one_or_two(month)?, day)
        }
        [Digits(one), Digits(other), Digits(year)] => return either_order(one, other, year),
        [Digits(year), Month(month), Digits(day)] if year.len() == 4 => date(year, month, day),
        [Digits(day), Month(month), Digits(year)] | [Month(month), Digits(day), Digits(year)] => {
            date(year, month, day)
        }
        [Digits(all)] if all.len() == 8 => {
            match date(&all[..4], one_or_two(&all[4..6])?, &all[6..]) {
                Some(date) => Some(date),
                None => return either_order(&all[..2], &all[2..4], &all[4..]),
            }
        }
        _ => None,
    };
    Some([only, only])
}

fn tokens(mut text: &str) -> Option<Vec<Token<'_>>> {
    let mut tokens = Vec::new();
    loop {
        text = text.trim_start_matches(|next: char| {
            next.is_whitespace() || SEPARATORS.contains(&next) || UNITS.contains(&next)
        });
        if text.is_empty() {
            return Some(tokens);
        }
        let digits = text.bytes().take_while(u8::is_ascii_digit).count();
        let letters = text.bytes().take_while(u8::is_ascii_alphabetic).count();
        let word;
        (word, text) = text.split_at(digits + letters);
        let is_short_for = |name: &&str| word.len() >= 3 && name.starts_with(word);
        if digits > 0 {
            tokens.push(Token::Digits(word));
        } else if let Some(position) = MONTHS.iter().position(is_short_for) {
            tokens.push(Token::Month(position as i8 + 1));
        } else if !FILLERS.contains(&word) && !WEEKDAYS.iter().any(is_short_for) {
            return None;
        }
    }
}

fn one_or_two(digits: &str) -> Option<i8> {
    digits.parse().ok().filter(|_| digits.len() <= 2)
}

fn date(year: &str, month: i8, day: &str) -> Option<Date> {
    // A year of two digits is read as POSIX reads it.
    let year = match (year.len(), year.parse::<i16>().ok()?) {
        (4, year) => year,
        (2, year @ 69..) => 1900 + year,
        (2, year) => 2000 + year,
        _ => return None,
    };
    Date::new(year, month, one_or_two(day)?).ok()
}
