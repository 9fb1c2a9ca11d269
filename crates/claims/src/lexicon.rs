//! The words that the claims layer knows, from `units.tsv` and `words.tsv`. None belongs to any one subject.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};
use std::sync::LazyLock;

use crate::tokens::{Token, chain, split};

/// What a word does to the number or date near it. `words.tsv` lists the words of each.
#[derive(Debug, Clone, Copy, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum WordRole {
    About,
    AboutAfter,
    Over,
    OverAfter,
    Under,
    UnderAfter,
    /// The number is a difference, which no document need hold.
    Change,
    ChangeAfter,
    /// The number may belong to another day than the one that is named.
    Compare,
    From,
    Not,
    /// What follows is advice or a supposition, not a statement about the data.
    Advice,
    /// The same, at the start of a sentence.
    Imperative,
    Total,
    Mean,
    /// A part of a series that we cannot work out.
    Part,
    Varies,
    Range,
    Between,
    And,
    Clause,
    /// It starts a new statement, which a date before it need not be about.
    Conjunction,
    /// The date bounds a period; it is not when the value was taken.
    LooseDate,
    LooseDateAfter,
    /// The number names a scale or a rank: "out of 5".
    ScaleName,
    Filler,
    Stop,
    /// A key that says nothing of what it holds.
    Generic,
    UnitKey,
    Ordinal,
    Half,
    Point,
    PercentOf,
    Am,
    Pm,
    Oclock,
    YearMark,
    MonthMark,
    DayMark,
    On,
    Abbreviation,
    Plain,
}

/// A unit. Names that share a row of `units.tsv` share one of these.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Unit {
    pub measures: &'static str,
    pub factor: f64,
    offset: f64,
    pub name: &'static str,
}

impl Unit {
    const DAY_SECONDS: f64 = 86_400.0;

    /// A value in this unit as one in another, if both measure the same thing.
    pub(crate) fn convert(&self, value: f64, to: &Self) -> Option<f64> {
        (self.measures == to.measures).then(|| {
            if self == to {
                value
            } else {
                (value * self.factor + self.offset - to.offset) / to.factor
            }
        })
    }

    /// Whether it says what is measured.
    pub(crate) fn is_telling(&self) -> bool {
        self.measures != "any"
    }

    /// Whether it only tallies: "3 times".
    pub(crate) fn is_tally(&self) -> bool {
        self.name == "times"
    }

    /// How many days it is, if it is a day or longer.
    pub(crate) fn days(&self) -> Option<f64> {
        (self.measures == "time" && self.factor >= Self::DAY_SECONDS)
            .then(|| self.factor / Self::DAY_SECONDS)
    }
}

/// Everything that one phrase can mean.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Meaning {
    roles: u64,
    pub unit: Option<Unit>,
    pub number: Option<f64>,
    pub scale: Option<f64>,
    pub month: Option<u8>,
    /// One bit for each day, from Monday.
    pub weekdays: u8,
    /// Whether a phrase ends here, and whether a longer one goes on.
    pub is_phrase: bool,
    pub continues: bool,
}

impl Meaning {
    pub(crate) const NONE: Self = Self {
        roles: 0,
        unit: None,
        number: None,
        scale: None,
        month: None,
        weekdays: 0,
        is_phrase: false,
        continues: false,
    };

    #[inline]
    pub(crate) fn is(&self, role: WordRole) -> bool {
        self.roles & (1 << role as u64) != 0
    }
}

/// For keys that are hashes already.
#[derive(Default)]
pub(crate) struct Prehashed(u64);

impl Hasher for Prehashed {
    fn write(&mut self, bytes: &[u8]) {
        self.0 = bytes
            .iter()
            .fold(self.0, |hash, byte| chain(hash, u64::from(*byte)));
    }

    fn write_u64(&mut self, hash: u64) {
        self.0 = hash ^ (hash >> 29);
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

/// By the chained hash of a phrase's tokens.
pub(crate) type Phrases<T> = HashMap<u64, T, BuildHasherDefault<Prehashed>>;

pub(crate) static LEXICON: LazyLock<Phrases<Meaning>> = LazyLock::new(|| {
    let mut lexicon = Phrases::default();
    let rows = |table: &'static str| {
        table
            .lines()
            .filter(|row| !row.starts_with('#'))
            .map(|row| row.split('\t').collect::<Vec<_>>())
    };
    for row in rows(include_str!("units.tsv")) {
        let (factor, offset) = row[1].split_once(':').unwrap_or((row[1], "0"));
        let unit = Unit {
            measures: row[0],
            factor: parsed(factor),
            offset: parsed(offset),
            name: row[2].split('|').next().unwrap_or_default(),
        };
        add(&mut lexicon, row[2], |meaning| meaning.unit = Some(unit));
    }
    for row in rows(include_str!("words.tsv")) {
        add(&mut lexicon, row[1], |meaning| {
            match row[0].split_once('=') {
                Some(("number", value)) => meaning.number = Some(parsed(value)),
                Some(("scale", value)) => meaning.scale = Some(parsed(value)),
                Some(("month", value)) => meaning.month = Some(parsed(value)),
                Some(("weekdays", value)) => meaning.weekdays = parsed(value),
                _ => meaning.roles |= 1 << parsed::<WordRole>(row[0]) as u64,
            }
        });
    }
    lexicon
});

fn parsed<T: std::str::FromStr>(cell: &str) -> T {
    cell.parse()
        .unwrap_or_else(|_| panic!("'{cell}' in a word table cannot be read"))
}

fn add(lexicon: &mut Phrases<Meaning>, phrases: &str, mut give: impl FnMut(&mut Meaning)) {
    let mut tokens: Vec<Token> = Vec::new();
    for phrase in phrases.split('|') {
        split(phrase, &mut tokens);
        let mut hash = 0;
        for (position, token) in tokens.iter().enumerate() {
            hash = chain(hash, token.hash);
            let meaning = lexicon.entry(hash).or_default();
            if position + 1 < tokens.len() {
                meaning.continues = true;
            } else {
                meaning.is_phrase = true;
                give(meaning);
            }
        }
    }
}
