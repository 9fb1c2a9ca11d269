//! Reads dates and times of day.

use std::fmt;

use crate::meaning::WordRole;
use crate::numbers::Words;
use crate::tokens::Class;

const YEARS: std::ops::RangeInclusive<u32> = 1000..=2200;

/// A date, of which any part may be unsaid.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Date {
    pub year: Option<u16>,
    pub month: Option<u8>,
    pub day: Option<u8>,
}

impl Date {
    fn new(year: Option<u32>, month: Option<u32>, day: Option<u32>) -> Option<Self> {
        let fits = year.is_none_or(|year| YEARS.contains(&year))
            && month.is_none_or(|month| (1..=12).contains(&month))
            && day.is_none_or(|day| (1..=31).contains(&day));
        fits.then(|| Self {
            year: year.map(|year| year as u16),
            month: month.map(|month| month as u8),
            day: day.map(|day| day as u8),
        })
    }

    pub(crate) fn of_year(year: f64) -> Option<Self> {
        Self::new(Some(year as u32), None, None).filter(|_| year.fract() == 0.0 && year >= 1800.0)
    }

    pub(crate) fn of_timestamp(seconds: f64) -> Option<Self> {
        Self::of_civil(
            jiff::Timestamp::from_second(seconds as i64)
                .ok()?
                .to_zoned(jiff::tz::TimeZone::UTC)
                .date(),
        )
    }

    fn civil(self) -> Option<jiff::civil::Date> {
        jiff::civil::Date::new(self.year? as i16, self.month? as i8, self.day? as i8).ok()
    }

    fn of_civil(date: jiff::civil::Date) -> Option<Self> {
        Self::new(
            u32::try_from(date.year()).ok(),
            Some(date.month() as u32),
            Some(date.day() as u32),
        )
    }

    /// The bit of its day of the week, from Monday; 0 if that is not known.
    pub(crate) fn weekday(self) -> u8 {
        self.civil()
            .map_or(0, |date| 1 << date.weekday().to_monday_zero_offset())
    }

    /// Roughly which day it is, for distances.
    pub(crate) fn ordinal(self, default_year: u16) -> f64 {
        f64::from(self.year.unwrap_or(default_year)) * 365.25
            + f64::from(self.month.unwrap_or(1)) * 30.44
            + f64::from(self.day.unwrap_or(1))
    }

    /// This date with only the parts that `other` has too.
    pub(crate) fn as_precise_as(self, other: Self) -> Self {
        Self {
            year: other.year.and(self.year),
            month: other.month.and(self.month),
            day: other.day.and(self.day),
        }
    }

    /// Compares the parts that both have.
    pub(crate) fn compare(self, other: Self) -> std::cmp::Ordering {
        self.as_precise_as(other).cmp(&other.as_precise_as(self))
    }
}

impl fmt::Display for Date {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = [
            self.year,
            self.month.map(u16::from),
            self.day.map(u16::from),
        ]
        .into_iter()
        .flatten();
        out.write_str(
            &parts
                .map(|part| format!("{part:02}"))
                .collect::<Vec<_>>()
                .join("-"),
        )
    }
}

/// A date as it was written.
#[derive(Debug, Clone, Copy)]
pub(crate) struct WrittenDate {
    pub date: Date,
    /// The other reading of `03/04`.
    pub or: Option<Date>,
    /// False where it may as well be a score or a fraction.
    pub is_sure: bool,
    pub end: usize,
}

impl WrittenDate {
    fn sure(date: Option<Date>, end: usize) -> Option<Self> {
        Some(Self {
            date: date?,
            or: None,
            is_sure: true,
            end,
        })
    }
}

/// A time of day, in minutes.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Time {
    pub minutes: u32,
    /// Whether it may as well be twelve hours later.
    pub is_half_day: bool,
    pub end: usize,
}

impl Words<'_> {
    pub(crate) fn date(&self, at: usize) -> Option<WrittenDate> {
        self.numeric_date(at)
            .or_else(|| self.english_date(at))
            .or_else(|| self.chinese_date(at))
    }

    /// The digits after a separator that has no space round it.
    fn part_after(&self, at: usize, separator: char) -> Option<(u32, usize)> {
        let is_joined = self
            .at(at)
            .is_some_and(|mark| mark.glued && mark.first == separator)
            && self.at(at + 1)?.glued;
        self.integer(at + 1).filter(|_| is_joined)
    }

    /// `2026-09-21`, `2026.09.21`, `21/09/2026`, `9/21`, `2026-09`.
    fn numeric_date(&self, at: usize) -> Option<WrittenDate> {
        let separator = self
            .at(at + 1)
            .filter(|_| self.has_glued(at + 1, "-/.‑"))?
            .first;
        let (parts, end) = match self.written(at).split_once('.') {
            Some((first, second)) if separator == '.' => (
                [first, second].map(|part| Some((part.parse().ok()?, part.len()))),
                at + 1,
            ),
            _ => (
                [self.integer(at), self.part_after(at + 1, separator)],
                at + 3,
            ),
        };
        let [(first, first_digits), (second, second_digits)] = [parts[0]?, parts[1]?];
        let either_order = |year, is_sure, end| {
            let month_first = Date::new(year, Some(first), Some(second));
            let day_first = Date::new(year, Some(second), Some(first));
            Some(WrittenDate {
                date: month_first.or(day_first)?,
                or: day_first,
                is_sure,
                end,
            })
        };
        match (first_digits, self.part_after(end, separator)) {
            (4, Some((day, ..=2))) => {
                WrittenDate::sure(Date::new(Some(first), Some(second), Some(day)), end + 2)
            }
            (4, None) if second_digits == 2 => Some(WrittenDate {
                is_sure: false,
                ..WrittenDate::sure(Date::new(Some(first), Some(second), None), end)?
            }),
            (..=2, Some((year, 4))) => either_order(Some(year), true, end + 2),
            (..=2, Some((year, 2))) if separator == '/' => {
                either_order(Some(2000 + year), false, end + 2)
            }
            // Many Chinese words start with a unit's character, so there the documents decide.
            (..=2, None) if self.at(end).is_some_and(|next| next.meaning.unit.is_some()) => {
                either_order(None, false, end)
                    .filter(|_| separator == '/' && self.tokens[end].class == Class::Han)
            }
            (..=2, None) => {
                let is_padded =
                    first_digits == 2 && second_digits == 2 && (first < 10 || second < 10);
                let is_announced = self
                    .before(at)
                    .is_some_and(|before| before.is(WordRole::On))
                    || self
                        .at(end)
                        .is_some_and(|next| ['的', '當', '当', '那'].contains(&next.first))
                    || (at == 0
                        && self
                            .at(end)
                            .is_some_and(|next| next.class == Class::Han || next.is_mark(":：")));
                either_order(
                    None,
                    is_padded || (is_announced && (separator == '/' || first_digits == 2)),
                    end,
                )
                .filter(|_| separator == '/' || (first_digits == 2 && second_digits == 2))
            }
            _ => None,
        }
    }

    /// A day of the month and the token after it: `21`, `21st`.
    fn day(&self, at: usize) -> Option<(u32, usize)> {
        let (day, _) = self.integer(at).filter(|(day, digits)| {
            (1..=31).contains(day) && *digits <= 2 && self.part_after(at + 1, ':').is_none()
        })?;
        Some((
            day,
            at + 1 + usize::from(self.is(at + 1, WordRole::Ordinal)),
        ))
    }

    /// A year after a month or a day, and the token after it.
    fn year(&self, at: usize) -> (Option<u32>, usize) {
        let skipped = usize::from(self.has_glued(at, ",") || self.written(at) == "of");
        let has_no_unit = self
            .at(at + skipped + 1)
            .is_none_or(|next| next.meaning.unit.is_none());
        let year = self
            .integer(at + skipped)
            .filter(|(year, digits)| *digits == 4 && YEARS.contains(year) && has_no_unit);
        year.map_or((None, at), |(year, _)| (Some(year), at + skipped + 1))
    }

    /// A month's name with a capital, which tells May from may, and the token after it.
    fn month(&self, at: usize) -> Option<(u32, usize)> {
        let month = self
            .at(at)
            .filter(|token| token.first.is_uppercase())?
            .meaning
            .month?;
        Some((
            month.into(),
            at + 1 + usize::from(self.has_glued(at + 1, ".") && self.integer(at + 2).is_some()),
        ))
    }

    /// `September 21st, 2026`, `21 September`, `September 2026`, `2026, September`, `the 21st`.
    fn english_date(&self, at: usize) -> Option<WrittenDate> {
        if let Some((month, next)) = self.month(at) {
            let (day, next) = self
                .day(next + usize::from(self.written(next) == "the"))
                .map_or((None, next), |(day, next)| (Some(day), next));
            let (year, end) = self.year(next);
            return Some(WrittenDate {
                is_sure: day.or(year).is_some(),
                ..WrittenDate::sure(Date::new(year, Some(month), day), end)?
            });
        }
        if let (Some(year), Some((month, next))) = (
            self.year(at).0.filter(|_| self.has_glued(at + 1, ",")),
            self.month(at + 2),
        ) {
            let (day, end) = self
                .day(next)
                .map_or((None, next), |(day, end)| (Some(day), end));
            return WrittenDate::sure(Date::new(Some(year), Some(month), day), end);
        }
        let (day, next) = self.day(at)?;
        // In "21 to 27 September" the month comes only after the second day.
        let last_day = self
            .day(next + 1)
            .filter(|_| self.is(next, WordRole::Range) || self.is(next, WordRole::And))
            .map(|(_, after)| after);
        let month_at = last_day.unwrap_or(next);
        match self.month(
            month_at + usize::from(self.written(month_at) == "of" || self.has_glued(month_at, "-")),
        ) {
            Some((month, after)) if self.day(after).is_none() => {
                let (year, end) = self.year(after);
                WrittenDate::sure(
                    Date::new(year, Some(month), Some(day)),
                    if last_day.is_some() { next } else { end },
                )
            }
            _ => {
                let is_alone = next > at + 1
                    && self.written(at.checked_sub(1)?) == "the"
                    && self.at(next).is_none_or(|after| {
                        after.class != Class::Word
                            || after.is(WordRole::Stop)
                            || after.is(WordRole::Clause)
                    });
                Some(WrittenDate {
                    is_sure: at >= 2 && self.is(at - 2, WordRole::On) && self.written(next) != "of",
                    ..WrittenDate::sure(Date::new(None, None, Some(day)), next)
                        .filter(|_| is_alone)?
                })
            }
        }
    }

    /// `2026年9月21日`, `九月二十一號`, `21日`.
    fn chinese_date(&self, at: usize) -> Option<WrittenDate> {
        let part = |at: usize, mark| {
            self.numeral(at)
                .filter(|number| self.is(number.end, mark))
                .map(|number| (number.value as u32, number.end + 1))
        };
        let spoken_digits = self
            .tokens
            .get(at..at + 4)
            .filter(|_| self.is(at + 4, WordRole::YearMark));
        let spoken_year = spoken_digits.and_then(|digits| {
            digits.iter().try_fold(0, |year, digit| {
                Some(year * 10 + digit.meaning.number? as u32)
            })
        });
        let year = spoken_year
            .map(|year| (year, at + 5))
            .or_else(|| part(at, WordRole::YearMark))
            .filter(|(year, _)| YEARS.contains(year));
        let month = part(year.map_or(at, |(_, next)| next), WordRole::MonthMark);
        let day = part(month.map_or(at, |(_, next)| next), WordRole::DayMark);
        let (_, end) = day.or(month).or(year)?;
        let [year, month, day] = [year, month, day].map(|part| part.map(|(value, _)| value));
        // 14日 alone is as likely fourteen days.
        Some(WrittenDate {
            is_sure: year.or(month).is_some(),
            ..WrittenDate::sure(Date::new(year, month, day), end)?
        })
    }

    /// The `27` of "September 21 to 27" or "September 21 and 27", where `at` follows the first date.
    pub(crate) fn further_day(&self, at: usize, first: Date) -> Option<WrittenDate> {
        let (day, next) = self.day(at + 1).filter(|_| {
            first.day.is_some() && (self.is(at, WordRole::Range) || self.is(at, WordRole::And))
        })?;
        let is_marked = self.is(next, WordRole::DayMark);
        let is_alone = self.at(next).is_none_or(|after| {
            after.meaning.unit.is_none()
                && after.meaning.month.is_none()
                && !after.is(WordRole::MonthMark)
        }) && self.numeric_date(at + 1).is_none();
        let (year, end) = self.year(next + usize::from(is_marked));
        let date = Date::new(
            year.or(first.year.map(u32::from)),
            first.month.map(u32::from),
            Some(day),
        );
        WrittenDate::sure(
            date.filter(|date| (is_marked || is_alone) && date.day > first.day),
            end,
        )
    }

    /// `17:00`, `5 PM`, `5:30 p.m.`, `下午五點半`. Data also writes `17:0`, which in prose would be a score.
    pub(crate) fn time(&self, at: usize, in_data: bool) -> Option<Time> {
        let hour = self.numeral(at).filter(|hour| hour.value <= 24.0)?;
        let colon = self
            .at(hour.end)
            .filter(|_| self.has_glued(hour.end, ":："))
            .and_then(|mark| self.part_after(hour.end, mark.first));
        let (minute, mut end, mut is_sure) = match colon {
            Some((minute, digits)) if minute < 60 && (digits == 2 || in_data) => {
                let seconds = if self.has_glued(hour.end + 2, ":")
                    && self
                        .at(hour.end + 3)
                        .is_some_and(|next| next.class == Class::Digits)
                {
                    2
                } else {
                    0
                };
                (minute, hour.end + 2 + seconds, true)
            }
            _ if self.is(hour.end, WordRole::Oclock) => match self
                .numeral(hour.end + 1)
                .filter(|minute| minute.value < 60.0 && self.written(minute.end) == "分")
            {
                Some(minute) => (minute.value as u32, minute.end + 1, true),
                None if self.is(hour.end + 1, WordRole::Half) => (30, hour.end + 2, true),
                None => (0, hour.end + 1, self.tokens[hour.end].class == Class::Word),
            },
            _ => ((hour.value.fract() * 100.0).round() as u32, hour.end, false),
        };
        // "58 in the morning" is no time, so only the short forms make one of a bare number.
        let after = self
            .at(end)
            .filter(|next| next.class == Class::Word && (is_sure || next.end - next.start <= 4));
        let before = self
            .before(at)
            .filter(|before| before.class == Class::Han && end > hour.end);
        let half = after
            .into_iter()
            .chain(before)
            .find(|token| token.is(WordRole::Am) || token.is(WordRole::Pm));
        end += usize::from(half.is_some_and(|half| half.class == Class::Word));
        is_sure |= half.is_some();
        let whole = hour.value as u32;
        let hours = half.filter(|_| whole <= 12).map_or(whole, |half| {
            whole % 12 + if half.is(WordRole::Pm) { 12 } else { 0 }
        });
        let is_half_day =
            (half.is_none() && (1..=12).contains(&whole) && self.tokens[at].first != '0')
                || (before.is_some() && whole == 12);
        (is_sure && minute < 60).then_some(Time {
            minutes: (hours * 60 + minute) % 1440,
            is_half_day,
            end,
        })
    }
}
