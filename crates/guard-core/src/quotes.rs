//! Finds a quote in a text. Typography does not count, and a quote must start and end where a word or a number does.

use icu_properties::CodePointMapData;
use icu_properties::props::{GeneralCategory, GeneralCategoryGroup, LineBreak};
use json::path::{TooCostly, Work};
use memchr::memmem::Finder;
use words::{cuts_number, is_unspaced, starts_amount};

/// How many bytes of a quote may be compared again for one unit of a reply's allowance.
const BYTES_PER_WORK: usize = 16;
const SOFT_HYPHEN: char = '\u{ad}';

/// A text without its typography.
#[derive(Debug, Default)]
pub(crate) struct Plain {
    text: String,
    /// The hyphens between two letters, which `text` leaves out, each with the byte at which it stood.
    hyphens: Vec<(usize, Hyphen)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Hyphen {
    /// As in `well-known`. The other side must have one too.
    Joining,
    /// As in `pre- and post-war`, or where a line's end has become a space.
    BeforeSpace,
    /// It may be a part of the word, or only break it.
    AtLineEnd,
    /// At a line's end too, but the next line starts as a word does.
    BeforeCapital,
}

/// How a quote occurs in a text. The better comes later.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Occurrence {
    Nowhere,
    InsideWord,
    Whole,
}

impl Plain {
    pub(crate) fn of(text: &str) -> Self {
        let text = words::composed(text);
        let mut plain = Self {
            text: String::with_capacity(text.len()),
            hyphens: Vec::new(),
        };
        let mut rest = text.trim();
        while let Some(character) = rest.chars().next() {
            rest = &rest[character.len_utf8()..];
            match character {
                'ﬀ' => plain.text.push_str("ff"),
                'ﬁ' => plain.text.push_str("fi"),
                'ﬂ' => plain.text.push_str("fl"),
                'ﬃ' => plain.text.push_str("ffi"),
                'ﬄ' => plain.text.push_str("ffl"),
                'ﬅ' | 'ﬆ' => plain.text.push_str("st"),
                'ĳ' => plain.text.push_str("ij"),
                'Ĳ' => plain.text.push_str("IJ"),
                '…' => plain.text.push_str("..."),
                '‘' | '’' | '‚' | '‛' | 'ʼ' | '′' => plain.text.push('\''),
                '“' | '”' | '„' | '‟' | '″' | '«' | '»' => plain.text.push('"'),
                '\u{200b}' | '\u{2060}' | '\u{feff}' => {}
                SOFT_HYPHEN if !leading_space(rest).contains(is_line_end) => {}
                '-' | SOFT_HYPHEN | '\u{2010}'..='\u{2015}' | '−' => {
                    rest = plain.add_dash(character, rest)
                }
                _ if character.is_whitespace() => {
                    rest = rest.trim_start();
                    // A line may end anywhere in a script that has no spaces.
                    let is_line_break =
                        plain.text.ends_with(is_unspaced) && rest.starts_with(is_unspaced);
                    if !is_line_break && !plain.text.ends_with(' ') {
                        plain.text.push(' ');
                    }
                }
                _ => plain.text.push(character),
            }
        }
        plain
    }

    /// A hyphen at either end of a quote may be one that the source has between two letters, and so leaves out.
    pub(crate) fn of_quote(quote: &str) -> Self {
        let quote = quote.trim();
        let quote = quote
            .strip_suffix('-')
            .filter(|rest| rest.ends_with(char::is_alphabetic))
            .unwrap_or(quote);
        let starts_word =
            |rest: &&str| rest.starts_with(char::is_alphabetic) && !starts_amount(rest);
        Self::of(quote.strip_prefix('-').filter(starts_word).unwrap_or(quote))
    }

    /// Returns what is left of `rest` after the dash and the white space that goes with it.
    fn add_dash<'t>(&mut self, dash: char, rest: &'t str) -> &'t str {
        let is_long = matches!(dash, '\u{2012}'..='\u{2015}' | '−');
        // Typists write a long dash as two short ones.
        let is_doubled = dash == '-'
            && rest.strip_prefix('-').is_some_and(|next| {
                !next.starts_with(|first: char| first == '-' || first.is_numeric())
            });
        let rest = if is_doubled { &rest[1..] } else { rest };
        let space = leading_space(rest);
        let next = &rest[space.len()..];
        let is_letter = |character: char| character.is_alphabetic() || is_mark(character);
        if self.text.ends_with(is_letter) && next.starts_with(char::is_alphabetic) {
            let hyphen = if space.is_empty() || is_long || is_doubled {
                Hyphen::Joining
            } else if space.contains(is_line_end) && next.starts_with(char::is_uppercase) {
                Hyphen::BeforeCapital
            } else if space.contains(is_line_end) {
                Hyphen::AtLineEnd
            } else {
                Hyphen::BeforeSpace
            };
            self.hyphens.push((self.text.len(), hyphen));
            return next;
        }
        let ends_word = self.text.ends_with(char::is_alphanumeric);
        self.text.push('-');
        if ends_word { next } else { rest }
    }

    /// Whether this is just the text that it was made of.
    pub(crate) fn is_same_as(&self, text: &str) -> bool {
        self.hyphens.is_empty() && self.text == text
    }
}

/// A quote, ready to be looked for.
pub(crate) struct Quote<'q> {
    plain: &'q Plain,
    finder: Finder<'q>,
}

impl<'q> Quote<'q> {
    /// `None` if it holds no text.
    pub(crate) fn new(plain: &'q Plain) -> Option<Self> {
        if plain.text.trim().is_empty() {
            None
        } else {
            Some(Self {
                plain,
                finder: Finder::new(&plain.text),
            })
        }
    }

    pub(crate) fn find_in(&self, source: &Plain, work: &mut Work) -> Result<Occurrence, TooCostly> {
        self.find(&source.text, &source.hyphens, work)
    }

    /// For a text that has no typography to take away.
    pub(crate) fn find_in_text(
        &self,
        source: &str,
        work: &mut Work,
    ) -> Result<Occurrence, TooCostly> {
        self.find(source, &[], work)
    }

    fn find(
        &self,
        text: &str,
        hyphens: &[(usize, Hyphen)],
        work: &mut Work,
    ) -> Result<Occurrence, TooCostly> {
        let mut best = Occurrence::Nowhere;
        let mut from = 0;
        while let Some(found) = self.finder.find(&text.as_bytes()[from..]) {
            let start = from + found;
            let end = start + self.plain.text.len();
            if self.has_same_hyphens(hyphens, start, end) {
                let is_edge = |at: usize| match hyphen_at(hyphens, at) {
                    Some(Hyphen::AtLineEnd) => false,
                    Some(_) => at == end || !ends_in_negation(&text[..at]),
                    None => {
                        !cuts_word(&text[..at], &text[at..])
                            && !cuts_number(&text[..at], &text[at..])
                    }
                };
                if is_edge(start) && is_edge(end) {
                    return Ok(Occurrence::Whole);
                }
                best = Occurrence::InsideWord;
            }
            work.spend(1 + (self.plain.text.len() / BYTES_PER_WORK) as u64)?;
            from = start + 1;
        }
        Ok(best)
    }

    fn has_same_hyphens(&self, hyphens: &[(usize, Hyphen)], start: usize, end: usize) -> bool {
        let first = hyphens.partition_point(|(at, _)| *at <= start);
        for (at, hyphen) in hyphens[first..].iter().take_while(|(at, _)| *at < end) {
            if *hyphen == Hyphen::Joining && hyphen_at(&self.plain.hyphens, at - start).is_none() {
                return false;
            }
        }
        self.plain
            .hyphens
            .iter()
            .all(|(at, _)| hyphen_at(hyphens, start + at).is_some())
    }
}

fn hyphen_at(hyphens: &[(usize, Hyphen)], byte: usize) -> Option<Hyphen> {
    let position = hyphens.binary_search_by_key(&byte, |(at, _)| *at).ok()?;
    Some(hyphens[position].1)
}

fn leading_space(text: &str) -> &str {
    &text[..text.len() - text.trim_start().len()]
}

fn is_line_end(character: char) -> bool {
    matches!(character, '\n' | '\r' | '\u{c}' | '\u{2028}')
}

fn is_mark(character: char) -> bool {
    !character.is_ascii()
        && GeneralCategoryGroup::Mark
            .contains(CodePointMapData::<GeneralCategory>::new().get(character))
}

fn line_break_class(character: char) -> LineBreak {
    CodePointMapData::<LineBreak>::new().get(character)
}

/// Whether the last word is a prefix that turns the next one round, as in `non-refundable`.
fn ends_in_negation(text: &str) -> bool {
    let last_word: String = text
        .chars()
        .rev()
        .take(5)
        .take_while(|last| last.is_alphabetic())
        .collect();
    let last_word: String = last_word.to_lowercase().chars().rev().collect();
    ["non", "un", "anti"].contains(&last_word.as_str())
}

/// Whether a place between two texts lies inside a word.
fn cuts_word(before: &str, after: &str) -> bool {
    // Korean has spaces, but joins particles to its words.
    let is_hangul =
        |character: char| matches!(line_break_class(character), LineBreak::H2 | LineBreak::H3);
    let is_letter = |character: char| {
        (character.is_alphabetic() || is_mark(character))
            && !is_unspaced(character)
            && !is_hangul(character)
    };
    // To stop before the end of "can't" turns its meaning round.
    let is_negated = after
        .strip_prefix("'t")
        .is_some_and(|rest| !rest.starts_with(is_letter));
    before.ends_with(is_letter) && (after.starts_with(is_letter) || is_negated)
}
