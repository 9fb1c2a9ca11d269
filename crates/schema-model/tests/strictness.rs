//! The types refuse what the schema refuses.

use schema_model::Insight;
use serde_json::{Value, from_value, json};

fn insight() -> Value {
    json!({"observation": "o", "evidence": [], "interpretation": "i", "uncertainty": "u", "next_step": null})
}

#[test]
fn next_step_may_be_null_but_not_absent() {
    let mut insight = insight();
    assert_eq!(
        from_value::<Insight>(insight.clone()).unwrap().next_step,
        None
    );
    insight.as_object_mut().unwrap().remove("next_step");
    assert_eq!(
        from_value::<Insight>(insight).unwrap_err().to_string(),
        "missing field `next_step`"
    );
}

#[test]
fn unknown_keys_are_refused() {
    let mut insight = insight();
    insight["confidence"] = json!(1);
    assert!(
        from_value::<Insight>(insight)
            .unwrap_err()
            .to_string()
            .starts_with("unknown field `confidence`")
    );
}

#[test]
fn the_schema_keeps_next_step_nullable_and_required_and_enums_plain() {
    let schema = schemars::schema_for!(Insight).to_value();
    assert!(
        schema["required"]
            .as_array()
            .unwrap()
            .contains(&json!("next_step"))
    );
    assert_eq!(
        schema["properties"]["next_step"]["anyOf"],
        json!([{"$ref": "#/$defs/NextStep"}, {"type": "null"}])
    );
    assert_eq!(
        schema["$defs"]["NextStep"]["properties"]["kind"]["enum"],
        json!(["data_check", "general_advice"])
    );
    assert_eq!(schema["properties"]["evidence"].get("minItems"), None);
}
