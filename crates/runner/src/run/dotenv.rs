//! Reads `.env`. The file serves other programs too, so a line that is theirs must not stop ours.

use std::path::Path;

use guard_core::{LoadError, files};
use providers::Environment;

use crate::Error;

/// How the names start of the variables that choose a provider's key and address. To pass over one of those could send
/// a request to the wrong place.
const OUR_PREFIXES: [&str; 5] = ["OPENAI_", "ANTHROPIC_", "GOOGLE_", "GEMINI_", "REPLYGUARD_"];

/// The process's environment, and behind it the `.env` file of the folder where the command runs.
pub fn environment() -> Result<Environment, Error> {
    let path = Path::new(".env");
    if !path.is_file() {
        return Ok(Environment::default());
    }
    let text = files::read_text(path)?.replace("\r\n", "\n");
    let lines: Vec<_> = text.lines().collect();
    let mut readable = String::new();
    let mut position = 0;
    while position < lines.len() {
        if let Some((entry, line_count)) = entry_at(&lines[position..]) {
            readable.push_str(&entry);
            readable.push('\n');
            position += line_count;
            continue;
        }
        let name = lines[position].trim_start().trim_start_matches("export ").trim_start();
        if OUR_PREFIXES.iter().any(|prefix| name.starts_with(prefix)) {
            // The line is not quoted, since it may hold a key.
            return Err(LoadError::at(
                ".env",
                (position + 1, 1),
                "write NAME=value, and close any quote that the value opens",
            )
            .into());
        }
        position += 1;
    }
    Ok(Environment::with_fallback(dotenvy::from_read_iter(readable.as_bytes()).flatten()))
}

/// The entry that these lines start with, in a form that the parser takes, and how many lines it has.
fn entry_at(lines: &[&str]) -> Option<(String, usize)> {
    let (name, value) = lines[0].split_once('=').filter(|(name, _)| !name.trim_start().starts_with('#'))?;
    let value = value.trim();
    let (entry, line_count) = match value.chars().next() {
        Some(quote @ ('"' | '\'')) => {
            let is_closed = closes(&value[1..], quote);
            let last = if is_closed { 0 } else { 1 + lines[1..].iter().position(|line| closes(line, quote))? };
            (lines[..=last].join("\n").trim_end().to_owned(), last + 1)
        }
        // As in Docker Compose and python-dotenv, a bare value runs to the line's end or to a comment.
        _ => {
            let bare = value.split(" #").next().unwrap_or_default().split("\t#").next().unwrap_or_default();
            let bare = if bare.starts_with('#') { "" } else { bare.trim_end() };
            let escaped = bare.replace('\\', "\\\\").replace('"', "\\\"").replace("\\\\$", "\\$");
            (format!("{name}=\"{escaped}\""), 1)
        }
    };
    let is_readable = dotenvy::from_read_iter(entry.as_bytes()).all(|variable| variable.is_ok());
    is_readable.then_some((entry, line_count))
}

fn closes(text: &str, quote: char) -> bool {
    text.replace("\\\\", "").replace(&format!("\\{quote}"), "").contains(quote)
}
