"""What the Python runners in the benchmark share: the cases, and a strict check of a reply."""

import json
from pathlib import Path
from typing import Any

from jsonschema import Draft202012Validator, ValidationError

SCHEMA = Draft202012Validator({"type": "object", "required": ["answer"], "properties": {"answer": {"type": "number"}}})


def cases() -> list[dict[str, Any]]:
    return [json.loads(line) for line in Path("cases.jsonl").read_text().splitlines()]


def judge(reply: str, expected: object) -> tuple[bool, str | None]:
    """Whether the reply is right, and what is wrong with its format."""
    try:
        value = json.loads(reply)
        SCHEMA.validate(value)
    except (ValueError, ValidationError) as error:
        return False, str(error)
    return value == expected, None
