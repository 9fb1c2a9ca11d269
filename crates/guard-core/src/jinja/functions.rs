//! What we add to Jinja, or make stricter in it.

use std::str::FromStr;

use bigdecimal::BigDecimal;
use minijinja::value::{Kwargs, ValueKind};
use minijinja::{Error, ErrorKind, State, Value};

/// What `near` forgives by default, relative to the larger number: float noise, and nothing that a person would see.
const NOISE: f64 = 1e-9;

fn invalid(detail: String) -> Error {
    Error::new(ErrorKind::InvalidOperation, detail)
}

fn described(value: &Value) -> String {
    match value.kind() {
        ValueKind::Undefined => "a key or item that is not there".to_owned(),
        ValueKind::None => "null".to_owned(),
        kind => format!("a {kind}"),
    }
}

/// A float's shortest form is the decimal that was written, up to 15 digits.
fn decimal(value: &Value, user: &str) -> Result<BigDecimal, Error> {
    let number = value.is_number().then(|| BigDecimal::from_str(&value.to_string()).ok()).flatten();
    number.ok_or_else(|| invalid(format!("{user} needs numbers, but met {}", described(value))))
}

/// Adds in decimal, so that 0.1 and 0.2 make 0.3.
pub(super) fn sum(state: &State<'_, '_>, values: Value, options: Kwargs) -> Result<Value, Error> {
    let attribute: Option<&str> = options.get("attribute")?;
    let start = options.get::<Option<Value>>("start")?.unwrap_or(0.into());
    options.assert_all_used()?;
    if !matches!(values.kind(), ValueKind::Seq | ValueKind::Iterable) {
        return Err(invalid(format!("sum needs a list, but met {}", described(&values))));
    }
    let (mut total, mut whole) = (decimal(&start, "sum")?, start.is_integer());
    for item in values.try_iter()?.checked() {
        state.consume_fuel(1)?;
        let item = attribute.iter().flat_map(|path| path.split('.')).try_fold(item?, |item, key| item.get_attr(key))?;
        whole &= item.is_integer();
        total += decimal(&item, "sum")?;
    }
    let text = total.to_plain_string();
    let result =
        if whole { text.parse::<i128>().ok().map(Value::from) } else { text.parse::<f64>().ok().map(Value::from) };
    result.ok_or_else(|| invalid("the sum is too large".to_owned()))
}

/// Whether two numbers differ by no more than `tolerance`, or without one, by float noise alone.
pub(super) fn near(one: &Value, other: &Value, tolerance: Option<Value>, options: Kwargs) -> Result<bool, Error> {
    let tolerance = tolerance.or(options.get("tolerance")?);
    options.assert_all_used()?;
    let float = |value: &Value| {
        decimal(value, "near")
            .and_then(|_| value.to_string().parse::<f64>().map_err(|error| invalid(error.to_string())))
    };
    let (one, other) = (float(one)?, float(other)?);
    let size = one.abs().max(other.abs()).max(1.0);
    // A stated tolerance still allows for the rounding of the floats themselves.
    let allowed =
        tolerance.map_or(Ok(NOISE * size), |stated| Ok::<_, Error>(float(&stated)? + 8.0 * f64::EPSILON * size))?;
    Ok((one - other).abs() <= allowed)
}

/// Jinja's own operators order any two values, so that `null < 5` and `"3" > 5` hold, and they take `true` for 1.
pub(super) fn compare(left: &Value, operator: &str, right: &Value) -> Result<bool, Error> {
    let ordered =
        left.kind() == right.kind() && matches!(left.kind(), ValueKind::Number | ValueKind::String | ValueKind::Seq);
    let is_equality = matches!(operator, "==" | "!=");
    if left.is_undefined() || right.is_undefined() || !(ordered || is_equality) {
        return Err(invalid(format!("'{operator}' cannot compare {} with {}", described(left), described(right))));
    }
    let equal = || (left.kind() == ValueKind::Bool) == (right.kind() == ValueKind::Bool) && left == right;
    Ok(match operator {
        "==" => equal(),
        "!=" => !equal(),
        "<" => left < right,
        "<=" => left <= right,
        ">" => left > right,
        _ => left >= right,
    })
}
