//! The catalogue: every way in which a reply can fail, with its code, its message and its hint.
//!
//! Programs match on codes, so a code never changes. Wording may, through a reviewed snapshot.

use json::{JsonPath, Location, SyntaxCause};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::layer::Layer;
use crate::limits;

/// One thing that is wrong with a reply.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Violation {
    /// The layer that found it.
    pub layer: Layer,
    /// What programs match on: a fixed code, a schema keyword, or a rule's id.
    pub code: String,
    /// Where it is in the reply, as JSONPath.
    pub path: String,
    /// What is wrong.
    pub message: String,
    /// How to mend it.
    pub hint: Option<String>,
    /// For a parse violation, its line, from 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
    /// For a parse violation, its column in characters, from 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub column: Option<usize>,
    /// For a claim, its start and end in code points of the string at `path`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub span: Option<[usize; 2]>,
    /// `false` if the rule forbids asking the model to mend this.
    #[serde(default = "crate::defaults::yes", skip_serializing_if = "Clone::clone")]
    pub repair: bool,
    /// The entry of the catalogue that worded it. It is not stored.
    #[serde(skip)]
    pub kind: Option<FaultKind>,
}

impl Violation {
    /// The message, and the hint after it.
    pub fn advice(&self) -> String {
        match &self.hint {
            Some(hint) => format!("{}. {hint}", self.message.trim_end_matches('.')),
            None => self.message.clone(),
        }
    }

    /// The path as steps.
    pub fn location(&self) -> Location {
        JsonPath::location(&self.path).unwrap_or_default()
    }
}

/// In each message, `key` is the place in the reply as [`Location::as_key`] writes it.
#[derive(Debug, thiserror::Error, strum::EnumDiscriminants)]
#[strum_discriminants(
    name(FaultKind),
    vis(pub),
    derive(Hash, strum::EnumIter, strum::EnumMessage, strum::Display)
)]
#[strum_discriminants(doc = "An entry of the catalogue of faults. Several may share a code.")]
pub(crate) enum Fault {
    /// There is no reply at all.
    #[error("Actual output is None")]
    NoReply,
    /// The reply is empty, or only white space.
    #[error("Output is not valid JSON: Expecting value")]
    EmptyReply,
    /// The reply starts with a Markdown code fence.
    #[error("Output is not valid JSON: Expecting value")]
    CodeFence,
    /// The model's reasoning stands before the answer.
    #[error("Output is not valid JSON: Expecting value")]
    ReasoningPrefix,
    /// Other text stands before the JSON.
    #[error("Output is not valid JSON: Expecting value")]
    TextBefore,
    /// Other text, or a second value, follows the JSON.
    #[error("Output is not valid JSON: {}", SyntaxCause::ExtraData)]
    TextAfter,
    /// The reply ends in the middle of a value.
    #[error("Output is not valid JSON: {}", SyntaxCause::Truncated)]
    Truncated,
    /// An object has the same key twice.
    #[error("Output is not valid JSON: {0}")]
    DuplicateKey(SyntaxCause),
    /// The reply is too long or too deep.
    #[error("Output is over the limit: {0}")]
    OverLimit(SyntaxCause),
    /// Any other break of RFC 8259, `NaN`, an overflowing exponent, or half a surrogate pair.
    #[error("Output is not valid JSON: {0}")]
    InvalidJson(SyntaxCause),
    /// A warning: `unwrap` removed a fence round the whole reply.
    #[error("The JSON stood inside a code fence")]
    FenceRemoved,
    /// A warning: `unwrap` removed a leading reasoning block.
    #[error("The JSON followed a reasoning block")]
    ReasoningRemoved,

    /// The schema wants an object, and the reply is something else.
    #[error("JSON output must be an object")]
    RootNotObject { found: &'static str },
    /// A value has the wrong type.
    #[error("{} must be {wanted}, but got {found}", subject(.key))]
    WrongType {
        key: String,
        wanted: String,
        found: &'static str,
    },
    /// A required key is absent.
    #[error("Missing required key: {key}")]
    MissingKey {
        key: String,
        misspelt_as: Option<String>,
    },
    /// An object has a key that the schema does not allow.
    #[error("Unexpected key: {key}")]
    UnexpectedKey {
        key: String,
        keyword: String,
        meant: Option<String>,
    },
    /// A value is not one of those that `enum` or `const` allows.
    #[error("{} must be {allowed}, but got '{found}'", subject(.key))]
    NotAllowed {
        key: String,
        keyword: String,
        allowed: String,
        found: String,
        meant: Option<String>,
    },
    /// A value breaks another keyword, such as `minimum` or `format`. The code is the keyword.
    #[error("{} must {demand}", subject(.key))]
    Keyword {
        key: String,
        keyword: String,
        demand: String,
        found: String,
    },
    /// A value fits no alternative of an `anyOf` or `oneOf`, and none is clearly the one that was meant.
    #[error("{} fits none of its {count} allowed forms", subject(.key))]
    NoAlternative {
        key: String,
        keyword: String,
        count: usize,
        reasons: String,
    },

    /// Judging a value by the schema or by one of its patterns would take too much work.
    #[error("{} takes too much work to judge by the schema", subject(.key))]
    TooCostly { key: String },
    /// A value does not fit the schema, and finding every place would take too much work, as deep in a recursive `anyOf`.
    #[error("{} does not fit the schema, in too many ways to list", subject(.key))]
    Unexplained { key: String },

    /// The model called a tool that the guard does not list.
    #[error("Tool '{name}' may not be called")]
    UnknownTool { name: String, known: String },

    /// A citation's path is not JSONPath.
    #[error("{} is not a valid JSONPath: '{path}'", subject(.key))]
    BadPath {
        key: String,
        path: String,
        cause: String,
        meant: Option<String>,
    },
    /// A citation has no path.
    #[error("{} must be a JSONPath string", subject(.key))]
    NoPath { key: String },
    /// The reply's citations would take too much work to follow.
    #[error("{} takes too much work to follow: '{path}'", subject(.key))]
    CostlyPath { key: String, path: String },
    /// A citation names a document that was not given.
    #[error("{} names an unknown document: '{name}'", subject(.key))]
    UnknownDocument {
        key: String,
        name: String,
        known: String,
    },
    /// A citation names no document, and there are several.
    #[error("{} does not say which document it cites", subject(.key))]
    NoDocument { key: String, known: String },
    /// A citation's path selects nothing.
    #[error("Cited path not found in {document}: {path}")]
    PathNotFound {
        document: String,
        path: String,
        reached: String,
        holds: String,
        meant: Option<String>,
    },
    /// A quote does not occur in what is cited.
    #[error("{} does not occur in {cited}: '{quote}'", subject(.key))]
    QuoteNotFound {
        key: String,
        cited: String,
        quote: String,
    },
    /// A quote occurs, but starts or ends inside a word or a number.
    #[error("{} starts or ends inside a word or a number of {cited}: '{quote}'", subject(.key))]
    QuoteCutsWord {
        key: String,
        cited: String,
        quote: String,
    },
    /// A quote is missing, empty or not text.
    #[error("{} must quote {cited}, but holds no text", subject(.key))]
    NoQuote { key: String, cited: String },

    /// A `non_empty` rule met an empty list, object or string, or `null`. The code is the rule's id.
    #[error("{} must not be empty", subject(.key))]
    Empty { key: String, rule: String },
    /// A citation's field is not what a `cited` table demands where the citation lands. The code is the rule's id.
    #[error("{} must be '{wanted}' for {cited}, but got '{found}'", subject(.key))]
    WrongLabel {
        key: String,
        rule: String,
        wanted: String,
        found: String,
        cited: String,
        mixed: bool,
    },
    /// An expression rule or a Rust rule does not hold. The code is the rule's id.
    #[error("{message}")]
    BrokenRule {
        rule: String,
        message: String,
        hint: Option<String>,
    },
    /// An expression rule could not be evaluated on this reply. The code is the rule's id.
    #[error("Rule '{rule}' could not be evaluated: {cause}")]
    UnevaluatedRule {
        rule: String,
        cause: String,
        requirement: String,
    },

    /// The model called a tool more often than `max_calls` allows.
    #[error("Tool '{name}' may be called at most {}", words::count(*.most, "time"))]
    TooManyCalls { name: String, most: usize },

    /// A sentence holds a number that the documents do not have, or not for what the sentence names.
    #[error("{} says '{said}', which {among} do not support{}", subject(.key), nearest_is(.nearest))]
    UnsupportedNumber {
        key: String,
        said: String,
        among: &'static str,
        nearest: Option<String>,
    },
    /// A sentence holds a date or a time of day that the documents do not have.
    #[error("{} says '{said}', which {among} do not support{}", subject(.key), nearest_is(.nearest))]
    UnsupportedDate {
        key: String,
        said: String,
        among: &'static str,
        nearest: Option<String>,
    },
    /// A sentence gives a real number another unit than the documents do.
    #[error("{} says '{said}', but the value is {real}", subject(.key))]
    WrongUnit {
        key: String,
        said: String,
        real: String,
    },
}

fn subject(key: &str) -> String {
    if key == "$" {
        "JSON output".to_owned()
    } else {
        format!("Key '{key}'")
    }
}

fn nearest_is(nearest: &Option<String>) -> String {
    nearest
        .as_ref()
        .map(|nearest| format!("; the nearest is {nearest}"))
        .unwrap_or_default()
}

impl Fault {
    /// The violation that this fault is at a place in the reply.
    #[cold]
    pub(crate) fn at(self, location: &Location) -> Violation {
        let (layer, code) = self.layer_and_code();
        Violation {
            layer,
            code: code.to_owned(),
            path: location.to_string(),
            message: self.to_string(),
            hint: self.hint(),
            line: None,
            column: None,
            span: None,
            repair: true,
            kind: Some(FaultKind::from(&self)),
        }
    }

    fn layer_and_code(&self) -> (Layer, &str) {
        use Fault::*;
        match self {
            NoReply | EmptyReply => (Layer::Parse, "no_output"),
            CodeFence | FenceRemoved => (Layer::Parse, "code_fence"),
            ReasoningPrefix | ReasoningRemoved => (Layer::Parse, "reasoning_prefix"),
            TextBefore | TextAfter => (Layer::Parse, "surrounding_text"),
            Truncated => (Layer::Parse, "truncated"),
            DuplicateKey(_) => (Layer::Parse, "duplicate_key"),
            OverLimit(_) => (Layer::Parse, "over_limit"),
            InvalidJson(_) => (Layer::Parse, "invalid_json"),
            RootNotObject { .. } | WrongType { .. } => (Layer::Schema, "type"),
            MissingKey { .. } => (Layer::Schema, "required"),
            TooCostly { .. } | Unexplained { .. } => (Layer::Schema, "over_limit"),
            UnknownTool { .. } => (Layer::Schema, "unknown_tool"),
            TooManyCalls { .. } => (Layer::Rules, "too_many_calls"),
            UnexpectedKey { keyword, .. }
            | NotAllowed { keyword, .. }
            | Keyword { keyword, .. }
            | NoAlternative { keyword, .. } => (Layer::Schema, keyword),
            BadPath { .. } | NoPath { .. } | CostlyPath { .. } => (Layer::Evidence, "bad_path"),
            UnknownDocument { .. } | NoDocument { .. } => (Layer::Evidence, "unknown_document"),
            PathNotFound { .. } => (Layer::Evidence, "path_not_found"),
            UnsupportedNumber { .. } => (Layer::Claims, "unsupported_number"),
            UnsupportedDate { .. } => (Layer::Claims, "unsupported_date"),
            WrongUnit { .. } => (Layer::Claims, "wrong_unit"),
            QuoteNotFound { .. } | QuoteCutsWord { .. } | NoQuote { .. } => {
                (Layer::Evidence, "quote_not_found")
            }
            Empty { rule, .. }
            | WrongLabel { rule, .. }
            | BrokenRule { rule, .. }
            | UnevaluatedRule { rule, .. } => (Layer::Rules, rule),
        }
    }

    fn hint(&self) -> Option<String> {
        use Fault::*;
        Some(match self {
            NoReply | EmptyReply => "Reply with one JSON value.".into(),
            CodeFence | FenceRemoved => {
                "Leave out the code fence: no ``` before or after the JSON.".into()
            }
            ReasoningPrefix | ReasoningRemoved => {
                "Leave out the reasoning, and send only the final JSON.".into()
            }
            TextBefore => "Leave out everything before and after the JSON.".into(),
            TextAfter => "Send exactly one JSON value, with nothing after it.".into(),
            Truncated => {
                "Send the complete JSON, shorter if need be, with every string and bracket closed."
                    .into()
            }
            DuplicateKey(_) => "Give each key once.".into(),
            OverLimit(_) => {
                format!(
                    "Keep the reply under {} MiB and {} levels.",
                    limits::REPLY_BYTES >> 20,
                    json::limits::DEPTH
                )
            }
            InvalidJson(cause) => syntax_hint(cause).into(),
            RootNotObject { found } => format!("Send an object in braces, not a {found}."),
            WrongType {
                wanted,
                found: "str",
                ..
            } if ["number", "integer", "boolean"]
                .iter()
                .any(|bare| wanted.contains(bare)) =>
            {
                format!("Write the {wanted} without quotes.")
            }
            WrongType { wanted, .. } => format!("Give a value of type {wanted}."),
            MissingKey {
                misspelt_as: Some(other),
                ..
            } => format!("The reply has '{other}' there; rename it."),
            MissingKey { .. } => "Add this key.".into(),
            UnexpectedKey {
                meant: Some(meant), ..
            } => format!("Rename it to '{meant}'."),
            UnexpectedKey { .. } => "Remove this key.".into(),
            NotAllowed {
                meant: Some(meant), ..
            } => format!("Write '{meant}'."),
            NotAllowed { .. } => "Use an allowed value, exactly as it is spelled.".into(),
            Keyword { found, .. } => format!("Found {found}."),
            NoAlternative { reasons, .. } => format!("Mend one of these: {reasons}."),
            TooCostly { .. } => "Check it against the schema's patterns, and keep it short.".into(),
            Unexplained { .. } => {
                "Compare it with the schema, starting with the innermost values.".into()
            }
            BadPath {
                meant: Some(meant), ..
            } => format!("Write {meant}"),
            BadPath { cause, .. } => format!("Write a path such as $.items[0].name; {cause}."),
            NoPath { .. } => "Give the path of what is cited, such as $.items[0].name".into(),
            CostlyPath { .. } => {
                "Cite single places by name and index, such as $.items[0].name".into()
            }
            UnknownDocument { known, .. } | NoDocument { known, .. } => {
                format!("Cite one of the documents that were given: {known}.")
            }
            PathNotFound {
                reached,
                holds,
                meant,
                ..
            } => {
                let suggestion = meant
                    .as_ref()
                    .map(|meant| format!(" Did you mean '{meant}'?"))
                    .unwrap_or_default();
                format!("The path gets as far as {reached}, which {holds}.{suggestion}")
            }
            QuoteNotFound { .. } | NoQuote { .. } => {
                "Copy the words from the document exactly.".into()
            }
            QuoteCutsWord { .. } => "Quote whole words and whole numbers, with their signs.".into(),
            Empty { .. } => {
                "Fill it from the input, or leave out the entry that holds it. Invent nothing."
                    .into()
            }
            WrongLabel { mixed: true, .. } => {
                "This path selects places of different kinds; cite each on its own.".into()
            }
            WrongLabel { wanted, .. } => format!("Write '{wanted}'."),
            UnsupportedNumber { among, .. } | UnsupportedDate { among, .. } => {
                format!("Say only what {among} hold for that day and subject, or leave it out.")
            }
            WrongUnit { .. } => "Keep the unit that the documents give.".into(),
            UnknownTool { known, .. } if known.is_empty() => "Answer without a tool.".into(),
            UnknownTool { known, .. } => format!("Call only these tools: {known}."),
            TooManyCalls { .. } => "Leave this call out.".into(),
            BrokenRule { hint, .. } => return hint.clone(),
            UnevaluatedRule { requirement, .. } => format!("The rule requires: {requirement}"),
        })
    }
}

fn syntax_hint(cause: &SyntaxCause) -> &'static str {
    match cause {
        SyntaxCause::TrailingComma => "Remove the comma before the closing bracket.",
        SyntaxCause::ExpectingKey => "Put every key in double quotes, and leave out comments.",
        SyntaxCause::ExpectingColon => "Put a colon between each key and its value.",
        SyntaxCause::ExpectingComma => {
            "Put a comma between entries, and write a quote inside a string as \\\"."
        }
        SyntaxCause::InvalidEscape => "Write a backslash inside a string as \\\\.",
        SyntaxCause::LoneSurrogate => {
            "Write the character itself, or both halves of its \\u escape."
        }
        SyntaxCause::ControlCharacter => {
            "Write a line break inside a string as \\n, and a tab as \\t."
        }
        SyntaxCause::InvalidNumber => "Write numbers like 12, -0.5 or 1e3, with no leading zero.",
        SyntaxCause::NumberOutOfRange | SyntaxCause::NotFinite => {
            "Use a finite number, or null if the schema allows it."
        }
        _ => "Send only JSON: strings in double quotes; true, false and null in lower case.",
    }
}
