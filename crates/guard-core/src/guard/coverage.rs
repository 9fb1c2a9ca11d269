//! Finds the checks of a guard that select nothing.
//!
//! Where the schema proves that a path can never select anything, the guard is refused. Elsewhere only replies can
//! tell, and [`Coverage`] keeps count.

use chat::ToolCall;
use json::{Invalid, Location, Value};

use crate::documents::Documents;
use crate::guard::Guard;
use crate::rules::GuardRule;
use crate::selection::{Origin, PathRole, Selection};

fn selections(guard: &Guard) -> Vec<Selection> {
    let mut all = Vec::new();
    let at = |key: &str| Location::default().join(key);
    if let Some(evidence) = &guard.definition.evidence {
        all.extend(Selection::new(
            at("evidence").join("each"),
            "evidence.each",
            &evidence.each,
        ));
        if let Some(quote) = &evidence.quote {
            all.extend(Selection::of_citations(
                at("evidence").join("quote"),
                &evidence.each,
                quote,
            ));
        }
    }
    add_rules(&mut all, &at("rules"), &guard.rules, &Origin::Reply);
    for (tool, rules) in guard.tools.rules_by_tool() {
        add_rules(
            &mut all,
            &at("tools").join(tool).join("rules"),
            rules,
            &Origin::Arguments(tool.to_owned()),
        );
    }
    if let Some(claims) = &guard.definition.claims {
        if let Some(each) = &claims.each {
            all.extend(Selection::new(
                at("claims").join("each"),
                "claims.each",
                each,
            ));
        }
        for (position, text) in claims.text.iter().enumerate() {
            let from_root = format!(
                "{}{}",
                claims.each.as_deref().unwrap_or("$"),
                text.trim_start_matches('$')
            );
            if let Some(selection) = Selection::new(
                at("claims").join("text").join(position),
                "claims.text",
                &from_root,
            ) {
                all.push(Selection {
                    role: PathRole::ChoosesText,
                    ..selection
                });
            }
        }
    }
    all
}

/// `list` is where the rules stand in the guard file, and `subject` what they judge.
fn add_rules(all: &mut Vec<Selection>, list: &Location, rules: &[GuardRule], subject: &Origin) {
    for (position, rule) in rules.iter().enumerate() {
        for mut selection in rule.selections.iter().cloned() {
            selection
                .location
                .0
                .splice(0..0, list.clone().join(position).0);
            if selection.origin == Origin::Reply {
                selection.origin = subject.clone();
            }
            all.push(selection);
        }
    }
}

/// Refuses a path that can select nothing in a value that fits the guard's schema for it.
pub(crate) fn refuse_unreachable(guard: &Guard) -> Result<(), Invalid> {
    for selection in selections(guard) {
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
    pub fn of(guard: &Guard) -> Self {
        let choosing = selections(guard)
            .into_iter()
            .filter(|selection| selection.role != PathRole::NamesField);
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
    pub fn see(&mut self, reply: Option<&str>, calls: &[ToolCall], documents: &Documents) {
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
                    let own = calls.iter().filter(|call| call.name == *tool);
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
