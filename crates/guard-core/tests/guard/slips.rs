//! A slip in a guard or a schema must not turn a check off in silence, and what is no slip must load.

use chat::ToolCall;
use guard_core::{Coverage, Documents, Guard, SavedGuard};
use json::Value;

use crate::{check, codes, documents, guard, try_guard};

const ORDER: &str = "schema:
  type: object
  additionalProperties: false
  properties:
    note: {type: string}
    lines: {type: array, items: {$ref: '#/$defs/line'}}
    payer: {anyOf: [{$ref: '#/$defs/line'}, {type: object, properties: {iban: {}}, unevaluatedProperties: false}, {type: 'null'}]}
    extra: {type: object}
  $defs:
    line: {type: object, additionalProperties: false, properties: {amount: {type: number}}}
";

#[test]
fn a_path_that_the_schema_rules_out_is_refused() {
    let refusals = [
        "rules: [{id: r, each: '$.lnes[*]', require: this.amount > 0}]",
        "rules: [{id: r, non_empty: '$.lines[*].amuont'}]",
        "rules: [{id: r, non_empty: $.lines.amount}]",
        "rules: [{id: r, non_empty: '$.note[*]'}]",
        "rules: [{id: r, non_empty: $.payer.ibna}]",
        "rules: [{id: r, non_empty: \"$['note','nite']\"}]",
        "rules: [{id: r, non_empty: $.lines..amuont}]",
        "rules: [{id: r, each: '$.lnes[?@.amount > 1]', require: 'true'}]",
        "rules: [{id: r, require: this.nite is not defined or this.nite == 'x'}]",
        "rules: [{id: r, each: '$.lines[*]', require: \"this.get('amuont', 0) < 5\"}]",
        "rules: [{id: r, require: \"reply.lines | selectattr('amuont', 'defined') | list == []\"}]",
        "evidence: {each: '$.lines[*]', quote: qoute}",
        "evidence: {each: '$.sources[*]'}",
        "claims: {text: [$.nte]}",
        "claims: {each: '$.lines[*]', text: [$.note]}",
        "tools: {pay: {arguments: {type: object, additionalProperties: false, properties: {to: {}}}, rules: [{id: r, non_empty: $.too}]}}",
    ];
    let refusal = |part: &str| {
        try_guard(&format!("{ORDER}{part}"))
            .unwrap_err()
            .to_string()
    };
    insta::assert_snapshot!(refusals.map(refusal).join("\n"));
    let reads = "this.note.strip() != this.note[0] and this.lines[0].amount == this.extra[this.note].any and documents.a.b";
    try_guard(&format!("{ORDER}rules: [{{id: r, require: '{reads}'}}]")).unwrap();
    for path in [
        "$.lines[0].amount",
        "$.payer.iban",
        "$.payer.amount",
        "$.extra.any[3].thing",
        "$..amount",
        "$.*[*]",
        "$['note','lines'][*]",
    ] {
        try_guard(&format!("{ORDER}rules: [{{id: r, non_empty: \"{path}\"}}]")).unwrap();
    }
}

/// A schema that is closed or open at random, and a value that may fit it.
fn random_schema(random: &mut fastrand::Rng, depth: u32) -> (String, String) {
    if depth == 0 {
        return (
            ["true", r#"{"type":"number"}"#][random.usize(..2)].to_owned(),
            "1".to_owned(),
        );
    }
    let (one, value) = random_schema(random, depth - 1);
    let (other, other_value) = random_schema(random, depth - 1);
    let object = format!(r#"{{"{}":{value}}}"#, ["a", "b"][random.usize(..2)]);
    match random.u8(..8) {
        0 => (
            format!(
                r#"{{"properties":{{"a":{one}}},"additionalProperties":false,"type":"object"}}"#
            ),
            object,
        ),
        1 => (
            format!(r#"{{"properties":{{"a":{other}}},"additionalProperties":{one}}}"#),
            object,
        ),
        2 => (
            format!(r#"{{"patternProperties":{{"^b":{one}}},"additionalProperties":false}}"#),
            object,
        ),
        3 => (
            format!(
                r#"{{"allOf":[{{"properties":{{"b":{one}}}}}],"unevaluatedProperties":false}}"#
            ),
            object,
        ),
        4 => (
            format!(r#"{{"type":"array","prefixItems":[{other}],"items":{one}}}"#),
            format!("[{other_value},{value}]"),
        ),
        5 => (format!(r#"{{"anyOf":[{other},{one}]}}"#), value),
        6 => (format!(r#"{{"allOf":[{other},{one}]}}"#), value),
        _ => (format!(r#"{{"not":{other}}}"#), value),
    }
}

#[test]
fn no_path_is_refused_that_selects_something_in_a_passing_reply() {
    let mut random = fastrand::Rng::with_seed(11);
    let mut refused = 0;
    for _ in 0..1500 {
        let (schema, reply) = random_schema(&mut random, 3);
        let steps = [".a", ".b", "[0]", "[1]", "[*]", "..a", "..b"];
        let path: String = (0..random.usize(1..4))
            .map(|_| steps[random.usize(..steps.len())])
            .collect();
        if try_guard(&format!(
            "schema: {schema}\nrules: [{{id: r, non_empty: '${path}'}}]"
        ))
        .is_ok()
        {
            continue;
        }
        refused += 1;
        if let Some(value) = check(&guard(&format!("schema: {schema}")), &reply).parsed_output {
            assert!(
                json::JsonPath::parse(&format!("${path}"))
                    .unwrap()
                    .select(value.node())
                    .is_empty(),
                "{schema} {path} {reply}"
            );
        }
    }
    assert!(refused > 100, "{refused}");
}

#[test]
fn a_schema_that_would_check_less_than_it_says_is_refused() {
    let slips = [
        "{a: {type: number}}",
        "{type: object, items: {type: array}, total: {type: number}}",
        "{properties: {address: {city: {type: string}}}}",
        "{name: f, description: Refunds., parameters: {type: object}}",
        "{name: f, input_schema: {type: object}}",
        "{type: function, function: {name: f, parameters: {}}}",
        "{title: Lamp, price: 30}",
        "{type: object, requried: [a]}",
        "{properties: {a: {min_length: 1}}}",
        "{items: {anyOf: [{max: 5}]}}",
        "{type: object, additionalProperty: false}",
        "{ref: '#/$defs/a', $defs: {a: {}}}",
        "{type: array, minLength: 1}",
        "{type: array, required: [a]}",
        "{type: object, then: {required: [a]}}",
        "{type: object, properties: {a: {}, additionalProperties: false}}",
        "{type: object, fields: {a: {type: string}}}",
        "{format: datetime}",
        "{format: url}",
        "{$schema: 'http://json-schema.org/draft-07/schema#', dependentRequired: {a: [b]}}",
    ];
    insta::assert_snapshot!(
        slips
            .map(|schema| try_guard(&format!("schema: {schema}"))
                .unwrap_err()
                .to_string())
            .join("\n")
    );
    let as_data = Guard::none()
        .with_schema(&Value::parse(r#"{"type": "object", "requried": ["a"]}"#).unwrap());
    assert!(check(&as_data.unwrap(), "{}").passed);
}

#[test]
fn extension_keywords_and_other_tools_formats_are_no_slips() {
    for schema in [
        "{type: string, x-type: id, x-minimum: 1, example: a, note: b, comment: c, context: d, unit: kg, errorMessage: e}",
        "{type: object, discriminator: {propertyName: kind}, xml: {name: a}, enumNames: [a], propertyOrdering: [a]}",
        "{properties: {requried: {}, min: {}, format: {format: uuid4}, b: {format: int64}, c: {format: binary}, d: {format: ip}}}",
        "{const: {requried: 1}, default: {min: 1}, examples: [{fromat: 2}]}",
        "{$ref: '#/components/schemas/a', components: {schemas: {a: {type: string}}}}",
        "{$ref: '#/definitions/misc/n', definitions: {misc: {n: {type: integer}, spare: {type: string}}}}",
        "{description: Anything.}",
        "{}",
    ] {
        try_guard(&format!("schema: {schema}")).unwrap();
    }
}

#[test]
fn every_known_format_is_asserted_under_every_draft() {
    for draft in ["draft-04", "draft-06", "draft-07"] {
        for format in [
            "uuid",
            "duration",
            "date",
            "time",
            "json-pointer",
            "iri",
            "idn-email",
            "email",
            "uuid4",
        ] {
            let guard = guard(&format!(
                "schema: {{$schema: 'http://json-schema.org/{draft}/schema#', format: {format}}}"
            ));
            assert_eq!(
                codes(&check(&guard, r#""not one""#)),
                ["format"],
                "{draft} {format}"
            );
        }
    }
}

#[test]
fn other_tools_dialects_mean_what_their_authors_mean() {
    for schema in [
        "{type: string, nullable: true}",
        "{type: string, enum: [a], nullable: true}",
        "{nullable: true, allOf: [{$ref: '#/$defs/text'}], $defs: {text: {type: string}}}",
        "{$ref: '#/components/a', components: {a: {type: string, nullable: true}}}",
    ] {
        let guard = guard(&format!("schema: {schema}"));
        assert_eq!(
            ["null", r#""a""#, "1"].map(|reply| check(&guard, reply).passed),
            [true, true, false],
            "{schema}"
        );
        assert!(!guard.schema().unwrap().to_string().contains("nullable"));
    }
    let bounded = guard("schema: {anyOf: [{type: integer}, {type: number}], gt: 0, le: 5}");
    assert_eq!(
        ["0", "5", "99"].map(|reply| check(&bounded, reply).passed),
        [false, true, false]
    );
    let twice = guard("schema: {minimum: 0, ge: 2, maximum: 4, le: 9, allOf: [{type: integer}]}");
    assert_eq!(
        ["1", "3", "3.5", "5"].map(|reply| check(&twice, reply).passed),
        [false, true, false, false]
    );
    assert!(!check(&guard("schema: {type: string, nullable: false}"), "null").passed);
    assert!(!check(&guard("schema: {const: {nullable: true}}"), "null").passed);

    for pattern in [r"^[\w-.]+$", r"^[.-\w]+$", r"^[a-c\d-.]+$"] {
        let guard = guard(&format!(
            "schema: {{pattern: '{pattern}', patternProperties: {{'{pattern}': false}}}}"
        ));
        assert_eq!(
            [r#""a-b.c""#, r#""a,b""#, r#"{"a-b": 1}"#].map(|reply| check(&guard, reply).passed),
            [true, false, false]
        );
    }
}

#[test]
fn a_table_whose_document_was_not_given_is_refused() {
    let with_rows = |names: &[&str], more: &str| {
        let rows: Vec<_> = names
            .iter()
            .map(|name| format!("{{document: {name}, under: $, must_be: fact}}"))
            .collect();
        guard(&format!(
            "evidence: {{each: $}}\nrules: [{{id: k, cited: {{field: kind, table: [{}]}}}}]\n{more}",
            rows.join(",")
        ))
    };
    let order = documents(r#"{"order": {}}"#);
    for names in [
        &["ordr"][..],
        &["bill"],
        &["order", "ordr"],
        &["order", "Order"],
    ] {
        assert!(with_rows(names, "").require(&order).is_err(), "{names:?}");
    }
    // These tables also serve cases that have more documents.
    assert!(with_rows(&["order", "terms"], "").require(&order).is_ok());
    assert!(
        with_rows(
            &["terms"],
            "examples: [{documents: {terms: {}}, expect: passed}]"
        )
        .require(&order)
        .is_ok()
    );
}

#[test]
fn a_stored_guard_with_a_slip_still_opens() {
    let text = r#"{"name": "g", "version": 1, "schema": {"type": "number", "minimun": 1}, "rules": [{"id": "r", "non_empty": "$.a"}]}"#;
    assert!(
        check(
            &SavedGuard {
                definition: Value::parse(text).unwrap(),
                fingerprint: None,
                known_documents: None
            }
            .restore()
            .unwrap(),
            "0"
        )
        .passed
    );
}

#[test]
fn coverage_names_the_checks_that_never_selected_anything() {
    let guard = guard(
        "rules: [{id: found, non_empty: $.a}, {id: lost, each: '$.b[?@.typo]', require: 'true'}]
claims: {text: [$.n]}
tools: {pay: {rules: [{id: to, non_empty: $.too}]}, idle: {rules: [{id: unused, non_empty: $.x}]}}",
    );
    let mut coverage = Coverage::of(&guard);
    coverage.see(
        Some(r#"{"b": [{"kind": 1}], "n": 5}"#),
        &[],
        &Documents::new(),
    );
    let call = ToolCall::new("pay", r#"{"to": "x"}"#);
    coverage.see(Some(r#"{"a": 1}"#), &[call], &Documents::new());
    assert_eq!(
        coverage.idle_checks(),
        [
            "the rule 'lost' ($.b[?@.typo])",
            "the rule 'to' ($.too)",
            "claims.text ($.n)"
        ]
    );
}

#[test]
fn a_filter_fails_on_an_attribute_that_an_item_lacks() {
    let reply = r#"[{"amount": -5, "tag": "x"}, {"amount": 2}]"#;
    let reason = |rule: &str| {
        check(
            &guard(&format!("rules: [{{id: r, require: \"{rule}\"}}]")),
            reply,
        )
        .failure_reason
    };
    for filter in [
        "selectattr('amuont')",
        "rejectattr('amuont', 'string')",
        "map(attribute='amuont')",
        "sort(attribute='amount,amuont')",
        "unique(attribute='amuont')",
        "groupby('amuont')",
        "join(',', attribute='amuont')",
        "selectattr('tag')",
    ] {
        let reason = reason(&format!("this | {filter} | list | length >= 0")).unwrap_or_default();
        assert!(
            reason.contains("which an item does not have"),
            "{filter}: {reason}"
        );
    }
    for rule in [
        "this | selectattr('tag', 'defined') | map(attribute='tag') | list == ['x']",
        "this | map(attribute='tag', default='y') | join == 'xy'",
        "this | sort(attribute='amount', reverse=true) | first == this[1]",
        "this[0].tag.upper().startswith('X') and this[1].get('tag') is none",
    ] {
        assert_eq!(reason(rule), None, "{rule}");
    }
}

#[test]
fn a_rule_reckons_in_decimal_and_reads_equivalent_texts_as_equal() {
    let reply = r#"{"price": 0.1, "total": 100.1, "flag": true, "name": "cafe\u0301"}"#;
    let holds = |rule: &str| {
        check(
            &guard(&format!("rules: [{{id: r, require: \"{rule}\"}}]")),
            reply,
        )
        .passed
    };
    for rule in [
        "this.price * 3 == 0.3",
        "this.total - 100 == this.price",
        "0.3 / this.price == 3 and 1 / 4 == 0.25",
        "'a' + 'b' == 'ab' and ([1] + [2]) | length == 2 and 9223372036854775807 + 1 > 0",
        "this.name == 'café' and this.name in ['café'] and 'fé' in this.name",
    ] {
        assert!(holds(rule), "{rule}");
    }
    for rule in [
        "this.flag + 1 == 2",
        "1 / 0 > 0",
        "this.absent + 1 > 0",
        "this.name == 'cafe'",
    ] {
        assert!(!holds(rule), "{rule}");
    }
}
