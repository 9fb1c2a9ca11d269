//! Tells which alternative of an `anyOf` or `oneOf` a value was meant to be, so that the fault is reported at the field
//! that is wrong.

use itertools::Itertools;
use jsonschema::ValidationError;
use jsonschema::error::{TypeKind, ValidationErrorKind as Keyword};

type Branch = Vec<ValidationError<'static>>;

pub(super) enum Meant<'e> {
    /// This alternative, with its errors.
    One(&'e Branch),
    /// None: the value has a type that no alternative takes. These are the types that they do.
    WrongType(Vec<&'static str>),
    /// None: the value at this pointer, which tells the alternatives apart, is not one that any of them allows.
    WrongTag(&'e str, Vec<serde_json::Value>),
    /// Any of these.
    Unclear(Vec<&'e Branch>),
}

/// `pointer` is the place of the value.
pub(super) fn meant<'e>(branches: &'e [Branch], pointer: &str) -> Meant<'e> {
    let wanted_types = |branch: &Branch| {
        branch.iter().find_map(|error| match error.kind() {
            Keyword::Type { kind } if error.instance_path().as_str() == pointer => {
                Some(type_names(kind))
            }
            _ => None,
        })
    };
    let of_its_type = branches
        .iter()
        .filter(|branch| wanted_types(branch).is_none())
        .collect_vec();
    match of_its_type[..] {
        [] => {
            return Meant::WrongType(
                branches
                    .iter()
                    .filter_map(wanted_types)
                    .flatten()
                    .unique()
                    .collect(),
            );
        }
        [only] => return Meant::One(only),
        _ => {}
    }
    let tags = of_its_type
        .iter()
        .map(|branch| wrong_tag(branch, pointer))
        .collect_vec();
    if let Some(tags) = tags.iter().cloned().collect::<Option<Vec<_>>>()
        && let Ok(place) = tags.iter().map(|(place, _)| *place).all_equal_value()
    {
        return Meant::WrongTag(
            place,
            tags.into_iter()
                .flat_map(|(_, allowed)| allowed)
                .unique()
                .collect(),
        );
    }
    let closest = of_its_type
        .into_iter()
        .zip(tags)
        .min_set_by_key(|(branch, tag)| (tag.is_some(), branch.len()));
    match closest[..] {
        [(only, _)] => Meant::One(only),
        _ => Meant::Unclear(closest.into_iter().map(|(branch, _)| branch).collect()),
    }
}

/// A broken `const`, or `enum` of one value, on one of the value's own keys; or any `enum` on the value itself.
fn wrong_tag<'e>(branch: &'e Branch, pointer: &str) -> Option<(&'e str, Vec<serde_json::Value>)> {
    branch.iter().find_map(|error| {
        let place = error.instance_path().as_str();
        let depth = place.strip_prefix(pointer)?.matches('/').count();
        let allowed = allowed_values(error.kind())?;
        (depth == 0 || (depth == 1 && allowed.len() == 1)).then(|| (place, allowed.to_vec()))
    })
}

pub(super) fn allowed_values(keyword: &Keyword) -> Option<&[serde_json::Value]> {
    match keyword {
        Keyword::Constant { expected_value } => Some(std::slice::from_ref(expected_value)),
        Keyword::Enum { options } => options.as_array().map(Vec::as_slice),
        _ => None,
    }
}

pub(super) fn type_names(kind: &TypeKind) -> Vec<&'static str> {
    match kind {
        TypeKind::Single(only) => vec![only.as_str()],
        TypeKind::Multiple(set) => set
            .iter()
            .map(|each| each.as_str())
            .sorted_by_key(|name| *name == "null")
            .collect(),
    }
}
