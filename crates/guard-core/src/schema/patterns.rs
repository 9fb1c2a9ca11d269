//! Charges for the patterns whose work can outgrow the text that they read.
//!
//! Most patterns take linear time, and stay with the schema engine. One that looks around or refers back needs
//! backtracking, and one with large counted repeats has many states. Those are matched here, under a keyword of our own.

use std::sync::OnceLock;

use fancy_regex::{Expr, Regex, RegexBuilder};
use json::{Invalid, Node, Value};
use jsonschema::ValidationError;

use super::engine::OurTree;
use super::{budget, subschemas};

pub(super) const KEYWORD: &str = "x-replyguard-pattern";
/// The matcher does not say how often it went back. So it is tried under each of these limits in turn, and the
/// limit is what is charged.
const BACKTRACK_LIMITS: [usize; 6] = [16, 128, 1 << 10, 1 << 13, 1 << 16, 1 << 20];
/// After going back, the matcher may read the text again. So many bytes of that count as one step.
const BYTES_PER_BACKTRACK: usize = 256;
/// The limit for `patternProperties`, which the engine matches itself. Keys are short.
pub(super) const KEY_BACKTRACK_LIMIT: usize = 500;
/// A pattern with more states than this is charged for them.
const FREE_STATES: usize = 1000;
const STATES_PER_STEP: usize = 16;

/// The schema with each costly `pattern` under [`KEYWORD`].
pub(super) fn set_apart(schema: &Value) -> Result<Value, Invalid> {
    let is_costly =
        |node: Node<'_>| node.key() == "pattern" && node.as_str().and_then(Costly::new).is_some();
    if !subschemas::holds(schema.node(), &is_costly) {
        return Ok(schema.clone());
    }
    subschemas::rewrite(schema, &mut |keywords| {
        if let Some(pattern) = keywords
            .get("pattern")
            .filter(|pattern| is_costly(pattern.node()))
            .cloned()
        {
            keywords.shift_remove("pattern");
            keywords.insert(KEYWORD.to_owned(), pattern);
        }
        Ok(())
    })
}

/// Whether a `patternProperties` needs backtracking.
pub(super) fn has_costly_keys(schema: Node<'_>) -> bool {
    subschemas::holds(schema, &|node| {
        node.key() == "patternProperties"
            && node
                .children()
                .any(|member| Costly::new(member.key()).is_some())
    })
}

pub(super) fn compile<'a>(
    _: &'a serde_json::Map<String, serde_json::Value>,
    pattern: &'a serde_json::Value,
    _: jsonschema::paths::Location,
) -> Result<Box<dyn for<'i> jsonschema::Keyword<'i, OurTree>>, ValidationError<'a>> {
    match pattern.as_str().and_then(Costly::new) {
        Some(costly) if costly.matcher(0).is_some() => Ok(Box::new(costly)),
        _ => Err(ValidationError::custom(format!(
            "{pattern} is not a pattern that can be matched"
        ))),
    }
}

struct Costly {
    written: String,
    translated: String,
    backtracks: bool,
    states: usize,
    /// One for each limit, made when first needed.
    matchers: [OnceLock<Option<Regex>>; BACKTRACK_LIMITS.len()],
}

impl Costly {
    /// `None` for a pattern that is cheap, or that the engine will refuse.
    fn new(pattern: &str) -> Option<Self> {
        let translated = jsonschema_regex::to_rust_regex(pattern).ok()?.into_owned();
        let tree = Expr::parse_tree(&translated).ok()?.expr;
        let backtracks = tree.has_descendant_or_self(needs_backtracking);
        let states = states(&tree);
        let has_shortcut = || jsonschema_regex::search_form(pattern, &translated).is_some();
        if !backtracks && (states <= FREE_STATES || has_shortcut()) {
            return None;
        }
        Some(Self {
            written: pattern.to_owned(),
            translated,
            backtracks,
            states,
            matchers: Default::default(),
        })
    }

    fn matcher(&self, level: usize) -> Option<&Regex> {
        let build = || {
            RegexBuilder::new(&self.translated)
                .backtrack_limit(BACKTRACK_LIMITS[level])
                .build()
                .ok()
        };
        self.matchers[level].get_or_init(build).as_ref()
    }

    fn matches(&self, text: &str) -> bool {
        let states_steps =
            self.states.saturating_sub(FREE_STATES).min(text.len()) / STATES_PER_STEP;
        budget::spend(text.len() * (1 + states_steps));
        for (level, limit) in BACKTRACK_LIMITS.into_iter().enumerate() {
            if self.backtracks {
                budget::spend(limit * (2 + text.len() / BYTES_PER_BACKTRACK));
            }
            if let Some(Ok(matches)) = self.matcher(level).map(|matcher| matcher.is_match(text)) {
                return matches;
            }
        }
        // Under `not`, to answer "no match" would let the reply pass.
        budget::leave_engine();
        false
    }
}

impl<'i> jsonschema::Keyword<'i, OurTree> for Costly {
    fn validate(&self, value: Node<'i>) -> Result<(), ValidationError<'i>> {
        if self.is_valid(value) {
            return Ok(());
        }
        budget::count_error();
        Err(ValidationError::custom(&self.written))
    }

    fn is_valid(&self, value: Node<'i>) -> bool {
        value.as_str().is_none_or(|text| self.matches(text))
    }
}

fn needs_backtracking(part: &Expr) -> bool {
    use fancy_regex::Assertion::{EndLine, EndText, StartLine, StartText};
    !matches!(
        part,
        Expr::Empty
            | Expr::Any { .. }
            | Expr::Assertion(StartText | EndText | StartLine { .. } | EndLine { .. })
            | Expr::Literal { .. }
            | Expr::Concat(_)
            | Expr::Alt(_)
            | Expr::Group(_)
            | Expr::Repeat { .. }
            | Expr::Delegate { .. }
    )
}

/// About how many states the pattern has, with its counted repeats written out.
fn states(part: &Expr) -> usize {
    let inside = part
        .children_iter()
        .map(states)
        .fold(0, usize::saturating_add)
        .max(1);
    match part {
        Expr::Repeat {
            lo, hi: usize::MAX, ..
        } => inside.saturating_mul((*lo).max(1)),
        Expr::Repeat { hi, .. } => inside.saturating_mul(*hi),
        _ => inside,
    }
}
