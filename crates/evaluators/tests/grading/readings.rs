//! What `as`, `tolerance`, `similarity`, `extract` and `$one_of` forgive, and what they do not.

use evaluators::GradingAudit;
use json::Value;
use serde_json::{Value as Plain, json};

use crate::{grade, grading, is_right};

#[track_caller]
fn assert_pairs(options: &str, equal: Plain, unequal: Plain) {
    let yaml = format!("fields: {{$.x: {options}}}");
    for (pairs, are_equal) in [(equal, true), (unequal, false)] {
        for pair in pairs.as_array().unwrap() {
            let reply = json!({"x": pair[1]}).to_string();
            assert_eq!(
                is_right(&yaml, json!({"x": pair[0]}), &reply),
                are_equal,
                "{options}: {pair}"
            );
        }
    }
}

#[test]
fn text_forgives_form_and_no_meaning() {
    let equal = json!([
        ["ACME, INC.", "Acme Inc"],
        ["ＡＢＣ　１２", "abc 12"],
        ["ｶﾞｽ", "ガス"],
        ["Straße", "STRASSE"],
        ["MR D.I.Y.", "Mr DIY"],
        ["SDN.BHD.", "Sdn Bhd"],
        ["McDonald’s", "McDonalds"],
        ["NO.53,JALAN 18", "No. 53, Jalan 18"],
        ["台北 101", "台北101"],
        ["A-118", "a 118"],
        [12, "12"],
        ["a\nb", "a  b"],
        ["Smith - Jones", "Smith Jones"],
    ]);
    let unequal = json!([
        ["1/2", "12"],
        ["2.1", "21"],
        ["2.1", "2 1"],
        ["café", "cafe"],
        ["-5", "5"],
        ["-RM5.00", "RM5.00"],
        ["(5.00)", "5.00"],
        ["1/2\" pipe", "1/2' pipe"],
        ["a != b", "a = b"],
        ["-$5", "$5"],
        [".5", "5"],
        ["10²", "102"],
        ["C#", "C"],
        ["C++", "C"],
        ["5%", "5"],
        ["O-", "O"],
        ["not able", "notable"],
        ["-", "?"],
        ["-", ""],
        ["null", null],
        [null, ""],
        ["a", ["a"]],
    ]);
    assert_pairs("{as: text}", equal, unequal);
    assert_pairs(
        "{as: text, similarity: 0.9}",
        json!([["abcdefghij", "ABCDEFGHIX"], ["abcdefghij", "bcdefghij"]]),
        json!([["abcdefghij", "abcdefghXY"], ["abc", ""]]),
    );
}

#[test]
fn similarity_is_that_of_the_plain_edit_distance() {
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..3000 {
        let [one, other] = [(); 2].map(|()| {
            (0..random.usize(1..12))
                .map(|_| random.char('a'..='c'))
                .collect::<String>()
        });
        let percent = random.usize(1..=10) * 10;
        let longer = one.len().max(other.len());
        let is_similar = 100 * (longer - strsim::levenshtein(&one, &other)) >= percent * longer;
        let yaml = format!("{{as: text, similarity: {}}}", percent as f64 / 100.0);
        assert_eq!(
            is_right(&yaml, json!(one), &other),
            is_similar,
            "{one} {other} {percent}"
        );
    }
}

#[test]
fn numbers_are_read_with_their_currency_and_compared_exactly() {
    let equal = json!([
        ["RM 1,210.50", 1210.5],
        ["(98.20)", -98.2],
        ["($2,164.70)", "-2164.7"],
        [14.9, "14.90"],
        ["US$ 5", "5 USD"],
        ["1,00,000", 1e5],
        ["1 210", "1'210"],
        ["１２元", 12],
        ["5-", "-€5"],
        [18, "18."],
        ["10%", "10.0 %"],
        [0, "-0.00"],
        ["Rs. 5", 5],
        [0.5, "$.50"],
    ]);
    let unequal = json!([
        ["12345678901234567890", "12345678901234567891"],
        [15, "1,5"],
        [5, "5k"],
        ["$9", "9¢"],
        [5, "5 million"],
        [10, "10%"],
        [12, "1 2"],
        [5, "--5"],
        [12, "SKU 12"],
        [1, true],
        [0, ""],
        [0, null],
        [5, "5 or 6"],
        [1210, "1.210"],
        [5, "(5)"],
        [1, "1e99999999999"],
    ]);
    assert_pairs("{as: number}", equal, unequal);
    assert_pairs(
        "{as: number, decimal: ','}",
        json!([["1.210,50 €", 1210.5], [1210, "1.210"]]),
        json!([[1210, "1,210"]]),
    );
    assert_pairs(
        "{tolerance: 0.01}",
        json!([[0.3, 0.31], [0.3, 0.29]]),
        json!([[0.3, 0.3101], [0.3, "0.3"]]),
    );
    assert_pairs(
        "{as: number, tolerance: 1%}",
        json!([[-200, "(202)"]]),
        json!([[200, 202.01], [0, 0.001], ["10%", 10]]),
    );
    assert!(!is_right(
        "tolerance: 0.5",
        json!(["12345678901234567890".parse::<u64>().unwrap()]),
        "[12345678901234567891]"
    ));
    assert!(is_right(
        "{tolerance: 0.1, fields: {$.a: {as: number}}}",
        json!({"a": 1, "b": [1]}),
        r#"{"a": "1.1", "b": [0.9]}"#
    ));
}

#[test]
fn dates_are_days_of_the_calendar() {
    let spellings = [
        "10 MAY 2018",
        "10/05/18",
        "2018年5月10日",
        "10.5.2018",
        "May 10th, 2018",
        "Thu, 10-May-18",
        "20180510",
        "2018/05/10",
        "2018-05-10T23:10:00+08:00",
        "10/05/2018 8:13:39 PM",
        "10052018",
        "10/05/2018 8 PM",
        "8:13 PM 10/05/2018",
        "10 May 2018, 8:13 PM MYT",
        "Thu May 10 08:00:00 2018",
        "20180510T083000",
        "2018年5月10日 星期四",
    ];
    let others = [
        "05/10/2018",
        "2018-10-05",
        "10 May 2019",
        "May 2018",
        "10/05",
        "10 or 11 May 2018",
        "not 10 May 2018",
        "",
    ];
    let against = |texts: &[&str]| {
        texts
            .iter()
            .map(|text| json!(["2018-05-10", text]))
            .collect()
    };
    assert_pairs(
        "{as: date, order: dmy}",
        against(&spellings),
        against(&others),
    );
    assert_pairs(
        "{as: date, order: mdy}",
        against(&["05/10/18", "10 May 2018"]),
        against(&["10/05/2018"]),
    );
    assert_pairs(
        "{as: date}",
        json!([["25/12/2018", "Dec 25 2018"], ["05/05/18", "2018-05-05"]]),
        against(&["10/05/2018", "05/10/2018"]),
    );
    assert_pairs(
        "{as: date, order: dmy}",
        json!([]),
        json!([["2018-12-25", "12/25/2018"]]),
    );
}

#[test]
fn the_last_entry_decides_and_a_reading_reaches_into_what_it_selects() {
    let expected = json!({"id": "a", "tags": ["x", "y"], "name": "b"});
    let yaml = "fields: {$.*: {as: text}, $.id: {}, $.tags: {as: text, unordered: true}}";
    assert!(is_right(
        yaml,
        expected.clone(),
        r#"{"id": "a", "tags": ["Y", "X"], "name": "B"}"#
    ));
    assert!(!is_right(
        yaml,
        expected.clone(),
        r#"{"id": "A", "tags": ["x", "y"], "name": "b"}"#
    ));
    assert!(is_right(
        "{as: text, fields: {$.tags: {unordered: true}}}",
        expected,
        r#"{"id": "A", "tags": ["Y", "X"], "name": "B"}"#
    ));
}

#[test]
fn a_choice_stands_anywhere_and_paths_pass_through_it() {
    let expected = json!({"to": {"$one_of": [{"city": "Lima"}, null]}, "n": [{"$one_of": [1, 2]}]});
    let yaml = "fields: {$.to.city: {as: text}}";
    for reply in [
        r#"{"to": {"city": "LIMA"}, "n": [2]}"#,
        r#"{"to": null, "n": [1]}"#,
        r#"{"n": [1]}"#,
    ] {
        assert!(is_right(yaml, expected.clone(), reply), "{reply}");
    }
    for reply in [
        r#"{"to": {}, "n": [2]}"#,
        r#"{"n": []}"#,
        r#"{"n": [{"$one_of": [1, 2]}]}"#,
    ] {
        assert!(!is_right(yaml, expected.clone(), reply), "{reply}");
    }
    assert!(is_right(
        "as: text",
        json!({"$one_of": ["Paris", "Lutetia"]}),
        "LUTETIA."
    ));
}

#[test]
fn extract_takes_the_last_match_outside_the_reasoning() {
    let yaml = "{extract: 'A: (.*)', as: number}";
    assert!(is_right(
        yaml,
        json!("3000"),
        "A: 2\r\nNo.\r\nA: $3,000\r\n"
    ));
    for reply in ["A: 3000\nA: 2", "3000", "<think>A: 3000</think>Hm."] {
        assert!(!is_right(yaml, json!(3000), reply), "{reply}");
    }
    assert!(is_right(
        "extract: '(?s)```json(.*)```'",
        json!({"a": 1}),
        "Here:\n```json\n{\"a\": 1}\n```"
    ));
}

#[test]
fn a_class_is_counted_even_where_the_reply_has_none() {
    let labels = |reply| {
        let classes = grade("fields: {$.c: {as: class}}", r#"{"c": "a"}"#, reply).classes;
        classes
            .into_iter()
            .map(|pair| (pair.expected, pair.given))
            .collect::<Vec<_>>()
    };
    let label = |text: &str| Some(text.to_owned());
    assert_eq!(labels(r#"{"c": "b"}"#), [(label("a"), label("b"))]);
    assert_eq!(labels("{}"), [(label("a"), None)]);
    assert!(is_right("as: class", json!("a"), "a\n") && !is_right("as: class", json!("a"), "A"));
}

#[test]
fn an_option_that_would_do_nothing_or_an_answer_that_cannot_be_read_is_refused() {
    let answer = r#"{"total": "N/A", "date": "10/05/18", "lines": [{"sku": "a"}], "euros": "3,5"}"#;
    let refusal = |(yaml, expected): (&str, &str)| {
        let grading = grading(yaml);
        let expected = Value::parse(expected).unwrap();
        let audited = GradingAudit::of(&grading).and_then(|mut audit| {
            grading.check(&expected)?;
            audit.see(&grading, &expected);
            audit.finish()
        });
        format!("{yaml}\n  {}\n", audited.unwrap_err())
    };
    let refused = [
        ("fields: {$.totl: {as: text}}", answer),
        ("fields: {$.other: {as: text}}", answer),
        ("fields: {total: {as: text}}", answer),
        ("fields: {$.total: {as: number}}", answer),
        ("fields: {$.euros: {as: number}}", answer),
        ("fields: {$.total: {as: date}}", answer),
        ("fields: {$.date: {as: date}}", answer),
        ("fields: {$.date: {order: dmy}}", answer),
        ("fields: {$.date: {similarity: 0.9}}", answer),
        ("fields: {$.date: {as: text, similarity: 90}}", answer),
        ("fields: {$.date: {as: text, tolerance: 1}}", answer),
        ("fields: {$.date: {min_recall: 0.5}}", answer),
        ("fields: {$.date: {unordered: true}}", answer),
        ("fields: {$.total: {tolerance: 1}}", answer),
        ("fields: {$.lines: {key: skew}}", answer),
        ("{ignore: [$.date], fields: {$.date: {as: text}}}", answer),
        (
            "fields: {$.total: {as: class, min_recall: 1}, $.*: {as: text}}",
            answer,
        ),
        ("{as: date, order: dmy}", r#""12/25/2018""#),
        ("tolerance: 1", answer),
        ("tolerance: much", "[1]"),
        ("{method: contains, as: text}", r#""a""#),
        ("extract: '('", r#""a""#),
        ("{}", r#"{"a": {"$one_of": []}}"#),
        ("{}", r#"{"a": {"$oneOf": [1]}}"#),
    ];
    insta::assert_snapshot!(refused.map(refusal).concat());
}

#[test]
fn an_entry_that_only_sets_a_minimum_changes_no_reading() {
    assert!(is_right(
        "fields: {$.a: {as: text}, $.*: {min_accuracy: 1}}",
        json!({"a": "x"}),
        r#"{"a": "X"}"#
    ));
}
