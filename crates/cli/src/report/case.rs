//! One case's attempts, and what each repair changed.

use std::io;

use guard_core::Violation;
use json::Value;
use reports::wording::score_text;
use reports::{FieldChange, RepairDiff};
use runner::Step;
use store::{Failure, Record};
use words::clip_to;

use super::outcome_word;
use crate::screen::{BAD, FAINT, GOOD, NOTE, PLAIN, STRONG, Screen, span};

/// How many violations, differences or changes are listed, and how much of a text. `--json` has it all.
const LISTED: usize = 30;
const TEXT_CHARACTERS: usize = 8000;

pub(crate) fn case(
    screen: &mut Screen,
    id: &str,
    records: &[Record],
    diffs: &[Vec<RepairDiff>],
) -> io::Result<()> {
    screen.styled(STRONG, id)?;
    let Some(first) = records.first() else {
        return screen.text("It has no attempt yet.");
    };
    for (label, value) in [
        ("input", &first.case.input),
        ("expected", &first.case.expected),
    ] {
        for value in value.iter() {
            labelled(screen, "  ", label, &value.node().to_plain())?;
        }
    }
    for (record, diffs) in records.iter().zip(diffs) {
        let Record {
            place,
            outcome,
            history,
            ..
        } = record;
        let note = history
            .note()
            .map(|note| format!(" ({note})"))
            .unwrap_or_default();
        screen.text("")?;
        screen.line(&[
            span(STRONG, format!("{} #{}: ", place.condition, place.repeat)),
            outcome_word(outcome),
            span(NOTE, note),
        ])?;
        let mut repairs = history.repairs().zip(diffs).peekable();
        for step in &history.steps {
            attempt(screen, step, outcome.unchecked)?;
            if let Some(((before, after), diff)) =
                repairs.next_if(|((_, after), _)| std::ptr::eq(*after, step))
            {
                repair_diff(screen, diff)?;
                if before.is_usable() {
                    screen.styled(
                        NOTE,
                        if after.is_usable() {
                            "    This repair was needless."
                        } else {
                            "    This repair was harmful: the reply before it passes."
                        },
                    )?;
                }
            }
        }
    }
    Ok(())
}

pub(super) fn attempt_name(number: u32) -> String {
    if number == 0 {
        "first reply".to_owned()
    } else {
        format!("repair {number}")
    }
}

fn labelled(screen: &mut Screen, margin: &str, label: &str, text: &str) -> io::Result<()> {
    screen.styled(FAINT, format!("{margin}{label}"))?;
    screen.block(&format!("{margin}│ "), &clip_to(text, TEXT_CHARACTERS))
}

fn limited<T>(
    screen: &mut Screen,
    items: &[T],
    unlisted: usize,
    mut show: impl FnMut(&mut Screen, &T) -> io::Result<()>,
) -> io::Result<()> {
    for item in items.iter().take(LISTED) {
        show(screen, item)?;
    }
    let more = items.len().saturating_sub(LISTED) + unlisted;
    if more > 0 {
        screen.styled(FAINT, format!("    … and {more} more"))
    } else {
        Ok(())
    }
}

fn attempt(screen: &mut Screen, step: &Step, is_unchecked: bool) -> io::Result<()> {
    let attempt = &step.attempt;
    let facts = [
        attempt
            .triggered_by
            .as_ref()
            .map(|guard| format!("asked for by {guard}")),
        attempt
            .key_hidden
            .then(|| "a key in it was hidden".to_owned()),
        attempt.cached.then(|| "from the cache".to_owned()),
        attempt.usage.map(|usage| {
            format!(
                "{} tokens in, {} out",
                usage.input_tokens, usage.output_tokens
            )
        }),
        attempt
            .latency_ms
            .map(|milliseconds| format!("{milliseconds} ms")),
        Some(attempt.id.clone()),
    ];
    screen.line(&[
        span(STRONG, format!("  {}", attempt_name(attempt.number))),
        span(
            FAINT,
            format!(
                "  {}",
                facts.into_iter().flatten().collect::<Vec<_>>().join(", ")
            ),
        ),
    ])?;
    for retry in &attempt.transport_retries {
        let status = retry
            .status
            .map(|status| format!("HTTP {status}: "))
            .unwrap_or_default();
        screen.styled(
            FAINT,
            format!(
                "    transport retry after {} ms: {status}{}",
                retry.wait_ms,
                clip_to(&retry.error, 160)
            ),
        )?;
    }
    for (label, text) in [
        ("reasoning", &attempt.reasoning),
        ("standard error", &attempt.stderr),
        ("error", &attempt.error),
    ] {
        for text in text.iter() {
            labelled(screen, "    ", label, text)?;
        }
    }
    for reply in attempt.reply.iter() {
        screen.block("    │ ", &clip_to(reply, TEXT_CHARACTERS))?;
    }
    for call in attempt.tool_calls.iter() {
        labelled(
            screen,
            "    ",
            &format!("calls {}", call.name),
            &call.arguments,
        )?;
    }
    if is_unchecked {
        screen.styled(NOTE, "    unchecked")
    } else {
        findings(screen, step)
    }
}

fn findings(screen: &mut Screen, step: &Step) -> io::Result<()> {
    let finding = |style, label: &'static str| {
        move |screen: &mut Screen, found: &Violation| {
            screen.line(&[
                span(style, format!("    {label}[{}] ", found.code)),
                span(PLAIN, found.advice()),
            ])
        }
    };
    let differences = step.grade().map_or(&[][..], |grade| &grade.differences);
    match (step.blocked(), Failure::of(step)) {
        (Some(verdict), _) => limited(
            screen,
            &verdict.violations,
            verdict.more_violations,
            finding(BAD, "blocked"),
        )?,
        (_, None) => screen.styled(GOOD, "    passed")?,
        // Each check has a line of its own below.
        _ if step.is_usable()
            && step
                .grade()
                .is_none_or(|grade| grade.failure_reason().is_none()) => {}
        (_, Some(failure)) if differences.is_empty() => screen.line(&[
            span(BAD, format!("    {} ", failure.failure_type)),
            span(PLAIN, failure),
        ])?,
        _ => limited(screen, differences, 0, |screen, difference| {
            screen.line(&[
                span(BAD, "    value_error "),
                span(PLAIN, difference.against_expected()),
            ])
        })?,
    }
    checks(screen, step)?;
    for verdict in step.verdict().iter() {
        limited(
            screen,
            &verdict.warnings,
            verdict.more_warnings,
            finding(NOTE, "warning"),
        )?;
    }
    Ok(())
}

fn checks(screen: &mut Screen, step: &Step) -> io::Result<()> {
    if let Some(grade) = step.grade().filter(|grade| !grade.differences.is_empty()) {
        let form = if grade.forgiven_by.is_empty() {
            ""
        } else {
            "; wrong only in form"
        };
        if let Some(score) = grade.score {
            screen.styled(FAINT, format!("    score {}{form}", score_text(score)))?;
        }
    }
    for check in step.other_checks() {
        let (style, word, why) = match check
            .grade()
            .map(|grade| (grade.failure_reason(), &grade.remark))
        {
            None => (BAD, "not made", check.error()),
            Some((None, remark)) => (GOOD, "passed", remark.as_deref()),
            Some((reason, _)) if check.only_warns => (NOTE, "warns", reason),
            Some((reason, _)) => (BAD, "failed", reason),
        };
        screen.line(&[
            span(style, format!("    check[{}] {word} ", check.id)),
            span(PLAIN, why.unwrap_or_default()),
        ])?;
    }
    Ok(())
}

pub(super) fn repair_diff(screen: &mut Screen, diff: &RepairDiff) -> io::Result<()> {
    let side = |value: &Option<Value>| {
        value
            .as_ref()
            .map_or_else(|| "(absent)".to_owned(), Value::to_string)
    };
    match diff {
        RepairDiff::Fields(changes) if changes.is_empty() => {
            screen.styled(FAINT, "    the repair changed no field")
        }
        RepairDiff::Fields(changes) => limited(
            screen,
            changes,
            0,
            |screen,
             FieldChange {
                 difference,
                 named_by_violation,
             }| {
                let before = side(&difference.before);
                let after = side(&difference.after);
                let change = format!(
                    "{}: {} → {}",
                    clip_to(&difference.path.to_string(), 200),
                    excerpt(&before, &after, 200),
                    excerpt(&after, &before, 200)
                );
                screen.line(&[
                    span(FAINT, "    changed "),
                    span(PLAIN, change),
                    span(
                        NOTE,
                        if *named_by_violation {
                            ""
                        } else {
                            "  (no violation named this field)"
                        },
                    ),
                ])
            },
        ),
        RepairDiff::Text(lines) => {
            screen.styled(
                FAINT,
                if lines.is_empty() {
                    "    the repair changed nothing"
                } else {
                    "    changed, as text:"
                },
            )?;
            limited(screen, lines, 0, |screen, line| {
                let others = lines
                    .iter()
                    .take(LISTED)
                    .filter(|other| matches!((line.sign, other.sign), ('-', '+') | ('+', '-')));
                let likest = others
                    .map(|other| &*other.text)
                    .max_by_key(|other| shared_start(&line.text, other));
                screen.text(format!(
                    "    {} {}",
                    line.sign,
                    excerpt(&line.text, likest.unwrap_or_default(), 400)
                ))
            })
        }
    }
}

/// How many characters two texts share at their start.
fn shared_start(one: &str, other: &str) -> usize {
    one.chars()
        .zip(other.chars())
        .take_while(|(one, other)| one == other)
        .count()
}

/// About `width` characters of a text, with the place in them where it first differs from `other`.
fn excerpt(text: &str, other: &str, width: usize) -> String {
    let shared = shared_start(text, other);
    match text.char_indices().nth(shared.saturating_sub(width / 4)) {
        Some((start, _)) if shared > width * 3 / 4 => {
            format!("…{}", clip_to(&text[start..], width))
        }
        _ => clip_to(text, width).into_owned(),
    }
}
