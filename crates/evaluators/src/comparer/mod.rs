//! How well a place of the reply matches a place of the answer. Lists are paired so that this comes out best.

mod alignment;
mod assignment;
mod members;
mod unordered;

use std::cell::{OnceCell, RefCell};
use std::cmp::Reverse;
use std::ops::AddAssign;

use json::{Kind, Node};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::answer::{AnswerKey, Expected, ExpectedForm, ExpectedList, Leaf, ListOrder};
use crate::reading::{Canonical, Spelling};

/// How many pairs of items are weighed against each other in one list.
const MOST_PAIRS: usize = 25_000_000;

/// Leaves that are right, and faults. An omitted or an invented leaf is one fault, so a wrong one is two.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Agreement {
    pub hits: u32,
    pub faults: u32,
}

impl Agreement {
    fn faults(faults: u32) -> Self {
        Self { hits: 0, faults }
    }

    /// Less is better.
    fn rank(self) -> (u32, Reverse<u32>) {
        (self.faults, Reverse(self.hits))
    }

    /// The F1 of the leaves.
    pub(crate) fn score(self) -> f64 {
        let doubled_hits = 2.0 * f64::from(self.hits);
        if self.faults == 0 {
            1.0
        } else {
            doubled_hits / (doubled_hits + f64::from(self.faults))
        }
    }
}

impl AddAssign for Agreement {
    fn add_assign(&mut self, other: Self) {
        self.hits += other.hits;
        self.faults += other.faults;
    }
}

/// What is held against each other in a list or an object.
#[derive(Clone, Copy)]
pub(crate) enum Pair<'a> {
    Both(&'a Expected, Node<'a>),
    Omitted(&'a Expected),
    Invented(Node<'a>),
}

/// A value of the reply, with the reading that it was read by.
type ReadValue<'a> = Box<(usize, Option<Canonical<'a>>)>;

/// Compares one reply with one answer.
pub(crate) struct Comparer<'a> {
    pub key: &'a AnswerKey,
    ignored: FxHashSet<usize>,
    /// Keys that the reply had to have, so that `null` there stands for leaving them out.
    forced_keys: &'a [String],
    /// By node. Pairing compares each value many times.
    read_values: Vec<OnceCell<ReadValue<'a>>>,
    /// For lists of lists, or each level would repeat the work of those below it.
    nested: RefCell<FxHashMap<(usize, usize), Agreement>>,
}

impl<'a> Comparer<'a> {
    pub(crate) fn new(key: &'a AnswerKey, reply: Node<'a>, forced_keys: &'a [String]) -> Self {
        let mut ignored = FxHashSet::default();
        for path in &key.terms.ignore {
            ignored.extend(path.select(reply).into_iter().map(Node::id));
        }
        Self {
            key,
            ignored,
            forced_keys,
            read_values: vec![OnceCell::new(); reply.id() + 1],
            nested: RefCell::default(),
        }
    }

    /// This excuses only what the answer lacks. Under a filter, a reply could otherwise choose what is not graded.
    #[inline]
    pub(crate) fn is_ignored(&self, node: Node<'_>) -> bool {
        !self.ignored.is_empty() && self.ignored.contains(&node.id())
    }

    pub(crate) fn of_pair(&self, pair: Pair<'a>) -> Agreement {
        match pair {
            Pair::Both(expected, given) => self.agreement(expected, given),
            Pair::Omitted(expected) => Agreement::faults(cost_of_omitting(expected)),
            Pair::Invented(given) => Agreement::faults(self.cost_of_inventing(given)),
        }
    }

    pub(crate) fn agreement(&self, expected: &'a Expected, given: Node<'a>) -> Agreement {
        match (&expected.form, given.kind()) {
            (ExpectedForm::Ignored, _) => Agreement::default(),
            (ExpectedForm::Leaf(leaf), _) if self.is_equal(expected, leaf, given) => Agreement {
                hits: expected.leaves,
                faults: 0,
            },
            (ExpectedForm::OneOf(choices), _) => self.best_choice(choices, given).1,
            (ExpectedForm::Object(members), Kind::Object) => {
                let mut sum = Agreement::default();
                self.pair_members(expected, members, given, |pair| sum += self.of_pair(pair));
                sum
            }
            (ExpectedForm::List(list), Kind::Array) => self.of_list(expected, list, given),
            _ => Agreement::faults((expected.leaves + self.leaves_in(given)).max(1)),
        }
    }

    fn of_list(
        &self,
        expected: &'a Expected,
        list: &'a ExpectedList,
        given: Node<'a>,
    ) -> Agreement {
        let both = (expected.id, given.id());
        if expected.list_depth > 1
            && let Some(known) = self.nested.borrow().get(&both)
        {
            return *known;
        }
        let mut sum = Agreement::default();
        for pair in self.pair_items(list, given) {
            sum += self.of_pair(pair);
        }
        if expected.list_depth > 1 {
            self.nested.borrow_mut().insert(both, sum);
        }
        sum
    }

    /// The alternative that the reply is nearest to. There is always one.
    pub(crate) fn best_choice(
        &self,
        choices: &'a [Expected],
        given: Node<'a>,
    ) -> (&'a Expected, Agreement) {
        let mut best = (&choices[0], self.agreement(&choices[0], given));
        for choice in &choices[1..] {
            let agreement = self.agreement(choice, given);
            if agreement.rank() < best.1.rank() {
                best = (choice, agreement);
            }
        }
        best
    }

    /// In the answer's order. Invented items come last, but in an ordered list where they stand.
    pub(crate) fn pair_items(&self, list: &'a ExpectedList, given: Node<'a>) -> Vec<Pair<'a>> {
        let given: Vec<_> = given
            .children()
            .filter(|item| !self.is_ignored(*item))
            .collect();
        match &list.order {
            ListOrder::ByPosition => alignment::by_position(&list.items, &given),
            ListOrder::Aligned => self.align(&list.items, &given),
            ListOrder::Unordered => self.pair_unordered(list, None, &given),
            ListOrder::ByKey(key) => self.pair_unordered(list, Some(key), &given),
        }
    }

    #[inline]
    fn is_equal(&self, expected: &Expected, leaf: &Leaf, given: Node<'a>) -> bool {
        let Some(canonical) = &leaf.canonical else {
            return given.is_null();
        };
        let reading = &self.key.readings[leaf.reading];
        let is_equal = self.with_read(leaf.reading, given, |read| {
            read.map(|read| reading.are_equal(canonical, read))
        });
        match is_equal {
            Some(true) => true,
            // Whatever the reading, it forgives no less than none does.
            Some(false) if given.kind() != Kind::Number || canonical.kind == Kind::Number => false,
            _ => reading.spelling != Spelling::Json && self.key.node(expected) == given,
        }
    }

    #[inline]
    fn with_read<T>(
        &self,
        reading: usize,
        given: Node<'a>,
        then: impl FnOnce(Option<&Canonical<'a>>) -> T,
    ) -> T {
        let read = || self.key.readings[reading].read(given);
        let (kept_reading, kept) =
            &**self.read_values[given.id()].get_or_init(|| Box::new((reading, read())));
        if *kept_reading == reading {
            then(kept.as_ref())
        } else {
            then(read().as_ref())
        }
    }

    /// How many values that are not `null` it holds.
    fn leaves_in(&self, given: Node<'_>) -> u32 {
        if given.is_null() || self.is_ignored(given) {
            0
        } else if given.is_container() {
            given.children().map(|child| self.leaves_in(child)).sum()
        } else {
            1
        }
    }

    /// Even a `null` or an empty list is a fault where nothing belongs.
    fn cost_of_inventing(&self, given: Node<'_>) -> u32 {
        if self.is_ignored(given) {
            0
        } else {
            self.leaves_in(given).max(1)
        }
    }
}

fn cost_of_omitting(expected: &Expected) -> u32 {
    match expected.form {
        ExpectedForm::Ignored => 0,
        _ => expected.leaves.max(1),
    }
}
