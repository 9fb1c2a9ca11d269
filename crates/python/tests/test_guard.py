"""Verdicts, documents, batches and exceptions."""

import json
import sys
import threading
from pathlib import Path
from typing import Any

import pytest
from conftest import DOCUMENTS, REPLIES, SUM

from replyguard import Documents, DocumentsError, Guard, GuardError, validate_json_schema


@pytest.mark.parametrize(
    ("actual", "layer", "reason"),
    [
        (None, "parse", "Actual output is None"),
        ('```json\n{"answer": 15}\n```', "parse", "Output is not valid JSON: Expecting value"),
        ("[15]", "schema", "JSON output must be an object"),
        ('{"result": 15}', "schema", "Missing required key: answer"),
        ('{"answer": "15"}', "schema", "Key 'answer' must be number, but got str"),
        ('{"answer": true}', "schema", "Key 'answer' must be number, but got bool"),
    ],
)
def test_a_bad_reply_is_a_verdict(actual: str | None, layer: str, reason: str) -> None:
    result = validate_json_schema(actual, SUM)
    assert (result.passed, bool(result), result.parsed_output) == (False, False, None)
    assert (result.guardrail_type, result.failure_type) == ("json_schema", "format_error")
    assert (result.layer, result.failure_reason) == (layer, reason)
    assert reason in (result.repair_prompt or "")


def test_parsed_output_is_what_json_loads_gives() -> None:
    text = '{"answer": 15, "z": [1.0, -2e3, true, null, "é\\n😀"], "id": 123456789012345678901234567890, "a": {}}'
    result = validate_json_schema(text, SUM)
    assert result
    assert (result.layer, result.failure_reason, result.repair_prompt) == (None, None, None)
    assert repr(result.parsed_output) == repr(json.loads(text))


def test_every_field_of_the_verdict_is_an_attribute() -> None:
    result = validate_json_schema('{"answer": "15"}', SUM)
    assert {key: getattr(result, key) for key in result.to_dict()} == json.loads(result.to_json())


def test_with_no_schema_anything_passes_and_no_layer_has_run() -> None:
    result = validate_json_schema("Hello", None)
    assert (result.passed, result.guardrail_type, set(result.layers.values())) == (True, "none", {"not_run"})


def test_a_schema_that_is_changed_in_place_is_read_again() -> None:
    schema = {"type": "array"}
    assert validate_json_schema("[]", schema)
    schema["type"] = "object"
    assert not validate_json_schema("[]", schema)


def test_half_a_surrogate_pair_is_blocked() -> None:
    assert validate_json_schema('"\ud83d"', {"type": "string"}).violations[0]["code"] == "invalid_json"


def test_documents_may_be_plain_or_prepared() -> None:
    guard, prepared = Guard.load("insight@2"), Documents(DOCUMENTS)
    assert (guard.name, guard.version, guard.schema["required"]) == ("insight", 2, ["insights"])
    for layer, reply in REPLIES.items():
        assert guard.check(reply, documents=DOCUMENTS).layer == layer
        assert guard.check(reply, prepared).to_dict() == guard.check(reply, DOCUMENTS).to_dict()


@pytest.mark.parametrize("rounds", [0, 1, 2000])
def test_check_many_keeps_the_order(rounds: int) -> None:
    verdicts = Guard.load("insight@2").check_many(iter([*REPLIES.values(), None] * rounds), DOCUMENTS)
    assert [verdict.layer for verdict in verdicts] == [*REPLIES, "parse"] * rounds


def test_check_many_takes_documents_for_each_reply() -> None:
    verdicts = Guard.load("insight@2").check_many([REPLIES[None]] * 2, [Documents(DOCUMENTS), {"summary": {}}])
    assert [verdict.layer for verdict in verdicts] == [None, "evidence"]


def test_check_many_lets_other_threads_run() -> None:
    guard, documents, replies = Guard.load("insight@2"), Documents(DOCUMENTS), [REPLIES[None]] * 50_000
    order: list[str] = []

    def work() -> None:
        guard.check_many(replies, documents)
        order.append("checked")

    # With so long an interval, this thread gets its turn only when the other gives up the GIL.
    interval = sys.getswitchinterval()
    sys.setswitchinterval(100)
    try:
        worker = threading.Thread(target=work)
        worker.start()
        order.append("meanwhile")
        worker.join()
    finally:
        sys.setswitchinterval(interval)
    assert order == ["meanwhile", "checked"]


def test_tool_calls_are_judged() -> None:
    Path("shop.yaml").write_text("{name: shop, version: 1, tools: {refund: {arguments: {type: object}}}}")
    guard = Guard.load(Path("shop.yaml"))
    listed, unlisted = (
        guard.check(None, tool_calls=[{"function": {"name": name, "arguments": "{}"}}]) for name in ("refund", "drop")
    )
    assert (listed.passed, listed.guardrail_type) == (True, "tool")
    assert unlisted.failure_reason == "Tool 'drop' may not be called"
    with pytest.raises(TypeError, match="a tool call has the form"):
        guard.check(None, tool_calls=[{}])


@pytest.mark.parametrize(
    ("schema", "words"),
    [
        ({"type": "array", "required": {"answer": "number"}}, "Only object schema is supported"),
        ({"type": "numbr"}, "numbr"),
        ({"$ref": "other.json"}, "other.json"),
        ({"enum": {1, 2}}, "not JSON"),
        (int, "not a pydantic model"),
    ],
)
def test_a_bad_schema_raises(schema: Any, words: str) -> None:
    Path("other.json").write_text("{}")
    with pytest.raises(GuardError, match=words):
        validate_json_schema("{}", schema)


def test_a_guard_that_is_not_there_raises() -> None:
    with pytest.raises(GuardError, match=r"missing\.yaml"):
        Guard.load("missing.yaml")


@pytest.mark.parametrize("documents", [None, {}, "summary.json", {"summary": float("nan")}, [DOCUMENTS] * 2])
def test_bad_documents_raise(documents: Any) -> None:
    guard = Guard.load("insight@2")
    with pytest.raises(DocumentsError):
        guard.check("{}", documents)
    with pytest.raises(DocumentsError):
        guard.check_many(["{}"], documents)


@pytest.mark.parametrize("reply", [b"{}", {"answer": 15}, 15])
def test_a_reply_must_be_text(reply: Any) -> None:
    guard = Guard.from_schema(SUM)
    with pytest.raises(TypeError):
        guard.check(reply)
    with pytest.raises(TypeError):
        guard.check_many([reply])


def test_one_string_is_not_taken_for_many_replies() -> None:
    with pytest.raises(TypeError, match="use check"):
        Guard.from_schema(SUM).check_many("{}")
