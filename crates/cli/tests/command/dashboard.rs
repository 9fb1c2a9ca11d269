//! `view`, over plain HTTP. `cargo xtask browser` walks it in a real browser.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Stdio};

use crate::Sandbox;
use crate::exports::SCRIPT;
use crate::mock::{Answer, Mock, echo};

pub(crate) struct Dashboard {
    process: Child,
    address: String,
}

impl Dashboard {
    pub(crate) fn of(sandbox: &Sandbox) -> Self {
        let mut process = sandbox
            .command("view --port 0")
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let line = BufReader::new(process.stdout.take().unwrap())
            .lines()
            .next()
            .unwrap()
            .unwrap();
        Self {
            process,
            address: line
                .split(' ')
                .find_map(|word| word.strip_prefix("http://"))
                .unwrap()
                .to_owned(),
        }
    }

    /// The whole response, headers included.
    fn request(&self, method: &str, path: &str, host: &str) -> String {
        let mut stream = std::net::TcpStream::connect(&self.address).unwrap();
        let mut response = String::new();
        write!(
            stream,
            "{method} {path} HTTP/1.1\r\nHost: {host}\r\nConnection: close\r\n\r\n"
        )
        .unwrap();
        stream.read_to_string(&mut response).unwrap();
        response
    }

    #[track_caller]
    fn answers(&self, path: &str, status: u16) -> String {
        let response = self.request("GET", path, &self.address);
        assert!(
            response.starts_with(&format!("HTTP/1.1 {status}")),
            "{path}: {response}"
        );
        response
    }

    #[track_caller]
    pub(crate) fn page(&self, path: &str) -> String {
        self.answers(path, 200)
    }

    /// How many results the run page lists for a query.
    fn rows(&self, query: &str) -> usize {
        self.page(&format!("/runs/latest{query}"))
            .matches("<a class=\"row\"")
            .count()
    }
}

impl Drop for Dashboard {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

fn between<'t>(text: &'t str, start: &str, end: &str) -> &'t str {
    text.split_once(start).unwrap().1.split_once(end).unwrap().0
}

#[test]
fn filters_search_and_paging_are_in_the_address() {
    let sandbox = Sandbox::new();
    let mock = Mock::start(echo);
    sandbox
        .echo_suite(&mock, 60, "")
        .run("run suite.yaml")
        .exits(0);
    let dashboard = Dashboard::of(&sandbox);
    let rows = [
        ("", 50),
        ("?page=2", 10),
        ("?q=&show=failed", 6),
        ("?show=repaired", 12),
        ("?show=passed&page=2", 4),
        ("?q=%60%60%60JSON", 12),
        ("?q=%60%60%60&show=failed", 0),
        ("?case=7", 1),
    ];
    assert_eq!(rows.map(|(query, _)| (query, dashboard.rows(query))), rows);
    assert!(
        dashboard
            .page("/runs/latest?show=passed")
            .contains("?show=passed&amp;page=2")
    );
    assert!(
        dashboard
            .page("/runs/latest?q=zebra")
            .contains("No result matches")
    );
}

#[test]
fn every_bar_and_count_leads_to_as_many_results_as_it_shows() {
    let sandbox = Sandbox::with_examples();
    let dashboard = Dashboard::of(&sandbox);
    for suite in ["quickstart.yaml", "wrong-rule.yaml", "invoices/suite.yaml"] {
        sandbox.run(&format!("run cases/{suite}"));
        let page = dashboard.page("/runs/latest");
        let mut checked = 0;
        for link in page
            .split("<a class=")
            .skip(1)
            .filter_map(|rest| Some(rest.split_once("</a>")?.0))
        {
            let figure = match link.split_once("class=\"figure\">") {
                // These bars show passes, and lead to the failures or to all of their kind.
                _ if link.contains("fill good") => continue,
                Some((_, figure)) => figure.split('<').next(),
                None => link.rsplit(['>', '−']).next(),
            };
            let Some(count) = figure.and_then(|figure| figure.parse::<usize>().ok()) else {
                continue;
            };
            let query = between(link, "href=\"", "#").replace("&amp;", "&");
            assert_eq!(dashboard.rows(&query), count, "{suite} {query}");
            checked += 1;
        }
        assert!(checked > 8, "{suite}: {checked}");
    }
}

#[test]
fn a_case_shows_its_retries_its_raw_reply_and_its_repair_in_order() {
    let busy_once = Mock::start(|seen| {
        if seen.earlier == 0 {
            Answer::too_many(1)
        } else {
            echo(seen)
        }
    });
    let sandbox = Sandbox::new();
    sandbox
        .echo_suite(&busy_once, 3, "")
        .run("run suite.yaml")
        .exits(0);
    let page = Dashboard::of(&sandbox).page("/runs/latest/cases/2");
    let parts = [
        "Expected",
        "Prompt",
        "First reply",
        "HTTP 429",
        "```json",
        "code_fence",
        "Repair 1",
        "the repair changed",
    ];
    parts.iter().fold(&*page, |rest, part| {
        rest.split_once(part)
            .unwrap_or_else(|| panic!("{part}: {page}"))
            .1
    });
}

#[test]
fn a_revalidation_shows_its_harmful_repairs_and_compares_with_its_parent() {
    let sandbox = Sandbox::with_examples();
    let old = sandbox.run("run cases/wrong-rule.yaml --json").json()["run_id"]
        .as_str()
        .unwrap()
        .to_owned();
    sandbox.run("revalidate latest --guard insight@2").exits(0);
    let dashboard = Dashboard::of(&sandbox);
    assert_eq!(dashboard.rows("?show=harmful_repair"), 3);
    let case = dashboard.page("/runs/latest/cases/0?condition=prompt_only&repeat=1");
    assert!(
        between(&case, "<ins>", "</ins>").contains("data_note")
            && case.contains("<code>10275</code>"),
        "{case}"
    );
    assert!(between(&case, "rel=\"next\"", ">").contains("1?condition=prompt_only"));
    let comparison = dashboard.page(&format!("/compare?a={old}&b=latest"));
    assert!(
        comparison.contains("too few cases to tell") && comparison.contains("The guards differ")
    );
}

#[test]
fn a_script_tag_stays_text_on_every_page() {
    let sandbox = Sandbox::with_blocked_replies(&[SCRIPT]);
    let dashboard = Dashboard::of(&sandbox);
    let tag = "%22%3E%3Cscript%3Ealert(1)";
    for path in [
        "/runs/latest",
        "/runs/latest/cases/0",
        &format!("/runs/latest?q={tag}&case={tag}"),
        &format!("/compare?a={tag}&b=latest"),
    ] {
        let page = dashboard.page(path);
        assert!(
            page.contains("&lt;script&gt;alert(1)") && !page.contains("<script>"),
            "{path}: {page}"
        );
        assert!(page.contains("content-security-policy: default-src 'none'"));
    }
    assert!(
        !dashboard
            .answers(&format!("/runs/{tag}"), 404)
            .contains("<script>")
    );
    assert!(
        dashboard
            .page("/runs/latest/cases/1")
            .contains("&lt;b&gt;down")
    );
}

#[test]
fn it_answers_only_reads_that_are_addressed_to_loopback() {
    let sandbox = Sandbox::new();
    let dashboard = Dashboard::of(&sandbox);
    assert!(dashboard.address.starts_with("127.0.0.1:"));
    let requests = [
        ("GET", "localhost:1", "200"),
        ("GET", "foreign.example", "403"),
        ("GET", "localhost.foreign.example", "403"),
        ("GET", "127.0.0.1.foreign.example:80", "403"),
        ("POST", "localhost", "405"),
    ];
    for (method, host, status) in requests {
        assert_eq!(
            &dashboard.request(method, "/", host)[9..12],
            status,
            "{method} {host}"
        );
    }
}

#[test]
fn empty_and_error_pages_say_what_to_do() {
    let sandbox = Sandbox::new();
    let dashboard = Dashboard::of(&sandbox);
    let advice = between(&dashboard.page("/"), "<pre>", "</pre>").to_owned();
    assert!(!sandbox.path(".replyguard").exists());
    for command in advice.lines() {
        _ = sandbox
            .run(command.strip_prefix("replyguard ").unwrap())
            .exits(0);
    }
    assert!(dashboard.page("/").contains("suite.yaml</b>"));
    for (path, status, words) in [
        ("/runs/zzz", 404, "has no run"),
        ("/runs/latest/cases/999", 404, "has no result"),
        (
            "/runs/latest/cases/0?repeat=9",
            404,
            "Go to the list of runs",
        ),
        ("/runs/latest?page=0", 400, "cannot be read"),
        ("/nowhere", 404, "no such page"),
        ("/compare", 200, "Choose two sides"),
        ("/compare?a=latest&b=suite.json", 200, "has no run"),
        ("/?page=9", 200, "No runs on this page"),
    ] {
        assert!(dashboard.answers(path, status).contains(words), "{path}");
    }
    let port = dashboard.address.rsplit(':').next().unwrap();
    assert!(
        sandbox
            .run(&format!("view --port {port}"))
            .exits(2)
            .err
            .contains("--port")
    );
}

#[test]
fn a_run_in_progress_is_live_until_it_stops() {
    let sandbox = Sandbox::new();
    let mock = Mock::start(|seen| echo(seen).after(if seen.prompt() == "1" { 600_000 } else { 0 }));
    let dashboard = Dashboard::of(&sandbox);
    let mut run = sandbox
        .echo_suite(&mock, 2, "")
        .command("run suite.yaml -j 1")
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    mock.wait_for(2);
    let running = dashboard.page("/runs/latest");
    run.kill().and_then(|()| run.wait()).unwrap();
    assert!(
        running.contains("data-live") && running.contains("<b>0</b>"),
        "{running}"
    );
    let stopped = dashboard.page("/runs/latest");
    assert!(!stopped.contains("data-live") && stopped.contains("replyguard run --resume"));
}
