//! Finds where sentences end, in English and Chinese.

use std::ops::Range;

use crate::lexicon;
use crate::meaning::WordRole;
use crate::tokens::{Class, Token};

/// A longer stretch with no full stop is judged in pieces, so that the work stays linear.
const LONGEST_SENTENCE: usize = 300;

/// Whether the full stop at `at` belongs to the word before it, as in `Sept. 3`, `Dr.` or the `1.` of a list.
fn follows_abbreviation(tokens: &[Token], at: usize) -> bool {
    let Some(word) = tokens[..at].last() else {
        return false;
    };
    let is_short_month = word.meaning.month.is_some()
        && word.end - word.start <= 4
        && tokens
            .get(at + 1)
            .is_some_and(|next| next.class == Class::Digits);
    is_short_month
        || (word.is(WordRole::Abbreviation) && word.meaning.unit.is_none())
        || (at == 1 && word.class == Class::Digits)
}

#[inline]
fn ends_sentence(tokens: &[Token], at: usize) -> bool {
    let is_spaced = || {
        tokens
            .get(at + 1)
            .is_none_or(|next| !next.glued || next.class == Class::Han)
    };
    match tokens[at].first {
        '\n' | '。' | '！' | '？' => true,
        '!' | '?' => is_spaced(),
        '.' => is_spaced() && !follows_abbreviation(tokens, at),
        _ => false,
    }
}

/// The tokens of each sentence.
pub(crate) fn sentences(tokens: &[Token]) -> impl Iterator<Item = &[Token]> {
    let mut rest = tokens;
    std::iter::from_fn(move || {
        if rest.is_empty() {
            return None;
        }
        let longest = rest.len().min(LONGEST_SENTENCE);
        let end = (0..longest).find(|at| ends_sentence(rest, *at));
        rest.split_off(..end.map_or(longest, |end| end + 1))
    })
}

/// The bytes of each sentence of a text, in English or Chinese, without white space at its ends.
pub fn sentence_ranges(text: &str) -> Vec<Range<usize>> {
    let mut tokens = Vec::new();
    lexicon::read(text, &mut tokens);
    let mut ranges = Vec::new();
    for sentence in sentences(&tokens) {
        let has_words = sentence
            .iter()
            .any(|token| text[token.bytes()].contains(char::is_alphanumeric));
        let last = sentence
            .iter()
            .rfind(|token| token.class != Class::LineBreak);
        if has_words && let Some(last) = last {
            ranges.push(sentence[0].bytes().start..last.bytes().end);
        }
    }
    ranges
}
