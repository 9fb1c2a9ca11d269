//! Calls: retries, limits, keys and agents.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde_json::json;

use crate::mock::{Answer, Mock, echo};
use crate::{Done, Sandbox, column};

const KEY: &str = "sk-test-0123456789abcdef";

#[test]
fn scattered_429s_lose_no_case_and_no_retry_comes_early() {
    let random = Mutex::new(fastrand::Rng::with_seed(5));
    let sandbox = Sandbox::new();
    let mock = Mock::start(move |seen| {
        if random.lock().unwrap().u8(..5) == 0 {
            Answer::too_many(200)
        } else {
            echo(seen)
        }
    });
    let figures = &sandbox
        .echo_suite(&mock, 200, "")
        .run("run suite.yaml --json -j 16")
        .exits(0)
        .json()["conditions"][0];
    let seen = mock.seen();
    assert_eq!(
        (
            &figures["after_repair"]["passed"],
            &figures["repair_spend"]["calls"]
        ),
        (&json!(180), &json!(40))
    );
    assert!(seen.len() > 270 && figures["spend"]["transport_retries"] == seen.len() - 240);
    for (position, retry) in seen.iter().enumerate().filter(|(_, seen)| seen.earlier > 0) {
        let refused = seen[..position]
            .iter()
            .rfind(|earlier| earlier.body == retry.body)
            .unwrap();
        assert!(retry.at - refused.at >= Duration::from_millis(200));
        assert!(!retry.body.to_string().contains("slow down"));
    }
}

#[test]
fn a_sustained_limit_slows_the_run_and_every_case_completes() {
    let window = Mutex::new((Instant::now(), 0));
    let ten_each_200_ms = move |seen: &crate::mock::Seen| {
        let mut window = window.lock().unwrap();
        *window = if window.0.elapsed() > Duration::from_millis(200) {
            (Instant::now(), 1)
        } else {
            (window.0, window.1 + 1)
        };
        if window.1 > 10 {
            Answer::too_many(200)
        } else {
            echo(seen)
        }
    };
    let sandbox = Sandbox::new();
    let mock = Mock::start(ten_each_200_ms);
    sandbox
        .echo_suite(&mock, 150, "repairs: 0")
        .run("run suite.yaml")
        .exits(0);
    assert!(mock.seen().len() < 300, "{} requests", mock.seen().len());
}

#[test]
fn a_limit_that_never_lifts_stops_the_run() {
    let sandbox = Sandbox::new();
    let mock = Mock::start(|_| Answer::too_many(10));
    let done = sandbox
        .echo_suite(&mock, 500, "transport_retries: 3")
        .run("run suite.yaml")
        .exits(3);
    assert!(
        done.err.contains("keeps refusing") && mock.seen().len() < 100,
        "{} requests: {}",
        mock.seen().len(),
        done.err
    );
}

#[test]
fn rpm_is_one_ceiling_for_all_conditions_of_a_model() {
    let sandbox = Sandbox::new();
    let mock = Mock::start(echo);
    let start = Instant::now();
    sandbox
        .echo_suite(&mock, 2, "conditions: {a: {}, b: {}, c: {}}")
        .run("run suite.yaml --rpm 600")
        .exits(0);
    assert!(mock.seen()[5].at - start >= Duration::from_millis(500));
}

#[test]
fn a_bad_key_stops_the_run_at_once_is_never_shown_and_can_be_resumed() {
    let accepts = Arc::new(AtomicBool::new(false));
    let accepting = Arc::clone(&accepts);
    let mock = Mock::start(move |seen| {
        if accepting.load(Ordering::SeqCst) {
            echo(seen)
        } else {
            Answer::error(401, &format!("bad key {KEY}"))
        }
    });
    let sandbox = Sandbox::new();
    sandbox
        .echo_suite(&mock, 100, "api_key_env: MY_KEY")
        .write(".env", format!("\u{feff}MY_KEY={KEY}\r\n"));
    let stopped = sandbox.run("run suite.yaml -j 2").exits(3);
    assert!(
        stopped.err.contains("Put a valid one in MY_KEY") && mock.seen().len() <= 2,
        "{}",
        stopped.err
    );
    assert_eq!(
        mock.seen()[0].headers["authorization"],
        format!("Bearer {KEY}")
    );

    accepts.store(true, Ordering::SeqCst);
    sandbox.run("run --resume latest").exits(0);
    let first = &sandbox.results("latest")[0];
    assert_eq!(
        column(first["attempts"].as_array().unwrap(), "/error"),
        json!(["HTTP 401: bad key [key hidden]", null])
    );
    assert_eq!(
        (&first["passed"], &first["error"], &first["retry_count"]),
        (&json!(true), &json!(null), &json!(0))
    );
    let everything = [
        stopped.out,
        stopped.err,
        sandbox.run("run suite.yaml --dry-run --json").out,
        sandbox.read(".replyguard/runs.db"),
    ];
    assert!(!everything.concat().contains(KEY));
}

#[test]
fn each_api_gets_its_key_and_a_suites_address_gets_none() {
    let mock = Mock::start(|seen| match &*seen.path {
        "/v1/messages" => Answer::json(
            200,
            json!({"content": [{"type": "text", "text": "x"}], "stop_reason": "end_turn"}),
        ),
        "/chat/completions" => Answer::reply("x"),
        _ => Answer::json(
            200,
            json!({"candidates": [{"content": {"parts": [{"text": "x"}]}, "finishReason": "STOP"}]}),
        ),
    });
    for (model, base, key, header) in [
        (
            "openai:m",
            "OPENAI_BASE_URL",
            "OPENAI_API_KEY",
            "authorization",
        ),
        (
            "gemini:m",
            "GOOGLE_GEMINI_BASE_URL",
            "GEMINI_API_KEY",
            "x-goog-api-key",
        ),
        (
            "anthropic:m",
            "ANTHROPIC_BASE_URL",
            "ANTHROPIC_API_KEY",
            "x-api-key",
        ),
    ] {
        let sandbox = Sandbox::new();
        let suite = format!("model: {model}\ncases: [{{id: a, input: q, expected: x}}]\n");
        assert!(
            sandbox
                .write("s.yaml", &suite)
                .run("run s.yaml")
                .exits(2)
                .err
                .contains(key)
        );
        Done::of(
            sandbox
                .command("run s.yaml")
                .env(base, &mock.url)
                .env(key, KEY),
        )
        .exits(0);
        assert!(
            mock.seen().pop().unwrap().headers[header]
                .to_str()
                .unwrap()
                .ends_with(KEY)
        );
        Done::of(
            sandbox
                .write("s.yaml", format!("{suite}base_url: {}", mock.url))
                .command("run s.yaml")
                .env(key, KEY),
        )
        .exits(0);
        assert!(!mock.seen().pop().unwrap().headers.contains_key(header));
    }
}

#[test]
fn a_redirect_to_another_origin_is_not_followed() {
    let elsewhere = Mock::start(echo);
    let target = format!("{}/chat/completions", elsewhere.url);
    let sandbox = Sandbox::new();
    let mock = Mock::start(move |_| Answer {
        header: Some(("location", target.clone())),
        ..Answer::json(307, json!(null))
    });
    Done::of(
        sandbox
            .echo_suite(&mock, 1, "api_key_env: MY_KEY")
            .command("run suite.yaml")
            .env("MY_KEY", KEY),
    )
    .exits(3);
    assert!(elsewhere.seen().is_empty());
}

#[test]
fn an_http_agent_is_retried_and_told_the_whole_repair_task() {
    let mock = Mock::start(|seen| match seen.body["input"].as_str() {
        _ if seen.earlier == 0 => Answer::json(
            200,
            json!({"error": "busy", "status": 429, "retry_after": 0.01}),
        ),
        None => Answer::json(200, json!({"reply": "oops"})),
        Some(task) => Answer::json(
            200,
            json!({"reply": "[1]", "trace": task, "usage": {"input_tokens": 3, "output_tokens": 1}}),
        ),
    });
    let sandbox = Sandbox::new();
    sandbox
        .write(
            "s.yaml",
            "- {id: a, input: {n: 1}, output_schema: {type: array}}",
        )
        .run(&format!("run s.yaml --model http:{}/agent", mock.url))
        .exits(0);
    assert_eq!(
        mock.seen()[0].body,
        json!({"case_id": "a", "input": {"n": 1}, "messages": [{"role": "user", "content": "{\"n\":1}"}], "schema": {"type": "array"}})
    );
    let repair = &sandbox.results("latest")[0]["attempts"][1];
    assert!(
        ["{\"n\":1}", "oops", "not valid JSON"]
            .iter()
            .all(|part| repair["trace"].as_str().unwrap().contains(part))
    );
    assert_eq!(repair["transport_retries"][0]["status"], 429);
}

#[cfg(unix)]
#[test]
fn an_exec_agents_faults_are_execution_errors_and_its_children_end_with_it() {
    let sandbox = Sandbox::new();
    let agent = r#"case $(cat) in
        *fine*) echo "my key is $MY_API_KEY" >&2; echo '{"reply": "x"}';;
        *prose*) echo x;;
        *crash*) echo Traceback >&2; exit 1;;
        *slow*) (sleep 3; touch survived) & sleep 60;;
    esac"#;
    sandbox.write("agent.sh", agent).write_lines(
        "c.jsonl",
        ["fine", "prose", "crash", "slow"]
            .map(|id| json!({"id": id, "input": "q", "expected": "x"})),
    );
    sandbox
        .write(".env", format!("MY_API_KEY={KEY}"))
        .shell("replyguard run c.jsonl --model 'exec:sh agent.sh' --timeout 2")
        .exits(3);
    let results = sandbox.results("latest");
    assert_eq!(
        column(&results, "/attempts/0/stderr"),
        json!(["my key is [key hidden]\n", null, "Traceback\n", null])
    );
    for (result, cause) in results[1..].iter().zip([
        r#"answers with {"reply""#,
        "exit status: 1 (Traceback)",
        "time limit of 2s",
    ]) {
        assert!(
            result["error"].as_str().unwrap().contains(cause)
                && result["failure_reason"] == "Agent execution error",
            "{result}"
        );
    }
    std::thread::sleep(Duration::from_millis(1500));
    assert!(!sandbox.path("survived").exists());
}

#[test]
fn rate_limits_do_not_use_up_the_retries_of_a_server_error() {
    let mock = Mock::start(|seen| match seen.earlier {
        0..3 => Answer::too_many(1),
        3 => Answer::error(500, "oops"),
        _ => echo(seen),
    });
    let sandbox = Sandbox::new();
    sandbox
        .echo_suite(&mock, 1, "")
        .run("run suite.yaml")
        .exits(0);
    let retries = &sandbox.results("latest")[0]["attempts"][0]["transport_retries"];
    assert_eq!(
        column(retries.as_array().unwrap(), "/status"),
        json!([429, 429, 429, 500])
    );
}

#[test]
fn a_retry_after_of_zero_still_waits() {
    let mock = Mock::start(|seen| {
        if seen.earlier == 0 {
            Answer::too_many(0)
        } else {
            echo(seen)
        }
    });
    Sandbox::new()
        .echo_suite(&mock, 1, "")
        .run("run suite.yaml")
        .exits(0);
    assert!(mock.seen()[1].at - mock.seen()[0].at >= Duration::from_millis(500));
}

#[test]
fn a_reply_is_kept_as_it_came_whatever_its_counts_or_the_environment_say() {
    let mock = Mock::start(|_| {
        Answer::json(
            200,
            json!({"choices": [{"message": {"content": "created_2024"}}], "usage": {"prompt_tokens": "9"}}),
        )
    });
    let sandbox = Sandbox::new();
    let suite = format!(
        "model: openai:m\nbase_url: {}\ncases: [{{id: a, input: q, expected: created_2024}}]",
        mock.url
    );
    sandbox
        .write("s.yaml", suite)
        .write(".env", "SORT_KEY=created_2024")
        .run("run s.yaml")
        .exits(0);
    assert_eq!(
        sandbox.results("latest")[0]["attempts"][0]["usage"],
        json!(null)
    );
}

#[test]
fn a_key_that_is_spelled_out_in_a_setting_is_refused_and_not_shown() {
    let sandbox = Sandbox::new();
    let mock = Mock::start(echo);
    sandbox.write(".env", format!("MY_KEY={KEY}"));
    for setting in [
        "api_key_env: gsk_0123456789abcdef".to_owned(),
        format!("extra_body: {{api_key: {KEY}}}"),
        format!("conditions: {{a: {{model: 'exec:echo {KEY}'}}}}"),
        format!("conditions: {{a: {{model: 'http:{}/{KEY}'}}}}", mock.url),
    ] {
        let refused = sandbox
            .echo_suite(&mock, 1, &setting)
            .run("run suite.yaml")
            .exits(2);
        assert!(
            refused.err.contains("`api_key_env`") && !refused.err.contains("0123456789"),
            "{}",
            refused.err
        );
    }
    assert!(mock.seen().is_empty() && !sandbox.path(".replyguard").exists());
}

#[test]
fn one_providers_key_is_not_sent_to_another() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "s.yaml",
        "api_key_env: OPENAI_API_KEY\ncases: [{id: a, input: q, expected: x}]",
    );
    let refused = sandbox
        .run("run s.yaml --model gemini:m --dry-run")
        .exits(2);
    assert!(
        refused
            .err
            .contains("gemini:m would be sent another provider's key, OPENAI_API_KEY"),
        "{}",
        refused.err
    );
}

#[cfg(unix)]
#[test]
fn no_part_of_a_key_stays_where_an_error_is_shortened_or_another_key_overlaps() {
    let sandbox = Sandbox::new();
    sandbox.write(".env", format!("A_KEY={}\nB_KEY={KEY}", &KEY[..9]));
    sandbox
        .write("agent.sh", r#"printf "%0280d$B_KEY" 0"#)
        .write("s.yaml", "- {id: a, input: q, expected: x}");
    sandbox
        .shell("replyguard run s.yaml --model 'exec:sh agent.sh'")
        .exits(3);
    let results = sandbox.results("latest");
    assert!(
        results[0]["error"]
            .as_str()
            .unwrap()
            .ends_with("000[key hidden]"),
        "{}",
        results[0]["error"]
    );
}
