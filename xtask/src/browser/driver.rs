//! As much of WebDriver as the walk needs.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use base64::Engine;
use reqwest::Method;
use serde_json::{Value, json};

use crate::program::Running;

const PATIENCE: Duration = Duration::from_secs(30);

/// Starts a server, and reads its output until `address` finds where it listens.
pub(super) fn start_server(
    command: &mut Command,
    address: fn(&str) -> Option<String>,
) -> Result<(Running, String)> {
    let name = command.get_program().display().to_string();
    let mut server = Running(
        command
            .stdout(Stdio::piped())
            .spawn()
            .with_context(|| format!("cannot start {name}"))?,
    );
    let mut lines = BufReader::new(server.0.stdout.take().context("no output")?)
        .lines()
        .map_while(Result::ok);
    let url = lines
        .find_map(|line| address(&line))
        .with_context(|| format!("{name} ended before it listened"))?;
    std::thread::spawn(move || lines.for_each(drop));
    Ok((server, url))
}

/// One headless Chromium.
pub(super) struct Browser {
    runtime: tokio::runtime::Runtime,
    client: reqwest::Client,
    url: String,
    _driver: Running,
}

impl Browser {
    pub(super) fn start() -> Result<Self> {
        let address = |line: &str| {
            Some(format!(
                "http://127.0.0.1:{}",
                line.split_once("successfully on port ")?
                    .1
                    .trim_end_matches('.')
            ))
        };
        let (driver, url) = start_server(Command::new("chromedriver").arg("--port=0"), address)
            .context("this needs Chromium and chromedriver on the PATH")?;
        let mut browser = Self {
            runtime: tokio::runtime::Builder::new_current_thread()
                .enable_all()
                .build()?,
            client: reqwest::Client::builder()
                .no_proxy()
                .timeout(2 * PATIENCE)
                .build()?,
            url: format!("{url}/session"),
            _driver: driver,
        };
        // Chromium refuses to start its sandbox as root.
        let is_root = Command::new("id")
            .arg("-u")
            .output()
            .is_ok_and(|id| id.stdout == b"0\n");
        let mut flags = vec![
            "--headless=new",
            "--hide-scrollbars",
            "--disable-dev-shm-usage",
        ];
        if is_root {
            flags.push("--no-sandbox");
        }
        let wanted =
            json!({"goog:chromeOptions": {"args": flags}, "goog:loggingPrefs": {"browser": "ALL"}});
        let started = browser.post("", json!({"capabilities": {"alwaysMatch": wanted}}))?;
        browser.url = format!(
            "{}/{}",
            browser.url,
            started["sessionId"]
                .as_str()
                .context("no browser started")?
        );
        Ok(browser)
    }

    fn send(&self, method: Method, path: &str, body: Value) -> Result<Value> {
        let request = self
            .client
            .request(method, format!("{}{path}", self.url))
            .body(body.to_string());
        let answer = self
            .runtime
            .block_on(async { request.send().await?.bytes().await })?;
        let value = serde_json::from_slice::<Value>(&answer)?["value"].take();
        ensure!(
            value.get("error").is_none(),
            "{path} {body}: {}",
            value["message"]
        );
        Ok(value)
    }

    fn post(&self, path: &str, body: Value) -> Result<Value> {
        self.send(Method::POST, path, body)
    }

    fn devtools(&self, command: &str, parameters: Value) -> Result<Value> {
        self.post(
            "/goog/cdp/execute",
            json!({"cmd": command, "params": parameters}),
        )
    }

    pub(super) fn open(&self, url: &str) -> Result<()> {
        self.post("/url", json!({"url": url})).map(drop)
    }

    pub(super) fn evaluate(&self, expression: &str) -> Result<Value> {
        self.post(
            "/execute/sync",
            json!({"script": format!("return {expression}"), "args": []}),
        )
    }

    /// Waits for an element that matches the selector and shows the text.
    pub(super) fn find(&self, selector: &str, text: &str) -> Result<String> {
        let all = format!("[...document.querySelectorAll({})]", json!(selector));
        let search = format!(
            "{all}.find((one) => one.checkVisibility() && one.innerText.includes({}))",
            json!(text)
        );
        let deadline = Instant::now() + PATIENCE;
        while Instant::now() < deadline {
            if let Some(id) = self
                .evaluate(&search)?
                .as_object()
                .and_then(|found| found.values().next()?.as_str())
            {
                return Ok(id.to_owned());
            }
            std::thread::sleep(Duration::from_millis(50));
        }
        bail!(
            "{} shows no `{selector}` with '{text}'",
            self.evaluate("location.href")?
        )
    }

    pub(super) fn click(&self, selector: &str, text: &str) -> Result<()> {
        self.post(
            &format!("/element/{}/click", self.find(selector, text)?),
            json!({}),
        )
        .map(drop)
    }

    /// Presses each key in turn. A line break is Enter.
    pub(super) fn press(&self, keys: &str) -> Result<()> {
        let stroke =
            |key: char| ["keyDown", "keyUp"].map(|kind| json!({"type": kind, "value": key}));
        let actions: Vec<_> = keys
            .replace('\n', "\u{e007}")
            .chars()
            .flat_map(stroke)
            .collect();
        self.post(
            "/actions",
            json!({"actions": [{"type": "key", "id": "keyboard", "actions": actions}]}),
        )
        .map(drop)
    }

    /// Sets the window's size, and `light` or `dark`.
    pub(super) fn window(&self, width: u32, height: u32, scheme: &str) -> Result<()> {
        let size =
            json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false});
        self.devtools("Emulation.setDeviceMetricsOverride", size)?;
        let media = json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]});
        self.devtools("Emulation.setEmulatedMedia", media).map(drop)
    }

    pub(super) fn screenshot(&self, file: &Path) -> Result<()> {
        let shot = self.devtools("Page.captureScreenshot", json!({}))?;
        let png = base64::engine::general_purpose::STANDARD
            .decode(shot["data"].as_str().context("no screenshot")?)?;
        Ok(std::fs::write(file, png)?)
    }

    /// The errors and warnings on the console since the last call.
    pub(super) fn console(&self) -> Result<Vec<String>> {
        let log = self.post("/se/log", json!({"type": "browser"}))?;
        let entries = log.as_array().context("no console log")?.iter();
        let faults =
            entries.filter(|entry| entry["level"] == "SEVERE" || entry["level"] == "WARNING");
        Ok(faults.map(|entry| entry["message"].to_string()).collect())
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // Killing chromedriver alone would leave Chromium running.
        let _ = self.send(Method::DELETE, "", json!({}));
    }
}
