//! The kinds of rule that a guard file may name. A new kind is a file beside this one, and a row in the table.

use itertools::Itertools;
use json::{Invalid, Within};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::guard_rule::{Draft, GuardRule};
use super::rule::RuleOptions;
use crate::layer::OnFail;

/// Makes [`RuleDefinition`] from the table. serde's `flatten` could not refuse unknown keys.
macro_rules! rule_kinds {
    ($($(#[$doc:meta])* $key:ident: $type:ty => $compile:path,)*) => {
        /// A rule. It has exactly one of the keys that give a kind.
        #[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields)]
        pub(crate) struct RuleDefinition {
            /// The code of its violations.
            id: String,
            $(
                $(#[$doc])*
                #[serde(default, skip_serializing_if = "Option::is_none")]
                $key: Option<$type>,
            )*
            /// For `require`, a JSONPath to each `this`. The default is `$`.
            #[serde(default, skip_serializing_if = "Option::is_none")]
            each: Option<String>,
            /// The violation's message. For `require` it is a Jinja template.
            #[serde(default, skip_serializing_if = "Option::is_none")]
            message: Option<String>,
            /// Whether the rule blocks or warns.
            #[serde(default, skip_serializing_if = "crate::defaults::is_default")]
            on_fail: OnFail,
            /// If false, the model is not asked to mend what this rule blocks.
            #[serde(default = "crate::defaults::yes", skip_serializing_if = "Clone::clone")]
            repair: bool,
        }

        impl RuleDefinition {
            const KINDS: &[&str] = &[$(stringify!($key)),*];

            /// One rule for each kind that it names.
            fn compile_kinds(&self, citations: Option<&str>) -> Vec<Result<GuardRule, Invalid>> {
                let mut rules = Vec::new();
                $(if let Some(given) = &self.$key {
                    rules.push($compile(given, &self.draft(stringify!($key), citations)));
                })*
                rules
            }
        }
    };
}

rule_kinds! {
    /// A JSONPath to places that must not be empty.
    non_empty: String => super::non_empty::compile,
    /// What a citation's field must say, by where the citation lands.
    cited: super::cited::CitedDefinition => super::cited::compile,
    /// A Jinja expression over `this`, `reply` and `documents` that must hold.
    require: String => super::expression::compile,
}

impl RuleDefinition {
    fn draft<'d>(&'d self, key: &'static str, citations: Option<&'d str>) -> Draft<'d> {
        let options = RuleOptions {
            on_fail: self.on_fail,
            repair: self.repair,
            ..RuleOptions::new(&self.id, 0)
        };
        Draft {
            key,
            options,
            each: self.each.as_deref(),
            message: self.message.as_deref(),
            citations,
        }
    }

    fn compile(&self, citations: Option<&str>) -> Result<GuardRule, Invalid> {
        match self.compile_kinds(citations).into_iter().exactly_one() {
            Ok(rule) => rule,
            Err(_) => Err(Invalid::new(format!(
                "a rule needs exactly one of {}",
                words::listed(Self::KINDS)
            ))),
        }
    }
}

/// `citations` is the path to the reply's citations, if the guard has `evidence`.
pub(crate) fn compile_all(
    definitions: &[RuleDefinition],
    citations: Option<&str>,
) -> Result<Vec<GuardRule>, Invalid> {
    let mut rules = Vec::new();
    for (position, definition) in definitions.iter().enumerate() {
        let rule = if definitions[..position]
            .iter()
            .any(|earlier| earlier.id == definition.id)
        {
            Err(Invalid::at(
                "id",
                format!("an earlier rule has the id '{}' too", definition.id),
            ))
        } else {
            definition.compile(citations)
        };
        rules.push(rule.within(position).within("rules")?);
    }
    Ok(rules)
}
