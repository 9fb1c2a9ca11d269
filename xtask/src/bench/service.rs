//! `serve`: `/v1/check` under load, and the time that the proxy adds.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::guard::WITH_DOCUMENTS;
use super::process::Server;
use super::runner::mock;
use super::{Bench, INPUTS, table};

const CONNECTIONS: usize = 16;
const LOAD_TIME: Duration = Duration::from_secs(2);
const PROXY_CALLS: usize = 3000;

/// One connection, kept open. It does little, since it shares the cores with the server.
struct Client(BufReader<TcpStream>);

impl Client {
    fn connect(server: &Server) -> Result<Self> {
        let stream = TcpStream::connect(("127.0.0.1", server.port))?;
        stream.set_nodelay(true)?;
        Ok(Self(BufReader::new(stream)))
    }

    /// Sends a request, and reads the answer, which must be a 200.
    fn send(&mut self, request: &str) -> Result<()> {
        self.0.get_mut().write_all(request.as_bytes())?;
        let mut lines = self.0.by_ref().lines();
        let status = lines.next().context("the server hung up")??;
        ensure!(status.split(' ').nth(1) == Some("200"), "{status}");
        let headers: Vec<_> = lines
            .map_while(Result::ok)
            .take_while(|line| !line.is_empty())
            .collect();
        let length = headers
            .iter()
            .find_map(|line| line.strip_prefix("content-length: "));
        let length = length.context("the answer has no length")?.parse()?;
        std::io::copy(&mut self.0.by_ref().take(length), &mut std::io::sink())?;
        Ok(())
    }
}

fn post(path: &str, body: &str) -> String {
    let headers = "Host: 127.0.0.1\r\nContent-Type: application/json";
    format!(
        "POST {path} HTTP/1.1\r\n{headers}\r\nContent-Length: {}\r\n\r\n{body}",
        body.len()
    )
}

pub(super) fn run(bench: &Bench) -> Result<()> {
    table(
        &format!("`/v1/check`: {CONNECTIONS} connections, with the client on the same cores"),
        &["Replies", "Requests a second"],
    );
    for input in INPUTS {
        let folder = bench.replies(input)?;
        let server = Server::start(&mut bench.replyguard(
            &folder,
            &format!("serve --guard insight@2 {WITH_DOCUMENTS}"),
        ))?;
        let lines = std::fs::read_to_string(folder.join("replies.jsonl"))?;
        let requests: Vec<_> = lines.lines().map(|line| post("/v1/check", line)).collect();
        println!(
            "| {} | {:.0} |",
            input.name,
            requests_a_second(&server, &requests)?
        );
    }
    proxy(bench)
}

fn requests_a_second(server: &Server, requests: &[String]) -> Result<f64> {
    let start = Instant::now();
    let load = |first: usize| {
        let mut client = Client::connect(server)?;
        let mut due = requests
            .iter()
            .cycle()
            .skip(first)
            .take_while(|_| start.elapsed() < LOAD_TIME);
        due.try_fold(0, |done, request| client.send(request).map(|()| done + 1))
    };
    let done = std::thread::scope(|scope| {
        let clients: Vec<_> = (0..CONNECTIONS)
            .map(|number| scope.spawn(move || load(number * 100)))
            .collect();
        clients
            .into_iter()
            .map(|client| client.join().expect("a client does not panic"))
            .sum::<Result<u32>>()
    })?;
    Ok(f64::from(done) / start.elapsed().as_secs_f64())
}

fn proxy(bench: &Bench) -> Result<()> {
    let upstream = mock(&[])?;
    let proxy = Server::start(&mut bench.replyguard(
        &bench.work,
        &format!("serve --upstream {}/v1", upstream.url()),
    ))?;
    let schema = json!({"type": "object", "required": ["answer"], "properties": {"answer": {"type": "number"}}});
    let chat = json!({
        "model": "mock",
        "messages": [{"role": "user", "content": "case 1: what is 2 + 3?"}],
        "response_format": {"type": "json_schema", "json_schema": {"name": "sum", "schema": schema}},
    });
    let request = post("/v1/chat/completions", &chat.to_string());
    let median_ms = |server| {
        let mut client = Client::connect(server)?;
        let timed = |_| {
            let start = Instant::now();
            client.send(&request).map(|()| start.elapsed())
        };
        let mut times = (0..PROXY_CALLS).map(timed).collect::<Result<Vec<_>>>()?;
        times.sort();
        anyhow::Ok(times[PROXY_CALLS / 2].as_secs_f64() * 1e3)
    };
    // The first pass lets the mock's compiler warm up.
    let direct = median_ms(&upstream).and_then(|_| median_ms(&upstream))?;
    let guarded = median_ms(&proxy)?;
    println!(
        "\nThe proxy adds {:.2} ms at the median: {guarded:.2} ms through it, {direct:.2} ms direct.",
        guarded - direct
    );
    Ok(())
}
