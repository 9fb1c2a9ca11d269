//! Finds the claims of a text that the documents do not bear out.

use crate::index::Index;
use crate::lexicon;
use crate::numbers::Words;
use crate::scope::CitedRecords;
use crate::sentence::{self, Finding, Scratch};
use crate::sentence_ends::sentences;
use crate::tokens::Token;

/// Reads one text after another, in buffers that it keeps.
pub struct Finder {
    tokens: Vec<Token>,
    scratch: Scratch,
}

impl Finder {
    /// The findings, in order. With `cited`, only those records may support a claim.
    pub fn find(
        &mut self,
        text: &str,
        index: &Index,
        cited: Option<&CitedRecords>,
    ) -> Vec<Finding> {
        let mut found = Vec::new();
        lexicon::read(text, &mut self.tokens);
        for tokens in sentences(&self.tokens) {
            sentence::judge(
                Words { text, tokens },
                index,
                cited,
                &mut self.scratch,
                &mut found,
            );
        }
        found
    }
}

impl Default for Finder {
    fn default() -> Self {
        Self {
            tokens: Vec::with_capacity(128),
            scratch: Scratch::default(),
        }
    }
}
