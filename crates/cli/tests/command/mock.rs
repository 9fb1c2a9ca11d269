//! A model server on loopback that answers as a test tells it to.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::IntoResponse;
use serde_json::{Value, json};

#[derive(Debug, Clone)]
pub(crate) struct Seen {
    pub path: String,
    pub headers: HeaderMap,
    pub body: Value,
    pub at: Instant,
    /// How many requests with this very body came before.
    pub earlier: usize,
}

impl Seen {
    pub(crate) fn prompt(&self) -> &str {
        self.body["messages"][0]["content"]
            .as_str()
            .unwrap_or_default()
    }

    pub(crate) fn is_repair(&self) -> bool {
        self.body["messages"]
            .as_array()
            .is_some_and(|messages| messages.len() > 2)
    }
}

pub(crate) struct Answer {
    pub status: u16,
    pub header: Option<(&'static str, String)>,
    pub body: Value,
    pub delay: Duration,
}

impl Answer {
    pub(crate) fn json(status: u16, body: Value) -> Self {
        Self {
            status,
            header: None,
            body,
            delay: Duration::ZERO,
        }
    }

    pub(crate) fn reply(text: &str) -> Self {
        Self::message(json!({"role": "assistant", "content": text}), "stop")
    }

    pub(crate) fn message(message: Value, finish: &str) -> Self {
        let usage = json!({"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15});
        Self::json(
            200,
            json!({"id": "c1", "object": "chat.completion", "created": 1, "model": "mock", "usage": usage,
                               "choices": [{"index": 0, "message": message, "finish_reason": finish}]}),
        )
    }

    pub(crate) fn error(status: u16, message: &str) -> Self {
        Self::json(status, json!({"error": {"message": message}}))
    }

    pub(crate) fn too_many(wait_ms: u64) -> Self {
        Self {
            header: Some(("retry-after", (wait_ms as f64 / 1000.0).to_string())),
            ..Self::error(429, "slow down")
        }
    }

    pub(crate) fn after(self, milliseconds: u64) -> Self {
        Self {
            delay: Duration::from_millis(milliseconds),
            ..self
        }
    }
}

pub(crate) struct Mock {
    pub url: String,
    seen: Arc<Mutex<Vec<Seen>>>,
    _stop_when_dropped: tokio::sync::oneshot::Sender<()>,
}

impl Mock {
    pub(crate) fn start(answer: impl Fn(&Seen) -> Answer + Send + Sync + 'static) -> Self {
        let seen = Arc::new(Mutex::new(Vec::<Seen>::new()));
        let answer = Arc::new(answer);
        let log = Arc::clone(&seen);
        let handle = move |uri: Uri, headers: HeaderMap, body: String| async move {
            let body: Value = serde_json::from_str(&body).unwrap_or_default();
            let Answer {
                status,
                header,
                body,
                delay,
            } = {
                let mut log = log.lock().unwrap();
                let earlier = log.iter().filter(|seen| seen.body == body).count();
                log.push(Seen {
                    path: uri.to_string(),
                    headers,
                    body,
                    at: Instant::now(),
                    earlier,
                });
                answer(log.last().unwrap())
            };
            tokio::time::sleep(delay).await;
            (
                StatusCode::from_u16(status).unwrap(),
                header.map(|header| [header]),
                body.to_string(),
            )
                .into_response()
        };
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let (url, (stop, stopped)) = (
            format!("http://{}", listener.local_addr().unwrap()),
            tokio::sync::oneshot::channel(),
        );
        let serve = async move {
            let server = axum::serve(
                tokio::net::TcpListener::from_std(listener).unwrap(),
                axum::Router::new().fallback(handle),
            );
            tokio::select! { _ = server => {}, _ = stopped => {} }
        };
        std::thread::spawn(move || {
            tokio::runtime::Builder::new_current_thread()
                .enable_all()
                .build()
                .unwrap()
                .block_on(serve)
        });
        Self {
            url,
            seen,
            _stop_when_dropped: stop,
        }
    }

    pub(crate) fn seen(&self) -> Vec<Seen> {
        self.seen.lock().unwrap().clone()
    }

    pub(crate) fn wait_for(&self, requests: usize) {
        let deadline = Instant::now() + Duration::from_secs(60);
        while self.seen.lock().unwrap().len() < requests {
            assert!(
                Instant::now() < deadline,
                "the mock saw fewer than {requests} requests"
            );
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}

/// Answers a prompt that is a number with that number. One in five is fenced until it is repaired; one in ten is wrong.
pub(crate) fn echo(seen: &Seen) -> Answer {
    let number: u64 = seen.prompt().parse().unwrap();
    let reply = json!({"answer": number + u64::from(number % 10 == 3)}).to_string();
    Answer::reply(&if number % 5 == 2 && !seen.is_repair() {
        format!("```json\n{reply}\n```")
    } else {
        reply
    })
}

impl crate::Sandbox {
    /// Writes `suite.yaml`, with so many cases for [`echo`].
    pub(crate) fn echo_suite(&self, mock: &Mock, cases: u64, more: &str) -> &Self {
        self.write_lines(
            "cases.jsonl",
            (0..cases).map(|number| json!({"id": number, "input": number.to_string(), "expected": {"answer": number}})),
        );
        let guard =
            "guard: {name: sum, version: 1, schema: {type: object, required: {answer: number}}}";
        self.write(
            "suite.yaml",
            format!(
                "cases: cases.jsonl\nmodel: openai:mock\nbase_url: {}\nmin_pass_rate: 0.5\n{guard}\n{more}",
                mock.url
            ),
        )
    }
}
