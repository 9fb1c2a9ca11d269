//! A made-up suite in English and Chinese, whose stored replies fail in every layer.

use std::path::Path;

use serde_json::{Value, json};

/// If a page took this for markup, it would change the title.
pub(super) const SCRIPT: &str =
    "</pre><script>document.title = 'ran'</script><img src=x onerror=\"document.title = 'ran'\">";

const CASES: u64 = 60;

const SUITE: &str = r#"
model: replay:orders.replies.jsonl
cases: orders.jsonl
prompt: "{{ documents.order }}\n{{ input }}"
grading: {method: json_subset}
min_pass_rate: 0.7
conditions:
  short_prompt: {}
  with_format: {system: "Reply with JSON only: answer, sources and note."}
guard:
  name: cited_answer
  version: 1
  schema: {type: object, required: {answer: number, sources: array, note: string}}
  evidence: {each: "$.sources[*]"}
  rules: [{id: has_sources, non_empty: $.sources}]
  claims: {text: [$.note]}
"#;

/// Writes `orders.yaml`. A higher `round` has fewer faults.
pub(super) fn write(folder: &Path, round: u64) -> std::io::Result<()> {
    let mut cases = String::new();
    let mut replies = String::new();
    for number in 0..CASES {
        let is_chinese = number % 3 == 1;
        let price = 12 + number;
        let id = format!(
            "{}-{:02}",
            if is_chinese { "訂單" } else { "order" },
            number + 1
        );
        let (input, item) = if is_chinese {
            ("一盞檯燈多少錢？", "檯燈")
        } else {
            ("What does one lamp cost?", "lamp")
        };
        let case = json!({
            "id": id, "input": input, "expected": {"answer": price}, "task_type": if is_chinese { "中文" } else { "English" },
            "documents": {"order": {"lines": [{"item": item, "quantity": 2, "price": price}]}},
        });
        cases += &format!("{case}\n");
        for (condition, one_in) in [
            ("short_prompt", 7 + 3 * round),
            ("with_format", 19 + 6 * round),
        ] {
            for (attempt, reply) in
                (0_u64..).zip(attempts(number, number % one_in, price, is_chinese))
            {
                let usage =
                    json!({"input_tokens": 84 + 70 * attempt, "output_tokens": reply.len() / 3});
                let line = json!({"case_id": id, "condition": condition, "attempt": attempt, "reply": reply, "usage": usage});
                replies += &format!("{line}\n");
            }
        }
    }
    for (name, text) in [
        ("orders.yaml", SUITE),
        ("orders.jsonl", &cases),
        ("orders.replies.jsonl", &replies),
    ] {
        std::fs::write(folder.join(name), text)?;
    }
    Ok(())
}

/// The first reply with this fault, and its repair.
fn attempts(number: u64, fault: u64, price: u64, is_chinese: bool) -> Vec<String> {
    let note = |price| {
        if is_chinese {
            format!("一盞檯燈的價格是 {price} 元。")
        } else {
            format!("One lamp costs {price}.")
        }
    };
    let reply = |answer: Value, sources: &[&str], said: u64| {
        format!(
            r#"{{"answer": {answer}, "sources": {}, "note": {}}}"#,
            json!(sources),
            json!(note(said))
        )
    };
    let source = ["$.lines[0].price"];
    let right = reply(json!(price), &source, price);
    match fault {
        _ if number == 6 => vec![format!("{SCRIPT}{right}"), right],
        0 => vec![format!("```json\n{right}\n```"), right],
        1 => vec![
            reply(json!(price), &["$.lines[0].prices"], price + 900),
            reply(json!(price), &source, price + 900),
        ],
        2 => vec![reply(json!(2 * price), &source, price)],
        3 => vec![reply(json!(price.to_string()), &source, price), right],
        4 => vec![reply(json!(price), &[], price); 2],
        _ => vec![right],
    }
}
