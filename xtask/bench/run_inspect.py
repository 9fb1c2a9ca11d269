"""Usage: run_inspect.py BASE_URL, in a folder that holds cases.jsonl. The log goes to logs/."""

import json
import os
import sys
from typing import Any

import inspect_ai
from inspect_ai.dataset import Sample
from inspect_ai.scorer import CORRECT, INCORRECT, Score, accuracy, scorer
from inspect_ai.solver import generate
from sums import cases, judge


def json_equals() -> Any:
    async def score(state: Any, target: Any) -> Any:
        passed, error = judge(state.output.completion, json.loads(target.text))
        return Score(value=CORRECT if passed else INCORRECT, answer=state.output.completion, explanation=error)

    return score


def main(base_url: str) -> None:
    os.environ.update(MOCK_BASE_URL=base_url, MOCK_API_KEY="unused")
    samples = [Sample(id=case["id"], input=case["input"], target=json.dumps(case["expected"])) for case in cases()]
    task = inspect_ai.Task(dataset=samples, solver=generate(), scorer=scorer(metrics=[accuracy()])(json_equals)())
    [log] = inspect_ai.eval(task, model="openai-api/mock/mock", log_dir="logs", display="none", max_connections=32)
    print(round(log.results.scores[0].metrics["accuracy"].value * log.results.completed_samples), "passed")


if __name__ == "__main__":
    main(sys.argv[1])
