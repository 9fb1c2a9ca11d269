//! Past a limit the refusal is clear; below it, large input is judged whole. Quadratic work would not finish here.

use guard_core::limits;
use itertools::Itertools;
use json::files::Source;

use crate::{check, codes, documents, guard};

const MANY: usize = 100_000;

#[test]
fn depth_and_size_are_refused_just_past_their_limits() {
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    assert!(
        check(
            &guard("schema: {items: {$ref: '#'}}"),
            &nested(json::limits::DEPTH)
        )
        .passed
    );
    for reply in [
        nested(json::limits::DEPTH + 1),
        "[".repeat(1 << 20),
        format!("\"{}\"", "a".repeat(limits::REPLY_BYTES)),
    ] {
        assert_eq!(codes(&check(&guard(""), &reply)), ["over_limit"]);
    }
}

fn object_with_keys(keys: usize) -> String {
    format!(
        "{{{}}}",
        (0..keys)
            .map(|number| format!(r#""key{number}":{number}"#))
            .join(",")
    )
}

#[test]
fn the_first_hundred_violations_are_listed_and_the_rest_counted() {
    for layer in [
        "schema: {additionalProperties: {type: string}}",
        "schema: {properties: {a: true}, additionalProperties: false}",
        "rules: [{id: text, each: '$.*', require: this is string}]",
        "evidence: {each: '$.*'}",
    ] {
        let verdict = guard(layer)
            .check(&*object_with_keys(5000), &documents(r#"{"d": 1}"#))
            .unwrap();
        assert_eq!(
            (verdict.violations.len(), verdict.more_violations),
            (100, 4900),
            "{layer}"
        );
        assert_eq!(verdict.violations[99].path, "$.key99", "{layer}");
        let prompt = verdict.repair_prompt().unwrap();
        assert!(
            prompt.len() < 3000 && prompt.contains("- and 4980 more"),
            "{prompt}"
        );
    }
}

#[test]
fn the_search_for_violations_ends_and_says_so() {
    let verdict = check(
        &guard("schema: {additionalProperties: {type: string}, required: [key99999]}"),
        &object_with_keys(MANY),
    );
    assert_eq!(
        codes(&verdict),
        [["type"; 99].as_slice(), &["over_limit"]].concat()
    );
    assert!((19_000..MANY).contains(&verdict.more_violations));
}

#[test]
fn a_rule_that_forbids_repair_is_heard_behind_a_hundred_other_violations() {
    let guard = guard(
        "rules: [{id: text, each: '$.*', require: this is string}, {id: never, require: 'false', repair: false}]",
    );
    let verdict = check(&guard, &object_with_keys(500));
    assert_eq!(
        (
            codes(&verdict)[99],
            verdict.more_violations,
            verdict.repair_prompt()
        ),
        ("never", 401, None)
    );
}

#[test]
fn references_that_double_at_each_level_end_in_a_verdict() {
    for union in ["allOf", "anyOf", "oneOf"] {
        for leaf in ["{type: string}", "false"] {
            let level = |at: usize| {
                format!(
                    "d{at}: {{{union}: [{{$ref: '#/$defs/d{0}'}}, {{$ref: '#/$defs/d{0}'}}]}}",
                    at + 1
                )
            };
            let schema = format!(
                "schema: {{$ref: '#/$defs/d0', $defs: {{{}, d40: {leaf}}}}}",
                (0..40).map(level).join(", ")
            );
            assert_eq!(
                codes(&check(&guard(&schema), "1")),
                ["over_limit"],
                "{union} {leaf}"
            );
        }
    }
}

#[test]
fn a_pattern_that_backtracks_is_bounded_and_never_passes_by_giving_up() {
    const WORDS: &str = r"'^(?!\s)(\w+\s?)*(?<!\s)$'";
    let sentences = format!(
        "[{}]",
        (0..1000)
            .map(|number| format!(r#""the quick brown fox jumps over the lazy dog {number}.""#))
            .join(",")
    );
    for schema in [
        format!("{{items: {{pattern: {WORDS}}}}}"),
        format!("{{items: {{not: {{pattern: {WORDS}}}}}}}"),
    ] {
        assert_eq!(
            codes(&check(&guard(&format!("schema: {schema}")), &sentences)),
            ["over_limit"],
            "{schema}"
        );
    }
    let by_key = guard(&format!(
        "schema: {{patternProperties: {{{WORDS}: false}}}}"
    ));
    assert_eq!(
        codes(&check(
            &by_key,
            r#"{"the quick brown fox jumps over the lazy dog.": 1}"#
        )),
        ["over_limit"]
    );

    let usual = guard(&format!("schema: {{items: {{pattern: {WORDS}}}}}"));
    assert!(check(&usual, &sentences.replace('.', "")).passed);
    assert_eq!(
        check(&usual, r#"["a b", " a"]"#).failure_reason.unwrap(),
        r"Key '[1]' must match the pattern ^(?!\s)(\w+\s?)*(?<!\s)$"
    );
}

#[test]
fn a_long_list_is_checked_for_repeats() {
    let items = (0..MANY)
        .map(|number| format!(r#"{{"id":1000000000000000000000{number}}}"#))
        .join(",");
    assert!(check(&guard("schema: {uniqueItems: true}"), &format!("[{items}]")).passed);
    let repeated = format!(r#"[{items},{{"id":10000000000000000000007}}]"#);
    assert_eq!(
        codes(&check(&guard("schema: {uniqueItems: true}"), &repeated)),
        ["uniqueItems"]
    );
}

#[test]
fn a_costly_citation_is_refused_before_it_runs() {
    let deep = format!(r#"{{"deep": {}0{}}}"#, "[1,2,".repeat(100), "]".repeat(100));
    let nested_filters = format!("${}{}", "[?@".repeat(40), "]".repeat(40));
    for path in [
        "$..*..*..*..*..*",
        "$..*..*..*..*[0:]",
        &nested_filters,
        &format!("${}", "[*,*,*,*]".repeat(30)),
        &format!("${}", ".a".repeat(2000)),
    ] {
        let verdict = guard("evidence: {each: '$[*]'}")
            .check(&*format!(r#"["{path}"]"#), &documents(&deep))
            .unwrap();
        assert_eq!(codes(&verdict), ["bad_path"], "{path}");
    }
}

#[test]
fn a_deep_fault_in_a_recursive_union_is_blocked_without_a_full_explanation() {
    let branch = |name| {
        format!("{{properties: {{op: {{const: {name}}}, of: {{$ref: '#'}}}}, type: object}}")
    };
    let guard = guard(&format!(
        "schema: {{anyOf: [{}, {}, {}, {{type: number}}]}}",
        branch("a"),
        branch("b"),
        branch("c")
    ));
    let verdict = check(
        &guard,
        &format!(
            "{}null{}",
            r#"{"op": "a", "of": "#.repeat(60),
            "}".repeat(60)
        ),
    );
    assert_eq!(codes(&verdict), ["over_limit"]);
}

#[test]
fn yaml_aliases_cannot_multiply_without_end() {
    let levels = (1..30)
        .map(|level| {
            format!(
                "l{level}: &l{level} [{}]\n",
                format!("*l{},", level - 1).repeat(9)
            )
        })
        .join("");
    let error = Source::parse("bomb.yaml", format!("l0: &l0 [x]\n{levels}")).unwrap_err();
    assert!(
        error.cause.starts_with("aliases add more than the limit"),
        "{error}"
    );
}

#[test]
fn a_path_that_is_cut_off_anywhere_is_refused() {
    for whole in [
        r#"$["a\u00e9\ud83d\ude00\n"]"#,
        r"$[?@.a == 'x\uD83D\uDE00\'' && match(@.b, '\\d')]",
    ] {
        assert!(json::JsonPath::parse(whole).is_ok(), "{whole}");
        for end in 2..whole.len() {
            assert!(
                json::JsonPath::parse(&whole[..end]).is_err(),
                "{}",
                &whole[..end]
            );
        }
    }
}

#[test]
fn a_regular_expression_is_charged_for_its_repeats() {
    let dates = documents(&format!(
        r#"{{"dates": [{}]}}"#,
        [r#""2025-03""#; 20].join(",")
    ));
    for (pattern, found) in [
        ("[0-9]{4}-[0-9]{2}", &[][..]),
        ("(a{1000}){100}", &["bad_path"]),
        (r"\\\\p{L}{1,900}", &["bad_path"]),
        (r"a\\u007B999}", &["bad_path"]),
    ] {
        let reply = format!(r#"["$[?match(@, '{pattern}')]"]"#);
        let verdict = guard("evidence: {each: '$[*]'}")
            .check(&*reply, &dates)
            .unwrap();
        assert_eq!(codes(&verdict), found, "{pattern}");
    }
}

#[test]
fn a_rule_has_one_allowance_for_all_of_its_matches() {
    let reply = serde_json::to_string(&Vec::from_iter(0..20_000)).unwrap();
    let check = |requirement: &str| {
        let guard = guard(&format!(
            "rules: [{{id: r, each: '$[*]', require: {requirement}}}]"
        ));
        guard.check(&*reply, &documents("{}")).unwrap()
    };
    assert!(check("this >= 0").passed);
    let [violation] = &check("this in reply").violations[..] else {
        panic!("the rule must stop at its first refusal")
    };
    assert!(
        violation.message.contains("limit of 5000000 steps"),
        "{violation:?}"
    );
}
