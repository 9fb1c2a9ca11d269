//! RFC 9535 JSONPath. Names, indexes, wildcards and descendants are walked on our own tree. Filters and slices go to
//! `serde_json_path`, on a `serde_json::Value` twin.

mod cost;
mod syntax;

use std::sync::OnceLock;

use serde_json_path::PathElement;
use words::clip;

use crate::error::Invalid;
use crate::limits;
use crate::location::{Location, PathStep};
use crate::node::Node;
use cost::{Shape, Size};
use syntax::{Segment, Single};

pub use cost::{TooCostly, Work};
pub use syntax::Selector;

/// A compiled JSONPath.
///
/// ```
/// use json::{JsonPath, Value};
///
/// let order = Value::parse(r#"{"lines": [{"qty": 2}, {"qty": 0}]}"#)?;
/// let found = JsonPath::parse("$.lines[?@.qty == 0]")?.select(order.node());
/// assert_eq!(order.node().locate(found[0]).to_string(), "$.lines[1]");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone)]
pub struct JsonPath {
    text: String,
    /// The whole path, or the part before the first segment that needs the library.
    segments: Vec<Segment>,
    library: Option<(serde_json_path::JsonPath, Shape)>,
}

/// A text that is not a JSONPath that we run.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("'{path}' is not a valid JSONPath: {cause}{}", .meant.as_ref().map(|meant| format!("; write {meant}")).unwrap_or_default())]
#[non_exhaustive]
pub struct PathError {
    /// The text, cut short if it is long.
    pub path: String,
    /// What is wrong.
    pub cause: String,
    /// The path that was probably meant.
    pub meant: Option<String>,
}

impl From<PathError> for Invalid {
    fn from(error: PathError) -> Self {
        Self::new(error)
    }
}

/// One selector of one segment of a path.
#[derive(Debug, Clone, Copy)]
pub struct Move<'p> {
    /// What it takes.
    pub selector: &'p Selector,
    /// Whether it applies at every depth.
    pub descends: bool,
}

/// A root with what the library needs of it, built when first asked for.
#[derive(Debug, Default)]
pub struct PathCache(OnceLock<(serde_json::Value, Size)>);

impl JsonPath {
    /// Compiles a path.
    pub fn parse(text: &str) -> Result<Self, PathError> {
        let fail = |cause: String, meant| PathError {
            path: clip(text).into_owned(),
            cause,
            meant,
        };
        if text.len() > limits::PATH_BYTES {
            return Err(fail(
                format!("it is longer than {} bytes", limits::PATH_BYTES),
                None,
            ));
        }
        let Some(after_root) = text.strip_prefix('$') else {
            return Err(fail(
                "it must start with $".to_owned(),
                syntax::respell(text),
            ));
        };
        let (segments, rest) = syntax::segments(after_root);
        if rest.is_empty() {
            return Ok(Self {
                text: text.to_owned(),
                segments,
                library: None,
            });
        }
        let shape = Shape::of(text);
        if shape.nesting > limits::PATH_NESTING {
            return Err(fail(
                format!(
                    "its brackets nest deeper than {} levels",
                    limits::PATH_NESTING
                ),
                None,
            ));
        }
        if shape.ends_in_string {
            return Err(fail("a quote is not closed".to_owned(), None));
        }
        match serde_json_path::JsonPath::parse(text) {
            Ok(compiled) => Ok(Self {
                text: text.to_owned(),
                segments,
                library: Some((compiled, shape)),
            }),
            Err(_) => Err(fail(
                format!("it cannot be read from '{}'", clip(rest)),
                syntax::respell(text),
            )),
        }
    }

    /// The one place that a path of single names and indexes spells, as a [`Location`] displays itself.
    pub fn location(path: &str) -> Option<Location> {
        let (segments, rest) = syntax::segments(path.strip_prefix('$')?);
        let step = |segment: Segment| match (segment.descend, &*segment.selectors) {
            (false, [Selector::Name(name)]) => Some(PathStep::Key(name.clone())),
            (false, [Selector::Index(index)]) => usize::try_from(*index).ok().map(PathStep::Index),
            _ => None,
        };
        if !rest.is_empty() {
            return None;
        }
        segments
            .into_iter()
            .map(step)
            .collect::<Option<_>>()
            .map(Location)
    }

    /// The path as it was written.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// The ways that the path takes as far as its first filter or slice, so that each selector is on one of them: a
    /// union such as `['a','b']` makes two.
    pub fn routes(&self) -> Vec<Vec<Move<'_>>> {
        let mut routes = Vec::new();
        for (branching, segment) in self.segments.iter().enumerate() {
            for choice in usize::from(branching > 0)..segment.selectors.len() {
                let route = self.segments.iter().enumerate().map(|(position, segment)| {
                    let selector = match segment.selectors.as_slice() {
                        selectors if position == branching => &selectors[choice],
                        // What follows a union need not exist under each of its branches.
                        [only] => only,
                        _ => &Selector::Wildcard,
                    };
                    Move {
                        selector,
                        descends: segment.descend,
                    }
                });
                let length = if segment.selectors.len() > 1 {
                    branching + 1
                } else {
                    usize::MAX
                };
                routes.push(route.take(length).collect());
            }
        }
        routes
    }

    /// Every node that the path selects.
    pub fn select<'a>(&self, root: Node<'a>) -> Vec<Node<'a>> {
        let mut found = Vec::new();
        self.for_each(root, |node| found.push(node));
        found
    }

    /// Every node that the path selects, where a node for which `choices` gives a list stands for each item of that list.
    /// Filters and slices see such a node as it is.
    pub fn select_through<'a>(
        &self,
        root: Node<'a>,
        choices: impl Fn(Node<'a>) -> Option<Node<'a>>,
    ) -> Vec<Node<'a>> {
        if self.library.is_some() {
            return self.select(root);
        }
        let mut found = Vec::new();
        // Unlimited work cannot run out.
        let _ = walk(
            &self.segments,
            root,
            &choices,
            &mut Work::unlimited(),
            &mut |node| found.push(node),
        );
        found
    }

    /// Visits every node that the path selects. For paths that the user wrote: the work is not limited.
    #[inline]
    pub fn for_each<'a>(&self, root: Node<'a>, mut visit: impl FnMut(Node<'a>)) {
        // Unlimited work cannot run out.
        let _ = self.run(
            root,
            &PathCache::default(),
            &mut Work::unlimited(),
            &mut visit,
        );
    }

    /// [`JsonPath::for_each`] for a path that a model wrote. `cache` must be used with this root alone.
    #[inline]
    pub fn run<'a>(
        &self,
        root: Node<'a>,
        cache: &PathCache,
        work: &mut Work,
        visit: &mut impl FnMut(Node<'a>),
    ) -> Result<(), TooCostly> {
        match &self.library {
            None => walk(&self.segments, root, &no_choices, work, visit),
            Some((compiled, shape)) => query(compiled, shape, root, cache, work)
                .map(|found| found.into_iter().for_each(visit)),
        }
    }

    /// For a path that selects nothing: the last node that it reached, and the key or index that is not there.
    pub fn dead_end<'a>(&self, root: Node<'a>, work: &mut Work) -> (Node<'a>, Option<&str>) {
        let mut reached = vec![root];
        for segment in &self.segments {
            let mut next = Vec::new();
            let step = |node: &Node<'a>| {
                walk(
                    std::slice::from_ref(segment),
                    *node,
                    &no_choices,
                    work,
                    &mut |found| next.push(found),
                )
            };
            if reached.iter().try_for_each(step).is_err() || next.is_empty() {
                let name = if let [Selector::Name(name)] = &*segment.selectors {
                    Some(name.as_str())
                } else {
                    None
                };
                return (reached[0], name);
            }
            reached = next;
        }
        (reached[0], None)
    }
}

/// Follows a path of single names and indexes without compiling it, as nearly every citation allows.
/// `None` means only that the slow way must decide.
#[inline]
pub fn follow<'a>(path: &str, root: Node<'a>) -> Option<Node<'a>> {
    let mut rest = path
        .strip_prefix('$')
        .filter(|_| path.len() <= limits::PATH_BYTES)?;
    let mut node = root;
    while !rest.is_empty() {
        let (step, after) = syntax::single(rest)?;
        node = match step {
            Single::Name(name) => node.get(name)?,
            Single::Index(index) => node.item(index)?,
        };
        rest = after;
    }
    Some(node)
}

fn no_choices(_: Node<'_>) -> Option<Node<'_>> {
    None
}

fn walk<'a>(
    segments: &[Segment],
    node: Node<'a>,
    choices: &impl Fn(Node<'a>) -> Option<Node<'a>>,
    work: &mut Work,
    visit: &mut impl FnMut(Node<'a>),
) -> Result<(), TooCostly> {
    let Some((segment, rest)) = segments.split_first() else {
        visit(node);
        return work.spend(1);
    };
    if let Some(list) = choices(node) {
        for choice in list.children() {
            walk(segments, choice, choices, work, visit)?;
        }
        return Ok(());
    }
    work.spend(segment.selectors.len() as u64)?;
    for selector in &segment.selectors {
        let child = match selector {
            Selector::Name(name) => node.get(name),
            Selector::Index(index) => node.item(*index),
            Selector::Wildcard => {
                for child in node.children() {
                    walk(rest, child, choices, work, visit)?;
                }
                None
            }
        };
        child.map_or(Ok(()), |child| walk(rest, child, choices, work, visit))?;
    }
    if segment.descend {
        for child in node.children() {
            walk(segments, child, choices, work, visit)?;
        }
    }
    Ok(())
}

#[cold]
fn query<'a>(
    path: &serde_json_path::JsonPath,
    shape: &Shape,
    root: Node<'a>,
    cache: &PathCache,
    work: &mut Work,
) -> Result<Vec<Node<'a>>, TooCostly> {
    let (value, size) = cache
        .0
        .get_or_init(|| (serde_json::Value::from(root), Size::of(root)));
    work.spend(shape.most_work(*size))?;
    let step = |node: Node<'a>, element: &PathElement<'_>| match element {
        PathElement::Name(name) => node.get(name),
        PathElement::Index(index) => node.child(*index),
    };
    Ok(path
        .query_located(value)
        .locations()
        .filter_map(|location| location.iter().try_fold(root, step))
        .collect())
}
