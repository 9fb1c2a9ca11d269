//! Reads quantities: digits or number words, with a scale and a unit.

use crate::meaning::{Unit, WordRole};
use crate::tokens::{Class, Token, narrow};

/// A stretch of tokens with the text that they are of.
#[derive(Clone, Copy)]
pub(crate) struct Words<'a> {
    pub text: &'a str,
    pub tokens: &'a [Token],
}

/// A number as it was written.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Numeral {
    pub value: f64,
    /// The place value of its last written digit.
    pub step: f64,
    /// What a scale word after it multiplied it by.
    pub scale: f64,
    pub in_words: bool,
    /// The token after it.
    pub end: usize,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Quantity {
    pub number: Numeral,
    pub unit: Option<Unit>,
    /// Whether it describes a noun, as in "a 7-day average".
    pub is_adjective: bool,
}

impl<'a> Words<'a> {
    #[inline]
    pub(crate) fn at(&self, position: usize) -> Option<&'a Token> {
        self.tokens.get(position)
    }

    #[inline]
    pub(crate) fn before(&self, position: usize) -> Option<&'a Token> {
        self.at(position.checked_sub(1)?)
    }

    #[inline]
    pub(crate) fn is(&self, position: usize, role: WordRole) -> bool {
        self.at(position).is_some_and(|token| token.is(role))
    }

    /// Whether one of these marks stands here, with no space before it.
    pub(crate) fn has_glued(&self, position: usize, marks: &str) -> bool {
        self.at(position)
            .is_some_and(|token| token.glued && token.is_mark(marks))
    }

    pub(crate) fn written(&self, position: usize) -> &'a str {
        self.at(position)
            .map_or("", |token| &self.text[token.bytes()])
    }

    /// A run of digits alone: its value, and how many digits it has.
    pub(crate) fn integer(&self, position: usize) -> Option<(u32, usize)> {
        let add = |(value, count): (u32, usize), digit: char| {
            Some((
                value
                    .checked_mul(10)?
                    .checked_add(narrow(digit).to_digit(10)?)?,
                count + 1,
            ))
        };
        self.at(position)
            .filter(|token| token.class == Class::Digits)?;
        self.written(position).chars().try_fold((0, 0), add)
    }

    /// The value and the last place of a token of digits.
    pub(crate) fn digits(&self, position: usize) -> Option<(f64, f64)> {
        if let Some((whole, _)) = self.integer(position) {
            return Some((whole.into(), 1.0));
        }
        self.at(position)
            .filter(|token| token.class == Class::Digits)?;
        let plain: String = self
            .written(position)
            .chars()
            .map(narrow)
            .filter(|next| next.is_ascii_digit() || *next == '.')
            .collect();
        let decimals = plain
            .split_once('.')
            .map_or(0, |(_, decimals)| decimals.len().min(300));
        Some((
            plain.parse().ok().filter(|value: &f64| value.is_finite())?,
            10f64.powi(-(decimals as i32)),
        ))
    }

    /// `8,240`, `1.2 million`, `fifty-eight`, `八千二百四十`, `1萬2千`.
    pub(crate) fn numeral(&self, start: usize) -> Option<Numeral> {
        let first = self.at(start)?;
        // `large` holds the finished thousands or ten-thousands, and `small` the hundreds and tens below them.
        let mut large = 0.0;
        let mut small = 0.0;
        let mut pending = None::<f64>;
        let mut at = start;
        let mut end = start;
        let mut step = 1.0;
        let mut last_scale = None::<f64>;
        while let Some(token) = self.at(at) {
            let is_han = token.class == Class::Han;
            let digits = self.digits(at).filter(|_| {
                at == start
                    || (token.glued
                        && self
                            .before(at)
                            .is_some_and(|before| before.class == Class::Han))
            });
            if let Some(scale) = token
                .meaning
                .scale
                .filter(|scale| at > start || *scale == 10.0)
            {
                let count = pending.take();
                if scale >= if is_han { 10_000.0 } else { 1000.0 } {
                    large += (small + count.unwrap_or(0.0)) * scale;
                    small = 0.0;
                } else {
                    small += count.filter(|count| *count > 0.0).unwrap_or(1.0) * scale;
                }
                step = if first.class == Class::Digits {
                    step * scale
                } else {
                    1.0
                };
                last_scale = Some(scale);
            } else if let Some((value, place)) = digits.or(token
                .meaning
                .number
                .map(|value| (value, 1.0))
                .filter(|_| is_han || first.class != Class::Digits))
            {
                pending = Some(match pending {
                    Some(tens)
                        if tens >= 20.0
                            && tens % 10.0 == 0.0
                            && value < 10.0
                            && first.class != Class::Digits =>
                    {
                        tens + value
                    }
                    Some(zero) if zero == 0.0 && at > start + 1 => value,
                    Some(_) => break,
                    // 八千二 is 8,200: a last digit takes the place below the scale before it.
                    None if (is_han || digits.is_some())
                        && value > 0.0
                        && value < 10.0
                        && self
                            .at(at + 1)
                            .is_none_or(|next| next.meaning.scale.is_none()) =>
                    {
                        value * last_scale.map_or(1.0, |scale| scale / 10.0)
                    }
                    None => value,
                });
                step = place;
                last_scale = None;
            } else if first.class == Class::Word
                && at == end
                && self.joins_number_words(at, pending.is_some())
            {
                at += 1;
                continue;
            } else {
                break;
            }
            at += 1;
            end = at;
        }
        let scale = last_scale
            .filter(|_| first.class == Class::Digits)
            .unwrap_or(1.0);
        let numeral = Numeral {
            value: large + small + pending.unwrap_or(0.0),
            step,
            scale,
            in_words: first.class != Class::Digits,
            end,
        };
        (end > start).then(|| self.with_spoken_decimals(numeral))
    }

    /// The hyphen of "fifty-eight", or the "and" of "four hundred and five".
    fn joins_number_words(&self, at: usize, after_tens: bool) -> bool {
        let is_joint = if after_tens {
            self.has_glued(at, "-")
        } else {
            self.is(at, WordRole::And)
        };
        is_joint
            && self
                .at(at + 1)
                .is_some_and(|next| next.meaning.number.is_some())
    }

    /// "seven point five", 七點五.
    fn with_spoken_decimals(&self, mut numeral: Numeral) -> Numeral {
        if numeral.in_words && self.is(numeral.end, WordRole::Point) {
            let decimals = self.tokens[numeral.end + 1..]
                .iter()
                .map_while(|token| token.meaning.number.filter(|digit| *digit < 10.0));
            for (digit, end) in decimals.zip(numeral.end + 2..) {
                numeral = Numeral {
                    value: numeral.value + digit * numeral.step / 10.0,
                    step: numeral.step / 10.0,
                    end,
                    ..numeral
                };
            }
        }
        numeral
    }

    /// A number with its unit. Hours and minutes, or feet and inches, make one quantity in the smaller unit.
    pub(crate) fn quantity(&self, start: usize) -> Option<Quantity> {
        let mut number = self.numeral(start)?;
        if let Some(scale) = self.money_scale(start, number.end) {
            let value = number.value * scale;
            let step = number.step * scale;
            number = Numeral {
                value,
                step,
                scale,
                end: number.end + 1,
                ..number
            };
        }
        let with_half = |number: Numeral, at: usize| {
            self.is(at, WordRole::Half).then_some(Numeral {
                value: number.value + 0.5,
                step: 0.5,
                end: at + 1,
                ..number
            })
        };
        let counter = usize::from(self.at(number.end).is_some_and(|token| {
            token.class == Class::Han && token.meaning.unit.is_some_and(|unit| !unit.is_telling())
        }));
        number = with_half(number, number.end + counter).unwrap_or(number);
        let is_adjective = self.has_glued(number.end, "-");
        let Some((mut unit, end)) = self.unit_after(number.end + usize::from(is_adjective)) else {
            let unit = self
                .before(start)
                .filter(|before| before.is(WordRole::PercentOf))
                .and(Self::unit_named("%"));
            return Some(Quantity {
                number,
                unit,
                is_adjective: false,
            });
        };
        number.end = end;
        number = with_half(number, end).unwrap_or(number);
        while let Some((rest, smaller)) = self.smaller_part(number.end, &unit) {
            number = Numeral {
                value: unit.convert(number.value, &smaller)? + rest.value,
                ..rest
            };
            unit = smaller;
        }
        Some(Quantity {
            number,
            unit: Some(unit),
            is_adjective,
        })
    }

    /// The `M` of "$12.4M", which without the currency could as well be metres.
    fn money_scale(&self, start: usize, end: usize) -> Option<f64> {
        self.before(start).filter(|sign| sign.is_mark("$€£¥"))?;
        match self.written(end) {
            "M" | "m" => Some(1e6),
            "B" | "b" => Some(1e9),
            _ => None,
        }
    }

    pub(crate) fn unit_named(name: &str) -> Option<Unit> {
        let mut tokens = Vec::new();
        crate::lexicon::read(name, &mut tokens);
        if let [only] = tokens[..] {
            only.meaning.unit
        } else {
            None
        }
    }

    /// The unit at this token, and the token after it. A unit that counts may follow adjectives: "14 valid days".
    fn unit_after(&self, at: usize) -> Option<(Unit, usize)> {
        let own = self.at(at)?.meaning.unit;
        if own.is_some_and(|unit| unit.is_telling()) {
            return own.map(|unit| (unit, at + 1));
        }
        let is_counter = own.is_some() && self.tokens[at].class == Class::Han;
        let is_adjective = |token: &&Token| match token.class {
            Class::Word => {
                !(token.is(WordRole::Stop)
                    || token.is(WordRole::Clause)
                    || token.is(WordRole::And)
                    || token.is(WordRole::ChangeAfter))
                    && own.is_none()
            }
            class => is_counter && class == Class::Han,
        };
        let candidates = self.tokens[at..]
            .iter()
            .take(if is_counter { 4 } else { 3 })
            .take_while(is_adjective)
            .zip(at + 1..);
        let counts = |unit: &Unit| unit.measures == "count" || unit.days() == Some(1.0);
        candidates
            .filter_map(|(token, end)| Some((token.meaning.unit.filter(counts)?, end)))
            .next()
            .or(own.map(|unit| (unit, at + 1)))
    }

    /// The "5 min" of "7 h 5 min". After hours, `m`, 分 and bare digits are minutes.
    fn smaller_part(&self, at: usize, larger: &Unit) -> Option<(Numeral, Unit)> {
        let joint = self.at(at).filter(|token| {
            token.is(WordRole::And) || token.is_mark(",") || ['又', '零'].contains(&token.first)
        });
        let rest = self.numeral(at + usize::from(joint.is_some()))?;
        let written = self.at(rest.end).and_then(|token| token.meaning.unit);
        let is_minutes = larger.name == "h"
            && written.map_or(self.tokens[at].glued && joint.is_none(), |unit| {
                !unit.is_telling()
            });
        let smaller = if is_minutes {
            Self::unit_named("min")
        } else {
            written
        }?;
        let ratio = larger
            .convert(1.0, &smaller)
            .filter(|ratio| *ratio > 1.0 && *ratio <= 60.0 && larger.days().is_none())?;
        (rest.value < ratio).then_some((
            Numeral {
                end: rest.end + usize::from(written.is_some()),
                ..rest
            },
            smaller,
        ))
    }
}
