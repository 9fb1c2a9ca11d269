"""Guards, documents and verdicts cross a process boundary whole."""

import json
import multiprocessing
import pickle
import random
import shutil
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pytest
from conftest import DOCUMENTS, REPLIES, SUM

from replyguard import Documents, DocumentsError, Guard


def test_a_guard_takes_its_schema_files_along() -> None:
    folder = Path("guard")
    folder.mkdir()
    (folder / "amount.json").write_text('{"type": "number", "maximum": 100}')
    (folder / "order.json").write_text('{"properties": {"amount": {"$ref": "amount.json"}}}')
    (folder / "guard.yaml").write_text(
        "{name: a, version: 3, schema: order.json, tools: {pay: {arguments: order.json}}}"
    )
    guard = Guard.load(folder / "guard.yaml")
    pickled = pickle.dumps(guard)
    shutil.rmtree(folder)

    restored = pickle.loads(pickled)
    assert restored.fingerprint == guard.fingerprint
    assert restored.check('{"amount": 100}')
    assert restored.check('{"amount": 101}').violations[0]["code"] == "maximum"
    call = {"function": {"name": "pay", "arguments": '{"amount": 101}'}}
    assert restored.check(None, tool_calls=[call]).violations[0]["code"] == "maximum"


@pytest.mark.parametrize("guard", [Guard.from_schema(SUM), Guard.load("insight@1"), Guard.load("insight@3")], ids=repr)
def test_a_restored_guard_gives_the_same_verdicts(guard: Guard) -> None:
    restored = pickle.loads(pickle.dumps(guard))
    for reply in REPLIES.values():
        assert restored.check(reply, DOCUMENTS).to_dict() == guard.check(reply, DOCUMENTS).to_dict()


@pytest.mark.parametrize("seed", range(20))
def test_a_restored_guard_judges_and_refuses_as_the_live_one(seed: int) -> None:
    chance = random.Random(seed)
    names = ["order", "policy", "notes"]
    table = [{"document": name, "under": "$", "must_be": name} for name in chance.sample(names, chance.randint(1, 2))]
    example = {"reply": "[]", "documents": {name: {} for name in chance.sample(names, 1)}, "expect": "passed"}
    item = {"properties": {"kind": {}, "path": {}, "document": {}}, "unevaluatedProperties": False}
    Path("item.json").write_text(json.dumps(item))
    definition = {
        "name": "cited",
        "version": 1,
        "unwrap": chance.random() < 0.5,
        "schema": {"$schema": "http://json-schema.org/draft-07/schema#", "items": {"$ref": "item.json"}},
        "evidence": {"each": "$[*]"},
        "rules": [{"id": "kind", "cited": {"field": "kind", "table": table}}],
        "examples": [example],
    }
    Path("guard.json").write_text(json.dumps(definition))
    live = Guard.load("guard.json")
    restored = pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(live))))

    def outcome(guard: Guard, reply: str, documents: dict[str, dict[str, int]]) -> object:
        try:
            return guard.check(reply, documents).to_dict()
        except DocumentsError as error:
            return str(error)

    for _ in range(30):
        citation = {"document": chance.choice(names), "path": "$.a"}
        citation[chance.choice(["kind", "odd"])] = chance.choice(names)
        reply = chance.choice(["{}", "```\n{}\n```"]).format(json.dumps([citation]))
        documents = {name: {"a": 1} for name in chance.sample(names, chance.randint(1, 3))}
        assert outcome(restored, reply, documents) == outcome(live, reply, documents)


def test_a_pickle_with_only_a_definition_opens() -> None:
    definition = b'{"name":"a","version":1,"schema":{"type":"number"}}'
    guard = pickle.loads(b"creplyguard\n_restore_guard\n(V" + definition + b"\ntR.")
    assert guard.check("1") and not guard.check("[]")


def test_a_restored_verdict_still_forbids_repair() -> None:
    Path("guard.yaml").write_text("{name: a, version: 1, rules: [{id: low, require: 'this < 5', repair: false}]}")
    restored = pickle.loads(pickle.dumps(Guard.load("guard.yaml").check("7")))
    assert (restored.layer, restored.repair_prompt) == ("rules", None)


def test_another_process_judges_alike() -> None:
    guard, documents, replies = Guard.load("insight@2"), Documents(DOCUMENTS), list(REPLIES.values())
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        there = pool.submit(guard.check_many, replies, documents).result()
    here = guard.check_many(replies, documents)
    assert [(one.to_dict(), one.repair_prompt) for one in there] == [(one.to_dict(), one.repair_prompt) for one in here]
