//! The entries of `checks`. A new kind is a file here, and a row in the table.

mod command;
mod contains;
mod listed;
mod pattern;
mod require;
mod subject;

use guard_core::Documents;
use json::{Invalid, Value, Within};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::check::Check;
use subject::Scope;

pub use command::{CommandRequest, CommandResponse};

/// What a check may read of its case.
#[derive(Debug, Clone, Copy)]
pub struct CaseFacts<'a> {
    /// The case's input.
    pub input: Option<&'a Value>,
    /// Its expected answer.
    pub expected: Option<&'a Value>,
    /// Its documents.
    pub documents: &'a Documents,
}

/// What becomes of a reply that fails a check.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Consequence {
    /// It fails. A guard's word for that, `block`, works too.
    #[serde(alias = "block")]
    Fail,
    /// It passes, and the check's failure is counted.
    Warn,
}

macro_rules! check_kinds {
    ($($(#[$doc:meta])* $kind:ident: $type:ty => $compile:path,)*) => {
        /// One check on a usable reply. It has exactly one of the keys that name a kind.
        #[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields)]
        pub struct CheckDefinition {
            /// What summaries and exports call it. The default is its kind, with a number if that comes again.
            #[serde(default, skip_serializing_if = "Option::is_none")]
            id: Option<String>,
            $($(#[$doc])* #[serde(default, skip_serializing_if = "Option::is_none")] $kind: Option<$type>,)*
            /// A JSONPath. The check must hold for each place that it selects, and there must be one.
            #[serde(default, skip_serializing_if = "Option::is_none")]
            at: Option<String>,
            /// What becomes of a reply that fails it. The default is `fail`.
            #[serde(default, skip_serializing_if = "Option::is_none")]
            on_fail: Option<Consequence>,
        }

        impl CheckDefinition {
            fn kind(&self) -> Result<&'static str, Invalid> {
                let kinds = [$((stringify!($kind), self.$kind.is_some()),)*];
                let mut given = kinds.iter().filter(|(_, is_given)| *is_given);
                match (given.next(), given.next()) {
                    (Some((kind, _)), None) => Ok(kind),
                    _ => Err(Invalid::new(format!("a check needs exactly one of {}", words::listed(kinds.map(|(kind, _)| kind))))),
                }
            }

            fn compile(&self, id: &str, scope: Scope, case: CaseFacts<'_>) -> Result<Check, Invalid> {
                $(if let Some(given) = &self.$kind {
                    return Ok(Check::new(id, $compile(given, scope, case).within(stringify!($kind))?));
                })*
                Err(Invalid::new("this check is of no kind"))
            }
        }
    };
}

check_kinds! {
    /// A text that must be there, or a list of them.
    contains: Value => contains::wanted,
    /// A text that must not be there, or a list of them.
    not_contains: Value => contains::forbidden,
    /// A regular expression that must match somewhere.
    regex: String => pattern::compile,
    /// The values that are allowed.
    one_of: Vec<Value> => listed::compile,
    /// A Jinja expression that must hold, over `reply`, `text`, `this`, `input`, `expected`, `documents`, `latency_ms` and `cost`.
    require: String => require::compile,
    /// A shell command that is given the case and the reply as JSON, and prints `{"passed": true}` or `false`.
    exec: String => command::compile,
}

impl CheckDefinition {
    /// `earlier`, and then `own`, each with an id that no other has.
    pub fn joined(earlier: &[Self], own: Vec<Self>) -> Result<Vec<Self>, Invalid> {
        let mut all = earlier.to_vec();
        let named: Vec<_> = own.iter().filter_map(|check| check.id.clone()).collect();
        for (position, mut check) in own.into_iter().enumerate() {
            let kind = check.kind().within(position)?;
            let is_used = |id: &str| all.iter().any(|other| other.id.as_deref() == Some(id));
            let refuse = |cause: &str| Err(Invalid::at("id", cause).within(position));
            match check.id.as_deref() {
                Some(Check::EXPECTED) => {
                    return refuse("that is the id of the comparison with the expected answer");
                }
                Some(id) if id.trim().is_empty() => return refuse("an id cannot be empty"),
                Some(id) if is_used(id) => {
                    return refuse(&format!(
                        "an earlier check has the id '{}' too",
                        words::clip(id)
                    ));
                }
                Some(_) => {}
                None => {
                    let numbered = (2..).map(|number| format!("{kind}_{number}"));
                    check.id = [kind.to_owned()]
                        .into_iter()
                        .chain(numbered)
                        .find(|id| !is_used(id) && !named.contains(id));
                }
            }
            all.push(check);
        }
        Ok(all)
    }

    /// Its id, once it has been [joined](Self::joined) to a case's checks.
    pub fn id(&self) -> &str {
        self.id.as_deref().or(self.kind().ok()).unwrap_or_default()
    }

    /// Whether a reply that fails it still passes.
    pub fn only_warns(&self) -> bool {
        self.on_fail == Some(Consequence::Warn)
    }

    /// The command that it runs, if it does.
    pub fn command(&self) -> Option<&str> {
        self.exec.as_deref()
    }

    /// The check, for the replies of one case.
    pub fn check(&self, case: CaseFacts<'_>) -> Result<Check, Invalid> {
        self.kind()?;
        let scope = Scope::of(self.at.as_deref()).within("at")?;
        let mut check = self.compile(self.id(), scope, case)?;
        check.only_warns = self.only_warns();
        Ok(check)
    }
}
