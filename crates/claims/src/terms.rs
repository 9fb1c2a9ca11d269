//! The documents' own names for things: their keys, the values that tell records apart, and the guard's aliases.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use crate::lexicon::{Phrases, read};
use crate::meaning::WordRole;
use crate::tokens::{Class, Token, chain};

/// A longer text is prose, not a name.
const LONGEST_NAME_TOKENS: usize = 12;

pub(crate) type TermId = u32;

/// What the documents use a term for.
#[derive(Debug, Clone, Default)]
pub(crate) struct Term {
    /// The fields whose records it tells apart, as `rmssd` does for `$.metrics[*].name`.
    pub labels: Vec<u32>,
    /// Whether it is the key of numbers in a list of records, as `steps` is.
    pub is_measure: bool,
    /// Whether it is a value that some rows of a list share.
    pub is_group: bool,
}

#[derive(Debug, Clone, Default)]
struct Spelling {
    terms: Vec<TermId>,
    continues: bool,
    /// A part of a proper name counts only with its capital.
    needs_capital: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Terms {
    /// The terms of the documents that were indexed before. They are shared, so what changes of them is copied here.
    base: Option<Arc<Terms>>,
    changed: HashMap<TermId, Term>,
    /// The id of the first of `own`.
    first_id: TermId,
    own: Vec<Term>,
    ids: HashMap<Vec<u64>, TermId>,
    spellings: Phrases<Spelling>,
    /// By a name's tokens.
    aliases: HashMap<Vec<u64>, Vec<String>>,
}

/// A term in a sentence.
#[derive(Debug, Clone)]
pub(crate) struct Mention {
    pub term: TermId,
    pub tokens: std::ops::Range<usize>,
}

/// A name's words. `restingHr`, `resting_hr` and `Resting HR` have the same.
pub(crate) fn name_tokens(name: &str) -> Vec<Token> {
    plain_tokens(&spaced(name))
}

/// A name with a space at each hump of its camel case.
pub(crate) fn spaced(name: &str) -> String {
    let mut spaced = String::with_capacity(name.len() + 4);
    for (character, before) in name.chars().zip(std::iter::once(' ').chain(name.chars())) {
        if character.is_uppercase() && before.is_lowercase() {
            spaced.push(' ');
        }
        spaced.push(character);
    }
    spaced
}

fn plain_tokens(name: &str) -> Vec<Token> {
    let mut tokens = Vec::new();
    read(name, &mut tokens);
    tokens.retain(|token| !token.is_mark("-."));
    tokens
}

fn hashes(tokens: &[Token]) -> Vec<u64> {
    tokens.iter().map(|token| token.hash).collect()
}

impl Terms {
    pub(crate) fn new(aliases: &BTreeMap<String, Vec<String>>) -> Self {
        Self {
            aliases: aliases
                .iter()
                .map(|(name, others)| (hashes(&name_tokens(name)), others.clone()))
                .collect(),
            ..Self::default()
        }
    }

    pub(crate) fn over(base: &Arc<Self>) -> Self {
        Self {
            base: Some(Arc::clone(base)),
            first_id: base.next_id(),
            aliases: base.aliases.clone(),
            ..Self::default()
        }
    }

    fn next_id(&self) -> TermId {
        self.first_id + self.own.len() as TermId
    }

    fn layers(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |terms| terms.base.as_deref())
    }

    pub(crate) fn get(&self, id: TermId) -> &Term {
        match &self.base {
            Some(base) if id < self.first_id => {
                self.changed.get(&id).unwrap_or_else(|| base.get(id))
            }
            _ => &self.own[(id - self.first_id) as usize],
        }
    }

    pub(crate) fn get_mut(&mut self, id: TermId) -> &mut Term {
        match &self.base {
            Some(base) if id < self.first_id => self
                .changed
                .entry(id)
                .or_insert_with(|| base.get(id).clone()),
            _ => &mut self.own[(id - self.first_id) as usize],
        }
    }

    fn spelling(&self, hash: u64) -> Option<&Spelling> {
        self.layers().find_map(|terms| terms.spellings.get(&hash))
    }

    /// The term for a key or a value, unless it is too long or too plain to name anything.
    pub(crate) fn term(&mut self, name: &str) -> Option<TermId> {
        if name.len() > 80 {
            return None;
        }
        let tokens = name_tokens(name);
        let key = hashes(&tokens);
        if let Some(id) = self.layers().find_map(|terms| terms.ids.get(&key)) {
            return Some(*id);
        }
        let aliases = self.aliases.get(&key).cloned().unwrap_or_default();
        let is_telling = |token: &Token| {
            matches!(token.class, Class::Word | Class::Han)
                && !token.is(WordRole::Generic)
                && !token.is(WordRole::Stop)
        };
        if aliases.is_empty()
            && (tokens.len() > LONGEST_NAME_TOKENS
                || !tokens.iter().any(is_telling)
                || name.len() < 2)
        {
            return None;
        }
        let id = self.next_id();
        self.own.push(Term::default());
        self.ids.insert(key, id);
        let other_number = name
            .strip_suffix('s')
            .map_or_else(|| format!("{name}s"), str::to_owned);
        self.spell(&tokens, id, false);
        for spelling in [name, &other_number]
            .into_iter()
            .chain(aliases.iter().map(String::as_str))
        {
            self.spell(&plain_tokens(spelling), id, false);
        }
        Some(id)
    }

    /// Lets each long word of a label stand for it: `sleep` for `sleep_duration`, a surname for a full name.
    pub(crate) fn spell_parts(&mut self, name: &str, id: TermId) {
        let tokens = name_tokens(name);
        let is_long_word = |token: &&Token| {
            token.class == Class::Word && token.end - token.start >= 4 && !token.meaning.is_phrase
        };
        for part in tokens
            .iter()
            .filter(is_long_word)
            .filter(|_| tokens.len() <= 3)
        {
            self.spell(std::slice::from_ref(part), id, part.first.is_uppercase());
        }
    }

    fn spell(&mut self, tokens: &[Token], id: TermId, needs_capital: bool) {
        let mut hash = 0;
        for (position, token) in tokens.iter().enumerate() {
            hash = chain(hash, token.hash);
            let spelling = self.spellings.entry(hash).or_insert_with(|| {
                let earlier = self.base.as_ref().and_then(|base| base.spelling(hash));
                earlier.cloned().unwrap_or_default()
            });
            if position + 1 < tokens.len() {
                spelling.continues = true;
            } else if spelling.terms.last() != Some(&id) {
                spelling.needs_capital =
                    needs_capital && (spelling.terms.is_empty() || spelling.needs_capital);
                spelling.terms.push(id);
            }
        }
    }

    /// Replaces `mentions` with the terms that a sentence names. The longest spelling wins.
    pub(crate) fn find(&self, tokens: &[Token], mentions: &mut Vec<Mention>) {
        // A word that many labels share names none of them.
        const MOST_SHARED: usize = 8;
        mentions.clear();
        let mut start = 0;
        while start < tokens.len() {
            let mut hash = 0;
            let mut longest = None;
            for (token, end) in tokens[start..]
                .iter()
                .zip(start + 1..)
                .filter(|(token, end)| *end == start + 1 || !token.is_mark("-."))
            {
                hash = chain(hash, token.hash);
                let Some(spelling) = self.spelling(hash) else {
                    break;
                };
                if (1..=MOST_SHARED).contains(&spelling.terms.len())
                    && (!spelling.needs_capital || tokens[start].first.is_uppercase())
                {
                    longest = Some((spelling, end));
                }
                if !spelling.continues {
                    break;
                }
            }
            let (terms, end) = longest.map_or((&[][..], start + 1), |(spelling, end)| {
                (&spelling.terms, end)
            });
            mentions.extend(terms.iter().map(|term| Mention {
                term: *term,
                tokens: start..end,
            }));
            start = end;
        }
    }
}
