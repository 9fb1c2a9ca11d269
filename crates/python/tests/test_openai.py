"""The official client, through the proxy, to a real model. It runs with `--upstream URL --model NAME`."""

import json
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import openai
import pytest
from conftest import COMMAND, serving
from pydantic import BaseModel

# The prompt never names the colour, so the first reply is blocked, and the rule's message mends it.
GUARDS = {
    "colour": [{"id": "is_purple", "require": "this.colour == 'purple'", "message": 'The colour must be "purple"'}],
    "never": [{"id": "impossible", "require": "this.colour != this.colour"}],
}
SCHEMA = {
    "type": "object",
    "properties": {"colour": {"type": "string"}},
    "required": ["colour"],
    "additionalProperties": False,
}


class Colour(BaseModel):
    colour: str


@pytest.fixture
def client(pytestconfig: pytest.Config) -> Iterator[openai.OpenAI]:
    for name, rules in GUARDS.items():
        Path(f"{name}.json").write_text(json.dumps({"name": name, "version": 1, "rules": rules}))
    Path("any.json").write_text('{"name": "any", "version": 1}')
    upstream = pytestconfig.getoption("--upstream")
    with (
        serving("--guard", "colour.json", "never.json", "any.json", "--record", "--upstream", upstream) as url,
        openai.OpenAI(base_url=f"{url}/v1", api_key=os.environ.get("UPSTREAM_API_KEY", "none")) as client,
    ):
        yield client


@pytest.fixture
def question(pytestconfig: pytest.Config) -> dict[str, Any]:
    return {
        "model": pytestconfig.getoption("--model"),
        "messages": [{"role": "user", "content": "Name a colour. Reply in JSON."}],
        "response_format": {"type": "json_schema", "json_schema": {"name": "colour", "schema": SCHEMA}},
        "temperature": 0,
        "max_tokens": 40,
        "extra_body": {"replyguard": {"guard": "colour"}},
    }


def recorded_attempts() -> list[dict[str, Any]]:
    runs = json.loads(subprocess.check_output([COMMAND, "list", "--json"]))
    exports = (subprocess.check_output([COMMAND, "export", run["run_id"]]) for run in runs)
    return [attempt for export in exports for result in json.loads(export)["results"] for attempt in result["attempts"]]


@pytest.mark.parametrize("stream", [False, True])
def test_a_reply_is_repaired(client: openai.OpenAI, question: dict[str, Any], stream: bool) -> None:
    if stream:
        with client.chat.completions.stream(**question, stream_options={"include_usage": True}) as events:
            completion = events.get_final_completion()
    else:
        completion = client.chat.completions.create(**question)
    assert json.loads(completion.choices[0].message.content or "") == {"colour": "purple"}

    attempts = recorded_attempts()
    assert [attempt["verdict"]["layer"] for attempt in attempts] == ["rules", None]
    assert completion.usage
    assert completion.usage.completion_tokens == sum(attempt["usage"]["output_tokens"] for attempt in attempts)


@pytest.mark.parametrize("stream", [False, True])
def test_a_blocked_reply_raises(client: openai.OpenAI, question: dict[str, Any], stream: bool) -> None:
    question["extra_body"] = {"replyguard": {"guard": "never"}}
    with pytest.raises(openai.UnprocessableEntityError, match="impossible") as raised:
        client.chat.completions.create(**question, stream=stream)
    assert (raised.value.type, raised.value.code) == ("guardrail_error", "reply_blocked")


def test_parse_gives_an_instance(client: openai.OpenAI, question: dict[str, Any]) -> None:
    question |= {"response_format": Colour, "extra_body": {"replyguard": {"guard": "any"}}}
    assert isinstance(client.chat.completions.parse(**question).choices[0].message.parsed, Colour)
