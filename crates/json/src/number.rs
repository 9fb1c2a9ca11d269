//! Numbers that keep their digits.

use std::hash::{Hash, Hasher};

/// A JSON number as it was written. Equality is exact and by value: `15` equals `15.0` and `1.5e1`.
#[derive(Debug, Clone, Copy)]
pub struct Number<'a>(pub(crate) &'a str);

/// `digits` × 10^`exponent`, with no zero at either end of the digits. Zero has no digits.
#[derive(PartialEq, Hash, Default)]
struct Canonical {
    negative: bool,
    digits: String,
    exponent: i128,
}

impl<'a> Number<'a> {
    /// The number's own text.
    pub fn as_str(self) -> &'a str {
        self.0
    }

    /// Whether it has neither a fraction nor an exponent.
    #[inline]
    pub fn is_written_as_integer(self) -> bool {
        !self
            .0
            .bytes()
            .any(|byte| matches!(byte, b'.' | b'e' | b'E'))
    }

    /// Whether its value is whole, as that of `15.0` is.
    pub fn is_integer(self) -> bool {
        self.is_written_as_integer() || self.canonical().exponent >= 0
    }

    /// Its value, if that is whole and fits.
    pub fn as_i128(self) -> Option<i128> {
        if self.is_written_as_integer() {
            return self.0.parse().ok();
        }
        let Canonical {
            negative,
            digits,
            exponent,
        } = self.canonical();
        let scale = 10i128.checked_pow(exponent.try_into().ok()?)?;
        let size = if digits.is_empty() {
            0
        } else {
            digits.parse::<i128>().ok()?.checked_mul(scale)?
        };
        Some(if negative { -size } else { size })
    }

    /// The nearest finite float.
    pub fn as_f64(self) -> f64 {
        self.0
            .parse()
            .map_or(0.0, |float: f64| float.clamp(f64::MIN, f64::MAX))
    }

    fn canonical(self) -> Canonical {
        let unsigned = self.0.trim_start_matches('-');
        let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let all = [whole, fraction].concat();
        let significant = all.trim_end_matches('0');
        if significant.is_empty() {
            return Canonical::default();
        }
        // An exponent too long to read is negative: the parser refuses one that overflows.
        let exponent = i128::from(exponent.parse().unwrap_or(i64::MIN));
        Canonical {
            negative: self.0.starts_with('-'),
            digits: significant.trim_start_matches('0').to_owned(),
            exponent: exponent + (all.len() - significant.len()) as i128 - fraction.len() as i128,
        }
    }
}

impl PartialEq for Number<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0 || self.canonical() == other.canonical()
    }
}

impl Hash for Number<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.canonical().hash(state);
    }
}

/// The nearest number that serde_json can hold.
impl From<Number<'_>> for serde_json::Number {
    fn from(number: Number<'_>) -> Self {
        if number.is_written_as_integer()
            && let Some(whole) = number.as_i128().and_then(Self::from_i128)
        {
            return whole;
        }
        Self::from_f64(number.as_f64()).unwrap_or_else(|| 0.into())
    }
}
