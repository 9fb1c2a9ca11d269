//! The words that the claims layer knows, from `units.tsv` and `words.tsv`. None belongs to any one subject.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};
use std::sync::LazyLock;

use crate::meaning::{Meaning, Unit, WordRole};
use crate::tokens::{Class, Token, chain, split};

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

/// [`split`], with each phrase of the lexicon made one token that has its meaning.
pub(crate) fn read(text: &str, tokens: &mut Vec<Token>) {
    split(text, tokens);
    let lexicon = &*LEXICON;
    let mut from = 0;
    let mut kept = 0;
    while from < tokens.len() {
        let mut token = tokens[from];
        let mut length = 1;
        let mut hash = 0;
        // 十分 is "very", but not in 三十分.
        let goes_on_number =
            token.class == Class::Han && tokens[..kept].last().is_some_and(Token::is_numeral);
        for (position, next) in tokens[from..].iter().enumerate() {
            hash = chain(hash, next.hash);
            let Some(meaning) = lexicon.get(&hash) else {
                break;
            };
            if meaning.is_phrase {
                token.end = next.end;
                token.hash = hash;
                token.meaning = meaning;
                length = position + 1;
            }
            if !meaning.continues || (goes_on_number && meaning.scale == Some(10.0)) {
                break;
            }
        }
        tokens[kept] = token;
        from += length;
        kept += 1;
    }
    tokens.truncate(kept);
}
