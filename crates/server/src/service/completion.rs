//! Puts one completion together from the first and its repairs.

use std::sync::Arc;

use serde_json::Value as Json;

/// How one choice differs from the upstream's first.
pub(super) struct Mended {
    /// The upstream's answer to each repair. The last holds the choice that passed.
    pub repairs: Vec<String>,
    /// Its text without a wrapper, if it had one.
    pub unwrapped: Option<Arc<str>>,
}

/// With nothing to mend, it is the first, byte for byte.
pub(super) fn assemble(first: String, choices: &[Mended]) -> serde_json::Result<String> {
    if choices
        .iter()
        .all(|choice| choice.repairs.is_empty() && choice.unwrapped.is_none())
    {
        return Ok(first);
    }
    let read = |body: &str| serde_json::from_str::<Json>(&json::spell_out_lone_surrogates(body));
    let mut completion = read(&first)?;
    for (position, choice) in choices.iter().enumerate() {
        for body in &choice.repairs {
            let mut repair = read(body)?;
            add_usage(&mut completion["usage"], &repair["usage"]);
            completion["choices"][position] = repair["choices"][0].take();
            completion["choices"][position]["index"] = position.into();
        }
        if let Some(json) = &choice.unwrapped {
            completion["choices"][position]["message"]["content"] = Json::from(&**json);
        }
    }
    serde_json::to_string(&completion)
}

fn add_usage(total: &mut Json, more: &Json) {
    match (total, more) {
        (Json::Object(total), Json::Object(more)) => {
            for (key, more) in more {
                add_usage(total.entry(key).or_insert(Json::Null), more);
            }
        }
        (total @ Json::Null, more) => *total = more.clone(),
        (total @ Json::Number(_), Json::Number(more)) => {
            *total = match (total.as_u64(), more.as_u64()) {
                (Some(one), Some(other)) => one.saturating_add(other).into(),
                _ => (total.as_f64().unwrap_or(0.0) + more.as_f64().unwrap_or(0.0)).into(),
            };
        }
        _ => {}
    }
}
