//! The `claims` layer, sentence by sentence.

use guard_core::{Documents, Guard, Violation};
use json::quote;

use crate::{documents, guard};

const WEEK: &str = r#"{"week": {
    "metrics": [
        {"name": "resting_hr", "unit": "bpm", "baseline": {"valid_observations": 3, "required_observations": 14, "median": 64},
         "daily": [{"date": "2026-09-21", "value": 58}, {"date": "2026-09-22", "value": 61}, {"date": "2026-09-23", "value": 70}]},
        {"name": "sleep_duration", "unit": "min",
         "daily": [{"date": "2026-09-21", "value": 425}, {"date": "2026-09-22", "value": 450}, {"date": "2026-09-23", "value": 372}]}],
    "walks": [{"date": "2026-09-21", "steps": 8240}, {"date": "2026-09-22", "steps": 12075}],
    "coverage": 0.42, "revenue": 1234567.891, "low_celsius": -3.46, "synced": "2026-09-23T17:00:00", "device": "Band 9",
    "hours": {"Monday": "9:0-18:0", "Tuesday": "9:0-18:0", "Wednesday": "9:0-21:30"}}}"#;

fn findings(guard: &Guard, documents: &Documents, sentence: &str) -> Vec<Violation> {
    guard.check(&*quote(sentence), documents).unwrap().warnings
}

fn flagged(sentence: &str) -> Vec<String> {
    let guard = guard(
        "claims: {text: [$], aliases: {resting_hr: [resting heart rate, 靜息心率], sleep_duration: [睡眠]}}",
    );
    let describe = |found: Violation| {
        let [start, end] = found.span.unwrap();
        format!(
            "{} {}",
            found.code,
            sentence.chars().take(end).skip(start).collect::<String>()
        )
    };
    findings(&guard, &documents(WEEK), sentence)
        .into_iter()
        .map(describe)
        .collect()
}

#[test]
fn what_is_true_passes() {
    let sentences = [
        "Revenue was $1,234,567.89, or 1.2 million, or 1,234,568, or 123萬.",
        "Coverage was 42%, that is forty-two percent, 百分之四十二 or ４２％.",
        "The low was -3.5°C, 3.46 below zero, or 25.8°F.",
        "It synced at 5 PM, 5:00 p.m., 17:00 or 下午五點.",
        "See Sep. 21, 21st of September 2026, 9/21, 21/09/2026, 2026/9/21, 2026.09.21, 九月二十一日 and September 21–23.",
        "On 22 September she walked about 12,000 steps, over 10,000 steps, 12.1k steps or 一萬二千多步.",
        "Sleep on Monday was 7 h 5 min, 7 hours and 5 minutes, 7h05, 7:05, 7.1 hours or 7小時5分.",
        "9月22日的睡眠為七個半小時。",
        "Resting heart rate averaged 63 bpm over 3 days, peaked at 70 and was lowest on 2026-09-21.",
        "From September 21 to 22, resting heart rate averaged 59.5 bpm.",
        "The walks total 20,315 steps.",
        "On 2026-09-23 resting_hr was 70 bpm, up 9 from 61 the day before and 6 bpm above its baseline of 64.",
        "Resting heart rate was 58 and 61 bpm on September 21 and 22.",
        "resting_hr rose from 58 bpm to 61 bpm on 2026-09-22.",
        "靜息心率在9月21日為58，9月22日為61，比前一天高3 bpm。",
        "The baseline has 3 of the 14 valid readings that it needs, so 11 more are missing.",
        "SpO2, COVID-19, 5G, the Band 9, v1.2.3, $.metrics[17] and the 31st try rate 4 out of 55.",
        "Aim for 8 hours of sleep, and check again on October 5.",
        "建議每天睡 8 小時，一些資料十分零星。",
        "There is no reading for September 30, and resting_hr never reached 90 bpm.",
        "It is open Monday to Tuesday from 9 AM to 6 PM, and on Wednesday from 9 to 9:30 PM.",
        "9/21 步數為 8,240 步，9月22日均有紀錄。",
        "Revenue was $1.2M, and grew 9%; coverage moved 2.9 percentage points.",
        "The walks went from 8,240 to 12,075 steps, adding 3,835 steps, or 47%.",
        "The low was -3°C (27°F).",
        "9月21日起，静息心率只有2天数据。",
        "resting_hr went from 58 bpm to 61 bpm, a shift of 3 bpm.",
        "9月22日的睡眠為七小時三十分鐘，建議再觀察兩週。",
        "Hours are 9-6 on Monday, so it is open for 9 hours.",
        "Resting heart rate rose from 58 bpm on September 21 to 61 bpm on the 22nd.",
    ];
    let wrongly: Vec<_> = sentences
        .iter()
        .map(|sentence| (sentence, flagged(sentence)))
        .filter(|(_, found)| !found.is_empty())
        .collect();
    assert!(wrongly.is_empty(), "{wrongly:#?}");
}

#[test]
fn what_is_false_is_marked_at_its_span() {
    let sentences = [
        (
            "😀 Resting heart rate was 83 bpm.",
            "unsupported_number 83 bpm",
        ),
        (
            "Resting heart rate was eighty-three.",
            "unsupported_number eighty-three",
        ),
        ("靜息心率為八十三。", "unsupported_number 八十三"),
        ("Coverage was 55%.", "unsupported_number 55%"),
        (
            "She walked about 15,000 steps.",
            "unsupported_number 15,000 steps",
        ),
        (
            "She walked over 30,000 steps.",
            "unsupported_number 30,000 steps",
        ),
        (
            "On 2026-09-21 resting_hr was 61 bpm.",
            "unsupported_number 61 bpm",
        ),
        ("On Monday resting_hr was 64.", "unsupported_number 64"),
        ("9月21日的靜息心率為 ６１。", "unsupported_number ６１"),
        (
            "Sleep on September 21 was 7 h 30 min.",
            "unsupported_number 7 h 30 min",
        ),
        ("resting_hr was 425.", "unsupported_number 425"),
        (
            "resting_hr was 58 on September 21 and 70 on September 22.",
            "unsupported_number 70",
        ),
        ("resting_hr averaged 66 bpm.", "unsupported_number 66 bpm"),
        (
            "On October 2 resting_hr was 58 bpm.",
            "unsupported_date October 2",
        ),
        (
            "The data starts on 2025-09-21.",
            "unsupported_date 2025-09-21",
        ),
        ("resting_hr was 58 bpm on the 3rd.", "unsupported_date 3rd"),
        ("10/2 靜息心率為 58。", "unsupported_date 10/2"),
        ("Revenue was $1.5M.", "unsupported_number 1.5M"),
        (
            "resting_hr went from 61 bpm on Sep 21 to 70 bpm on Sep 23.",
            "unsupported_number 61 bpm",
        ),
        (
            "靜息心率從9月21日的61變為9月23日的70。",
            "unsupported_number 61",
        ),
        (
            "She slept 6 hours and 12 minutes on 9/21.",
            "unsupported_number 6 hours and 12 minutes",
        ),
        (
            "9月21日的睡眠為七小時二十分鐘。",
            "unsupported_number 七小時二十分鐘",
        ),
        ("It synced at 4 PM.", "unsupported_date 4 PM"),
        (
            "It is open Monday to Wednesday from 9 AM to 6 PM.",
            "unsupported_date 6 PM",
        ),
        (
            "The baseline needs at least 14 valid days.",
            "wrong_unit 14 valid days",
        ),
        ("基線需要十四天的資料。", "wrong_unit 十四天"),
        ("It lacks a 14-day baseline.", "wrong_unit 14-day"),
        ("resting_hr was 58 ms.", "wrong_unit 58 ms"),
        ("Sleep was 425 hours.", "wrong_unit 425 hours"),
    ];
    let missed: Vec<_> = sentences
        .iter()
        .map(|(sentence, wanted)| (sentence, wanted, flagged(sentence)))
        .filter(|(_, wanted, found)| *found != [**wanted])
        .collect();
    assert!(missed.is_empty(), "{missed:#?}");
}

#[test]
fn what_is_worked_out_from_rows_passes() {
    let log = documents(
        r#"{"log": [
            {"driver": "Okafor", "left": "08:15", "back": "09:50", "load_kg": 1250, "parcels": 36},
            {"driver": "Lind", "left": "13:00", "back": "15:30", "load_kg": 860, "parcels": 22},
            {"driver": "Okafor", "left": "06:45", "back": "07:30", "load_kg": 410, "parcels": 15}]}"#,
    );
    let guard = guard("claims: {text: [$]}");
    for (sentence, wanted) in [
        ("Okafor carried 51 parcels.", 0),
        ("Lind carried 51 parcels.", 1),
        ("One trip took 2.5 hours, and one 1 hour 35 minutes.", 0),
        ("One trip had 410 parcels.", 1),
        ("One trip took 4 hours.", 1),
        ("The heaviest load was 1.25 tonnes.", 0),
        ("That is about 34.5 kg per parcel.", 0),
    ] {
        assert_eq!(findings(&guard, &log, sentence).len(), wanted, "{sentence}");
    }
}

#[test]
fn against_cited_holds_each_part_to_its_own_records() {
    let guard = guard(
        "evidence: {each: '$[*].cites[*]'}\nclaims: {each: '$[*]', text: [$.text], against: cited, on_fail: block}",
    );
    let part = |text, day| {
        format!(r#"{{"text": "{text}", "cites": ["$.metrics[0].daily[{day}].value"]}}"#)
    };
    let verdict = guard
        .check(
            &*format!(
                "[{}, {}]",
                part("It was 58 bpm.", 0),
                part("It was 58 bpm.", 1)
            ),
            &documents(WEEK),
        )
        .unwrap();
    let messages: Vec<_> = verdict
        .violations
        .iter()
        .map(|found| &*found.message)
        .collect();
    assert_eq!(
        messages,
        [
            "Key '[1].text' says '58 bpm', which the cited records do not support; the nearest is 61 bpm at week $.metrics[0].daily[1].value"
        ]
    );
}

#[test]
fn a_long_text_against_a_long_document_is_judged_whole() {
    let rows: Vec<_> = (0..20_000)
        .map(|row| {
            format!(
                r#"{{"name": "item {}", "count": {}, "same": 77777.5}}"#,
                row * 2,
                row * 2 + 100_000
            )
        })
        .collect();
    let text: String = (0..2000)
        .map(|row| format!("One had {} and 77777.5, ", row * 2 + 100_001))
        .collect();
    let documents = documents(&format!(r#"{{"rows": [{}]}}"#, rows.join(",")));
    let verdict = guard("claims: {text: [$]}")
        .check(&*format!("\"{text}\""), &documents)
        .unwrap();
    assert_eq!((verdict.warnings.len(), verdict.more_warnings), (100, 1900));
}

#[test]
fn no_text_makes_it_panic_and_every_span_lies_inside_its_text() {
    let pieces = [
        "1", "２", "0", "2026", "9", "-", "/", ".", ":", ",", " ", " ", "月", "日", "年", "十",
        "萬", "點", "半", "h", "May", "th", "to", "and", "PM", "%", "é", "\n", "one", "Monday",
        "the",
    ];
    let mut random = fastrand::Rng::with_seed(6);
    let guard = guard("claims: {text: [$]}");
    let documents = documents(WEEK);
    for _ in 0..20_000 {
        let text: String = (0..random.usize(..12))
            .map(|_| pieces[random.usize(..pieces.len())])
            .collect();
        assert!(
            findings(&guard, &documents, &text).iter().all(|found| found
                .span
                .is_some_and(|[start, end]| start < end && end <= text.chars().count())),
            "{text}"
        );
    }
}

#[test]
fn a_large_document_that_is_indexed_once_gives_the_verdicts_of_one_that_is_not_shared() {
    let rows = |count: u32| {
        (0..count)
            .map(|row| {
                format!(
                    r#"{{"name": "Lamp{row}", "price": {}.25}}"#,
                    5000 + row * 10
                )
            })
            .collect::<Vec<_>>()
            .join(",")
    };
    let catalogue = |count| {
        crate::documents(&format!(
            r#"{{"catalogue": {{"day": "2026-03-02", "rows": [{}]}}}}"#,
            rows(count)
        ))
    };
    let guard = crate::guard("claims: {text: [$], on_fail: block}");
    // The first is indexed apart and kept, and the second together with each order.
    let [large, small] = [2000, 20].map(catalogue);
    for fee in ["71.5", "93.5"] {
        let order = || {
            crate::documents(&format!(
                r#"{{"order": {{"fee": {fee}, "due": "2026-03-09", "lines": [{{"name": "Lamp3", "weight": 8.5}}, {{"name": "Desk", "weight": 44.5}}]}}}}"#
            ))
        };
        for (sentence, is_true) in [
            ("The fee is 71.5.", fee == "71.5"),
            ("Lamp3 costs 5030.25 and weighs 8.5.", true),
            ("Lamp3 costs 5040.25.", false),
            ("Desk weighs 8.5.", false),
            ("The list of 2026-03-02 holds until 2026-03-09.", true),
            ("It was priced on 2025-01-20.", false),
        ] {
            let passes = |catalogue| {
                guard
                    .check(&*json::quote(sentence), &order().over(catalogue))
                    .unwrap()
                    .passed
            };
            assert_eq!([passes(&large), passes(&small)], [is_true; 2], "{sentence}");
        }
    }
}
