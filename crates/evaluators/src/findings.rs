//! Walks a reply beside its answer, as they are paired, and notes each difference and the counts of each field.

use indexmap::IndexMap;
use json::{Kind, Location, Map, Node, PathStep, Value};

use crate::answer::{AnswerKey, Expected, ExpectedForm, ExpectedList, GradingTerms, ListOrder};
use crate::comparer::{Agreement, Comparer, Pair};
use crate::difference::Difference;
use crate::grade::{ClassPair, Counts, FieldGrade, Grade, Mark};
use crate::one_of;

/// How many fields that the answer lacks are counted by name. A model can invent any number.
const INVENTED_FIELDS: usize = 50;

/// Every place at which two values differ, in the first one's order. Lists are compared position by position.
pub fn diff(before: &Value, after: &Value) -> Vec<Difference> {
    let terms = GradingTerms {
        is_literal: true,
        ..GradingTerms::default()
    };
    let key = AnswerKey::compile(before, terms).expect("with no entry, every value can be read");
    FieldFindings::of(&key, after, &[]).differences
}

/// Where in the answer a difference is.
#[derive(Clone, Copy)]
pub(crate) struct Site<'a> {
    /// `None` for what is invented.
    pub expected: Option<&'a Expected>,
    pub is_in_ordered_list: bool,
}

pub(crate) struct FieldFindings<'a> {
    comparer: Comparer<'a>,
    reply: &'a Value,
    /// The way to the place at hand, without the steps into choices.
    location: Vec<Step<'a>>,
    ordered_lists_open: usize,
    pub total: Agreement,
    pub differences: Vec<Difference>,
    /// One for each difference.
    pub sites: Vec<Site<'a>>,
    /// The fields of the ordered lists that have the right length, and a fault.
    pub maybe_shuffled: Vec<usize>,
    /// One for each of the answer's fields.
    fields: Vec<FieldGrade>,
    invented_fields: IndexMap<String, FieldGrade>,
    classes: Vec<ClassPair>,
}

#[derive(Clone, Copy)]
enum Step<'a> {
    Key(&'a str),
    Index(usize),
}

impl<'a> FieldFindings<'a> {
    fn new(key: &'a AnswerKey, reply: &'a Value, forced_keys: &'a [String]) -> Self {
        Self {
            comparer: Comparer::new(key, reply.node(), forced_keys),
            reply,
            location: Vec::new(),
            ordered_lists_open: 0,
            total: Agreement::default(),
            differences: Vec::new(),
            sites: Vec::new(),
            maybe_shuffled: Vec::new(),
            fields: vec![FieldGrade::default(); key.fields.len()],
            invented_fields: IndexMap::new(),
            classes: Vec::new(),
        }
    }

    pub(crate) fn of(key: &'a AnswerKey, reply: &'a Value, forced_keys: &'a [String]) -> Self {
        let mut findings = Self::new(key, reply, forced_keys);
        findings.both(&key.root, reply.node());
        findings
    }

    /// Where there is no answer to compare, so that all is omitted.
    pub(crate) fn of_nothing(key: &'a AnswerKey) -> Self {
        let mut findings = Self::new(key, &key.value, &[]);
        findings.total.faults = 1;
        findings.count_omitted(&key.root);
        findings
    }

    pub(crate) fn into_grade(self, mark: Mark) -> Grade {
        let names = self
            .comparer
            .key
            .fields
            .iter()
            .map(|field| field.name.clone());
        let mut fields = Map::default();
        for (name, grade) in names.zip(self.fields).chain(self.invented_fields) {
            if grade != FieldGrade::default() {
                fields.insert(name, grade);
            }
        }
        Grade {
            score: Some(self.total.score()),
            differences: self.differences,
            fields,
            classes: self.classes,
            ..Grade::of(mark)
        }
    }

    fn both(&mut self, expected: &'a Expected, given: Node<'a>) {
        match (&expected.form, given.kind()) {
            (ExpectedForm::Ignored, _) => {}
            (ExpectedForm::OneOf(choices), _) => {
                let (choice, agreement) = self.comparer.best_choice(choices, given);
                if choice.inner().is_empty() {
                    self.value(expected, choice, given, agreement);
                } else {
                    self.both(choice, given);
                }
            }
            (ExpectedForm::Object(members), Kind::Object) => self.object(expected, members, given),
            (ExpectedForm::List(list), Kind::Array) => self.list(expected, list, given),
            _ => self.value(
                expected,
                expected,
                given,
                self.comparer.agreement(expected, given),
            ),
        }
    }

    /// A place that is right or wrong as a whole. `nearest` is `written` itself, or the best of its alternatives.
    fn value(
        &mut self,
        written: &'a Expected,
        nearest: &'a Expected,
        given: Node<'a>,
        agreement: Agreement,
    ) {
        self.total += agreement;
        if agreement.faults > 0 {
            self.differ(Some(written), Some(given));
        }
        if matches!(nearest.form, ExpectedForm::Leaf(_)) && !given.is_container() {
            let counts = Counts {
                hits: agreement.hits,
                expected: nearest.leaves,
                given: u32::from(!given.is_null()),
            };
            self.fields[nearest.field].add(Some(agreement.faults == 0), counts);
            let expected = self.comparer.key.node(nearest);
            self.add_class(
                nearest.field,
                Some(expected),
                Some(if agreement.faults == 0 {
                    expected
                } else {
                    given
                }),
            );
        } else if agreement.faults == 0 {
            self.fields[nearest.field].add(Some(true), Counts::default());
        } else {
            self.count_omitted(nearest);
            self.count_invented(given, &self.path().folded());
        }
    }

    fn object(&mut self, expected: &'a Expected, members: &'a [Expected], given: Node<'a>) {
        let faults_before = self.total.faults;
        let mut pairs = Vec::with_capacity(members.len());
        self.comparer
            .pair_members(expected, members, given, |pair| pairs.push(pair));
        let mut unvisited = members.iter();
        for pair in pairs {
            let key = match pair {
                Pair::Both(member, _) | Pair::Omitted(member) => {
                    self.count_rightly_absent(
                        unvisited
                            .by_ref()
                            .take_while(|earlier| earlier.id != member.id),
                    );
                    self.comparer.key.node(member).key()
                }
                Pair::Invented(member) => member.key(),
            };
            self.visit(Step::Key(key), pair);
        }
        self.count_rightly_absent(unvisited);
        if members.is_empty() {
            self.fields[expected.field]
                .add(Some(self.total.faults == faults_before), Counts::default());
        }
    }

    fn list(&mut self, expected: &'a Expected, list: &'a ExpectedList, given: Node<'a>) {
        let is_ordered = list.order == ListOrder::Aligned;
        // The items of a list have consecutive ids.
        let position_in =
            |list: Node<'_>, id: usize| Step::Index(id - list.child(0).map_or(id, Node::id));
        let mut counts = Counts::default();
        self.ordered_lists_open += usize::from(is_ordered);
        for pair in self.comparer.pair_items(list, given) {
            let step = match pair {
                Pair::Both(item, _) | Pair::Omitted(item) => {
                    position_in(self.comparer.key.node(expected), item.id)
                }
                Pair::Invented(item) => position_in(given, item.id()),
            };
            let faults_before = self.total.faults;
            self.visit(step, pair);
            counts += Counts {
                hits: u32::from(self.total.faults == faults_before),
                expected: u32::from(!matches!(pair, Pair::Invented(_))),
                given: u32::from(!matches!(pair, Pair::Omitted(_))),
            };
        }
        self.ordered_lists_open -= usize::from(is_ordered);
        let is_right = counts.hits == counts.expected && counts.hits == counts.given;
        self.fields[expected.field].add(Some(is_right), counts);
        if is_ordered && !is_right && counts.expected > 1 && counts.expected == counts.given {
            self.maybe_shuffled.push(expected.field);
        }
    }

    fn visit(&mut self, step: Step<'a>, pair: Pair<'a>) {
        self.location.push(step);
        match pair {
            Pair::Both(expected, given) => self.both(expected, given),
            _ if self.comparer.of_pair(pair).faults == 0 => {}
            Pair::Omitted(expected) => {
                self.total += self.comparer.of_pair(pair);
                self.differ(Some(expected), None);
                self.count_omitted(expected);
            }
            Pair::Invented(given) => {
                self.total += self.comparer.of_pair(pair);
                self.differ(None, Some(given));
                self.count_invented(given, &self.path().folded());
            }
        }
        self.location.pop();
    }

    fn path(&self) -> Location {
        let step = |step: &Step<'_>| match *step {
            Step::Key(key) => PathStep::from(key),
            Step::Index(position) => PathStep::from(position),
        };
        Location(self.location.iter().map(step).collect())
    }

    fn differ(&mut self, expected: Option<&'a Expected>, given: Option<Node<'a>>) {
        let key = self.comparer.key;
        self.differences.push(Difference {
            path: self.path().to_string(),
            before: expected.map(|place| key.value.part(key.node(place))),
            after: given.map(|node| self.reply.part(node)),
        });
        self.sites.push(Site {
            expected,
            is_in_ordered_list: self.ordered_lists_open > 0,
        });
    }

    fn count_rightly_absent(&mut self, members: impl Iterator<Item = &'a Expected>) {
        for member in members {
            self.fields[member.field].add(Some(true), Counts::default());
            let written = one_of::each(self.comparer.key.node(member));
            let null = written.into_iter().find(|choice| choice.is_null());
            self.add_class(member.field, null, null);
        }
    }

    fn count_omitted(&mut self, expected: &'a Expected) {
        let omitted = |expected| Counts {
            expected,
            ..Counts::default()
        };
        match &expected.form {
            ExpectedForm::Ignored => {}
            ExpectedForm::OneOf(choices) => {
                if let Some(smallest) = choices.iter().min_by_key(|choice| choice.leaves) {
                    self.count_omitted(smallest);
                }
            }
            ExpectedForm::Object(members) if !members.is_empty() => {
                for member in members {
                    self.count_omitted(member);
                }
            }
            ExpectedForm::List(list) => {
                self.fields[expected.field].add(Some(false), omitted(list.items.len() as u32));
                for item in &list.items {
                    self.count_omitted(item);
                }
            }
            ExpectedForm::Leaf(_) | ExpectedForm::Object(_) => {
                self.fields[expected.field].add(Some(false), omitted(expected.leaves));
                self.add_class(expected.field, Some(self.comparer.key.node(expected)), None);
            }
        }
    }

    /// `name` is the node's folded path.
    fn count_invented(&mut self, given: Node<'a>, name: &str) {
        if given.is_null() || self.comparer.is_ignored(given) {
            return;
        }
        if given.kind() == Kind::Object {
            for member in given.children() {
                self.count_invented(member, &format!("{name}{}", PathStep::from(member.key())));
            }
            return;
        }
        let counts = Counts {
            given: if given.is_container() {
                given.child_count() as u32
            } else {
                1
            },
            ..Counts::default()
        };
        if let Some(field) = self.comparer.key.field_named(name) {
            self.fields[field].add_invented(counts);
            self.add_class(field, None, Some(given));
        } else if self.invented_fields.len() < INVENTED_FIELDS
            || self.invented_fields.contains_key(name)
        {
            self.invented_fields
                .entry(name.to_owned())
                .or_default()
                .add(None, counts);
        }
        if given.child_count() > 0 {
            let item_name = format!("{name}[*]");
            for item in given.children() {
                self.count_invented(item, &item_name);
            }
        }
    }

    fn add_class(&mut self, field: usize, expected: Option<Node<'_>>, given: Option<Node<'_>>) {
        let field = &self.comparer.key.fields[field];
        if !field.is_class {
            return;
        }
        let label = |node: Node<'_>| {
            words::clip_to(&words::composed(node.to_plain().trim()), 200).into_owned()
        };
        self.classes.push(ClassPair {
            field: field.name.clone(),
            expected: expected.map(label),
            given: given.map(label),
        });
    }
}
