//! The entries of `checks`.

use evaluators::{CaseFacts, CheckDefinition, CommandResponse, Evaluation, Submission};
use guard_core::Documents;
use json::Value;
use json::files::Source;

fn outcome(yaml: &str, reply: &str, response: Option<CommandResponse>) -> String {
    let definition: CheckDefinition = Source::parse("check.yaml", yaml.to_owned())
        .unwrap()
        .to()
        .unwrap();
    let input = Value::parse(r#"{"days": 30}"#).unwrap();
    let check = match definition.check(CaseFacts {
        input: Some(&input),
        expected: None,
        documents: &Documents::new(),
    }) {
        Ok(check) => check,
        Err(invalid) => return format!("refused: {invalid}"),
    };
    let value = Value::parse(reply).ok().filter(|_| check.reads_json());
    let response = response.map(|response| serde_json::to_string(&response).unwrap());
    let mut submission = Submission::new(Some(reply), value.as_ref());
    submission.response = response.as_deref();
    submission.latency_ms = Some(120);
    match check.evaluate(&submission) {
        Evaluation::Graded(grade) => format!(
            "{}, score {}",
            grade.failure_reason().unwrap_or("passes"),
            grade.score.unwrap()
        ),
        Evaluation::Asks(question) => format!("asks {question}"),
        Evaluation::Broken(cause) => format!("broken: {cause}"),
    }
}

#[test]
fn what_each_check_says_is_locked() {
    let object = r#"{"answer": "In 30 days, d\u00e9j\u00e0.", "tags": ["a", "b"], "n": 30}"#;
    let checks = [
        ("{contains: [30 days, déjà]}", object),
        ("{contains: 3, at: $.answer}", object),
        ("{contains: a, at: $.tags}", object),
        ("{contains: a, at: '$.tags[*]'}", object),
        ("{contains: ''}", object),
        ("{not_contains: déjà}", object),
        ("{not_contains: é}", "```json\n[\"\\u00e9\"]\n```"),
        ("{not_contains: 4111}", "Your card is 4111111111111111"),
        ("{not_contains: Sorry, at: $.answr}", object),
        ("{not_contains: Sorry, at: $.a}", r#"{"a": " "}"#),
        ("{not_contains: Sorry, at: $.a}", r#"{"a": null}"#),
        ("{contains: l, at: $.a}", r#"{"a": null}"#),
        ("{regex: '^[a-z]+$', at: $.a}", r#"{"a": null}"#),
        ("{not_contains: Sorry}", "<think>Sorry?</think>Yes."),
        ("{not_contains: Sorry}", "<think>Well,"),
        ("{regex: '^In \\d+', at: $.answer}", object),
        ("{regex: '^\\d+$'}", "a1"),
        ("{one_of: [30, 31], at: $.n}", object),
        ("{one_of: ['30'], at: $.n}", object),
        ("{one_of: [yes, no]}", "no"),
        ("{one_of: [yes, no]}", "No"),
        (
            "{require: 'reply.n == input.days and latency_ms < 3000 and expected is none'}",
            object,
        ),
        ("{require: 'text | length < 5'}", "Too long"),
        ("{require: \"this != 'b'\", at: '$.tags[*]'}", object),
        ("{require: 'reply.m > 1'}", object),
        ("{require: 'cost < 1'}", object),
        ("{require: 'latency < 1'}", object),
        ("{require: 'cost < 1', at: $.n}", object),
        ("{exec: check, at: '$.tags[*]'}", object),
        ("{contains: a, regex: b}", object),
    ];
    insta::assert_snapshot!(
        checks
            .map(|(yaml, reply)| format!("{yaml}\n  {}\n", outcome(yaml, reply, None)))
            .concat()
    );
}

#[test]
fn only_a_command_that_says_passed_passes() {
    let printed = [
        r#"{"passed": true, "score": 0.5}"#,
        r#"{"passed": false, "reason": "Rude."}"#,
        r#"{"passed": false}"#,
        r#"{"passed": "true"}"#,
        r#"{"pass": true}"#,
        r#"{"passed": true, "score": 7}"#,
        r#"{"passed": true, "error": "no network"}"#,
        "",
    ];
    let of = |output: &str| {
        format!(
            "{output}\n  {}\n",
            outcome(
                "{exec: check}",
                "Hi",
                Some(CommandResponse::Printed(output.to_owned()))
            )
        )
    };
    insta::assert_snapshot!(printed.map(of).concat());
}
