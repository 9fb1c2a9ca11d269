//! What a quote may differ in, and where it may start and end.

use guard_core::Documents;
use json::{Value, quote};

use crate::guard;

fn is_found(source: &str, quoted: &str) -> bool {
    let documents = Documents::from_iter([("source", Value::string(source).unwrap())]);
    let reply = format!(r#"{{"quote": {}}}"#, quote(quoted));
    guard("evidence: {each: $, quote: quote}")
        .check(&*reply, &documents)
        .unwrap()
        .passed
}

#[test]
fn typography_does_not_count() {
    for (source, quoted) in [
        ("The eﬀective ﬁrst day", "effective first"),
        ("the tenant’s “first” day", "the tenant's \"first\" day"),
        ("the tenant's day", "tenant’s day"),
        ("pages 10–20 — all of them", "10-20 - all"),
        ("rent—not fees", "rent--not fees"),
        (
            "Rent is re-\nviewed for well-\r\n  known reasons",
            "reviewed for well-known reasons",
        ),
        ("Rent is re-\nviewed", "Rent is re- viewed"),
        ("Rent is re- viewed", "is reviewed"),
        (
            "Rent is re\u{ad}viewed and ad\u{ad}\njusted",
            "reviewed and adjusted",
        ),
        ("from 10-\n20 days", "10-20 days"),
        ("a cafe\u{301} in Hanoi", "café"),
        ("a café in Hanoi", "cafe\u{301} in"),
        ("wait… then\u{a0}go", "wait... then go"),
        ("總計\n金額為五十元", "總計金額"),
    ] {
        assert!(is_found(source, quoted), "{source:?} {quoted:?}");
    }
}

#[test]
fn what_changes_the_meaning_counts() {
    for (source, quoted) in [
        ("they re-sign today", "they resign today"),
        ("they resign today", "they re-sign today"),
        ("from 10-\n20 days", "1020 days"),
        ("an area of 10² m", "102 m"),
        ("a café", "a cafe"),
        ("the rapist", "therapist"),
    ] {
        assert!(!is_found(source, quoted), "{source:?} {quoted:?}");
    }
}

#[test]
fn a_quote_starts_and_ends_at_the_edge_of_a_word_or_a_number() {
    for (source, inside, whole) in [
        ("free above $150.", "above $15", "above $150"),
        ("a fee of 15.50 each", "fee of 15", "15.50"),
        ("a fee of 15.50 each", "50 each", "each"),
        ("1,210 units", "210 units", "1,210"),
        ("a change of -5 points", "5 points", "-5 points"),
        ("a balance of -$20", "$20", "-$20"),
        ("it is unsafe", "safe", "is unsafe"),
        ("it is un-\nsafe", "safe", "unsafe"),
        ("you can’t park", "you can", "you can't"),
        ("это небезопасно", "безопасно", "небезопасно"),
        ("總計1210元", "總計121", "計1210"),
        ("RM14.90 for 2kg", "RM14", "14.90 for 2"),
        ("on 2026-09-21", "202", "09-21"),
        ("aaa aa a", "aa aa", "aa a"),
        ("ROUNDING: -RM0.02", "RM0.02", "-RM0.02"),
        ("a loss of -$5.00", "5.00", "-$5.00"),
        ("worth $5M now", "worth $5", "$5M"),
        ("價格15萬元", "價格15", "15萬"),
        ("pay 10 000 €", "pay 10", "10 000"),
        ("add 1/2 cup", "2 cup", "1/2"),
        ("about 1.5e-3", "about 1.5", "1.5e-3"),
        ("it is non-refundable", "refundable", "non-refundable"),
        ("Summe 24,29 EUR", "Summe 24", "24,29"),
        ("lamp,30,45", "lamp,3", "30"),
        ("[1,2,3] 1,210", "210", "2"),
        ("Total ----15.00", "5.00", "15.00"),
        ("-TAX INVOICE-\nWHITE CABLE", "HITE CABLE", "WHITE CABLE"),
        ("-TAX INVOICE-\nWHITE CABLE", "TAX INVOIC", "-TAX INVOICE-"),
    ] {
        assert!(!is_found(source, inside), "{source:?} {inside:?}");
        assert!(is_found(source, whole), "{source:?} {whole:?}");
    }
    assert!(
        is_found("ภาษาไทยง่าย", "ไทย")
            && is_found("서울은 크다", "서울")
            && is_found("the tenant's day", "the tenant")
    );
}

#[test]
fn any_run_of_whole_words_is_found_as_it_stands() {
    let words = [
        "re-sign",
        "co-",
        "-5",
        "1,210.50",
        "ﬁrst",
        "can’t",
        "—",
        "總計",
        "e\u{301}te\u{301}",
        "(a)",
        "10–20",
        "x",
        "…",
    ];
    let mut random = fastrand::Rng::with_seed(11);
    for _ in 0..2000 {
        // A dash at a word's end joins it to the next, so those words are not whole.
        let picked: Vec<_> = (0..random.usize(1..8))
            .map(|_| words[random.usize(..words.len())])
            .collect();
        let start = random.usize(..picked.len());
        let end = random.usize(start..picked.len());
        if picked[end] == "co-" || (start > 0 && picked[start - 1] == "co-") {
            continue;
        }
        let source = picked.join([" ", "\n", "  "][random.usize(..3)]);
        assert!(
            is_found(&source, &picked[start..=end].join(" ")),
            "{source:?} {:?}",
            &picked[start..=end]
        );
    }
}
