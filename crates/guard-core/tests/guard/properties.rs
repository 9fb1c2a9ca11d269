//! Seeded comparisons with the libraries that work on `serde_json::Value`.

use fastrand::Rng;
use guard_core::{Documents, Guard};
use json::{JsonPath, SyntaxCause, Value};
use serde_json::{Value as Plain, json};

const KEYS: [&str; 6] = ["a", "b", "ship-to", "名", "it's", "q\"\\\n"];

fn pick<T: Clone>(random: &mut Rng, options: &[T]) -> T {
    options[random.usize(..options.len())].clone()
}

fn value(random: &mut Rng, depth: usize) -> Plain {
    match random.u8(..if depth == 0 { 4 } else { 8 }) {
        0 => pick(random, &[json!(null), json!(true), json!(false)]),
        1 => json!(random.i64(-3..4)),
        2 => json!(f64::from(random.i32(-6..7)) / 2.0),
        3 => json!(pick(random, &["", "a", "ab", "😀\t", "2026-01-02"])),
        4 | 5 => (0..random.usize(..4))
            .map(|_| value(random, depth - 1))
            .collect(),
        _ => (0..random.usize(..5))
            .map(|_| (pick(random, &KEYS), value(random, depth - 1)))
            .collect(),
    }
}

#[test]
fn our_parse_agrees_with_serde_json() {
    let mut random = Rng::with_seed(1);
    let mut accepted = 0;
    let mut refused = 0;
    for _ in 0..20_000 {
        let mut text: Vec<char> = format!("{:#}", value(&mut random, 3)).chars().collect();
        for _ in 0..random.usize(..3) {
            let at = random.usize(..=text.len());
            let insert = pick(
                &mut random,
                &[
                    "", ",", "\"", "\\", "}", "[", "e9", "e999", "-", "0", ".", "\\ud83d",
                    "\\u0061", "\"a\":1,", "\u{a0}", "\0",
                ],
            );
            text.splice(at..(at + random.usize(..2)).min(text.len()), insert.chars());
        }
        let text = String::from_iter(text);
        match (Value::parse(&text), serde_json::from_str::<Plain>(&text)) {
            (Ok(ours), Ok(theirs)) => {
                accepted += 1;
                assert_eq!(
                    serde_json::from_str::<Plain>(&ours.to_string()).unwrap(),
                    theirs,
                    "{text}"
                );
            }
            (Err(_), Err(_)) => refused += 1,
            // serde_json lets the last of two equal keys win.
            (Err(error), Ok(_)) => assert!(
                matches!(error.cause, SyntaxCause::DuplicateKey(_)),
                "{text}: {error}"
            ),
            (Ok(_), Err(error)) => panic!("{text}: {error}"),
        }
    }
    assert!(accepted > 2000 && refused > 2000);
}

fn schema(random: &mut Rng, depth: usize) -> Plain {
    let keyword = |random: &mut Rng| match random.u8(..if depth == 0 { 8 } else { 14 }) {
        0 | 1 => (
            "type",
            json!(pick(
                random,
                &["object", "array", "string", "integer", "number", "null"]
            )),
        ),
        2 => (
            pick(
                random,
                &[
                    "minimum",
                    "exclusiveMaximum",
                    "minLength",
                    "maxItems",
                    "minProperties",
                ],
            ),
            json!(random.u8(..3)),
        ),
        3 => ("enum", json!([value(random, 1), value(random, 0)])),
        4 => ("const", value(random, 1)),
        5 => ("required", json!([pick(random, &KEYS)])),
        6 => ("uniqueItems", json!(true)),
        7 => pick(
            random,
            &[
                ("multipleOf", json!(1.5)),
                ("format", json!("date")),
                ("additionalProperties", json!(false)),
            ],
        ),
        8 | 9 => (
            "properties",
            json!({pick(random, &KEYS): schema(random, depth - 1)}),
        ),
        10 | 11 => (
            pick(
                random,
                &[
                    "items",
                    "not",
                    "contains",
                    "propertyNames",
                    "unevaluatedProperties",
                ],
            ),
            schema(random, depth - 1),
        ),
        _ => (
            pick(random, &["anyOf", "oneOf", "allOf"]),
            json!([schema(random, depth - 1), schema(random, depth - 1)]),
        ),
    };
    (0..random.usize(1..3)).map(|_| keyword(random)).collect()
}

#[test]
fn our_schema_verdict_agrees_with_jsonschema_on_a_plain_value() {
    let mut random = Rng::with_seed(2);
    for _ in 0..600 {
        let schema = schema(&mut random, 3);
        let ours = Guard::none()
            .with_schema(&Value::of(&schema).unwrap())
            .unwrap();
        let theirs = jsonschema::options()
            .should_validate_formats(true)
            .build(&schema)
            .unwrap();
        for _ in 0..20 {
            let reply = value(&mut random, 3);
            let documents = Documents::new();
            let verdict = ours.check(&*reply.to_string(), &documents).unwrap();
            assert_eq!(
                verdict.passed,
                theirs.is_valid(&reply),
                "{schema} on {reply}"
            );
            assert!(
                verdict
                    .marks(&reply.to_string())
                    .all(|(_, bytes)| !bytes.is_empty())
            );
        }
    }
}

#[test]
fn our_path_walk_agrees_with_the_rfc_9535_library() {
    let segments = [
        ".a",
        ".b",
        ".名",
        ".*",
        "[0]",
        "[-1]",
        "[*]",
        "..a",
        "..*",
        "..[0]",
        "['ship-to']",
        "['it\\'s']",
        r#"["q\"\\\n"]"#,
        "[ 'a' , 1 ]",
        "[1:]",
        "[?@.a]",
        "[01]",
        "[-0]",
        ".1",
        ".ship-to",
        "[",
        ".",
        "['a\\\"']",
        " .a",
    ];
    let mut random = Rng::with_seed(3);
    let mut selected = 0;
    for _ in 0..10_000 {
        let path: String = std::iter::once("$")
            .chain((0..random.usize(..4)).map(|_| pick(&mut random, &segments)))
            .collect();
        let document = value(&mut random, 4);
        let ours = JsonPath::parse(&path);
        let theirs = serde_json_path::JsonPath::parse(&path);
        assert_eq!(ours.is_ok(), theirs.is_ok(), "{path}");
        if let (Ok(ours), Ok(theirs)) = (ours, theirs) {
            let parsed = Value::of(&document).unwrap();
            let found = ours.select(parsed.node());
            selected += found.len();
            assert!(
                found
                    .iter()
                    .map(|node| serde_json::Value::from(*node))
                    .eq(theirs.query(&document).iter().map(|value| (*value).clone())),
                "{path} on {document}"
            );
            for node in found {
                let spelled = JsonPath::parse(&parsed.node().locate(node).to_string()).unwrap();
                assert_eq!(
                    spelled
                        .select(parsed.node())
                        .iter()
                        .map(|again| again.id())
                        .collect::<Vec<_>>(),
                    [node.id()]
                );
            }
        }
    }
    assert!(selected > 3000);
}
