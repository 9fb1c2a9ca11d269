//! Bounds the work of the schema engine, which has no limit of its own and cannot be cancelled.
//!
//! The engine reads a reply only through our tree, so each read is charged here. When the allowance is spent, the
//! engine is left by unwinding, with no panic message. A program that is built with `panic = "abort"` cannot unwind:
//! there the engine is only shown no more items, and its answer is thrown away.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use json::Node;

use crate::limits;

struct Budget {
    /// Negative once it is spent.
    steps: Cell<i64>,
    errors: Cell<u64>,
}

thread_local! {
    static BUDGET: Budget = const { Budget { steps: Cell::new(i64::MAX), errors: Cell::new(0) } };
}

/// The allowance ran out.
#[derive(Debug)]
pub(super) struct Spent;

/// Runs the engine on `value`, with an allowance that grows with the text that holds it.
#[inline]
pub(super) fn within<T>(value: Node<'_>, engine: impl FnOnce() -> T) -> Result<T, Spent> {
    let steps = limits::SCHEMA_WORK + limits::SCHEMA_WORK_PER_BYTE * value.least_bytes() as u64;
    BUDGET.with(|budget| {
        budget.steps.set(steps as i64);
        budget.errors.set(0);
    });
    let outcome = catch_unwind(AssertUnwindSafe(engine));
    let steps_left = BUDGET.with(|budget| budget.steps.replace(i64::MAX));
    match outcome {
        Err(panic) if !panic.is::<Spent>() => resume_unwind(panic),
        Ok(answer) if steps_left >= 0 => Ok(answer),
        _ => Err(Spent),
    }
}

#[inline]
pub(super) fn spend(steps: usize) {
    BUDGET.with(|budget| {
        budget.steps.set(budget.steps.get() - steps as i64);
        if budget.steps.get() < 0 {
            leave_engine();
        }
    });
}

/// Gives up on the reply, whatever is left.
#[cold]
pub(super) fn leave_engine() {
    BUDGET.with(|budget| {
        budget.steps.set(-1);
        budget
            .errors
            .set(budget.errors.get().max(limits::SCHEMA_ERRORS + 1));
    });
    if cfg!(panic = "unwind") {
        resume_unwind(Box::new(Spent));
    }
}

/// Counts one error that the engine makes. Each takes memory, so they have a limit of their own.
pub(super) fn count_error() {
    let errors = BUDGET.with(|budget| budget.errors.replace(budget.errors.get() + 1));
    // Unions go on making errors about one value when there are no more items to look at.
    if errors > 2 * limits::SCHEMA_ERRORS {
        leave_engine();
    }
}

/// Whether lists and objects now end early, so that the engine returns the errors that it has. Any error that it
/// makes from here on may be due to that.
#[inline]
pub(super) fn has_enough_errors() -> bool {
    BUDGET.with(|budget| budget.errors.get() > limits::SCHEMA_ERRORS)
}
