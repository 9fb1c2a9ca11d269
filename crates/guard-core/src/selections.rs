//! The paths by which a guard's checks choose what to look at. A check whose path selects nothing is off.
//!
//! Where the schema proves that a path can never select anything, the guard is refused. Elsewhere only replies can
//! tell, and [`Coverage`] keeps count.

use json::{Invalid, JsonPath, Location, Node, Step, Value};
use templates::Requirement;

use crate::definition::{GuardDefinition, RuleDefinition};
use crate::rules::VARIABLES;
use crate::{Documents, Guard, ToolCall};

/// What a selection starts from.
#[derive(Debug, Clone, PartialEq, Eq)]
enum Origin {
    Reply,
    /// The arguments of this tool.
    Arguments(String),
    /// The document with this name, or any.
    Document(Option<String>),
}

#[derive(Debug)]
struct Selection {
    /// Where it stands in the guard file.
    location: Location,
    /// What a reader calls it.
    name: String,
    origin: Origin,
    path: JsonPath,
    role: Role,
}

/// What a path is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Role {
    /// It chooses what to check.
    Chooses,
    /// The same, but only what holds a string counts.
    ChoosesText,
    /// It names a citation's field. One that is absent blocks the reply, so only the schema need be asked.
    NamesField,
}

impl Selection {
    fn selects_in(&self, root: Node<'_>) -> bool {
        fn holds_text(node: Node<'_>) -> bool {
            node.as_str().is_some() || node.children().any(holds_text)
        }
        self.path
            .select(root)
            .into_iter()
            .any(|node| self.role != Role::ChoosesText || holds_text(node))
    }
}

#[derive(Default)]
struct Selections(Vec<Selection>);

impl Selections {
    fn of(guard: &GuardDefinition) -> Vec<Selection> {
        let mut all = Self::default();
        let at = |key: &str| Location::default().join(key);
        if let Some(evidence) = &guard.evidence {
            all.add(
                at("evidence").join("each"),
                "evidence.each",
                Origin::Reply,
                &evidence.each,
            );
            let quote = evidence
                .quote
                .iter()
                .map(|field| (at("evidence").join("quote"), field));
            let tables = guard
                .rules
                .iter()
                .enumerate()
                .filter_map(|(position, rule)| {
                    Some((
                        at("rules").join(position).join("cited").join("field"),
                        &rule.cited.as_ref()?.field,
                    ))
                });
            for (location, field) in quote.chain(tables) {
                let path = format!("{}{}", evidence.each, Step::from(field.as_str()));
                if let Some(added) = all.add(location, field, Origin::Reply, &path) {
                    added.role = Role::NamesField;
                }
            }
        }
        all.add_rules(&at("rules"), &guard.rules, &Origin::Reply);
        for (name, tool) in &guard.tools {
            all.add_rules(
                &at("tools").join(name.as_str()).join("rules"),
                &tool.rules,
                &Origin::Arguments(name.clone()),
            );
        }
        if let Some(claims) = &guard.claims {
            if let Some(each) = &claims.each {
                all.add(
                    at("claims").join("each"),
                    "claims.each",
                    Origin::Reply,
                    each,
                );
            }
            for (position, text) in claims.text.iter().enumerate() {
                let from_root = format!(
                    "{}{}",
                    claims.each.as_deref().unwrap_or("$"),
                    text.trim_start_matches('$')
                );
                if let Some(added) = all.add(
                    at("claims").join("text").join(position),
                    "claims.text",
                    Origin::Reply,
                    &from_root,
                ) {
                    added.role = Role::ChoosesText;
                }
            }
        }
        all.0
    }

    fn add_rules(&mut self, list: &Location, rules: &[RuleDefinition], origin: &Origin) {
        for (position, rule) in rules.iter().enumerate() {
            let at = |key: &str| list.clone().join(position).join(key);
            let name = format!("the rule '{}'", rule.id);
            for (key, path) in [("each", &rule.each), ("non_empty", &rule.non_empty)] {
                if let Some(path) = path {
                    self.add(at(key), &name, origin.clone(), path);
                }
            }
            // Under `is defined` or `.get`, a misspelt key is no error.
            let requirement = rule
                .require
                .as_ref()
                .and_then(|source| Requirement::compile(source, &VARIABLES).ok());
            for (variable, steps) in requirement.iter().flat_map(Requirement::places_read) {
                let start = match variable {
                    "this" => rule.each.as_deref().unwrap_or("$"),
                    "reply" => "$",
                    _ => continue,
                };
                self.add(
                    at("require"),
                    &name,
                    origin.clone(),
                    &format!("{start}{steps}"),
                );
            }
            for (position, row) in rule.cited.iter().flat_map(|cited| &cited.table).enumerate() {
                if let Some(path) = row.at.as_ref().or(row.under.as_ref()) {
                    let name = format!("row {} of {name}", position + 1);
                    self.add(
                        at("cited"),
                        &name,
                        Origin::Document(row.document.clone()),
                        path,
                    );
                }
            }
        }
    }

    fn add(
        &mut self,
        location: Location,
        name: &str,
        origin: Origin,
        path: &str,
    ) -> Option<&mut Selection> {
        let path = JsonPath::parse(path).ok()?;
        self.0.push(Selection {
            location,
            name: name.to_owned(),
            origin,
            path,
            role: Role::Chooses,
        });
        self.0.last_mut()
    }
}

/// Refuses a path that can select nothing in a value that fits the guard's schema for it.
pub(crate) fn refuse_unreachable(guard: &Guard) -> Result<(), Invalid> {
    for selection in Selections::of(&guard.definition) {
        let schema = match &selection.origin {
            Origin::Reply => guard.schema.as_deref(),
            Origin::Arguments(tool) => guard.tools.arguments_schema(tool),
            Origin::Document(_) => None,
        };
        let Some(schema) = schema else { continue };
        if let Some(reason) = selection
            .path
            .routes()
            .iter()
            .find_map(|route| schema.why_never(route))
        {
            let cause = format!(
                "'{}' can never match under the schema, so it would check nothing: {reason}",
                selection.path.as_str()
            );
            return Err(Invalid {
                location: selection.location,
                cause,
            });
        }
    }
    Ok(())
}

/// Finds the checks of a guard that select nothing in any of the replies that it is shown.
#[derive(Debug)]
pub struct Coverage {
    /// Those that have selected nothing yet, each with whether it has had a chance to.
    idle: Vec<(Selection, bool)>,
}

impl Coverage {
    /// Before any reply.
    pub fn of(guard: &GuardDefinition) -> Self {
        let choosing = Selections::of(guard)
            .into_iter()
            .filter(|selection| selection.role != Role::NamesField);
        Self {
            idle: choosing.map(|selection| (selection, false)).collect(),
        }
    }

    /// Leaves out the table rows that are about other documents than these.
    pub fn pass_over_absent(&mut self, documents: &Documents) {
        self.idle.retain(|(selection, _)| match &selection.origin {
            Origin::Document(Some(name)) => documents.get(name).is_some(),
            _ => true,
        });
    }

    /// Whether every check has selected something, so that more replies would tell nothing new.
    pub fn is_complete(&self) -> bool {
        self.idle.is_empty()
    }

    /// Takes one more message into account.
    pub fn see(&mut self, reply: Option<&str>, calls: &[ToolCall<'_>], documents: &Documents) {
        let reads_reply = self
            .idle
            .iter()
            .any(|(selection, _)| selection.origin == Origin::Reply);
        let reply = reply
            .filter(|_| reads_reply)
            .and_then(Guard::read_leniently);
        self.idle.retain_mut(|(selection, had_chance)| {
            let roots: Vec<Value> = match &selection.origin {
                Origin::Reply => reply.iter().cloned().collect(),
                Origin::Arguments(tool) => {
                    let own = calls.iter().filter(|call| call.name == tool);
                    own.filter_map(|call| Value::parse(call.arguments_json()).ok())
                        .collect()
                }
                Origin::Document(Some(name)) => documents.get(name).into_iter().cloned().collect(),
                Origin::Document(None) => documents
                    .iter()
                    .map(|(_, document)| document.clone())
                    .collect(),
            };
            let is_of_documents = matches!(selection.origin, Origin::Document(_));
            *had_chance |= if is_of_documents {
                !documents.is_empty()
            } else {
                !roots.is_empty()
            };
            !roots.iter().any(|root| selection.selects_in(root.node()))
        });
    }

    /// Each check that has had something to look at and selected nothing, as `the rule 'x' ($.path)`.
    pub fn idle_checks(&self) -> Vec<String> {
        let mut checks = Vec::new();
        for (selection, _) in self.idle.iter().filter(|(_, had_chance)| *had_chance) {
            let place = match &selection.origin {
                Origin::Document(Some(name)) => format!(", in the document '{name}'"),
                Origin::Document(None) => ", in the documents".to_owned(),
                Origin::Reply | Origin::Arguments(_) => String::new(),
            };
            checks.push(format!(
                "{} ({}{place})",
                selection.name,
                selection.path.as_str()
            ));
        }
        checks
    }
}
