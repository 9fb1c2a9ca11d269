//! A verdict, pointing at the reply as a compiler would.

use std::io;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use guard_core::limits::LISTED_VIOLATIONS;
use guard_core::{GuardrailResult, GuardrailType, LayerStatus, Violation};
use itertools::Itertools;

use crate::screen::{BAD, FAINT, GOOD, Screen, harmless, span};

/// How many violations and warnings are shown.
const SHOWN: usize = 10;
/// How many bytes are shown on either side of where a mark starts.
const CONTEXT: usize = 120;

pub(crate) fn verdict(
    screen: &mut Screen,
    name: &str,
    reply: &str,
    verdict: &GuardrailResult,
) -> io::Result<()> {
    for (position, (violation, bytes)) in verdict.marks(reply).take(SHOWN).enumerate() {
        let level = if position < verdict.violations.len() {
            Level::ERROR
        } else {
            Level::WARNING
        };
        let renderer = if screen.has_colour() {
            Renderer::styled()
        } else {
            Renderer::plain()
        };
        screen.rendered(&point_at(&renderer, level, violation, name, reply, bytes))?;
        screen.text("")?;
    }
    let hidden = verdict.finding_count().saturating_sub(SHOWN);
    if hidden > 0 {
        screen.text(format!(
            "… and {hidden} more; --json lists up to {LISTED_VIOLATIONS}"
        ))?;
    }
    if verdict.passed && verdict.layers.claims == LayerStatus::Passed {
        screen.styled(FAINT, claims::BLIND_SPOTS)?;
    }
    let with_status = |wanted| {
        verdict
            .layers
            .iter()
            .filter(|(_, status)| *status == wanted)
            .map(|(layer, _)| layer)
            .join(", ")
    };
    let outcome = match verdict.layer {
        Some(layer) => span(BAD, format!("blocked by {layer}")),
        None if verdict.guardrail_type == GuardrailType::None => {
            return screen.text("passed, but nothing was checked: give --schema or --guard");
        }
        None => span(GOOD, "passed"),
    };
    let ran = if verdict.passed {
        "checked"
    } else {
        "got past"
    };
    let layers = [
        (ran, with_status(LayerStatus::Passed)),
        ("not run", with_status(LayerStatus::NotRun)),
    ];
    let layers = layers
        .iter()
        .filter(|(_, names)| !names.is_empty())
        .map(|(label, names)| format!("{label}: {names}; "))
        .join("");
    screen.line(&[
        outcome,
        span(FAINT, format!(" ({layers}guard {})", verdict.guard)),
    ])
}

/// Only a window of the mark's first line is rendered, so that the report stays short for any reply.
fn point_at(
    renderer: &Renderer,
    level: Level<'_>,
    violation: &Violation,
    name: &str,
    reply: &str,
    bytes: Range<usize>,
) -> String {
    let (line, column) = words::line_and_column(reply, bytes.start);
    let line_start = reply[..bytes.start]
        .rfind('\n')
        .map_or(0, |newline| newline + 1);
    let line_end = reply[bytes.start..]
        .find(['\r', '\n'])
        .map_or(reply.len(), |end| bytes.start + end);
    let from = reply
        .ceil_char_boundary(bytes.start.saturating_sub(CONTEXT / 3))
        .max(line_start);
    let to = reply
        .floor_char_boundary(bytes.start + CONTEXT)
        .min(line_end);
    let clean = |range: Range<usize>| harmless(&reply[range].replace('\t', " ")).into_owned();
    let before = format!(
        "{}{}",
        if from > line_start { "…" } else { "" },
        clean(from..bytes.start)
    );
    let marked = clean(bytes.start..bytes.end.min(to));
    let source = format!(
        "{before}{marked}{}{}",
        clean(bytes.end.min(to)..to),
        if to < line_end { "…" } else { "" }
    );

    let message = harmless(&violation.message);
    let code = harmless(&violation.code);
    let origin = annotate_snippets::Origin::path(harmless(name))
        .line(line)
        .char_column(column);
    let snippet = Snippet::source(&source)
        .line_start(line)
        .annotation(AnnotationKind::Primary.span(before.len()..before.len() + marked.len()));
    let hint = violation
        .hint
        .as_deref()
        .map(|hint| Level::HELP.message(harmless(hint)));
    let report = renderer.render(&[level
        .primary_title(message)
        .id(code)
        .element(origin)
        .element(snippet)
        .elements(hint)]);
    // The snippet is only a window, so the true place stands above it, and its own empty heading is dropped.
    report
        .lines()
        .filter(|line| {
            !line.contains(":::")
                || line.contains('|')
                || line.contains(&*harmless(&violation.message))
        })
        .join("\n")
}
