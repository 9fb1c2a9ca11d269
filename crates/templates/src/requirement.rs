//! Compiles a rule's expression. It is parsed, checked name by name, and written out again with each comparison as a
//! call of `functions::compare` and each sum as one of `arithmetic::calculate`, because minijinja has no way to change
//! its operators.

use std::cell::RefCell;
use std::sync::LazyLock;

use itertools::Itertools;
use json::{Invalid, quote};
use minijinja::machinery::ast::{BinOpKind, CallArg, CompareOpKind, Expr, UnaryOpKind};
use minijinja::{Environment, State};

use crate::arithmetic;
use crate::environment::{check_filter, check_method, check_test, environment};
use crate::error::{EvaluationError, cause};
use crate::functions::{self, COMPARE};
use crate::reads::KeyRead;
use crate::variables::Variables;

const STEPS_TAKEN: &str = "_steps_taken";

static ENVIRONMENT: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut environment = environment();
    functions::compare_strictly(&mut environment);
    environment.add_function(arithmetic::FUNCTION, arithmetic::calculate);
    environment.add_function(STEPS_TAKEN, |state: &State<'_, '_>| {
        state.fuel_levels().map_or(0, |(taken, _)| taken)
    });
    environment
});

struct Writer<'v> {
    variables: &'v [&'v str],
    reads: RefCell<Vec<KeyRead>>,
}

type Written = Result<String, Invalid>;

impl Writer<'_> {
    /// An outer part comes before those inside it.
    fn note(&self, read: KeyRead) {
        let mut reads = self.reads.borrow_mut();
        let covers = |known: &KeyRead| {
            let rest = known
                .steps
                .strip_prefix(&read.steps)
                .filter(|_| known.variable == read.variable);
            rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
        };
        if !reads.iter().any(covers) {
            reads.push(read);
        }
    }

    fn expression(&self, expression: &Expr<'_>) -> Written {
        if let Some(read) = KeyRead::of(expression) {
            self.note(read);
        }
        let write = |inner: &Expr<'_>| self.expression(inner);
        let optional = |inner: &Option<Expr<'_>>| inner.as_ref().map_or(Ok(String::new()), write);
        let each = |items: &[Expr<'_>]| {
            items
                .iter()
                .map(|item| Ok(write(item)? + ","))
                .collect::<Written>()
        };
        Ok(match expression {
            Expr::Var(variable) => self.variable(variable.id)?,
            Expr::Const(constant) => constant
                .value
                .as_str()
                .map_or_else(|| constant.value.to_string(), quote),
            Expr::GetAttr(read) => format!("({}).{}", write(&read.expr)?, read.name),
            Expr::GetItem(read) => {
                format!("({})[{}]", write(&read.expr)?, write(&read.subscript_expr)?)
            }
            Expr::Slice(slice) => format!(
                "({})[{}:{}:{}]",
                write(&slice.expr)?,
                optional(&slice.start)?,
                optional(&slice.stop)?,
                optional(&slice.step)?
            ),
            Expr::UnaryOp(unary) => format!(
                "({} {})",
                if matches!(unary.op, UnaryOpKind::Not) {
                    "not"
                } else if matches!(unary.op, UnaryOpKind::Neg) {
                    "-"
                } else {
                    "+"
                },
                write(&unary.expr)?
            ),
            Expr::BinOp(binary) => operation(
                &write(&binary.left)?,
                binary_operator(&binary.op),
                &write(&binary.right)?,
            ),
            Expr::Compare(chain) => {
                let operands =
                    std::iter::once(&chain.expr).chain(chain.ops.iter().map(|link| &link.expr));
                let operands: Vec<_> = operands.map(write).try_collect()?;
                let mut links = chain
                    .ops
                    .iter()
                    .zip(operands.windows(2))
                    .map(|(link, pair)| operation(&pair[0], chain_operator(&link.op), &pair[1]));
                format!("({})", links.join(" and "))
            }
            // Without `else`, a rule demands nothing where its condition is false.
            Expr::IfExpr(choice) => {
                let otherwise = choice
                    .false_expr
                    .as_ref()
                    .map_or(Ok("true".to_owned()), write)?;
                format!(
                    "({} if {} else {otherwise})",
                    write(&choice.true_expr)?,
                    write(&choice.test_expr)?
                )
            }
            Expr::Filter(filter) => {
                check_filter(&ENVIRONMENT, filter.name)?;
                check_named_argument(filter.name, &filter.args)?;
                format!(
                    "({} | {}({}))",
                    optional(&filter.expr)?,
                    filter.name,
                    self.arguments(&filter.args)?
                )
            }
            Expr::Test(test) => {
                check_test(&ENVIRONMENT, test.name)?;
                format!(
                    "({} is {}({}))",
                    write(&test.expr)?,
                    test.name,
                    self.arguments(&test.args)?
                )
            }
            Expr::Call(call) => match &call.expr {
                Expr::GetAttr(method) => {
                    check_method(&ENVIRONMENT, method.name)?;
                    format!(
                        "({}).{}({})",
                        write(&method.expr)?,
                        method.name,
                        self.arguments(&call.args)?
                    )
                }
                function => format!("{}({})", write(function)?, self.arguments(&call.args)?),
            },
            Expr::List(list) => format!("[{}]", each(&list.items)?),
            Expr::Tuple(tuple) => format!("({})", each(&tuple.items)?),
            Expr::Map(map) => {
                let members = map
                    .keys
                    .iter()
                    .zip(&map.values)
                    .map(|(key, value)| Ok(format!("{}: {}, ", write(key)?, write(value)?)));
                format!("{{{}}}", members.collect::<Written>()?)
            }
        })
    }

    fn variable(&self, name: &str) -> Written {
        if self.variables.contains(&name) || ENVIRONMENT.globals().any(|(global, _)| global == name)
        {
            Ok(name.to_owned())
        } else if name == "null" {
            Ok("none".to_owned())
        } else {
            Err(Invalid::new(words::unknown(
                "name",
                name,
                self.variables.iter().copied().chain(["near"]),
            )))
        }
    }

    fn arguments(&self, arguments: &[CallArg<'_>]) -> Written {
        let write = |argument: &CallArg<'_>| match argument {
            CallArg::Pos(value) => self.expression(value),
            CallArg::Kwarg(name, value) => Ok(format!("{name}={}", self.expression(value)?)),
            CallArg::PosSplat(value) => Ok(format!("*{}", self.expression(value)?)),
            CallArg::KwargSplat(value) => Ok(format!("**{}", self.expression(value)?)),
        };
        arguments
            .iter()
            .map(write)
            .process_results(|mut written| written.join(", "))
    }
}

/// Some filters take the name of a test, or of another filter, as a string.
fn check_named_argument(filter: &str, arguments: &[CallArg<'_>]) -> Result<(), Invalid> {
    let position = usize::from(matches!(filter, "selectattr" | "rejectattr"));
    let Some(CallArg::Pos(Expr::Const(name))) = arguments.get(position) else {
        return Ok(());
    };
    match (filter, name.value.as_str()) {
        ("select" | "reject" | "selectattr" | "rejectattr", Some(name)) => {
            check_test(&ENVIRONMENT, name)
        }
        ("map", Some(name)) => check_filter(&ENVIRONMENT, name),
        _ => Ok(()),
    }
}

fn operation(left: &str, operator: &str, right: &str) -> String {
    match operator {
        "==" | "!=" | "<" | "<=" | ">" | ">=" => {
            format!("{COMPARE}({left}, '{operator}', {right})")
        }
        "+" | "-" | "*" | "/" => format!("{}({left}, '{operator}', {right})", arithmetic::FUNCTION),
        "in" | "not in" => format!("(({left}) is {operator}({right}))"),
        _ => format!("({left} {operator} {right})"),
    }
}

fn binary_operator(operator: &BinOpKind) -> &'static str {
    match operator {
        BinOpKind::Eq => "==",
        BinOpKind::Ne => "!=",
        BinOpKind::Lt => "<",
        BinOpKind::Lte => "<=",
        BinOpKind::Gt => ">",
        BinOpKind::Gte => ">=",
        BinOpKind::ScAnd => "and",
        BinOpKind::ScOr => "or",
        BinOpKind::Add => "+",
        BinOpKind::Sub => "-",
        BinOpKind::Mul => "*",
        BinOpKind::Div => "/",
        BinOpKind::FloorDiv => "//",
        BinOpKind::Rem => "%",
        BinOpKind::Pow => "**",
        BinOpKind::Concat => "~",
        BinOpKind::In => "in",
    }
}

fn chain_operator(operator: &CompareOpKind) -> &'static str {
    match operator {
        CompareOpKind::Eq => "==",
        CompareOpKind::Ne => "!=",
        CompareOpKind::Lt => "<",
        CompareOpKind::Lte => "<=",
        CompareOpKind::Gt => ">",
        CompareOpKind::Gte => ">=",
        CompareOpKind::In => "in",
        CompareOpKind::NotIn => "not in",
    }
}

/// An expression that must hold, compiled.
#[derive(Debug)]
pub struct Requirement {
    compiled: minijinja::Expression<'static, 'static>,
    reads: Vec<KeyRead>,
}

impl Requirement {
    /// `variables` are the names that the expression may read.
    pub fn compile(source: &str, variables: &[&str]) -> Result<Self, Invalid> {
        if source.trim_start().starts_with("{{") {
            return Err(Invalid::new(
                "this is an expression, not a template: leave out the {{ and }}",
            ));
        }
        let invalid = |error: minijinja::Error| {
            let place = error
                .range()
                .and_then(|range| source.get(range.start..))
                .filter(|rest| !rest.is_empty());
            Invalid::new(format!(
                "{}{}",
                cause(&error),
                place
                    .map(|rest| format!(", at '{}'", words::clip(rest)))
                    .unwrap_or_default()
            ))
        };

        let writer = Writer {
            variables,
            reads: RefCell::default(),
        };
        let strict =
            writer.expression(&minijinja::machinery::parse_expr(source).map_err(invalid)?)?;
        let compiled = ENVIRONMENT
            .compile_expression_owned(format!("[{strict}, {STEPS_TAKEN}()]"))
            .map_err(|error| Invalid::new(cause(&error)))?;
        Ok(Self {
            compiled,
            reads: writer.reads.into_inner(),
        })
    }

    /// Whether it reads this variable.
    pub fn reads(&self, variable: &str) -> bool {
        self.compiled.undeclared_variables(false).contains(variable)
    }

    /// The places that it reads by name, without those that only lead to another: each as a variable, and the rest of a
    /// JSONPath such as `.lines[*].amount`.
    pub fn places_read(&self) -> impl Iterator<Item = (&str, &str)> {
        self.reads
            .iter()
            .map(|read| (read.variable.as_str(), read.steps.as_str()))
    }

    /// Whether it holds, and how many steps that took. A result that is undefined is an error, not false.
    pub fn evaluate(&self, variables: &Variables) -> Result<(bool, u64), EvaluationError> {
        let evaluate = || {
            let evaluated = self.compiled.eval(variables.context())?;
            let result = evaluated.get_item_by_index(0)?;
            if result.is_undefined() {
                return Err(minijinja::ErrorKind::UndefinedError.into());
            }
            Ok((
                result.is_true(),
                evaluated.get_item_by_index(1)?.try_into()?,
            ))
        };
        evaluate().map_err(|error| EvaluationError::new(&error))
    }
}
