//! One POST, with a limit on the answer's size, and a key that goes to one host only.

use std::error::Error;
use std::time::{Duration, SystemTime};

use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::redirect::Policy;
use reqwest::{Client, Url};

use crate::error::{CallError, ConfigError, ErrorKind};

/// The largest answer of a provider or an agent, in bytes.
pub(crate) const RESPONSE_BYTES: usize = 64 << 20;
const CONNECT_LIMIT: Duration = Duration::from_secs(15);

/// An address to POST JSON to, with its pool of connections.
#[derive(Clone)]
pub(crate) struct Endpoint {
    client: Client,
    url: Url,
    headers: HeaderMap,
}

/// An HTTP answer, read whole.
#[derive(Debug, Clone)]
pub struct Response {
    /// Its status.
    pub status: u16,
    pub(crate) headers: HeaderMap,
    /// Its body.
    pub body: String,
}

impl Endpoint {
    /// An endpoint at `base` and then `path`. A key inside the address is refused, since addresses are stored.
    pub(crate) fn new(base: &str, path: &str) -> Result<Self, ConfigError> {
        let parsed = Url::parse(base)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"));
        let mut url = parsed.ok_or_else(|| {
            ConfigError("the address must be a URL that starts with http:// or https://".to_owned())
        })?;
        let is_key = |name: &str| {
            ["key", "token", "secret", "password"]
                .iter()
                .any(|word| name.to_lowercase().ends_with(word))
        };
        if url.password().is_some()
            || !url.username().is_empty()
            || url.query_pairs().any(|(name, _)| is_key(&name))
        {
            return Err(ConfigError(
                "the address holds a key or password; put that in a variable, and name it in `api_key_env`".to_owned(),
            ));
        }
        if !path.is_empty() {
            url.set_path(&format!("{}/{path}", url.path().trim_end_matches('/')));
        }
        let client = client_for(&url).map_err(|error| {
            ConfigError(format!("cannot set up the HTTP client: {}", chain(&error)))
        })?;
        Ok(Self {
            client,
            url,
            headers: HeaderMap::from_iter([(
                CONTENT_TYPE,
                HeaderValue::from_static("application/json"),
            )]),
        })
    }

    /// Adds a header to every request.
    pub(crate) fn with_header(
        mut self,
        name: &'static str,
        value: &str,
    ) -> Result<Self, ConfigError> {
        let mut value = HeaderValue::from_str(value).map_err(|_| {
            ConfigError(format!(
                "the value for the {name} header holds a character that cannot be sent"
            ))
        })?;
        value.set_sensitive(true);
        self.headers.insert(HeaderName::from_static(name), value);
        Ok(self)
    }

    /// The full address.
    pub(crate) fn url(&self) -> &str {
        self.url.as_str()
    }

    pub(crate) fn host(&self) -> &str {
        self.url.host_str().unwrap_or_default()
    }

    /// Sends a body once, with these headers beside the endpoint's own. Any status is an answer.
    pub(crate) async fn post(
        &self,
        body: Vec<u8>,
        headers: HeaderMap,
    ) -> Result<Response, CallError> {
        let failed = |error: reqwest::Error| {
            let kind = if error.is_connect() {
                ErrorKind::Unreachable
            } else {
                ErrorKind::Server
            };
            CallError::new(
                kind,
                format!(
                    "{}: {}",
                    self.url.origin().ascii_serialization(),
                    chain(&error.without_url())
                ),
            )
        };
        let mut request = reqwest::Request::new(reqwest::Method::POST, self.url.clone());
        *request.headers_mut() = self.headers.clone();
        request.headers_mut().extend(headers);
        *request.body_mut() = Some(body.into());
        let mut response = self.client.execute(request).await.map_err(failed)?;
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(failed)? {
            if body.len() + chunk.len() > RESPONSE_BYTES {
                return Err(too_large());
            }
            body.extend_from_slice(&chunk);
        }
        let body = String::from_utf8(body)
            .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned());
        Ok(Response {
            status: response.status().as_u16(),
            headers: std::mem::take(response.headers_mut()),
            body,
        })
    }
}

pub(crate) fn too_large() -> CallError {
    CallError::new(
        ErrorKind::BadResponse,
        format!(
            "the answer is larger than the limit of {} MiB",
            RESPONSE_BYTES >> 20
        ),
    )
}

fn client_for(url: &Url) -> reqwest::Result<Client> {
    let origin = url.origin();
    let same_origin = Policy::custom(move |next| {
        if next.url().origin() == origin && next.previous().len() < 5 {
            next.follow()
        } else {
            next.stop()
        }
    });
    let mut builder = Client::builder()
        .redirect(same_origin)
        .connect_timeout(CONNECT_LIMIT)
        .retry(reqwest::retry::never());
    if url.scheme() == "http" {
        // Reading the system's certificates takes longer than a small run.
        builder = builder.tls_certs_only([]);
    }
    if matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]")) {
        builder = builder.no_proxy();
    }
    builder
        .user_agent(concat!("replyguard/", env!("CARGO_PKG_VERSION")))
        .build()
}

/// An error's deepest cause, which is the one that says what happened.
fn chain(error: &(dyn Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| (*error).source())
        .last()
        .map(ToString::to_string)
        .unwrap_or_default()
}

impl Response {
    /// An answer that was recorded. A header that HTTP could not carry is left out.
    pub fn new(status: u16, headers: &[(&str, &str)], body: String) -> Self {
        let headers = headers
            .iter()
            .filter_map(|(name, value)| header(name, value.as_bytes()))
            .collect();
        Self {
            status,
            headers,
            body,
        }
    }

    /// Each header's name, in lower case, with its value.
    pub fn headers(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.headers
            .iter()
            .map(|(name, value)| (name.as_str(), value.as_bytes()))
    }

    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        Some(self.headers.get(name)?.to_str().ok()?.trim())
    }

    /// The wait that `retry-after-ms` or `Retry-After` asks for.
    pub(crate) fn retry_after(&self) -> Option<Duration> {
        let in_milliseconds = self
            .header("retry-after-ms")
            .and_then(|text| seconds(text.parse::<f64>().ok()? / 1000.0));
        let as_date = |text| {
            Some(
                httpdate::parse_http_date(text)
                    .ok()?
                    .duration_since(SystemTime::now())
                    .unwrap_or_default(),
            )
        };
        in_milliseconds.or_else(|| {
            self.header("retry-after")
                .and_then(|text| text.parse().ok().map_or_else(|| as_date(text), seconds))
        })
    }
}

pub(crate) fn seconds(count: f64) -> Option<Duration> {
    Duration::try_from_secs_f64(count).ok()
}

pub(crate) fn header(name: &str, value: &[u8]) -> Option<(HeaderName, HeaderValue)> {
    Some((name.parse().ok()?, HeaderValue::from_bytes(value).ok()?))
}
