//! Bounds the work of a citation. The model writes it, and the JSONPath library has no limit of its own.

use crate::node::Node;

/// What is left of a reply's allowance, in nodes visited.
pub struct Work(u64);

/// The allowance ran out.
#[derive(Debug)]
pub struct TooCostly;

impl Work {
    /// An allowance of so many nodes.
    pub fn limited_to(nodes: u64) -> Self {
        Self(nodes)
    }

    pub(super) fn unlimited() -> Self {
        Self(u64::MAX)
    }

    /// Takes from the allowance.
    #[inline]
    pub fn spend(&mut self, nodes: u64) -> Result<(), TooCostly> {
        if self.0 != u64::MAX {
            self.0 = self.0.checked_sub(nodes).ok_or(TooCostly)?;
        }
        Ok(())
    }
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Size {
    nodes: u64,
    depth: u64,
}

impl Size {
    pub(super) fn of(node: Node<'_>) -> Self {
        let add = |size: Self, child: Self| Self {
            nodes: size.nodes + child.nodes,
            depth: size.depth.max(child.depth + 1),
        };
        node.children()
            .map(Self::of)
            .fold(Self { nodes: 1, depth: 1 }, add)
    }
}

/// The features of a path that multiply its work, read from its text before the library sees it.
#[derive(Debug, Clone, Default)]
pub(super) struct Shape {
    /// The library's parse time is exponential in this.
    pub nesting: usize,
    /// The library panics on a path that ends inside an escape.
    pub ends_in_string: bool,
    descendants: u32,
    /// Queries inside a filter that start again from the root and may visit all of it.
    rescans: u32,
    /// What unions, the terms of filters and regular expressions multiply the work by.
    factor: u64,
}

impl Shape {
    pub(super) fn of(path: &str) -> Self {
        let (bare, ends_in_string) = without_strings(path);
        let mut nesting = 0;
        let mut factor = 1u64;
        let mut widths = Vec::new();
        for character in bare.chars() {
            match character {
                '[' | '(' => widths.push(1),
                ',' | '@' => {
                    if let Some(width) = widths.last_mut() {
                        *width += 1;
                    }
                }
                ']' | ')' => factor = factor.saturating_mul(widths.pop().unwrap_or(1)),
                _ => {}
            }
            nesting = nesting.max(widths.len());
        }
        if bare.contains("match") || bare.contains("search") {
            factor = factor.saturating_mul(regex_work(path));
        }
        let selects_many = |query: &&str| {
            let query = query
                .split(['=', '<', '>', '&', '|', ')'])
                .next()
                .unwrap_or_default();
            query.contains(['*', '?', ':', ',']) || query.contains("..")
        };
        let rescans = bare.split('$').skip(2).filter(selects_many).count() as u32;
        Self {
            nesting,
            ends_in_string,
            descendants: bare.matches("..").count() as u32,
            rescans,
            factor,
        }
    }

    /// An upper estimate of the nodes that the path visits in a document of this size.
    pub(super) fn most_work(&self, size: Size) -> u64 {
        let passes = size
            .depth
            .saturating_pow(self.descendants.saturating_sub(1));
        size.nodes
            .saturating_pow(1 + self.rescans)
            .saturating_mul(passes)
            .saturating_mul(self.factor)
    }
}

/// What a regular expression costs at each node. The library compiles it again each time, and writes counted repeats
/// out in full, so repeats inside repeats multiply.
fn regex_work(path: &str) -> u64 {
    // The regex engine gives up at a size that takes about this long.
    const MOST: u64 = 200_000;
    let lowercase = path.to_ascii_lowercase();
    let count = |braced: &str| {
        let bounds = braced.split('}').next().unwrap_or_default().split(',');
        bounds
            .filter_map(|bound| bound.trim().parse::<u64>().ok())
            .max()
            .unwrap_or(1)
            .max(1)
    };
    if lowercase.contains("\\u007b") {
        MOST
    } else if path.contains('{') {
        let one_copy = if lowercase.contains("\\p") { 200 } else { 20 };
        path.split('{')
            .skip(1)
            .map(count)
            .fold(one_copy, u64::saturating_mul)
            .clamp(2000, MOST)
    } else {
        20
    }
}

/// Also tells whether the last string is left open.
fn without_strings(path: &str) -> (String, bool) {
    let mut quote = None;
    let mut escaped = false;
    let outside = |&character: &char| {
        let was_outside = quote.is_none();
        match (quote, character) {
            _ if escaped => escaped = false,
            (Some(_), '\\') => escaped = true,
            (Some(open), _) if open == character => quote = None,
            (None, '\'' | '"') => quote = Some(character),
            _ => {}
        }
        was_outside
    };
    (path.chars().filter(outside).collect(), quote.is_some())
}
