//! The `evidence` layer, and rules on where citations land.

use guard_core::{Documents, MissingDocuments};

use crate::{codes, documents, guard};

#[test]
fn null_exists_and_an_empty_selection_does_not() {
    let guard = guard("evidence: {each: '$[*]'}");
    let documents = documents(r#"{"only": {"a": null, "b": [], "0": 1}}"#);
    assert!(
        guard
            .check(r#"["$.a", "$.b", "$['0']", "$[?@ == null]"]"#, &documents)
            .unwrap()
            .passed
    );
    assert_eq!(
        codes(
            &guard
                .check(r#"["$.b[*]", "$[0]", "$.a.x", "a"]"#, &documents)
                .unwrap()
        ),
        [
            "path_not_found",
            "path_not_found",
            "path_not_found",
            "bad_path"
        ]
    );
}

#[test]
fn rules_see_where_a_citation_lands_and_not_its_spelling() {
    let guard = guard(
        "evidence: {each: '$[*]'}\nrules: [{id: last, cited: {field: kind, table: [{at: '$.days[?@.n == 3]', must_be: last}]}}]",
    );
    let documents = documents(r#"{"week": {"days": [{"n": 1}, {"n": 2}, {"n": 3}]}}"#);
    let passes = |path| {
        guard
            .check(
                &*format!(r#"[{{"path": "{path}", "kind": "other"}}]"#),
                &documents,
            )
            .unwrap()
            .passed
    };
    for path in [
        "$.days[2]",
        "$['days'][-1]",
        "$.days[*]",
        "$.days[1:]",
        "$..[2]",
        "$.days[?@.n > 2]",
    ] {
        assert!(!passes(path), "{path}");
    }
    assert!(passes("$.days[1]") && passes("$.days[2].n") && passes("$.days"));
}

#[test]
fn a_quote_is_literal_text_but_for_white_space() {
    let guard = guard("evidence: {each: '$[*]', in: bill, quote: says}");
    let documents = documents(
        r#"{"bill": {"head": "Total\r\n  due (net): 5.00", "foot": "Thanks"}, "other": "x"}"#,
    );
    let passes = |citation| {
        guard
            .check(&*format!("[{citation}]"), &documents)
            .unwrap()
            .passed
    };
    assert!(
        passes(r#"{"says": "Total due (net):  5.00"}"#)
            && passes(r#"{"path": "$.foot", "says": "Thanks"}"#)
    );
    for wrong in [
        r#"{"says": "Total.*"}"#,
        r#"{"says": "total due"}"#,
        r#"{"says": ""}"#,
        "{}",
        r#"{"says": "head"}"#,
        r#"{"path": "$.head", "says": "Thanks"}"#,
    ] {
        assert!(!passes(wrong), "{wrong}");
    }
}

#[test]
fn missing_documents_are_the_callers_fault() {
    let guard = guard("evidence: {each: '$[*]', in: bill}");
    assert!(matches!(
        guard.check("[]", &Documents::new()),
        Err(MissingDocuments::None(_))
    ));
    assert!(matches!(
        guard.check("[]", &documents(r#"{"other": 1}"#)),
        Err(MissingDocuments::Named { .. })
    ));
}
