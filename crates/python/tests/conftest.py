"""What the tests share. They run against the installed wheel: see `cargo xtask python`."""

import json
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pytest

ROOT = Path(__file__).parents[3]
COMMAND = Path(sys.executable).with_name("replyguard")
SUM = {"type": "object", "required": {"answer": "number"}}
DOCUMENTS = {"summary": json.loads((ROOT / "cases/weeks/summary.json").read_text(encoding="utf-8"))}


def insight(path: str, kind: str) -> str:
    evidence = [{"document": "summary", "path": path, "kind": kind}]
    prose = {"observation": "Low.", "interpretation": "Calm.", "uncertainty": "One week.", "next_step": None}
    return json.dumps({"insights": [{**prose, "evidence": evidence}]})


# Replies for `insight@2` with DOCUMENTS, by the layer that blocks each.
REPLIES = {
    None: insight("$.metrics[0].daily", "observation"),
    "parse": "Sure! Here you are.",
    "schema": '{"insights": [{}]}',
    "evidence": insight("$.metrics[9]", "observation"),
    "rules": insight("$.metrics[0].daily", "data_note"),
}


@contextmanager
def serving(*arguments: str | Path) -> Iterator[str]:
    """Runs `replyguard serve`, and gives its URL. It must end well on SIGTERM."""
    with subprocess.Popen([COMMAND, "serve", "--json", "--port", "0", *arguments], stdout=subprocess.PIPE) as service:
        try:
            assert service.stdout
            yield json.loads(service.stdout.readline())["url"]
        finally:
            service.terminate()
    assert service.returncode == 0


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--spark", action="store_true", help="run the Spark example; needs Java")
    parser.addoption("--upstream", help="the base URL of a real OpenAI-compatible server")
    parser.addoption("--model", help="the model to ask there")


def pytest_ignore_collect(collection_path: Path, config: Any) -> bool | None:
    needs = {"test_spark.py": "--spark", "test_openai.py": "--upstream"}.get(collection_path.name)
    return True if needs and not config.getoption(needs) else None


@pytest.fixture(autouse=True)
def empty_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
