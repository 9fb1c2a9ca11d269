//! Finds a record's fields in JSON of any shape.

use std::borrow::Cow;

use chat::ToolCall;
use guard_core::Documents;
use json::{Invalid, JsonPath, Kind, Node, Value, Within};
use providers::Finish;
use runner::Attempt;
use strum::VariantNames;

/// A field of a record. Without a mapping it is the key of the same name.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, strum::EnumString, strum::IntoStaticStr, strum::VariantNames,
)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Field {
    Reply,
    Id,
    Input,
    Error,
    FinishReason,
    Refusal,
    Documents,
    TaskType,
    Condition,
    Expected,
    Schema,
    Guard,
    Model,
    ToolCalls,
}

/// Where each field is, from `--map FIELD=PATH`.
#[derive(Debug, Clone, Default)]
pub struct FieldMap {
    fields: Vec<(Field, JsonPath)>,
    /// From `documents.NAME=PATH`.
    documents: Vec<(String, JsonPath)>,
}

impl FieldMap {
    /// Reads `FIELD=PATH` pairs. A path's `$.` may be left out.
    pub fn parse<'a>(pairs: impl IntoIterator<Item = &'a str>) -> Result<Self, Invalid> {
        let mut map = Self::default();
        for pair in pairs {
            let (name, path) = pair.split_once('=').ok_or_else(|| {
                Invalid::new(format!(
                    "'{pair}' is not FIELD=PATH, such as reply=$.response.text"
                ))
            })?;
            let name = name.trim();
            let path = path.trim();
            let root = match path.as_bytes() {
                [b'$', ..] => "",
                [b'.' | b'[', ..] => "$",
                _ => "$.",
            };
            let path = JsonPath::parse(&format!("{root}{path}"))?;
            match (name.strip_prefix("documents."), name.parse()) {
                (Some(document), _) => map.documents.push((document.to_owned(), path)),
                (_, Ok(field)) => map.fields.push((field, path)),
                _ => {
                    return Err(Invalid::new(words::unknown(
                        "field",
                        name,
                        Field::VARIANTS.iter().copied(),
                    )));
                }
            }
        }
        Ok(map)
    }

    fn path(&self, field: Field) -> Option<&JsonPath> {
        self.fields
            .iter()
            .rfind(|(mapped, _)| *mapped == field)
            .map(|(_, path)| path)
    }

    pub(crate) fn is_mapped(&self, field: Field) -> bool {
        self.path(field).is_some()
    }

    pub(crate) fn object<'r>(&self, record: &'r Value) -> Result<Node<'r>, Invalid> {
        let root = record.node();
        if root.kind() != Kind::Object && !self.is_mapped(Field::Reply) {
            return Err(Invalid::new(format!(
                "a record must be an object, not a {}",
                root.type_name()
            )));
        }
        Ok(root)
    }

    /// A field, even if it is `null`.
    fn find<'r>(&self, field: Field, root: Node<'r>) -> Option<Node<'r>> {
        match self.path(field) {
            Some(path) => path.select(root).first().copied(),
            // In a log of another shape, these keys are likely to mean something else.
            None if self.is_mapped(Field::Reply)
                && matches!(
                    field,
                    Field::Guard | Field::Schema | Field::Expected | Field::Refusal
                ) =>
            {
                None
            }
            None if field == Field::Id => root.get("id").or_else(|| root.get("case_id")),
            None => root.get(field.into()),
        }
    }

    /// A field, unless it is absent or `null`.
    pub(crate) fn get<'r>(&self, field: Field, root: Node<'r>) -> Option<Node<'r>> {
        self.find(field, root).filter(|node| !node.is_null())
    }

    /// Each value of a field whose path may select several. Any one of them may say that the reply is bad.
    fn all<'r>(&self, field: Field, root: Node<'r>) -> Vec<Node<'r>> {
        let mut found = match self.path(field) {
            Some(path) => path.select(root),
            None => Vec::from_iter(self.find(field, root)),
        };
        found.retain(|node| !node.is_null());
        found
    }

    /// OpenTelemetry logs a list of them.
    fn finish_reasons<'r>(&self, root: Node<'r>) -> Vec<Cow<'r, str>> {
        let mut words = Vec::new();
        for found in self.all(Field::FinishReason, root) {
            match found.kind() {
                Kind::Array => words.extend(found.children().map(Node::to_plain)),
                _ => words.push(found.to_plain()),
            }
        }
        words
    }

    /// How the call ended, as an attempt that has no reply yet.
    pub(crate) fn ending(&self, root: Node<'_>) -> Attempt {
        let words = self.finish_reasons(root);
        let broke_off = words.iter().find(|word| Finish::is_failure_word(word));
        let error = self
            .all(Field::Error, root)
            .into_iter()
            .find_map(error_text);
        let error =
            error.or_else(|| broke_off.map(|word| format!("the finish_reason is '{word}'")));
        let word = words
            .iter()
            .find(|word| Finish::from_word(word).is_refusal())
            .or(words.first());
        let refusal = self
            .all(Field::Refusal, root)
            .into_iter()
            .find_map(error_text);
        let finish_reason = match refusal {
            Some(_) => Some(Finish::Refusal),
            None => word.map(|word| Finish::from_word(word)),
        };
        Attempt {
            error,
            finish_reason,
            raw_finish_reason: word.map(ToString::to_string),
            refusal,
            ..Attempt::default()
        }
    }

    /// The paths that were given.
    pub(crate) fn paths(&self) -> impl Iterator<Item = &JsonPath> {
        self.fields
            .iter()
            .map(|(_, path)| path)
            .chain(self.documents.iter().map(|(_, path)| path))
    }

    pub(crate) fn reply<'r>(&self, root: Node<'r>) -> Result<Option<&'r str>, Invalid> {
        let selected = self
            .path(Field::Reply)
            .map(|path| (path, path.select(root)));
        let reply = selected
            .as_ref()
            .map_or_else(|| root.get("reply"), |(_, found)| found.first().copied());
        match (reply, selected) {
            (_, Some((path, found))) if found.len() > 1 => Err(Invalid::new(format!(
                "{} selects {} replies, not one",
                path.as_str(),
                found.len()
            ))),
            (Some(reply), _) => super::reply_text(reply),
            (None, _) if !self.tool_calls(root)?.is_empty() => Ok(None),
            (None, Some((path, _))) => Err(Invalid::new(format!(
                "there is no reply at {}",
                path.as_str()
            ))),
            (None, None) => Err(Invalid::new(format!(
                "the key 'reply' is missing; the record has {}. In a file, --map reply=PATH reads another field",
                words::listed(root.children().map(Node::key))
            ))),
        }
    }

    pub(crate) fn tool_calls(&self, root: Node<'_>) -> Result<Vec<ToolCall>, Invalid> {
        let mut calls = Vec::new();
        for list in self.all(Field::ToolCalls, root) {
            calls.extend(ToolCall::read_list(list.source()).within("tool_calls")?);
        }
        // OpenAI's older form.
        if let Some(call) = root
            .get("function_call")
            .filter(|call| call.get("arguments").is_some())
        {
            calls.extend(ToolCall::of_message(None, Some(call.source()))?);
        }
        Ok(calls)
    }

    pub(crate) fn documents(
        &self,
        record: &Value,
        usual: &Documents,
    ) -> Result<Option<Documents>, Invalid> {
        let own = self.written_documents(record)?;
        own.map(|own| super::placeholders::filled(own, record.node(), usual))
            .transpose()
    }

    fn written_documents(&self, record: &Value) -> Result<Option<Documents>, Invalid> {
        let root = record.node();
        if self.documents.is_empty() {
            return self
                .get(Field::Documents, root)
                .map(|all| Documents::from_object(&record.part(all)))
                .transpose()
                .within("documents");
        }
        Ok(Some(
            self.documents
                .iter()
                .filter_map(|(name, path)| Some((name, record.part(*path.select(root).first()?))))
                .collect(),
        ))
    }
}

/// What a log's error field says, unless that is one of the ways to write "no error".
fn error_text(error: Node<'_>) -> Option<String> {
    let text = error.to_plain();
    if providers::means_no_error(&text) {
        None
    } else {
        Some(text.into_owned())
    }
}
