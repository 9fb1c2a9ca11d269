//! The suite's `columns`: case fields that a file has under other names.

use indexmap::IndexMap;
use json::{Invalid, Kind, Node, ObjectBuilder, Value};

/// A field such as `expected.total`, as its steps.
pub(super) fn steps(field: &str) -> Vec<String> {
    field
        .split('.')
        .map(|step| step.trim().to_owned())
        .collect()
}

/// A case of a JSON or YAML file, with each field taken from the key that `columns` names. That key stays only if
/// `is_read` says that a template reads it.
pub(super) fn rename(
    case: &Value,
    columns: &IndexMap<String, String>,
    is_read: impl Fn(&str) -> bool,
) -> Result<Value, Invalid> {
    let root = case.node();
    if columns.is_empty() || root.kind() != Kind::Object {
        return Ok(case.clone());
    }
    let mut renamed = Nested::default();
    for (field, key) in columns {
        let nested = || key.split('.').try_fold(root, Node::get);
        let Some(value) = root.get(key).or_else(nested) else {
            let keys = root.children().map(|member| member.key());
            return Err(Invalid::new(format!(
                "for '{field}' in 'columns': {}",
                words::unknown("key", key, keys)
            )));
        };
        renamed.insert(&steps(field), value.source().to_owned())?;
    }
    for member in root.children() {
        let key = member.key();
        let is_renamed = columns.values().any(|name| name == key);
        if !is_renamed || (is_read(key) && !renamed.members.contains_key(key)) {
            renamed.insert(&[key.to_owned()], member.source().to_owned())?;
        }
    }
    renamed.to_value()
}

/// A JSON object that is put together from dotted fields.
#[derive(Default)]
pub(super) struct Nested {
    json: Option<String>,
    members: IndexMap<String, Nested>,
}

impl Nested {
    pub(super) fn insert(&mut self, field: &[String], json: String) -> Result<(), Invalid> {
        let clash = || Invalid::new(format!("two columns give '{}'", field.join(".")));
        let mut leaf = self;
        for step in field {
            if leaf.json.is_some() {
                return Err(clash());
            }
            leaf = leaf.members.entry(step.clone()).or_default();
        }
        if leaf.json.is_some() || !leaf.members.is_empty() {
            return Err(clash());
        }
        leaf.json = Some(json);
        Ok(())
    }

    pub(super) fn to_value(&self) -> Result<Value, Invalid> {
        self.to_object().build()
    }

    fn to_object(&self) -> ObjectBuilder {
        let mut object = ObjectBuilder::new();
        for (key, member) in &self.members {
            object = match &member.json {
                Some(json) => object.with_json(key, json),
                None => object.with(key, member.to_object()),
            };
        }
        object
    }
}
