//! A rule's `+`, `-`, `*` and `/`. They work in decimal, so that 3 times 0.1 is 0.3, and take no `true` for 1.

use std::sync::LazyLock;

use bigdecimal::Zero;
use minijinja::value::ValueKind;
use minijinja::{Environment, Error, Value, context};

use crate::environment::environment;
use crate::functions::{decimal, described, invalid};

pub(crate) const FUNCTION: &str = "_calculate";

pub(crate) fn calculate(left: &Value, operator: &str, right: &Value) -> Result<Value, Error> {
    if left.kind() == ValueKind::Bool || right.kind() == ValueKind::Bool {
        return Err(invalid(format!(
            "'{operator}' cannot take {} and {}",
            described(left),
            described(right)
        )));
    }
    if let Some(whole) = in_integers(left, operator, right) {
        return Ok(whole.into());
    }
    if !left.is_number()
        || !right.is_number()
        || (left.is_integer() && right.is_integer() && operator != "/")
    {
        return as_jinja_does(left, operator, right);
    }
    let left = decimal(left, operator)?;
    let right = decimal(right, operator)?;
    let exact = match operator {
        "+" => left + right,
        "-" => left - right,
        "*" => left * right,
        _ if right.is_zero() => return Err(invalid("it divides by zero".to_owned())),
        _ => left / right,
    };
    match exact.to_scientific_notation().parse::<f64>() {
        Ok(nearest) if nearest.is_finite() => Ok(nearest.into()),
        _ => Err(invalid(format!("the result of '{operator}' is too large"))),
    }
}

fn in_integers(left: &Value, operator: &str, right: &Value) -> Option<i64> {
    if !left.is_integer() || !right.is_integer() {
        return None;
    }
    let left = left.as_i64()?;
    let right = right.as_i64()?;
    match operator {
        "+" => left.checked_add(right),
        "-" => left.checked_sub(right),
        "*" => left.checked_mul(right),
        _ => None,
    }
}

/// For texts, lists and very large integers.
fn as_jinja_does(left: &Value, operator: &str, right: &Value) -> Result<Value, Error> {
    static PLAIN: LazyLock<Environment<'static>> = LazyLock::new(environment);
    let expression = PLAIN.compile_expression_owned(format!("left {operator} right"))?;
    expression.eval(context! { left => left.clone(), right => right.clone() })
}
