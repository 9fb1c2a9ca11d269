//! Runs programs, and measures them.

use std::fs::File;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use wait4::Wait4;

use crate::program::Running;

/// A program's standard output. It must succeed.
pub(crate) fn output(command: &mut Command) -> Result<String> {
    let done = command
        .stderr(Stdio::inherit())
        .output()
        .with_context(|| format!("cannot run {command:?}"))?;
    ensure!(
        done.status.success(),
        "{command:?} ended with {}",
        done.status
    );
    Ok(String::from_utf8(done.stdout)?)
}

/// The one number that a program prints.
pub(super) fn figure(command: &mut Command) -> Result<f64> {
    Ok(output(command)?.trim().parse()?)
}

/// What one process took.
#[derive(Debug, Clone, Copy)]
pub(super) struct Usage {
    pub wall: f64,
    /// User and system time, in seconds.
    pub cpu: f64,
    pub peak_mb: f64,
}

/// Runs a program with its standard output in `printed`. Its exit status must be one of `statuses`.
pub(super) fn measure(command: &mut Command, printed: &Path, statuses: &[i32]) -> Result<Usage> {
    command.stdout(File::create(printed)?);
    let start = Instant::now();
    let used = command
        .spawn()
        .with_context(|| format!("cannot run {command:?}"))?
        .wait4()?;
    ensure!(
        used.status
            .code()
            .is_some_and(|code| statuses.contains(&code)),
        "{command:?} ended with {}",
        used.status
    );
    Ok(Usage {
        wall: start.elapsed().as_secs_f64(),
        cpu: (used.rusage.utime + used.rusage.stime).as_secs_f64(),
        peak_mb: used.rusage.maxrss as f64 / 1e6,
    })
}

/// The run with the median CPU time.
pub(super) fn median_of(runs: usize, mut once: impl FnMut() -> Result<Usage>) -> Result<Usage> {
    let mut all = (0..runs).map(|_| once()).collect::<Result<Vec<_>>>()?;
    all.sort_by(|one, other| one.cpu.total_cmp(&other.cpu));
    Ok(all[runs / 2])
}

/// A server on loopback that ends when this is dropped.
pub(crate) struct Server {
    _running: Running,
    pub port: u16,
}

impl Server {
    /// Adds `--port` with a free port to the command, and waits until it listens.
    pub(crate) fn start(command: &mut Command) -> Result<Self> {
        let port = std::net::TcpListener::bind("127.0.0.1:0")?
            .local_addr()?
            .port();
        let child = command
            .args(["--port", &port.to_string()])
            .stdout(Stdio::null())
            .spawn()?;
        let server = Self {
            _running: Running(child),
            port,
        };
        let listens = |_| {
            std::net::TcpStream::connect(("127.0.0.1", port))
                .inspect_err(|_| std::thread::sleep(Duration::from_millis(50)))
                .is_ok()
        };
        ensure!((0..200).any(listens), "{command:?} does not listen");
        Ok(server)
    }

    pub(crate) fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    /// The body of a page, which must be there.
    pub(super) fn get(&self, path: &str) -> Result<String> {
        use std::io::Write;
        let mut stream = std::net::TcpStream::connect(("127.0.0.1", self.port))?;
        write!(
            stream,
            "GET {path} HTTP/1.0\r\nHost: 127.0.0.1:{}\r\n\r\n",
            self.port
        )?;
        let answer = std::io::read_to_string(stream)?;
        let (head, body) = answer
            .split_once("\r\n\r\n")
            .context("the answer is not HTTP")?;
        ensure!(head.split(' ').nth(1) == Some("200"), "{path}: {head}");
        Ok(body.to_owned())
    }
}
