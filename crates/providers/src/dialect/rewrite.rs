//! The rewrite itself, one subschema at a time.

use std::collections::HashSet;

use indexmap::IndexMap;
use itertools::Itertools;

use super::keywords::{AGAINST_CLOSING, ANNOTATIONS, Dialect, accepts};
use super::ordered::{Members, Ordered};

/// Why the API's rules cannot be met without harm.
type Reason = String;

pub(super) fn for_dialect(
    dialect: Dialect,
    mut schema: Ordered,
) -> Result<(Ordered, Vec<String>), Reason> {
    if dialect == Dialect::OpenAi
        && (schema.get("type").and_then(Ordered::as_str) != Some("object")
            || schema.get("anyOf").or(schema.get("oneOf")).is_some())
    {
        return Err("the root is not a plain object".to_owned());
    }
    let mut rewriter = Rewriter {
        dialect,
        changes: IndexMap::new(),
    };
    rewriter.schema(&mut schema, "#")?;
    if let Some(lost) = schema
        .references()
        .into_iter()
        .find(|reference| target(&schema, reference, dialect).is_none())
    {
        return Err(format!("the API cannot follow the $ref '{lost}'"));
    }
    if dialect == Dialect::Anthropic
        && is_recursive(&schema, "#", &mut Vec::new(), &mut HashSet::new())
    {
        return Err("the schema is recursive".to_owned());
    }
    let note = |(change, places): (String, Vec<String>)| {
        let more = if places.len() > 3 {
            format!(" and {} more", places.len() - 3)
        } else {
            String::new()
        };
        format!("{change} at {}{more}", places.iter().take(3).join(", "))
    };
    Ok((schema, rewriter.changes.into_iter().map(note).collect()))
}

fn target<'s>(root: &'s Ordered, reference: &str, dialect: Dialect) -> Option<&'s Ordered> {
    let steps = json::pointer::steps(reference.strip_prefix('#')?)?.collect_vec();
    let is_definition = steps.len() == 2 && steps[0] == "$defs";
    if dialect == Dialect::OpenAi && !steps.is_empty() && !is_definition {
        return None;
    }
    steps.iter().try_fold(root, |schema, step| schema.get(step))
}

fn is_recursive<'s>(
    root: &'s Ordered,
    reference: &'s str,
    open: &mut Vec<&'s str>,
    clear: &mut HashSet<&'s str>,
) -> bool {
    if open.contains(&reference) || open.len() > 100 {
        return true;
    }
    open.push(reference);
    let inner = target(root, reference, Dialect::Anthropic)
        .filter(|_| !clear.contains(reference))
        .map(Ordered::references)
        .unwrap_or_default();
    let recursive = inner
        .into_iter()
        .any(|next| is_recursive(root, next, open, clear));
    clear.extend(open.pop());
    recursive
}

struct Rewriter {
    dialect: Dialect,
    /// Each kind of change with the places where it was made.
    changes: IndexMap<String, Vec<String>>,
}

impl Rewriter {
    fn note(&mut self, change: impl Into<String>, place: &str) {
        self.changes
            .entry(change.into())
            .or_default()
            .push(place.to_owned());
    }

    /// OpenAI and Anthropic want every object closed and every value typed.
    fn closes_objects(&self) -> bool {
        self.dialect != Dialect::Gemini
    }

    fn schema(&mut self, schema: &mut Ordered, place: &str) -> Result<(), Reason> {
        let Ordered::Object(members) = schema else {
            return if self.closes_objects() {
                Err(format!("{place} has no type"))
            } else {
                Ok(())
            };
        };
        self.respell(members, place);
        if self.closes_objects() {
            self.close(members, place)?;
        } else if let Some(keyword) = hides_keys(members) {
            return Err(format!("{place} gets some of its keys through {keyword}"));
        } else if members.contains_key("patternProperties")
            && members.shift_remove("additionalProperties").is_some()
        {
            self.note(
                "dropped additionalProperties, which would shut out the patternProperties,",
                place,
            );
        }
        self.drop_unsupported(members, place);
        for (keyword, value) in members {
            let inner: Vec<(String, &mut Ordered)> = match (keyword.as_str(), value) {
                ("properties" | "$defs", Ordered::Object(named)) => named
                    .iter_mut()
                    .map(|(name, schema)| (format!("/{name}"), schema))
                    .collect(),
                ("anyOf" | "prefixItems", Ordered::Array(listed)) => listed
                    .iter_mut()
                    .enumerate()
                    .map(|(at, schema)| (format!("/{at}"), schema))
                    .collect(),
                ("items", only) | ("additionalProperties", only @ Ordered::Object(_)) => {
                    vec![(String::new(), only)]
                }
                _ => Vec::new(),
            };
            for (step, schema) in inner {
                self.schema(schema, &format!("{place}/{keyword}{step}"))?;
            }
        }
        Ok(())
    }

    /// Says the same, or less, in keywords that the API knows.
    fn respell(&mut self, members: &mut Members, place: &str) {
        if let Some([Ordered::Object(only)]) = members.get("allOf").map(Ordered::items)
            && only
                .iter()
                .all(|(keyword, value)| members.get(keyword).is_none_or(|own| own == value))
        {
            members.extend(only.clone());
            members.shift_remove("allOf");
        }
        if rename(members, "oneOf", "anyOf") {
            self.note("changed oneOf to anyOf", place);
        }
        rename(members, "definitions", "$defs");
        if let Some(name) = members
            .get("$ref")
            .and_then(Ordered::as_str)
            .and_then(|reference| reference.strip_prefix("#/definitions/"))
        {
            members.insert(
                "$ref".to_owned(),
                Ordered::scalar(format!("#/$defs/{name}")),
            );
        }
        if matches!(members.get("items"), Some(Ordered::Array(_))) {
            rename(members, "items", "prefixItems");
        }
        if self.dialect == Dialect::Gemini && rename(members, "const", "enum") {
            members["enum"] = Ordered::Array(vec![members["enum"].clone()]);
            self.note("changed const to an enum of one value", place);
        }
    }

    fn close(&mut self, members: &mut Members, place: &str) -> Result<(), Reason> {
        if let Some(keyword) = AGAINST_CLOSING
            .iter()
            .find(|keyword| members.contains_key(**keyword))
        {
            return Err(format!("{place} uses {keyword}"));
        }
        let has = |keyword| members.contains_key(keyword);
        let is = |name| {
            members
                .get("type")
                .is_some_and(|types| types.items().iter().any(|each| each.as_str() == Some(name)))
        };
        if has("$ref") || has("anyOf") {
            return if has("properties") || has("required") {
                Err(format!(
                    "{place} has keys of its own beside a $ref or anyOf"
                ))
            } else {
                Ok(())
            };
        }
        if !(has("type") || has("enum") || has("const")) || (is("array") && !has("items")) {
            return Err(format!("{place} does not give a type for every value"));
        }
        if !is("object") {
            return Ok(());
        }
        let is_closed = members.get("additionalProperties") == Some(&Ordered::scalar(false));
        let properties = if let Some(Ordered::Object(properties)) = members.get("properties") {
            properties.clone()
        } else {
            Members::new()
        };
        let required = members
            .get("required")
            .map(Ordered::items)
            .unwrap_or_default()
            .iter()
            .filter_map(Ordered::as_str)
            .collect::<HashSet<_>>();
        let is_map = matches!(
            members.get("additionalProperties"),
            Some(Ordered::Object(_))
        );
        if is_map
            || (properties.is_empty() && !is_closed)
            || required.iter().any(|name| !properties.contains_key(*name))
        {
            return Err(format!(
                "{place} is an object whose keys are not all listed"
            ));
        }
        let optional = properties
            .iter()
            .filter(|(name, _)| !required.contains(name.as_str()))
            .collect_vec();
        if self.dialect == Dialect::OpenAi && !optional.is_empty() {
            if let Some((name, _)) = optional.iter().find(|(_, schema)| !takes_null(schema)) {
                return Err(format!(
                    "strict mode would make the model invent the optional key '{name}' of {place}; let it be null, or require it"
                ));
            }
            members.insert(
                "required".to_owned(),
                Ordered::Array(
                    properties
                        .keys()
                        .map(|name| Ordered::scalar(name.as_str()))
                        .collect(),
                ),
            );
            self.note("required the optional keys, which may be null,", place);
        }
        if !is_closed {
            members.insert("additionalProperties".to_owned(), Ordered::scalar(false));
            self.note("added additionalProperties: false", place);
        }
        Ok(())
    }

    fn drop_unsupported(&mut self, members: &mut Members, place: &str) {
        let is_reference = members.contains_key("$ref");
        let is_union = members.contains_key("anyOf");
        members.retain(|keyword, value| {
            let misplaced = (is_reference && !keyword.starts_with('$'))
                || (self.dialect == Dialect::Anthropic && is_union && keyword == "type");
            let keep = !misplaced && accepts(self.dialect, keyword, value);
            if !keep && !ANNOTATIONS.contains(&keyword.as_str()) {
                self.note(format!("dropped {keyword}"), place);
            }
            keep
        });
    }
}

fn rename(members: &mut Members, old: &str, new: &str) -> bool {
    members
        .get_index_of(old)
        .is_some_and(|position| members.replace_index(position, new.to_owned()).is_ok())
}

/// Whether the schema surely allows `null`: one keyword says so, and none rules it out.
fn takes_null(schema: &Ordered) -> bool {
    let null = Ordered::scalar(());
    let verdicts = [
        schema
            .get("type")
            .map(|types| types.items().contains(&Ordered::scalar("null"))),
        schema
            .get("enum")
            .map(|allowed| allowed.items().contains(&null)),
        schema.get("const").map(|only| *only == null),
        schema
            .get("anyOf")
            .map(|branches| branches.items().iter().any(takes_null)),
        schema.get("oneOf").map(|branches| {
            branches
                .items()
                .iter()
                .filter(|branch| takes_null(branch))
                .count()
                == 1
        }),
        schema.get("$ref").map(|_| false),
    ];
    verdicts.contains(&Some(true)) && !verdicts.contains(&Some(false))
}

/// A keyword that Gemini would lose, and with it keys that the model has to know of.
fn hides_keys(members: &Members) -> Option<&'static str> {
    fn names_keys(value: &Ordered) -> bool {
        match value {
            Ordered::Object(members) => {
                members.contains_key("properties")
                    || members.contains_key("$ref")
                    || members.values().any(names_keys)
            }
            Ordered::Array(items) => items.iter().any(names_keys),
            Ordered::Scalar(_) => false,
        }
    }
    let lost = [
        "allOf",
        "oneOf",
        "then",
        "else",
        "dependentSchemas",
        "dependencies",
    ];
    let beside_reference = members.contains_key("$ref") && members.contains_key("properties");
    lost.into_iter()
        .find(|keyword| members.get(*keyword).is_some_and(names_keys))
        .or(beside_reference.then_some("$ref"))
}
