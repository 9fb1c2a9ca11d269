//! A comparison as Markdown, for a pull request.

use std::io::Write;

use words::{count, listed};

use super::Comparison;
use super::table::table;
use crate::error::Error;
use crate::markdown::{escaped, write_list, write_table};

/// `failures` say why the comparison fails its gate, if it does.
pub fn write_markdown(
    comparison: &Comparison,
    failures: &[String],
    out: &mut dyn Write,
) -> Result<(), Error> {
    writeln!(out, "### {}\n", escaped(&comparison.conclusion))?;
    if !failures.is_empty() {
        writeln!(out, "**Failed: {}.**\n", escaped(&failures.join("; ")))?;
    }
    let headings = [
        String::new(),
        format!("A: {}", comparison.a.name),
        format!("B: {}", comparison.b.name),
        "B minus A".to_owned(),
    ];
    write_table([headings].into_iter().chain(table(comparison)), out)?;
    let mut items = vec![format!(
        "Paired: {}. Ranges are 95% intervals.",
        count(comparison.cases, "case")
    )];
    for (what, ids) in [("Broken", &comparison.broken), ("Fixed", &comparison.fixed)] {
        if !ids.is_empty() {
            items.push(format!("{what}: {} ({})", ids.len(), listed(ids)));
        }
    }
    items.extend_from_slice(&comparison.notes);
    Ok(write_list(&items, out)?)
}
