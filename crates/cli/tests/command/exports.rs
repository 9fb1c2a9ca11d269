//! The `csv`, `junit` and `html` exports, and how a file is replaced.

use serde_json::json;

use crate::Sandbox;

pub(crate) const SCRIPT: &str = "</pre><script>alert(1)</script><!-- results -->";

impl Sandbox {
    /// A run in which each text is both a case's id and its blocked reply. The last case gets no reply.
    pub(crate) fn with_blocked_replies(texts: &[&str]) -> Self {
        let sandbox = Self::new();
        let case = |id: &&str| json!({"id": id, "input": id, "task_type": id, "output_schema": {"type": "object"}});
        let replies = texts
            .iter()
            .map(|text| json!({"case_id": text, "reply": text}));
        sandbox
            .write_lines("cases.jsonl", texts.iter().chain(&["silent"]).map(case))
            .write_lines(
                "replies.jsonl",
                replies.chain([json!({"case_id": "silent", "error": "<b>down</b>"})]),
            )
            .write(
                "suite.yaml",
                "cases: cases.jsonl\nmodel: replay:replies.jsonl",
            )
            .run("run suite.yaml")
            .exits(3);
        sandbox
    }
}

#[test]
fn a_csv_keeps_chinese_and_line_breaks_and_has_no_formula() {
    let plain = ["靜息心率 58", "a,\"b\"\r\nc"];
    let formulas = ["=1+1", "+1", "-1+1", "@SUM(A1)", "\t=1", " =1", "＝1"];
    let sandbox = Sandbox::with_blocked_replies(&[&plain[..], &formulas].concat());
    sandbox.run("export latest -o run.csv").exits(0);
    let text = sandbox.read("run.csv");
    let mut sheet = csv::Reader::from_reader(text.strip_prefix('\u{feff}').unwrap().as_bytes());
    let actual = sheet
        .headers()
        .unwrap()
        .iter()
        .position(|heading| heading == "actual")
        .unwrap();
    let rows: Vec<_> = sheet.records().map(Result::unwrap).collect();
    let wanted = plain
        .map(str::to_owned)
        .into_iter()
        .chain(formulas.map(|text| format!("'{text}")));
    assert_eq!(
        rows.iter().map(|row| &row[actual]).collect::<Vec<_>>(),
        wanted.chain([String::new()]).collect::<Vec<_>>()
    );
    assert!(
        rows.iter()
            .flatten()
            .all(|cell| !cell.trim_start().starts_with(['=', '+', '-', '@'])),
        "{text}"
    );
}

#[test]
fn a_reply_too_long_for_a_cell_is_cut_and_says_so() {
    let text = Sandbox::with_blocked_replies(&[&"😀".repeat(20_000)])
        .run("export latest --format csv")
        .exits(0)
        .out;
    let row = csv::Reader::from_reader(text.as_bytes())
        .records()
        .next()
        .unwrap()
        .unwrap();
    assert!(
        row.iter().all(|cell| cell.encode_utf16().count() <= 32_767)
            && row[0].ends_with("has it whole]")
    );
}

#[test]
fn junit_is_well_formed_whatever_a_reply_holds() {
    let sandbox = Sandbox::with_blocked_replies(&["a\0\u{1b}[31m\u{ffff}", "]]><&\"'\n中文"]);
    sandbox.run("export latest -o run.xml").exits(0);
    let text = sandbox.read("run.xml");
    let xml = roxmltree::Document::parse(&text).unwrap();
    let texts = |tag| {
        xml.descendants()
            .filter(|node| node.has_tag_name(tag))
            .filter_map(|node| node.text())
            .collect::<Vec<_>>()
    };
    assert_eq!(
        texts("failure"),
        [r"a\u0000\u001b[31m\uffff", "]]><&\"'\n中文"]
    );
    assert!(texts("error")[0].contains("<b>down</b>"));
    let suite = xml.root_element().first_element_child().unwrap();
    assert_eq!(
        ["tests", "failures", "errors"].map(|name| suite.attribute(name).unwrap()),
        ["3", "2", "1"]
    );
}

#[test]
fn the_html_report_stands_alone_and_replies_stay_text() {
    let page = Sandbox::with_blocked_replies(&[SCRIPT, "中文"])
        .run("export latest --format html")
        .exits(0)
        .out;
    assert!(
        page.contains("&lt;script&gt;alert(1)")
            && page.contains("中文")
            && page.trim_end().ends_with("</html>")
    );
    for markup in [
        "<script",
        "<b>down",
        "src=",
        "href=\"/",
        "href=\"?",
        "href=\"http",
        "url(",
    ] {
        assert!(!page.contains(markup), "{markup}");
    }
}

/// A limit on the size of files stands in for the full disk.
#[cfg(unix)]
#[test]
fn a_file_is_replaced_only_by_a_complete_one() {
    let sandbox = Sandbox::with_blocked_replies(&[&"long ".repeat(40_000)]);
    let done = sandbox
        .shell(
            "mkdir out; echo old > out/run.json; trap '' XFSZ; ulimit -f 200; replyguard export latest -o out/run.json",
        )
        .exits(2);
    assert!(
        done.err.contains("out/run.json") && done.err.contains("cannot be written"),
        "{}",
        done.err
    );
    assert_eq!(
        (
            sandbox.read("out/run.json"),
            sandbox.path("out").read_dir().unwrap().count()
        ),
        ("old\n".to_owned(), 1)
    );
    sandbox.run("export latest -o out/run.json").exits(0);
    assert_eq!(
        sandbox.read("out/run.json"),
        sandbox.run("export latest").out
    );
    assert!(
        sandbox
            .run("export latest --format csv -o .replyguard/runs.db")
            .exits(2)
            .err
            .contains("the store itself")
    );
}
