//! Works out how each place of an expected answer is read, and refuses a value that cannot be.

use std::hash::{Hash, Hasher};
use std::sync::OnceLock;

use json::{Invalid, Kind, Node, PathStep, Value, Within};
use rustc_hash::{FxHashMap, FxHashSet, FxHasher};

use super::{
    AnswerKey, Expected, ExpectedForm, ExpectedList, FoldedField, GradingTerms, Leaf, ListOrder,
};
use crate::one_of;
use crate::reading::{Reading, Spelling};

impl AnswerKey {
    pub(crate) fn compile(value: &Value, terms: GradingTerms) -> Result<Self, Invalid> {
        let root = value.node();
        let mut readings = Vec::new();
        let mut entry_at = FxHashMap::default();
        for (position, entry) in terms.entries.iter().enumerate() {
            readings.push(
                Reading::of(&entry.options, &terms.usual)
                    .map_err(|invalid| entry.explain(invalid))?,
            );
            if entry.options.is_only_a_minimum() {
                continue;
            }
            for node in entry.path.select_through(root, one_of::alternatives) {
                entry_at.insert(node.id(), position);
            }
        }
        readings.push(terms.usual.clone());
        let mut decides = vec![false; terms.entries.len()];
        for position in entry_at.values() {
            decides[*position] = true;
        }
        let mut ignored = FxHashSet::default();
        for path in &terms.ignore {
            ignored.extend(
                path.select_through(root, one_of::alternatives)
                    .into_iter()
                    .map(Node::id),
            );
        }
        let mut compiler = Compiler {
            terms: &terms,
            readings: &readings,
            entry_at,
            ignored,
            fields: vec![FoldedField {
                name: "$".to_owned(),
                entry: None,
                is_class: false,
            }],
            inner_fields: FxHashMap::default(),
        };
        let root = compiler
            .place(root, 0, terms.entries.len(), None)
            .within("expected")?;
        let fields = compiler.fields;
        Ok(Self {
            value: value.clone(),
            terms,
            root,
            fields,
            fields_by_name: OnceLock::new(),
            readings,
            decides,
        })
    }
}

struct Compiler<'c> {
    terms: &'c GradingTerms,
    readings: &'c [Reading],
    /// The last entry that selects each node.
    entry_at: FxHashMap<usize, usize>,
    ignored: FxHashSet<usize>,
    fields: Vec<FoldedField>,
    /// By the field that holds it and its key; an item has none.
    inner_fields: FxHashMap<(usize, Option<&'c str>), usize>,
}

fn hash_of(parts: impl Hash) -> u64 {
    let mut hasher = FxHasher::default();
    parts.hash(&mut hasher);
    hasher.finish()
}

impl<'c> Compiler<'c> {
    /// `reading` is that of the place round it. `of_choice` is the entry of the `$one_of` that it is an alternative in.
    fn place(
        &mut self,
        node: Node<'c>,
        field: usize,
        mut reading: usize,
        of_choice: Option<usize>,
    ) -> Result<Expected, Invalid> {
        let mut place = Expected {
            id: node.id(),
            field,
            leaves: 0,
            list_depth: 0,
            shape: Some(0),
            form: ExpectedForm::Ignored,
        };
        if self.ignored.contains(&place.id) {
            return Ok(place);
        }
        let entry = self.entry_at.get(&place.id).copied().or(of_choice);
        if let Some(position) = entry {
            let options = &self.terms.entries[position].options;
            // An entry that only says how a list is paired leaves its values as they were read.
            if options.read_as.is_some() || options.tolerance.is_some() || !node.is_container() {
                reading = position;
            }
            self.fields[field].entry.get_or_insert(position);
        }
        if node.kind() == Kind::Object && !self.terms.is_literal {
            one_of::check(node)?;
            if let Some(list) = one_of::alternatives(node) {
                let mut choices = Vec::new();
                for choice in list.children() {
                    choices.push(self.place(choice, field, reading, entry)?);
                }
                place.leaves = choices
                    .iter()
                    .map(|choice| choice.leaves)
                    .min()
                    .unwrap_or(0);
                place.list_depth = choices
                    .iter()
                    .map(|choice| choice.list_depth)
                    .max()
                    .unwrap_or(0);
                place.shape = None;
                place.form = ExpectedForm::OneOf(choices);
                return Ok(place);
            }
        }
        match node.kind() {
            Kind::Object => self.object(node, reading, &mut place)?,
            Kind::Array => self.list(node, reading, entry, &mut place)?,
            _ => self.leaf(node, reading, &mut place)?,
        }
        Ok(place)
    }

    fn leaf(
        &mut self,
        node: Node<'c>,
        position: usize,
        place: &mut Expected,
    ) -> Result<(), Invalid> {
        let reading = &self.readings[position];
        let mut canonical = None;
        place.shape = Some(hash_of((Kind::String, position)));
        if !node.is_null() {
            let read = reading.read_expected(node).map_err(Invalid::new)?;
            if reading.is_loose_for(&read) {
                place.shape = None;
            }
            place.leaves = 1;
            canonical = Some(read.into_owned());
        }
        self.fields[place.field].is_class |= reading.spelling == Spelling::Class;
        place.form = ExpectedForm::Leaf(Leaf {
            reading: position,
            canonical,
        });
        Ok(())
    }

    fn object(
        &mut self,
        node: Node<'c>,
        reading: usize,
        place: &mut Expected,
    ) -> Result<(), Invalid> {
        let mut members = Vec::with_capacity(node.child_count());
        for child in node.children() {
            let field = self.inner_field(place.field, Some(child.key()));
            let member = self
                .place(child, field, reading, None)
                .within(child.key())?;
            place.leaves += member.leaves;
            place.list_depth = place.list_depth.max(member.list_depth);
            // A sum, since the order of keys must not count.
            place.shape = place
                .shape
                .zip(member.shape)
                .map(|(sum, shape)| sum.wrapping_add(hash_of((field, shape))));
            members.push(member);
        }
        place.shape = place.shape.map(|sum| hash_of((Kind::Object, sum)));
        place.form = ExpectedForm::Object(members);
        Ok(())
    }

    fn list(
        &mut self,
        node: Node<'c>,
        reading: usize,
        entry: Option<usize>,
        place: &mut Expected,
    ) -> Result<(), Invalid> {
        let options = entry.map(|position| &self.terms.entries[position].options);
        let order = match options.map(|options| (&options.key, options.unordered)) {
            Some((Some(key), _)) => ListOrder::ByKey(key.clone()),
            Some((None, Some(true))) => ListOrder::Unordered,
            _ if self.terms.is_literal => ListOrder::ByPosition,
            _ => ListOrder::Aligned,
        };
        let field = self.inner_field(place.field, None);
        let mut items = Vec::with_capacity(node.child_count());
        for (position, child) in node.children().enumerate() {
            if self.ignored.contains(&child.id()) {
                continue;
            }
            let item = self.place(child, field, reading, None).within(position)?;
            if let ListOrder::ByKey(key) = &order {
                self.require_key(child, key).within(position)?;
            }
            place.leaves += item.leaves;
            place.list_depth = place.list_depth.max(item.list_depth);
            items.push(item);
        }
        place.list_depth += 1;
        let first_shape = items.first().map_or(Some(0), |item| item.shape);
        let is_uniform =
            first_shape.is_some() && items.iter().all(|item| item.shape == first_shape);
        place.shape = is_uniform.then(|| hash_of((Kind::Array, entry, first_shape)));
        place.form = ExpectedForm::List(ExpectedList {
            items,
            order,
            is_uniform,
        });
        Ok(())
    }

    fn require_key(&self, item: Node<'c>, key: &str) -> Result<(), Invalid> {
        let cause = match item.get(key) {
            Some(member) if self.ignored.contains(&member.id()) => {
                "'ignore' leaves that out".to_owned()
            }
            Some(_) => return Ok(()),
            None => format!(
                "this item lacks it: {}",
                words::unknown("key", key, item.children().map(Node::key))
            ),
        };
        Err(Invalid::new(format!(
            "the list is paired by the key '{key}', but {cause}"
        )))
    }

    fn inner_field(&mut self, outer: usize, key: Option<&'c str>) -> usize {
        *self.inner_fields.entry((outer, key)).or_insert_with(|| {
            let outer = &self.fields[outer].name;
            let name = match key {
                Some(key) => format!("{outer}{}", PathStep::from(key)),
                None => format!("{outer}[*]"),
            };
            self.fields.push(FoldedField {
                name,
                entry: None,
                is_class: false,
            });
            self.fields.len() - 1
        })
    }
}
