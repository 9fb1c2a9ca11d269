//! Turns the schema engine's errors into faults of the catalogue.

use itertools::Itertools;
use json::{Kind, Node};
use jsonschema::ValidationError;
use jsonschema::error::ValidationErrorKind as Keyword;
use words::{clip, count};

use super::alternatives::{self, Meant};
use super::engine::{OurTree, is_doubtful};
use super::{Found, budget, patterns};
use crate::fault::Fault;
use crate::limits;

/// What is wrong with a value.
#[derive(Default)]
pub(super) struct Explanation {
    pub faults: Vec<Found>,
    /// How many more there are, which would not be listed anyway.
    pub unworded: usize,
    /// False if the search for faults was cut short.
    pub is_whole: bool,
}

impl Explanation {
    fn push(&mut self, fault: Found) {
        self.faults.push(fault);
    }
}

pub(super) struct Explainer<'a> {
    /// What places are reported from.
    pub root: Node<'a>,
    /// What was validated.
    pub value: Node<'a>,
    pub schema: Node<'a>,
}

impl<'a> Explainer<'a> {
    pub(super) fn explain(&self, validator: &jsonschema::Validator<OurTree>) -> Explanation {
        let mut found = Explanation::default();
        let Ok(errors) = budget::within(self.value, || {
            validator.iter_errors(self.value).collect_vec()
        }) else {
            return found;
        };
        found.is_whole = !budget::has_enough_errors();
        for error in errors.iter().filter(|error| !is_doubtful(error)) {
            self.add(error, &mut found);
        }
        found
    }

    fn node_at(&self, pointer: &str) -> Node<'a> {
        json::pointer::follow(self.value, pointer).unwrap_or(self.value)
    }

    fn at(&self, node: Node<'_>, fault: impl FnOnce(String) -> Fault) -> Found {
        let location = self.root.locate(node);
        Found {
            fault: fault(location.as_key()),
            location,
            offset: node.offset(),
        }
    }

    fn add(&self, error: &ValidationError<'_>, found: &mut Explanation) {
        let pointer = error.instance_path().as_str();
        let node = self.node_at(pointer);
        let keyword = match error.kind().keyword() {
            patterns::KEYWORD => "pattern",
            keyword => keyword,
        };
        if let Some(allowed) = alternatives::allowed_values(error.kind()) {
            return found.push(self.not_allowed(node, keyword, allowed));
        }
        match error.kind() {
            Keyword::Type { kind } => {
                found.push(self.wrong_type(node, &alternatives::type_names(kind)))
            }
            Keyword::Required { property } => {
                found.push(self.missing_key(error, node, property.as_str().unwrap_or_default()))
            }
            Keyword::AdditionalProperties { unexpected }
            | Keyword::UnevaluatedProperties { unexpected } => {
                let declared = self
                    .declared(error)
                    .into_iter()
                    .flat_map(Node::children)
                    .map(Node::key);
                let absent = declared.filter(|key| node.get(key).is_none()).collect_vec();
                found.unworded += unexpected.len().saturating_sub(limits::LISTED_VIOLATIONS);
                found
                    .faults
                    .extend(
                        unexpected
                            .iter()
                            .take(limits::LISTED_VIOLATIONS)
                            .map(|name| {
                                let meant =
                                    words::nearest(name, absent.iter().copied()).map(str::to_owned);
                                self.at(node.get(name).unwrap_or(node), |key| {
                                    Fault::UnexpectedKey {
                                        key,
                                        keyword: keyword.into(),
                                        meant,
                                    }
                                })
                            }),
                    );
            }
            Keyword::AnyOf { context } | Keyword::OneOfNotValid { context } => {
                match alternatives::meant(context, pointer) {
                    Meant::One(errors) => {
                        for error in errors.iter() {
                            self.add(error, found);
                        }
                    }
                    Meant::WrongType(wanted) => found.push(self.wrong_type(node, &wanted)),
                    Meant::WrongTag(place, allowed) => {
                        found.push(self.not_allowed(self.node_at(place), "enum", &allowed))
                    }
                    Meant::Unclear(branches) => {
                        let reason = |errors: &Vec<ValidationError<'_>>| {
                            let mut inner = Explanation::default();
                            self.add(errors.first()?, &mut inner);
                            Some(inner.faults.first()?.fault.to_string())
                        };
                        let mut reasons = branches
                            .iter()
                            .copied()
                            .take(5)
                            .filter_map(reason)
                            .unique()
                            .join("; or ");
                        if branches.len() > 5 {
                            reasons += &format!("; and {} more", branches.len() - 5);
                        }
                        let keyword = keyword.into();
                        let count = context.len();
                        found.push(self.at(node, |key| Fault::NoAlternative {
                            key,
                            keyword,
                            count,
                            reasons,
                        }));
                    }
                }
            }
            Keyword::BacktrackLimitExceeded { .. } => {
                found.push(self.at(node, |key| Fault::TooCostly { key }))
            }
            other => {
                let (demand, what) = demand(other, node);
                found.push(self.at(node, |key| Fault::Keyword {
                    key,
                    keyword: keyword.into(),
                    demand,
                    found: what,
                }));
            }
        }
    }

    /// The `properties` beside the keyword that failed.
    fn declared(&self, error: &ValidationError<'_>) -> Option<Node<'a>> {
        json::pointer::follow(
            self.schema,
            error.schema_path().as_str().rsplit_once('/')?.0,
        )?
        .get("properties")
    }

    fn wrong_type(&self, node: Node<'_>, wanted: &[&str]) -> Found {
        let found = node.type_name();
        self.at(node, |key| match wanted {
            ["object"] if node.id() == self.root.id() => Fault::RootNotObject { found },
            _ => Fault::WrongType {
                key,
                wanted: wanted.join(" or "),
                found,
            },
        })
    }

    fn missing_key(&self, error: &ValidationError<'_>, object: Node<'_>, name: &str) -> Found {
        let declared = self.declared(error);
        let strangers = object
            .children()
            .take(100)
            .map(Node::key)
            .filter(|key| declared.and_then(|known| known.get(key)).is_none());
        let misspelt_as = words::nearest(name, strangers).map(|key| clip(key).into_owned());
        let location = self.root.locate(object).join(name);
        Found {
            fault: Fault::MissingKey {
                key: location.as_key(),
                misspelt_as,
            },
            location,
            offset: object.offset(),
        }
    }

    fn not_allowed(&self, node: Node<'_>, keyword: &str, values: &[serde_json::Value]) -> Found {
        let plain = |value: &serde_json::Value| {
            value
                .as_str()
                .map_or_else(|| value.to_string(), str::to_owned)
        };
        // "must be '1', but got '1'" would hide that one of the two is a string.
        let other_type =
            |value: &serde_json::Value| value.is_string() != (node.kind() == Kind::String);
        if let Some(twin) = values
            .iter()
            .take(100)
            .find(|value| other_type(value) && Some(&*plain(value)) == node.as_text())
        {
            return self.wrong_type(node, &[jsonschema::JsonType::from(twin).as_str()]);
        }
        let listed = words::listed(values.iter().map(plain));
        let allowed = if values.len() == 1 {
            listed
        } else {
            format!("one of {listed}")
        };
        let meant = node.as_str().and_then(|text| {
            words::nearest(text, values.iter().filter_map(|value| value.as_str()))
        });
        let keyword = keyword.into();
        let found = node.preview();
        let meant = meant.map(str::to_owned);
        self.at(node, |key| Fault::NotAllowed {
            key,
            keyword,
            allowed,
            found,
            meant,
        })
    }
}

/// What a keyword demands, to follow "must", and what was found instead.
fn demand(keyword: &Keyword, node: Node<'_>) -> (String, String) {
    let demand = match keyword {
        Keyword::Minimum { limit } => format!("be at least {limit}"),
        Keyword::Maximum { limit } => format!("be at most {limit}"),
        Keyword::ExclusiveMinimum { limit } => format!("be greater than {limit}"),
        Keyword::ExclusiveMaximum { limit } => format!("be less than {limit}"),
        Keyword::MultipleOf { multiple_of } => format!("be a multiple of {multiple_of}"),
        Keyword::MinLength { limit } => format!("have at least {}", count(*limit, "character")),
        Keyword::MaxLength { limit } => format!("have at most {}", count(*limit, "character")),
        Keyword::MinItems { limit } => format!("have at least {}", count(*limit, "item")),
        Keyword::MaxItems { limit } => format!("have at most {}", count(*limit, "item")),
        Keyword::AdditionalItems { limit } => format!("have at most {}", count(*limit, "item")),
        Keyword::MinProperties { limit } => format!("have at least {}", count(*limit, "key")),
        Keyword::MaxProperties { limit } => format!("have at most {}", count(*limit, "key")),
        Keyword::Contains => "contain an item of the form that the schema describes".to_owned(),
        Keyword::MinContains { limit } => {
            format!("contain at least {}", count(*limit, "matching item"))
        }
        Keyword::MaxContains { limit } => {
            format!("contain at most {}", count(*limit, "matching item"))
        }
        Keyword::UniqueItems => "not hold the same item twice".to_owned(),
        Keyword::UnevaluatedItems { .. } => {
            "have no items beyond those that the schema describes".to_owned()
        }
        Keyword::Pattern { pattern }
        | Keyword::Custom {
            message: pattern, ..
        } => {
            format!("match the pattern {}", words::clip_to(pattern, 200))
        }

        Keyword::Format { format } => format!("be a valid {format}{}", format_example(format)),
        Keyword::ContentEncoding {
            content_encoding: form,
        }
        | Keyword::ContentMediaType {
            content_media_type: form,
        } => {
            format!("be valid {form}")
        }
        Keyword::Not { schema } => format!("not match {}", clip(&schema.to_string())),
        Keyword::OneOfMultipleValid { .. } => {
            "fit exactly one of its allowed forms, but fits several".to_owned()
        }
        Keyword::PropertyNames { error } => {
            return (
                "have only keys of the allowed form".to_owned(),
                format!(
                    "a key that is not: {}",
                    words::clip_to(&error.to_string(), 200)
                ),
            );
        }
        Keyword::FalseSchema => "be left out".to_owned(),
        other => format!("satisfy '{}'", other.keyword()),
    };
    let found = match (node.kind(), keyword) {
        (Kind::Array, _) => count(node.child_count(), "item"),
        (Kind::Object, _) => count(node.child_count(), "key"),
        (_, Keyword::MinLength { .. } | Keyword::MaxLength { .. }) => {
            count(node.to_plain().chars().count(), "character")
        }
        _ => format!("'{}'", node.preview()),
    };
    (demand, found)
}

fn format_example(format: &str) -> &'static str {
    match format {
        "date" => " (YYYY-MM-DD)",
        "date-time" => " (YYYY-MM-DDThh:mm:ss, then Z or an offset)",
        "time" => " (hh:mm:ss, then Z or an offset)",
        _ => "",
    }
}
