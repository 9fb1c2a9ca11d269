//! Splits text into words, numbers, Chinese characters and marks.

use std::ops::Range;

use crate::meaning::{Meaning, WordRole};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Class {
    Word,
    /// Digits, with any thousands separators and decimals.
    Digits,
    Han,
    Mark,
    LineBreak,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Token {
    pub class: Class,
    pub start: u32,
    pub end: u32,
    /// The same for any letter case or width.
    pub hash: u64,
    /// Its first character, with a full-width one made plain.
    pub first: char,
    /// Whether no space stands before it.
    pub glued: bool,
    pub meaning: &'static Meaning,
}

impl Token {
    #[inline]
    pub(crate) fn is(&self, role: WordRole) -> bool {
        self.meaning.is(role)
    }

    #[inline]
    pub(crate) fn is_mark(&self, marks: &str) -> bool {
        self.class == Class::Mark && marks.contains(self.first)
    }

    #[inline]
    pub(crate) fn is_numeral(&self) -> bool {
        self.meaning.number.or(self.meaning.scale).is_some()
    }

    pub(crate) fn bytes(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// The hash of a phrase that is one token longer. From 0, it is that token's own.
#[inline]
pub(crate) fn chain(phrase: u64, token: u64) -> u64 {
    phrase.wrapping_mul(0x9E37_79B9_7F4A_7C15).rotate_left(23) ^ token
}

#[inline]
fn mix(hash: u64, character: char) -> u64 {
    (hash ^ u64::from(character)).wrapping_mul(0x0000_0100_0000_01B3)
}

/// Full-width letters, digits and signs as their plain forms. Full-width commas stay: they end a clause.
#[inline]
pub(crate) fn narrow(character: char) -> char {
    match character {
        '！'..='～' if !"，；：（）！？".contains(character) => {
            char::from_u32(u32::from(character) - 0xFEE0).unwrap_or(character)
        }
        '’' => '\'',
        _ => character,
    }
}

#[inline]
fn class_of(character: char) -> Option<Class> {
    Some(match character {
        'a'..='z' | 'A'..='Z' => Class::Word,
        ' ' | '_' => return None,
        '0'..='9' => Class::Digits,
        '\n' => Class::LineBreak,
        '\u{3400}'..='\u{9FFF}' | '〇' => Class::Han,
        _ if character.is_whitespace() => return None,
        _ if character < '\u{2100}' && character.is_alphabetic() => Class::Word,
        _ => Class::Mark,
    })
}

/// Replaces `tokens` with those of `text`, with no meanings yet.
pub(crate) fn split(text: &str, tokens: &mut Vec<Token>) {
    tokens.clear();
    let mut at = 0;
    let mut glued = false;
    while let Some(written) = text[at..].chars().next() {
        let start = at;
        let first = narrow(written);
        at += written.len_utf8();
        let Some(class) = class_of(first) else {
            glued = first == '_';
            continue;
        };
        let mut hash = mix(0xCBF2_9CE4_8422_2325, lower(first));
        match class {
            Class::Word => (at, hash) = rest_of_word(text, at, hash),
            Class::Digits => {
                at = end_of_digits(text, start);
                hash = text[start..at].chars().skip(1).map(narrow).fold(hash, mix);
            }
            _ => {}
        }
        tokens.push(Token {
            class,
            start: start as u32,
            end: at as u32,
            hash,
            first,
            glued,
            meaning: &Meaning::NONE,
        });
        glued = class != Class::LineBreak;
    }
}

#[inline]
fn lower(character: char) -> char {
    if character.is_ascii() || character >= '\u{2100}' {
        character.to_ascii_lowercase()
    } else {
        character.to_lowercase().next().unwrap_or(character)
    }
}

#[inline]
fn rest_of_word(text: &str, mut at: usize, mut hash: u64) -> (usize, u64) {
    loop {
        match text.as_bytes().get(at) {
            Some(byte) if byte.is_ascii_alphabetic() => {
                at += 1;
                hash = mix(hash, char::from(byte | 0x20));
            }
            Some(0x80..) => match text[at..]
                .chars()
                .next()
                .filter(|next| class_of(narrow(*next)) == Some(Class::Word))
            {
                Some(letter) => {
                    at += letter.len_utf8();
                    hash = mix(hash, lower(narrow(letter)));
                }
                None => return (at, hash),
            },
            _ => return (at, hash),
        }
    }
}

fn end_of_digits(text: &str, start: usize) -> usize {
    // How many digits stand at `at`, and where they end.
    let run = |at: usize| {
        text[at..]
            .chars()
            .take_while(|next| narrow(*next).is_ascii_digit())
            .fold((0, at), |(count, end), digit| {
                (count + 1, end + digit.len_utf8())
            })
    };
    let after = |at: usize, marks: &[char]| {
        text[at..]
            .chars()
            .next()
            .filter(|next| marks.contains(next))
            .map(|mark| run(at + mark.len_utf8()))
    };
    let (leading, mut end) = run(start);
    // A full-width comma groups full-width digits only; between plain ones it ends a clause.
    let separators: &[char] = if text.as_bytes()[start].is_ascii() {
        &[',', '\u{202F}', '\u{2009}']
    } else {
        &[',', '，']
    };
    while let Some((3, further)) = after(end, separators).filter(|_| leading <= 3) {
        end = further;
    }
    after(end, &['.', '．'])
        .filter(|(decimals, _)| *decimals > 0)
        .map_or(end, |(_, further)| further)
}
