//! Runs a command of the user's: an agent, or a check.

use std::path::PathBuf;
use std::process::{ExitStatus, Stdio};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::environment::Environment;
use crate::http::RESPONSE_BYTES;
use crate::secrets::Secrets;

/// How much of a command's standard error is kept. The end is, since that is where a crash is told.
const STDERR_BYTES: usize = 64 << 10;
/// How long the pipes of a command that has exited are still read. A process that it detached may hold them for good.
const LAST_OUTPUT: Duration = Duration::from_millis(100);

/// A shell command that takes its task on standard input.
pub struct ShellCommand {
    line: String,
    folder: Option<PathBuf>,
    variables: Vec<(String, String)>,
    secrets: Secrets,
}

impl ShellCommand {
    /// It runs in `folder`, or else where we do.
    pub fn new(line: &str, folder: Option<PathBuf>, environment: &Environment) -> Self {
        Self {
            line: line.to_owned(),
            folder,
            variables: environment.additions(),
            secrets: environment.secrets(None),
        }
    }

    /// What it prints, if it ends well and in time; or else what went wrong. Keys are hidden in both.
    pub async fn printed(&self, task: &[u8], limit: Duration) -> Result<String, String> {
        let stderr = Mutex::default();
        let (status, output) = match tokio::time::timeout(limit, self.run(task, &stderr)).await {
            Ok(Ok(ended)) => ended,
            Ok(Err(error)) => return Err(format!("its command cannot be run: {error}")),
            Err(_) => {
                return Err(format!(
                    "its command did not end in {} s",
                    limit.as_secs_f64()
                ));
            }
        };
        if output.len() > RESPONSE_BYTES {
            return Err(format!(
                "its command printed more than the limit of {} MiB",
                RESPONSE_BYTES >> 20
            ));
        }
        if !status.success() {
            let last_words = last_words(&stderr, &self.secrets);
            return Err(format!(
                "its command ended with {status} ({})",
                words::clip_to(&last_words, 300)
            ));
        }
        let mut printed = String::from_utf8_lossy(&output).into_owned();
        self.secrets.hide(&mut printed);
        Ok(printed)
    }

    /// Its status, and its output up to one byte past the limit. `stderr` is filled as it writes, so that it is kept even if
    /// a time limit ends the call.
    pub(crate) async fn run(
        &self,
        task: &[u8],
        stderr: &Mutex<Vec<u8>>,
    ) -> std::io::Result<(ExitStatus, Vec<u8>)> {
        let mut child = self.command().spawn()?;
        let group = child.id().map(Group);
        let (Some(mut input), Some(output), Some(mut errors)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(std::io::ErrorKind::BrokenPipe.into());
        };
        // It may answer without reading its task.
        let send = async move { input.write_all(task).await.ok() };
        let mut answer = Vec::new();
        let receive = async {
            output
                .take(RESPONSE_BYTES as u64 + 1)
                .read_to_end(&mut answer)
                .await
        };
        let listen = async {
            let mut chunk = vec![0; 8192];
            while let Ok(length @ 1..) = errors.read(&mut chunk).await {
                let mut kept = stderr.lock().unwrap_or_else(PoisonError::into_inner);
                kept.extend_from_slice(&chunk[..length]);
                let excess = kept.len().saturating_sub(STDERR_BYTES);
                kept.drain(..excess);
            }
        };
        let pipes = async { tokio::join!(send, receive, listen).1 };
        let status = wait_for_exit(&mut child, group, pipes).await?;
        Ok((status, answer))
    }

    fn command(&self) -> tokio::process::Command {
        let (shell, flag) = if cfg!(windows) {
            ("cmd", "/C")
        } else {
            ("sh", "-c")
        };
        let mut command = tokio::process::Command::new(shell);
        command
            .arg(flag)
            .arg(&self.line)
            .envs(self.variables.iter().cloned())
            .kill_on_drop(true);
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        if let Some(folder) = &self.folder {
            command.current_dir(folder);
        }
        #[cfg(unix)]
        command.process_group(0);
        command
    }
}

/// The last line of a command's standard error.
pub(crate) fn last_words(stderr: &Mutex<Vec<u8>>, secrets: &Secrets) -> String {
    let mut kept = String::from_utf8_lossy(&stderr.lock().unwrap_or_else(PoisonError::into_inner))
        .into_owned();
    secrets.hide_in_excerpt(&mut kept);
    kept.lines()
        .rfind(|line| !line.trim().is_empty())
        .unwrap_or("nothing on standard error")
        .to_owned()
}

/// Serves the pipes until the command has exited and they are drained.
async fn wait_for_exit(
    child: &mut tokio::process::Child,
    group: Option<Group>,
    pipes: impl Future<Output = std::io::Result<usize>>,
) -> std::io::Result<ExitStatus> {
    let mut pipes = std::pin::pin!(pipes);
    let status = tokio::select! {
        read = &mut pipes => return read.and(child.wait().await),
        status = child.wait() => status,
    };
    // What it leaves running in its group would hold the pipes open, so that ends when it does.
    drop(group);
    if let Ok(read) = tokio::time::timeout(LAST_OUTPUT, pipes).await {
        read?;
    }
    status
}

/// The command's process group. Dropping it ends the command's children.
struct Group(u32);

impl Drop for Group {
    fn drop(&mut self) {
        #[cfg(unix)]
        if let Some(group) = i32::try_from(self.0)
            .ok()
            .and_then(rustix::process::Pid::from_raw)
        {
            // It fails when the group is empty already.
            let _ = rustix::process::kill_process_group(group, rustix::process::Signal::KILL);
        }
    }
}
