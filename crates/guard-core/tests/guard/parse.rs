//! The `parse` layer mends nothing and guesses nothing.

use guard_core::{LayerStatus, validate_json_schema};

use crate::{check, codes, guard};

fn output(guard_file: &str, reply: &str) -> Option<String> {
    check(&guard(guard_file), reply)
        .parsed_output
        .map(|value| value.to_string())
}

#[test]
fn valid_json_is_never_touched() {
    for reply in [
        r#"{"code":"```json\n{}\n```","list":"[1,2,]"}"#,
        r#"["<think>a</think>"]"#,
        r#""```""#,
        "[12345678901234567890123,1.10,-0,1E2]",
    ] {
        assert_eq!(output("", reply).as_deref(), Some(reply));
        assert_eq!(output("unwrap: true", reply).as_deref(), Some(reply));
    }
}

#[test]
fn unwrap_takes_the_answer_and_never_the_draft() {
    let unwrapped = |reply| output("unwrap: true", reply);
    assert_eq!(
        unwrapped("<think>```json\n[1]\n```</think>\n[2]").as_deref(),
        Some("[2]")
    );
    assert_eq!(
        unwrapped("```json\r\n[\"```\"]\r\n```\r\n").as_deref(),
        Some("[\"```\"]")
    );
    assert_eq!(unwrapped("```15```").as_deref(), Some("15"));
    for reply in [
        "<think>[1]",
        "<think>[1]</think>",
        "Here:\n```json\n[1]\n```",
        "```json\n[1]\n```\n```json\n[2]\n```",
        "```json\n[1]",
        "```",
    ] {
        assert_eq!(unwrapped(reply), None, "{reply}");
    }
}

#[test]
fn a_fault_inside_a_wrapper_keeps_its_place_in_the_whole_reply() {
    let reply = "```json\n{\"名\": 1,}\n```";
    let verdict = check(&guard("unwrap: true"), reply);
    assert_eq!(
        (verdict.violations[0].line, verdict.violations[0].column),
        (Some(2), Some(9))
    );
    assert_eq!(&reply[verdict.marks(reply).next().unwrap().1], "}");
}

#[test]
fn a_repeated_key_is_found_however_it_is_spelled_and_however_large_the_object() {
    let many: String = (0..40).map(|number| format!(r#""k{number}":0,"#)).collect();
    for reply in [
        r#"{"a":1,"\u0061":2}"#.to_owned(),
        r#"[{"x":{"":1,"":2}}]"#.to_owned(),
        format!(r#"{{{many}"k7":1}}"#),
    ] {
        assert_eq!(
            codes(&check(&guard(""), &reply)),
            ["duplicate_key"],
            "{reply}"
        );
    }
}

#[test]
fn every_cut_of_a_reply_is_truncated() {
    let reply = r#"{"a": [1.5e3, -2, true, null, "x\u00e9\ud83d\ude00\n字"], "b": {}}"#;
    for (end, _) in reply.char_indices().skip(1) {
        assert_eq!(
            codes(&check(&guard(""), &reply[..end])),
            ["truncated"],
            "{}",
            &reply[..end]
        );
    }
}

#[test]
fn prose_that_starts_like_a_value_is_still_prose() {
    for reply in [
        "no",
        "nullable",
        "false.",
        "- one",
        "NaN",
        "\u{feff}{}",
        "t",
    ] {
        assert_eq!(
            check(&guard(""), reply).failure_reason.unwrap(),
            "Output is not valid JSON: Expecting value",
            "{reply}"
        );
    }
}

#[test]
fn without_a_schema_anything_passes_and_no_layer_has_run() {
    let verdict = validate_json_schema("not JSON", None).unwrap();
    assert!(
        verdict.passed
            && verdict
                .layers
                .iter()
                .all(|(_, status)| status == LayerStatus::NotRun)
    );
}

#[test]
fn no_part_of_a_value_is_taken_for_a_fences_language() {
    for (reply, value) in [
        ("```12e-3```", Some("12e-3")),
        ("```1.5```", Some("1.5")),
        ("``` json\n{}\n```", Some("{}")),
        ("```json-ld\n{}\n````", Some("{}")),
        ("```json{}```", Some("{}")),
        ("```15 16```", None),
        ("```true\nfalse\n```", None),
        ("\u{c}{}", None),
    ] {
        assert_eq!(output("unwrap: true", reply).as_deref(), value, "{reply}");
    }
}

#[test]
fn unwrap_removes_reasoning_that_has_only_its_closing_tag() {
    let guard = guard("unwrap: true");
    let judged = |reply: &'static str| {
        let verdict = check(&guard, reply);
        verdict.passed.then(|| verdict.judged_text(reply))
    };
    assert_eq!(judged("Ten and five.\n</think>\n\n15\n"), Some("15"));
    assert_eq!(
        judged("{\"answer\": 14}? No.</think>```json\n15\n```"),
        Some("15")
    );
    assert_eq!(judged(r#"["a</think>"]"#), Some(r#"["a</think>"]"#));
    assert_eq!(
        judged("```json\n[\"a</think>\"]\n```"),
        Some(r#"["a</think>"]"#)
    );
    assert_eq!(judged(r#"{"note": "cut off at </think>15"#), None);
    assert_eq!(judged("Sure! <think>Ten and five.</think>15"), None);
}

#[test]
fn a_repeated_key_is_reported_at_its_path() {
    for (reply, path) in [
        (
            r#"{"rows": [{"qty": 1}, {"qty": 1, "b": [2], "qty": {"c": 3}}]}"#,
            "$.rows[1].qty",
        ),
        (
            r#"[0, {"ship-to": 1, "ship\u002dto": 2}]"#,
            "$[1]['ship-to']",
        ),
    ] {
        assert_eq!(check(&guard(""), reply).violations[0].path, path);
    }
}

#[test]
fn empty_arguments_are_an_empty_object() {
    let guard = guard("tools: {hours: {}, refund: {arguments: {required: [amount]}}}");
    let call = |name: &str, arguments: &str| {
        let call = chat::ToolCall::new(name, arguments);
        guard
            .check_message(None, &[call], &[], &guard_core::Documents::new())
            .unwrap()
    };
    assert!(call("hours", "").passed);
    assert_eq!(codes(&call("refund", " ")), ["required"]);
    assert_eq!(
        call("refund", r#"{"a": 1, "a": 2}"#).violations[0].path,
        "$.tool_calls[0].arguments.a"
    );
}
