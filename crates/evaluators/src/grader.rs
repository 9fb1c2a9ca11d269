//! Grades one reply.

use std::str::FromStr;

use bigdecimal::BigDecimal;
use guard_core::{
    Documents, FailureType, Guard, GuardrailResult, after_reasoning, names_reasoning_tag,
};
use indexmap::IndexMap;
use json::{Invalid, JsonPath, Kind, Node, Value, Within};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use words::{clip, composed, cuts_number};

use crate::diff::{Comparison, Difference};
use crate::{Grading, Method, fields};

/// What the evaluator said of a reply.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Grade {
    /// Why the reply is not the right answer; `None` if it is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure_reason: Option<String>,
    /// Every field that differs, with the expected value as `before` and the reply's as `after`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub differences: Vec<Difference>,
    /// For each expected field, with list positions folded, whether the reply has it right.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub fields: IndexMap<String, bool>,
    /// If a JSON method met text that is not JSON, what is wrong with it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub not_json: Option<Box<GuardrailResult>>,
}

impl Grade {
    /// `value_error` or `format_error`, unless the reply is right.
    pub fn failure_type(&self) -> Option<FailureType> {
        let kind = if self.not_json.is_some() {
            FailureType::FormatError
        } else {
            FailureType::ValueError
        };
        self.failure_reason.as_ref().map(|_| kind)
    }
}

/// A grading method bound to one expected answer.
#[derive(Debug, Clone)]
pub struct Grader(Test);

#[derive(Debug, Clone)]
enum Test {
    Exact(String),
    Contains(Vec<String>),
    Regex(regex::Regex),
    Number {
        expected: BigDecimal,
        tolerance: BigDecimal,
    },
    Json {
        expected: Value,
        ignore: Vec<JsonPath>,
        subset: bool,
        missing_is_null: bool,
    },
}

impl Grader {
    /// Refuses an expected answer that the method cannot use. The error's place is `expected` or in `grading`.
    pub fn new(grading: &Grading, expected: &Value) -> Result<Self, Invalid> {
        let method = grading.method_for(expected);
        let node = expected.node();
        let unusable = |need: &str| {
            Invalid::at(
                "expected",
                format!("'{method}' needs {need}, but found '{}'", node.preview()),
            )
        };
        // An empty text occurs in every reply, so the case could never fail.
        let text = |node: Node<'_>| {
            node.as_text()
                .filter(|text| !text.is_empty() && !node.is_null())
                .map(|text| composed(text).into_owned())
                .ok_or_else(|| unusable("text that is not empty"))
        };
        Ok(Self(match method {
            Method::Exact => {
                Test::Exact(composed(node.as_text().ok_or_else(|| unusable("text"))?).into_owned())
            }
            Method::Contains if node.kind() == Kind::Array && node.child_count() > 0 => {
                Test::Contains(node.children().map(text).collect::<Result<_, _>>()?)
            }
            Method::Contains => Test::Contains(vec![text(node)?]),
            Method::Regex => Test::Regex(
                regex::Regex::new(&text(node)?).map_err(|error| Invalid::at("expected", error))?,
            ),
            Method::Number => {
                let tolerance = Some(grading.tolerance.unwrap_or(0.0))
                    .filter(|size| *size >= 0.0)
                    .and_then(|size| decimal(&format!("{size:e}")));
                Test::Number {
                    expected: node
                        .as_text()
                        .and_then(decimal)
                        .ok_or_else(|| unusable("a number"))?,
                    tolerance: tolerance.ok_or_else(|| {
                        Invalid::at("tolerance", "must be 0 or more").within("grading")
                    })?,
                }
            }
            Method::JsonExact | Method::JsonSubset => {
                let compile = |(position, path): (usize, &String)| {
                    JsonPath::parse(path)
                        .map_err(Invalid::from)
                        .within(position)
                };
                let ignore = grading
                    .ignore
                    .iter()
                    .flatten()
                    .enumerate()
                    .map(compile)
                    .collect::<Result<_, _>>();
                let spelled_out = node
                    .as_str()
                    .filter(|text| text.trim_start().starts_with(['{', '[']))
                    .map(Value::parse);
                Test::Json {
                    expected: spelled_out
                        .transpose()
                        .map_err(|error| {
                            Invalid::at("expected", format!("not valid JSON: {error}"))
                        })?
                        .unwrap_or_else(|| expected.clone()),
                    ignore: ignore.within("ignore").within("grading")?,
                    subset: method == Method::JsonSubset,
                    missing_is_null: grading.missing_is_null == Some(true),
                }
            }
        }))
    }

    /// Grades the text that a guard judged, which is `None` if the model gave none. `parsed` is its value, if the guard
    /// has parsed it.
    pub fn grade<'r>(&self, given: impl Into<Option<&'r str>>, parsed: Option<&Value>) -> Grade {
        self.grade_with_forced_keys(given.into(), parsed, &[])
    }

    /// [`Grader::grade`], where an API's schema mode made the model write these optional keys. `null` was then its only
    /// way to leave one out.
    pub fn grade_with_forced_keys(
        &self,
        given: Option<&str>,
        parsed: Option<&Value>,
        forced_keys: &[String],
    ) -> Grade {
        let reply = given.unwrap_or_default();
        let failure_reason = match &self.0 {
            Test::Json {
                expected,
                ignore,
                subset,
                missing_is_null,
            } => {
                return match parsed.cloned().map_or_else(|| parse(given), Ok) {
                    Ok(actual) => {
                        let mut comparison =
                            Comparison::new(expected, &actual, ignore, *subset, *missing_is_null);
                        comparison.forced_keys = forced_keys;
                        grade_json(comparison)
                    }
                    Err(grade) => *grade,
                };
            }
            _ if given.is_none() => parse(None).err().and_then(|grade| grade.failure_reason),
            Test::Exact(expected) => (composed(reply) != **expected).then(|| {
                let note = if reply.trim() == expected.trim() {
                    " (they differ only in white space)"
                } else {
                    ""
                };
                format!(
                    "Expected '{}', but got '{}'{note}",
                    clip(expected),
                    clip(reply)
                )
            }),
            Test::Contains(parts) => parts
                .iter()
                .find(|part| !contains(&composed(answer_for(reply, part)), part))
                .map(|part| format!("Expected the reply to contain '{}'", clip(part))),
            Test::Regex(pattern) => (!pattern
                .is_match(&composed(answer_for(reply, pattern.as_str()))))
            .then(|| format!("Expected the reply to match {}", clip(pattern.as_str()))),
            Test::Number {
                expected,
                tolerance,
            } => {
                let close = decimal(parsed.map_or(reply, |value| value.node().source()))
                    .is_some_and(|actual| (actual - expected).abs() <= *tolerance);
                let margin = if *tolerance == 0 {
                    String::new()
                } else {
                    format!(" ± {}", tolerance.to_plain_string())
                };
                (!close).then(|| {
                    format!(
                        "Expected the number {expected}{margin}, but got '{}'",
                        clip(reply)
                    )
                })
            }
        };
        Grade {
            failure_reason,
            ..Grade::default()
        }
    }
}

/// The part of a reply to search. What a model weighed while it reasoned is not its answer, unless the case asks about
/// the reasoning block itself.
fn answer_for<'r>(reply: &'r str, sought: &str) -> &'r str {
    if names_reasoning_tag(sought) {
        reply
    } else {
        after_reasoning(reply)
    }
}

/// Whether `part` occurs, and not as a piece of another number: 15 is in neither 150 nor 15.5, but it is in 15.00.
fn contains(text: &str, part: &str) -> bool {
    let mut from = 0;
    while let Some(found) = text[from..].find(part) {
        let (before, rest) = text.split_at(from + found);
        let end = before.len() + part.len() + trailing_zeros(part, &rest[part.len()..]);
        if !cuts_number(before, rest) && !cuts_number(&text[..end], &text[end..]) {
            return true;
        }
        from = text.ceil_char_boundary(before.len() + 1);
    }
    false
}

/// How many bytes of `after` only add zeros to the decimals of the number that `part` ends in.
fn trailing_zeros(part: &str, after: &str) -> usize {
    let before_digits = part.trim_end_matches(|last: char| last.is_ascii_digit());
    if before_digits.len() == part.len() {
        return 0;
    }
    // The point of `No.5` is no decimal point.
    let has_decimals = before_digits
        .strip_suffix('.')
        .is_some_and(|whole| !whole.ends_with(char::is_alphabetic));
    let decimals = if has_decimals {
        Some(after)
    } else {
        after.strip_prefix('.')
    };
    match decimals {
        Some(decimals) if decimals.starts_with('0') => {
            after.len() - decimals.trim_start_matches('0').len()
        }
        _ => 0,
    }
}

/// A JSON number, exactly. One with an absurd exponent is refused, since subtracting it would write out every digit.
fn decimal(text: &str) -> Option<BigDecimal> {
    let number =
        BigDecimal::from_str(Value::parse(text).ok()?.node().as_number()?.as_str()).ok()?;
    Some(number).filter(|number| number.fractional_digit_count().unsigned_abs() < 5000)
}

/// The `parse` layer alone, so that a reply that is not JSON gets the same diagnosis with a guard or without.
fn parse(reply: Option<&str>) -> Result<Value, Box<Grade>> {
    let verdict = Guard::any_json()
        .check(reply, &Documents::new())
        .expect("a guard with no layers loads and needs no documents");
    verdict.parsed_output.clone().ok_or_else(|| {
        Box::new(Grade {
            failure_reason: verdict.failure_reason.clone(),
            not_json: Some(Box::new(verdict)),
            ..Grade::default()
        })
    })
}

fn grade_json(comparison: Comparison<'_>) -> Grade {
    let differences = comparison.differences();
    Grade {
        failure_reason: differences.first().map(Difference::against_expected),
        fields: fields::accuracy(&comparison, &differences),
        differences,
        not_json: None,
    }
}
