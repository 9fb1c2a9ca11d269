//! A comparison, which ends with its one sentence.

use std::io;

use reports::compare::{Comparison, table};
use words::{count, listed};

use crate::screen::{BAD, FAINT, NOTE, PLAIN, STRONG, Screen, span};

pub(crate) fn comparison(screen: &mut Screen, comparison: &Comparison) -> io::Result<()> {
    let heading = vec![
        span(PLAIN, ""),
        span(STRONG, format!("A: {}", comparison.a.name)),
        span(STRONG, format!("B: {}", comparison.b.name)),
        span(STRONG, "B minus A"),
    ];
    let row = |[label, rest @ ..]: [String; 4]| {
        [span(FAINT, label)]
            .into_iter()
            .chain(rest.map(|cell| span(PLAIN, cell)))
            .collect()
    };
    screen.table(
        "",
        &[heading]
            .into_iter()
            .chain(table(comparison).into_iter().map(row))
            .collect::<Vec<_>>(),
    )?;
    screen.text("")?;
    screen.text(format!(
        "Paired: {}. Ranges are 95% intervals.",
        count(comparison.cases, "case")
    ))?;
    for (what, ids) in [("Fixed", &comparison.fixed), ("Broken", &comparison.broken)] {
        screen.text(format!(
            "{what}: {}{}",
            ids.len(),
            if ids.is_empty() {
                String::new()
            } else {
                format!(" ({})", listed(ids))
            }
        ))?;
    }
    for note in comparison.notes.iter() {
        screen.line(&[span(NOTE, "Note: "), span(PLAIN, note)])?;
    }
    screen.text("")?;
    screen.styled(
        if comparison.regression { BAD } else { STRONG },
        &comparison.conclusion,
    )
}
