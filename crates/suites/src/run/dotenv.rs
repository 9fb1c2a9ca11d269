//! Reads `.env` as python-dotenv and Docker Compose do. The file serves other programs too, so a line that is theirs
//! must not stop ours. (The `dotenvy` crate refuses a bare value with a space, and reads `${NAME:-default}` as nothing.)

use std::collections::HashMap;
use std::path::Path;
use std::sync::LazyLock;

use json::{LoadError, files};
use providers::Environment;
use regex::{Captures, Regex};

use crate::error::Error;

/// An assignment whose value is in single quotes, in double quotes or bare; or else any other line.
static ENTRY: LazyLock<Regex> = LazyLock::new(|| {
    let value = r##"(?:'(?<single>[^']*)'|"(?<double>(?:[^"\\]|\\(?s:.))*)")(?:[ \t]*#.*)?|#.*|(?<bare>[^'"\s].*?)?(?:[ \t]+#.*)?"##;
    let entry = format!(
        r"(?m)^[ \t]*(?:export[ \t]+)?(?<name>[\w.]+)?(?:[ \t]*(?<equals>=)[ \t]*(?:{value})[ \t]*|.*)$"
    );
    Regex::new(&entry).expect("the pattern is valid")
});
/// An escape, `${NAME}`, `${NAME:-default}` or `$NAME`.
static SPECIAL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"\\(?<escaped>.)|\$\{(?<braced>\w+)(?::?-(?<default>[^}]*))?\}|\$(?<plain>[A-Za-z_]\w*)",
    )
    .expect("the pattern is valid")
});

/// The process's environment, and behind it the `.env` file of the folder where the command runs.
pub fn environment() -> Result<Environment, Error> {
    let path = Path::new(".env");
    if !path.is_file() {
        return Ok(Environment::default());
    }
    let text = files::read_text(path)?
        .replace("\r\n", "\n")
        .replace('\r', "\n");
    let mut variables = HashMap::new();
    for entry in ENTRY.captures_iter(&text) {
        let Some(name) = entry.name("name") else {
            continue;
        };
        // To pass over one of these could send a request to the wrong place.
        let is_ours = providers::is_variable_of_an_api(name.as_str())
            || name.as_str().starts_with("REPLYGUARD_");
        // The line is not quoted in the message, since it may hold a key.
        let refuse =
            |cause: &str| LoadError::at(".env", words::line_and_column(&text, name.start()), cause);
        let matters = is_ours && std::env::var_os(name.as_str()).is_none();
        if entry.name("equals").is_none() {
            if matters {
                return Err(
                    refuse("write NAME=value, and close any quote that the value opens").into(),
                );
            }
            continue;
        }
        let (value, unset) = value_of(&entry, &variables);
        if let Some(unset) = unset.filter(|_| matters && name.as_str().ends_with("_URL")) {
            return Err(refuse(&format!(
                "this address is made from {unset}, which is not set"
            ))
            .into());
        }
        variables.insert(name.as_str().to_owned(), value);
    }
    Ok(Environment::with_fallback(variables))
}

/// An entry's value, and a variable that it needs and that is not set.
fn value_of(entry: &Captures<'_>, earlier: &HashMap<String, String>) -> (String, Option<String>) {
    if let Some(literal) = entry.name("single") {
        return (literal.as_str().to_owned(), None);
    }
    let is_quoted = entry.name("double").is_some();
    let written = entry
        .name("double")
        .or(entry.name("bare"))
        .map_or("", |value| value.as_str());
    let look_up = |name: &str| {
        std::env::var(name)
            .ok()
            .or_else(|| earlier.get(name).cloned())
            .filter(|value| !value.is_empty())
    };
    let mut unset = None;
    let value = SPECIAL.replace_all(written, |found: &Captures<'_>| {
        let part = |name| found.name(name).map(|part| part.as_str());
        if let Some(name) = part("braced") {
            return look_up(name)
                .or(part("default").map(str::to_owned))
                .unwrap_or_else(|| {
                    unset = Some(name.to_owned());
                    String::new()
                });
        }
        match part("escaped") {
            Some("n") if is_quoted => "\n".to_owned(),
            Some(escaped @ ("\"" | "\\")) if is_quoted => escaped.to_owned(),
            Some(escaped @ ("$" | " ")) => escaped.to_owned(),
            // A `$` that names no variable is a part of a password.
            _ => part("plain")
                .and_then(look_up)
                .unwrap_or_else(|| found[0].to_owned()),
        }
    });
    (value.into_owned(), unset)
}
