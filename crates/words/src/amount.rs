//! A text that is one number, as people write it on a bill or in a spreadsheet.

use icu_properties::CodePointMapData;
use icu_properties::props::GeneralCategory;

const MINUS_SIGNS: [char; 3] = ['-', '−', '–'];
/// Beside a point or a comma, these may stand between thousands.
const GROUP_MARKS: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'];
/// Any three letters would not do: `INV 12` and `SKU 12` are no amounts.
const CURRENCIES: &str = "AED ARS AUD BDT BGN BRL CAD CHF CLP CNY COP CZK DKK EGP EUR GBP HKD HUF IDR ILS INR ISK JPY \
    KES KRW KWD LKR MAD MXN MYR NGN NOK NTD NZD PEN PHP PKR PLN QAR RMB RON RUB SAR SEK SGD THB TRY TWD UAH USD VND ZAR \
    RM Rp Rs kr zł Kč TL dollar dollars euro euros ringgit rupees yen yuan 元 圓 円 원";

/// The number in JSON's spelling, without its currency and its thousands separators. `decimal` is a point or a comma.
/// Brackets round it, and a minus after it, make it negative.
///
/// ```
/// assert_eq!(words::read_amount("($2,164.70)", '.').as_deref(), Some("-2164.70"));
/// assert_eq!(words::read_amount("1.210,5 €", ',').as_deref(), Some("1210.5"));
/// assert_eq!(words::read_amount("1,5", '.'), None);
/// ```
pub fn read_amount(text: &str, decimal: char) -> Option<String> {
    let text = crate::usual_width(text);
    let mut rest = text.trim();
    let mut sign = None;
    let mut has_currency = false;
    // The sign and the currency come in either order.
    loop {
        if sign.is_none()
            && let Some((found, unsigned)) = without_sign(rest)
        {
            sign = Some(found);
            rest = unsigned.trim();
        } else if !has_currency && let Some(bare) = without_currency(rest) {
            has_currency = true;
            rest = bare.trim();
        } else {
            return Some(sign.unwrap_or_default().to_owned() + &unsigned_number(rest, decimal)?);
        }
    }
}

fn without_sign(text: &str) -> Option<(&'static str, &str)> {
    if let Some(rest) = text.strip_prefix('+') {
        return Some(("", rest));
    }
    let in_brackets = text
        .strip_prefix('(')
        .and_then(|rest| rest.strip_suffix(')'));
    let rest = in_brackets
        .or(text.strip_prefix(MINUS_SIGNS))
        .or(text.strip_suffix(MINUS_SIGNS))?;
    Some(("-", rest))
}

fn without_currency(text: &str) -> Option<&str> {
    let is_in_name = |character: char| character.is_alphabetic() || is_currency_sign(character);
    let after = text.trim_start_matches(is_in_name);
    let leading = &text[..text.len() - after.len()];
    if is_currency(leading) {
        // The point of `Rs. 5` is no decimal point, but that of `$.50` and of `RM.50` is.
        let is_abbreviation = leading.ends_with(char::is_lowercase);
        return Some(
            after
                .strip_prefix('.')
                .filter(|_| is_abbreviation)
                .unwrap_or(after),
        );
    }
    let before = text.trim_end_matches(is_in_name);
    is_currency(&text[before.len()..]).then_some(before)
}

fn is_currency_sign(character: char) -> bool {
    // 9¢ is not 9 of anything that a bill is in.
    character != '¢'
        && CodePointMapData::<GeneralCategory>::new().get(character)
            == GeneralCategory::CurrencySymbol
}

fn is_currency(name: &str) -> bool {
    match name.strip_suffix(is_currency_sign) {
        Some(country) => {
            country.len() <= 3 && country.bytes().all(|byte| byte.is_ascii_uppercase())
        }
        None => {
            !name.is_empty()
                && CURRENCIES
                    .split(' ')
                    .any(|known| known.eq_ignore_ascii_case(name))
        }
    }
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn unsigned_number(text: &str, decimal: char) -> Option<String> {
    let (mantissa, exponent) = text.split_at(text.find(['e', 'E']).unwrap_or(text.len()));
    if let Some(power) = exponent.get(1..)
        && !is_digits(power.strip_prefix(['-', '+']).unwrap_or(power))
    {
        return None;
    }
    let (whole, fraction) = match mantissa.split_once(decimal) {
        Some((_, fraction)) if !is_digits(fraction) => return None,
        Some(("", fraction)) => ("0", fraction),
        Some(parts) => parts,
        None => (mantissa, ""),
    };
    let whole = ungrouped(whole, if decimal == '.' { ',' } else { '.' })?;
    let whole = match whole.trim_start_matches('0') {
        "" => "0",
        significant => significant,
    };
    let point = if fraction.is_empty() { "" } else { "." };
    Some([whole, point, fraction, exponent].concat())
}

/// Groups are of three digits. India has two in all but the last.
fn ungrouped(whole: &str, separator: char) -> Option<String> {
    let Some(mark) = whole
        .chars()
        .find(|character| *character == separator || GROUP_MARKS.contains(character))
    else {
        return is_digits(whole).then(|| whole.to_owned());
    };
    let groups: Vec<_> = whole.split(mark).collect();
    let [first, middle @ .., last] = groups.as_slice() else {
        return None;
    };
    let is_grouped_by =
        |size: usize| first.len() <= size && middle.iter().all(|group| group.len() == size);
    let is_right = groups.iter().all(|group| is_digits(group))
        && !first.starts_with('0')
        && last.len() == 3
        && (is_grouped_by(3) || is_grouped_by(2));
    is_right.then(|| groups.concat())
}
