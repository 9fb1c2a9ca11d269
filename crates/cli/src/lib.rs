//! The `replyguard` command: arguments in, text out. The work is done by the other crates.
//!
//! ```
//! assert_eq!(cli::main(["replyguard", "test", "insight@2"].map(Into::into)), 0);
//! ```

mod args;
mod commands;
mod report;
mod screen;

use std::ffi::OsString;
use std::io::{self, Write};

use clap::Parser;

use args::Arguments;
use screen::{BAD, Screen};

/// The exit statuses.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Exit {
    Passed = 0,
    Failed = 1,
    BadInput = 2,
    Incomplete = 3,
}

impl Exit {
    fn unless(passed: bool) -> Self {
        if passed { Self::Passed } else { Self::Failed }
    }
}

/// Runs the command, and returns its exit status. The first argument is the program's name.
pub fn main(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let arguments = match Arguments::try_parse_from(arguments) {
        Ok(arguments) => arguments,
        Err(usage) => {
            // There is nowhere left to report a failure to print.
            let _ = usage.print();
            return usage.exit_code() as u8;
        }
    };
    let mut screen = Screen::stdout();
    let _read_log = json::files::ReadLog::start();
    let outcome = commands::run(arguments, &mut screen);
    let flushed = screen.flush();
    match outcome.and_then(|exit| Ok(flushed.map(|()| exit)?)) {
        Ok(exit) => exit as u8,
        Err(error) => {
            Screen::tell(BAD, "error", &describe(&error));
            Exit::BadInput as u8
        }
    }
}

fn describe(error: &anyhow::Error) -> String {
    let io_error = match error.downcast_ref() {
        Some(reports::Error::Io(error)) => Some(error),
        _ => error.downcast_ref::<io::Error>(),
    };
    match io_error.map(io::Error::kind) {
        Some(io::ErrorKind::BrokenPipe) => {
            "the output was closed before everything was written".to_owned()
        }
        _ => format!("{error:#}"),
    }
}
