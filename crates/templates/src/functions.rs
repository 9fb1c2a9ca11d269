//! What we add to Jinja, or make stricter in it.

use std::str::FromStr;

use bigdecimal::BigDecimal;
use itertools::Itertools;
use minijinja::value::{Kwargs, ValueKind};
use minijinja::{Environment, Error, ErrorKind, State, Value};
use words::composed;

/// What comparisons are rewritten to call.
pub(crate) const COMPARE: &str = "_compare";

/// What `near` forgives by default, relative to the larger number: float noise, and nothing that a person would see.
const NOISE: f64 = 1e-9;

pub(crate) fn invalid(detail: String) -> Error {
    Error::new(ErrorKind::InvalidOperation, detail)
}

pub(crate) fn described(value: &Value) -> String {
    match value.kind() {
        ValueKind::Undefined => "a key or item that is not there".to_owned(),
        ValueKind::None => "null".to_owned(),
        kind => format!("a {kind}"),
    }
}

/// A float's shortest form is the decimal that was written, up to 15 digits.
pub(crate) fn decimal(value: &Value, user: &str) -> Result<BigDecimal, Error> {
    let number = value
        .is_number()
        .then(|| BigDecimal::from_str(&value.to_string()).ok())
        .flatten();
    number.ok_or_else(|| {
        invalid(format!(
            "{user} needs numbers, but met {}",
            described(value)
        ))
    })
}

/// Adds in decimal, so that 0.1 and 0.2 make 0.3.
pub(crate) fn sum(state: &State<'_, '_>, values: Value, options: Kwargs) -> Result<Value, Error> {
    let attribute: Option<&str> = options.get("attribute")?;
    let start = options.get::<Option<Value>>("start")?.unwrap_or(0.into());
    options.assert_all_used()?;
    if !matches!(values.kind(), ValueKind::Seq | ValueKind::Iterable) {
        return Err(invalid(format!(
            "sum needs a list, but met {}",
            described(&values)
        )));
    }
    let mut total = decimal(&start, "sum")?;
    let mut whole = start.is_integer();
    for item in values.try_iter()?.checked() {
        state.consume_fuel(1)?;
        let item = attribute_of(item?, attribute)?;
        whole &= item.is_integer();
        total += decimal(&item, "sum")?;
    }
    let text = total.to_plain_string();
    let result = if whole {
        text.parse::<i128>().ok().map(Value::from)
    } else {
        text.parse::<f64>().ok().map(Value::from)
    };
    result.ok_or_else(|| invalid("the sum is too large".to_owned()))
}

/// Whether two numbers differ by no more than `tolerance`, or without one, by float noise alone.
pub(crate) fn near(
    one: &Value,
    other: &Value,
    tolerance: Option<Value>,
    options: Kwargs,
) -> Result<bool, Error> {
    let tolerance = tolerance.or(options.get("tolerance")?);
    options.assert_all_used()?;
    let float = |value: &Value| {
        decimal(value, "near").and_then(|_| {
            value
                .to_string()
                .parse::<f64>()
                .map_err(|error| invalid(error.to_string()))
        })
    };
    let one = float(one)?;
    let other = float(other)?;
    let size = one.abs().max(other.abs()).max(1.0);
    // A stated tolerance still allows for the rounding of the floats themselves.
    let allowed = tolerance.map_or(Ok(NOISE * size), |stated| {
        Ok::<_, Error>(float(&stated)? + 8.0 * f64::EPSILON * size)
    })?;
    Ok((one - other).abs() <= allowed)
}

/// Jinja's own operators order any two values, so that `null < 5` and `"3" > 5` hold, and they take `true` for 1.
pub(crate) fn compare(left: &Value, operator: &str, right: &Value) -> Result<bool, Error> {
    let ordered = left.kind() == right.kind()
        && matches!(
            left.kind(),
            ValueKind::Number | ValueKind::String | ValueKind::Seq
        );
    let is_equality = matches!(operator, "==" | "!=");
    if left.is_undefined() || right.is_undefined() || !(ordered || is_equality) {
        return Err(invalid(format!(
            "'{operator}' cannot compare {} with {}",
            described(left),
            described(right)
        )));
    }
    let equal = || is_equal(left, right);
    Ok(match operator {
        "==" => equal(),
        "!=" => !equal(),
        "<" => left < right,
        "<=" => left <= right,
        ">" => left > right,
        _ => left >= right,
    })
}

/// Jinja's equality, but `true` is not 1, and texts that Unicode calls canonically equivalent are equal.
fn is_equal(left: &Value, right: &Value) -> bool {
    let items = |value: &Value| value.try_iter().into_iter().flatten();
    match (left.kind(), right.kind()) {
        (ValueKind::String, ValueKind::String) => {
            left == right || left.as_str().map(composed) == right.as_str().map(composed)
        }
        (ValueKind::Seq | ValueKind::Iterable, ValueKind::Seq | ValueKind::Iterable) => {
            items(left).zip_longest(items(right)).all(|pair| {
                pair.both()
                    .is_some_and(|(one, other)| is_equal(&one, &other))
            })
        }
        (ValueKind::Map, ValueKind::Map) => {
            let has_same = |key: Value| matches!((left.get_item(&key), right.get_item(&key)), (Ok(one), Ok(other)) if is_equal(&one, &other));
            items(left).count() == items(right).count() && items(left).all(has_same)
        }
        (kind, other_kind) => kind == other_kind && left == right,
    }
}

/// `in`, with the equality of [`compare`]. Jinja's own finds `true` in `[1]`, and 1 in `"12"`.
fn is_in(state: &State<'_, '_>, item: &Value, container: &Value) -> Result<bool, Error> {
    match (item.kind(), container.kind()) {
        (ValueKind::Undefined, _) => Err(ErrorKind::UndefinedError.into()),
        (_, ValueKind::Seq | ValueKind::Iterable) => {
            for candidate in container.try_iter()?.checked() {
                state.consume_fuel(1)?;
                if compare(item, "==", &candidate?)? {
                    return Ok(true);
                }
            }
            Ok(false)
        }
        (ValueKind::String, ValueKind::String) => {
            let [part, whole] = [item, container]
                .map(|text| Value::from(composed(text.as_str().unwrap_or_default()).as_ref()));
            minijinja::tests::is_in(state, &part, &whole)
        }
        (_, ValueKind::Map) => minijinja::tests::is_in(state, item, container),
        _ => Err(invalid(format!(
            "'in' cannot look for {} in {}",
            described(item),
            described(container)
        ))),
    }
}

/// The items of a list, if they can be put in order. Jinja's `min` and `max` would pass over a `null`.
fn orderable(state: &State<'_, '_>, values: &Value, options: &Kwargs) -> Result<Value, Error> {
    let attribute: Option<&str> = options.get("attribute")?;
    let items = values
        .try_iter()?
        .checked()
        .map(|item| state.consume_fuel(1).and(item));
    let items: Vec<_> = items.collect::<Result<_, _>>()?;
    for item in &items {
        compare(
            &attribute_of(item.clone(), attribute)?,
            "<",
            &attribute_of(items[0].clone(), attribute)?,
        )?;
    }
    Ok(items.into())
}

/// What `attribute='a.b'` names in an item, or without one, the item.
pub(crate) fn attribute_of(item: Value, attribute: Option<&str>) -> Result<Value, Error> {
    attribute
        .iter()
        .flat_map(|path| path.split('.'))
        .try_fold(item, |item, key| match key.parse() {
            Ok(position) if item.kind() == ValueKind::Seq => item.get_item_by_index(position),
            _ => item.get_attr(key),
        })
}

/// Makes the tests and filters that compare as strict as [`compare`], so that `select('lt', 5)` means `< 5`.
pub(crate) fn compare_strictly(environment: &mut Environment<'static>) {
    let spellings: [&[&'static str]; 6] = [
        &["==", "eq", "equalto"],
        &["!=", "ne"],
        &["<", "lt", "lessthan"],
        &["<=", "le"],
        &[">", "gt", "greaterthan"],
        &[">=", "ge"],
    ];
    for names in spellings {
        let operator = names[0];
        for name in names {
            environment.add_test(*name, move |left: &Value, right: &Value| {
                compare(left, operator, right)
            });
        }
    }
    environment.add_test("in", is_in);
    environment.add_test("none", |value: &Value| match value.kind() {
        ValueKind::Undefined => Err(Error::from(ErrorKind::UndefinedError)),
        kind => Ok(kind == ValueKind::None),
    });
    environment.add_filter(
        "min",
        |state: &State<'_, '_>, values: &Value, options: Kwargs| {
            minijinja::filters::min(state, orderable(state, values, &options)?, options)
        },
    );
    environment.add_filter(
        "max",
        |state: &State<'_, '_>, values: &Value, options: Kwargs| {
            minijinja::filters::max(state, orderable(state, values, &options)?, options)
        },
    );
}
