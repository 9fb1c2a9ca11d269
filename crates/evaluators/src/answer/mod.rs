//! An expected answer, ready to be compared: each of its places knows how it is read.

mod compile;

use std::collections::HashMap;
use std::sync::OnceLock;

use json::{Invalid, JsonPath, Node, Value};

use crate::options::FieldOptions;
use crate::reading::{Canonical, Reading, Spelling};

/// One entry of `fields`.
#[derive(Debug, Clone)]
pub(crate) struct FieldEntry {
    pub path: JsonPath,
    pub options: FieldOptions,
    /// Whether it is the options that stand beside `fields`, for the whole answer.
    pub is_for_whole: bool,
}

impl FieldEntry {
    /// Places a fault of one of its options in the `grading`.
    pub(crate) fn explain(&self, mut invalid: Invalid) -> Invalid {
        if !self.is_for_whole {
            invalid = invalid.within(self.path.as_str()).within("fields");
        }
        invalid.within("grading")
    }
}

/// Everything that says how an answer is compared.
#[derive(Debug, Clone)]
pub(crate) struct GradingTerms {
    /// For a place that no entry reaches.
    pub usual: Reading,
    pub entries: Vec<FieldEntry>,
    pub ignore: Vec<JsonPath>,
    /// Whether the reply's objects may have more keys.
    pub subset: bool,
    pub missing_is_null: bool,
    /// For a plain diff: lists go position by position, and `$one_of` is a key like any other.
    pub is_literal: bool,
}

impl Default for GradingTerms {
    fn default() -> Self {
        Self {
            usual: Reading::exactly(Spelling::Json),
            entries: Vec::new(),
            ignore: Vec::new(),
            subset: false,
            missing_is_null: false,
            is_literal: false,
        }
    }
}

#[derive(Debug)]
pub(crate) struct AnswerKey {
    pub value: Value,
    pub terms: GradingTerms,
    pub root: Expected,
    pub fields: Vec<FoldedField>,
    fields_by_name: OnceLock<HashMap<String, usize>>,
    /// One for each entry, and last the usual one.
    pub readings: Vec<Reading>,
    /// For each entry, whether it is the last to select some place.
    pub decides: Vec<bool>,
}

/// The places that share a path once list positions are folded.
#[derive(Debug)]
pub(crate) struct FoldedField {
    pub name: String,
    /// The entry that decides the first of them.
    pub entry: Option<usize>,
    pub is_class: bool,
}

/// One place of an answer.
#[derive(Debug)]
pub(crate) struct Expected {
    /// Its node in [`AnswerKey::value`].
    pub id: usize,
    /// Its position in [`AnswerKey::fields`].
    pub field: usize,
    /// How many values it holds that are not `null`. For a choice, the fewest.
    pub leaves: u32,
    /// How many lists deep it goes.
    pub list_depth: u32,
    /// The same for places with the same keys and readings. `None` if equality is not transitive in it.
    pub shape: Option<u64>,
    pub form: ExpectedForm,
}

#[derive(Debug)]
pub(crate) enum ExpectedForm {
    Ignored,
    Leaf(Leaf),
    Object(Vec<Expected>),
    List(ExpectedList),
    OneOf(Vec<Expected>),
}

#[derive(Debug)]
pub(crate) struct Leaf {
    /// A position in [`AnswerKey::readings`].
    pub reading: usize,
    /// `None` for `null`.
    pub canonical: Option<Canonical<'static>>,
}

#[derive(Debug)]
pub(crate) struct ExpectedList {
    /// Without those that are ignored.
    pub items: Vec<Expected>,
    pub order: ListOrder,
    /// Whether all items have one shape.
    pub is_uniform: bool,
}

#[derive(Debug, PartialEq)]
pub(crate) enum ListOrder {
    ByPosition,
    Aligned,
    Unordered,
    ByKey(String),
}

impl AnswerKey {
    #[inline]
    pub(crate) fn node(&self, place: &Expected) -> Node<'_> {
        self.value.by_id(place.id)
    }

    /// The position of the field with this folded path.
    pub(crate) fn field_named(&self, name: &str) -> Option<usize> {
        let by_name = self.fields_by_name.get_or_init(|| {
            let names = self.fields.iter().map(|field| field.name.clone());
            names.zip(0..).collect()
        });
        by_name.get(name).copied()
    }

    /// An object's member.
    pub(crate) fn member<'e>(&self, object: &'e Expected, key: &str) -> Option<&'e Expected> {
        match &object.form {
            ExpectedForm::Object(members) => {
                members.iter().find(|member| self.node(member).key() == key)
            }
            _ => None,
        }
    }
}

impl Expected {
    /// Its members, its items or its alternatives.
    pub(crate) fn inner(&self) -> &[Self] {
        match &self.form {
            ExpectedForm::Ignored | ExpectedForm::Leaf(_) => &[],
            ExpectedForm::Object(inner) | ExpectedForm::OneOf(inner) => inner,
            ExpectedForm::List(list) => &list.items,
        }
    }

    /// Visits this place and all inside it.
    pub(crate) fn walk<'e>(&'e self, visit: &mut impl FnMut(&'e Self)) {
        visit(self);
        for inner in self.inner() {
            inner.walk(visit);
        }
    }
}
