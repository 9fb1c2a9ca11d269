//! The filters that take an attribute's name. Jinja's own pass over an item that lacks it, so that a misspelt name
//! selects nothing and the rule holds. Ours fail, as `item.name` does.

use minijinja::value::{Kwargs, Rest, ValueKind, ValueOrKwargs};
use minijinja::{Environment, Error, State, Value, filters};
use words::clip;

use crate::functions::{attribute_of, invalid};

/// The tests that ask whether an attribute is there.
const PRESENCE_TESTS: [&str; 2] = ["defined", "undefined"];

pub(crate) fn require_them(environment: &mut Environment<'static>) {
    // Each with the position at which the name may also be given without `attribute=`.
    let builtins = [
        (
            "selectattr",
            Value::from_function(filters::selectattr),
            Some(1),
        ),
        (
            "rejectattr",
            Value::from_function(filters::rejectattr),
            Some(1),
        ),
        ("groupby", Value::from_function(filters::groupby), Some(1)),
        ("join", Value::from_function(filters::join), Some(2)),
        ("map", Value::from_function(filters::map), None),
        ("sort", Value::from_function(filters::sort), None),
        ("unique", Value::from_function(filters::unique), None),
    ];
    for (name, builtin, position) in builtins {
        environment.add_filter(
            name,
            move |state: &mut State<'_, '_>, arguments: Rest<ValueOrKwargs>| {
                let arguments = arguments.into_values();
                check(state, name, &arguments, position)?;
                builtin.call(state, &arguments)
            },
        );
    }
}

/// `arguments` start with the list.
fn check(
    state: &State<'_, '_>,
    filter: &str,
    arguments: &[Value],
    position: Option<usize>,
) -> Result<(), Error> {
    let options = arguments
        .last()
        .and_then(|last| Kwargs::try_from(last.clone()).ok());
    let option = |name| {
        options
            .as_ref()?
            .peek::<Value>(name)
            .ok()
            .filter(|value| !value.is_undefined())
    };
    let asks_for_presence = filter.ends_with("attr")
        && arguments
            .get(2)
            .and_then(Value::as_str)
            .is_some_and(|test| PRESENCE_TESTS.contains(&test));
    if asks_for_presence
        || options
            .as_ref()
            .is_some_and(|options| options.has("default"))
    {
        return Ok(());
    }
    let named = option("attribute").or_else(|| arguments.get(position?).cloned());
    let (Some(names), Some(list)) = (named.as_ref().and_then(Value::as_str), arguments.first())
    else {
        return Ok(());
    };
    if !matches!(list.kind(), ValueKind::Seq | ValueKind::Iterable) {
        return Ok(());
    }
    // Only `sort` takes several.
    let names: Vec<_> = if filter == "sort" {
        names.split(',').map(str::trim).collect()
    } else {
        vec![names]
    };
    for item in list.try_iter()?.checked() {
        state.consume_fuel(1)?;
        let item = item?;
        for name in &names {
            if !attribute_of(item.clone(), Some(name)).is_ok_and(|value| !value.is_undefined()) {
                let cause = format!(
                    "{filter} reads '{}', which an item does not have",
                    clip(name)
                );
                return Err(invalid(cause));
            }
        }
    }
    Ok(())
}
