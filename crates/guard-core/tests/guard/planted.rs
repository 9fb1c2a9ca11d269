//! Errors planted in insight sentences by a seeded generator, judged with `against: cited`.
//! `cargo test -p guard-core planted -- --nocapture` prints the figures.

use std::collections::BTreeMap;

use fastrand::Rng;
use guard_core::{Documents, Guard, SavedGuard};
use json::Value;
use json::files::Folder;
use serde_json::json;

struct Metric {
    key: &'static str,
    english: [&'static str; 2],
    chinese: [&'static str; 3],
    units: [&'static str; 2],
    values: std::ops::Range<u32>,
}

const METRICS: [Metric; 3] = [
    Metric {
        key: "resting_hr",
        english: ["resting_hr", "resting heart rate"],
        chinese: ["resting_hr", "靜息心率", "静息心率"],
        units: ["bpm", "次/分"],
        values: 52..68,
    },
    Metric {
        key: "rmssd",
        english: ["rmssd", "RMSSD"],
        chinese: ["rmssd", "心率變異", "HRV"],
        units: ["ms", "毫秒"],
        values: 28..50,
    },
    Metric {
        key: "sleep_duration",
        english: ["sleep_duration", "sleep"],
        chinese: ["sleep_duration", "睡眠時間", "睡眠时长"],
        units: ["minutes", "分鐘"],
        values: 360..480,
    },
];

const ENGLISH: [&str; 14] = [
    "The {name} reading on {date} was {value} {unit}.",
    "On {date}, {name} came in at {value} {unit}.",
    "{name}: {value} {unit} ({date}).",
    "A {name} of {value} {unit} was recorded on {date}.",
    "Your {name} reached {value}{unit} on {date}, which may reflect a late night.",
    "{value} {unit} is what the device logged for {name} on {date}.",
    "For {date} the data shows {name} at {value} {unit}; the baseline is not ready.",
    "Looking at {date}, we see that {name} fell to {value} {unit}.",
    "The program made no call, although {name} stood at {value} {unit} on {date}.",
    "{date}: {name} = {value} {unit}",
    "With {name} at {value} {unit} on {date}, one reading cannot show a trend.",
    "The watch measured {value} {unit} of {name} that night, {date}.",
    "Check whether the {name} of {value} {unit} on {date} was measured at rest.",
    "On {date} {name} was {value} {unit}, and 2 other days looked similar.",
];

const CHINESE: [&str; 10] = [
    "{date} 的 {name} 為 {value} {unit}。",
    "{date}{name}是{value}{unit}，程式沒有做出判定。",
    "{name}在{date}达到{value}{unit}。",
    "根據紀錄，{date}當天{name}僅{value}{unit}。",
    "{name}（{date}）：{value} {unit}。",
    "裝置於{date}測得{name}{value}{unit}，仍需更多資料。",
    "{date}，{name}降至 {value} {unit}，可能與作息有關。",
    "数据显示{date}的{name}为{value}{unit}。",
    "{value} {unit}是{date}的{name}讀數。",
    "本週{name}於{date}來到{value}{unit}；基線資料不足。",
];

fn pick<T: Copy>(random: &mut Rng, options: &[T]) -> T {
    options[random.usize(..options.len())]
}

fn chinese_number(value: u32) -> String {
    let digit = |place: u32| {
        ["零", "一", "二", "三", "四", "五", "六", "七", "八", "九"][place as usize % 10]
    };
    let ones = if value.is_multiple_of(10) {
        ""
    } else {
        digit(value)
    };
    match (value / 100, value / 10 % 10) {
        (0, 0) => ones.to_owned(),
        (0, 1) => format!("十{ones}"),
        (0, tens) => format!("{}十{ones}", digit(tens)),
        (hundreds, 0) => format!(
            "{}百{}{ones}",
            digit(hundreds),
            if ones.is_empty() { "" } else { "零" }
        ),
        (hundreds, tens) => format!("{}百{}十{ones}", digit(hundreds), digit(tens)),
    }
}

fn date(random: &mut Rng, day: u32, is_chinese: bool) -> String {
    match (is_chinese, random.u8(..5)) {
        (_, 0) => format!("2026-09-{day:02}"),
        (_, 1) => format!("2026/9/{day}"),
        (false, 2) => format!("September {day}"),
        (false, 3) => format!("{day} Sept 2026"),
        (false, _) => format!("Sep. {day}, 2026"),
        (true, 2) => format!("9月{day}日"),
        (true, 3) => format!("2026 年 9 月 {day} 號"),
        (true, _) => format!("九月{}日", chinese_number(day)),
    }
}

fn number(random: &mut Rng, value: u32, is_chinese: bool) -> String {
    match random.u8(..4) {
        0 if is_chinese => chinese_number(value),
        1 if is_chinese => value
            .to_string()
            .chars()
            .map(|digit| char::from_u32(u32::from(digit) + 0xFEE0).unwrap())
            .collect(),
        _ => value.to_string(),
    }
}

#[test]
fn on_the_phrasings_that_it_was_tuned_on_planted_errors_are_caught_and_true_sentences_pass() {
    let saved = SavedGuard::of(&Guard::load("insight@3").unwrap()).unwrap();
    let mut definition = serde_json::Value::from(saved.definition.node());
    definition["claims"]["against"] = "cited".into();
    let definition = Value::of(&definition).unwrap();
    let guard = Guard::from_definition(&definition, &Folder::Nowhere).unwrap();
    let mut random = Rng::with_seed(7);
    let mut tally = BTreeMap::<&str, (u32, u32)>::new();
    for _ in 0..100 {
        let values = METRICS
            .each_ref()
            .map(|metric| random.choose_multiple(metric.values.clone(), 7));
        let metric = |(metric, values): (&Metric, &Vec<u32>)| {
            let daily: Vec<_> = values
                .iter()
                .zip(21..)
                .map(|(value, day)| json!({"date": format!("2026-09-{day}"), "value": value}))
                .collect();
            json!({"name": metric.key, "unit": metric.units[0], "daily": daily, "baseline": {"valid_observations": 7, "required_valid_observations": 14}})
        };
        let documents = Documents::from_iter([(
            "summary",
            Value::of(
                &json!({"metrics": METRICS.iter().zip(&values).map(metric).collect::<Vec<_>>()}),
            )
            .unwrap(),
        )]);
        for kind in [
            "true",
            "true",
            "true",
            "invented value",
            "wrong day",
            "wrong metric",
            "wrong unit",
            "date outside the data",
        ]
        .repeat(5)
        {
            let own = random.usize(..3);
            let day = random.usize(..7);
            let is_chinese = random.bool();
            let other = (own + random.usize(1..3)) % 3;
            let value = match kind {
                "invented value" => METRICS[own].values.end + random.u32(..40),
                "wrong day" => values[own][(day + random.usize(1..7)) % 7],
                "wrong metric" => values[other][day],
                _ => values[own][day],
            };
            let written_day = if kind == "date outside the data" {
                pick(&mut random, &[3, 14, 20, 28, 30])
            } else {
                21 + day as u32
            };
            let name = pick(
                &mut random,
                if is_chinese {
                    &METRICS[own].chinese
                } else {
                    &METRICS[own].english
                },
            );
            let sentence = pick(&mut random, if is_chinese { &CHINESE } else { &ENGLISH })
                .replace("{name}", name)
                .replace("{date}", &date(&mut random, written_day, is_chinese))
                .replace("{value}", &number(&mut random, value, is_chinese))
                .replace(
                    "{unit}",
                    METRICS[if kind == "wrong unit" { other } else { own }].units
                        [usize::from(is_chinese && random.bool())],
                );
            // A wide citation leaves the most for the sentence itself to narrow.
            let paths = [
                format!("$.metrics[{own}].daily[{day}].value"),
                format!("$.metrics[{own}].daily"),
                "$.metrics[*].daily".to_owned(),
            ];
            let evidence = json!([{"document": "summary", "path": paths[random.usize(..3)], "kind": "observation"}]);
            let reply = json!({"insights": [{"observation": sentence, "evidence": evidence, "interpretation": "", "uncertainty": "", "next_step": null}]});
            let is_flagged = !guard
                .check(&*reply.to_string(), &documents)
                .unwrap()
                .warnings
                .is_empty();
            if is_flagged == (kind == "true") {
                println!("{kind}: {sentence}");
            }
            let (flagged, all) = tally.entry(kind).or_default();
            *flagged += u32::from(is_flagged);
            *all += 1;
        }
    }
    for (kind, (flagged, all)) in tally {
        println!("{kind}: {flagged} of {all} flagged");
        assert!(
            if kind == "true" {
                flagged * 100 <= all
            } else {
                flagged * 10 >= all * 9
            },
            "{kind}: {flagged} of {all}"
        );
    }
}
