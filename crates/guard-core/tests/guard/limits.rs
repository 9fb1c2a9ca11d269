//! Past a limit the refusal is clear; below it, large input is judged whole. Quadratic work would not finish here.

use guard_core::files::Source;
use guard_core::limits;
use itertools::Itertools;

use crate::{check, codes, documents, guard};

const MANY: usize = 100_000;

#[test]
fn depth_and_size_are_refused_just_past_their_limits() {
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    assert!(check(&guard("schema: {items: {$ref: '#'}}"), &nested(limits::DEPTH)).passed);
    for reply in [nested(limits::DEPTH + 1), "[".repeat(1 << 20), format!("\"{}\"", "a".repeat(limits::REPLY_BYTES))] {
        assert_eq!(codes(&check(&guard(""), &reply)), ["over_limit"]);
    }
}

#[test]
fn every_one_of_very_many_violations_is_reported_and_the_prompt_stays_short() {
    let reply = format!("{{{}}}", (0..MANY).map(|number| format!(r#""key{number}":{number}"#)).join(","));
    for schema in ["{additionalProperties: {type: string}}", "{properties: {a: true}, additionalProperties: false}"] {
        let verdict = check(&guard(&format!("schema: {schema}")), &reply);
        assert_eq!(verdict.violations.len(), MANY);
        assert!(verdict.repair_prompt().unwrap().len() < 3000);
    }
}

#[test]
fn a_long_list_is_checked_for_repeats() {
    let items = (0..MANY).map(|number| format!(r#"{{"id":1000000000000000000000{number}}}"#)).join(",");
    assert!(check(&guard("schema: {uniqueItems: true}"), &format!("[{items}]")).passed);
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
        let verdict = guard("evidence: {each: '$[*]'}").check(&*format!(r#"["{path}"]"#), &documents(&deep)).unwrap();
        assert_eq!(codes(&verdict), ["bad_path"], "{path}");
    }
}

#[test]
fn a_deep_fault_in_a_recursive_union_is_explained() {
    let branch = |name| format!("{{properties: {{op: {{const: {name}}}, of: {{$ref: '#'}}}}, type: object}}");
    let guard =
        guard(&format!("schema: {{anyOf: [{}, {}, {}, {{type: number}}]}}", branch("a"), branch("b"), branch("c")));
    let verdict = check(&guard, &format!("{}null{}", r#"{"op": "a", "of": "#.repeat(60), "}".repeat(60)));
    assert_eq!(verdict.layer, Some(guard_core::Layer::Schema));
}

#[test]
fn yaml_aliases_cannot_multiply_without_end() {
    let levels =
        (1..30).map(|level| format!("l{level}: &l{level} [{}]\n", format!("*l{},", level - 1).repeat(9))).join("");
    let error = Source::parse("bomb.yaml", format!("l0: &l0 [x]\n{levels}")).unwrap_err();
    assert!(error.cause.starts_with("aliases add more than the limit"), "{error}");
}

#[test]
fn a_path_that_is_cut_off_anywhere_is_refused() {
    for whole in [r#"$["a\u00e9\ud83d\ude00\n"]"#, r"$[?@.a == 'x\uD83D\uDE00\'' && match(@.b, '\\d')]"] {
        assert!(guard_core::Path::parse(whole).is_ok(), "{whole}");
        (2..whole.len()).for_each(|end| assert!(guard_core::Path::parse(&whole[..end]).is_err(), "{}", &whole[..end]));
    }
}

#[test]
fn a_regular_expression_is_charged_for_its_repeats() {
    let dates = documents(&format!(r#"{{"dates": [{}]}}"#, [r#""2025-03""#; 20].join(",")));
    for (pattern, found) in [
        ("[0-9]{4}-[0-9]{2}", &[][..]),
        ("(a{1000}){100}", &["bad_path"]),
        (r"\\\\p{L}{1,900}", &["bad_path"]),
        (r"a\\u007B999}", &["bad_path"]),
    ] {
        let reply = format!(r#"["$[?match(@, '{pattern}')]"]"#);
        let verdict = guard("evidence: {each: '$[*]'}").check(&*reply, &dates).unwrap();
        assert_eq!(codes(&verdict), found, "{pattern}");
    }
}

#[test]
fn a_rule_has_one_allowance_for_all_of_its_matches() {
    let reply = serde_json::to_string(&Vec::from_iter(0..20_000)).unwrap();
    let check = |requirement: &str| {
        let guard = guard(&format!("rules: [{{id: r, each: '$[*]', require: {requirement}}}]"));
        guard.check(&*reply, &documents("{}")).unwrap()
    };
    assert!(check("this >= 0").passed);
    let [violation] = &check("this in reply").violations[..] else { panic!("the rule must stop at its first refusal") };
    assert!(violation.message.contains("limit of 5000000 steps"), "{violation:?}");
}
