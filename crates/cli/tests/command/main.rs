//! The command, run as a user runs it. Every reply and every server here is the tests' own.

mod case_files;
mod check;
mod checks;
mod compare;
mod dashboard;
mod docs;
mod exports;
mod false_passes;
mod gates;
mod grading;
mod leaks;
mod migration;
mod mock;
mod models;
mod proxy;
mod revalidate;
mod review;
mod run;
mod same_verdict;
mod served;
mod service;
mod sharing;
mod store;
mod survival;
mod workbooks;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;

fn workspace() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .parent()
        .and_then(Path::parent)
        .unwrap()
}

/// An empty folder to run the command in.
struct Sandbox(tempfile::TempDir);

struct Done {
    status: i32,
    out: String,
    err: String,
}

impl Done {
    fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        Self {
            status: output.status.code().unwrap_or(-1),
            out: String::from_utf8(output.stdout).unwrap(),
            err: String::from_utf8(output.stderr).unwrap(),
        }
    }

    #[track_caller]
    fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, status, "{}\n{}", self.out, self.err);
        self
    }

    #[track_caller]
    fn json(&self) -> Value {
        serde_json::from_str(&self.out)
            .unwrap_or_else(|error| panic!("{error}: {}\n{}", self.out, self.err))
    }

    fn lines(&self) -> Vec<Value> {
        self.out
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }
}

fn copy_folder(from: &Path, to: &Path) {
    std::fs::create_dir_all(to).unwrap();
    for entry in from.read_dir().unwrap().map(Result::unwrap) {
        let target = to.join(entry.file_name());
        if entry.path().is_dir() {
            copy_folder(&entry.path(), &target)
        } else {
            _ = std::fs::copy(entry.path(), target).unwrap()
        }
    }
}

impl Sandbox {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// With the project's `cases` and `fixtures`.
    fn with_examples() -> Self {
        let sandbox = Self::new();
        for name in ["cases", "fixtures"].iter() {
            copy_folder(&workspace().join(name), &sandbox.path(name));
        }
        sandbox
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        std::fs::write(self.path(name), content).unwrap();
        self
    }

    fn write_lines(&self, name: &str, lines: impl IntoIterator<Item = Value>) -> &Self {
        self.write(
            name,
            lines
                .into_iter()
                .map(|line| format!("{line}\n"))
                .collect::<String>(),
        )
    }

    fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(&std::fs::read(self.path(name)).unwrap()).into_owned()
    }

    /// A program that finds `replyguard` on its path, and none of the user's keys.
    fn program(&self, program: &str) -> Command {
        let built = Path::new(env!("CARGO_BIN_EXE_replyguard"))
            .parent()
            .unwrap()
            .to_owned();
        let path = std::env::join_paths(
            [built]
                .into_iter()
                .chain(std::env::split_paths(&std::env::var_os("PATH").unwrap())),
        )
        .unwrap();
        let mut command = Command::new(program);
        command
            .current_dir(self.0.path())
            .env_clear()
            .env("PATH", path)
            .envs(std::env::var_os("HOME").map(|home| ("HOME", home)))
            .stdin(Stdio::null());
        command
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_replyguard"));
        command.args(arguments.split(' '));
        command
    }

    fn run(&self, arguments: &str) -> Done {
        Done::of(&mut self.command(arguments))
    }

    fn shell(&self, script: &str) -> Done {
        Done::of(self.program("sh").args(["-c", script]))
    }

    fn results(&self, run: &str) -> Vec<Value> {
        self.run(&format!("export {run} --format jsonl"))
            .exits(0)
            .lines()
    }
}

/// One field of each value.
fn column(values: &[Value], pointer: &str) -> Value {
    values
        .iter()
        .map(|value| value.pointer(pointer).cloned().unwrap_or_default())
        .collect()
}
