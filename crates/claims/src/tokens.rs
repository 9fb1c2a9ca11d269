//! Splits text into words, numbers, Chinese characters and marks, and into sentences.

use std::ops::Range;

use crate::lexicon::{LEXICON, Meaning, WordRole};

/// A longer stretch with no full stop is judged in pieces, so that the work stays linear.
const LONGEST_SENTENCE: usize = 300;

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
    fn is_numeral(&self) -> bool {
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
    let (mut at, mut glued) = (0, false);
    while let Some(written) = text[at..].chars().next() {
        let (start, first) = (at, narrow(written));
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
                (at, hash) = (at + 1, mix(hash, char::from(byte | 0x20)))
            }
            Some(0x80..) => match text[at..]
                .chars()
                .next()
                .filter(|next| class_of(narrow(*next)) == Some(Class::Word))
            {
                Some(letter) => {
                    (at, hash) = (at + letter.len_utf8(), mix(hash, lower(narrow(letter))))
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

/// [`split`], with each phrase of the lexicon made one token that has its meaning.
pub(crate) fn read(text: &str, tokens: &mut Vec<Token>) {
    split(text, tokens);
    let lexicon = &*LEXICON;
    let (mut from, mut kept) = (0, 0);
    while from < tokens.len() {
        let (mut token, mut length, mut hash) = (tokens[from], 1, 0);
        // 十分 is "very", but not in 三十分.
        let goes_on_number =
            token.class == Class::Han && tokens[..kept].last().is_some_and(Token::is_numeral);
        for (position, next) in tokens[from..].iter().enumerate() {
            hash = chain(hash, next.hash);
            let Some(meaning) = lexicon.get(&hash) else {
                break;
            };
            if meaning.is_phrase {
                (token.end, token.hash, token.meaning, length) =
                    (next.end, hash, meaning, position + 1);
            }
            if !meaning.continues || (goes_on_number && meaning.scale == Some(10.0)) {
                break;
            }
        }
        tokens[kept] = token;
        (from, kept) = (from + length, kept + 1);
    }
    tokens.truncate(kept);
}

/// The tokens of each sentence.
pub(crate) fn sentences(tokens: &[Token]) -> impl Iterator<Item = &[Token]> {
    let mut rest = tokens;
    std::iter::from_fn(move || {
        let ends_at = |at: usize| {
            let (token, is_spaced) = (
                &rest[at],
                rest.get(at + 1)
                    .is_none_or(|next| !next.glued || next.class == Class::Han),
            );
            let after_abbreviation = || {
                at.checked_sub(1)
                    .map(|before| &rest[before])
                    .is_some_and(|word| {
                        let is_short_month = word.meaning.month.is_some()
                            && word.end - word.start <= 4
                            && rest
                                .get(at + 1)
                                .is_some_and(|next| next.class == Class::Digits);
                        is_short_month
                            || (word.is(WordRole::Abbreviation) && word.meaning.unit.is_none())
                            || (at == 1 && word.class == Class::Digits)
                    })
            };
            match token.first {
                '\n' | '。' | '！' | '？' => true,
                '!' | '?' => is_spaced,
                '.' => is_spaced && !after_abbreviation(),
                _ => false,
            }
        };
        let length = (0..rest.len().min(LONGEST_SENTENCE))
            .position(ends_at)
            .map_or(rest.len().min(LONGEST_SENTENCE), |end| end + 1);
        let sentence;
        (sentence, rest) = rest.split_at(length);
        Some(sentence).filter(|sentence| !sentence.is_empty())
    })
}

/// The bytes of each sentence of a text, in English or Chinese, without white space at its ends.
pub fn sentence_ranges(text: &str) -> Vec<Range<usize>> {
    let mut tokens = Vec::new();
    read(text, &mut tokens);
    let has_words = |sentence: &&[Token]| {
        sentence
            .iter()
            .any(|token| text[token.bytes()].contains(char::is_alphanumeric))
    };
    let bytes = |sentence: &[Token]| {
        Some(
            sentence.first()?.bytes().start
                ..sentence
                    .iter()
                    .rfind(|token| token.class != Class::LineBreak)?
                    .bytes()
                    .end,
        )
    };
    sentences(&tokens)
        .filter(has_words)
        .filter_map(bytes)
        .collect()
}
