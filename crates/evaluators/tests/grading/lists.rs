//! How lists are paired and scored.

use evaluators::Counts;
use itertools::Itertools;
use serde_json::{Value as Plain, json};

use crate::grade;

fn score(yaml: &str, expected: &Plain, reply: &Plain) -> f64 {
    let grade = grade(yaml, &expected.to_string(), &reply.to_string());
    let score = grade.score.unwrap();
    assert_eq!(
        score == 1.0,
        grade.failure_reason().is_none(),
        "{yaml}: {expected} {reply}"
    );
    score
}

fn rows(numbers: impl Iterator<Item = usize>) -> Plain {
    numbers
        .map(|number| json!({"sku": format!("s{number}"), "qty": number % 3}))
        .collect()
}

#[test]
fn a_few_rows_of_many_score_badly() {
    for yaml in ["{}", "unordered: true", "key: sku"] {
        let grade = grade(yaml, &rows(0..349).to_string(), &rows(100..144).to_string());
        assert_eq!(grade.score, Some(88.0 / 393.0), "{yaml}");
        for field in ["$", "$[*].sku"] {
            assert_eq!(
                grade.fields.get(field).unwrap().counts,
                Some(Counts {
                    hits: 44,
                    expected: 349,
                    given: 44
                })
            );
        }
    }
}

#[test]
fn a_dropped_or_an_added_line_is_one_fault() {
    let reply = rows((1..40).chain([900]).chain(40..70).chain(71..100));
    let differences = grade("{}", &rows(0..100).to_string(), &reply.to_string()).differences;
    let said = differences
        .iter()
        .map(|difference| difference.against_expected())
        .collect_vec();
    assert_eq!(
        said,
        [
            "Missing expected key: [0]",
            "Unexpected key: [39]",
            "Missing expected key: [70]"
        ]
    );
}

#[test]
fn a_null_that_stays_null_is_no_hit_and_an_invented_value_costs() {
    let grade = grade(
        "{}",
        r#"{"a": 1, "b": null, "c": null}"#,
        r#"{"a": 1, "b": null, "c": 2, "d": [3]}"#,
    );
    let counts = |name| grade.fields.get(name).unwrap().counts.unwrap();
    assert_eq!(
        (counts("$.b"), counts("$.c").given, counts("$.d[*]").given),
        (Counts::default(), 1, 1)
    );
    assert_eq!(grade.score, Some(0.5));
}

#[test]
fn a_key_pairs_only_items_that_agree_in_it() {
    let expected = json!([{"sku": "a", "x": 1, "y": 1}]);
    assert_eq!(
        score(
            "key: sku",
            &expected,
            &json!([{"sku": "b", "x": 1, "y": 1}])
        ),
        0.0
    );
    assert_eq!(
        score(
            "{key: sku, as: text}",
            &expected,
            &json!([{"sku": "A", "x": 1, "y": 1}])
        ),
        1.0
    );
    assert_eq!(
        score("key: sku", &expected, &json!([{"x": 1, "y": 1}, 3])),
        0.0
    );
}

/// Few values, so that items are often alike.
fn item(random: &mut fastrand::Rng) -> Plain {
    json!({"a": random.u8(..4), "b": random.u8(..4), "c": random.u8(..3)})
}

fn list(random: &mut fastrand::Rng, most: usize) -> Vec<Plain> {
    (0..random.usize(1..=most)).map(|_| item(random)).collect()
}

fn hits(one: &Plain, other: &Plain, tolerance: u64) -> usize {
    let is_near = |key: &&str| {
        one[key]
            .as_u64()
            .unwrap()
            .abs_diff(other[key].as_u64().unwrap())
            <= tolerance
    };
    ["a", "b", "c"].into_iter().filter(is_near).count()
}

fn f1(hits: usize, expected: &[Plain], reply: &[Plain]) -> f64 {
    (2 * hits) as f64 / (3 * (expected.len() + reply.len())) as f64
}

#[test]
fn unordered_lists_are_paired_as_well_as_by_brute_force() {
    let mut random = fastrand::Rng::with_seed(1);
    for round in 0..1500 {
        let [expected, reply] = [(); 2].map(|()| list(&mut random, 5));
        let tolerance = round % 2;
        let is_keyed = round % 3 == 0;
        let worth = |one: &Plain, other: &Plain| {
            let has_same_key = one["c"]
                .as_u64()
                .unwrap()
                .abs_diff(other["c"].as_u64().unwrap())
                <= tolerance;
            if is_keyed && !has_same_key {
                0
            } else {
                hits(one, other, tolerance)
            }
        };
        let (few, many) = if expected.len() < reply.len() {
            (&expected, &reply)
        } else {
            (&reply, &expected)
        };
        let of_order = |order: Vec<&Plain>| {
            few.iter()
                .zip(order)
                .map(|(one, other)| worth(one, other))
                .sum()
        };
        let best = many
            .iter()
            .permutations(few.len())
            .map(of_order)
            .max()
            .unwrap();
        let yaml = format!(
            "{{tolerance: {tolerance}, {}}}",
            if is_keyed {
                "key: c"
            } else {
                "unordered: true"
            }
        );
        assert_eq!(
            score(&yaml, &json!(expected), &json!(reply)),
            f1(best, &expected, &reply),
            "{yaml} {expected:?} {reply:?}"
        );
    }
}

#[test]
fn ordered_lists_are_aligned_as_well_as_by_the_whole_table() {
    let mut random = fastrand::Rng::with_seed(2);
    for round in 0..300 {
        let expected = list(&mut random, 40);
        let mut reply = expected.clone();
        for _ in 0..random.usize(..20) {
            match random.usize(..=reply.len()) {
                position if position < reply.len() && random.bool() => drop(reply.remove(position)),
                position => reply.insert(position, item(&mut random)),
            }
        }
        let tolerance = round % 2;
        let mut best = vec![vec![0; reply.len() + 1]; expected.len() + 1];
        for (row, column) in (0..expected.len()).cartesian_product(0..reply.len()) {
            let paired = best[row][column] + hits(&expected[row], &reply[column], tolerance);
            best[row + 1][column + 1] =
                paired.max(best[row][column + 1]).max(best[row + 1][column]);
        }
        let wanted = f1(best[expected.len()][reply.len()], &expected, &reply);
        assert_eq!(
            score(
                &format!("tolerance: {tolerance}"),
                &json!(expected),
                &json!(reply)
            ),
            wanted
        );
    }
}

/// With nulls, absent keys, and lists inside lists.
fn ragged(random: &mut fastrand::Rng, depth: usize) -> Plain {
    match random.u8(..if depth == 0 { 3 } else { 8 }) {
        0 => Plain::Null,
        1 | 2 => json!(random.u8(..3)),
        3..6 => (0..random.usize(..5))
            .map(|_| ragged(random, depth - 1))
            .collect(),
        _ => (0..random.usize(..4))
            .map(|_| {
                (
                    ["a", "b", "c"][random.usize(..3)],
                    ragged(random, depth - 1),
                )
            })
            .collect(),
    }
}

fn shuffle(value: &mut Plain, random: &mut fastrand::Rng) {
    match value {
        Plain::Array(items) => {
            random.shuffle(items);
            items.iter_mut().for_each(|item| shuffle(item, random));
        }
        Plain::Object(members) => members
            .values_mut()
            .for_each(|member| shuffle(member, random)),
        _ => {}
    }
}

#[test]
fn neither_one_more_level_nor_a_shuffle_changes_a_score() {
    let mut random = fastrand::Rng::with_seed(3);
    for round in 0..3000 {
        let options = [
            "",
            "method: json_subset,",
            "missing_is_null: true,",
            "tolerance: 1,",
        ][round % 4];
        let [expected, reply] =
            [(); 2].map(|()| json!([ragged(&mut random, 3), ragged(&mut random, 2)]));
        let any_order =
            format!("{{{options} unordered: true, fields: {{'$..*': {{unordered: true}}}}}}");
        for yaml in [&format!("{{{options} extract: null}}"), &any_order] {
            let wrapped = score(yaml, &json!({"data": expected}), &json!({"data": reply}));
            assert_eq!(
                wrapped,
                score(yaml, &expected, &reply),
                "{yaml} {expected} {reply}"
            );
        }
        let [mut same, mut shuffled] = [expected.clone(), reply.clone()];
        shuffle(&mut same, &mut random);
        shuffle(&mut shuffled, &mut random);
        assert_eq!(
            score(&any_order, &expected, &same),
            1.0,
            "{any_order} {expected} {same}"
        );
        assert_eq!(
            score(&any_order, &expected, &shuffled),
            score(&any_order, &expected, &reply),
            "{any_order} {expected} {reply} {shuffled}"
        );
    }
}

#[test]
fn deep_lists_and_long_ones_end() {
    let nested = |leaf: u8| (0..100).fold(json!(leaf), |inner, _| json!([inner]));
    for yaml in ["{}", "fields: {'$..*': {unordered: true}}"] {
        assert_eq!(score(yaml, &nested(1), &nested(2)), 0.0);
    }
    assert_eq!(
        score(
            "unordered: true",
            &rows(0..20_000),
            &rows((0..20_000).rev())
        ),
        1.0
    );
    assert!(
        score(
            "{}",
            &rows(0..20_000),
            &rows((0..20_000).filter(|number| number % 5000 != 7))
        ) > 0.999
    );
}

#[test]
fn a_reply_cannot_choose_what_a_filter_ignores() {
    let yaml = "ignore: ['$[?@.amount == 0]']";
    let [bag, set, junk] = [("bag", 0), ("TV", 900), ("junk", 5)]
        .map(|(item, amount)| json!({"item": item, "amount": amount}));
    assert_eq!(score(yaml, &json!([set]), &json!([bag])), 0.0);
    assert_eq!(score(yaml, &json!([bag, set]), &json!([junk, bag])), 0.0);
    assert_eq!(score(yaml, &json!([bag, set]), &json!([set])), 1.0);
}
