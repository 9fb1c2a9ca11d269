//! One guarded call from a program, and each way that it can end.

use guard_core::Guard;
use providers::{Message, Model, Replay, ReplayLine};
use runner::{Answer, Ask, AskError};

#[derive(Debug, serde::Deserialize, schemars::JsonSchema)]
struct Sum {
    answer: i64,
}

const GOOD: &str = r#"{"answer": 15}"#;
const QUOTED: &str = r#"{"answer": "15"}"#;

async fn ask(
    guard: &Guard,
    lines: impl IntoIterator<Item = ReplayLine>,
) -> Result<Answer<Sum>, AskError> {
    let mut replay = Replay::default();
    for (line, attempt) in lines.into_iter().zip(0..) {
        replay.add(ReplayLine { attempt, ..line }).unwrap();
    }
    Ask::new(&Model::replay("replay:test", replay), guard)
        .send(&[Message::user("10 + 5")])
        .await
}

fn says(reply: &str) -> ReplayLine {
    ReplayLine::new("", reply)
}

#[tokio::test]
async fn a_repaired_reply_comes_with_both_attempts() {
    let Answer {
        value, attempts, ..
    } = ask(&Guard::for_type::<Sum>().unwrap(), [QUOTED, GOOD].map(says))
        .await
        .unwrap();
    let [first, repair] = attempts.try_into().unwrap();
    assert_eq!(
        (value.answer, first.attempt.reply.as_deref()),
        (15, Some(QUOTED))
    );
    assert_eq!(
        Some(repair.attempt.messages[2].text().into_owned()),
        first.verdict().unwrap().repair_prompt()
    );
}

#[tokio::test]
async fn a_reply_that_stays_blocked_is_unusable() {
    let outcome = ask(
        &Guard::for_type::<Sum>().unwrap(),
        [QUOTED, QUOTED, GOOD].map(says),
    )
    .await;
    let Err(AskError::Unusable { reason, attempts }) = outcome else {
        panic!("{outcome:?}")
    };
    assert_eq!(
        (&*reason, attempts.len()),
        ("Key 'answer' must be integer, but got str", 2)
    );
}

#[tokio::test]
async fn a_failed_repair_call_keeps_the_blocked_attempt() {
    let failure = ReplayLine {
        reply: None,
        error: Some("no luck".to_owned()),
        ..says("")
    };
    let outcome = ask(&Guard::for_type::<Sum>().unwrap(), [says(QUOTED), failure]).await;
    let Err(AskError::Call { error, attempts }) = outcome else {
        panic!("{outcome:?}")
    };
    assert!(error.to_string().contains("no luck") && attempts[0].blocked().is_some());
}

#[tokio::test]
async fn missing_documents_are_found_before_any_call() {
    let outcome = ask(&Guard::load("insight@2").unwrap(), []).await;
    assert!(
        matches!(outcome, Err(AskError::Documents(_))),
        "{outcome:?}"
    );
}

#[tokio::test]
async fn neither_a_tool_call_nor_what_only_looks_whole_after_a_cut_is_an_answer() {
    let definition =
        json::Value::parse(r#"{"name": "g", "version": 1, "tools": {"ping": {}}}"#).unwrap();
    let tools = Guard::from_definition(&definition, &json::files::Folder::Nowhere).unwrap();
    let integer = Guard::for_type::<i64>().unwrap();
    let calls = |arguments| ReplayLine {
        tool_calls: vec![runner::ToolCall::new("ping", arguments)],
        ..says("")
    };
    let cut = |line| ReplayLine {
        finish_reason: Some("length".to_owned()),
        ..line
    };
    for (guard, line, why) in [
        (&tools, calls("{}"), "has given no answer"),
        (&tools, cut(calls("")), "not valid JSON"),
        (&integer, cut(says("12")), "not valid JSON"),
        (
            &tools,
            ReplayLine {
                reply: Some(None),
                ..says("")
            },
            "output is None",
        ),
    ] {
        let mut replay = Replay::default();
        replay.add(line).unwrap();
        let model = Model::replay("replay:test", replay);
        let asked = Ask {
            repairs: 0,
            ..Ask::new(&model, guard)
        }
        .send::<json::Value>(&[])
        .await;
        assert!(
            matches!(&asked, Err(AskError::Unusable { reason, .. }) if reason.contains(why)),
            "{asked:?}"
        );
    }
}
