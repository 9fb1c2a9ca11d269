//! Finds the places that a rule's expression reads by name.

use json::PathStep;
use minijinja::machinery::ast::{CallArg, Expr};

/// The filters whose first argument names an attribute of each item.
const BY_ATTRIBUTE: [&str; 3] = ["selectattr", "rejectattr", "groupby"];

/// A place that an expression reads.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct KeyRead {
    pub variable: String,
    /// The rest of a JSONPath, such as `.lines[*].amount`.
    pub steps: String,
}

impl KeyRead {
    /// The place that this part of an expression names, if it ends in a key.
    pub(crate) fn of(expression: &Expr<'_>) -> Option<Self> {
        if let Expr::Filter(filter) = expression {
            let attribute = filter
                .args
                .iter()
                .enumerate()
                .find_map(|(position, argument)| match argument {
                    CallArg::Kwarg("attribute", name) => text(name),
                    CallArg::Pos(name) if position == 0 && BY_ATTRIBUTE.contains(&filter.name) => {
                        text(name)
                    }
                    _ => None,
                });
            let attribute = attribute.filter(|name| {
                !name.contains('.') && !name.starts_with(|first: char| first.is_ascii_digit())
            })?;
            return Some(
                Self::place(filter.expr.as_ref()?)?
                    .then("[*]")
                    .then(PathStep::from(attribute)),
            );
        }
        Self::place(expression)
            .filter(|read| !read.steps.is_empty() && !read.steps.ends_with("[*]"))
    }

    fn place(expression: &Expr<'_>) -> Option<Self> {
        match expression {
            Expr::Var(variable) => Some(Self {
                variable: variable.id.to_owned(),
                steps: String::new(),
            }),
            Expr::GetAttr(read) => Some(Self::place(&read.expr)?.then(PathStep::from(read.name))),
            Expr::GetItem(read) => match text(&read.subscript_expr) {
                Some(key) => Some(Self::place(&read.expr)?.then(PathStep::from(key))),
                None => Some(Self::place(&read.expr)?.then("[*]")),
            },
            Expr::Call(call) => match (&call.expr, call.args.first()) {
                (Expr::GetAttr(method), Some(CallArg::Pos(key))) if method.name == "get" => {
                    Some(Self::place(&method.expr)?.then(PathStep::from(text(key)?)))
                }
                _ => None,
            },
            _ => None,
        }
    }

    fn then(mut self, step: impl ToString) -> Self {
        self.steps += &step.to_string();
        self
    }
}

fn text<'e>(expression: &'e Expr<'_>) -> Option<&'e str> {
    if let Expr::Const(constant) = expression {
        constant.value.as_str()
    } else {
        None
    }
}
