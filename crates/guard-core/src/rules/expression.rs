//! Expression rules: a Jinja expression that must hold for each match.

use json::{Invalid, JsonPath, Node, Within};
use minijinja::{Environment, Error, ErrorKind, context};

use super::{Findings, Rule, Subject};
use crate::fault::Fault;
use crate::jinja;
use crate::limits::RULE_FUEL;

pub(crate) const VARIABLES: [&str; 3] = ["this", "reply", "documents"];
/// Jinja does not tell how far an evaluation had come when it failed.
const STEPS_FOR_AN_ERROR: u64 = RULE_FUEL / 100;

pub(super) struct Expression {
    each: JsonPath,
    requirement: String,
    compiled: minijinja::Expression<'static, 'static>,
    /// Holds the message's template, if the rule has one.
    templates: Option<Environment<'static>>,
    pub reads_documents: bool,
}

impl Expression {
    pub(super) fn compile(
        requirement: &str,
        each: Option<&str>,
        message: Option<&str>,
    ) -> Result<Self, Invalid> {
        let compiled = jinja::compile_condition(requirement, &VARIABLES).within("require")?;
        let with_message = |message| {
            let mut templates = jinja::environment();
            let used = jinja::add_template(&mut templates, "message", message)?;
            match used.iter().find(|name| !VARIABLES.contains(&name.as_str())) {
                Some(name) => Err(Invalid::new(words::unknown("variable", name, VARIABLES))),
                None => Ok(templates),
            }
        };
        Ok(Self {
            each: JsonPath::parse(each.unwrap_or("$"))
                .map_err(Invalid::from)
                .within("each")?,
            requirement: requirement.trim().to_owned(),
            reads_documents: compiled.undeclared_variables(false).contains("documents"),
            compiled,
            templates: message.map(with_message).transpose().within("message")?,
        })
    }

    /// Returns how many steps to charge.
    fn judge(&self, subject: &Subject<'_>, this: Node<'_>, found: &mut Findings<'_>) -> u64 {
        let variables = context! {
            this => jinja::value(subject.reply, this),
            reply => jinja::value(subject.reply, subject.reply()),
            documents => jinja::documents(subject.documents),
        };
        match self
            .compiled
            .eval(&variables)
            .and_then(|evaluated| jinja::outcome(&evaluated))
        {
            Ok((true, steps)) => steps,
            Ok((false, steps)) => {
                let rendered = self.templates.as_ref().and_then(|templates| {
                    templates
                        .get_template("message")
                        .ok()?
                        .render(&variables)
                        .ok()
                });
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
                if error.kind() == ErrorKind::OutOfFuel {
                    RULE_FUEL
                } else {
                    STEPS_FOR_AN_ERROR
                }
            }
        }
    }

    fn give_up(&self, this: Node<'_>, error: &Error, found: &mut Findings<'_>) {
        let (cause, requirement) = (jinja::cause(error), self.requirement.clone());
        found.push(&found.root.locate(this), |_, rule| Fault::UnevaluatedRule {
            rule,
            cause,
            requirement,
        });
    }
}

impl Rule for Expression {
    fn check(&self, subject: &Subject<'_>, found: &mut Findings<'_>) {
        let mut steps_left = Some(RULE_FUEL);
        self.each.for_each(subject.reply(), |this| {
            steps_left = match steps_left {
                Some(0) => {
                    self.give_up(this, &ErrorKind::OutOfFuel.into(), found);
                    None
                }
                left => left.map(|left| left.saturating_sub(self.judge(subject, this, found))),
            }
        });
    }
}
