//! Suites and case files, as people keep them.

use serde_json::{Value, json};

use crate::Sandbox;

const REPLIES: &str =
    "{\"case_id\": \"007\", \"reply\": \"{}\"}\n{\"case_id\": 2, \"reply\": \"no\"}\n";

fn cases_in(name: &str, content: impl AsRef<[u8]>) -> Vec<Value> {
    let sandbox = Sandbox::new();
    let done = sandbox
        .write(name, content)
        .write("r.jsonl", REPLIES)
        .run(&format!("run {name} --model replay:r.jsonl"));
    assert!(done.status < 2, "{name}: {}", done.err);
    sandbox
        .results("latest")
        .iter()
        .map(|result| {
            json!([
                result["case_id"],
                result["input"],
                result["expected"],
                result["task_type"]
            ])
        })
        .collect()
}

#[test]
fn every_format_and_every_way_of_saving_gives_the_same_cases() {
    let wanted = [
        json!(["007", "一\u{2028}二, \"三\"\n四", {"a": 1, "b": "x;y"}, null]),
        json!(["2", "q", "no", "t"]),
    ];
    let objects = [
        json!({"id": "007", "input": wanted[0][1], "expected": wanted[0][2]}),
        json!({"id": 2, "input": "q", "expected": "no", "task_type": "t"}),
    ];
    let table = |separator: &str| {
        let first = [
            "007",
            "\"一\u{2028}二, \"\"三\"\"\n四\"",
            r#""{""a"": 1, ""b"": ""x;y""}""#,
            "",
        ];
        [
            ["id", "input", "expected", "task_type"],
            first,
            ["2", "q", "no", "t"],
        ]
        .map(|row| row.join(separator) + "\n")
        .concat()
    };
    let files = [
        ("a.json", json!(objects).to_string()),
        ("a.jsonl", format!("{}\n\n{}", objects[0], objects[1])),
        ("a.yaml", "- id: 007\n  input: \"一\u{2028}二, \\\"三\\\"\\n四\"\n  expected: {a: 1, b: x;y}\n- {id: 2, input: q, expected: no, task_type: t}\n".to_owned()),
        ("a.csv", table(",")),
        ("a.CSV", format!("sep=;\nMy cases, week 3;;;\n;;;\n{};;;\n\n", table(";").replacen("id;input;expected;task_type", " ID ;Input;EXPECTED;Task Type", 1))),
        ("a.tsv", table("\t")),
    ];
    for (name, text) in files {
        let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        assert_eq!(cases_in(name, &text), wanted, "{name}");
        assert_eq!(cases_in(name, &windows), wanted, "{name} from Windows");
        assert_eq!(
            cases_in(
                name,
                windows
                    .encode_utf16()
                    .flat_map(u16::to_le_bytes)
                    .collect::<Vec<_>>()
            ),
            wanted,
            "{name} in UTF-16"
        );
    }
}

#[test]
fn the_schema_says_whether_a_cell_is_a_number_or_text() {
    let sandbox = Sandbox::new();
    let schema = "{properties: {code: {type: string}, total: {anyOf: [{$ref: '#/$defs/n'}, {type: 'null'}]}, paid: {type: boolean}}, $defs: {n: {type: number}}}";
    let suite = format!(
        "cases: t.csv\ncolumns: {{id: No., expected.code: Code, expected.total: Sum}}\nprompt: '{{{{ Customer }}}}'\nguard: {{name: g, version: 1, schema: {schema}}}"
    );
    sandbox
        .write("suite.yaml", suite)
        .write("r.jsonl", REPLIES)
        .write(
            "t.csv",
            "No.;Code;Sum;Expected.Paid;customer\n007;0042;1.234,50;TRUE;A\n2;15;;false;B\n",
        );
    sandbox
        .run("run suite.yaml --model replay:r.jsonl")
        .exits(1);
    let export = sandbox.run("export latest").out;
    assert!(
        export.contains(r#""expected":{"code":"0042","total":1234.50,"paid":true}"#)
            && export.contains(r#""expected":{"code":"15","total":null,"paid":false}"#),
        "{export}"
    );
    let ambiguous = sandbox
        .write("t.csv", "No.;Code;Sum;customer\n007;a;1.234;A\n")
        .run("run suite.yaml --model replay:r.jsonl")
        .exits(2);
    assert!(
        ambiguous
            .err
            .starts_with("error: t.csv:2:1: column 'Sum': '1.234' may be 1.234 or 1234"),
        "{}",
        ambiguous.err
    );
}

#[test]
fn a_bad_file_is_refused_before_any_call_with_its_place_and_cause() {
    let one = "cases: [{id: a, input: q, expected: x}]";
    let files = [
        ("s.yaml", format!("{one}\nrepaet: 2")),
        ("s.yaml", format!("{one}\nrepeat: 0")),
        ("s.yaml", format!("{one}\nmin_pass_rate: 95")),
        ("s.yaml", format!("{one}\nconditions:\n  b: {{temprature: 1}}")),
        ("s.yaml", format!("{one}\nmodel: gpt-5")),
        ("s.yaml", format!("{one}\nguard: insigth")),
        ("s.yaml", format!("{one}\nguard: insight@2")),
        ("s.yaml", format!("{one}\nprompt: '{{{{ imput }}}}'")),
        ("s.yaml", format!("{one}\nprompt: '{{{{ documents.week }}}}'")),
        ("s.yaml", format!("{one}\nprompt: '{{{{ expected }}}}'")),
        ("s.yaml", format!("{one}\nprompt: {{{{ input }}}}")),
        ("s.yaml", format!("{one}\nprompt: '{{{{ input'")),
        ("s.yaml", format!("{one}\nprompt_file: gone.txt")),
        ("s.yaml", "cases: []".to_owned()),
        ("s.yaml", "cases: gone.csv".to_owned()),
        ("s.yaml", "- {id: a, input: q}".to_owned()),
        ("s.yaml", "- {id: a, input: q, expected: x}\n- id: b\n  input: q\n  ouput_schema: {}".to_owned()),
        ("s.yaml", "- {id: a, input: q, expected: x, grading_method: contain}".to_owned()),
        ("s.yaml", "- {id: a, input: q, expected: x, documents: {d: gone.json}}".to_owned()),
        ("s.json", "[\n  {\"id\": 1, \"input\": \"q\",\n   \"output_schema\": {\"type\": \"array\", \"required\": {\"a\": \"number\"}}}]".to_owned()),
        ("s.json", "[\n  {\"id\": 1,}]".to_owned()),
        ("s.jsonl", "{\"id\": 1, \"input\": \"q\", \"expected\": 1}\n\n{\"id\": \"1\", \"input\": \"q\", \"expected\": 1}".to_owned()),
        ("s.csv", "id,input,expected\n\n1,q,{\"a\": 1, \"b\": 2}".to_owned()),
        ("s.csv", "id,input,expected,task_type\n1,q,{\"a\": 1, \"b\": 2}".to_owned()),
        ("s.csv", "id,input,expected\n1,\"q,x\n2,q,x".to_owned()),
        ("s.csv", "id,input,expected,task_type\n1,{\"a\": 1, \"b\": 2},x".to_owned()),
        ("s.xlsx", "PK".to_owned()),
        ("s.yaml", "- {id: a, input: q, expected: x}\n- {input: r, expected: x}".to_owned()),
        ("s.csv", "question,answer\nq,x".to_owned()),
        ("s.yaml", format!("{one}\nchecks: [{{contains: x}}, {{regex: '('}}]")),
        ("s.yaml", "checks: [{id: c, contains: x}]\ncases: [{id: a, input: q, checks: [{id: c, regex: x}]}]".to_owned()),
        ("s.yaml", "- {id: a, input: q, checks: [{contains: x, on_fail: warn}]}".to_owned()),
        ("s.yaml", format!("{one}\ngrading:\n  fields:\n    $.a: {{as: text}}")),
        ("s.yaml", format!("{one}\nmodel: openai:a\nmodels: [openai:b]")),
        ("s.yaml", "cases: [gone.csv]".to_owned()),
        ("s.yaml", "- {id: a, input: q, expected: x, tags: {a: 1}}".to_owned()),
        ("s.yaml", "- {id: a, input: q, expected: {a: x}, grading: {tolerance: 0.1}}".to_owned()),
        ("s.yaml", format!("{one}\ngrading: {{tolerance: 0.1}}")),
        ("s.yaml", "- {id: a, input: q, expected: 1, grading_method: number, tolerance: 0.1}".to_owned()),
        ("s.yaml", "- {id: a, input: q, expected: x, method: contains}".to_owned()),
        ("s.yaml", "- {id: a, input: q, expected: x, guard: insight}".to_owned()),
        ("s.yaml", format!("{one}\nextra_body: {{stream: true}}")),
        ("s.csv", "name,input\n1,q".to_owned()),
    ];
    let refusal = |(name, text): (&str, String)| {
        let sandbox = Sandbox::new();
        let done = sandbox
            .write(name, &text)
            .run(&format!("run {name} --model exec:true"))
            .exits(2);
        assert!(!sandbox.path(".replyguard").exists());
        format!("{}\n{}", text.replace(one, "…"), done.err)
    };
    insta::assert_snapshot!(files.map(refusal).join("\n"));
}

#[test]
fn the_usual_slips_in_typed_json_are_named() {
    for (name, text, cause) in [
        (
            "a.json",
            "```json\n[]\n```",
            "a.json:1:1: not valid JSON: Expecting value; remove the Markdown code fence",
        ),
        (
            "a.json",
            "[\n// one\n{}]",
            "a.json:2:1: not valid JSON: Expecting value; JSON has no comments",
        ),
        ("a.jsonl", "{“id”: 1}", "JSON needs straight double quotes"),
        ("a.jsonl", "{}\r{}\r", "not CR alone"),
        ("a.jsonl", "[\n{}\n]", "one whole record on each line"),
    ] {
        let done = Sandbox::new()
            .write(name, text)
            .run(&format!("run {name} --model openai:unused --dry-run"));
        assert!(done.status == 2 && done.err.contains(cause), "{}", done.err);
    }
}

#[test]
fn a_quoted_cell_may_follow_a_space() {
    assert_eq!(
        cases_in(
            "a.csv",
            "id, input, expected, method\n007, \"a, b\" , \"x\", GET\n2, \"Hi\" she said, no,"
        ),
        [
            json!(["007", "a, b", "x", null]),
            json!(["2", "\"Hi\" she said", "no", null])
        ]
    );
}

#[test]
fn a_bad_flag_is_refused_under_its_own_name() {
    let sandbox = Sandbox::new();
    sandbox.run("init").exits(0);
    for (flag, cause) in [
        (
            "--temperature nan",
            "--temperature: must be a number, 0 or more",
        ),
        (
            "--max-tokens 0",
            "--max-tokens: must be a number greater than 0",
        ),
    ] {
        assert_eq!(
            sandbox.run(&format!("run suite.yaml {flag}")).exits(2).err,
            format!("error: {cause}\n")
        );
    }
}

#[test]
fn an_export_never_replaces_the_suite_its_cases_or_its_replies() {
    let sandbox = Sandbox::new();
    let files = [
        ("s.json", r#"{"cases": "c.csv", "model": "replay:r.jsonl"}"#),
        ("c.csv", "id,input,expected\n2,q,no"),
        ("r.jsonl", REPLIES),
    ];
    for (name, text) in files.iter() {
        _ = sandbox.write(name, text);
    }
    sandbox
        .write("out.json", "older")
        .run("run s.json -o out.json")
        .exits(0);
    for (name, text) in files {
        for command in ["run s.json", "export latest", "run --resume latest"] {
            let refused = sandbox.run(&format!("{command} -o ./{name}")).exits(2);
            assert_eq!(
                refused.err,
                format!("error: ./{name} is an input of the run; choose another file\n")
            );
            assert_eq!(sandbox.read(name), text);
        }
    }
    assert_eq!(sandbox.run("list").out.lines().count(), 2);
}
