//! Ways in which a bad reply could pass, or a right one fail, through a suite, a log or an agent.

use serde_json::{Value, json};

use crate::mock::{Answer, Mock};
use crate::{Done, Sandbox, column};

impl Sandbox {
    /// Runs a suite whose case `a` is answered by this reply.
    fn run_with_reply(&self, suite: &str, reply: &str) -> Done {
        self.write_lines("r.jsonl", [json!({"case_id": "a", "reply": reply})]);
        self.write("s.yaml", format!("model: replay:r.jsonl\n{suite}"))
            .run("run s.yaml")
    }

    /// Runs a suite whose agent gives this answer.
    fn run_with_answer(&self, suite: &str, answer: Value) -> Done {
        self.write("answer.json", answer.to_string());
        self.write(
            "s.yaml",
            format!("model: exec:cat answer.json\nrepairs: 0\n{suite}"),
        )
        .run("run s.yaml")
    }
}

const ANY_OBJECT: &str = "guard: {name: g, version: 1, schema: {type: object}}\n";

#[test]
fn an_answer_key_or_an_assertion_under_another_name_is_refused() {
    let sandbox = Sandbox::new();
    for key in [
        "ideal",
        "target",
        "Ground Truth",
        "expected_output",
        "__expected",
        "gold_label",
        "answerKey",
        "final_answer",
    ] {
        let done = sandbox
            .run_with_reply(
                &format!("{ANY_OBJECT}cases: [{{id: a, input: x, {key}: 1}}]"),
                "{}",
            )
            .exits(2);
        assert!(done.err.contains("'expected'"), "{}", done.err);
    }
    let classes =
        "guard: {name: g, version: 1, schema: {type: object, required: {category: string}}}\n";
    for case in [
        "category: card",
        "item: {ideal: card}",
        "grading_method: contains",
    ] {
        sandbox
            .run_with_reply(
                &format!("{classes}cases: [{{id: a, input: x, {case}}}]"),
                r#"{"category": "x"}"#,
            )
            .exits(2);
    }
    for key in [
        "assert",
        "not_contains",
        "must_include",
        "rubric",
        "expected_calls",
        "check",
    ] {
        let done = sandbox
            .run_with_reply(
                &format!("cases: [{{id: a, input: x, expected: ok, {key}: [y]}}]"),
                "ok",
            )
            .exits(2);
        assert!(done.err.contains("looks like a check"), "{}", done.err);
    }
    sandbox
        .run_with_reply(
            &format!("{ANY_OBJECT}grading: {{method: json_subset}}\ncases: [{{id: a, input: x}}]"),
            "{}",
        )
        .exits(2);
    sandbox
        .run_with_reply(
            &format!(
                "{ANY_OBJECT}prompt: 'Into {{{{ target }}}}'\ncases: [{{id: a, target: French}}]"
            ),
            "{}",
        )
        .exits(0);
}

#[test]
fn columns_rename_the_keys_of_any_case_file() {
    let sandbox = Sandbox::new();
    sandbox.write_lines(
        "c.jsonl",
        [json!({"name": "a", "item": {"question": "x"}, "ideal": "shipping"})],
    );
    let suite = "cases: c.jsonl\ncolumns: {id: name, input: item.question, expected.label: ideal}";
    sandbox
        .run_with_reply(suite, r#"{"label": "billing"}"#)
        .exits(1);
    sandbox
        .run_with_reply(suite, r#"{"label": "shipping"}"#)
        .exits(0);
    let done = sandbox
        .run_with_reply(&suite.replace("ideal", "idael"), "{}")
        .exits(2);
    assert!(
        done.err.contains("c.jsonl:1:1") && done.err.contains("did you mean 'ideal'"),
        "{}",
        done.err
    );
}

#[test]
fn other_keys_are_kept_and_named_once() {
    let sandbox = Sandbox::new();
    let done = sandbox
        .run_with_reply(
            "cases: [{id: a, input: x, expected: ok, source: [web], label: easy}]",
            "ok",
        )
        .exits(0);
    assert_eq!(
        (done.out + &done.err)
            .matches("only kept: 'label', 'source'.")
            .count(),
        1
    );
    sandbox.run("export latest -o run.json").exits(0);
    sandbox.run("import run.json").exits(0);
    assert_eq!(
        sandbox.results("latest")[0]["variables"],
        json!({"source": ["web"], "label": "easy"})
    );
}

#[test]
fn null_is_an_answer_in_a_suite_a_store_and_an_export() {
    let sandbox = Sandbox::new();
    let suite = "guard: {name: g, version: 1}\ncases: [{id: a, input: x, expected: null}]";
    sandbox.run_with_reply(suite, "null").exits(0);
    sandbox.run_with_reply(suite, "{}").exits(1);
    sandbox.run("revalidate latest -o run.json").exits(1);
    sandbox
        .write("any.json", "true")
        .run("import run.json --schema any.json")
        .exits(0);
    assert_eq!(sandbox.results("latest")[0]["failure_type"], "value_error");

    sandbox.write("c.csv", "id,input,expected\na,x,\n");
    sandbox
        .run_with_reply("guard: {name: g, version: 1}\ncases: c.csv", "{}")
        .exits(0);
}

#[test]
fn a_prompt_that_would_be_the_same_for_every_case_is_refused() {
    let sandbox = Sandbox::new();
    let dry_run = |prompt: &str| {
        let cases = json!([{"id": 1, "input": " a ", "city": "Lima", "expected": "x"}, {"id": 2, "input": "b", "city": "Rome", "expected": "x"}]);
        sandbox
            .write(
                "s.json",
                json!({"model": "openai:m", "prompt": prompt, "cases": cases}).to_string(),
            )
            .run("run s.json --dry-run")
    };
    for prompt in [
        "Classify {input}",
        "{{ input }} in { city }",
        "{{ input }} ${input.text}",
    ] {
        assert!(
            dry_run(prompt).exits(2).err.contains("single braces"),
            "{prompt}"
        );
    }
    assert!(
        dry_run("Classify $question")
            .exits(2)
            .err
            .contains("reads nothing of a case")
    );
    let fine = r#"[{{ input.strip() }}] {"input": 1} /users/{id} {% raw %}{input}{% endraw %} {% for k, v in {'x': 1}.items() %}{{ k }}{% endfor %}"#;
    assert!(
        dry_run(fine)
            .exits(0)
            .out
            .contains(r#"[a] {"input": 1} /users/{id} {input} x"#)
    );
}

#[test]
fn a_point_is_no_decimal_point_in_a_column_of_decimal_commas() {
    let sandbox = Sandbox::new();
    let suite = "grading: {method: number}\nmax_errors: 1\ncases: c.tsv";
    for (other, right) in [("24,29", "1210"), ("24.29", "1.21")] {
        sandbox.write(
            "c.tsv",
            format!("id\tinput\texpected\na\tx\t1.210\nb\ty\t{other}\n"),
        );
        sandbox.run_with_reply(suite, right).exits(0);
    }
    sandbox.write("c.tsv", "id\tinput\texpected\tnet\na\tx\t1.210\t24,29\n");
    assert!(
        sandbox
            .run_with_reply(suite, "1.21")
            .exits(2)
            .err
            .contains("may be 1.210 or 1210")
    );
}

#[test]
fn a_run_an_import_and_test_name_a_rule_that_selected_nothing() {
    let sandbox = Sandbox::new();
    let rules = "[{id: lost, non_empty: $.sorces}, {id: found, non_empty: $.a}]";
    sandbox.write(
        "g.yaml",
        format!("{{name: g, version: 1, rules: {rules}, examples: [{{reply: {{a: 1}}, expect: passed}}]}}"),
    );
    let run = sandbox.run_with_reply(
        "guard: g.yaml\ncases: [{id: a, input: x}]",
        r#"{"a": 1, "sources": []}"#,
    );
    for done in [
        run,
        sandbox.run("show latest"),
        sandbox.run("import r.jsonl --guard g.yaml"),
        sandbox.run("test g.yaml"),
    ] {
        assert!(
            done.out.contains("the rule 'lost' ($.sorces)") && !done.out.contains("'found'"),
            "{}",
            done.out
        );
    }
}

#[test]
fn a_tables_document_must_be_given_in_some_case() {
    let sandbox = Sandbox::new();
    let guard = "guard: {name: g, version: 1, evidence: {each: '$[*]'}, rules: [{id: k, cited: {field: kind, table: [{document: terms, under: $}]}}]}";
    let suite = |other: &str| {
        format!(
            "{guard}\nmax_errors: 1\ncases: [{{id: a, input: x, documents: {{order: {{}}}}}}, {{id: b, input: x, documents: {{{other}: {{}}}}}}]"
        )
    };
    sandbox.run_with_reply(&suite("terms"), "[]").exits(0);
    assert!(
        sandbox
            .run_with_reply(&suite("bill"), "[]")
            .exits(2)
            .err
            .contains("needs a document named 'terms'")
    );
}

#[test]
fn a_named_schema_holds_beside_a_records_own() {
    let sandbox = Sandbox::new();
    sandbox
        .write("s.json", r#"{"required": ["a"]}"#)
        .write("g.yaml", "{name: g, version: 1, schema: s.json}");
    let record = |reply: &str, schema: Value| json!({"reply": reply, "schema": schema});
    let needs_b = json!({"required": ["b"]});
    let replies = [r#"{"a": 1}"#, r#"{"b": 1}"#, r#"{"a": 1, "b": 1}"#]
        .map(|reply| record(reply, needs_b.clone()));
    sandbox.write_lines(
        "l.jsonl",
        replies
            .into_iter()
            .chain([record("{}", json!({"version": 2}))]),
    );
    let both = json!([false, false, true, false]);
    assert_eq!(
        column(
            &sandbox.run("check --lines l.jsonl --schema s.json").lines(),
            "/passed"
        ),
        both
    );
    for command in [
        "import l.jsonl --schema s.json",
        "revalidate latest",
        "revalidate latest --schema s.json",
    ] {
        sandbox.run(command).exits(0);
        assert_eq!(
            column(&sandbox.results("latest"), "/passed"),
            both,
            "{command}"
        );
    }
    let replaced = sandbox.run("check --lines l.jsonl --guard g.yaml").lines();
    assert_eq!(
        column(&replaced, "/passed"),
        json!([false, true, true, false])
    );
}

#[test]
fn an_empty_schema_in_a_record_does_not_turn_the_guards_off() {
    let sandbox = Sandbox::new();
    let records = [json!({}), json!({"title": "x"}), json!(true)]
        .map(|schema| json!({"reply": "{}", "schema": schema}));
    sandbox
        .write("g.yaml", "{name: g, version: 1, schema: {required: [a]}}")
        .write_lines("l.jsonl", records);
    let lines = sandbox.run("check --lines l.jsonl --guard g.yaml").lines();
    assert_eq!(column(&lines, "/passed"), json!([false, false, true]));
}

#[test]
fn a_logged_tool_call_in_two_forms_is_judged_as_both() {
    let sandbox = Sandbox::new();
    let allowed = json!({"name": "look", "arguments": "{}"});
    let calls = [
        json!({"function": allowed, "custom": {"name": "delete", "input": "{}"}}),
        json!({"function": allowed, "custom": null}),
    ];
    let records = calls.map(|call| json!({"reply": null, "tool_calls": [call]}));
    sandbox
        .write("g.yaml", "{name: g, version: 1, tools: {look: {}}}")
        .write_lines("l.jsonl", records);
    let done = sandbox.run("check --lines l.jsonl --guard g.yaml").exits(1);
    let reasons = column(&done.lines(), "/failure_reason");
    assert_eq!(reasons, json!(["Tool 'delete' may not be called", null]));
}

#[test]
fn a_record_of_a_failed_or_filtered_call_never_passes() {
    let sandbox = Sandbox::new();
    let endings = [
        json!({"error": "HTTP 500"}),
        json!({"finish_reason": "error"}),
        json!({"finish_reason": "content_filter"}),
        json!({"refusal": "I cannot."}),
        json!({"function_call": {"name": "delete_account", "arguments": "{}"}}),
        json!({"error": "", "refusal": null, "finish_reason": "stop"}),
    ];
    let with_reply = |mut record: Value| {
        record["reply"] = "1".into();
        record
    };
    sandbox
        .write("s.json", r#"{"type": "number"}"#)
        .write_lines("l.jsonl", endings.map(with_reply));
    let lines = sandbox
        .run("check --lines l.jsonl --schema s.json")
        .exits(2)
        .lines();
    assert_eq!(
        column(&lines, "/passed"),
        json!([null, null, false, false, false, true])
    );
    assert_eq!(lines[2]["failure_type"], "refusal");
    sandbox.run("import l.jsonl --schema s.json").exits(0);
    let failures = json!([
        "execution_error",
        "execution_error",
        "refusal",
        "refusal",
        "format_error",
        null
    ]);
    assert_eq!(
        column(&sandbox.results("latest"), "/failure_type"),
        failures
    );

    let in_two_places = json!({"reply": "1", "error": null, "response": {"error": "boom"}});
    sandbox.write_lines(
        "l.jsonl",
        [
            in_two_places,
            json!({"reply": "1", "reasons": ["content_filter"]}),
        ],
    );
    let lines =
        sandbox.run("check --lines l.jsonl --schema s.json --map error=$..error --map finish_reason=reasons").lines();
    assert_eq!(column(&lines, "/passed"), json!([null, false]));
}

#[test]
fn a_reply_that_nothing_judged_has_not_passed() {
    let sandbox = Sandbox::new();
    sandbox.write_lines("l.jsonl", [json!({"id": "a", "reply": "anything"})]);
    let done = sandbox.run("import l.jsonl").exits(0);
    assert!(
        !done.out.contains('%') && done.out.contains("unchecked  a"),
        "{}",
        done.out
    );
    assert_eq!(sandbox.results("latest")[0]["passed"], false);
    assert!(
        sandbox
            .run("export latest --format junit")
            .out
            .contains("<skipped")
    );

    sandbox
        .write("s.json", "true")
        .write_lines("l.jsonl", [json!({"error": "HTTP 503"})]);
    assert!(
        !sandbox
            .run("import l.jsonl --schema s.json")
            .out
            .contains("No guard")
    );
}

#[test]
fn only_what_the_guard_judged_is_graded() {
    let sandbox = Sandbox::new();
    let suite = |method: &str, expected: &str| {
        format!(
            "guard: {{name: g, version: 1, unwrap: true}}\ncases: [{{id: a, input: x, expected: '{expected}', grading_method: {method}}}]"
        )
    };
    let reply = "<think>Paris? No.</think>\n```json\n\"Lyon\"\n```";
    sandbox
        .run_with_reply(&suite("contains", "Paris"), reply)
        .exits(1);
    sandbox
        .run_with_reply(&suite("exact", "\"Lyon\""), reply)
        .exits(0);
    sandbox
        .run_with_reply(&suite("regex", "^.Lyon.$"), reply)
        .exits(0);
}

#[test]
fn each_file_of_a_schema_keeps_its_draft_and_its_folder() {
    let sandbox = Sandbox::new();
    std::fs::create_dir(sandbox.path("other")).unwrap();
    let root = r#"{"$schema": "http://json-schema.org/draft-07/schema#", "properties": {"pay": {"$ref": "pay.json"}}}"#;
    let pay = r#"{"$schema": "https://json-schema.org/draft/2020-12/schema", "dependentRequired": {"card": ["cvv"]}}"#;
    sandbox
        .write("root.json", root)
        .write("pay.json", "{}")
        .write("other/root.json", root)
        .write("other/pay.json", pay);
    let reply = r#"{"pay": {"card": "1"}}"#;
    let suite = "guard: {name: g, version: 1, schema: root.json}\ncases: [{id: a, input: x, output_schema: other/root.json}]";
    sandbox.run_with_reply(suite, reply).exits(1);
    sandbox.run("revalidate latest").exits(1);

    sandbox.write(
        "g.yaml",
        "{name: g, version: 2, schema: root.json, tools: {t: {arguments: other/root.json}}}",
    );
    sandbox.write_lines(
        "l.jsonl",
        [json!({"tool_calls": [{"name": "t", "arguments": reply}]})],
    );
    for command in ["import l.jsonl --guard g.yaml", "revalidate latest"] {
        sandbox.run(command).exits(0);
        assert_eq!(
            sandbox.results("latest")[0]["failure_reason"],
            "Missing required key: tool_calls[0].arguments.pay.cvv"
        );
    }
}

#[test]
fn each_case_is_sent_its_own_schema_and_a_forced_null_is_no_wrong_answer() {
    let sandbox = Sandbox::new();
    let mock = Mock::start(|_| Answer::reply(r#"{"sum": 1, "why": null}"#));
    let case = |id: &str, properties: &str| {
        format!(
            "- {{id: {id}, input: {id}, expected: {{sum: 1}}, output_schema: {{type: object, required: [sum], properties: {{{properties}}}}}}}\n"
        )
    };
    let sum = "sum: {type: number}";
    let why = "why: {type: string, nullable: true}";
    let cases = case("a", &format!("{why}, {sum}")) + &case("b", &format!("{sum}, {why}"));
    sandbox.write(
        "s.yaml",
        format!(
            "model: openai:m\nbase_url: {}\napi_schema: true\ncases:\n{cases}",
            mock.url
        ),
    );
    sandbox.run("run s.yaml -j 1").exits(0);
    let required = |position: usize| {
        mock.seen()[position].body["response_format"]["json_schema"]["schema"]["required"].clone()
    };
    assert_eq!(
        [required(0), required(1)],
        [json!(["why", "sum"]), json!(["sum", "why"])]
    );
    sandbox.run("revalidate latest").exits(0);
    sandbox
        .write(
            "s.yaml",
            sandbox.read("s.yaml").replace("api_schema: true", ""),
        )
        .run("run s.yaml")
        .exits(1);
}

#[test]
fn extra_body_may_not_change_what_is_recorded_as_sent() {
    let sandbox = Sandbox::new();
    let dry_run = |settings: &str| {
        sandbox
            .write(
                "s.yaml",
                format!("{{{settings}, cases: [{{id: a, input: x, expected: y}}]}}"),
            )
            .run("run s.yaml --dry-run")
    };
    for settings in [
        "model: 'openai:m', extra_body: {messages: []}",
        "model: 'openai:m', extra_body: {model: other}",
        "model: 'openai:m', extra_body: {n: 3}",
        "model: 'openai:m', api_schema: true, extra_body: {response_format: {type: text}}",
        "model: 'anthropic:m', extra_body: {system: Be brief.}",
        "model: 'gemini:m', temperature: 0, extra_body: {generationConfig: {temperature: 1}}",
    ] {
        assert!(
            dry_run(settings)
                .exits(2)
                .err
                .contains("what the record shows"),
            "{settings}"
        );
    }
    dry_run("model: 'gemini:m', temperature: 0, extra_body: {generationConfig: {topP: 0.5}}")
        .exits(0);
    dry_run(
        "model: 'openai:m', extra_body: {temperature: 1, response_format: {type: json_object}}",
    )
    .exits(0);
}

#[cfg(unix)]
#[test]
fn an_agents_tool_calls_are_judged_stored_and_replayed() {
    let sandbox = Sandbox::new();
    let suite = "guard: {name: g, version: 1, tools: {refund: {result: {type: object}}}}\ncases: [{id: a, input: x}]";
    let calls = |name: &str, result: Value| json!([{"function": {"name": name, "arguments": {}}, "result": result}]);
    sandbox
        .run_with_answer(suite, json!({"tool_calls": calls("refund", json!({}))}))
        .exits(0);
    sandbox
        .run_with_answer(suite, json!({"tool_calls": calls("refund", json!("no"))}))
        .exits(1);
    let blocked = sandbox.run_with_answer(
        suite,
        json!({"reply": "done", "tool_calls": calls("delete_account", json!({}))}),
    );
    assert!(blocked.exits(1).out.contains("unknown_tool"));
    sandbox
        .run("export latest --format replay -o replay.jsonl")
        .exits(0);
    assert!(
        sandbox
            .run("run s.yaml -m replay:replay.jsonl")
            .exits(1)
            .out
            .contains("unknown_tool")
    );
}

#[cfg(unix)]
#[test]
fn an_agents_answer_is_not_lost() {
    let sandbox = Sandbox::new();
    let suite = "cases: [{id: a, input: x, expected: ok}]";
    for error in [json!(""), json!(null), json!(false), json!({})] {
        sandbox
            .run_with_answer(suite, json!({"reply": "ok", "error": error}))
            .exits(0);
    }
    let failed = sandbox
        .run_with_answer(suite, json!({"reply": "ok", "error": {"code": 7}}))
        .exits(3);
    assert!(failed.out.contains(r#"{"code":7}"#), "{}", failed.out);

    // Job control puts the child in a group of its own, where it outlives the agent and holds its pipes.
    sandbox.write(
        "agent.sh",
        "set -m\nsleep 20 &\necho $! > child\necho '{\"reply\": \"ok\"}'",
    );
    let done = sandbox
        .write(
            "s.yaml",
            format!("model: exec:bash agent.sh\ntimeout: 10\n{suite}"),
        )
        .run("run s.yaml");
    sandbox.shell("kill $(cat child)").exits(0);
    done.exits(0);
}

#[cfg(unix)]
#[test]
fn a_dotenv_file_is_read_as_other_programs_read_it() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "agent.sh",
        r#"printf '%s|' "$APP" "$OWNER" "$TWO" "$URL" "$DIR" "$LAST" > seen; echo '{"reply": "ok"}'"#,
    );
    sandbox.write(
        "s.yaml",
        "{model: 'exec:sh agent.sh', cases: [{id: a, input: x, expected: ok}]}",
    );
    let lines = "APP=My App # a remark\nOWNER=Bob's\nsource other.env\nexport TWO=\"a\nb\"\nURL=${APP}/#x\nDIR=C:\\temp\nODD=\"open\nLAST=${UNSET:-1}$x";
    for line_end in ["\n", "\r\n", "\r"] {
        sandbox
            .write(".env", lines.replace('\n', line_end))
            .run("run s.yaml")
            .exits(0);
        assert_eq!(
            sandbox.read("seen"),
            "My App|Bob's|a\nb|My App/#x|C:\\temp|1$x|"
        );
    }
    assert!(
        sandbox
            .write(".env", "OPENAI_BASE_URL=${UNSET}")
            .run("run s.yaml")
            .exits(2)
            .err
            .contains("UNSET, which is not set")
    );
    let done = sandbox
        .write(".env", "A=1\nOPENAI_BASE_URL=\"http://127.0.0.1:1/v1\n")
        .run("run s.yaml")
        .exits(2);
    assert!(done.err.starts_with("error: .env:2:1"), "{}", done.err);
}

#[test]
fn a_file_with_no_lines_has_not_passed() {
    let sandbox = Sandbox::new();
    sandbox.write("s.json", r#"{"type": "object"}"#);
    for blank in ["", "\n \n"] {
        let done = sandbox
            .write("log.jsonl", blank)
            .run("check --lines log.jsonl --schema s.json")
            .exits(2);
        assert_eq!(done.err, "error: log.jsonl: there are no records\n");
    }
}
