//! A running `replyguard serve`, and just enough of an HTTP client to talk to it.

#![cfg(unix)]

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::{Done, Sandbox};

const PATIENCE: Duration = Duration::from_secs(60);

/// A folder with two guards: `sum.yaml` for replies, and `shop.yaml` for tool calls.
pub(crate) fn with_guards() -> Sandbox {
    let sandbox = Sandbox::with_examples();
    sandbox
        .write(
            "sum.yaml",
            "name: sum\nversion: 1\nschema: {type: object, required: {answer: number}}\nrules:
  - {id: not_negative, require: 'this.answer >= 0'}
  - {id: not_huge, require: 'this.answer < 1000', repair: false}\n",
        )
        .write(
            "refund.schema.json",
            r#"{"type": "object", "required": {"amount": "number"}}"#,
        )
        .write(
            "shop.yaml",
            "name: shop\nversion: 1\ntools:\n  refund:
    arguments: refund.schema.json
    rules: [{id: small_refund, require: 'this.amount <= 100'}]
    result: {type: object}
    max_calls: 1\n",
        );
    sandbox
}

pub(crate) fn tool_call(name: &str, arguments: &str) -> Value {
    json!({"id": "call_1", "type": "function", "function": {"name": name, "arguments": arguments}})
}

pub(crate) struct Served {
    child: Child,
    out: BufReader<ChildStdout>,
    address: String,
    pub recorded_runs: Vec<String>,
}

#[derive(Debug)]
pub(crate) struct Response {
    pub status: u16,
    head: String,
    pub body: String,
}

impl Response {
    pub(crate) fn read(mut connection: TcpStream) -> Self {
        let mut text = String::new();
        connection.read_to_string(&mut text).unwrap();
        let (head, body) = text
            .split_once("\r\n\r\n")
            .unwrap_or_else(|| panic!("not a response: {text:?}"));
        Self {
            status: head[9..12].parse().unwrap(),
            head: head.to_owned(),
            body: body.to_owned(),
        }
    }

    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.head
            .lines()
            .find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }

    /// The body, which must come with this status.
    #[track_caller]
    pub(crate) fn json(&self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.body);
        serde_json::from_str(&self.body).unwrap()
    }

    #[track_caller]
    pub(crate) fn refuses(&self, status: u16, words: &str) {
        let body = self.json(status);
        assert!(
            body["error"]["message"].as_str().unwrap().contains(words),
            "{body} does not say {words:?}"
        );
    }
}

impl Sandbox {
    pub(crate) fn serve_command(&self, arguments: &str) -> Command {
        self.command(format!("serve --json --port 0 {arguments}").trim_end())
    }

    pub(crate) fn serve(&self, arguments: &str) -> Served {
        Served::start(&mut self.serve_command(arguments))
    }
}

impl Served {
    pub(crate) fn start(command: &mut Command) -> Self {
        let mut child = command
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let mut out = BufReader::new(child.stdout.take().unwrap());
        let mut line = String::new();
        out.read_line(&mut line).unwrap();
        let Ok(started) = serde_json::from_str::<Value>(&line) else {
            panic!("the service did not start: {:?}", child.wait_with_output())
        };
        let address = started["url"].as_str().unwrap().replace("http://", "");
        assert!(address.starts_with("127.0.0.1:"), "{address}");
        Self {
            child,
            out,
            address,
            recorded_runs: serde_json::from_value(started["recorded_runs"].clone()).unwrap(),
        }
    }

    pub(crate) fn send_raw(&self, text: &str) -> TcpStream {
        let mut connection = TcpStream::connect(&self.address).unwrap();
        connection.set_read_timeout(Some(PATIENCE)).unwrap();
        connection.write_all(text.as_bytes()).unwrap();
        connection
    }

    /// Sends a request, such as `POST /v1/check`, and does not wait. `headers` replace the usual ones.
    pub(crate) fn send(&self, request: &str, headers: &[&str], body: &str) -> TcpStream {
        let usual = [
            "host: localhost".to_owned(),
            format!("content-length: {}", body.len()),
        ];
        let is_replaced = |line: &str| {
            headers
                .iter()
                .any(|own| own.split(':').next() == line.split(':').next())
        };
        let lines = usual
            .iter()
            .map(String::as_str)
            .filter(|line| !is_replaced(line))
            .chain(headers.iter().copied());
        let lines: String = lines.flat_map(|line| [line, "\r\n"]).collect();
        self.send_raw(&format!(
            "{request} HTTP/1.1\r\nconnection: close\r\n{lines}\r\n{body}"
        ))
    }

    pub(crate) fn request(&self, request: &str, headers: &[&str], body: &str) -> Response {
        Response::read(self.send(request, headers, body))
    }

    pub(crate) fn get(&self, path: &str) -> Response {
        self.request(&format!("GET {path}"), &[], "")
    }

    pub(crate) fn check(&self, body: &Value) -> Response {
        self.request("POST /v1/check", &[], &body.to_string())
    }

    /// Sends SIGTERM, and waits for the end.
    pub(crate) fn stop(mut self) -> Done {
        Done::of(Command::new("sh").args(["-c", &format!("kill -TERM {}", self.child.id())]))
            .exits(0);
        let deadline = Instant::now() + PATIENCE;
        while self.child.try_wait().unwrap().is_none() {
            assert!(Instant::now() < deadline, "the service did not stop");
            std::thread::sleep(Duration::from_millis(5));
        }
        Done {
            status: self.child.wait().unwrap().code().unwrap_or(-1),
            out: std::io::read_to_string(&mut self.out).unwrap(),
            err: std::io::read_to_string(self.child.stderr.take().unwrap()).unwrap(),
        }
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        // Both fail only if it has ended already.
        let _ = (self.child.kill(), self.child.wait());
    }
}
