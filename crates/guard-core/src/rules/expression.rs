//! Expression rules: a Jinja expression that must hold for each match.

use json::{Invalid, JsonPath, Node, Within};
use templates::{EvaluationError, MOST_STEPS, Requirement, Template, Variable, Variables};

use super::guard_rule::{Draft, GuardRule};
use super::rule::{Findings, Rule, Subject};
use crate::fault::Fault;

const VARIABLES: [&str; 3] = ["this", "reply", "documents"];
/// Jinja does not tell how far an evaluation had come when it failed.
const STEPS_FOR_AN_ERROR: u64 = MOST_STEPS / 100;

struct Expression {
    each: JsonPath,
    requirement: String,
    compiled: Requirement,
    message: Option<Template>,
}

pub(super) fn compile(requirement: &str, draft: &Draft<'_>) -> Result<GuardRule, Invalid> {
    let rule = Expression::compile(requirement, draft.each, draft.message)?;
    let mut selections = Vec::from_iter(draft.each.and_then(|each| draft.selection("each", each)));
    // Under `is defined` or `.get`, a misspelt key is no error.
    for (variable, steps) in rule.compiled.places_read() {
        let start = match variable {
            "this" => rule.each.as_str(),
            "reply" => "$",
            _ => continue,
        };
        selections.extend(draft.selection(draft.key, &format!("{start}{steps}")));
    }
    Ok(GuardRule {
        selections,
        reads_documents: rule.compiled.reads("documents"),
        ..GuardRule::new(draft.options.clone(), rule)
    })
}

impl Expression {
    fn compile(
        requirement: &str,
        each: Option<&str>,
        message: Option<&str>,
    ) -> Result<Self, Invalid> {
        let compiled = Requirement::compile(requirement, &VARIABLES).within("require")?;
        let with_message = |message| {
            let template = Template::compile(message)?;
            match template
                .variables()
                .iter()
                .find(|name| !VARIABLES.contains(&name.as_str()))
            {
                Some(name) => Err(Invalid::new(words::unknown("variable", name, VARIABLES))),
                None => Ok(template),
            }
        };
        Ok(Self {
            each: JsonPath::parse(each.unwrap_or("$"))
                .map_err(Invalid::from)
                .within("each")?,
            requirement: requirement.trim().to_owned(),
            compiled,
            message: message.map(with_message).transpose().within("message")?,
        })
    }

    /// Returns how many steps to charge.
    fn judge(&self, subject: &Subject<'_>, this: Node<'_>, found: &mut Findings<'_>) -> u64 {
        let variables = Variables::from_iter([
            ("this", Variable::json(&subject.reply.part(this))),
            ("reply", Variable::json(subject.reply)),
            ("documents", Variable::map(subject.documents.clone())),
        ]);
        match self.compiled.evaluate(&variables) {
            Ok((true, steps)) => steps,
            Ok((false, steps)) => {
                let rendered = self
                    .message
                    .as_ref()
                    .and_then(|message| message.render(&variables).ok());
                found.push(&found.root.locate(this), |key, rule| {
                    let place = if key == "$" {
                        String::new()
                    } else {
                        format!(" for {key}")
                    };
                    let hint = Some(format!("This must hold{place}: {}", self.requirement));
                    let message = rendered.map_or_else(
                        || format!("Rule '{rule}' does not hold{place}"),
                        |text| words::clip_to(&text, 500).into(),
                    );
                    Fault::BrokenRule {
                        rule,
                        message,
                        hint,
                    }
                });
                steps
            }
            Err(error) => {
                self.give_up(this, &error, found);
                if error.is_out_of_steps() {
                    MOST_STEPS
                } else {
                    STEPS_FOR_AN_ERROR
                }
            }
        }
    }

    fn give_up(&self, this: Node<'_>, error: &EvaluationError, found: &mut Findings<'_>) {
        let cause = error.to_string();
        let requirement = self.requirement.clone();
        found.push(&found.root.locate(this), |_, rule| Fault::UnevaluatedRule {
            rule,
            cause,
            requirement,
        });
    }
}

impl Rule for Expression {
    fn check(&self, subject: &Subject<'_>, found: &mut Findings<'_>) {
        let mut steps_left = MOST_STEPS;
        for this in self.each.select(subject.reply()) {
            if steps_left == 0 {
                return self.give_up(this, &EvaluationError::out_of_steps(), found);
            }
            steps_left = steps_left.saturating_sub(self.judge(subject, this, found));
        }
    }
}
